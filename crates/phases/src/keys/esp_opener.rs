//! The opening of ESP packets (RFC 4303).

use wiretoll_capture::ip_protocol::{GRE, ICMP, ICMPV6, IPV4, IPV6, NO_NEXT_HEADER, TCP, UDP};
use wiretoll_crypto::{Aead, Decrypter};

use crate::{EspCipher, EspSuite};

/// The SPI and the sequence number.
const HEADER_LEN: usize = 8;
const MAX_ICV_LEN: usize = 64;
const AES_BLOCK: usize = 16;
const SMALL_BLOCK: usize = 8;
/// Of every cipher that counts instead of chaining.
const COUNTING_IV_LEN: usize = 8;
/// RFC 3686, section 4.
const FIRST_COUNTER: [u8; 4] = [0, 0, 0, 1];

/// How much of the key's end is salt.
pub(super) fn salt_len(cipher: EspCipher) -> usize {
    match cipher {
        EspCipher::AesCtr | EspCipher::AesGcm | EspCipher::Chacha20 => 4,
        EspCipher::AesCcm => 3,
        _ => 0,
    }
}

pub(crate) struct Opener {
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

/// What a packet protected.
#[derive(Clone, Copy)]
pub(crate) struct Opened {
    pub protocol: u8,
    pub len: usize,
}

impl Opener {
    pub(super) fn new(suite: EspSuite, salted_key: &[u8]) -> Option<Self> {
        let icv_len = suite.icv_len.min(MAX_ICV_LEN);
        let (key, salt) =
            salted_key.split_at(salted_key.len().checked_sub(salt_len(suite.cipher))?);
        let aes = |mode| format!("AES-{}-{mode}", 8 * key.len());
        let cbc = |name: &str| Decrypter::new(name, key).map(Engine::Cbc);
        let nonce_len = salt.len() + COUNTING_IV_LEN;
        let aead = |name: &str| Aead::new(name, key, nonce_len, icv_len).map(Engine::Aead);
        let (engine, iv_len) = match suite.cipher {
            EspCipher::Null => (Engine::Null, 0),
            EspCipher::TripleDes => (cbc("DES-EDE3-CBC")?, SMALL_BLOCK),
            EspCipher::Des => (cbc("DES-CBC")?, SMALL_BLOCK),
            EspCipher::Cast128 => (cbc("CAST5-CBC")?, SMALL_BLOCK),
            EspCipher::Blowfish => (cbc("BF-CBC")?, SMALL_BLOCK),
            EspCipher::AesCbc => (cbc(&aes("CBC"))?, AES_BLOCK),
            EspCipher::AesCtr => {
                (Engine::Counter(Decrypter::new(&aes("CTR"), key)?), COUNTING_IV_LEN)
            }
            EspCipher::AesGcm => (aead(&aes("GCM"))?, COUNTING_IV_LEN),
            EspCipher::AesCcm => (aead(&aes("CCM"))?, COUNTING_IV_LEN),
            EspCipher::Chacha20 => (aead("ChaCha20-Poly1305")?, COUNTING_IV_LEN),
        };
        Some(Self { engine, salt: salt.to_vec(), iv_len, icv_len, suite })
    }

    /// Leaves the protected payload at the start of `scratch`.
    pub fn open(&mut self, packet: &[u8], scratch: &mut Vec<u8>) -> Option<Opened> {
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
                cipher.decrypt(&[&self.salt, iv, &FIRST_COUNTER].concat(), ciphertext, scratch)?
            }
            Engine::Aead(cipher) => {
                cipher.open(&[&self.salt, iv].concat(), header, sealed, scratch)?
            }
        };
        let (padded, &[padding_len, protocol]) = plaintext.split_last_chunk()?;
        let len = padded.len().checked_sub(padding_len.into())?;
        let is_authenticated = matches!(self.engine, Engine::Aead(_));
        if !is_authenticated && !is_likely_trailer(&padded[len..], protocol) {
            return None;
        }
        Some(Opened { protocol, len })
    }
}

/// The padding counts up from 1, which together with the protocol exposes a wrong key.
fn is_likely_trailer(padding: &[u8], protocol: u8) -> bool {
    let counts_up = || padding.iter().copied().eq(1..=padding.len() as u8);
    matches!(protocol, ICMP | IPV4 | TCP | UDP | IPV6 | GRE | ICMPV6 | NO_NEXT_HEADER)
        && (padding.len() < AES_BLOCK || counts_up())
}
