//! The values of the keys `certificate` and `issuer`.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wiretoll_phases::Key;
use wiretoll_units::did_you_mean;

/// What an end proves itself with.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(into = "String", try_from = "String")]
#[schemars(with = "String")]
pub enum Credential {
    /// A certificate that the lab makes for this kind of key.
    Key(Key),
    Psk,
    /// The user's PEM file: a private key and its chain.
    File(PathBuf),
}

/// The curves that certificates are made for, each with its number as a TLS group.
const CURVES: [(&str, Key); 5] = [
    ("ecdsa-p192", Key::Curve(19)),
    ("ecdsa-p224", Key::Curve(21)),
    ("ecdsa-p256", Key::Curve(23)),
    ("ecdsa-p384", Key::Curve(24)),
    ("ecdsa-p521", Key::Curve(25)),
];

const SUGGESTIONS: [&str; 10] = [
    "ecdsa-p256",
    "ecdsa-p384",
    "rsa-2048",
    "rsa-4096",
    "dsa-1024",
    "ed25519",
    "ml-dsa-44",
    "ml-dsa-65",
    "ml-dsa-87",
    "psk",
];

impl Credential {
    pub fn key(&self) -> Option<Key> {
        match self {
            Self::Key(key) => Some(*key),
            Self::Psk | Self::File(_) => None,
        }
    }

    /// Whether the lab makes certificates on this curve.
    pub(crate) fn has_curve(key: Key) -> bool {
        CURVES.iter().any(|(_, curve)| *curve == key)
    }
}

/// Whether the lab makes certificates for this key, which is on no curve.
fn can_be_made(key: Key) -> bool {
    matches!(
        key,
        Key::Rsa(1024..=8192)
            | Key::Dsa(1024 | 2048 | 3072)
            | Key::Dh(1024 | 2048)
            | Key::MlDsa(44 | 65 | 87)
            | Key::Ed25519
            | Key::Ed448
    )
}

impl FromStr for Credential {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let lower = text.to_lowercase().replace('_', "-");
        let as_curve = lower.replace("-p-", "-p");
        if let Some((_, key)) = CURVES.into_iter().find(|(name, _)| *name == as_curve) {
            return Ok(Self::Key(key));
        }
        match lower.parse() {
            Ok(key) if can_be_made(key) => Ok(Self::Key(key)),
            _ if lower == "psk" => Ok(Self::Psk),
            _ if text.contains(['.', '/']) => Ok(Self::File(text.into())),
            _ => Err(format!(
                "\"{text}\" is neither a kind of key nor a PEM file; {}",
                did_you_mean(text, &SUGGESTIONS)
            )),
        }
    }
}

impl fmt::Display for Credential {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Key(key) => match CURVES.iter().find(|(_, curve)| curve == key) {
                Some((name, _)) => out.write_str(name),
                None => key.fmt(out),
            },
            Self::Psk => out.write_str("psk"),
            Self::File(path) => path.display().fmt(out),
        }
    }
}

impl From<Credential> for String {
    fn from(credential: Credential) -> Self {
        credential.to_string()
    }
}

impl TryFrom<String> for Credential {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}
