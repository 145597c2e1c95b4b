//! Handshake messages out of the records or frames that carry them.

use wiretoll_capture::{Cursor, View};

use super::kind;

/// A type and a length.
pub(super) const HEADER_LEN: usize = 4;
/// No real message comes near this; a post-quantum chain is a tenth of it.
pub(crate) const MAX_MESSAGE_BYTES: usize = 256 << 10;

#[derive(Default)]
pub(crate) struct MessageReader {
    /// The unfinished message with its header, as far as it was captured without a gap.
    held: Vec<u8>,
    /// How much of it has gone by, captured or not.
    passed: usize,
}

impl MessageReader {
    /// Calls `each` with the type and body of every message that `input` completes. Returns false
    /// where the rest of `input` cannot be framed; the next input is then taken to start a message.
    pub fn feed(&mut self, mut input: View, mut each: impl FnMut(u8, View)) -> bool {
        while input.len > 0 {
            if self.passed == 0
                && let Some(header) = Header::of(input.captured)
                && let Some(rest) = input.skip(header.message_len())
            {
                each(
                    header.kind,
                    input.skip(HEADER_LEN).unwrap_or_default().limit(header.body_len),
                );
                input = rest;
                continue;
            }
            let wanted = Header::of(&self.held).map_or(HEADER_LEN, Header::message_len);
            let part = input.limit(wanted.saturating_sub(self.passed));
            if self.held.len() == self.passed {
                self.held.extend(part.captured);
            }
            self.passed += part.len;
            input = input.skip(part.len).unwrap_or_default();
            match Header::of(&self.held) {
                Some(header) if self.passed == header.message_len() => {
                    each(header.kind, View::new(&self.held[HEADER_LEN..], header.body_len));
                    *self = Self::default();
                }
                None if self.passed >= HEADER_LEN => {
                    *self = Self::default();
                    return false;
                }
                _ => {}
            }
        }
        true
    }
}

#[derive(Clone, Copy)]
struct Header {
    kind: u8,
    body_len: usize,
}

impl Header {
    fn of(bytes: &[u8]) -> Option<Self> {
        let mut cursor = Cursor(bytes);
        let kind = cursor.u8()?;
        let body_len = cursor.u24()? as usize;
        if kind::name(kind).is_none() || body_len > MAX_MESSAGE_BYTES {
            return None;
        }
        Some(Self { kind, body_len })
    }

    fn message_len(self) -> usize {
        HEADER_LEN + self.body_len
    }
}
