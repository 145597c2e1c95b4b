//! Packets that wake a radio together.

use wiretoll_device::Profile;
use wiretoll_energy::{Timeline, radio_j};
use wiretoll_phases::{BURST_GAP_S, Mark, Side};

use crate::advice::evidence::Evidence;
use crate::stats::median;

/// Fewer occurrences are no habit.
pub const HABIT: usize = 3;

#[derive(Clone, Copy)]
pub struct Burst<'a> {
    /// Never empty.
    pub marks: &'a [Mark],
}

impl Burst<'_> {
    pub fn start_s(self) -> f64 {
        self.marks[0].at_s
    }

    pub fn end_s(self) -> f64 {
        self.marks[self.marks.len() - 1].at_s
    }

    pub fn duration_s(self) -> f64 {
        self.end_s() - self.start_s()
    }

    pub fn begun_by(self) -> Side {
        self.marks[0].from
    }

    pub fn bytes(self) -> f64 {
        self.marks.iter().map(|mark| f64::from(mark.bytes)).sum()
    }
}

pub fn bursts(marks: &[Mark]) -> impl Iterator<Item = Burst<'_>> {
    marks.chunk_by(|a, b| b.at_s - a.at_s <= BURST_GAP_S).map(|marks| Burst { marks })
}

/// The median time from one's start to the next's.
pub fn period_s(bursts: &[Burst]) -> Option<f64> {
    median(bursts.windows(2).map(|pair| pair[1].start_s() - pair[0].start_s()))
}

/// What the radio saves if only the frames that `is_kept` wake it. That is also given the index of
/// the frame's connection.
pub fn radio_saving_j(
    evidence: &Evidence,
    profile: &Profile,
    is_kept: impl Fn(usize, &Mark) -> bool,
) -> f64 {
    let connections = evidence.connections.iter();
    let captured: Vec<_> = connections.map(|priced| Timeline::as_captured(priced)).collect();
    let before_j = radio_j(profile, &captured, evidence.others);
    let mut kept = Vec::new();
    for (index, timeline) in captured.into_iter().enumerate() {
        kept.push(timeline.keeping(|mark| is_kept(index, mark)));
    }
    before_j - radio_j(profile, &kept, evidence.others)
}
