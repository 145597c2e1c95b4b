//! The kinds of security that are told apart.

use crate::named::named;

named!(
    #[derive(Default)]
    Security {
        None = "none",
        Tls = "tls",
        Dtls = "dtls",
        Quic = "quic",
        Ipsec = "ipsec",
        Wireguard = "wireguard",
        Oscore = "oscore",
        #[default]
        Unknown = "unknown",
    }
);

impl Security {
    /// Whether it is one that we know to protect the payload.
    pub fn encrypts(self) -> bool {
        !matches!(self, Self::None | Self::Unknown)
    }
}
