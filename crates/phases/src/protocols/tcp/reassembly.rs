//! Puts one direction's segments in order. Only those that arrive early are copied.

use std::collections::BTreeMap;

use wiretoll_capture::{Nanos, View};

use crate::protocols::chunk::Chunk;

/// A hole that the receiver has acknowledged is the capture's loss and will not be filled. This
/// many segments are allowed for in case the capture itself is out of order.
const PATIENCE: usize = 32;
/// Beyond these, a hole is given up whatever was acknowledged.
const MAX_WAITING_BYTES: usize = 8 << 20;
const MAX_WAITING_SEGMENTS: usize = 8192;

struct Early {
    captured: Vec<u8>,
    len: usize,
    time: Nanos,
}

#[derive(Default)]
pub(super) struct Reassembly {
    /// The offset of the first byte not yet handed on.
    next: i64,
    early: BTreeMap<i64, Early>,
    pub waiting_bytes: usize,
}

impl Reassembly {
    /// Hands on whatever is now in order, and returns how many bytes proved to be repeats.
    /// `room` is how many bytes the other flows leave it to hold.
    #[inline]
    pub fn insert(
        &mut self,
        start: i64,
        payload: View,
        time: Nanos,
        acked: Option<i64>,
        room: usize,
        out: &mut impl FnMut(Chunk, Nanos),
    ) -> u64 {
        if start <= self.next {
            let mut repeated = self.hand_on(start, payload, time, out);
            if !self.early.is_empty() {
                repeated += self.drain(time, out);
            }
            return repeated;
        }
        let mut repeated = self.hold(start, payload, time);
        while let Some((&resumes, _)) = self.early.first_key_value() {
            let is_lost = acked >= Some(resumes) && self.early.len() > PATIENCE;
            let is_full = self.waiting_bytes > MAX_WAITING_BYTES.min(room)
                || self.early.len() > MAX_WAITING_SEGMENTS;
            if !is_lost && !is_full {
                break;
            }
            repeated += self.skip_hole(out);
        }
        repeated
    }

    #[inline]
    pub fn next(&self) -> i64 {
        self.next
    }

    /// When the segment behind the first hole arrived.
    pub fn waiting_since(&self) -> Option<Nanos> {
        self.early.first_key_value().map(|(_, early)| early.time)
    }

    pub fn skip_hole(&mut self, out: &mut impl FnMut(Chunk, Nanos)) -> u64 {
        let Some((&resumes, early)) = self.early.first_key_value() else { return 0 };
        let time = early.time;
        out(Chunk::Lost((resumes - self.next) as u64), time);
        self.next = resumes;
        self.drain(time, out)
    }

    /// Keeps the longer of two segments with one start, and returns the other's length.
    fn hold(&mut self, start: i64, payload: View, time: Nanos) -> u64 {
        if self.early.get(&start).is_some_and(|held| held.len >= payload.len) {
            return payload.len as u64;
        }
        self.waiting_bytes += payload.captured.len();
        let early = Early { captured: payload.captured.to_vec(), len: payload.len, time };
        let Some(shorter) = self.early.insert(start, early) else { return 0 };
        self.waiting_bytes -= shorter.captured.len();
        shorter.len as u64
    }

    fn drain(&mut self, mut time: Nanos, out: &mut impl FnMut(Chunk, Nanos)) -> u64 {
        let mut repeated = 0;
        while let Some(entry) = self.early.first_entry()
            && *entry.key() <= self.next
        {
            let (start, early) = entry.remove_entry();
            self.waiting_bytes -= early.captured.len();
            time = time.max(early.time);
            repeated += self.hand_on(start, View::new(&early.captured, early.len), time, out);
        }
        repeated
    }

    #[inline]
    fn hand_on(
        &mut self,
        start: i64,
        payload: View,
        time: Nanos,
        out: &mut impl FnMut(Chunk, Nanos),
    ) -> u64 {
        let repeated = ((self.next - start) as usize).min(payload.len);
        if let Some(fresh) = payload.skip(repeated)
            && fresh.len > 0
        {
            self.next += fresh.len as i64;
            out(Chunk::Seen(fresh), time);
        }
        repeated as u64
    }
}
