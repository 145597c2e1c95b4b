//! Segments leave.

use smoltcp::wire::TcpPacket;

use super::state::{Connection, Stall};
use crate::lwip::Drafts;
use crate::packet;
use crate::time::Nanos;

/// A peer whose window is no larger may get it filled by one segment.
const TINY_WINDOW: u32 = 536;

impl Connection {
    /// Sends all that the windows allow: first what was lost, and then what is new.
    pub(super) fn transmit(&mut self, now: Nanos) {
        if self.is_over() || self.handshake.is_some() {
            return;
        }
        while self.sender.has_room() {
            if let Some(index) = self.sender.flight.first_lost() {
                self.resend(now, index);
            } else if self.waits_for_nagle() || !self.send_next(now) {
                break;
            }
        }
        if self.has_more_to_send() && self.sender.flight.count() == 0 {
            let probe_at = now + self.sender.round_trip.timeout();
            self.stall.get_or_insert(Stall { probe_at, probes: 0 });
        } else {
            self.stall = None;
        }
    }

    fn waits_for_nagle(&self) -> bool {
        self.settings.nagle
            && self.sender.flight.count() > 0
            && self.unsent.len() < self.segment_size()
            && !self.is_shut_down
    }

    /// Returns whether there was a new segment, and the peer had room for all of it.
    pub(super) fn send_next(&mut self, now: Nanos) -> bool {
        let len = self.unsent.len().min(self.segment_size());
        if !self.has_more_to_send() || len > self.peers_room() {
            return false;
        }
        self.send(now, len);
        true
    }

    pub(super) fn send(&mut self, now: Nanos, len: usize) {
        let is_last = len == self.unsent.len();
        // A FIN takes a place in the peer's window too, unless it goes alone.
        let fin = is_last && self.is_shut_down && (len == 0 || len < self.peers_room());
        if self.unsent.as_slices().0.len() < len {
            self.unsent.make_contiguous();
        }
        let drafts = self.pcb.send(&self.unsent.as_slices().0[..len], is_last, fin);
        self.unsent.drain(..len);
        if fin {
            self.unsent.shrink_to_fit();
        }
        self.sender.note_new(now, len + usize::from(fin));
        self.emit(now, drafts);
    }

    /// Half the peer's largest window at most, so that two segments fit (RFC 1122, 4.2.3.4).
    fn segment_size(&self) -> usize {
        let largest = self.peers_largest_window;
        let fitting = if largest > TINY_WINDOW { largest / 2 } else { largest };
        self.options.segment_size().min(fitting).max(1) as usize
    }

    pub(super) fn peers_room(&self) -> usize {
        let next = self.sender.flight.next();
        (self.ours.offset(self.pcb.status().window_end, next) - next).max(0) as usize
    }

    pub(super) fn resend(&mut self, now: Nanos, index: usize) {
        let drafts = self.pcb.resend(index);
        self.sender.note_resent(now, index);
        self.emit(now, drafts);
    }

    pub(super) fn acknowledge(&mut self, now: Nanos) {
        let drafts = self.pcb.acknowledge();
        self.emit(now, drafts);
    }

    /// Gives each draft its window and options.
    pub(super) fn emit(&mut self, now: Nanos, drafts: Drafts) {
        for draft in drafts {
            let header = TcpPacket::new_unchecked(&draft[..]);
            let (window, options) = if header.rst() {
                (0, Vec::new())
            } else if header.syn() {
                self.fields_of_syn(now, header.ack())
            } else {
                self.fields_of_segment(now, header.payload().len())
            };
            let id = self.next_packet_id;
            self.next_packet_id = id.wrapping_add(1);
            self.packets.push(packet::finish(&draft, self.ends, id, window, &options));
        }
    }

    fn fields_of_syn(&mut self, now: Nanos, is_answer: bool) -> (u16, Vec<u8>) {
        // Only an answer knows how much of a segment the options will take.
        let size =
            if is_answer { self.options.own_segment_size() } else { self.settings.announced_mss() };
        (self.window.first_offer(now, size), self.options.for_syn(now, self.window.scale()))
    }

    fn fields_of_segment(&mut self, now: Nanos, data_len: usize) -> (u16, Vec<u8>) {
        self.acks.note_sent(now, data_len > 0);
        self.expected_when_sent = self.expected;
        let theirs = self.theirs;
        let blocks = self.blocks.report();
        let blocks: Vec<_> =
            blocks.map(|block| [theirs.number(block.start), theirs.number(block.end)]).collect();
        let window = self.window.offer(self.expected, self.unread.len(), self.acks.full_size());
        (window, self.options.for_segment(now, data_len, &blocks))
    }
}
