//! The keys of TLS 1.3, which DTLS 1.3 and QUIC use too.

use wiretoll_crypto::{Aead, HeaderMask, expand_label};

use crate::{Cipher, Suite};

const NONCE_LEN: usize = 12;

/// The HKDF labels with which a protocol turns a TLS 1.3 traffic secret into keys.
pub(crate) struct KeyLabels {
    key: &'static str,
    iv: &'static str,
    mask: Option<&'static str>,
    update: &'static str,
}

impl KeyLabels {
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
    iv: [u8; NONCE_LEN],
    pub mask: Option<HeaderMask>,
    pub suite: &'static Suite,
    secret: Vec<u8>,
    labels: &'static KeyLabels,
}

impl TrafficKey {
    pub fn new(suite: &'static Suite, secret: &[u8], labels: &'static KeyLabels) -> Option<Self> {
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
        let aead = Aead::new(name, &expand(labels.key, *key_len)?, NONCE_LEN, *tag)?;
        let iv = expand(labels.iv, NONCE_LEN)?.try_into().ok()?;
        Some(Self { aead, iv, mask, suite, secret: secret.to_vec(), labels })
    }

    /// The keys that `secret` may give. Early data comes before the server has named the suite.
    pub fn candidates(
        suite: Option<&'static Suite>,
        secret: &[u8],
        labels: &'static KeyLabels,
    ) -> impl Iterator<Item = Self> {
        let ids = suite.map_or(Suite::TLS_1_3_IDS, |suite| suite.id..=suite.id);
        ids.filter_map(move |id| Self::new(Suite::by_id(id)?, secret, labels))
    }

    /// The key after a key update.
    pub fn next(&self) -> Option<Self> {
        let secret =
            expand_label(self.suite.hash, &self.secret, self.labels.update, self.secret.len())?;
        Self::new(self.suite, &secret, self.labels)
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
        xor(&mut nonce[NONCE_LEN - size_of::<u64>()..], &number.to_be_bytes());
        self.aead.open(&nonce, aad, sealed, scratch).map(<[u8]>::len)
    }
}

/// The real content type and content of a TLS 1.3 record, without its padding.
pub(crate) fn inner_plaintext(plaintext: &[u8]) -> Option<(u8, &[u8])> {
    let end = plaintext.iter().rposition(|byte| *byte != 0)?;
    Some((plaintext[end], &plaintext[..end]))
}

#[inline]
pub(crate) fn xor(bytes: &mut [u8], mask: &[u8]) {
    for (byte, mask) in bytes.iter_mut().zip(mask) {
        *byte ^= mask;
    }
}

/// The number nearest to `expected` that ends in these bytes (RFC 9000, appendix A.3).
pub(crate) fn expand_number(low_bytes: &[u8], expected: u64) -> u64 {
    let window = 1_u64 << (8 * low_bytes.len());
    let low = low_bytes.iter().fold(0, |number, byte| number << 8 | u64::from(*byte));
    let candidate = (expected & !(window - 1)) | low;
    if candidate + window / 2 <= expected {
        candidate + window
    } else if candidate > expected + window / 2 && candidate >= window {
        candidate - window
    } else {
        candidate
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn expands_the_packet_number_of_rfc_9000() {
        assert_eq!(super::expand_number(&[0x9b, 0x32], 0xa82f_30ea + 1), 0xa82f_9b32);
    }
}
