//! Hands segments to their reader in the order in which the ends saw them.
//!
//! A mirror may show a reply before what it answers. A handshake cannot be read so, and therefore
//! its segments wait for the bytes that they acknowledge.

use wiretoll_capture::{Nanos, View};

use super::Tcp;
use crate::Dir;
use crate::ledger::Ledger;
use crate::protocols::chunk::Chunk;
use crate::shared::Shared;
use crate::time::SECOND;

/// Past this many bytes behind the holes of all flows, each further hole is given up at once.
const MAX_WAITING_IN_ALL: usize = 128 << 20;
const LONGEST_HANDSHAKE: i64 = 64 << 10;
/// Beyond these, what the replies wait for is taken to be missing from the capture.
const MAX_EARLY_REPLIES: usize = 32;
const LONGEST_WAIT: Nanos = 2 * SECOND;

/// Where and when a segment's payload was sent.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub dir: Dir,
    pub start: i64,
    pub time: Nanos,
    /// The offset of the other direction that it acknowledges.
    pub heard: Option<i64>,
}

#[derive(Default)]
pub(super) struct EarlyReplies {
    waiting: Vec<EarlyReply>,
    has_given_up: bool,
}

struct EarlyReply {
    place: Place,
    captured: Vec<u8>,
    len: usize,
}

impl Tcp {
    #[inline]
    pub(super) fn deliver(
        &mut self,
        place: Place,
        payload: View,
        ledger: &mut Ledger,
        shared: &mut Shared,
    ) {
        let half = &mut self.halves[place.dir];
        half.sent = half.sent.max(place.start + payload.len as i64);
        if let Some(oldest) = self.early.waiting.first()
            && (self.early.waiting.len() >= MAX_EARLY_REPLIES
                || place.time - oldest.place.time > LONGEST_WAIT)
        {
            self.stop_waiting(ledger, shared);
        }
        let may_wait = ledger.handshake_end.is_none()
            && place.start < LONGEST_HANDSHAKE
            && !self.early.has_given_up
            && shared.waiting_bytes < MAX_WAITING_IN_ALL;
        if may_wait && !self.is_due(place) {
            shared.waiting_bytes += payload.captured.len();
            let captured = payload.captured.to_vec();
            return self.early.waiting.push(EarlyReply { place, captured, len: payload.len });
        }
        self.reassemble(place, payload, ledger, shared);
        while let Some(due) = self.early.waiting.iter().position(|it| self.is_due(it.place)) {
            let mut reply = self.early.waiting.remove(due);
            reply.place.time = reply.place.time.max(place.time);
            self.release(reply, ledger, shared);
        }
    }

    #[inline]
    fn is_due(&self, place: Place) -> bool {
        place.heard.is_none_or(|heard| self.halves[1 - place.dir].has_shown(heard))
    }

    fn stop_waiting(&mut self, ledger: &mut Ledger, shared: &mut Shared) {
        self.early.has_given_up = true;
        for reply in std::mem::take(&mut self.early.waiting) {
            self.release(reply, ledger, shared);
        }
    }

    fn release(&mut self, reply: EarlyReply, ledger: &mut Ledger, shared: &mut Shared) {
        shared.waiting_bytes -= reply.captured.len();
        self.reassemble(reply.place, View::new(&reply.captured, reply.len), ledger, shared);
    }

    #[inline]
    fn reassemble(
        &mut self,
        place: Place,
        payload: View,
        ledger: &mut Ledger,
        shared: &mut Shared,
    ) {
        let Place { dir, start, time, heard } = place;
        self.payload.stream.has_heard(dir, heard);
        let half = &mut self.halves[dir];
        let others = shared.waiting_bytes - half.reassembly.waiting_bytes;
        let repeated = half.reassembly.insert(
            start,
            payload,
            time,
            half.acked,
            MAX_WAITING_IN_ALL.saturating_sub(others),
            &mut |chunk, time| self.payload.feed(dir, chunk, time, ledger, shared),
        );
        shared.waiting_bytes = others + half.reassembly.waiting_bytes;
        ledger.retransmitted(repeated);
    }

    pub fn flush(&mut self, ledger: &mut Ledger, shared: &mut Shared) {
        self.stop_waiting(ledger, shared);
        for half in &self.halves {
            shared.waiting_bytes -= half.reassembly.waiting_bytes;
        }
        // What waits behind holes is read in the order in which it was sent, as the ends saw it.
        while let Some(dir) = self.longest_waiting() {
            let repeated = self.halves[dir].reassembly.skip_hole(&mut |chunk: Chunk, time| {
                self.payload.feed(dir, chunk, time, ledger, shared);
            });
            ledger.retransmitted(repeated);
        }
        self.payload.stream.flush(ledger, shared);
    }

    fn longest_waiting(&self) -> Option<Dir> {
        match self.halves.each_ref().map(|half| half.reassembly.waiting_since()) {
            [Some(first), Some(second)] if second < first => Some(1),
            [Some(_), _] => Some(0),
            [None, Some(_)] => Some(1),
            [None, None] => None,
        }
    }
}
