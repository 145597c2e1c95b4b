//! The headers of DTLS records: the classic one, and the unified one of DTLS 1.3.

use wiretoll_capture::{Cursor, View};

use crate::protocols::tls::{content, kind};

/// The classic header: type, version, epoch, record number and length.
const HEADER_LEN: usize = 13;
pub(super) const EPOCH_AT: usize = 3;
pub(super) const LENGTH_LEN: usize = 2;
/// A connection id stands before the length.
pub(super) const ID_AT: usize = HEADER_LEN - LENGTH_LEN;

/// The most that Mbed TLS allows by default.
const LONGEST_LIKELY_ID: usize = 32;
/// The first record of epoch 1, as [`record_number`] gives it.
pub(super) const FIRST_PROTECTED: u64 = 1 << 48;

/// The first byte of a unified header (RFC 9147, section 4).
#[derive(Clone, Copy)]
pub(super) struct Unified {
    bits: u8,
}

impl Unified {
    const FIXED_MASK: u8 = 0xe0;
    const FIXED: u8 = 0x20;
    const HAS_ID: u8 = 0x10;
    const LONG_NUMBER: u8 = 0x08;
    const HAS_LENGTH: u8 = 0x04;
    const EPOCH: u8 = 0x03;

    pub fn of(record: &[u8]) -> Option<Self> {
        let bits = *record.first()?;
        if bits & Self::FIXED_MASK == Self::FIXED { Some(Self { bits }) } else { None }
    }

    /// Its two lowest bits.
    pub fn epoch(self) -> u8 {
        self.bits & Self::EPOCH
    }

    pub fn number_len(self) -> usize {
        if self.bits & Self::LONG_NUMBER == 0 { 1 } else { 2 }
    }

    pub fn length_len(self) -> usize {
        if self.bits & Self::HAS_LENGTH == 0 { 0 } else { LENGTH_LEN }
    }
}

/// The epochs of DTLS 1.3. Key updates count on from the last.
pub(super) mod epoch {
    pub const EARLY_DATA: u8 = 1;
    pub const HANDSHAKE: u8 = 2;
    pub const DATA: u8 = 3;
    /// The two lowest bits of the epoch after the first key update.
    pub const UPDATED: u8 = 0;
}

pub(super) struct Framing {
    pub header_len: usize,
    pub body_len: usize,
}

impl Framing {
    /// Of the first record in `rest`. Only the handshake tells the length of connection ids.
    pub fn of(rest: View, id_len: Option<usize>) -> Option<Self> {
        if let Some(unified) = Unified::of(rest.captured) {
            let id_len = if unified.bits & Unified::HAS_ID == 0 { Some(0) } else { id_len };
            let number_end = 1 + id_len.unwrap_or(0) + unified.number_len();
            if id_len.is_none() || unified.length_len() == 0 {
                return Self::to_the_end(rest, number_end);
            }
            return Self::with_length(rest, number_end + LENGTH_LEN);
        }
        match (*rest.captured.first()?, id_len) {
            (content::CONNECTION_ID, Some(id_len)) => Self::with_length(rest, HEADER_LEN + id_len),
            (content::CONNECTION_ID, None) => Self::to_the_end(rest, HEADER_LEN),
            (content::CHANGE_CIPHER_SPEC..=content::ACK, _) => Self::with_length(rest, HEADER_LEN),
            _ => None,
        }
    }

    /// For a header that ends in its body's length.
    fn with_length(rest: View, header_len: usize) -> Option<Self> {
        let body_len = rest.skip(header_len - LENGTH_LEN)?.cursor().u16()?.into();
        Some(Self { header_len, body_len })
    }

    fn to_the_end(rest: View, header_len: usize) -> Option<Self> {
        Some(Self { header_len, body_len: rest.len.checked_sub(header_len)? })
    }
}

