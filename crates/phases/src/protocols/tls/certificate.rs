//! What a certificate costs to check: its key, and the key that signed it.

use std::hash::BuildHasher;

use foldhash::HashMap;
use wiretoll_capture::Cursor;
use x509_parser::certificate::X509CertificateParser;
use x509_parser::nom::Parser;
use x509_parser::x509::SubjectPublicKeyInfo;

use crate::{Certificate, Key, Side};

const MAX_CACHED: usize = 4096;
const MAX_CHAIN: usize = 32;

#[derive(Clone, Copy, Default)]
struct Facts {
    key: Option<Key>,
    signed_with: Option<Key>,
    subject: u64,
    issuer: u64,
}

/// A capture shows the same few certificates again and again.
#[derive(Default)]
pub(crate) struct CertificateCache(HashMap<Vec<u8>, Option<Facts>>);

impl CertificateCache {
    /// The chain in a Certificate message, and whether all of it could be read.
    pub fn chain(&mut self, body: &[u8], is_13: bool, from: Side) -> (Vec<Certificate>, bool) {
        let mut body = Cursor(body);
        if is_13 {
            body.vec8();
        }
        let Some(total) = body.u24() else { return (Vec::new(), false) };
        let mut is_whole = body.0.len() >= total as usize;
        let mut read = Vec::new();
        while read.len() < MAX_CHAIN
            && let Some(der) = body.vec24()
        {
            let facts = self.facts(der);
            is_whole &= facts.is_some();
            read.push((der.len() as u32, facts));
            if is_13 {
                body.vec16();
            }
        }
        let describe = |&(bytes, facts): &(u32, Option<Facts>)| {
            let known = facts.unwrap_or_default();
            let same_kind = |key: &Key| known.signed_with.and_then(Key::signing) == key.signing();
            let issuer =
                read.iter().filter_map(|other| other.1).find(|other| other.subject == known.issuer);
            let signed_with =
                issuer.and_then(|issuer| issuer.key).filter(same_kind).or(known.signed_with);
            let self_signed = facts.is_some() && known.subject == known.issuer;
            Certificate { from, bytes, key: known.key, signed_with, self_signed }
        };
        (read.iter().map(describe).collect(), is_whole)
    }

    fn facts(&mut self, der: &[u8]) -> Option<Facts> {
        if let Some(facts) = self.0.get(der) {
            return *facts;
        }
        let facts = parse(der);
        if self.0.len() >= MAX_CACHED {
            self.0.clear();
        }
        if der.len() < 16_384 {
            self.0.insert(der.to_vec(), facts);
        }
        facts
    }
}

fn parse(der: &[u8]) -> Option<Facts> {
    let (_, certificate) =
        X509CertificateParser::new().with_deep_parse_extensions(false).parse(der).ok()?;
    let digest = |name: &[u8]| foldhash::quality::FixedState::default().hash_one(name);
    Some(Facts {
        key: public_key(certificate.public_key()),
        signed_with: signer(
            &certificate.signature_algorithm.algorithm.to_id_string(),
            &certificate.signature_value.data,
        ),
        subject: digest(certificate.subject().as_raw()),
        issuer: digest(certificate.issuer().as_raw()),
    })
}

fn public_key(info: &SubjectPublicKeyInfo) -> Option<Key> {
    let parameters = info.algorithm.parameters.as_ref();
    Some(match info.algorithm.algorithm.to_id_string().as_str() {
        "1.2.840.113549.1.1.1" | "1.2.840.113549.1.1.10" => {
            Key::Rsa(first_integer_bits(content(&info.subject_public_key.data)?)?)
        }
        "1.2.840.10040.4.1" => Key::Dsa(first_integer_bits(parameters?.data)?),
        "1.2.840.113549.1.3.1" | "1.2.840.10046.2.1" => {
            Key::Dh(first_integer_bits(parameters?.data)?)
        }
        "1.2.840.10045.2.1" => {
            Key::Curve(match parameters?.as_oid().ok()?.to_id_string().as_str() {
                "1.2.840.10045.3.1.1" => 19,
                "1.3.132.0.33" => 21,
                "1.3.132.0.10" => 22,
                "1.2.840.10045.3.1.7" => 23,
                "1.3.132.0.34" => 24,
                "1.3.132.0.35" => 25,
                "1.3.36.3.3.2.8.1.1.7" => 26,
                "1.3.36.3.3.2.8.1.1.11" => 27,
                "1.3.36.3.3.2.8.1.1.13" => 28,
                _ => return None,
            })
        }
        other => return fixed_size_key(other),
    })
}

/// The issuer's key from its signature alone, for an issuer that is not in the chain.
fn signer(algorithm: &str, signature: &[u8]) -> Option<Key> {
    let scalar_bits = || first_integer_bits(content(signature)?);
    Some(match algorithm {
        rsa if rsa.starts_with("1.2.840.113549.1.1.") || rsa == "1.3.14.3.2.29" => {
            Key::Rsa(u16::try_from(signature.len() * 8).ok()?)
        }
        ecdsa if ecdsa.starts_with("1.2.840.10045.4.") => Key::Curve(match scalar_bits()? {
            0..=192 => 19,
            193..=224 => 21,
            225..=256 => 23,
            257..=384 => 24,
            _ => 25,
        }),
        // FIPS 186 pairs a 160-bit subgroup with a 1024-bit modulus.
        "1.2.840.10040.4.3" | "2.16.840.1.101.3.4.3.1" | "2.16.840.1.101.3.4.3.2" => {
            Key::Dsa(if scalar_bits()? <= 160 { 1024 } else { 2048 })
        }
        other => return fixed_size_key(other),
    })
}

fn fixed_size_key(oid: &str) -> Option<Key> {
    Some(match oid {
        "1.3.101.112" => Key::Ed25519,
        "1.3.101.113" => Key::Ed448,
        "2.16.840.1.101.3.4.3.17" => Key::MlDsa(44),
        "2.16.840.1.101.3.4.3.18" => Key::MlDsa(65),
        "2.16.840.1.101.3.4.3.19" => Key::MlDsa(87),
        _ => return None,
    })
}

/// The content of the DER value at the start of `der`.
fn content(der: &[u8]) -> Option<&[u8]> {
    use x509_parser::asn1_rs::{Any, FromDer};
    Some(Any::from_der(der).ok()?.1.data)
}

fn first_integer_bits(der: &[u8]) -> Option<u16> {
    let digits = content(der)?;
    u16::try_from(digits.iter().skip_while(|byte| **byte == 0).count() * 8).ok()
}
