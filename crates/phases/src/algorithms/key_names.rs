//! The names and sizes of keys, which for curves come from the table of groups.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::group::Group;
use super::key::Key;

impl Key {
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

    fn by_name(name: &str) -> Option<Self> {
        if let Some((kind, size)) = name.rsplit_once('-')
            && let Ok(size) = size.parse()
        {
            match kind {
                "rsa" => return Some(Self::Rsa(size)),
                "dsa" => return Some(Self::Dsa(size)),
                "dh" => return Some(Self::Dh(size)),
                "ml-kem" => return Some(Self::MlKem(size)),
                "ml-dsa" => return Some(Self::MlDsa(size)),
                _ => {}
            }
        }
        if let Some(digits) = name.strip_prefix("0x") {
            return u16::from_str_radix(digits, 16).ok().map(Self::Curve);
        }
        match name {
            "ed25519" => Some(Self::Ed25519),
            "ed448" => Some(Self::Ed448),
            _ => Group::by_name(name)?.classical,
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
        Self::by_name(&text.to_lowercase()).ok_or_else(|| {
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
