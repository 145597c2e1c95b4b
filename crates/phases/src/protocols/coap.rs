//! The parts of a CoAP message (RFC 7252, 3) that tell pings, OSCORE and EDHOC from the rest.

use wiretoll_capture::{Cursor, Nanos, View};

use crate::Dir;
use crate::time::SECOND;

/// For so long, a message's id is not used for another (RFC 7252, 4.8.2).
pub(super) const EXCHANGE_LIFETIME: Nanos = 247 * SECOND;
/// A header with nothing behind it.
pub(super) const EMPTY_LEN: usize = 4;

const VERSION: u8 = 1;
const VERSION_SHIFT: u8 = 6;
const TYPE_BITS: u8 = 0x30;
const CONFIRMABLE: u8 = 0x00;
const ACKNOWLEDGEMENT: u8 = 0x20;
const RESET: u8 = 0x30;
const LOW_NIBBLE: u8 = 0x0f;
const NIBBLE_BITS: u8 = 4;
const LONGEST_TOKEN: usize = 8;
const PAYLOAD_MARKER: u8 = 0xff;
/// In the first byte of the OSCORE option.
const PARTIAL_IV_LEN: u8 = 0b111;
const CLASS_SHIFT: u8 = 5;
const SUCCESS: u8 = 2;
const CLIENT_ERROR: u8 = 4;
const SERVER_ERROR: u8 = 5;

// Codes.
const EMPTY: u8 = 0;
const POST: u8 = 2;
const FETCH: u8 = 5;
const LAST_METHOD: u8 = 7;
const CHANGED: u8 = 0x44;
const CONTENT: u8 = 0x45;

// Options.
const OSCORE: u32 = 9;
const URI_PATH: u32 = 11;
const CONTENT_FORMAT: u32 = 12;
const EDHOC: u32 = 21;
const BLOCK_2: u32 = 23;
const BLOCK_1: u32 = 27;

/// The end of `/.well-known/edhoc` (RFC 9528, A.2). A server may offer it under another path.
const EDHOC_SEGMENT: &[u8] = b"edhoc";
const EDHOC_REQUEST_FORMAT: &[u8] = &[65];

#[derive(Default)]
pub(super) struct Coap<'a> {
    code: u8,
    kind: u8,
    pub id: u16,
    pub token: &'a [u8],
    /// The bytes of a well-formed OSCORE option, with its header.
    pub oscore_bytes: Option<usize>,
    oscore_value: &'a [u8],
    /// The bytes of the option that puts EDHOC's message_3 before the payload (RFC 9668).
    pub edhoc_bytes: Option<usize>,
    names_edhoc: bool,
    last_segment: &'a [u8],
    /// It is a block, but not the first.
    pub is_later_block: bool,
    pub payload: View<'a>,
}

impl<'a> Coap<'a> {
    /// `None` also if a snap length has cut its options.
    #[inline]
    pub fn read(datagram: View<'a>) -> Option<Self> {
        let mut cursor = datagram.cursor();
        let [first, code] = cursor.array()?;
        let id = cursor.u16()?;
        let token_len = usize::from(first & LOW_NIBBLE);
        if first >> VERSION_SHIFT != VERSION || token_len > LONGEST_TOKEN {
            return None;
        }
        let token = cursor.take(token_len)?;
        let mut message = Self { code, kind: first & TYPE_BITS, id, token, ..Self::default() };
        let mut number: u32 = 0;
        while datagram.offset_of(cursor) < datagram.len {
            let start = datagram.offset_of(cursor);
            let head = cursor.u8()?;
            if head == PAYLOAD_MARKER {
                message.payload = datagram.skip(start + 1)?;
                break;
            }
            number = number.checked_add(extended(head >> NIBBLE_BITS, &mut cursor)?)?;
            let len = extended(head & LOW_NIBBLE, &mut cursor)?;
            let value = cursor.take(len as usize)?;
            let bytes = datagram.offset_of(cursor) - start;
            match number {
                OSCORE if is_oscore_value(value) => {
                    message.oscore_bytes = Some(bytes);
                    message.oscore_value = value;
                }
                EDHOC => message.edhoc_bytes = Some(bytes),
                CONTENT_FORMAT => message.names_edhoc = value == EDHOC_REQUEST_FORMAT,
                BLOCK_1 | BLOCK_2 => message.is_later_block |= has_block_number(value),
                URI_PATH => message.last_segment = value,
                _ => {}
            }
        }
        message.names_edhoc |= message.last_segment == EDHOC_SEGMENT;
        Some(message)
    }

    /// Whether a datagram is CoAP, as far as the capture has kept it.
    pub fn may_be(datagram: View) -> bool {
        match Coap::read(datagram) {
            Some(message) => message.is_well_formed(),
            None if datagram.is_whole() => false,
            None => datagram.captured.first().is_some_and(|it| it >> VERSION_SHIFT == VERSION),
        }
    }

