//! OpenSSL's ciphers, by their names. Every failure is `None`: a wrong key is ordinary input.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use openssl::cipher::Cipher;
use openssl::cipher_ctx::CipherCtx;

use crate::start::init;

/// The ciphertext that a [`HeaderMask`] is made from, and the part of the mask that is used.
const SAMPLE_BYTES: usize = 16;
const MASK_BYTES: usize = 5;
/// OpenSSL wants this much spare room behind any output.
const LARGEST_BLOCK: usize = 32;

/// Looking a cipher up by its name is slow, so each is kept.
fn fetch(name: &str) -> Option<Rc<Cipher>> {
    thread_local!(static KNOWN: RefCell<BTreeMap<String, Rc<Cipher>>> = RefCell::default());
    init();
    KNOWN.with_borrow_mut(|known| {
        if let Some(cipher) = known.get(name) {
            return Some(cipher.clone());
        }
        let cipher = Rc::new(Cipher::fetch(None, name, None).ok()?);
        known.insert(name.into(), cipher.clone());
        Some(cipher)
    })
}

/// A keyed GCM, CCM or ChaCha20-Poly1305.
pub struct Aead {
    context: CipherCtx,
    tag_len: usize,
    is_ccm: bool,
}

impl Aead {
    pub fn new(name: &str, key: &[u8], nonce_len: usize, tag_len: usize) -> Option<Self> {
        let cipher = fetch(name)?;
        let mut context = CipherCtx::new().ok()?;
        if key.len() != cipher.key_length() {
            return None;
        }
        let is_ccm = name.ends_with("CCM");
        context.decrypt_init(Some(&cipher), None, None).ok()?;
        context.set_iv_length(nonce_len).ok()?;
        if is_ccm {
            context.set_tag_length(tag_len).ok()?;
        }
        context.decrypt_init(None, Some(key), None).ok()?;
        Some(Self { context, tag_len, is_ccm })
    }

    /// Authenticates `sealed`, which ends in its tag, and returns the plaintext, kept in `scratch`.
    pub fn open<'a>(
        &mut self,
        nonce: &[u8],
        aad: &[u8],
        sealed: &[u8],
        scratch: &'a mut Vec<u8>,
    ) -> Option<&'a [u8]> {
        let (ciphertext, tag) = sealed.split_at(sealed.len().checked_sub(self.tag_len)?);
        let out = room(scratch, ciphertext.len());
        let context = &mut self.context;
        context.decrypt_init(None, None, Some(nonce)).ok()?;
        context.set_tag(tag).ok()?;
        if self.is_ccm {
            context.set_data_len(ciphertext.len()).ok()?;
        }
        context.cipher_update(aad, None).ok()?;
        let len = context.cipher_update(ciphertext, Some(out)).ok()?;
        if !self.is_ccm {
            context.cipher_final(&mut out[len..]).ok()?;
        }
        Some(&out[..len])
    }
}

fn ccm_name(key: &[u8]) -> String {
    format!("AES-{}-CCM", key.len() * u8::BITS as usize)
}

/// Encrypts one message with AES-CCM, and appends its tag.
pub fn ccm_seal(
    key: &[u8],
    nonce: &[u8],
    aad: &[u8],
    plaintext: &[u8],
    tag_len: usize,
) -> Option<Vec<u8>> {
    let cipher = fetch(&ccm_name(key))?;
    let mut context = CipherCtx::new().ok()?;
    context.encrypt_init(Some(&cipher), None, None).ok()?;
    context.set_iv_length(nonce.len()).ok()?;
    context.set_tag_length(tag_len).ok()?;
    context.encrypt_init(None, Some(key), Some(nonce)).ok()?;
    context.set_data_len(plaintext.len()).ok()?;
    context.cipher_update(aad, None).ok()?;
    let mut sealed = Vec::new();
    context.cipher_update_vec(plaintext, &mut sealed).ok()?;
    context.cipher_final_vec(&mut sealed).ok()?;
    sealed.resize(plaintext.len() + tag_len, 0);
    context.tag(&mut sealed[plaintext.len()..]).ok()?;
    Some(sealed)
}

/// Undoes [`ccm_seal`].
pub fn ccm_open(
    key: &[u8],
    nonce: &[u8],
    aad: &[u8],
    sealed: &[u8],
    tag_len: usize,
) -> Option<Vec<u8>> {
    let mut aead = Aead::new(&ccm_name(key), key, nonce.len(), tag_len)?;
    Some(aead.open(nonce, aad, sealed, &mut Vec::new())?.into())
}

/// A keyed CBC or counter-mode cipher that leaves padding in place.
pub struct Decrypter {
    context: CipherCtx,
}

impl Decrypter {
    pub fn new(name: &str, key: &[u8]) -> Option<Self> {
        let cipher = fetch(name)?;
        let mut context = CipherCtx::new().ok()?;
        if key.len() != cipher.key_length() {
            return None;
        }
        context.decrypt_init(Some(&cipher), Some(key), None).ok()?;
        context.set_padding(false);
        Some(Self { context })
    }

    pub fn decrypt<'a>(
        &mut self,
        iv: &[u8],
        ciphertext: &[u8],
        scratch: &'a mut Vec<u8>,
    ) -> Option<&'a [u8]> {
        if iv.len() != self.context.iv_length()
            || !ciphertext.len().is_multiple_of(self.context.block_size())
        {
            return None;
        }
        let out = room(scratch, ciphertext.len());
        self.context.decrypt_init(None, None, Some(iv)).ok()?;
        let len = self.context.cipher_update(ciphertext, Some(out)).ok()?;
        Some(&out[..len])
    }
}

/// The mask that hides packet numbers in QUIC (RFC 9001, 5.4) and DTLS 1.3 (RFC 9147, 4.2.3).
pub struct HeaderMask {
    context: CipherCtx,
    is_chacha: bool,
}

impl HeaderMask {
    pub fn new(is_chacha: bool, key: &[u8]) -> Option<Self> {
        let name = match (is_chacha, key.len()) {
            (true, 32) => "ChaCha20",
            (false, 16) => "AES-128-ECB",
            (false, 32) => "AES-256-ECB",
            _ => return None,
        };
        let cipher = fetch(name)?;
        let mut context = CipherCtx::new().ok()?;
        context.encrypt_init(Some(&cipher), Some(key), None).ok()?;
        context.set_padding(false);
        Some(Self { context, is_chacha })
    }

    pub fn mask(&mut self, sample: &[u8; SAMPLE_BYTES]) -> Option<[u8; MASK_BYTES]> {
        let mut out = [0; SAMPLE_BYTES + LARGEST_BLOCK];
        if self.is_chacha {
            self.context.encrypt_init(None, None, Some(sample)).ok()?;
            self.context.cipher_update(&[0; MASK_BYTES], Some(&mut out)).ok()?;
        } else {
            self.context.cipher_update(sample, Some(&mut out)).ok()?;
        }
        out.first_chunk().copied()
    }
}

/// Grows `scratch` only, so that it is not zeroed again for each record.
fn room(scratch: &mut Vec<u8>, len: usize) -> &mut [u8] {
    if scratch.len() < len + LARGEST_BLOCK {
        scratch.resize(len + LARGEST_BLOCK, 0);
    }
    scratch
}
