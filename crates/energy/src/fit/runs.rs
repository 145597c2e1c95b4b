//! The stretches of a capture's time in which the device is surely busy.

use std::io;

use wiretoll_phases::{Connection, OtherFrame, Phase};

use crate::stream::Marks;

/// Runs are merged until there are no more than this, which bounds the cost of one evaluation.
const MAX_RUNS: usize = 1500;
/// While they are gathered, so many may wait. Half of them are merged away at a time.
const MAX_GATHERED: usize = 1 << 18;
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

/// Runs as they come, in any order.
#[derive(Clone, Default)]
pub(crate) struct Runs {
    list: Vec<Run>,
    /// The longest gap that has been closed.
    reach: f64,
}

/// When a capture's device is busy: all that alignment needs to know of it.
#[derive(Clone, Default)]
pub struct Outline {
    pub(crate) packets: Runs,
    /// For a device that draws one power through each phase, between its packets too.
    pub(crate) phases: Runs,
}

impl Outline {
    /// For connections that have all their packets.
    pub(crate) fn of(connections: &[Connection], others: &[OtherFrame]) -> Self {
        let mut outline = Self::default();
        for connection in connections {
            outline.add_phases(connection);
        }
        let marks = connections.iter().flat_map(|connection| &connection.timeline);
        for at_s in marks.map(|mark| mark.at_s).chain(others.iter().map(|frame| frame.at_s)) {
            outline.add_packet(at_s);
        }
        outline
    }

    pub fn add(&mut self, marks: Marks) -> io::Result<()> {
        self.add_phases(marks.connection);
        marks.for_each(|mark| {
            self.add_packet(mark.at_s);
            Ok(())
        })
    }

    pub fn add_packet(&mut self, at_s: f64) {
        self.packets.add_packet(at_s);
    }

    fn add_phases(&mut self, connection: &Connection) {
        for span in connection.spans() {
            if span.phase != Phase::Idle || span.to_s - span.from_s < SHORTEST_REST_S {
                let class = Class::of_phase(span.phase);
                self.phases.add(Run { from: span.from_s, to: span.to_s, class });
            }
        }
    }
}

pub(crate) fn bursts(runs: &[Run]) -> impl Iterator<Item = &[Run]> {
    runs.chunk_by(|a, b| b.from - a.to < BURST_GAP_S)
}

impl Runs {
    pub fn add_packet(&mut self, at_s: f64) {
        self.add(Run { from: at_s, to: at_s + PACKET_S, class: Class::RUN });
    }

    fn add(&mut self, run: Run) {
        self.list.push(run);
        if self.list.len() == MAX_GATHERED {
            self.merge(MAX_GATHERED / 2);
        }
    }

    /// In order, and few enough to fit with.
    pub fn finish(mut self) -> Vec<Run> {
        self.merge(MAX_RUNS);
        self.list
    }

    /// Sorts the runs, ends their overlaps, and joins the closest until there are at most `most`.
    fn merge(&mut self, most: usize) {
        self.list.sort_by(|a, b| a.from.total_cmp(&b.from));
        loop {
            let reach = self.reach;
            self.list.dedup_by(|next, kept| {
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
            if self.list.len() <= most {
                return;
            }
            self.reach = (reach * 1.5).max(PACKET_S);
        }
    }
}
