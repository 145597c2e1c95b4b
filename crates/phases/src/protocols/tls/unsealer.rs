//! Decrypts one direction's records up to TLS 1.2. Their sizes need no keys, so this is only for
//! what the application says.

use wiretoll_crypto::{Aead, Decrypter};

use super::legacy::key_block;
use super::record::Record;
use super::session::Session;
use super::traffic_key::xor;
use crate::algorithms::version::TLS_1_1;
use crate::{Cipher, Dir, Encryption, KeyLog};

const NONCE_LEN: usize = 12;
const NUMBER_LEN: usize = size_of::<u64>();
/// How many record numbers are tried after bytes were lost.
const SEARCHED_NUMBERS: u64 = 64;

pub(super) struct Unsealer {
    key: Key,
    /// That of the next record.
    number: u64,
    after_gap: bool,
}

enum Key {
    Aead {
        aead: Aead,
        iv: Vec<u8>,
    },
    /// `chain` is TLS 1.0's IV: the last block of the record before.
    Cbc {
        decrypter: Decrypter,
        block: usize,
        outer_mac: usize,
        chain: Option<Vec<u8>>,
    },
    Null,
}

impl Unsealer {
    /// `None` without the session's keys. `mac_len` is that of a suite without AEAD.
    pub fn new(session: &Session, dir: Dir, keys: &KeyLog, mac_len: usize) -> Option<Self> {
        Some(Self { key: Key::new(session, dir, keys, mac_len)?, number: 0, after_gap: false })
    }

    /// Notes that an unknown number of records went by.
    pub fn missed_records(&mut self) {
        self.after_gap = true;
    }

    /// Passes over a record.
    pub fn skip(&mut self, record: &Record) {
        self.number += 1;
        if let Key::Cbc { block, outer_mac, chain: Some(chain), .. } = &mut self.key
            && let Some(start) = record.body.len.checked_sub(*outer_mac + *block)
            && let Some(last) = record.body.captured.get(start..start + *block)
        {
            chain.copy_from_slice(last);
        }
    }

    /// Leaves the record's content, of `len` bytes, at the start of `scratch`. Returns whether
    /// that succeeded.
    pub fn open(&mut self, record: &Record, len: usize, scratch: &mut Vec<u8>) -> bool {
        let opened = if record.body.is_whole() { self.decrypt(record, len, scratch) } else { None };
        self.skip(record);
        opened.is_some_and(|opened_len| opened_len >= len)
    }

    fn decrypt(&mut self, record: &Record, len: usize, scratch: &mut Vec<u8>) -> Option<usize> {
        let body = record.body.captured;
        match &mut self.key {
            Key::Aead { aead, iv } => {
                let (explicit, sealed) = body.split_at_checked(NONCE_LEN - iv.len())?;
                let tries = if std::mem::take(&mut self.after_gap) { SEARCHED_NUMBERS } else { 1 };
                let [kind, major, minor, ..] = record.header;
                let [high, low] = u16::try_from(len).ok()?.to_be_bytes();
                self.number = (self.number..self.number + tries).find(|number| {
                    let number = number.to_be_bytes();
                    let mut nonce = [iv, explicit].concat();
                    if explicit.is_empty() {
                        // ChaCha20-Poly1305 (RFC 7905, section 2).
                        xor(&mut nonce[NONCE_LEN - NUMBER_LEN..], &number);
                    }
                    // RFC 5246, section 6.2.3.3.
                    let additional = [&number[..], &[kind, major, minor, high, low]].concat();
                    aead.open(&nonce, &additional, sealed, scratch).is_some()
                })?;
                Some(len)
            }
            Key::Cbc { decrypter, block, outer_mac, chain } => {
                let sealed = &body[..body.len().checked_sub(*outer_mac)?];
                let (iv, sealed) = match chain {
                    Some(chain) => (&chain[..], sealed),
                    None => sealed.split_at_checked(*block)?,
                };
                decrypter.decrypt(iv, sealed, scratch).map(<[u8]>::len)
            }
            Key::Null => {
                scratch.clear();
                scratch.extend(body);
                Some(body.len())
            }
        }
    }
}

impl Key {
    fn new(session: &Session, dir: Dir, keys: &KeyLog, mac_len: usize) -> Option<Self> {
        let suite = session.suite?;
        if suite.encryption == Encryption::Null {
            return Some(Self::Null);
        }
        let side = session.side(dir)? as usize;
        let choice = session.choice.as_ref()?;
        let master = keys.master(&session.offer.as_ref()?.random)?;
        let own_key_and_iv = |key_len: usize, iv_len: usize, macs_len: usize| {
            let material = key_block(session, master, macs_len + 2 * (key_len + iv_len))?;
            let (keys, ivs) = material[macs_len..].split_at(2 * key_len);
            Some((keys.chunks(key_len).nth(side)?.to_vec(), ivs.chunks(iv_len).nth(side)?.to_vec()))
        };
        match suite.cipher {
            Cipher::Aead { ref name, key_len, tag, explicit_nonce } => {
                let (key, iv) = own_key_and_iv(key_len, NONCE_LEN - explicit_nonce, 0)?;
                Some(Self::Aead { aead: Aead::new(name, &key, NONCE_LEN, tag)?, iv })
            }
            Cipher::Cbc { ref name, key_len, block } => {
                let (key, iv) = own_key_and_iv(key_len, block, 2 * suite.mac_len)?;
                Some(Self::Cbc {
                    decrypter: Decrypter::new(name, &key)?,
                    block,
                    outer_mac: if choice.encrypt_then_mac { mac_len } else { 0 },
                    chain: if choice.version < TLS_1_1 { Some(iv) } else { None },
                })
            }
            Cipher::Stream => None,
        }
    }
}
