//! ESP's keys, in the format of Wireshark's `esp_sa` file.

use std::net::IpAddr;

use wiretoll_capture::Address;

use super::esp_opener::{Opener, salt_len};
use super::lines::{LineError, read_lines};
use crate::{EspCipher, EspHash, EspSuite};

/// How Wireshark's names for the ciphers start.
const CIPHERS: [(&str, EspCipher); 10] = [
    ("NULL", EspCipher::Null),
    ("TRIPLEDES", EspCipher::TripleDes),
    ("DES", EspCipher::Des),
    ("CAST5", EspCipher::Cast128),
    ("BLOWFISH", EspCipher::Blowfish),
    ("AES-CBC", EspCipher::AesCbc),
    ("AES-CTR", EspCipher::AesCtr),
    ("AES-GCM", EspCipher::AesGcm),
    ("AES-CCM", EspCipher::AesCcm),
    ("CHACHA20", EspCipher::Chacha20),
];

const HASHES: [(&str, EspHash); 5] = [
    ("MD5", EspHash::Md5),
    ("SHA-1", EspHash::Sha1),
    ("SHA-256", EspHash::Sha256),
    ("SHA-384", EspHash::Sha384),
    ("SHA-512", EspHash::Sha512),
];

const FULL_TAG_BYTES: usize = 16;

const WRONG_FIELDS: &str = "it should have the 8 fields of Wireshark's esp_sa: protocol, source, \
    destination, SPI, cipher, key, authentication, key";
const WRONG_CIPHER: &str =
    "its cipher should be NULL, DES, TripleDES, AES-CBC, AES-CTR, AES-GCM, AES-CCM or ChaCha20";
const WRONG_KEY_LENGTH: &str =
    "its key has the wrong length for its cipher; GCM, CTR and ChaCha20 keys end in a 4-byte salt";

#[derive(Clone, Default)]
pub struct EspKeys {
    associations: Vec<Association>,
}

#[derive(Clone)]
struct Association {
    /// `None` stands for a wildcard.
    destination: Option<IpAddr>,
    spi: Option<u32>,
    suite: EspSuite,
    key: Vec<u8>,
}

impl EspKeys {
    pub fn is_empty(&self) -> bool {
        self.associations.is_empty()
    }

    /// Adds every line that can be read, and returns the first few that cannot.
    pub fn add(&mut self, file: &[u8]) -> Vec<LineError> {
        read_lines(file, char::is_whitespace, |line| {
            self.associations.push(Association::parse(line)?);
            Ok(())
        })
    }

    pub(crate) fn names_spi(&self, spi: u32) -> bool {
        self.associations.iter().any(|association| association.spi == Some(spi))
    }

    pub(crate) fn openers(&self, spi: u32, destination: Address) -> impl Iterator<Item = Opener> {
        let matches = move |association: &&Association| {
            association.spi.is_none_or(|own| own == spi)
                && association.destination.is_none_or(|own| Some(own) == destination.ip())
        };
        let matching = self.associations.iter().filter(matches);
        matching.filter_map(|association| Opener::new(association.suite, &association.key))
    }
}

impl Association {
    fn parse(line: &str) -> Result<Self, &'static str> {
        let fields: Vec<_> =
            line.split(',').map(|field| field.trim().trim_matches('"').trim()).collect();
        let [_, _, destination, spi, cipher, key, authentication, _, ..] = fields[..] else {
            return Err(WRONG_FIELDS);
        };
        let spi = if spi.contains('*') { None } else { Some(parse_spi(spi)?) };
        let key = parse_key(key)?;
        let suite = parse_suite(&cipher.to_uppercase(), &authentication.to_uppercase(), key.len())?;
        if Opener::new(suite, &key).is_none() {
            return Err(WRONG_KEY_LENGTH);
        }
        Ok(Self { destination: destination.parse().ok(), spi, suite, key })
    }
}

fn parse_spi(text: &str) -> Result<u32, &'static str> {
    let parsed = match text.to_lowercase().strip_prefix("0x") {
        Some(digits) => u32::from_str_radix(digits, 16),
        None => text.parse(),
    };
    parsed.map_err(|_| "its SPI should be like 0x00001001, or *")
}

fn parse_key(text: &str) -> Result<Vec<u8>, &'static str> {
    let lower = text.to_lowercase();
    let Some(digits) = lower.strip_prefix("0x") else { return Ok(text.as_bytes().to_vec()) };
    hex::decode(digits).map_err(|_| "its key should be 0x and an even number of hex digits")
}

fn parse_suite(name: &str, authentication: &str, key_len: usize) -> Result<EspSuite, &'static str> {
    let has_implicit_iv = name.contains("IIV");
    if has_implicit_iv {
        return Err(WRONG_CIPHER);
    }
    let (_, cipher) =
        CIPHERS.into_iter().find(|(start, _)| name.starts_with(start)).ok_or(WRONG_CIPHER)?;
    let mac_len = last_number(authentication).map(|bits| bits / 8);
    let icv_len = match cipher {
        EspCipher::Chacha20 => FULL_TAG_BYTES,
        EspCipher::AesGcm | EspCipher::AesCcm => {
            last_number(name).or(mac_len).unwrap_or(FULL_TAG_BYTES)
        }
        _ => mac_len.unwrap_or(0),
    };
    let key_bits = 8 * key_len.saturating_sub(salt_len(cipher));
    let hash = HASHES.into_iter().find(|(word, _)| authentication.contains(word));
    Ok(EspSuite { cipher, key_bits: key_bits as u16, icv_len, hash: hash.map(|(_, hash)| hash) })
}

/// The last number before the citation: 96 in `HMAC-SHA-1-96 [RFC2404]`.
fn last_number(name: &str) -> Option<usize> {
    let uncited = name.split('[').next()?;
    uncited.rsplit(|c: char| !c.is_ascii_digit()).find_map(|digits| digits.parse().ok())
}