/// Whether a datagram starts with a classic header, in one of the first 256 epochs.
pub(super) fn starts_with_record(payload: View) -> bool {
    const MAJOR: u8 = 0xfe;
    const MINOR_1_0: u8 = 0xff;
    const MINOR_1_2: u8 = 0xfd;
    match *payload.captured {
        [content::CHANGE_CIPHER_SPEC..=content::HEARTBEAT, MAJOR, MINOR_1_0 | MINOR_1_2, 0, ..] => {
            Framing::with_length(payload, HEADER_LEN)
                .is_some_and(|framing| HEADER_LEN + framing.body_len <= payload.len)
        }
        [content::CONNECTION_ID, MAJOR, MINOR_1_2, 0, ..] => true,
        _ => false,
    }
}

/// Whether a record with a classic header is of epoch 0, which has no keys.
pub(super) fn is_plaintext(record: &[u8]) -> bool {
    matches!(record.get(EPOCH_AT..), Some([0, 0, ..]))
}

pub(super) fn is_first_protected_epoch(record: &[u8]) -> bool {
    matches!(record.get(EPOCH_AT..), Some([0, 1, ..]))
}

/// Whether a record's header holds a connection id.
pub(super) fn has_id(record: &[u8]) -> bool {
    match Unified::of(record) {
        Some(unified) => unified.bits & Unified::HAS_ID != 0,
        None => record.first() == Some(&content::CONNECTION_ID),
    }
}

/// A record's bytes from its connection id on, if it has one.
#[inline]
pub(crate) fn from_connection_id(record: &[u8]) -> Option<&[u8]> {
    if !has_id(record) {
        return None;
    }
    record.get(if Unified::of(record).is_some() { 1 } else { ID_AT }..)
}

/// The length of the id with which a datagram's first record would fill it.
pub(super) fn fitting_id_len(payload: View) -> Option<usize> {
    let states_length = Unified::of(payload.captured).is_none_or(|it| it.length_len() > 0);
    if !has_id(payload.captured) || !states_length {
        return None;
    }
    (1..=LONGEST_LIKELY_ID).find(|len| fills(payload, *len))
}

/// Whether a datagram is one DTLS 1.3 record that states its length.
pub(super) fn is_one_unified_record(payload: View) -> bool {
    /// A record's number is masked with a sample of this length.
    const SHORTEST_BODY: usize = 16;
    let Some(unified) = Unified::of(payload.captured) else { return false };
    if unified.length_len() == 0 || payload.len < SHORTEST_BODY {
        return false;
    }
    if has_id(payload.captured) { fitting_id_len(payload).is_some() } else { fills(payload, 0) }
}

fn fills(payload: View, id_len: usize) -> bool {
    Framing::of(payload, Some(id_len))
        .is_some_and(|it| it.body_len > 0 && it.header_len + it.body_len == payload.len)
}

/// The epoch and the number in a classic header, as one.
pub(super) fn record_number(record: &[u8]) -> Option<u64> {
    if Unified::of(record).is_some() { None } else { Cursor(record.get(EPOCH_AT..)?).u64() }
}

/// The first fragment of a ClientHello.
pub(super) struct HelloStart<'a> {
    pub message_number: u16,
    pub random: &'a [u8],
}

impl<'a> HelloStart<'a> {
    /// If one starts this datagram.
    pub fn of(payload: &'a [u8]) -> Option<Self> {
        const RANDOM_LEN: usize = 32;
        if payload.first() != Some(&content::HANDSHAKE) || !is_plaintext(payload) {
            return None;
        }
        let mut cursor = Cursor(payload.get(HEADER_LEN..)?);
        let header = FragmentHeader::read(&mut cursor)?;
        if header.kind != kind::CLIENT_HELLO || header.offset != 0 {
            return None;
        }
        let _version = cursor.u16()?;
        Some(Self { message_number: header.message_number, random: cursor.take(RANDOM_LEN)? })
    }
}

/// What precedes each fragment of a handshake message.
pub(super) struct FragmentHeader {
    pub kind: u8,
    pub message_len: usize,
    pub message_number: u16,
    pub offset: u32,
    pub fragment_len: usize,
}

impl FragmentHeader {
    pub const LEN: usize = 12;

    pub fn read(cursor: &mut Cursor) -> Option<Self> {
        Some(Self {
            kind: cursor.u8()?,
            message_len: cursor.u24()? as usize,
            message_number: cursor.u16()?,
            offset: cursor.u24()?,
            fragment_len: cursor.u24()? as usize,
        })
    }
}
