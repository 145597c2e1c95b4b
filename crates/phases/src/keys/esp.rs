//! ESP's keys, in the format of Wireshark's `esp_sa` file, and the opening of its packets (RFC 4303).

use std::net::IpAddr;

use wiretoll_capture::Address;
use wiretoll_crypto::{Aead, Decrypter};

use crate::{EspCipher, EspHash, EspSuite, LineError};

/// The SPI and the sequence number.
const HEADER_LEN: usize = 8;

#[derive(Clone, Default)]
pub struct EspKeys(Vec<Association>);

#[derive(Clone)]
struct Association {
    /// `None` stands for a wildcard.
    destination: Option<IpAddr>,
    spi: Option<u32>,
    mode: Mode,
    key: Vec<u8>,
    icv_len: usize,
    suite: EspSuite,
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Null,
    Cbc(&'static str, usize),
    AesCbc,
    AesCtr,
    AesGcm,
    AesCcm,
    ChaCha,
}

impl EspKeys {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds every line that can be read, and returns the first few that cannot.
    pub fn add(&mut self, file: &[u8]) -> Vec<LineError> {
        let text = wiretoll_files::decode_text(file);
        let lines = text
            .lines()
            .map(str::trim)
            .enumerate()
            .filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
        let mut errors = Vec::new();
        for (index, line) in lines {
            match Association::parse(line) {
                Ok(association) => self.0.push(association),
                Err(reason) if errors.len() < 3 => {
                    errors.push(LineError { line: index + 1, reason: reason.into() })
                }
                Err(_) => {}
            }
        }
        errors
    }

    pub(super) fn names_spi(&self, spi: u32) -> bool {
        self.0.iter().any(|association| association.spi == Some(spi))
    }

    pub(super) fn openers(&self, spi: u32, destination: Address) -> impl Iterator<Item = Opener> {
        let matches = move |association: &&Association| {
            association.spi.is_none_or(|own| own == spi)
                && association.destination.is_none_or(|own| Some(own) == destination.ip())
        };
        self.0.iter().filter(matches).filter_map(Opener::new)
    }
}

impl Association {
    fn parse(line: &str) -> Result<Self, &'static str> {
        let fields: Vec<_> =
            line.split(',').map(|field| field.trim().trim_matches('"').trim()).collect();
        let [_, _, destination, spi, cipher, key, authentication, _, ..] = fields[..] else {
            return Err(
                "it should have the 8 fields of Wireshark's esp_sa: protocol, source, destination, SPI, cipher, key, authentication, key",
            );
        };
        let spi = match spi.to_lowercase().strip_prefix("0x") {
            _ if spi.contains('*') => None,
            Some(digits) => Some(
                u32::from_str_radix(digits, 16)
                    .map_err(|_| "its SPI should be like 0x00001001, or *")?,
            ),
            None => Some(spi.parse().map_err(|_| "its SPI should be like 0x00001001, or *")?),
        };
        let key = match key.to_lowercase().strip_prefix("0x") {
            Some(digits) => hex::decode(digits)
                .map_err(|_| "its key should be 0x and an even number of hex digits")?,
            None => key.as_bytes().to_vec(),
        };
        let (cipher, authentication) = (cipher.to_uppercase(), authentication.to_uppercase());
        let modes = [
            ("NULL", Mode::Null, EspCipher::Null),
            ("TRIPLEDES", Mode::Cbc("DES-EDE3-CBC", 8), EspCipher::TripleDes),
            ("DES", Mode::Cbc("DES-CBC", 8), EspCipher::Des),
            ("CAST5", Mode::Cbc("CAST5-CBC", 8), EspCipher::Cast128),
            ("BLOWFISH", Mode::Cbc("BF-CBC", 8), EspCipher::Blowfish),
            ("AES-CBC", Mode::AesCbc, EspCipher::AesCbc),
            ("AES-CTR", Mode::AesCtr, EspCipher::AesCtr),
            ("AES-GCM", Mode::AesGcm, EspCipher::AesGcm),
            ("AES-CCM", Mode::AesCcm, EspCipher::AesCcm),
            ("CHACHA20", Mode::ChaCha, EspCipher::Chacha20),
        ];
        let known =
            modes.into_iter().find(|mode| cipher.starts_with(mode.0) && !cipher.contains("IIV"));
        let (_, mode, esp_cipher) = known.ok_or("its cipher should be NULL, DES, TripleDES, AES-CBC, AES-CTR, AES-GCM, AES-CCM or ChaCha20")?;
        let last_number = |text: &str| {
            text.split('[')
                .next()?
                .rsplit(|c: char| !c.is_ascii_digit())
                .find_map(|digits| digits.parse::<usize>().ok())
        };
        let mac_len = last_number(&authentication).map(|bits| bits / 8);
        let icv_len = match mode {
            Mode::ChaCha => 16,
            Mode::AesGcm | Mode::AesCcm => last_number(&cipher).or(mac_len).unwrap_or(16),
            _ => mac_len.unwrap_or(0),
        };
        let bits = 8 * key.len().saturating_sub(mode.salt_len());
        let hashes = [
            ("MD5", EspHash::Md5),
            ("SHA-1", EspHash::Sha1),
            ("SHA-256", EspHash::Sha256),
            ("SHA-384", EspHash::Sha384),
            ("SHA-512", EspHash::Sha512),
        ];
        let hash =
            hashes.into_iter().find(|hash| authentication.contains(hash.0)).map(|hash| hash.1);
        let suite = EspSuite { cipher: esp_cipher, key_bits: bits as u16, icv_len, hash };
        let association = Self {
            destination: destination.parse().ok(),
            spi,
            mode,
            key,
            icv_len: icv_len.min(64),
            suite,
        };
        Opener::new(&association).map(|_| association).ok_or("its key has the wrong length for its cipher; GCM, CTR and ChaCha20 keys end in a 4-byte salt")
    }
}

