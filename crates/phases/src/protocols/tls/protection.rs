//! How much of a protected record is plaintext: by arithmetic where that is exact, else by opening it.

use wiretoll_capture::View;
use wiretoll_crypto::{Aead, Decrypter, Hash, HeaderMask, expand_label, ssl3_key_block, tls_prf};

use super::{Flavour, Session};
use crate::doubt::Doubts;
use crate::{Cipher, Doubt, KeyLog, Side, Suite};

/// The HKDF labels with which a protocol turns a TLS 1.3 traffic secret into keys.
pub(crate) struct Labels {
    key: &'static str,
    iv: &'static str,
    mask: Option<&'static str>,
    update: &'static str,
}

impl Labels {
    pub const TLS: Self =
        Self { key: "tls13 key", iv: "tls13 iv", mask: None, update: "tls13 traffic upd" };
    pub const DTLS: Self = Self {
        key: "dtls13key",
        iv: "dtls13iv",
        mask: Some("dtls13sn"),
        update: "dtls13traffic upd",
    };
    pub const QUIC_V1: Self = Self {
        key: "tls13 quic key",
        iv: "tls13 quic iv",
        mask: Some("tls13 quic hp"),
        update: "tls13 quic ku",
    };
    pub const QUIC_V2: Self = Self {
        key: "tls13 quicv2 key",
        iv: "tls13 quicv2 iv",
        mask: Some("tls13 quicv2 hp"),
        update: "tls13 quicv2 ku",
    };
}

pub(crate) struct TrafficKey {
    aead: Aead,
    iv: [u8; 12],
    pub mask: Option<HeaderMask>,
    pub suite: &'static Suite,
    secret: Vec<u8>,
    labels: &'static Labels,
}

impl TrafficKey {
    pub fn new(suite: &'static Suite, secret: &[u8], labels: &'static Labels) -> Option<Self> {
        let Cipher::Aead { name, key_len, tag, .. } = &suite.cipher else { return None };
        if secret.len() != suite.hash.output_len() {
            return None;
        }
        let expand = |label, len| expand_label(suite.hash, secret, label, len);
        let mask = match labels.mask {
            Some(label) => {
                Some(HeaderMask::new(name.starts_with("ChaCha"), &expand(label, *key_len)?)?)
            }
            None => None,
        };
        let aead = Aead::new(name, &expand(labels.key, *key_len)?, 12, *tag)?;
        Some(Self {
            aead,
            iv: expand(labels.iv, 12)?.try_into().ok()?,
            mask,
            suite,
            secret: secret.to_vec(),
            labels,
        })
    }

    /// The keys that `secret` may give. Early data comes before the server has named the suite.
    pub fn candidates(
        suite: Option<&'static Suite>,
        secret: &[u8],
        labels: &'static Labels,
    ) -> impl Iterator<Item = Self> {
        let ids = suite.map_or(0x1301..=0x1305, |suite| suite.id..=suite.id);
        ids.filter_map(move |id| Self::new(Suite::by_id(id)?, secret, labels))
    }

    /// The key after a key update.
    pub fn next(&self) -> Option<Self> {
        Self::new(
            self.suite,
            &expand_label(self.suite.hash, &self.secret, self.labels.update, self.secret.len())?,
            self.labels,
        )
    }

    /// Leaves the plaintext at the start of `scratch`, and returns its length.
    #[inline]
    pub fn open(
        &mut self,
        number: u64,
        aad: &[u8],
        sealed: &[u8],
        scratch: &mut Vec<u8>,
    ) -> Option<usize> {
        let mut nonce = self.iv;
        nonce[4..]
            .iter_mut()
            .zip(number.to_be_bytes())
            .for_each(|(byte, counter)| *byte ^= counter);
        self.aead.open(&nonce, aad, sealed, scratch).map(<[u8]>::len)
    }
}

/// The real content type and content of a TLS 1.3 record, without its padding.
pub(crate) fn inner_plaintext(plaintext: &[u8]) -> Option<(u8, &[u8])> {
    let end = plaintext.iter().rposition(|byte| *byte != 0)?;
    Some((plaintext[end], &plaintext[..end]))
}

