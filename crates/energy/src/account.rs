//! Gives every joule of a power curve to one phase, or to start-up, a tail or other traffic.

use std::ops::Range;

use wiretoll_phases::{Connection, OtherFrame, PerPhase, Phase};

use crate::timeline::{Timeline, growth_by_phase};
use crate::totals::Energy;

/// Power above the idle draw, in the capture's time.
pub(crate) trait Curve {
    fn net_j(&self, from: f64, to: f64) -> f64;
    /// Whether it is fine enough to price each handshake message. A model prices whole phases.
    fn resolves_messages(&self) -> bool;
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

/// A moment at which a connection opens or closes, or at which its share must be known.
#[derive(Clone, Copy)]
struct Edge {
    at_s: f64,
    /// How the number of open connections changes.
    opened: i32,
}

/// Returns the totals, and each connection's share. Connections that are open together share alike.
pub(crate) fn account(
    curve: &impl Curve,
    timelines: &[Timeline],
    others: &[OtherFrame],
) -> (Energy, Vec<Share>) {
    let edges = edges(timelines, curve.resolves_messages());
    let mut gaps = Gaps::new(others);
    // At each edge: what a connection would have been given if it had always been open.
    let mut running_j = Vec::with_capacity(edges.len() + 1);
    let mut sum_j = 0.0;
    let mut open = 0;
    let mut before_s = f64::NEG_INFINITY;
    for edge in edges.iter().chain(&[Edge { at_s: f64::INFINITY, opened: 0 }]) {
        if open > 0 {
            sum_j += curve.net_j(before_s, edge.at_s) / f64::from(open);
        } else {
            gaps.add(curve, before_s, edge.at_s);
        }
        running_j.push(sum_j);
        open += edge.opened;
        before_s = edge.at_s;
    }

    let joules_until = |time: f64| running_j[edges.partition_point(|edge| edge.at_s < time)];
    let mut energy = gaps.totals();
    let mut shares = Vec::with_capacity(timelines.len());
    for timeline in timelines {
        let phases_j = growth_by_phase(&timeline.spans, joules_until);
        for phase in Phase::ALL {
            energy.net_j += phases_j[phase];
        }
        let mut messages_j = Vec::new();
        if curve.resolves_messages() {
            let mut from_s = timeline.connection.phases.handshake.start_s;
            for to_s in message_ends(timeline.connection) {
                messages_j.push(joules_until(to_s) - joules_until(from_s));
                from_s = to_s;
            }
        }
        shares.push(Share { phases_j, messages_j });
    }
    (energy, shares)
}

/// In the order of their times, and at one time with the openings first.
fn edges(timelines: &[Timeline], with_messages: bool) -> Vec<Edge> {
    let mut edges = Vec::new();
    let moment = |at_s: f64| Edge { at_s, opened: 0 };
    for timeline in timelines {
        edges.push(Edge { at_s: timeline.start_s, opened: 1 });
        edges.push(Edge { at_s: timeline.end_s(), opened: -1 });
        edges.extend(timeline.spans.iter().map(|span| moment(span.from_s)));
        if with_messages {
            edges.extend(message_ends(timeline.connection).into_iter().map(moment));
        }
    }
    edges.sort_by(|a, b| a.at_s.total_cmp(&b.at_s).then(b.opened.cmp(&a.opened)));
    edges
}

/// A message's time lasts from the one before to itself, within the handshake phase.
fn message_ends(connection: &Connection) -> Vec<f64> {
    let Some(handshake) = &connection.handshake else { return Vec::new() };
    let handshake_end_s = connection.phases.data.start_s;
    let mut latest_s = connection.phases.handshake.start_s;
    let mut ends = Vec::new();
    for message in &handshake.messages {
        latest_s = message.at_s.min(handshake_end_s).max(latest_s);
        ends.push(latest_s);
    }
    ends
}

/// The energy of the times in which no connection is open.
#[derive(Clone)]
pub(crate) struct Gaps {
    /// When the frames outside connections came, in order.
    others_s: Vec<f64>,
    startup_j: f64,
    tail_j: f64,
    other_j: f64,
    /// The earliest and the latest time that was counted.
    first_s: f64,
    last_s: f64,
}

impl Gaps {
    pub fn new(others: &[OtherFrame]) -> Self {
        let mut others_s: Vec<f64> = others.iter().map(|frame| frame.at_s).collect();
        others_s.sort_by(f64::total_cmp);
        Self {
            others_s,
            startup_j: 0.0,
            tail_j: 0.0,
            other_j: 0.0,
            first_s: f64::INFINITY,
            last_s: f64::NEG_INFINITY,
        }
    }

    /// Splits a gap into a tail, other traffic and a start-up. `from` is infinite before the first
    /// connection, and `to` after the last. There only the other frames' activity counts.
    pub fn add(&mut self, curve: &impl Curve, from: f64, to: f64) {
        let inside = strictly_between(&self.others_s, from, to);
        let first_other = inside.first().copied();
        let last_other = inside.last().copied();

        let mut other_from = from;
        if from.is_finite() {
            other_from = curve.rest_after(from, first_other.unwrap_or(to));
            self.tail_j += curve.net_j(from, other_from);
        }
        let other_to;
        if to.is_finite() {
            other_to = curve.rise_before(to, last_other.unwrap_or(other_from));
            self.startup_j += curve.net_j(other_to, to);
        } else {
            other_to = last_other.map_or(other_from, |last| curve.rest_after(last, to));
        }
        if !from.is_finite() {
            other_from = first_other.map_or(other_to, |first| curve.rise_before(first, from));
        }
        let is_capture_empty = !other_from.is_finite();
        if is_capture_empty {
            // A modem may do nothing but get onto its network.
            if let Some(span) = curve.known_span() {
                self.startup_j += curve.net_j(span.start, span.end);
                self.first_s = span.start;
                self.last_s = span.end;
            }
            return;
        }
        self.other_j += curve.net_j(other_from, other_to);
        self.first_s = self.first_s.min(if from.is_finite() { from } else { other_from });
        self.last_s = self.last_s.max(if to.is_finite() { to } else { other_to });
    }

    /// Without the connections' own energy.
    pub fn totals(self) -> Energy {
        let mut energy = Energy {
            net_j: self.startup_j + self.tail_j + self.other_j,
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

pub(crate) fn strictly_between(sorted: &[f64], from: f64, to: f64) -> &[f64] {
    let later = &sorted[sorted.partition_point(|time| *time <= from)..];
    &later[..later.partition_point(|time| *time < to)]
}
