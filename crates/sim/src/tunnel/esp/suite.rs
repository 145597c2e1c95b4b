//! ESP's algorithms, on OpenSSL's primitives.

use anyhow::{Result, bail};
use openssl::hash::MessageDigest;
use openssl::memcmp;
use openssl::pkey::{PKey, Private};
use openssl::sign::Signer;
use openssl::symm::{Cipher, Crypter, Mode, decrypt_aead, encrypt_aead};
use wiretoll_crypto::{ccm_open, ccm_seal};
use wiretoll_phases::{EspCipher, EspHash, EspSuite};
use wiretoll_stacks::Random;
use wiretoll_study::Proposal;

use crate::order::EspKeys;
use crate::seeded::Seeded;

const BITS_PER_BYTE: usize = 8;
/// Whatever the cipher, the trailer ends on a multiple of this (RFC 4303, 2.4).
const WORD: usize = 4;
const DES_BLOCK: usize = 8;
const AES_BLOCK: usize = 16;
/// Of the ciphers that count: RFC 3686, RFC 4106, RFC 4309 and RFC 7634.
const COUNTING_IV_LEN: usize = 8;
const SALT_LEN: usize = 4;
const CCM_SALT_LEN: usize = 3;
/// RFC 3686, section 4.
const FIRST_COUNTER: [u8; 4] = [0, 0, 0, 1];

/// What a proposal adds to a packet.
#[derive(Clone, Copy)]
pub struct Sizes {
    pub iv: usize,
    /// The payload with its padding and trailer is a multiple of this.
    pub alignment: usize,
    pub icv: usize,
}

impl Sizes {
    pub fn of(proposal: Proposal) -> Self {
        let (iv, alignment) = match cipher_of(proposal) {
            Some(EspCipher::Null) => (0, WORD),
            Some(EspCipher::Des | EspCipher::TripleDes) => (DES_BLOCK, DES_BLOCK),
            Some(EspCipher::AesCbc) => (AES_BLOCK, AES_BLOCK),
            _ => (COUNTING_IV_LEN, WORD),
        };
        let icv_bits = proposal.integrity.unwrap_or(proposal.cipher).icv_bits;
        Self { iv, alignment, icv: icv_bits as usize / BITS_PER_BYTE }
    }
}

/// One direction's algorithms, with their keys.
pub struct Keyed {
    pub suite: EspSuite,
    pub sizes: Sizes,
    /// `None` for NULL.
    cipher: Option<Cipher>,
    key: Vec<u8>,
    salt: Vec<u8>,
    /// `None` for a cipher that has its own check.
    mac: Option<Mac>,
}

struct Mac {
    digest: MessageDigest,
    key: PKey<Private>,
}

impl Keyed {
    pub fn new(proposal: Proposal, keys: &EspKeys) -> Result<Self> {
        let Some(cipher) = cipher_of(proposal) else { bail!(lacking(proposal.cipher.linux)) };
        let salt_len = match cipher {
            EspCipher::AesCtr | EspCipher::AesGcm | EspCipher::Chacha20 => SALT_LEN,
            EspCipher::AesCcm => CCM_SALT_LEN,
            _ => 0,
        };
        let (key, salt) = keys.cipher.split_at(keys.cipher.len() - salt_len);
        let key_bits = (key.len() * BITS_PER_BYTE) as u16;
        let sizes = Sizes::of(proposal);
        let mut suite = EspSuite { cipher, key_bits, icv_len: sizes.icv, hash: None };
        let mut mac = None;
        if let Some(integrity) = proposal.integrity {
            let (hash, digest) = match integrity.linux {
                "hmac(md5)" => (EspHash::Md5, MessageDigest::md5()),
                "hmac(sha1)" => (EspHash::Sha1, MessageDigest::sha1()),
                "hmac(sha256)" => (EspHash::Sha256, MessageDigest::sha256()),
                other => bail!(lacking(other)),
            };
            suite.hash = Some(hash);
            mac = Some(Mac { digest, key: PKey::hmac(&keys.integrity)? });
        }
        let cipher = primitive(suite)?;
        Ok(Self { suite, sizes, cipher, key: key.into(), salt: salt.into(), mac })
    }

    /// The whole ESP packet. `number` must be new each time.
    pub fn seal(&self, header: &[u8], number: u64, padded: &[u8]) -> Option<Vec<u8>> {
        let iv = self.new_iv(number);
        let Some(mac) = &self.mac else {
            let nonce = [&self.salt[..], &iv].concat();
            // `encrypt_aead` gives CCM the tag's length too late, after the key.
            if self.suite.cipher == EspCipher::AesCcm {
                let sealed = ccm_seal(&self.key, &nonce, header, padded, self.sizes.icv)?;
                return Some([header, &iv, &sealed].concat());
            }
            let mut icv = vec![0; self.sizes.icv];
            let hidden =
                encrypt_aead(self.cipher?, &self.key, Some(&nonce), header, padded, &mut icv);
            return Some([header, &iv, &hidden.ok()?, &icv].concat());
        };
        let mut packet = [header, &iv, &self.crypt(Mode::Encrypt, &iv, padded)?].concat();
        let icv = mac.of(&packet)?;
        packet.extend(&icv[..self.sizes.icv]);
        Some(packet)
    }

