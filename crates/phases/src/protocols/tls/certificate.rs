//! What a certificate costs to check: its key, and the key that signed it.

use std::hash::BuildHasher;

use foldhash::HashMap;
use wiretoll_capture::Cursor;
use x509_parser::asn1_rs::{Any, FromDer};
use x509_parser::certificate::X509CertificateParser;
use x509_parser::nom::Parser;
use x509_parser::x509::SubjectPublicKeyInfo;

use crate::algorithms::curve;
use crate::{Certificate, Key, Side};

const MAX_CACHED: usize = 4096;
const TOO_LONG_TO_CACHE: usize = 16_384;
const MAX_CHAIN: usize = 32;

// Object identifiers of keys.
const RSA: &str = "1.2.840.113549.1.1.1";
const RSA_PSS: &str = "1.2.840.113549.1.1.10";
const DSA: &str = "1.2.840.10040.4.1";
const DH_PKCS_3: &str = "1.2.840.113549.1.3.1";
const DH_X9_42: &str = "1.2.840.10046.2.1";
const ELLIPTIC_CURVE: &str = "1.2.840.10045.2.1";

// Those of signatures, and the prefixes of two families of them.
const RSA_FAMILY: &str = "1.2.840.113549.1.1.";
const OLD_RSA_WITH_SHA1: &str = "1.3.14.3.2.29";
const ECDSA_FAMILY: &str = "1.2.840.10045.4.";
const DSA_WITH_SHA1: &str = "1.2.840.10040.4.3";
const DSA_WITH_SHA224: &str = "2.16.840.1.101.3.4.3.1";
const DSA_WITH_SHA256: &str = "2.16.840.1.101.3.4.3.2";

#[derive(Clone, Copy, Default)]
struct Facts {
    key: Option<Key>,
    signed_with: Option<Key>,
    subject: u64,
    issuer: u64,
}

/// A certificate in a message.
struct Entry {
    bytes: u32,
    /// `None` if it could not be parsed.
    facts: Option<Facts>,
}

#[derive(Default)]
pub(super) struct Chain {
    pub certificates: Vec<Certificate>,
    /// All of it could be read.
    pub is_whole: bool,
}

/// A capture shows the same few certificates again and again.
#[derive(Default)]
pub(crate) struct CertificateCache {
    by_der: HashMap<Vec<u8>, Option<Facts>>,
}

impl CertificateCache {
    /// Reads the body of a Certificate message.
    pub(super) fn chain(&mut self, body: &[u8], is_13: bool, from: Side) -> Chain {
        let mut body = Cursor(body);
        if is_13 {
            let _request_context = body.vec8();
        }
        let Some(total) = body.u24() else { return Chain::default() };
        let mut is_whole = body.rest().len() >= total as usize;
        let mut entries = Vec::new();
        while entries.len() < MAX_CHAIN
            && let Some(der) = body.vec24()
        {
            let facts = self.facts(der);
            is_whole &= facts.is_some();
            entries.push(Entry { bytes: der.len() as u32, facts });
            if is_13 {
                let _extensions = body.vec16();
            }
        }
        let certificates = entries.iter().map(|entry| describe(entry, &entries, from)).collect();
        Chain { certificates, is_whole }
    }

    fn facts(&mut self, der: &[u8]) -> Option<Facts> {
        if let Some(facts) = self.by_der.get(der) {
            return *facts;
        }
        let facts = parse(der);
        if self.by_der.len() >= MAX_CACHED {
            self.by_der.clear();
        }
        if der.len() < TOO_LONG_TO_CACHE {
            self.by_der.insert(der.to_vec(), facts);
        }
        facts
    }
}

impl Certificate {
    /// Describes certificates in DER, leaf first, as if `from` had sent them.
    pub fn of_chain(chain: &[Vec<u8>], from: Side) -> Vec<Self> {
        let entry = |der: &Vec<u8>| Entry { bytes: der.len() as u32, facts: parse(der) };
        let entries: Vec<_> = chain.iter().map(entry).collect();
        entries.iter().map(|entry| describe(entry, &entries, from)).collect()
    }
}

fn describe(entry: &Entry, chain: &[Entry], from: Side) -> Certificate {
    let own = entry.facts.unwrap_or_default();
    let issuer =
        chain.iter().filter_map(|other| other.facts).find(|other| other.subject == own.issuer);
    // The issuer's certificate gives its key exactly, where the signature may only suggest it.
    let signed_with = match issuer.and_then(|issuer| issuer.key) {
        Some(key) if key.signing() == own.signed_with.and_then(Key::signing) => Some(key),
        _ => own.signed_with,
    };
    let self_signed = entry.facts.is_some() && own.subject == own.issuer;
    Certificate { from, bytes: entry.bytes, key: own.key, signed_with, self_signed }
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
        RSA | RSA_PSS => Key::Rsa(first_integer_bits(content(&info.subject_public_key.data)?)?),
        DSA => Key::Dsa(first_integer_bits(parameters?.data)?),
        DH_PKCS_3 | DH_X9_42 => Key::Dh(first_integer_bits(parameters?.data)?),
        ELLIPTIC_CURVE => Key::Curve(named_curve(&parameters?.as_oid().ok()?.to_id_string())?),
        other => return fixed_size_key(other),
    })
}

fn named_curve(oid: &str) -> Option<u16> {
    Some(match oid {
        "1.2.840.10045.3.1.1" => curve::SECP192R1,
        "1.3.132.0.33" => curve::SECP224R1,
        "1.3.132.0.10" => curve::SECP256K1,
        "1.2.840.10045.3.1.7" => curve::SECP256R1,
        "1.3.132.0.34" => curve::SECP384R1,
        "1.3.132.0.35" => curve::SECP521R1,
        "1.3.36.3.3.2.8.1.1.7" => curve::BRAINPOOL_P256R1,
        "1.3.36.3.3.2.8.1.1.11" => curve::BRAINPOOL_P384R1,
        "1.3.36.3.3.2.8.1.1.13" => curve::BRAINPOOL_P512R1,
        _ => return None,
    })
}

/// The issuer's key from its signature alone, for an issuer that is not in the chain.
fn signer(algorithm: &str, signature: &[u8]) -> Option<Key> {
    let scalar_bits = || first_integer_bits(content(signature)?);
    Some(match algorithm {
        rsa if rsa.starts_with(RSA_FAMILY) || rsa == OLD_RSA_WITH_SHA1 => {
            Key::Rsa(u16::try_from(signature.len() * 8).ok()?)
        }
        ecdsa if ecdsa.starts_with(ECDSA_FAMILY) => Key::Curve(match scalar_bits()? {
            0..=192 => curve::SECP192R1,
            193..=224 => curve::SECP224R1,
            225..=256 => curve::SECP256R1,
            257..=384 => curve::SECP384R1,
            _ => curve::SECP521R1,
        }),
        // FIPS 186 pairs a 160-bit subgroup with a 1024-bit modulus.
        DSA_WITH_SHA1 | DSA_WITH_SHA224 | DSA_WITH_SHA256 => {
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
    let (_, value) = Any::from_der(der).ok()?;
    Some(value.data)
}

fn first_integer_bits(der: &[u8]) -> Option<u16> {
    let digits = content(der)?;
    u16::try_from(digits.iter().skip_while(|byte| **byte == 0).count() * 8).ok()
}
