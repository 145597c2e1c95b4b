//! What is on its way, whether more may follow, and when to stop waiting for an ACK.

use super::congestion::CongestionWindow;
use super::flight::Flight;
use super::round_trip::RoundTrip;
use crate::settings::{MOST_SEGMENTS, Settings};
use crate::time::{MILLISECOND, Nanos};

const PROBE_ALLOWANCE: Nanos = 2 * MILLISECOND;
/// Linux's timers usually tick 250 times a second.
const TICK: Nanos = 4 * MILLISECOND;

#[derive(Clone, Copy)]
pub(super) struct Recovery {
    /// It ends when all before this offset is acknowledged.
    pub until: i64,
    pub is_after_timeout: bool,
    /// Until an ACK has shown whether that was needed.
    pub first_resent_at: Option<Nanos>,
    pub is_judged: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Probe {
    pub end: i64,
    pub was_resent: bool,
}

pub struct Sender {
    pub flight: Flight,
    pub round_trip: RoundTrip,
    pub(super) window: CongestionWindow,
    pub(super) is_selective: bool,
    /// Without selective ACKs, each stands for a segment that has arrived.
    pub(super) duplicate_acks: u32,
    pub(super) recovery: Option<Recovery>,
    pub(super) probe: Option<Probe>,
    /// The round trip ends when this offset is passed.
    pub(super) round_end: i64,
    last_sent_at: Option<Nanos>,
    /// Timeouts since the last progress.
    pub(super) timeouts: u32,
    pub(super) timeout_at: Option<Nanos>,
    pub(super) is_timer_for_probe: bool,
    pub(super) look_again_at: Option<Nanos>,
}

impl Sender {
    pub fn new(settings: &Settings) -> Self {
        Self {
            flight: Flight::default(),
            round_trip: RoundTrip::new(settings),
            window: CongestionWindow::new(settings),
            is_selective: false,
            duplicate_acks: 0,
            recovery: None,
            probe: None,
            round_end: 0,
            last_sent_at: None,
            timeouts: 0,
            timeout_at: None,
            is_timer_for_probe: false,
            look_again_at: None,
        }
    }

    /// A handshake that met with loss leaves a window of one segment (RFC 5681, 3.1).
    pub fn open(&mut self, is_selective: bool, round_trip: Option<Nanos>, had_loss: bool) {
        self.is_selective = is_selective;
        match round_trip {
            Some(sample) => self.round_trip.add(sample),
            None => self.round_trip.be_cautious(),
        }
        if had_loss {
            self.window.collapse(0);
        }
    }

    pub fn window(&self) -> u32 {
        self.window.size()
    }

    pub fn timeouts(&self) -> u32 {
        self.timeouts
    }

    pub fn has_room(&self) -> bool {
        self.travelling() < self.window.size() && self.flight.count() < MOST_SEGMENTS
    }

    pub(super) fn travelling(&self) -> u32 {
        self.flight.travelling().saturating_sub(self.duplicate_acks)
    }

    pub fn note_new(&mut self, now: Nanos, len: usize) {
        self.flight.add(now, len);
        if self.flight.count() == 1 {
            let idle = now - self.last_sent_at.unwrap_or(now);
            self.window.restart(now, idle, self.round_trip.timeout());
            self.await_timeout(now);
        }
        self.last_sent_at = Some(now);
        self.window.note_sent();
        let flight = &self.flight;
        let is_full = !self.has_room();
        self.window.note_usage(flight.count(), is_full, flight.acknowledged(), flight.next());
        self.await_probe(now, flight.oldest_sent_at().unwrap_or(now));
    }

    pub fn note_resent(&mut self, now: Nanos, index: usize) {
        self.last_sent_at = Some(now);
        self.flight.note_resent(now, index);
        self.window.note_sent();
        if let Some(recovery) = &mut self.recovery {
            recovery.first_resent_at.get_or_insert(now);
        }
        if index == 0 {
            self.await_timeout(now);
        }
    }

    pub fn note_probe(&mut self, now: Nanos, was_resent: bool) {
        self.probe = Some(Probe { end: self.flight.next(), was_resent });
        self.await_timeout(now);
    }

    pub(super) fn await_timeout(&mut self, now: Nanos) {
        self.is_timer_for_probe = false;
        self.timeout_at = (self.flight.count() > 0).then(|| now + self.round_trip.timeout());
    }

    /// A probe goes after two round trips, or in place of a timeout that runs from `timed_from`.
    pub(super) fn await_probe(&mut self, now: Nanos, timed_from: Nanos) {
        let is_in_order = self.recovery.is_none() && self.flight.arrived() == 0;
        if !self.is_selective || !is_in_order || self.flight.count() == 0 {
            return;
        }
        // The ACK for a lone segment may be delayed.
        let is_lone = self.flight.count() == 1;
        let allowance = if is_lone { self.round_trip.shortest_timeout() } else { PROBE_ALLOWANCE };
        let timeout = self.round_trip.timeout();
        let wait = self.round_trip.smoothed().map_or(timeout, |smoothed| 2 * smoothed + allowance);
        // It is rounded up to whole ticks, and starts with the next one. On a short path that keeps
        // it from firing while the first segment is still on the air.
        let mut at = now + (wait + TICK - 1) / TICK * TICK + TICK / 2;
        if timed_from + timeout > now {
            at = at.min(timed_from + timeout);
        }
        self.timeout_at = Some(at);
        self.is_timer_for_probe = true;
    }

    pub fn next_timer(&self) -> Option<Nanos> {
        self.look_again_at.or(self.timeout_at)
    }
}
