//! What one end is told. Whatever is not here is as Mbed TLS has it by default.

use std::time::Duration;

#[derive(Default)]
pub struct Settings<'a> {
    pub is_server: bool,
    /// As TLS writes it, such as 0x0303 for TLS 1.2 and for DTLS 1.2.
    pub version: u16,
    pub suite: u16,
    /// By their numbers. A TLS 1.3 client sends a key share for the first, and with no group the
    /// keys come from a PSK alone.
    pub groups: &'a [u16],
    /// What a server uses for DHE, up to TLS 1.2.
    pub field: Option<Field>,
    pub identity: Option<Identity<'a>>,
    /// In PEM. With these, the peer must show a certificate.
    pub anchors: Option<&'a str>,
    pub psk: Option<Psk<'a>>,
    /// What a client asks for, and expects in the certificate.
    pub server_name: &'a str,
    pub alpn: Option<&'a str>,
    pub resumption: Resumption,
    /// The largest datagram of a handshake. With this, the protocol is DTLS.
    pub mtu: Option<u16>,
    /// The length of the DTLS connection ids that this end gives itself, if it uses any.
    pub id_length: Option<usize>,
    /// How long DTLS first waits before it resends a flight. Its later waits grow in proportion.
    pub first_timeout: Option<Duration>,
}

/// Both are big-endian.
pub struct Field {
    pub prime: Vec<u8>,
    pub generator: Vec<u8>,
}

/// Both are PEM.
pub struct Identity<'a> {
    pub chain: &'a str,
    pub key: &'a str,
}

pub struct Psk<'a> {
    pub identity: &'a [u8],
    pub key: &'a [u8],
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Resumption {
    #[default]
    None,
    /// Up to TLS 1.2.
    Id { lifetime_s: u32 },
    /// In TLS 1.3, so many bytes may come as early data.
    Ticket { lifetime_s: u32, early_bytes: u32 },
}
