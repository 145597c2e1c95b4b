//! ESP's algorithms, by strongSwan's names for them.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// A proposal, with the name that the study gave it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Esp {
    pub name: String,
    pub proposal: Proposal,
}

/// A cipher and its integrity check, in the words of Linux's and of Wireshark's settings.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Proposal {
    pub cipher: Algorithm,
    /// `None` for a cipher that has its own.
    pub integrity: Option<Algorithm>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Algorithm {
    pub linux: &'static str,
    pub wireshark: &'static str,
    /// With any salt.
    pub key_len: usize,
    /// Zero for a cipher that needs an integrity check beside it.
    pub icv_bits: u32,
}

/// What RFC 3686 and RFC 4106 add to a key. RFC 4309 adds less for CCM.
const SALT_LEN: usize = 4;
const CCM_SALT_LEN: usize = 3;

const fn algorithm(
    linux: &'static str,
    wireshark: &'static str,
    key_len: usize,
    icv_bits: u32,
) -> Algorithm {
    Algorithm { linux, wireshark, key_len, icv_bits }
}

fn cipher(name: &str) -> Option<Algorithm> {
    Some(match name {
        "null" => algorithm("ecb(cipher_null)", "NULL", 0, 0),
        "des" => algorithm("cbc(des)", "DES-CBC [RFC2405]", 8, 0),
        "3des" => algorithm("cbc(des3_ede)", "TripleDES-CBC [RFC2451]", 24, 0),
        "chacha20poly1305" => {
            let wireshark = "ChaCha20 with Poly1305 [RFC7634]";
            algorithm("rfc7539esp(chacha20,poly1305)", wireshark, 32 + SALT_LEN, 128)
        }
        _ => return aes(name),
    })
}

fn aes(name: &str) -> Option<Algorithm> {
    const KEY_LENS: [(&str, usize); 4] =
        [("aes128", 16), ("aes192", 24), ("aes256", 32), ("aes", 16)];
    let (mode, len) =
        KEY_LENS.into_iter().find_map(|(start, len)| Some((name.strip_prefix(start)?, len)))?;
    Some(match mode {
        "" | "cbc" => algorithm("cbc(aes)", "AES-CBC [RFC3602]", len, 0),
        "ctr" => algorithm("rfc3686(ctr(aes))", "AES-CTR [RFC3686]", len + SALT_LEN, 0),
        "gcm" | "gcm16" => {
            let wireshark = "AES-GCM with 16 octet ICV [RFC4106]";
            algorithm("rfc4106(gcm(aes))", wireshark, len + SALT_LEN, 128)
        }
        "ccm" | "ccm16" => {
            let wireshark = "AES-CCM with 16 octet ICV [RFC4309]";
            algorithm("rfc4309(ccm(aes))", wireshark, len + CCM_SALT_LEN, 128)
        }
        "ccm8" => {
            let wireshark = "AES-CCM with 8 octet ICV [RFC4309]";
            algorithm("rfc4309(ccm(aes))", wireshark, len + CCM_SALT_LEN, 64)
        }
        _ => return None,
    })
}

fn integrity(name: &str) -> Option<Algorithm> {
    Some(match name {
        "md5" => algorithm("hmac(md5)", "HMAC-MD5-96 [RFC2403]", 16, 96),
        "sha1" => algorithm("hmac(sha1)", "HMAC-SHA-1-96 [RFC2404]", 20, 96),
        "sha256" => algorithm("hmac(sha256)", "HMAC-SHA-256-128 [RFC4868]", 32, 128),
        _ => return None,
    })
}

impl FromStr for Proposal {
    type Err = String;

    /// Reads strongSwan's names, such as `aes128gcm16` or `3des-sha1`.
    fn from_str(text: &str) -> Result<Self, String> {
        let lower = text.to_lowercase();
        let (cipher_name, hash_name) = lower.split_once('-').unwrap_or((&lower, ""));
        let integrity = integrity(hash_name);
        match cipher(cipher_name) {
            Some(cipher) if cipher.icv_bits == 0 && integrity.is_some() => {
                Ok(Self { cipher, integrity })
            }
            Some(cipher) if cipher.icv_bits > 0 && hash_name.is_empty() => {
                Ok(Self { cipher, integrity })
            }
            _ => Err(format!(
                "\"{text}\" is not known; use aes128gcm16, aes128ccm16 or chacha20poly1305, or \
                 null, des, 3des, aes128 or aes128ctr with -md5, -sha1 or -sha256"
            )),
        }
    }
}

impl FromStr for Esp {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Ok(Self { name: text.to_lowercase(), proposal: text.parse()? })
    }
}

impl From<Esp> for String {
    fn from(esp: Esp) -> Self {
        esp.name
    }
}

impl TryFrom<String> for Esp {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

/// Why ESP with these algorithms must not protect anything, if it is broken.
pub fn esp_weakness(proposal: &str) -> Option<&'static str> {
    if ["null", "des", "md5"].iter().any(|word| proposal.contains(word)) {
        Some(wiretoll_phases::EspSuite::WEAKNESS)
    } else {
        None
    }
}
