//! What two ends agreed on: a suite and a group. Unknown values keep their numbers.

use std::borrow::Cow;

use crate::algorithms::curve;
use crate::{Encryption, Group, Key, Suite};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CipherSuite {
    /// By its number in IANA's registry.
    Tls(u16),
    Esp(EspSuite),
}

impl CipherSuite {
    pub fn name(self) -> Cow<'static, str> {
        match self {
            Self::Tls(id) => Suite::name_of(id),
            Self::Esp(suite) => suite.name().into(),
        }
    }

    /// The name without the handshake's part, such as `AES_128_GCM_SHA256`.
    pub fn cipher_name(self) -> Cow<'static, str> {
        match self {
            Self::Tls(id) => Suite::by_id(id).map_or_else(|| self.name(), |it| it.records.into()),
            Self::Esp(_) => self.name(),
        }
    }

    pub fn encryption(self) -> Encryption {
        match self {
            Self::Tls(id) => Suite::by_id(id).map_or(Encryption::Other, |suite| suite.encryption),
            Self::Esp(suite) => suite.encryption(),
        }
    }

    pub fn is_aes_256(self) -> bool {
        match self {
            Self::Tls(id) => Suite::by_id(id).is_some_and(|suite| suite.is_aes_256),
            Self::Esp(suite) => suite.is_aes_256(),
        }
    }

    /// Why the suite must not protect anything, if it is broken.
    pub fn weakness(self) -> Option<&'static str> {
        match self {
            Self::Tls(id) => Suite::by_id(id)?.weakness(),
            Self::Esp(suite) if suite.is_broken() => Some(EspSuite::WEAKNESS),
            Self::Esp(_) => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EspSuite {
    pub cipher: EspCipher,
    pub key_bits: u16,
    /// The bytes of the integrity check.
    pub icv_len: usize,
    pub hash: Option<EspHash>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EspCipher {
    Null,
    Des,
    TripleDes,
    Cast128,
    Blowfish,
    AesCbc,
    AesCtr,
    AesGcm,
    AesCcm,
    Chacha20,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EspHash {
    Md5,
    Sha1,
    Sha256,
    Sha384,
    Sha512,
}

impl EspSuite {
    pub const WEAKNESS: &str = "NULL does not encrypt, and RFC 8221 retires DES, 3DES and MD5";

    /// strongSwan's name for the algorithms.
    fn name(self) -> String {
        let Self { key_bits, icv_len, .. } = self;
        let hash = match self.hash {
            None => "",
            Some(EspHash::Md5) => "-md5",
            Some(EspHash::Sha1) => "-sha1",
            Some(EspHash::Sha256) => "-sha256",
            Some(EspHash::Sha384) => "-sha384",
            Some(EspHash::Sha512) => "-sha512",
        };
        match self.cipher {
            EspCipher::Null => format!("null{hash}"),
            EspCipher::Des => format!("des{hash}"),
            EspCipher::TripleDes => format!("3des{hash}"),
            EspCipher::Cast128 => format!("cast128{hash}"),
            EspCipher::Blowfish => format!("blowfish{hash}"),
            EspCipher::AesCbc => format!("aes{key_bits}{hash}"),
            EspCipher::AesCtr => format!("aes{key_bits}ctr{hash}"),
            EspCipher::AesGcm => format!("aes{key_bits}gcm{icv_len}"),
            EspCipher::AesCcm => format!("aes{key_bits}ccm{icv_len}"),
            EspCipher::Chacha20 => format!("chacha20poly1305{hash}"),
        }
    }

    fn encryption(self) -> Encryption {
        match self.cipher {
            EspCipher::Null => Encryption::Null,
            EspCipher::TripleDes => Encryption::TripleDes,
            EspCipher::AesCbc | EspCipher::AesCtr => Encryption::Aes,
            EspCipher::AesGcm => Encryption::Gcm,
            EspCipher::AesCcm => Encryption::Ccm,
            EspCipher::Chacha20 => Encryption::Chacha20,
            EspCipher::Des | EspCipher::Cast128 | EspCipher::Blowfish => Encryption::Other,
        }
    }

    fn is_aes_256(self) -> bool {
        use EspCipher::{AesCbc, AesCcm, AesCtr, AesGcm};
        matches!(self.cipher, AesCbc | AesCtr | AesGcm | AesCcm) && self.key_bits == 256
    }

    fn is_broken(self) -> bool {
        match self.cipher {
            EspCipher::Null | EspCipher::Des | EspCipher::TripleDes => true,
            EspCipher::AesGcm | EspCipher::AesCcm => false,
            _ => self.hash == Some(EspHash::Md5),
        }
    }
}

/// The group of a key exchange.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyGroup {
    /// By its number among TLS's supported groups.
    Named(u16),
    /// A prime of RFC 7919 with this many bits, which a server sent in full.
    Ffdhe(u16),
    /// The server's own prime, or the key in its certificate.
    OfKey(Key),
    Ike(IkeGroup),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IkeGroup {
    Ecp256,
    Ecp384,
    Ecp521,
    Curve25519,
    Curve448,
    /// With its bits.
    Modp(u16),
    Unknown(u32),
}

impl KeyGroup {
    pub(crate) fn of_key(key: Key) -> Self {
        match key {
            Key::Curve(id) => Self::Named(id),
            other => Self::OfKey(other),
        }
    }

    pub fn name(self) -> Cow<'static, str> {
        match self {
            Self::Named(id) => Group::name_of(id),
            Self::Ffdhe(bits) => format!("ffdhe{bits}").into(),
            Self::OfKey(key) => key.to_string().into(),
            Self::Ike(group) => group.name(),
        }
    }

    /// Below 112-bit strength. IKE's groups are not judged.
    pub fn is_short(self) -> bool {
        match self {
            Self::Named(id) => Key::Curve(id).is_short(),
            Self::OfKey(key) => key.is_short(),
            Self::Ffdhe(_) | Self::Ike(_) => false,
        }
    }

    pub fn is_post_quantum(self) -> bool {
        let Self::Named(id) = self else { return false };
        Group::by_id(id).is_some_and(|group| group.kem.is_some())
    }
}

impl IkeGroup {
    /// strongSwan's name.
    fn name(self) -> Cow<'static, str> {
        match self {
            Self::Ecp256 => "ecp256".into(),
            Self::Ecp384 => "ecp384".into(),
            Self::Ecp521 => "ecp521".into(),
            Self::Curve25519 => "curve25519".into(),
            Self::Curve448 => "curve448".into(),
            Self::Modp(bits) => format!("modp{bits}").into(),
            Self::Unknown(number) => format!("group {number}").into(),
        }
    }

    pub(crate) fn key(self) -> Option<Key> {
        match self {
            Self::Ecp256 => Some(Key::P256),
            Self::Ecp384 => Some(Key::Curve(curve::SECP384R1)),
            Self::Ecp521 => Some(Key::Curve(curve::SECP521R1)),
            Self::Curve25519 => Some(Key::X25519),
            Self::Curve448 => Some(Key::Curve(curve::X448)),
            Self::Modp(bits) => Some(Key::Dh(bits)),
            Self::Unknown(_) => None,
        }
    }
}
