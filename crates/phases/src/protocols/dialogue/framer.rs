//! Follows one direction from message to message.

use wiretoll_capture::View;

use super::framing::{Framing, Header, LONGEST_HEADER};

/// No piece that holds only keep-alives is longer.
const LONGEST_PINGS: usize = 256;

/// By default it does not know where the next message starts.
#[derive(Default)]
pub(super) struct Framer {
    in_step: bool,
    header: [u8; LONGEST_HEADER],
    header_len: usize,
    /// What is left of the current message, once its header has been read.
    remaining: usize,
    is_ping: bool,
}

impl Framer {
    pub fn at_start() -> Self {
        Self { in_step: true, ..Self::default() }
    }

    /// Returns whether every byte of `piece` belongs to a keep-alive.
    #[inline]
    pub fn feed(&mut self, framing: Framing, piece: View) -> bool {
        if self.in_step {
            return self.follow(framing, piece);
        }
        // A piece that is exactly a keep-alive shows where messages start.
        let mut trial = Self::at_start();
        let is_ping = piece.len <= LONGEST_PINGS
            && trial.follow(framing, piece)
            && trial.remaining == 0
            && trial.header_len == 0;
        if is_ping {
            *self = trial;
        }
        is_ping
    }

    fn follow(&mut self, framing: Framing, piece: View) -> bool {
        let mut only_pings = piece.len > 0;
        let mut at = 0;
        while at < piece.len {
            if self.remaining > 0 {
                let passed = self.remaining.min(piece.len - at);
                self.remaining -= passed;
                at += passed;
            } else if piece.captured.get(at).is_some_and(|byte| self.read_header(framing, *byte)) {
                at += 1;
            } else {
                *self = Self::default();
                return false;
            }
            // A header that has yet to tell counts only if the piece ends in it.
            if self.header_len == 0 || at == piece.len {
                only_pings &= self.is_ping;
            }
        }
        only_pings
    }

    /// Returns whether the header is still a possible one.
    fn read_header(&mut self, framing: Framing, byte: u8) -> bool {
        let Some(place) = self.header.get_mut(self.header_len) else { return false };
        *place = byte;
        self.header_len += 1;
        match framing.header(&self.header[..self.header_len]) {
            Header::Invalid => return false,
            Header::Partial { is_ping } => self.is_ping = is_ping,
            Header::Whole { message_len, is_ping } => {
                self.is_ping = is_ping;
                self.remaining = message_len.saturating_sub(self.header_len);
                self.header_len = 0;
            }
        }
        true
    }
}
