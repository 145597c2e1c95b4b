//! A segment arrives.

use std::io::ErrorKind;

use smoltcp::wire::{TcpControl, TcpPacket};

use super::state::Connection;
use crate::lwip::State;
use crate::packet::Segment;
use crate::receiving::Arrival;
use crate::sending::Ack;
use crate::time::{MILLISECOND, Nanos};

/// Linux answers repeated SYNs no more often than this.
const SYN_ANSWER_GAP: Nanos = 500 * MILLISECOND;

impl Connection {
    pub fn receive(&mut self, now: Nanos, segment: &Segment) {
        let before = self.pcb.status();
        if segment.is_syn() && before.state != State::SynSent {
            if self.last_syn_answered_at.is_some_and(|at| now - at < SYN_ANSWER_GAP) {
                return;
            }
            self.last_syn_answered_at = Some(now);
        }
        // A shut window still admits an ACK or a FIN.
        let window = self.window.left(self.expected).max(1);
        let drafts = self.pcb.input(segment.bytes, window, &mut self.unread);
        let after = self.pcb.status();
        self.last_heard_at = now;
        self.unanswered_probes = 0;
        self.note_timestamp(segment);

        if after.state == State::Closed {
            if after.was_reset != 0 {
                self.failure = Some(match before.state {
                    State::SynSent => ErrorKind::ConnectionRefused,
                    _ => ErrorKind::ConnectionReset,
                });
            }
            return;
        }
        if after.state.is_opening() {
            if drafts.iter().any(|draft| TcpPacket::new_unchecked(draft).syn()) {
                self.note_syn_resent(now, 0);
            }
            self.emit(now, drafts);
            return;
        }
        self.open(now, segment);
        self.take_ack(now, segment, before.window_end);
        // What lwIP would send here is an ACK. For data, the rules on when to send it are ours.
        let has_data = !segment.is_syn() && segment.header.segment_len() > 0;
        let is_urgent =
            if has_data { self.take_data(now, segment, window) } else { !drafts.is_empty() };
        let sent_before = self.packets.len();
        self.transmit(now);
        let has_answered = self.packets.len() > sent_before;
        if !has_answered && (is_urgent || self.acks.is_wanted_now(now)) {
            self.acknowledge(now);
        }
    }

    /// The timestamp to echo is that of the oldest segment that awaits an ACK (RFC 7323, 4.3).
    fn note_timestamp(&mut self, segment: &Segment) {
        let start = self.theirs.offset(segment.number(), self.expected);
        let end = start + segment.header.segment_len() as i64;
        if !segment.is_syn() && (start..=end).contains(&self.expected_when_sent) {
            self.options.echo_from(&segment.header);
        }
    }

    fn take_ack(&mut self, now: Nanos, segment: &Segment, window_end_before: u32) {
        let status = self.pcb.status();
        let offset = |number| self.ours.offset(number, self.sender.flight.acknowledged());
        let blocks = segment.header.sack_ranges.iter().flatten();
        let is_current =
            segment.header.ack_number.is_some_and(|number| number.0 as u32 == status.acknowledged);
        let ack = Ack {
            up_to: offset(status.acknowledged),
            blocks: blocks.map(|(start, end)| offset(*start)..offset(*end)).collect(),
            echoed: self.options.echoed_time(now, &segment.header),
            is_bare: is_current
                && segment.header.segment_len() == 0
                && status.window_end == window_end_before,
        };
        let window = (offset(status.window_end) - ack.up_to).max(0) as u32;
        self.peers_largest_window = self.peers_largest_window.max(window);
        self.sender.acknowledge(now, &ack);
    }

    /// Returns whether it must be acknowledged at once (RFC 5681, 4.2).
    fn take_data(&mut self, now: Nanos, segment: &Segment, window: u32) -> bool {
        let header = &segment.header;
        let expected = self.expected;
        let start = self.theirs.offset(segment.number(), expected);
        let end = start + header.segment_len() as i64;
        let status = self.pcb.status();
        self.expected = self.theirs.offset(status.expected, expected);
        if end > expected + i64::from(window) {
            return true;
        }
        let had_gap = self.blocks.has_gap();
        let is_new = self.blocks.add(start..end, expected);
        self.blocks.forget_before(self.expected);
        if !is_new {
            self.acks.note_duplicate(now, self.window.offered());
            return true;
        }
        let len = header.payload.len() as u32;
        if start > expected {
            self.window.widen(len);
            self.acks.note_out_of_order(now);
            return true;
        }

        self.measure_as_receiver(now, segment);
        let arrival = Arrival {
            len,
            is_pushed: header.control != TcpControl::None,
            window: self.window.offered(),
            timeout: self.sender.round_trip.timeout(),
        };
        self.acks.note(now, &arrival);
        self.window.note_data(len, self.acks.full_size());
        if self.window.widen(len) {
            self.acks.note_wider_window();
        }
        if status.state == State::CloseWait {
            self.acks.note_fin(now);
        }
        had_gap || matches!(status.state, State::Closing | State::TimeWait)
    }

    /// An end that only receives learns the round trip from the timestamps of full segments.
    fn measure_as_receiver(&mut self, now: Nanos, segment: &Segment) {
        if (segment.header.payload.len() as u32) < self.acks.full_size() {
            return;
        }
        let echoed = self.options.echoed_time(now, &segment.header);
        if let Some(sample) = echoed.map(|at| now - at).or(self.sender.round_trip.smoothed()) {
            self.window.note_round_trip(sample);
        }
    }
}
