//! A trace that has been read, and the energy between any two of its times.

use crate::long::Detail;
use crate::read_as::ReadAs;

/// The running totals at the end of some samples, and their peaks.
#[derive(Clone, Copy, Debug, Default)]
pub struct Bin {
    pub end: f64,
    pub joules: f64,
    pub coulombs: f64,
    pub peak_w: f32,
    pub peak_a: f32,
}

/// A stretch of a trace's time.
#[derive(Clone, Copy, Debug, Default)]
pub struct Span {
    pub from: f64,
    pub to: f64,
}

impl Span {
    pub fn duration(self) -> f64 {
        self.to - self.from
    }
}

/// When a trace's time 0 was, in seconds since 1970.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct WallClock {
    pub epoch_s: f64,
    /// The file names no zone, so that `epoch_s` is off by some quarter hours.
    pub is_local: bool,
}

pub(crate) const DAY_S: f64 = 86_400.0;

impl WallClock {
    /// A meter with no clock starts at its firmware's epoch: 1970, 2000, or for Joulescope 2018.
    pub(crate) fn plausible(epoch_s: f64, is_local: bool) -> Option<Self> {
        const YEAR_2001: f64 = 978_307_200.0;
        const YEAR_2018: f64 = 1_514_764_800.0;
        let is_start_of_2018 = (-0.5 * DAY_S..2.0 * DAY_S).contains(&(epoch_s - YEAR_2018));
        if epoch_s > YEAR_2001 && !is_start_of_2018 {
            Some(Self { epoch_s, is_local })
        } else {
            None
        }
    }
}

pub struct Trace {
    pub format: &'static str,
    pub samples: u64,
    pub read_as: ReadAs,
    /// What was mended in it, and what is doubtful.
    pub warnings: Vec<String>,
    /// Its first entry only marks the start.
    pub bins: Vec<Bin>,
    pub has_current: bool,
    pub wall_clock: Option<WallClock>,
    /// The times during which the marker was high, if one was asked for.
    pub marks: Option<Vec<Span>>,
    /// How many threads may work on it.
    pub threads: usize,
    /// Only for a trace whose bins are too coarse to time a wake-up.
    pub(crate) detail: Option<Detail>,
    /// The running totals at the edges of its marks, or else of the excursions in `detail`.
    pub(crate) edges: Vec<Bin>,
}

impl Trace {
    /// Enough for wake-ups: 32 MB.
    pub const COARSE: usize = 1 << 20;
    /// Enough to time an hour's phases to a millisecond or two: 128 MB.
    pub const FINE: usize = 4 << 20;

    #[inline]
    pub fn start(&self) -> f64 {
        self.bins[0].end
    }

    #[inline]
    pub fn end(&self) -> f64 {
        self.bins[self.bins.len() - 1].end
    }

    /// The mean length of a bin.
    #[inline]
    pub fn step(&self) -> f64 {
        (self.end() - self.start()) / (self.bins.len() - 1) as f64
    }

    #[inline]
    pub fn joules(&self, from: f64, to: f64) -> f64 {
        totals_at(&self.bins, to).joules - totals_at(&self.bins, from).joules
    }

    #[inline]
    pub fn coulombs(&self, from: f64, to: f64) -> Option<f64> {
        if !self.has_current {
            return None;
        }
        Some(totals_at(&self.bins, to).coulombs - totals_at(&self.bins, from).coulombs)
    }

    pub fn mean_volts(&self) -> Option<f64> {
        let coulombs = self.coulombs(self.start(), self.end())?;
        let volts = self.joules(self.start(), self.end()) / coulombs;
        if volts > 0.0 { Some(volts) } else { None }
    }

    /// The bins that overlap this time.
    #[inline]
    pub fn between(&self, from: f64, to: f64) -> &[Bin] {
        let first = self.bins.partition_point(|bin| bin.end <= from).max(1);
        let last = self.bins.partition_point(|bin| bin.end < to).min(self.bins.len() - 1);
        self.bins.get(first..=last).unwrap_or_default()
    }

    /// The running totals, exactly so at the edge of a mark or a wake-up.
    pub(crate) fn totals_at_edge(&self, time: f64) -> Bin {
        match self.edges.binary_search_by(|edge| edge.end.total_cmp(&time)) {
            Ok(index) => self.edges[index],
            Err(_) => totals_at(&self.bins, time),
        }
    }

    /// The length of the bins by which its wake-ups were timed.
    pub(crate) fn finest_step(&self) -> f64 {
        self.detail.as_ref().map_or(self.step(), |detail| detail.step_s)
    }

    /// The running energy at `count + 1` evenly spaced times from the start to the end.
    pub fn resampled(&self, count: usize) -> Vec<f64> {
        resampled(&self.bins, count)
    }
}

/// The running totals at any time. They grow evenly within a bin.
#[inline]
pub(crate) fn totals_at(bins: &[Bin], time: f64) -> Bin {
    // Most traces are evenly spaced, which saves the search.
    let last = bins.len() - 1;
    let step = (bins[last].end - bins[0].end) / last as f64;
    let guess = (((time - bins[0].end) / step).ceil() as usize).clamp(1, last);
    let index = if bins[guess - 1].end < time && time <= bins[guess].end {
        guess
    } else {
        bins.partition_point(|bin| bin.end < time).clamp(1, last)
    };
    let before = &bins[index - 1];
    let bin = &bins[index];
    let share = if bin.end > before.end {
        ((time - before.end) / (bin.end - before.end)).clamp(0.0, 1.0)
    } else {
        1.0
    };
    Bin {
        end: time,
        joules: before.joules + (bin.joules - before.joules) * share,
        coulombs: before.coulombs + (bin.coulombs - before.coulombs) * share,
        ..*bin
    }
}

pub(crate) fn resampled(bins: &[Bin], count: usize) -> Vec<f64> {
    let start = bins[0].end;
    let step = (bins[bins.len() - 1].end - start) / count as f64;
    let mut joules = Vec::with_capacity(count + 1);
    let mut index = 1;
    for point in 0..=count {
        let time = start + step * point as f64;
        while index + 1 < bins.len() && bins[index].end < time {
            index += 1;
        }
        let before = &bins[index - 1];
        let bin = &bins[index];
        let length = (bin.end - before.end).max(f64::MIN_POSITIVE);
        let share_to_come = ((bin.end - time) / length).clamp(0.0, 1.0);
        joules.push(bin.joules - (bin.joules - before.joules) * share_to_come);
    }
    joules
}
