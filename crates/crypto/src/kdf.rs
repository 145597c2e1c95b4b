//! The key schedules of SSL 3.0 to TLS 1.3, as far as a key log leaves them to do.

use std::ffi::CStr;

use openssl::hash::{MessageDigest, hash};
use ring::{hkdf, hmac};

use crate::ffi::derive;
use crate::start::init;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hash {
    /// The pair that TLS 1.0 and 1.1 use.
    Md5Sha1,
    Sha256,
    Sha384,
}

impl Hash {
    pub fn output_len(self) -> usize {
        match self {
            Self::Md5Sha1 => 36,
            Self::Sha256 => 32,
            Self::Sha384 => 48,
        }
    }

    fn name(self) -> &'static CStr {
        match self {
            Self::Md5Sha1 => c"MD5-SHA1",
            Self::Sha256 => c"SHA256",
            Self::Sha384 => c"SHA384",
        }
    }

    /// From ring, since OpenSSL's HKDF takes twenty times as long to set up, and QUIC needs many.
    fn hkdf(self) -> Option<hkdf::Algorithm> {
        match self {
            Self::Md5Sha1 => None,
            Self::Sha256 => Some(hkdf::HKDF_SHA256),
            Self::Sha384 => Some(hkdf::HKDF_SHA384),
        }
    }
}

/// The PRF of RFC 2246 and RFC 5246, section 5. `seed` includes the label.
pub fn tls_prf(hash: Hash, secret: &[u8], seed: &[u8], len: usize) -> Option<Vec<u8>> {
    init();
    let mut out = vec![0; len];
    let inputs = [(c"secret", secret), (c"seed", seed)];
    derive(c"TLS1-PRF", hash.name(), &inputs, &mut out)?;
    Some(out)
}

/// The key block of RFC 6101, section 6.2.2, which OpenSSL does not offer on its own.
pub fn ssl3_key_block(master: &[u8], randoms: &[u8], len: usize) -> Option<Vec<u8>> {
    init();
    let mut out = Vec::new();
    // Each round has a label of its own: A, BB, CCC and so on.
    for (round, letter) in (b'A'..=b'Z').enumerate() {
        if out.len() >= len {
            break;
        }
        let label = vec![letter; round + 1];
        let inner = hash(MessageDigest::sha1(), &[&label, master, randoms].concat()).ok()?;
        let outer = hash(MessageDigest::md5(), &[master, &inner].concat()).ok()?;
        out.extend_from_slice(&outer);
    }
    out.truncate(len);
    Some(out)
}

pub fn hkdf_extract(hash: Hash, salt: &[u8], input: &[u8]) -> Option<Vec<u8>> {
    let key = hmac::Key::new(hash.hkdf()?.hmac_algorithm(), salt);
    Some(hmac::sign(&key, input).as_ref().to_vec())
}

/// HKDF-Expand-Label of RFC 8446, section 7.1, with an empty context. `label` has its prefix.
pub fn expand_label(hash: Hash, secret: &[u8], label: &str, len: usize) -> Option<Vec<u8>> {
    const EMPTY_CONTEXT: &[u8] = &[0];
    let info =
        [&(len as u16).to_be_bytes(), &[label.len() as u8][..], label.as_bytes(), EMPTY_CONTEXT];
    expand(hash, secret, &info, len)
}

pub fn hkdf_expand(hash: Hash, secret: &[u8], info: &[u8], len: usize) -> Option<Vec<u8>> {
    expand(hash, secret, &[info], len)
}

fn expand(hash: Hash, secret: &[u8], info: &[&[u8]], len: usize) -> Option<Vec<u8>> {
    struct Length(usize);
    impl hkdf::KeyType for Length {
        fn len(&self) -> usize {
            self.0
        }
    }
    let key = hkdf::Prk::new_less_safe(hash.hkdf()?, secret);
    let mut out = vec![0; len];
    key.expand(info, Length(len)).ok()?.fill(&mut out).ok()?;
    Some(out)
}
