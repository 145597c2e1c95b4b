//! Gives every joule of a power curve to one phase, or to start-up, a tail or other traffic.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wiretoll_phases::{Connection, OtherFrame, PerPhase};
use wiretoll_units::BasisMap;

use crate::timeline::Timeline;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    Meter,
    #[default]
    Model,
}

/// The `energy` object of the JSON.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Energy {
    pub source: Source,
    pub device: Option<String>,
    /// The trace's own time at the capture's first packet.
    pub offset_s: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub alignment: Option<crate::Alignment>,
    pub idle_w: Option<f64>,
    /// `net_j` and the idle draw over the same time.
    pub total_j: Option<f64>,
    pub net_j: f64,
    pub startup_j: f64,
    pub tail_j: f64,
    pub other_j: f64,
    pub battery_percent: Option<f64>,
    /// From the start of start-up to the end of the last tail, in the capture's time.
    pub start_s: f64,
    pub duration_s: f64,
    /// For a lab trial: how long the device would compute for its handshakes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub handshake_cpu_s: Option<f64>,
    /// For a model: the time in each radio state.
    #[serde(skip_serializing_if = "std::collections::BTreeMap::is_empty")]
    pub radio_s: std::collections::BTreeMap<crate::RadioState, f64>,
    /// The profile's figures that nobody measured.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub assumptions: Vec<String>,
    /// What the profile has no figure for, and was scaled from those that it has.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub extrapolated: Vec<String>,
    pub basis: BasisMap,
}

/// One connection's share of a curve.
pub(crate) struct Share {
    pub phases_j: PerPhase<f64>,
    pub messages_j: Vec<f64>,
}

/// Power above the idle draw, in the capture's time.
pub(crate) trait Curve {
    fn net_j(&self, from: f64, to: f64) -> f64;
    /// Whether it is fine enough to price each handshake message. A model prices whole phases.
    fn resolves_steps(&self) -> bool;
    /// Where the activity that leads up to `time` began, but not before `limit`.
    fn rise_before(&self, time: f64, limit: f64) -> f64;
    /// Where the draw is back at idle after `time`, but not after `limit`.
    fn rest_after(&self, time: f64, limit: f64) -> f64;
}

/// Returns the totals, and each connection's share.
pub(crate) fn account(
    curve: &impl Curve,
    connections: &[Timeline],
    others: &[OtherFrame],
) -> (Energy, Vec<Share>) {
    let mut others: Vec<f64> = others.iter().map(|frame| frame.at_s).collect();
    others.sort_by(f64::total_cmp);

    // Each edge changes how many connections are open; phase changes only mark a time.
    let lives = connections
        .iter()
        .flat_map(|connection| [(connection.start_s, 1), (connection.end_s(), -1)]);
    let steps = connections
        .iter()
        .filter(|_| curve.resolves_steps())
        .flat_map(|timeline| step_ends(timeline.connection));
    let mut edges: Vec<(f64, i32)> = lives
        .chain(
            connections
                .iter()
                .flat_map(|timeline| &timeline.spans)
                .map(|span| span.from_s)
                .chain(steps)
                .map(|time| (time, 0)),
        )
        .collect();
    edges.sort_by(|a, b| a.0.total_cmp(&b.0).then(b.1.cmp(&a.1)));

    let mut energy = Energy::default();
    let (mut open, mut before, mut share) = (0, f64::NEG_INFINITY, 0.0);
    let mut window = (f64::INFINITY, f64::NEG_INFINITY);
    let mut shares = Vec::with_capacity(edges.len());
    for (time, change) in edges.iter().copied().chain([(f64::INFINITY, 0)]) {
        if open > 0 {
            share += curve.net_j(before, time) / f64::from(open);
        } else if let Some((from, to)) = gap(curve, before, time, &others, &mut energy) {
            window = (window.0.min(from), window.1.max(to));
        }
        shares.push(share);
        (open, before) = (open + change, time);
    }

    let share_at = |time: f64| shares[edges.partition_point(|edge| edge.0 < time)];
    energy.net_j = energy.startup_j + energy.tail_j + energy.other_j;
    let mut all = Vec::new();
    for timeline in connections {
        let mut phases_j = PerPhase::<f64>::default();
        for span in &timeline.spans {
            phases_j[span.phase] =
                phases_j[span.phase] + share_at(span.to_s) - share_at(span.from_s);
        }
        for phase in wiretoll_phases::Phase::ALL {
            energy.net_j += phases_j[phase];
        }
        let mut messages_j = Vec::new();
        if curve.resolves_steps() {
            let mut from = timeline.connection.phases.handshake.start_s;
            for to in step_ends(timeline.connection) {
                messages_j.push(share_at(to) - share_at(from));
                from = to;
            }
        }
        all.push(Share { phases_j, messages_j });
    }
    if window.1 >= window.0 {
        (energy.start_s, energy.duration_s) = (window.0, window.1 - window.0);
    }
    (energy, all)
}

/// A handshake's steps each last from one message to the next, within the handshake phase.
fn step_ends(connection: &Connection) -> Vec<f64> {
    let (mut time, end) = (connection.phases.handshake.start_s, connection.phases.data.start_s);
    let advance = |message: &wiretoll_phases::Message| {
        time = message.at_s.min(end).max(time);
        time
    };
    connection.handshake.iter().flat_map(|handshake| &handshake.messages).map(advance).collect()
}

/// Splits the time between two connections, either of which may be missing, and returns the part
/// of it that was counted.
fn gap(
    curve: &impl Curve,
    from: f64,
    to: f64,
    others: &[f64],
    energy: &mut Energy,
) -> Option<(f64, f64)> {
    let inside = &others[others.partition_point(|time| *time <= from)..];
    let inside = &inside[..inside.partition_point(|time| *time < to)];
    let (first_other, last_other) = (inside.first().copied(), inside.last().copied());
    let mut counted_from = from;
    let mut tail_end = from;
    if from.is_finite() {
        tail_end = curve.rest_after(from, first_other.unwrap_or(to));
        energy.tail_j += curve.net_j(from, tail_end);
    }
    let mut counted_to = to;
    let rise = if to.is_finite() {
        let rise = curve.rise_before(to, last_other.unwrap_or(tail_end));
        energy.startup_j += curve.net_j(rise, to);
        rise
    } else {
        counted_to = last_other.map_or(tail_end, |last| curve.rest_after(last, to));
        counted_to
    };
    if !from.is_finite() {
        counted_from = first_other.map_or(rise, |first| curve.rise_before(first, from));
        tail_end = counted_from;
    }
    if !tail_end.is_finite() {
        return None;
    }
    energy.other_j += curve.net_j(tail_end, rise);
    Some((counted_from, counted_to))
}
