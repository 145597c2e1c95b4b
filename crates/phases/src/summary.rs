//! The totals of a whole capture.

use std::collections::BTreeMap;

use wiretoll_capture::{Nanos, Other};
use wiretoll_units::show;

use crate::{BurstTally, Cause, Doubt};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tally {
    pub frames: u64,
    pub bytes: u64,
}

impl Tally {
    #[inline]
    pub(crate) fn add(&mut self, frames: u64, bytes: u64) {
        self.frames += frames;
        self.bytes += bytes;
    }
}

/// A frame that is in no connection.
#[derive(Clone, Copy, Debug)]
pub struct OtherFrame {
    pub at_s: f64,
    pub bytes: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Summary {
    pub all: Tally,
    pub duration_s: f64,
    /// The first packet's stamp, in nanoseconds since the Unix epoch.
    pub started: Option<Nanos>,
    pub other: BTreeMap<Other, Tally>,
    pub bursts: BTreeMap<Cause, BurstTally>,
    /// How many connections raised each doubt.
    pub doubts: BTreeMap<Doubt, u64>,
    /// With [`crate::Options::timeline`]: the frames on the device's link outside connections.
    pub timeline: Vec<OtherFrame>,
    /// How often a frame was stamped over a second before the one ahead of it.
    pub steps_back: u64,
}

impl Summary {
    pub fn other_bytes(&self) -> u64 {
        self.other.values().map(|tally| tally.bytes).sum()
    }

    pub fn is_filtered(&self) -> bool {
        self.other.contains_key(&Other::Filtered)
    }

    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        for (what, tally) in &self.other {
            if matches!(what, Other::Arp | Other::Icmp | Other::LinkControl | Other::Filtered) {
                continue;
            }
            let frames = show::counted(tally.frames, "frame");
            let bytes = show::bytes(tally.bytes);
            warnings.push(format!("{frames} ({bytes}) went to other_bytes: {what}"));
        }
        for (doubt, count) in &self.doubts {
            warnings.push(format!("{} {}", show::counted(*count, "connection"), doubt.warning()));
        }
        if self.steps_back > 0 {
            let times = show::counted(self.steps_back, "time");
            warnings.push(format!(
                "the capture's clock stepped back by over a second {times}, so durations there \
                 are doubtful; if files were merged, sort them with reordercap"
            ));
        }
        warnings
    }
}