/// One direction's record protection up to version 1.2.
pub(crate) struct Legacy {
    /// The explicit nonce or IV before the content.
    pub prefix: usize,
    /// The MAC or tag.
    mac: usize,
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
    pub fn new(session: &Session, side: Side, keys: &KeyLog, doubts: &mut Doubts) -> Option<Self> {
        let (suite, choice) = (session.suite?, session.choice.as_ref()?);
        let mac = if choice.truncated_mac { suite.mac_len.min(10) } else { suite.mac_len };
        let master = session.offer.as_ref().and_then(|offer| keys.master(&offer.random));
        let mut legacy = Self { prefix: 0, mac, block: None, is_exact: false, cbc: None };
        match suite.cipher {
            Cipher::Aead { tag, explicit_nonce, .. } => {
                (legacy.prefix, legacy.mac, legacy.is_exact) = (explicit_nonce, tag, true)
            }
            Cipher::Stream => legacy.is_exact = master.is_some(),
            Cipher::Cbc { block, .. } => {
                let has_explicit_iv = session.flavour == Flavour::Dtls || choice.version >= 0x0302;
                (legacy.prefix, legacy.block) =
                    (if has_explicit_iv { block } else { 0 }, Some(block));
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

    /// The most plaintext that a record of this length can hold.
    pub fn most_plaintext(&self, len: usize) -> usize {
        len.saturating_sub(self.prefix + self.mac + usize::from(self.block.is_some()))
    }

    /// The plaintext's length, and whether it is exact.
    #[inline]
    pub fn plaintext_len(
        &mut self,
        body: View,
        scratch: &mut Vec<u8>,
        doubts: &mut Doubts,
    ) -> (usize, bool) {
        let most = self.most_plaintext(body.len);
        let Some(block) = self.block else { return (most, self.is_exact) };
        if let Some(cbc) = &mut self.cbc
            && body.is_whole()
        {
            match cbc
                .padding(body.captured, block, scratch)
                .and_then(|padding| most.checked_sub(padding))
            {
                Some(len) => return (len, true),
                None => {
                    doubts.raise(Doubt::KeysWrong);
                    self.cbc = None;
                }
            }
        }
        (most.saturating_sub(block / 2), false)
    }
}

impl Cbc {
    fn new(session: &Session, side: Side, master: &[u8], mac: usize) -> Option<Self> {
        let (suite, offer, choice) =
            (session.suite?, session.offer.as_ref()?, session.choice.as_ref()?);
        let Cipher::Cbc { ref name, key_len, block } = suite.cipher else { return None };
        let randoms = [choice.random, offer.random].concat();
        let seed = [b"key expansion", &randoms[..]].concat();
        let len = 2 * (suite.mac_len + key_len + block);
        let material = match choice.version {
            0x0300 => ssl3_key_block(master, &randoms, len),
            0x0303 | 0xfefd => tls_prf(suite.hash, master, &seed, len),
            _ => tls_prf(Hash::Md5Sha1, master, &seed, len),
        }?;
        let (keys, ivs) = material[2 * suite.mac_len..].split_at(2 * key_len);
        Some(Self {
            decrypter: Decrypter::new(name, keys.chunks(key_len).nth(side as usize)?)?,
            outer_mac: if choice.encrypt_then_mac { mac } else { 0 },
            chain: ivs.chunks(block).nth(side as usize)?.to_vec(),
            checks_padding: choice.version != 0x0300,
        })
    }

    /// Only the last block is decrypted, since it alone holds the padding's length.
    fn padding(&mut self, body: &[u8], block: usize, scratch: &mut Vec<u8>) -> Option<usize> {
        let ciphertext = &body[..body.len().checked_sub(self.outer_mac)?];
        let (before, last) = ciphertext.split_at(ciphertext.len().checked_sub(block)?);
        let iv = before.len().checked_sub(block).map_or(&self.chain[..], |at| &before[at..]);
        let plaintext = self.decrypter.decrypt(iv, last, scratch)?;
        self.chain.copy_from_slice(last);
        let padding = *plaintext.last()?;
        let is_uniform =
            plaintext.iter().rev().take(usize::from(padding) + 1).all(|byte| *byte == padding);
        (if self.checks_padding { is_uniform } else { usize::from(padding) < block })
            .then_some(padding.into())
    }
}
