//! Gives every joule of a power curve to one phase, or to start-up, a tail or other traffic.

use std::ops::Range;

use wiretoll_phases::{PerPhase, Phase};

use crate::slots::{Bound, Slot, message_edges};
use crate::timeline::{Timeline, growth_by_phase};
use crate::totals::Energy;

/// Power above the idle draw, in the capture's time.
pub(crate) trait Curve {
    fn net_j(&self, from: f64, to: f64) -> f64;
    /// The time in which all of its energy is the device's traffic's, if that is known.
    fn known_span(&self) -> Option<Range<f64>> {
        None
    }
    /// Where the activity that leads up to `time` began, but not before `limit`.
    fn rise_before(&self, time: f64, limit: f64) -> f64;
    /// Where the draw is back at idle after `time`, but not after `limit`.
    fn rest_after(&self, time: f64, limit: f64) -> f64;
}

/// One connection's share of a curve.
pub(crate) struct Share {
    pub phases_j: PerPhase<f64>,
    pub messages_j: Vec<f64>,
}

impl Share {
    /// `joules_until` is what a connection would have been given if it had always been open. A
    /// meter is fine enough to price each handshake message, and a model prices whole phases.
    pub fn of(timeline: &Timeline, with_messages: bool, joules_until: impl Fn(f64) -> f64) -> Self {
        let mut messages_j = Vec::new();
        if with_messages {
            for [from_s, to_s] in message_edges(timeline.connection).array_windows() {
                messages_j.push(joules_until(*to_s) - joules_until(*from_s));
            }
        }
        Self { phases_j: growth_by_phase(&timeline.spans, joules_until), messages_j }
    }
}

/// The sums, and each connection's share.
pub(crate) fn account(
    curve: &impl Curve,
    slots: &[Slot],
    timelines: &[Timeline],
) -> (Sums, Vec<Share>) {
    let mut sums = Sums::default();
    let mut running_j = Vec::with_capacity(slots.len());
    for slot in slots {
        sums.add(curve, slot);
        running_j.push(sums.each_j);
    }
    let joules_until = |time_s: f64| running_j[slots.partition_point(|slot| slot.to_s < time_s)];
    let shares =
        timelines.iter().map(|timeline| Share::of(timeline, false, joules_until)).collect();
    (sums, shares)
}

/// The energy of the slots so far. Connections that are open together share alike.
pub(crate) struct Sums {
    pub phases_j: PerPhase<f64>,
    /// What a connection would have been given if it had always been open.
    pub each_j: f64,
    startup_j: f64,
    tail_j: f64,
    other_j: f64,
    /// The earliest and the latest time that was counted.
    first_s: f64,
    last_s: f64,
}

impl Default for Sums {
    fn default() -> Self {
        Self {
            phases_j: PerPhase::default(),
            each_j: 0.0,
            startup_j: 0.0,
            tail_j: 0.0,
            other_j: 0.0,
            first_s: f64::INFINITY,
            last_s: f64::NEG_INFINITY,
        }
    }
}

impl Sums {
    pub fn of(curve: &impl Curve, slots: &[Slot]) -> Self {
        let mut sums = Self::default();
        for slot in slots {
            sums.add(curve, slot);
        }
        sums
    }

    #[inline]
    pub fn add(&mut self, curve: &impl Curve, slot: &Slot) {
        let open = slot.connections();
        if open <= 0 {
            return self.add_gap(curve, slot);
        }
        let each_j = curve.net_j(slot.from_s, slot.to_s) / f64::from(open);
        self.each_j += each_j;
        for phase in Phase::ALL {
            self.phases_j[phase] += each_j * f64::from(slot.open[phase]);
        }
    }

    /// Splits a time without connections into a tail, other traffic and a start-up. Before the
    /// first frame and after the last, only that frame's own activity counts.
    fn add_gap(&mut self, curve: &impl Curve, slot: &Slot) {
        let Slot { from_s: from, to_s: to, after, before, .. } = *slot;
        if after == Bound::Nothing && before == Bound::Nothing {
            // A modem may do nothing but get onto its network.
            if let Some(span) = curve.known_span() {
                self.startup_j += curve.net_j(span.start, span.end);
                self.first_s = span.start;
                self.last_s = span.end;
            }
            return;
        }
        let mut other_from = from;
        if after == Bound::Connection {
            other_from = curve.rest_after(from, to);
            self.tail_j += curve.net_j(from, other_from);
        }
        let other_to = match (after, before) {
            (_, Bound::Connection) => curve.rise_before(to, other_from),
            (_, Bound::Other) => to,
            (Bound::Other, Bound::Nothing) => curve.rest_after(from, to),
            (_, Bound::Nothing) => other_from,
        };
        if before == Bound::Connection {
            self.startup_j += curve.net_j(other_to, to);
        }
        if after == Bound::Nothing {
            other_from =
                if before == Bound::Other { curve.rise_before(to, from) } else { other_to };
        }
        self.other_j += curve.net_j(other_from, other_to);
        self.first_s = self.first_s.min(if after == Bound::Nothing { other_from } else { from });
        self.last_s = self.last_s.max(if before == Bound::Nothing { other_to } else { to });
    }

    pub fn totals(&self) -> Energy {
        let connections_j: f64 = Phase::ALL.iter().map(|phase| self.phases_j[*phase]).sum();
        let mut energy = Energy {
            net_j: self.startup_j + self.tail_j + self.other_j + connections_j,
            startup_j: self.startup_j,
            tail_j: self.tail_j,
            other_j: self.other_j,
            ..Energy::default()
        };
        if self.last_s >= self.first_s {
            energy.start_s = self.first_s;
            energy.duration_s = self.last_s - self.first_s;
        }
        energy
    }
}
