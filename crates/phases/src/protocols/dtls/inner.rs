//! Opens one direction's DTLS 1.2 records. Behind a connection id, their real type and their
//! padding are encrypted with the content (RFC 9146, section 4).

use wiretoll_crypto::{Aead, Decrypter};

use super::header::{EPOCH_AT, ID_AT, LENGTH_LEN};
use crate::protocols::tls::{Session, content, key_block, xor};
use crate::{Cipher, Dir, Encryption, KeyLog};

const NONCE_LEN: usize = 12;
/// The epoch and the record's number.
const NUMBER_LEN: usize = ID_AT - EPOCH_AT;

pub(super) enum InnerOpener {
    Aead { aead: Aead, iv: Vec<u8>, tag_len: usize },
    Cbc { decrypter: Decrypter, block: usize, mac_len: usize, is_mac_outside: bool },
    Null { mac_len: usize },
}

impl InnerOpener {
    /// `None` without the session's keys. `mac_len` is that of a suite without AEAD.
    pub fn new(session: &Session, dir: Dir, keys: &KeyLog, mac_len: usize) -> Option<Self> {
        let suite = session.suite?;
        if suite.encryption == Encryption::Null {
            return Some(Self::Null { mac_len });
        }
        let side = session.side(dir)? as usize;
        let master = keys.master(&session.offer.as_ref()?.random)?;
        match suite.cipher {
            Cipher::Aead { ref name, key_len, tag, explicit_nonce } => {
                let iv_len = NONCE_LEN - explicit_nonce;
                let material = key_block(session, master, 2 * (key_len + iv_len))?;
                let (keys, ivs) = material.split_at(2 * key_len);
                let aead = Aead::new(name, keys.chunks(key_len).nth(side)?, NONCE_LEN, tag)?;
                Some(Self::Aead { aead, iv: ivs.chunks(iv_len).nth(side)?.into(), tag_len: tag })
            }
            Cipher::Cbc { ref name, key_len, block } => {
                let material = key_block(session, master, 2 * (suite.mac_len + key_len))?;
                let key = material[2 * suite.mac_len..].chunks(key_len).nth(side)?;
                let is_mac_outside = session.choice.as_ref()?.encrypt_then_mac;
                let decrypter = Decrypter::new(name, key)?;
                Some(Self::Cbc { decrypter, block, mac_len, is_mac_outside })
            }
            Cipher::Stream => None,
        }
    }

    /// Returns the content, and behind an id its type and padding. `None` if the keys do not fit.
    pub fn open<'a>(
        &mut self,
        header: &[u8],
        body: &'a [u8],
        scratch: &'a mut Vec<u8>,
    ) -> Option<&'a [u8]> {
        match self {
            Self::Aead { aead, iv, tag_len } => {
                let (explicit, sealed) = body.split_at_checked(NONCE_LEN - iv.len())?;
                let mut nonce = [iv, explicit].concat();
                if explicit.is_empty() {
                    // ChaCha20-Poly1305 (RFC 7905, section 2).
                    xor(&mut nonce[NONCE_LEN - NUMBER_LEN..], header.get(EPOCH_AT..ID_AT)?);
                }
                let len = sealed.len().checked_sub(*tag_len)?;
                let opens = |data: &Vec<u8>| aead.open(&nonce, data, sealed, scratch).is_some();
                if additional_data(header, len)?.iter().any(opens) {
                    Some(&scratch[..len])
                } else {
                    None
                }
            }
            Self::Cbc { decrypter, block, mac_len, is_mac_outside } => {
                let (outer_mac, inner_mac) =
                    if *is_mac_outside { (*mac_len, 0) } else { (0, *mac_len) };
                let (iv, sealed) = without_last(body, outer_mac)?.split_at_checked(*block)?;
                let padded = decrypter.decrypt(iv, sealed, scratch)?;
                let filler = *padded.last()?;
                let unpadded = without_last(padded, usize::from(filler) + 1)?;
                if padded[unpadded.len()..].iter().any(|byte| *byte != filler) {
                    return None;
                }
                without_last(unpadded, inner_mac)
            }
            Self::Null { mac_len } => without_last(body, *mac_len),
        }
    }
}

fn without_last(bytes: &[u8], count: usize) -> Option<&[u8]> {
    Some(&bytes[..bytes.len().checked_sub(count)?])
}

/// What AEAD authenticates besides the plaintext. With an id, that is by RFC 9146, section 5.3, or
/// by the drafts that Mbed TLS followed before 3.3.
fn additional_data(header: &[u8], plaintext_len: usize) -> Option<Vec<Vec<u8>>> {
    const PLACEHOLDER: [u8; NUMBER_LEN] = [0xff; NUMBER_LEN];
    let through_id = without_last(header, LENGTH_LEN)?;
    let id = through_id.get(ID_AT..)?;
    let id_len = u8::try_from(id.len()).ok()?;
    let len = u16::try_from(plaintext_len).ok()?.to_be_bytes();
    let (type_and_version, number) = header[..ID_AT].split_at(EPOCH_AT);
    if header[0] != content::CONNECTION_ID {
        return Some(vec![[number, type_and_version, &len].concat()]);
    }
    Some(vec![
        [&PLACEHOLDER[..], &[content::CONNECTION_ID, id_len], through_id, &len].concat(),
        [number, type_and_version, id, &[id_len], &len].concat(),
    ])
}
