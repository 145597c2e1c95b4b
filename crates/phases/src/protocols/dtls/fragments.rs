//! One direction's DTLS handshake messages, put together (RFC 6347, section 4.2.3).

use std::collections::BTreeMap;

use wiretoll_capture::View;

use super::header::FragmentHeader;
use crate::protocols::pieces::Pieces;
use crate::protocols::tls::kind;

const MAX_UNFINISHED: usize = 8;

#[derive(Default)]
pub(super) struct Fragments {
    unfinished: BTreeMap<u16, Pieces>,
    /// A bit for each of the first 64 message numbers.
    finished: u64,
}

impl Fragments {
    /// Calls `each` for every message that this record completes. Returns whether it held anything
    /// new, as one that is cut within its first header is taken to.
    pub fn feed(&mut self, mut record: View, mut each: impl FnMut(u8, View)) -> bool {
        let mut is_new = !record.is_whole() && record.captured.len() < FragmentHeader::LEN;
        while let Some(header) = FragmentHeader::read(&mut record.cursor()) {
            let rest = record.skip(FragmentHeader::LEN).unwrap_or_default();
            let piece = rest.limit(header.fragment_len);
            record = rest.skip(header.fragment_len).unwrap_or_default();
            let bit = 1_u64.checked_shl(header.message_number.into()).unwrap_or(0);
            if self.finished & bit != 0 || kind::name(header.kind).is_none() {
                continue;
            }
            let pieces = self.unfinished.entry(header.message_number).or_default();
            let fresh = pieces.insert(header.offset.into(), piece);
            is_new |= fresh > 0 || header.message_len == 0;
            if pieces.prefix().len >= header.message_len {
                each(header.kind, pieces.prefix().limit(header.message_len));
                self.finished |= bit;
                self.unfinished.remove(&header.message_number);
            } else if self.unfinished.len() > MAX_UNFINISHED {
                self.unfinished.pop_last();
            }
        }
        is_new
    }
}
