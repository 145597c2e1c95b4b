//! The stretches of a capture's time in which the device is surely busy.

use wiretoll_phases::{Connection, OtherFrame, Phase};

/// Runs are merged until there are no more than this, which bounds the cost of one evaluation.
const MAX_RUNS: usize = 1500;
/// A packet is taken to keep the radio busy for this long at least.
pub(crate) const PACKET_S: f64 = 0.001;
/// A longer silence ends a burst.
const BURST_GAP_S: f64 = 0.25;
/// A device does not come to rest in a shorter idle phase.
const SHORTEST_REST_S: f64 = 0.05;

/// A kind of time that has one mean power. It indexes a fit's sums.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Class(usize);

impl Class {
    pub const LEAD: Self = Self(0);
    pub const HOLD: Self = Self(1);
    pub const TAIL: Self = Self(2);
    pub const REST: Self = Self(3);
    /// Runs have the classes from here on: this one, or one for each phase.
    pub const RUN: Self = Self(4);
    pub const COUNT: usize = Self::RUN.index() + Phase::ALL.len();

    pub fn of_phase(phase: Phase) -> Self {
        Self(Self::RUN.index() + phase as usize)
    }

    pub const fn index(self) -> usize {
        self.0
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Run {
    pub from: f64,
    pub to: f64,
    pub class: Class,
}

pub(crate) fn packet_runs<'a>(
    connections: impl IntoIterator<Item = &'a Connection>,
    others: &[OtherFrame],
) -> Vec<Run> {
    let marks = connections.into_iter().flat_map(|connection| &connection.timeline);
    let times = marks.map(|mark| mark.at_s).chain(others.iter().map(|frame| frame.at_s));
    merged(times.map(|time| Run { from: time, to: time + PACKET_S, class: Class::RUN }).collect())
}

/// For a device that draws one power through each phase, between its packets too.
pub(crate) fn phase_runs(connections: &[Connection]) -> Vec<Run> {
    let runs = connections
        .iter()
        .flat_map(Connection::spans)
        .filter(|span| span.phase != Phase::Idle || span.to_s - span.from_s < SHORTEST_REST_S)
        .map(|span| Run { from: span.from_s, to: span.to_s, class: Class::of_phase(span.phase) });
    merged(runs.collect())
}

pub(crate) fn bursts(runs: &[Run]) -> impl Iterator<Item = &[Run]> {
    runs.chunk_by(|a, b| b.from - a.to < BURST_GAP_S)
}

/// Sorts the runs, ends their overlaps, and joins the closest until they are few enough.
fn merged(mut runs: Vec<Run>) -> Vec<Run> {
    runs.sort_by(|a, b| a.from.total_cmp(&b.from));
    let mut reach = 0.0;
    loop {
        runs.dedup_by(|next, kept| {
            let is_inside = next.to <= kept.to;
            let is_near = next.from <= kept.to + reach;
            let may_mix = next.class == kept.class || reach > 0.0;
            let joins = is_inside || (is_near && may_mix);
            if joins {
                kept.to = kept.to.max(next.to);
            } else {
                next.from = next.from.max(kept.to);
            }
            joins
        });
        if runs.len() <= MAX_RUNS {
            return runs;
        }
        reach = (reach * 1.5).max(PACKET_S);
    }
}
