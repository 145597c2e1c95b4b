//! The public-key work of a client's handshake.

use std::ffi::c_int;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// TLS 1.3: the key share of a ClientHello.
    MakeShare,
    /// TLS 1.3: the secret from both shares.
    Agree,
    CheckChain,
    /// Of a ServerKeyExchange or a CertificateVerify.
    CheckSignature,
    /// Up to TLS 1.2: all that goes into the ClientKeyExchange.
    ExchangeKeys,
    Sign,
}

impl Step {
    /// The numbers are those of `shim/handshake.c`.
    pub(crate) fn numbered(number: c_int) -> Option<Self> {
        match number {
            1 => Some(Self::MakeShare),
            2 => Some(Self::Agree),
            3 => Some(Self::CheckChain),
            4 => Some(Self::CheckSignature),
            5 => Some(Self::ExchangeKeys),
            6 => Some(Self::Sign),
            _ => None,
        }
    }
}