    /// Whether its code is one that may be sent over UDP.
    pub fn is_well_formed(&self) -> bool {
        match self.code >> CLASS_SHIFT {
            SUCCESS | CLIENT_ERROR | SERVER_ERROR => self.kind != RESET,
            _ if self.is_empty() => self.token.is_empty() && self.payload.len == 0,
            _ => self.code <= LAST_METHOD && !self.is_reply(),
        }
    }

    pub fn is_confirmable(&self) -> bool {
        self.kind == CONFIRMABLE
    }

    /// It has the id of the message that it acknowledges or resets.
    pub fn is_reply(&self) -> bool {
        matches!(self.kind, ACKNOWLEDGEMENT | RESET)
    }

    pub fn is_request_with_path(&self) -> bool {
        let is_readable =
            !self.last_segment.is_empty() && self.last_segment.iter().all(u8::is_ascii_graphic);
        self.is_request() && self.is_well_formed() && is_readable
    }

    /// Who protected a request, and its number (RFC 8613, 6.1).
    pub fn sender(&self) -> Option<Sender<'a>> {
        const HAS_KEY_ID: u8 = 0x08;
        const HAS_CONTEXT: u8 = 0x10;
        let mut value = Cursor(self.oscore_value);
        let flags = value.u8()?;
        if flags & HAS_KEY_ID == 0 || !self.is_request() {
            return None;
        }
        let partial_iv = value.take((flags & PARTIAL_IV_LEN).into())?;
        if flags & HAS_CONTEXT != 0 {
            value.vec8()?;
        }
        let number = partial_iv.iter().fold(0, |sum, byte| sum << u8::BITS | u64::from(*byte));
        Some(Sender { key_id: value.rest(), number })
    }

    /// A ping, its answer, or a bare acknowledgement.
    pub fn is_empty(&self) -> bool {
        self.code == EMPTY
    }

    pub fn is_request(&self) -> bool {
        self.code >> CLASS_SHIFT == 0 && !self.is_empty()
    }

    pub fn is_success(&self) -> bool {
        self.code >> CLASS_SHIFT == SUCCESS
    }

    /// OSCORE hides the real code behind one of four (RFC 8613, 4.2).
    pub fn is_protected(&self) -> bool {
        self.oscore_bytes.is_some()
            && self.payload.len > 0
            && matches!(self.code, POST | FETCH | CHANGED | CONTENT)
    }

    pub fn is_edhoc_request(&self) -> bool {
        self.code == POST && self.names_edhoc && self.oscore_bytes.is_none()
    }
}

pub(super) struct Sender<'a> {
    pub key_id: &'a [u8],
    pub number: u64,
}

/// Finds the empty messages that ask for a sign of life, and their answers (RFC 7252, 4.3).
#[derive(Default)]
pub(super) struct Pings {
    /// The id of each direction's latest ping.
    latest: [Option<u16>; 2],
}

impl Pings {
    #[inline]
    pub fn is_keep_alive(&mut self, dir: Dir, datagram: View) -> bool {
        if datagram.len != EMPTY_LEN {
            return false;
        }
        let Some(message) = Coap::read(datagram).filter(Coap::is_empty) else { return false };
        if message.is_reply() {
            return self.latest[1 - dir] == Some(message.id);
        }
        self.latest[dir] = Some(message.id);
        true
    }
}

/// An option's delta or length, which goes on in further bytes from 13 up.
fn extended(nibble: u8, cursor: &mut Cursor) -> Option<u32> {
    const IN_ONE_BYTE: u8 = 13;
    const IN_TWO_BYTES: u8 = 14;
    const LEAST_IN_TWO_BYTES: u32 = 269;
    match nibble {
        ..IN_ONE_BYTE => Some(nibble.into()),
        IN_ONE_BYTE => Some(u32::from(cursor.u8()?) + u32::from(IN_ONE_BYTE)),
        IN_TWO_BYTES => Some(u32::from(cursor.u16()?) + LEAST_IN_TWO_BYTES),
        _ => None,
    }
}

/// RFC 8613, 6.1: flags, and a partial IV of the length that they give.
fn is_oscore_value(value: &[u8]) -> bool {
    const LONGEST_PARTIAL_IV: usize = 5;
    let Some((flags, rest)) = value.split_first() else { return true };
    usize::from(flags & PARTIAL_IV_LEN) <= rest.len().min(LONGEST_PARTIAL_IV)
}

/// The number is all but the last four bits (RFC 7959, 2.2).
fn has_block_number(value: &[u8]) -> bool {
    let Some((last, before)) = value.split_last() else { return false };
    last >> NIBBLE_BITS != 0 || before.iter().any(|byte| *byte != 0)
}