impl Mode {
    fn salt_len(self) -> usize {
        match self {
            Self::AesCtr | Self::AesGcm | Self::ChaCha => 4,
            Self::AesCcm => 3,
            _ => 0,
        }
    }
}

pub(super) struct Opener {
    engine: Engine,
    salt: Vec<u8>,
    iv_len: usize,
    icv_len: usize,
    pub suite: EspSuite,
}

enum Engine {
    Null,
    Cbc(Decrypter),
    Counter(Decrypter),
    Aead(Aead),
}

impl Opener {
    fn new(association: &Association) -> Option<Self> {
        let Association { mode, icv_len, .. } = *association;
        let (key, salt) =
            association.key.split_at(association.key.len().checked_sub(mode.salt_len())?);
        let aes = |mode| format!("AES-{}-{mode}", 8 * key.len());
        let aead = |name: &str| Aead::new(name, key, salt.len() + 8, icv_len).map(Engine::Aead);
        let (engine, iv_len) = match mode {
            Mode::Null => (Engine::Null, 0),
            Mode::Cbc(name, block) => (Engine::Cbc(Decrypter::new(name, key)?), block),
            Mode::AesCbc => (Engine::Cbc(Decrypter::new(&aes("CBC"), key)?), 16),
            Mode::AesCtr => (Engine::Counter(Decrypter::new(&aes("CTR"), key)?), 8),
            Mode::AesGcm => (aead(&aes("GCM"))?, 8),
            Mode::AesCcm => (aead(&aes("CCM"))?, 8),
            Mode::ChaCha => (aead("ChaCha20-Poly1305")?, 8),
        };
        Some(Self { engine, salt: salt.to_vec(), iv_len, icv_len, suite: association.suite })
    }

    /// Leaves the protected payload at the start of `scratch`, and returns its protocol and length.
    pub fn open(&mut self, packet: &[u8], scratch: &mut Vec<u8>) -> Option<(u8, usize)> {
        let (header, rest) = packet.split_at_checked(HEADER_LEN)?;
        let (iv, sealed) = rest.split_at_checked(self.iv_len)?;
        let ciphertext = &sealed[..sealed.len().checked_sub(self.icv_len)?];
        let plaintext = match &mut self.engine {
            Engine::Null => {
                scratch.clear();
                scratch.extend(ciphertext);
                scratch
            }
            Engine::Cbc(cipher) => cipher.decrypt(iv, ciphertext, scratch)?,
            Engine::Counter(cipher) => {
                cipher.decrypt(&[&self.salt, iv, &[0, 0, 0, 1]].concat(), ciphertext, scratch)?
            }
            Engine::Aead(cipher) => {
                cipher.open(&[&self.salt, iv].concat(), header, sealed, scratch)?
            }
        };
        let (padded, &[padding, protocol]) = plaintext.split_last_chunk()?;
        let len = padded.len().checked_sub(padding.into())?;
        // The padding counts up from 1, which together with the protocol exposes a wrong key.
        let counts_up = padded[len..].iter().copied().eq(1..=padding);
        let is_likely = matches!(protocol, 1 | 4 | 6 | 17 | 41 | 47 | 58 | 59);
        (matches!(self.engine, Engine::Aead(_)) || (is_likely && (counts_up || padding < 16)))
            .then_some((protocol, len))
    }
}
