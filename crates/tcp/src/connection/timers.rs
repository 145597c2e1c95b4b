//! Time passes. An idle connection has no timer but its keep-alive.

use std::io::ErrorKind;

use super::state::Connection;
use crate::lwip::State;
use crate::sending::{Expiry, doubled};
use crate::time::{Nanos, SECOND, is_due};

/// How long Linux remembers a connection that has ended, or whose user and peer are both silent.
const LINGER: Nanos = 60 * SECOND;
/// So many unanswered keep-alives end a connection, in Linux, lwIP and Zephyr alike.
const KEEP_ALIVE_PROBES: u32 = 9;

impl Connection {
    pub fn next_timer(&self) -> Option<Nanos> {
        if self.is_over() {
            return None;
        }
        if let Some(handshake) = &self.handshake {
            return Some(handshake.resend_at);
        }
        let timers = [
            self.sender.next_timer(),
            self.acks.due(),
            self.stall_probe_at(),
            self.keep_alive_at(),
            self.forget_at(),
        ];
        timers.into_iter().flatten().min()
    }

    pub fn run_timers(&mut self, now: Nanos) {
        if let Some(handshake) = &self.handshake {
            if handshake.resend_at <= now {
                self.time_out_handshake(now);
            }
            return;
        }
        if is_due(self.sender.next_timer(), now) {
            self.time_out(now);
        }
        if is_due(self.acks.due(), now) {
            self.acks.note_expiry();
            self.acknowledge(now);
        }
        if is_due(self.stall_probe_at(), now) {
            self.probe_window(now);
        }
        if is_due(self.keep_alive_at(), now) {
            self.probe(now, KEEP_ALIVE_PROBES);
        }
        if is_due(self.forget_at(), now) {
            self.abort(now, None, false);
        }
    }

    fn time_out(&mut self, now: Nanos) {
        if self.sender.expire(now) == Expiry::Probe {
            let is_new = self.send_next(now);
            if !is_new {
                self.resend(now, self.sender.flight.count() as usize - 1);
            }
            self.sender.note_probe(now, !is_new);
        } else if self.sender.timeouts() > self.settings.retries {
            self.abort(now, Some(ErrorKind::TimedOut), false);
        } else {
            self.transmit(now);
        }
    }

    fn stall_probe_at(&self) -> Option<Nanos> {
        Some(self.stall.as_ref()?.probe_at)
    }

    /// Sends what little fits, or asks whether the window has opened (RFC 1122, 4.2.2.17).
    fn probe_window(&mut self, now: Nanos) {
        let room = self.peers_room().min(self.unsent.len());
        if room > 0 {
            self.stall = None;
            self.send(now, room);
        } else if let Some(stall) = &mut self.stall {
            stall.probes += 1;
            stall.probe_at = now + doubled(self.sender.round_trip.timeout(), stall.probes);
            self.probe(now, self.settings.retries);
        }
    }

    fn probe(&mut self, now: Nanos, most_unanswered: u32) {
        if self.unanswered_probes >= most_unanswered {
            self.abort(now, Some(ErrorKind::TimedOut), true);
            return;
        }
        self.unanswered_probes += 1;
        let drafts = self.pcb.probe();
        self.emit(now, drafts);
    }

    fn keep_alive_at(&self) -> Option<Nanos> {
        let period = self.keep_alive?;
        if self.is_shut_down || self.sender.flight.count() > 0 || self.has_more_to_send() {
            return None;
        }
        let silence = period.saturating_mul(i64::from(self.unanswered_probes) + 1);
        Some(self.last_heard_at.saturating_add(silence))
    }

    fn forget_at(&self) -> Option<Nanos> {
        match self.state() {
            State::TimeWait => Some(self.last_heard_at + LINGER),
            State::FinWait2 if self.is_released => Some(self.last_heard_at + LINGER),
            _ => None,
        }
    }
}
