//! The parts of a CoAP message (RFC 7252, 3) that tell OSCORE and EDHOC from cleartext.

use wiretoll_capture::{Cursor, View};

const VERSION: u8 = 1;
const VERSION_SHIFT: u8 = 6;
const TYPE_BITS: u8 = 0x30;
const ACKNOWLEDGEMENT: u8 = 0x20;
const LOW_NIBBLE: u8 = 0x0f;
const NIBBLE_BITS: u8 = 4;
const LONGEST_TOKEN: usize = 8;
const PAYLOAD_MARKER: u8 = 0xff;
const CLASS_SHIFT: u8 = 5;
const SUCCESS: u8 = 2;

// Codes.
const EMPTY: u8 = 0;
const POST: u8 = 2;
const FETCH: u8 = 5;
const CHANGED: u8 = 0x44;
const CONTENT: u8 = 0x45;

// Options.
const OSCORE: u32 = 9;
const URI_PATH: u32 = 11;
const CONTENT_FORMAT: u32 = 12;
const EDHOC: u32 = 21;
const BLOCK_2: u32 = 23;
const BLOCK_1: u32 = 27;

/// RFC 9528, A.2.
const EDHOC_PATH: [&[u8]; 2] = [b".well-known", b"edhoc"];
const EDHOC_REQUEST_FORMAT: &[u8] = &[65];

#[derive(Default)]
pub(super) struct Coap<'a> {
    code: u8,
    is_acknowledgement: bool,
    pub token: &'a [u8],
    /// The bytes of a well-formed OSCORE option, with its header.
    pub oscore_bytes: Option<usize>,
    /// The same for the option that puts EDHOC's message_3 before the payload (RFC 9668).
    pub edhoc_bytes: Option<usize>,
    names_edhoc: bool,
    /// It is a block, but not the first.
    pub is_later_block: bool,
    pub payload: View<'a>,
}

impl<'a> Coap<'a> {
    /// `None` also if a snap length has cut its options.
    #[inline]
    pub fn read(datagram: View<'a>) -> Option<Self> {
        let mut cursor = datagram.cursor();
        let [first, code, _, _] = cursor.array()?;
        let token_len = usize::from(first & LOW_NIBBLE);
        if first >> VERSION_SHIFT != VERSION || token_len > LONGEST_TOKEN {
            return None;
        }
        let mut message = Self { code, token: cursor.take(token_len)?, ..Self::default() };
        message.is_acknowledgement = first & TYPE_BITS == ACKNOWLEDGEMENT;
        let mut number: u32 = 0;
        let mut segments = 0;
        let mut edhoc_segments = 0;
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
                OSCORE if is_oscore_value(value) => message.oscore_bytes = Some(bytes),
                EDHOC => message.edhoc_bytes = Some(bytes),
                CONTENT_FORMAT => message.names_edhoc = value == EDHOC_REQUEST_FORMAT,
                BLOCK_1 | BLOCK_2 => message.is_later_block |= has_block_number(value),
                URI_PATH => {
                    edhoc_segments += usize::from(EDHOC_PATH.get(segments) == Some(&value));
                    segments += 1;
                }
                _ => {}
            }
        }
        message.names_edhoc |= segments == EDHOC_PATH.len() && edhoc_segments == segments;
        Some(message)
    }

    /// A ping, its answer, or a bare acknowledgement.
    pub fn is_empty(&self) -> bool {
        self.code == EMPTY
    }

    /// A ping, or the reset that answers it.
    pub fn is_keep_alive(&self) -> bool {
        self.is_empty() && !self.is_acknowledgement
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
    const PARTIAL_IV_LEN: u8 = 0b111;
    const LONGEST_PARTIAL_IV: usize = 5;
    let Some((flags, rest)) = value.split_first() else { return true };
    usize::from(flags & PARTIAL_IV_LEN) <= rest.len().min(LONGEST_PARTIAL_IV)
}

/// The number is all but the last four bits (RFC 7959, 2.2).
fn has_block_number(value: &[u8]) -> bool {
    let Some((last, before)) = value.split_last() else { return false };
    last >> NIBBLE_BITS != 0 || before.iter().any(|byte| *byte != 0)
}
