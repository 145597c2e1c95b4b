//! What EDHOC's message_1 says of the work to come (RFC 9528, 3.2 and 3.6).

use wiretoll_capture::Cursor;

use crate::algorithms::curve;
use crate::{Handshake, Key, Side};

const MAJOR_SHIFT: u8 = 5;
const ARGUMENT_BITS: u8 = 0x1f;
const UNSIGNED: u8 = 0;
const BYTE_STRING: u8 = 2;
const ARRAY: u8 = 4;

/// That of OSCORE's default algorithm, AES-CCM-16-64-128.
pub(super) const SHORT_TAG: usize = 8;
const LONG_TAG: usize = 16;

#[derive(Clone, Copy)]
pub(super) struct Offer {
    /// Otherwise it proves itself with a static Diffie-Hellman key.
    initiator_signs: bool,
    responder_signs: bool,
    pub exchange: Key,
    signature: Key,
    /// Of the cipher that OSCORE then uses.
    pub tag_bytes: usize,
}

impl Offer {
    /// `None` for a method or a cipher suite that is not registered.
    pub fn read(message_1: &[u8]) -> Option<Self> {
        const P384: Key = Key::Curve(curve::SECP384R1);
        let mut cursor = Cursor(message_1);
        let (initiator_signs, responder_signs) = match head(&mut cursor)? {
            (UNSIGNED, 0) => (true, true),
            (UNSIGNED, 1) => (true, false),
            (UNSIGNED, 2) => (false, true),
            (UNSIGNED, 3) => (false, false),
            _ => return None,
        };
        let mut suite = head(&mut cursor)?;
        // The last of a list is the one that is selected.
        if let (ARRAY, count) = suite {
            for _ in 0..count {
                suite = head(&mut cursor)?;
            }
        }
        let (exchange, signature, tag_bytes) = match suite {
            (UNSIGNED, 0 | 1) => (Key::X25519, Key::Ed25519, SHORT_TAG),
            (UNSIGNED, 2 | 3) => (Key::P256, Key::P256, SHORT_TAG),
            (UNSIGNED, 4) => (Key::X25519, Key::Ed25519, LONG_TAG),
            (UNSIGNED, 5) => (Key::P256, Key::P256, LONG_TAG),
            (UNSIGNED, 6) => (Key::X25519, Key::P256, LONG_TAG),
            (UNSIGNED, 24) => (P384, P384, LONG_TAG),
            (UNSIGNED, 25) => (Key::Curve(curve::X448), Key::Ed448, LONG_TAG),
            _ => return None,
        };
        Some(Self { initiator_signs, responder_signs, exchange, signature, tag_bytes })
    }

    /// Counts the work that message `number` shows. The initiator is the client.
    pub fn count(self, number: u8, handshake: &mut Handshake) {
        let mut multiply = |side, count| {
            handshake.count(side, self.exchange.agreement(), Some(self.exchange), count);
        };
        match number {
            // Its ephemeral key.
            1 => multiply(Side::Client, 1),
            2 => {
                // Its ephemeral key, and the secret of the two.
                multiply(Side::Server, 2);
                self.count_proof(Side::Server, Side::Server, handshake);
            }
            3 => {
                multiply(Side::Client, 1);
                self.count_proof(Side::Server, Side::Client, handshake);
                self.count_proof(Side::Client, Side::Client, handshake);
                self.count_proof(Side::Client, Side::Server, handshake);
            }
            _ => {}
        }
    }

    /// What `worker` does to make or check the proof of who `prover` is.
    fn count_proof(self, prover: Side, worker: Side, handshake: &mut Handshake) {
        let signs =
            if prover == Side::Client { self.initiator_signs } else { self.responder_signs };
        match self.signature.signing() {
            Some(signing) if signs => {
                let operation = if worker == prover { signing.sign } else { signing.verify };
                handshake.count(worker, operation, Some(self.signature), 1);
            }
            _ => handshake.count(worker, self.exchange.agreement(), Some(self.exchange), 1),
        }
    }
}

/// The bytes of the byte string or the integer at the start, with its header.
pub(super) fn item_len(bytes: &[u8]) -> Option<usize> {
    let mut cursor = Cursor(bytes);
    let (major, argument) = head(&mut cursor)?;
    let header = bytes.len() - cursor.rest().len();
    Some(if major == BYTE_STRING { header + argument } else { header })
}

/// Messages 2 to 4 are byte strings, and an error starts with its code.
pub(super) fn is_byte_string(bytes: &[u8]) -> bool {
    bytes.first().is_some_and(|first| first >> MAJOR_SHIFT == BYTE_STRING)
}

/// A CBOR item's major type, and its value or length (RFC 8949, 3).
fn head(cursor: &mut Cursor) -> Option<(u8, usize)> {
    const IN_ONE_BYTE: u8 = 24;
    const IN_TWO_BYTES: u8 = 25;
    let first = cursor.u8()?;
    let argument = match first & ARGUMENT_BITS {
        small @ ..IN_ONE_BYTE => small.into(),
        IN_ONE_BYTE => cursor.u8()?.into(),
        IN_TWO_BYTES => cursor.u16()?.into(),
        _ => return None,
    };
    Some((first >> MAJOR_SHIFT, argument))
}
