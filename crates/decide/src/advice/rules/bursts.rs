//! Packets that wake a radio together.

use wiretoll_device::Profile;
use wiretoll_energy::{Timeline, radio_j};
use wiretoll_phases::{BURST_GAP_S, Mark, OtherFrame, Side};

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

/// The median time from one's start to the next's. It is above zero.
pub fn period_s(bursts: &[Burst]) -> Option<f64> {
    let gaps_s = bursts.windows(2).map(|pair| pair[1].start_s() - pair[0].start_s());
    // Where the capture's clock steps back, the gap says nothing of the period.
    median(gaps_s.filter(|gap_s| *gap_s > 0.0))
}

/// What a radio saves if only some of the frames wake it.
pub struct RadioSaving<'a> {
    captured: Vec<Timeline<'a>>,
    kept: Vec<Timeline<'a>>,
    others: &'a [OtherFrame],
}

impl<'a> RadioSaving<'a> {
    /// `is_kept` is also given the index of the frame's connection.
    pub fn new(evidence: &Evidence<'a>, is_kept: impl Fn(usize, &Mark) -> bool) -> Self {
        let mut captured = Vec::new();
        let mut kept = Vec::new();
        for (index, priced) in evidence.connections.iter().enumerate() {
            // A model leaves another host's connection without a price.
            if priced.price.is_some() || evidence.model().is_none() {
                captured.push(Timeline::as_captured(priced));
                kept.push(Timeline::as_captured(priced).keeping(|mark| is_kept(index, mark)));
            }
        }
        Self { captured, kept, others: evidence.others }
    }

    pub fn joules(&self, profile: &Profile) -> f64 {
        radio_j(profile, &self.captured, self.others) - radio_j(profile, &self.kept, self.others)
    }
}
