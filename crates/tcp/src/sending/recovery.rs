//! Finding losses and recovering from them: by RACK and tail loss probes (RFC 8985) with selective
//! ACKs, by NewReno (RFC 6582) without, and in the end by a timeout.

use std::ops::Range;

use super::flight::Delivery;
use super::sender::{Recovery, Sender};
use crate::time::{MILLISECOND, Nanos, is_due};

/// So many later segments must arrive for one to count as lost without a wait.
const OVERTAKERS: u32 = 3;

pub struct Ack {
    pub up_to: i64,
    pub blocks: Vec<Range<i64>>,
    /// When the segment that it answers was sent, by its timestamp.
    pub echoed: Option<Nanos>,
    /// It has no data, so that it may be a duplicate ACK.
    pub is_bare: bool,
}

/// What is to be done when the timer has run out.
#[derive(PartialEq)]
pub enum Expiry {
    /// Send whatever may now be sent.
    Continue,
    /// Send one new segment, or else the last one again, and then call `note_probe`.
    Probe,
}

impl Sender {
    pub fn acknowledge(&mut self, now: Nanos, ack: &Ack) {
        let least = self.round_trip.least();
        let mut delivery = self.flight.acknowledge(now, ack.up_to, &ack.blocks, least);
        let has_advanced = delivery.removed > 0;
        if !self.is_selective {
            self.count_duplicates(ack, &mut delivery);
        }
        self.measure(now, ack, &delivery);
        self.judge_probe(ack, has_advanced);
        if has_advanced {
            self.timeouts = 0;
            self.judge_recovery(ack);
        }
        let lost_before = self.flight.lost();
        self.find_losses(now, has_advanced);
        if self.is_reducing() {
            if delivery.segments > 0 {
                let is_going_well = has_advanced && self.flight.lost() == lost_before;
                self.window.reduce(delivery.segments, self.travelling(), is_going_well);
            }
        } else if has_advanced {
            self.window.grow(now, delivery.segments, self.round_trip.least());
        }
        if has_advanced {
            self.await_timeout(now);
            self.await_probe(now, now);
        }
    }

    fn count_duplicates(&mut self, ack: &Ack, delivery: &mut Delivery) {
        if delivery.removed > 0 {
            let counted = self.duplicate_acks.min(delivery.removed - 1);
            delivery.segments -= counted;
            self.duplicate_acks -= counted;
            if self.recovery.is_none_or(|recovery| recovery.is_after_timeout) {
                self.duplicate_acks = 0;
            }
        } else if ack.is_bare && self.duplicate_acks + 1 < self.flight.count() {
            self.duplicate_acks += 1;
            delivery.segments = 1;
        }
    }

    fn measure(&mut self, now: Nanos, ack: &Ack, delivery: &Delivery) {
        let mut by_timestamp = None;
        if delivery.removed > 0 {
            self.round_trip.note_progress();
            by_timestamp = ack.echoed.map(|sent_at| now - sent_at);
        }
        if let Some(sample) = delivery.longest.or(by_timestamp) {
            self.round_trip.add(sample);
        }
        if self.flight.acknowledged() > self.round_end {
            self.round_end = self.flight.next();
            self.round_trip.end_round();
            self.window.start_round(now);
        }
        if let Some(sample) = delivery.shortest.or(by_timestamp) {
            self.window.note_round_trip(now, sample, self.round_trip.least());
        }
    }

    /// A probe that was not reported as a duplicate has repaired a loss (RFC 8985, 7.4).
    fn judge_probe(&mut self, ack: &Ack, has_advanced: bool) {
        let Some(probe) = self.probe else { return };
        if ack.up_to < probe.end {
            return;
        }
        let reports_duplicate = ack.blocks.first().is_some_and(|block| block.end == probe.end);
        if !probe.was_resent || reports_duplicate {
            self.probe = None;
        } else if ack.up_to > probe.end {
            self.probe = None;
            self.window.note_loss();
            self.window.finish_reduction();
        } else if ack.is_bare && !has_advanced {
            self.probe = None;
        }
    }

    /// If the first progress answers a segment from before the resending, that was needless
    /// (RFC 3522).
    fn judge_recovery(&mut self, ack: &Ack) {
        let Some(recovery) = &mut self.recovery else { return };
        let was_needless = match (ack.echoed, recovery.first_resent_at) {
            (Some(echoed), Some(resent_at)) => echoed + MILLISECOND <= resent_at,
            _ => false,
        };
        if was_needless && !recovery.is_judged {
            self.flight.unmark_all();
            self.window.undo();
        } else if ack.up_to < recovery.until {
            recovery.is_judged = true;
            return;
        } else if !recovery.is_after_timeout {
            self.window.finish_reduction();
        }
        self.recovery = None;
        self.duplicate_acks = 0;
    }

    fn is_reducing(&self) -> bool {
        self.recovery.is_some_and(|recovery| !recovery.is_after_timeout)
    }

    fn find_losses(&mut self, now: Nanos, has_advanced: bool) {
        self.look_again_at = None;
        if !self.is_selective {
            let is_next_gap = has_advanced && self.is_reducing();
            if is_next_gap || (self.recovery.is_none() && self.duplicate_acks >= OVERTAKERS) {
                self.flight.mark_oldest();
            }
        } else if self.recovery.is_some() || self.flight.arrived() >= OVERTAKERS {
            self.look_again_at = self.flight.mark_overtaken(now, 0);
        } else if self.flight.arrived() > 0 {
            self.look_again_at = self.flight.mark_overtaken(now, self.round_trip.least() / 4);
        }
        if self.recovery.is_none() && self.flight.lost() > 0 {
            self.window.note_loss();
            self.window.reduce(0, self.travelling(), false);
            self.start_recovery(false);
            self.await_timeout(now);
        }
    }

    fn start_recovery(&mut self, is_after_timeout: bool) {
        let earlier = self.recovery;
        self.recovery = Some(Recovery {
            until: self.flight.next(),
            is_after_timeout,
            first_resent_at: earlier.and_then(|earlier| earlier.first_resent_at),
            is_judged: earlier.is_some_and(|earlier| earlier.is_judged),
        });
        self.probe = None;
    }

    pub fn expire(&mut self, now: Nanos) -> Expiry {
        if is_due(self.look_again_at, now) {
            self.find_losses(now, false);
            self.timeout_at = self.timeout_at.max(Some(now));
            return Expiry::Continue;
        }
        if self.is_timer_for_probe {
            self.await_timeout(now);
            return if self.probe.is_none() { Expiry::Probe } else { Expiry::Continue };
        }
        if self.recovery.is_none() {
            self.window.note_loss();
        }
        self.start_recovery(true);
        self.timeouts += 1;
        self.duplicate_acks = 0;
        self.flight.mark_timed_out(now);
        self.window.collapse(self.travelling());
        self.round_trip.back_off();
        self.await_timeout(now);
        Expiry::Continue
    }
}
