//! One direction's DTLS handshake messages, put together and in order (RFC 6347, section 4.2).

use std::collections::BTreeMap;

use wiretoll_capture::{Nanos, View};

use super::header::FragmentHeader;
use crate::protocols::pieces::Pieces;
use crate::protocols::tls::kind;

const MAX_UNFINISHED: usize = 8;
const MAX_EARLY: usize = 8;

#[derive(Default)]
pub(super) struct Fragments {
    unfinished: BTreeMap<u16, Pieces>,
    /// Whole messages that have yet to be passed on. They wait if they have overtaken another.
    early: BTreeMap<u16, Whole>,
    /// The number of the message whose turn it is.
    next: u16,
    /// When the latest message that was passed on became usable.
    latest: Nanos,
    /// A bit for each of the first 64 message numbers.
    finished: u64,
}

pub(super) struct Whole {
    pub kind: u8,
    pub time: Nanos,
    len: usize,
    pieces: Pieces,
}

impl Whole {
    pub fn body(&self) -> View<'_> {
        self.pieces.prefix().limit(self.len)
    }
}

impl Fragments {
    /// Returns whether the record held anything new, as one that is cut within its first header is
    /// taken to.
    pub fn feed(&mut self, mut record: View, time: Nanos, mut each: impl FnMut(Whole)) -> bool {
        let mut is_new = !record.is_whole() && record.captured.len() < FragmentHeader::LEN;
        while let Some(header) = FragmentHeader::read(&mut record.cursor()) {
            let rest = record.skip(FragmentHeader::LEN).unwrap_or_default();
            let piece = rest.limit(header.fragment_len);
            record = rest.skip(header.fragment_len).unwrap_or_default();
            let number = header.message_number;
            let bit = 1_u64.checked_shl(number.into()).unwrap_or(0);
            if self.finished & bit != 0 || kind::name(header.kind).is_none() {
                continue;
            }
            let mut pieces = self.unfinished.remove(&number).unwrap_or_default();
            let fresh = pieces.insert(header.offset.into(), piece);
            is_new |= fresh > 0 || header.message_len == 0;
            if pieces.prefix().len < header.message_len {
                self.unfinished.insert(number, pieces);
                if self.unfinished.len() > MAX_UNFINISHED {
                    self.unfinished.pop_last();
                }
                continue;
            }
            self.finished |= bit;
            // A hello starts its flight, whatever the capture has missed before it.
            if matches!(header.kind, kind::CLIENT_HELLO | kind::SERVER_HELLO) {
                self.next = self.next.max(number);
            }
            let len = header.message_len;
            self.early.insert(number, Whole { kind: header.kind, time, len, pieces });
            while self.is_first_due() {
                self.pass_first(&mut each);
            }
        }
        is_new
    }

    /// Passes on the messages that wait for one which the capture has missed.
    pub fn flush(&mut self, mut each: impl FnMut(Whole)) {
        while !self.early.is_empty() {
            self.pass_first(&mut each);
        }
    }

    fn is_first_due(&self) -> bool {
        self.early.len() > MAX_EARLY
            || self.early.first_key_value().is_some_and(|(number, _)| *number <= self.next)
    }

    fn pass_first(&mut self, each: &mut impl FnMut(Whole)) {
        let Some((number, message)) = self.early.pop_first() else { return };
        self.next = self.next.max(number.saturating_add(1));
        self.latest = self.latest.max(message.time);
        each(Whole { time: self.latest, ..message });
    }
}