    /// The padded payload, if the packet is authentic.
    pub fn open(&self, packet: &[u8], header_len: usize) -> Option<Vec<u8>> {
        let (covered, icv) = packet.split_at(packet.len().checked_sub(self.sizes.icv)?);
        let (header, rest) = covered.split_at_checked(header_len)?;
        let (iv, hidden) = rest.split_at_checked(self.sizes.iv)?;
        let Some(mac) = &self.mac else {
            let nonce = [&self.salt, iv].concat();
            if self.suite.cipher == EspCipher::AesCcm {
                return ccm_open(&self.key, &nonce, header, &[hidden, icv].concat(), icv.len());
            }
            return decrypt_aead(self.cipher?, &self.key, Some(&nonce), header, hidden, icv).ok();
        };
        if !memcmp::eq(&mac.of(covered)?[..icv.len()], icv) {
            return None;
        }
        self.crypt(Mode::Decrypt, iv, hidden)
    }

    /// A counting cipher's need only be new. A chaining one's must be random (RFC 3602, 3).
    fn new_iv(&self, number: u64) -> Vec<u8> {
        if !self.salt.is_empty() {
            return number.to_be_bytes().into();
        }
        let mut iv = vec![0; self.sizes.iv];
        Seeded.fill(&mut iv);
        iv
    }

    /// For a cipher without a check of its own.
    fn crypt(&self, mode: Mode, iv: &[u8], input: &[u8]) -> Option<Vec<u8>> {
        let Some(cipher) = self.cipher else { return Some(input.into()) };
        let start = match self.suite.cipher {
            EspCipher::AesCtr => [&self.salt, iv, &FIRST_COUNTER].concat(),
            _ => iv.into(),
        };
        let mut crypter = Crypter::new(cipher, mode, &self.key, Some(&start)).ok()?;
        crypter.pad(false);
        let mut output = vec![0; input.len() + cipher.block_size()];
        let len = crypter.update(input, &mut output).ok()?;
        output.truncate(len);
        Some(output)
    }
}

impl Mac {
    fn of(&self, bytes: &[u8]) -> Option<Vec<u8>> {
        Signer::new(self.digest, &self.key).ok()?.sign_oneshot_to_vec(bytes).ok()
    }
}

fn lacking(name: &str) -> String {
    format!("the simulated lab lacks ESP's {name}; use --set lab=guest")
}

fn cipher_of(proposal: Proposal) -> Option<EspCipher> {
    Some(match proposal.cipher.linux {
        "ecb(cipher_null)" => EspCipher::Null,
        "cbc(des)" => EspCipher::Des,
        "cbc(des3_ede)" => EspCipher::TripleDes,
        "cbc(aes)" => EspCipher::AesCbc,
        "rfc3686(ctr(aes))" => EspCipher::AesCtr,
        "rfc4106(gcm(aes))" => EspCipher::AesGcm,
        "rfc4309(ccm(aes))" => EspCipher::AesCcm,
        "rfc7539esp(chacha20,poly1305)" => EspCipher::Chacha20,
        _ => return None,
    })
}

/// `None` for NULL.
fn primitive(suite: EspSuite) -> Result<Option<Cipher>> {
    Ok(Some(match (suite.cipher, suite.key_bits) {
        (EspCipher::Null, _) => return Ok(None),
        (EspCipher::Des, _) => Cipher::des_cbc(),
        (EspCipher::TripleDes, _) => Cipher::des_ede3_cbc(),
        (EspCipher::Chacha20, _) => Cipher::chacha20_poly1305(),
        (EspCipher::AesCbc, 128) => Cipher::aes_128_cbc(),
        (EspCipher::AesCbc, 192) => Cipher::aes_192_cbc(),
        (EspCipher::AesCbc, 256) => Cipher::aes_256_cbc(),
        (EspCipher::AesCtr, 128) => Cipher::aes_128_ctr(),
        (EspCipher::AesCtr, 192) => Cipher::aes_192_ctr(),
        (EspCipher::AesCtr, 256) => Cipher::aes_256_ctr(),
        (EspCipher::AesGcm, 128) => Cipher::aes_128_gcm(),
        (EspCipher::AesGcm, 192) => Cipher::aes_192_gcm(),
        (EspCipher::AesGcm, 256) => Cipher::aes_256_gcm(),
        (EspCipher::AesCcm, 128) => Cipher::aes_128_ccm(),
        (EspCipher::AesCcm, 192) => Cipher::aes_192_ccm(),
        (EspCipher::AesCcm, 256) => Cipher::aes_256_ccm(),
        _ => bail!(lacking("cipher")),
    }))
}
