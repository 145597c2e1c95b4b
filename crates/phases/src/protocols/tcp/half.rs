//! What one end of a TCP connection has sent.

use std::ops::Range;

use wiretoll_capture::Nanos;

use super::copies::Copies;
use super::reassembly::Reassembly;

const MAX_RIVALS: usize = 8;

/// Offsets count from its first payload byte, so that its SYN is at -1.
#[derive(Default)]
pub(super) struct Half {
    /// The sequence number of offset 0.
    pub base: Option<u32>,
    /// The offset after the last byte sent.
    pub sent: i64,
    /// The offset up to which the other end has acknowledged.
    pub acked: Option<i64>,
    /// When its latest SYN went out.
    pub syn: Option<Nanos>,
    /// When its first two did.
    pub first_syns: [Option<Nanos>; 2],
    pub fin: Option<i64>,
    pub mss: Option<u16>,
    pub awaits_keep_alive_reply: bool,
    /// Where the latest bytes that were taken as padding would lie if they were payload.
    pub padding: Option<Range<i64>>,
    pub reassembly: Reassembly,
    pub copies: Copies,
    /// Its earlier SYN-ACKs with other numbers, until it is known which one the client took.
    rivals: Vec<Rival>,
}

#[derive(Clone, Copy)]
struct Rival {
    base: u32,
    syn: Option<Nanos>,
}

impl Half {
    /// Undoes the wrap of sequence numbers.
    #[inline]
    pub fn offset(&self, seq: u32) -> Option<i64> {
        let near = self.base?.wrapping_add(self.sent as u32);
        Some(self.sent + i64::from(seq.wrapping_sub(near) as i32))
    }

    /// Whether both ends have agreed on `base`.
    pub fn has_settled(&self) -> bool {
        self.sent > 0 || self.acked == Some(0)
    }

    pub fn count_syn(&mut self, time: Nanos) {
        if let Some(place) = self.first_syns.iter_mut().find(|place| place.is_none()) {
            *place = Some(time);
        }
    }

    /// Takes the number of a SYN, and keeps the one before as its rival.
    pub fn propose(&mut self, base: u32) {
        if let Some(earlier) = self.base.replace(base)
            && earlier != base
        {
            self.acked = None;
            if self.rivals.len() < MAX_RIVALS {
                self.rivals.push(Rival { base: earlier, syn: self.syn });
            }
        }
    }

    /// Follows the SYN-ACK that `number` comes after: a later segment's own, or its peer's ACK.
    #[inline]
    pub fn choose(&mut self, number: u32) {
        if self.rivals.is_empty() {
            return;
        }
        if let Some(&Rival { base, syn }) = self.rivals.iter().find(|rival| rival.base == number) {
            self.base = Some(base);
            self.syn = syn;
        }
        if self.base == Some(number) {
            self.rivals = Vec::new();
        }
    }

    /// Whether the capture has shown all that an ACK of `offset` answers.
    #[inline]
    pub fn has_shown(&self, offset: i64) -> bool {
        self.fin.map_or(offset, |fin| fin.min(offset)) <= self.reassembly.next()
    }
}
