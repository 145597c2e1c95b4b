//! Handshake bytes that come in pieces and in any order: DTLS fragments and QUIC's CRYPTO frames.

use std::collections::BTreeMap;

use wiretoll_capture::{Cursor, View};

use super::ranges::Ranges;
use crate::tls::{MAX_MESSAGE_BYTES, kind};

const MAX_UNFINISHED: usize = 8;

#[derive(Default)]
pub(super) struct Pieces {
    bytes: Vec<u8>,
    seen: Ranges,
    /// Where the first piece that a snap length cut stops being known.
    cut_at: Option<usize>,
}

impl Pieces {
    /// Returns how many of the piece's bytes are new.
    pub fn insert(&mut self, offset: u64, piece: View) -> u64 {
        let end = offset.saturating_add(piece.len as u64);
        if end > MAX_MESSAGE_BYTES as u64 {
            return piece.len as u64;
        }
        let stored = offset as usize..offset as usize + piece.captured.len();
        self.bytes.resize(self.bytes.len().max(stored.end), 0);
        if !piece.is_whole() {
            self.cut_at = Some(self.cut_at.map_or(stored.end, |at| at.min(stored.end)));
        }
        self.bytes[stored].copy_from_slice(piece.captured);
        self.seen.insert(offset, end)
    }

    /// Everything from the start up to the first hole.
    pub fn prefix(&self) -> View<'_> {
        View::new(
            &self.bytes[..self.cut_at.unwrap_or(self.bytes.len())],
            self.seen.prefix() as usize,
        )
    }
}

/// One direction's DTLS handshake messages (RFC 6347, section 4.2.3).
#[derive(Default)]
pub(super) struct Fragments {
    unfinished: BTreeMap<u16, Pieces>,
    /// A bit for each of the first 64 message numbers.
    finished: u64,
}

impl Fragments {
    /// Calls `each` for every message that this record completes. Returns whether it held anything new.
    pub fn feed(&mut self, mut record: View, mut each: impl FnMut(u8, View)) -> bool {
        let mut is_new = !record.is_whole() && record.captured.len() < 12;
        while let Some((kind, len, number, offset, count)) = header(record.cursor()) {
            let rest = record.skip(12).unwrap_or_default();
            let (piece, bit) = (rest.limit(count), 1u64.checked_shl(number.into()).unwrap_or(0));
            record = rest.skip(count).unwrap_or_default();
            if self.finished & bit != 0 || kind::name(kind).is_none() {
                continue;
            }
            let pieces = self.unfinished.entry(number).or_default();
            is_new |= pieces.insert(offset.into(), piece) > 0 || len == 0;
            if pieces.prefix().len >= len {
                each(kind, pieces.prefix().limit(len));
                self.finished |= bit;
                self.unfinished.remove(&number);
            } else if self.unfinished.len() > MAX_UNFINISHED {
                self.unfinished.pop_last();
            }
        }
        is_new
    }
}

fn header(mut cursor: Cursor) -> Option<(u8, usize, u16, u32, usize)> {
    Some((
        cursor.u8()?,
        cursor.u24()? as usize,
        cursor.u16()?,
        cursor.u24()?,
        cursor.u24()? as usize,
    ))
}
