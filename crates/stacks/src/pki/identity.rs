//! What an end proves itself with.

use anyhow::Result;
use openssl::pkey::{PKey, Private};
use openssl::x509::X509;
use serde::{Deserialize, Serialize};

/// All in PEM.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Identity {
    pub key: String,
    /// What is sent, leaf first.
    pub chain: String,
    /// What the other end trusts.
    pub anchor: String,
}

impl Identity {
    pub(super) fn new(key: &PKey<Private>, chain: &[X509], anchor: &X509) -> Result<Self> {
        Ok(Self {
            key: String::from_utf8(key.private_key_to_pem_pkcs8()?)?,
            chain: chain.iter().map(pem).collect::<Result<_>>()?,
            anchor: pem(anchor)?,
        })
    }

    /// The key and then the chain, as other programs take them from one file.
    pub fn key_and_chain(&self) -> String {
        format!("{}{}", self.key, self.chain)
    }

    pub(super) fn is_readable(&self) -> bool {
        PKey::private_key_from_pem(self.key.as_bytes()).is_ok()
            && X509::from_pem(self.chain.as_bytes()).is_ok()
            && X509::from_pem(self.anchor.as_bytes()).is_ok()
    }
}

fn pem(certificate: &X509) -> Result<String> {
    Ok(String::from_utf8(certificate.to_pem()?)?)
}
