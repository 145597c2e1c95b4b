//! Handshake bytes that come in pieces and in any order: DTLS fragments and QUIC's CRYPTO frames.

use wiretoll_capture::View;

use super::ranges::Ranges;
use super::tls::MAX_MESSAGE_BYTES;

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
        let known = self.cut_at.unwrap_or(self.bytes.len());
        View::new(&self.bytes[..known], self.seen.prefix() as usize)
    }
}
