//! Public-key operations, and the keys that they work on.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Group;
use crate::connection::named;

named!(Operation {
    RsaPublic = "rsa_public",
    RsaPrivate = "rsa_private",
    Modexp = "modexp",
    DsaSign = "dsa_sign",
    DsaVerify = "dsa_verify",
    ScalarMult = "scalar_mult",
    EcdsaSign = "ecdsa_sign",
    EcdsaVerify = "ecdsa_verify",
    EddsaSign = "eddsa_sign",
    EddsaVerify = "eddsa_verify",
    MlkemKeygen = "mlkem_keygen",
    MlkemEncapsulate = "mlkem_encapsulate",
    MlkemDecapsulate = "mlkem_decapsulate",
    MldsaSign = "mldsa_sign",
    MldsaVerify = "mldsa_verify",
});

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, schemars::JsonSchema)]
#[schemars(with = "String")]
pub enum Key {
    Rsa(u16),
    Dsa(u16),
    Dh(u16),
    /// An elliptic curve, by its number as a TLS group.
    Curve(u16),
    Ed25519,
    Ed448,
    MlKem(u16),
    MlDsa(u16),
}

impl Key {
    pub const X25519: Self = Self::Curve(29);
    pub const P256: Self = Self::Curve(23);

    /// The operations that make and check a signature, if this kind of key signs.
    pub fn signing(self) -> Option<(Operation, Operation)> {
        Some(match self {
            Self::Rsa(_) => (Operation::RsaPrivate, Operation::RsaPublic),
            Self::Dsa(_) => (Operation::DsaSign, Operation::DsaVerify),
            Self::Curve(_) => (Operation::EcdsaSign, Operation::EcdsaVerify),
            Self::Ed25519 | Self::Ed448 => (Operation::EddsaSign, Operation::EddsaVerify),
            Self::MlDsa(_) => (Operation::MldsaSign, Operation::MldsaVerify),
            Self::Dh(_) | Self::MlKem(_) => return None,
        })
    }

    /// Below 112-bit strength.
    pub fn is_short(self) -> bool {
        matches!(
            self,
            Self::Rsa(..2048) | Self::Dsa(..2048) | Self::Dh(..2048) | Self::Curve(..=19)
        )
    }

    /// The modulus or field in bits, or the number in a post-quantum scheme's name.
    pub fn size(self) -> Option<u16> {
        match self {
            Self::Rsa(size)
            | Self::Dsa(size)
            | Self::Dh(size)
            | Self::MlKem(size)
            | Self::MlDsa(size) => Some(size),
            Self::Curve(id) => Group::by_id(id).map(|group| group.bits),
            Self::Ed25519 => Some(255),
            Self::Ed448 => Some(448),
        }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Rsa(bits) => write!(out, "rsa-{bits}"),
            Self::Dsa(bits) => write!(out, "dsa-{bits}"),
            Self::Dh(bits) => write!(out, "dh-{bits}"),
            Self::Curve(id) => out.write_str(&Group::name_of(id)),
            Self::Ed25519 => out.write_str("ed25519"),
            Self::Ed448 => out.write_str("ed448"),
            Self::MlKem(set) => write!(out, "ml-kem-{set}"),
            Self::MlDsa(set) => write!(out, "ml-dsa-{set}"),
        }
    }
}

impl FromStr for Key {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let lower = text.to_lowercase();
        let sized =
            lower.rsplit_once('-').and_then(|(kind, size)| Some((kind, size.parse().ok()?)));
        let key = match (lower.as_str(), sized) {
            (_, Some(("rsa", size))) => Some(Self::Rsa(size)),
            (_, Some(("dsa", size))) => Some(Self::Dsa(size)),
            (_, Some(("dh", size))) => Some(Self::Dh(size)),
            (_, Some(("ml-kem", size))) => Some(Self::MlKem(size)),
            (_, Some(("ml-dsa", size))) => Some(Self::MlDsa(size)),
            ("ed25519", _) => Some(Self::Ed25519),
            ("ed448", _) => Some(Self::Ed448),
            (name, _) => match name.strip_prefix("0x") {
                Some(digits) => u16::from_str_radix(digits, 16).ok().map(Self::Curve),
                None => Group::by_name(name).and_then(|group| group.classical),
            },
        };
        key.ok_or_else(|| {
            format!(
                "\"{text}\" is not a key; write it like rsa-2048, secp256r1, x25519 or ml-dsa-44"
            )
        })
    }
}

impl Serialize for Key {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Key {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        String::deserialize(from)?.parse().map_err(serde::de::Error::custom)
    }
}
