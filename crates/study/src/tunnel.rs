//! The IPsec keys of a study.

use std::str::FromStr;

use wiretoll_phases::Security;

use crate::file::Mistake;
use crate::resolve::Choice;
use crate::{Ike, Mode, Params};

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

impl FromStr for Proposal {
    type Err = String;

    /// Reads strongSwan's names, such as `aes128gcm16` or `3des-sha1`.
    fn from_str(text: &str) -> Result<Self, String> {
        let algorithm = |linux, wireshark, key_len, icv_bits| {
            Some(Algorithm { linux, wireshark, key_len, icv_bits })
        };
        let lower = text.to_lowercase();
        let (cipher, hash) = lower.split_once('-').unwrap_or((&lower, ""));
        let aes = [("aes128", 16), ("aes192", 24), ("aes256", 32), ("aes", 16)]
            .into_iter()
            .find_map(|(name, len)| Some((cipher.strip_prefix(name)?, len)));
        let cipher = match (cipher, aes) {
            ("null", _) => algorithm("ecb(cipher_null)", "NULL", 0, 0),
            ("des", _) => algorithm("cbc(des)", "DES-CBC [RFC2405]", 8, 0),
            ("3des", _) => algorithm("cbc(des3_ede)", "TripleDES-CBC [RFC2451]", 24, 0),
            ("chacha20poly1305", _) => algorithm(
                "rfc7539esp(chacha20,poly1305)",
                "ChaCha20 with Poly1305 [RFC7634]",
                36,
                128,
            ),
            (_, Some(("" | "cbc", len))) => algorithm("cbc(aes)", "AES-CBC [RFC3602]", len, 0),
            (_, Some(("ctr", len))) => {
                algorithm("rfc3686(ctr(aes))", "AES-CTR [RFC3686]", len + 4, 0)
            }
            (_, Some(("gcm" | "gcm16", len))) => {
                algorithm("rfc4106(gcm(aes))", "AES-GCM with 16 octet ICV [RFC4106]", len + 4, 128)
            }
            (_, Some(("ccm" | "ccm16", len))) => {
                algorithm("rfc4309(ccm(aes))", "AES-CCM with 16 octet ICV [RFC4309]", len + 3, 128)
            }
            (_, Some(("ccm8", len))) => {
                algorithm("rfc4309(ccm(aes))", "AES-CCM with 8 octet ICV [RFC4309]", len + 3, 64)
            }
            _ => None,
        };
        let integrity = match hash {
            "md5" => algorithm("hmac(md5)", "HMAC-MD5-96 [RFC2403]", 16, 96),
            "sha1" => algorithm("hmac(sha1)", "HMAC-SHA-1-96 [RFC2404]", 20, 96),
            "sha256" => algorithm("hmac(sha256)", "HMAC-SHA-256-128 [RFC4868]", 32, 128),
            _ => None,
        };
        let is_whole = |cipher: &Algorithm| {
            if cipher.icv_bits == 0 { integrity.is_some() } else { hash.is_empty() }
        };
        let remedy = "use aes128gcm16, aes128ccm16 or chacha20poly1305, or null, des, 3des, aes128 or aes128ctr with -md5, -sha1 or -sha256";
        cipher
            .filter(is_whole)
            .map(|cipher| Self { cipher, integrity })
            .ok_or_else(|| format!("\"{text}\" is not known; {remedy}"))
    }
}

pub(crate) fn resolve(choice: &Choice, params: &mut Params) -> Result<(), Mistake> {
    choice.parsed::<Proposal>("esp")?;
    let (mode, udp_encap) = (choice.parsed("mode")?.unwrap_or_default(), choice.flag("udp_encap")?);
    let ike = choice.parsed("ike")?.unwrap_or(if mode == Mode::L2tp { Ike::V1 } else { Ike::None });
    if params.security == Security::Ipsec {
        if ike == Ike::V1
            && choice.text("esp").is_some_and(|esp| esp.to_lowercase().contains("chacha"))
        {
            return Err(choice.mistake(
                &["ike", "esp"],
                "IKEv1 has no number for ChaCha20-Poly1305; set ike = \"v2\"",
            ));
        }
        params.ike = Some(ike);
        params.esp = Some(choice.text("esp").unwrap_or("aes128gcm16").to_lowercase());
        (params.mode, params.udp_encap) = (Some(mode), Some(udp_encap));
    }
    Ok(())
}

/// Why ESP with these algorithms must not protect anything, if it is broken.
pub fn esp_weakness(proposal: &str) -> Option<&'static str> {
    ["null", "des", "md5"]
        .iter()
        .any(|word| proposal.contains(word))
        .then_some("NULL does not encrypt, and RFC 8221 retires DES, 3DES and MD5")
}
