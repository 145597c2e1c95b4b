//! How much of a protected record is plaintext, up to version 1.2: by arithmetic where that is
//! exact, and else by opening it.

use wiretoll_capture::View;
use wiretoll_crypto::{Decrypter, Hash, ssl3_key_block, tls_prf};

use super::session::{Flavour, Session};
use crate::algorithms::version::{DTLS_1_2, SSL_3_0, TLS_1_1, TLS_1_2};
use crate::facts::Doubts;
use crate::{Cipher, Dir, Doubt, KeyLog, Side};

/// RFC 6066, section 7.
const TRUNCATED_MAC_LEN: usize = 10;

pub(crate) struct Plaintext {
    pub len: usize,
    pub is_exact: bool,
}

impl Plaintext {
    pub fn estimated(len: usize) -> Self {
        Self { len, is_exact: false }
    }
}

/// One direction's record protection up to version 1.2.
pub(crate) struct Legacy {
    /// The explicit nonce or IV before the content.
    pub prefix: usize,
    /// The MAC or tag.
    pub mac: usize,
    block: Option<usize>,
    /// Whether length alone gives the plaintext's size, as far as we vouch for it.
    is_exact: bool,
    cbc: Option<Cbc>,
}

struct Cbc {
    decrypter: Decrypter,
    /// The MAC follows the ciphertext (RFC 7366).
    outer_mac: usize,
    /// TLS 1.0's IV: the last block of the record before.
    chain: Vec<u8>,
    /// SSL 3.0 leaves the padding's bytes unspecified.
    checks_padding: bool,
}

impl Legacy {
    pub fn new(session: &Session, dir: Dir, keys: &KeyLog, doubts: &mut Doubts) -> Option<Self> {
        let side = session.side(dir)?;
        let suite = session.suite?;
        let choice = session.choice.as_ref()?;
        let mac =
            if choice.truncated_mac { suite.mac_len.min(TRUNCATED_MAC_LEN) } else { suite.mac_len };
        let master = session.offer.as_ref().and_then(|offer| keys.master(&offer.random));
        let mut legacy = Self { prefix: 0, mac, block: None, is_exact: false, cbc: None };
        match suite.cipher {
            Cipher::Aead { tag, explicit_nonce, .. } => {
                legacy.prefix = explicit_nonce;
                legacy.mac = tag;
                legacy.is_exact = true;
            }
            Cipher::Stream => legacy.is_exact = master.is_some(),
            Cipher::Cbc { block, .. } => {
                let has_explicit_iv = session.flavour == Flavour::Dtls || choice.version >= TLS_1_1;
                if has_explicit_iv {
                    legacy.prefix = block;
                }
                legacy.block = Some(block);
                legacy.cbc = master.and_then(|master| Cbc::new(session, side, master, mac));
            }
        }
        if !legacy.is_exact && master.is_none() && !keys.is_empty() {
            doubts.raise(Doubt::KeysMissing);
        }
        Some(legacy)
    }

    pub fn needs_body(&self) -> bool {
        self.cbc.is_some()
    }

    /// Whether it gives each record's plaintext exactly.
    pub fn knows_sizes(&self) -> bool {
        self.is_exact || self.cbc.is_some()
    }

    /// The most plaintext that a record of this length can hold.
    pub fn most_plaintext(&self, len: usize) -> usize {
        let least_padding = if self.block.is_some() { 1 } else { 0 };
        len.saturating_sub(self.prefix + self.mac + least_padding)
    }

    #[inline]
    pub fn plaintext(
        &mut self,
        body: View,
        scratch: &mut Vec<u8>,
        doubts: &mut Doubts,
    ) -> Plaintext {
        let most = self.most_plaintext(body.len);
        let Some(block) = self.block else {
            return Plaintext { len: most, is_exact: self.is_exact };
        };
        if let Some(cbc) = &mut self.cbc
            && body.is_whole()
        {
            if let Some(padding) = cbc.padding(body.captured, block, scratch)
                && let Some(len) = most.checked_sub(padding)
            {
                return Plaintext { len, is_exact: true };
            }
            doubts.raise(Doubt::KeysWrong);
            self.cbc = None;
        }
        Plaintext::estimated(most.saturating_sub(block / 2))
    }
}

/// Both MAC keys, both keys and both IVs, each time the client's first (RFC 5246, section 6.3).
pub(crate) fn key_block(session: &Session, master: &[u8], len: usize) -> Option<Vec<u8>> {
    let choice = session.choice.as_ref()?;
    let randoms = [choice.random, session.offer.as_ref()?.random].concat();
    let seed = [b"key expansion", &randoms[..]].concat();
    match choice.version {
        SSL_3_0 => ssl3_key_block(master, &randoms, len),
        TLS_1_2 | DTLS_1_2 => tls_prf(session.suite?.hash, master, &seed, len),
        _ => tls_prf(Hash::Md5Sha1, master, &seed, len),
    }
}

impl Cbc {
    fn new(session: &Session, side: Side, master: &[u8], mac: usize) -> Option<Self> {
        let suite = session.suite?;
        let choice = session.choice.as_ref()?;
        let Cipher::Cbc { ref name, key_len, block } = suite.cipher else { return None };
        let material = key_block(session, master, 2 * (suite.mac_len + key_len + block))?;
        let (keys, ivs) = material[2 * suite.mac_len..].split_at(2 * key_len);
        Some(Self {
            decrypter: Decrypter::new(name, keys.chunks(key_len).nth(side as usize)?)?,
            outer_mac: if choice.encrypt_then_mac { mac } else { 0 },
            chain: ivs.chunks(block).nth(side as usize)?.to_vec(),
            checks_padding: choice.version != SSL_3_0,
        })
    }

    /// Only the last block is decrypted, since it alone holds the padding's length.
    fn padding(&mut self, body: &[u8], block: usize, scratch: &mut Vec<u8>) -> Option<usize> {
        let ciphertext = &body[..body.len().checked_sub(self.outer_mac)?];
        let (before, last) = ciphertext.split_at(ciphertext.len().checked_sub(block)?);
        let iv = match before.len().checked_sub(block) {
            Some(at) => &before[at..],
            None => &self.chain,
        };
        let plaintext = self.decrypter.decrypt(iv, last, scratch)?;
        self.chain.copy_from_slice(last);
        let padding = *plaintext.last()?;
        let is_uniform =
            plaintext.iter().rev().take(usize::from(padding) + 1).all(|byte| *byte == padding);
        let is_valid = if self.checks_padding { is_uniform } else { usize::from(padding) < block };
        if is_valid { Some(padding.into()) } else { None }
    }
}
