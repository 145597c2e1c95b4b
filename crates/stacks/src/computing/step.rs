//! The moments of a handshake at which a client does public-key work.

/// A library reports each when it gets there, before it sends what follows or starts a timer. A
/// step whose message the handshake lacks is not reported, as when it is resumed. A message that
/// is resent is reported once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// TLS 1.3: it makes the key share of a ClientHello, and again after a HelloRetryRequest.
    MakeShare,
    /// TLS 1.3: it combines its share with that of the ServerHello.
    Agree,
    /// It checks the server's Certificate message.
    CheckChain,
    /// It checks a ServerKeyExchange, or TLS 1.3's CertificateVerify.
    CheckSignature,
    /// Up to TLS 1.2: it writes its ClientKeyExchange, with all the arithmetic for that.
    ExchangeKeys,
    /// It writes its own CertificateVerify.
    Sign,
}
