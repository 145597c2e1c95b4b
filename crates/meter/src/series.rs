//! Integrates timed samples into a bounded list of running totals.

use wiretoll_units::show;

use super::{Problem, Trace, WallClock};

const MAX_MARKS: usize = 1 << 20;
const FEW_BINS: usize = 1 << 16;
/// A step this many times the usual one is a gap.
const GAP_STEPS: f64 = 5.0;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Sample {
    pub watts: f64,
    /// Zero where the trace has only power.
    pub amps: f64,
    pub marker: bool,
}

/// A timed sample with no marker.
#[derive(Clone, Copy)]
pub(super) struct Reading {
    pub time: f64,
    pub watts: f64,
    pub amps: f64,
}

impl Reading {
    pub fn sample(self) -> Sample {
        Sample { watts: self.watts, amps: self.amps, marker: false }
    }
}

/// The running totals at the end of some samples, and their peaks.
#[derive(Clone, Copy, Debug, Default)]
pub struct Bin {
    pub end: f64,
    pub joules: f64,
    pub coulombs: f64,
    pub peak_w: f32,
    pub peak_a: f32,
}

impl Bin {
    /// Adds the trapezoid between two samples.
    #[inline]
    fn advance(&mut self, time: f64, step: f64, before: Sample, sample: Sample) {
        // Cheaper than `max`, which also looks for values that are no number.
        let higher = |peak: f32, value: f32| if peak > value { peak } else { value };
        self.joules += 0.5 * (before.watts + sample.watts) * step;
        self.coulombs += 0.5 * (before.amps + sample.amps) * step;
        self.peak_w = higher(self.peak_w, sample.watts as f32);
        self.peak_a = higher(self.peak_a, sample.amps as f32);
        self.end = time;
    }
    fn absorb(self, later: Self) -> Self {
        Self {
            peak_w: self.peak_w.max(later.peak_w),
            peak_a: self.peak_a.max(later.peak_a),
            ..later
        }
    }
}

#[derive(Default)]
pub(crate) struct Series {
    bins: Vec<Bin>,
    resolution: usize,
    /// How many samples make a bin, and how many the open one has.
    stride: u64,
    filled: u64,
    open: Bin,
    previous: Sample,
    samples: u64,
    marks: Option<Vec<(f64, f64)>>,
    /// How many gaps there are, their total length, and the first one's start.
    gaps: (u64, f64, f64),
    /// The usual time between samples, which the reader must set for gaps to be found.
    pub step: f64,
    pub has_current: bool,
    pub wall_clock: Option<WallClock>,
    pub warnings: Vec<String>,
}

impl Series {
    pub fn new(resolution: usize, has_marker: bool) -> Self {
        Self {
            resolution,
            stride: 1,
            step: f64::INFINITY,
            has_current: true,
            marks: has_marker.then(Vec::new),
            ..Self::default()
        }
    }

    /// Times must not decrease.
    #[inline]
    pub fn push(&mut self, time: f64, sample: Sample) {
        let before = std::mem::replace(&mut self.previous, sample);
        self.samples += 1;
        if self.samples == 1 {
            self.open = Bin {
                end: time,
                peak_w: sample.watts as f32,
                peak_a: sample.amps as f32,
                ..Bin::default()
            };
            self.bins.push(self.open);
        } else {
            self.integrate(time, before, sample);
        }
        if let Some(marks) = self.marks.as_mut().filter(|_| sample.marker || before.marker) {
            if !before.marker && marks.len() < MAX_MARKS {
                marks.push((time, time));
            }
            marks.last_mut().into_iter().for_each(|mark| mark.1 = time);
        }
    }

    /// Does what [`Self::push`] does, more quickly, up to the first gap or step back in time.
    /// Returns how many readings that were.
    pub(super) fn extend(&mut self, readings: &[Reading]) -> usize {
        if self.samples == 0 || self.marks.is_some() {
            return 0;
        }
        let (mut open, mut before, mut taken) = (self.open, self.previous, 0);
        let (usual, mut room) = (0.0..=GAP_STEPS * self.step, self.stride - self.filled);
        for reading in readings {
            let step = reading.time - open.end;
            if !usual.contains(&step) {
                break;
            }
            open.advance(reading.time, step, before, reading.sample());
            (before, taken, room) = (reading.sample(), taken + 1, room - 1);
            if room == 0 {
                self.open = open;
                self.close_bin();
                (open, room) = (self.open, self.stride);
            }
        }
        (self.open, self.previous, self.filled) = (open, before, self.stride - room);
        self.samples += taken as u64;
        taken
    }

    #[inline]
    fn integrate(&mut self, time: f64, before: Sample, sample: Sample) {
        let mut step = time - self.open.end;
        if step > GAP_STEPS * self.step {
            // A spike beside a gap must not be drawn across it, so the lower side fills it.
            let (missing, lower) = (
                step - self.step,
                if before.watts.abs() < sample.watts.abs() { before } else { sample },
            );
            self.gaps = (
                self.gaps.0 + 1,
                self.gaps.1 + missing,
                if self.gaps.0 == 0 { self.open.end } else { self.gaps.2 },
            );
            self.open.joules += lower.watts * missing;
            self.open.coulombs += lower.amps * missing;
            step = self.step;
        }
        self.open.advance(time, step, before, sample);
        self.filled += 1;
        if self.filled == self.stride {
            self.close_bin();
        }
    }

    fn close_bin(&mut self) {
        // Doubling would hold the old bins and the new at once.
        if self.bins.len() == FEW_BINS {
            self.bins.reserve_exact(self.resolution.saturating_sub(FEW_BINS) + 2);
        }
        self.bins.push(self.open);
        (self.filled, self.open.peak_w, self.open.peak_a) = (0, f32::MIN, f32::MIN);
        if self.bins.len() >= self.resolution - 1 && self.bins.len() % 2 == 1 {
            let pairs = self.bins.len() / 2;
            for pair in 1..=pairs {
                self.bins[pair] = self.bins[2 * pair - 1].absorb(self.bins[2 * pair]);
            }
            self.bins.truncate(pairs + 1);
            self.stride *= 2;
        }
    }

    pub fn finish(mut self, format: &'static str, threads: usize) -> Result<Trace, Problem> {
        if self.filled > 0 {
            self.bins.push(self.open);
        }
        let duration = self.bins.first().map_or(0.0, |first| self.open.end - first.end);
        if self.samples < 2 || duration <= 0.0 {
            return Err("it has fewer than two samples at different times; export more of it, or add --sample-rate".into());
        }
        if !self.open.joules.is_finite() || duration > 1e10 {
            return Err("its times or values are astronomical; check their units, and set them with --column NAME=UNIT".into());
        }
        if let (count @ 1.., missing, first) = self.gaps {
            let (gaps, share) = (show::counted(count, "gap"), show::share(missing, duration));
            let first = show::significant(first);
            self.warnings.push(format!("samples are missing in {gaps}, {} in all ({share} of the trace), the first at {first} s; each is filled with the lower of its two sides", show::seconds(missing)));
        }
        if self.open.joules < 0.0 {
            self.warnings.push("the mean power is negative; swap the meter's leads, or flip the sign with a unit like --column NAME=-mA".into());
        }
        let Self { bins, samples, warnings, has_current, wall_clock, marks, .. } = self;
        Ok(Trace { format, samples, warnings, bins, has_current, wall_clock, marks, threads })
    }
}
