//! Versions of the security protocols, and the numbers that hellos give them.

use std::borrow::Cow;

pub const SSL_3_0: u16 = 0x0300;
pub const TLS_1_0: u16 = 0x0301;
pub const TLS_1_1: u16 = 0x0302;
pub const TLS_1_2: u16 = 0x0303;
pub const TLS_1_3: u16 = 0x0304;
pub const FIRST_DRAFT_1_3: u16 = 0x7f00;
pub const LAST_DRAFT_1_3: u16 = 0x7fff;
/// Facebook numbered the drafts in its own way.
pub const FIRST_FACEBOOK_1_3: u16 = 0xfb00;
pub const LAST_FACEBOOK_1_3: u16 = 0xfbff;
/// What OpenSSL sent before the RFC.
pub const EARLY_DTLS_1_0: u16 = 0x0100;
pub const DTLS_1_0: u16 = 0xfeff;
pub const DTLS_1_2: u16 = 0xfefd;
pub const DTLS_1_3: u16 = 0xfefc;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProtocolVersion {
    Ssl3,
    Tls10,
    Tls11,
    Tls12,
    Tls13,
    Dtls10,
    Dtls12,
    Dtls13,
    Ike1,
    Ike2,
    Unknown(u16),
}

impl ProtocolVersion {
    pub(crate) fn of_hello(version: u16) -> Self {
        match version {
            SSL_3_0 => Self::Ssl3,
            TLS_1_0 => Self::Tls10,
            TLS_1_1 => Self::Tls11,
            TLS_1_2 => Self::Tls12,
            TLS_1_3 | FIRST_DRAFT_1_3..=LAST_DRAFT_1_3 | FIRST_FACEBOOK_1_3..=LAST_FACEBOOK_1_3 => {
                Self::Tls13
            }
            DTLS_1_0 | EARLY_DTLS_1_0 => Self::Dtls10,
            DTLS_1_2 => Self::Dtls12,
            DTLS_1_3 => Self::Dtls13,
            other => Self::Unknown(other),
        }
    }

    pub fn name(self) -> Cow<'static, str> {
        Cow::Borrowed(match self {
            Self::Ssl3 => "SSL 3.0",
            Self::Tls10 => "TLS 1.0",
            Self::Tls11 => "TLS 1.1",
            Self::Tls12 => "TLS 1.2",
            Self::Tls13 => "TLS 1.3",
            Self::Dtls10 => "DTLS 1.0",
            Self::Dtls12 => "DTLS 1.2",
            Self::Dtls13 => "DTLS 1.3",
            Self::Ike1 => "IKEv1",
            Self::Ike2 => "IKEv2",
            Self::Unknown(number) => return format!("{number:#06x}").into(),
        })
    }

    /// The number of a version of SSL, TLS or DTLS, as a study writes it.
    pub fn number(self) -> Option<&'static str> {
        match self {
            Self::Ssl3 => Some("3.0"),
            Self::Tls10 | Self::Dtls10 => Some("1.0"),
            Self::Tls11 => Some("1.1"),
            Self::Tls12 | Self::Dtls12 => Some("1.2"),
            Self::Tls13 | Self::Dtls13 => Some("1.3"),
            Self::Ike1 | Self::Ike2 | Self::Unknown(_) => None,
        }
    }

    pub fn is_13(self) -> bool {
        matches!(self, Self::Tls13 | Self::Dtls13)
    }
}
