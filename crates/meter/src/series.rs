//! Integrates timed samples into a bounded list of running totals.

use wiretoll_units::show;

use crate::error::Problem;
use crate::trace::{Bin, Span, Trace, WallClock};

/// No device that wiretoll is for draws this much, while an overflowed reading does.
pub(crate) const LARGEST_AMPS: f64 = 1000.0;
const LONGEST_TRACE_S: f64 = 1e10;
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
pub(crate) struct Reading {
    pub time: f64,
    pub watts: f64,
    pub amps: f64,
}

impl Reading {
    #[inline]
    pub fn sample(self) -> Sample {
        Sample { watts: self.watts, amps: self.amps, marker: false }
    }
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

/// The times for which samples are missing.
#[derive(Default)]
struct Gaps {
    count: u64,
    total_s: f64,
    first_at_s: f64,
}

impl Gaps {
    fn add(&mut self, at_s: f64, length_s: f64) {
        if self.count == 0 {
            self.first_at_s = at_s;
        }
        self.count += 1;
        self.total_s += length_s;
    }

    fn warning(&self, trace_s: f64) -> String {
        format!(
            "samples are missing in {}, {} in all ({} of the trace), the first at {} s; each is \
             filled with the lower of its two sides",
            show::counted(self.count, "gap"),
            show::seconds(self.total_s),
            show::share(self.total_s, trace_s),
            show::significant(self.first_at_s),
        )
    }
}

#[derive(Default)]
pub(crate) struct Series {
    bins: Vec<Bin>,
    resolution: usize,
    /// How many samples make a bin.
    stride: u64,
    open: Bin,
    /// How many samples the open bin has.
    filled: u64,
    previous: Sample,
    samples: u64,
    marks: Option<Vec<Span>>,
    gaps: Gaps,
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
            marks: if has_marker { Some(Vec::new()) } else { None },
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
        if let Some(marks) = &mut self.marks
            && (sample.marker || before.marker)
        {
            if !before.marker && marks.len() < MAX_MARKS {
                marks.push(Span { from: time, to: time });
            } else if let Some(mark) = marks.last_mut() {
                mark.to = time;
            }
        }
    }

    /// Does what [`Self::push`] does, more quickly, up to the first gap or step back in time.
    /// Returns how many readings that were.
    pub fn extend(&mut self, readings: &[Reading]) -> usize {
        if self.samples == 0 || self.marks.is_some() {
            return 0;
        }
        let usual_steps = 0.0..=GAP_STEPS * self.step;
        // As locals these stay in registers.
        let mut open = self.open;
        let mut before = self.previous;
        let mut room = self.stride - self.filled;
        let mut taken = 0;
        for reading in readings {
            let step = reading.time - open.end;
            if !usual_steps.contains(&step) {
                break;
            }
            open.advance(reading.time, step, before, reading.sample());
            before = reading.sample();
            taken += 1;
            room -= 1;
            if room == 0 {
                self.open = open;
                self.close_bin();
                open = self.open;
                room = self.stride;
            }
        }
        self.open = open;
        self.previous = before;
        self.filled = self.stride - room;
        self.samples += taken as u64;
        taken
    }

    #[inline]
    fn integrate(&mut self, time: f64, before: Sample, sample: Sample) {
        let mut step = time - self.open.end;
        if step > GAP_STEPS * self.step {
            let missing = step - self.step;
            self.gaps.add(self.open.end, missing);
            // A spike beside a gap must not be drawn across it, so the lower side fills it.
            let lower = if before.watts.abs() < sample.watts.abs() { before } else { sample };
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
        self.filled = 0;
        self.open.peak_w = f32::MIN;
        self.open.peak_a = f32::MIN;
        // The first bin only marks the start, so an odd count pairs up.
        if self.bins.len() >= self.resolution - 1 && self.bins.len() % 2 == 1 {
            self.join_pairs();
        }
    }

    fn join_pairs(&mut self) {
        let pairs = self.bins.len() / 2;
        for pair in 1..=pairs {
            self.bins[pair] = self.bins[2 * pair - 1].absorb(self.bins[2 * pair]);
        }
        self.bins.truncate(pairs + 1);
        self.stride *= 2;
    }

    pub fn finish(mut self, format: &'static str, threads: usize) -> Result<Trace, Problem> {
        if self.filled > 0 {
            self.bins.push(self.open);
        }
        let duration = self.bins.first().map_or(0.0, |first| self.open.end - first.end);
        if self.samples < 2 || duration <= 0.0 {
            let message = "it has fewer than two samples at different times; export more of it, \
                           or add --sample-rate";
            return Err(message.into());
        }
        if !self.open.joules.is_finite() || duration > LONGEST_TRACE_S {
            let message = "its times or values are astronomical; check their units, and set them \
                           with --column NAME=UNIT";
            return Err(message.into());
        }
        if self.gaps.count > 0 {
            self.warnings.push(self.gaps.warning(duration));
        }
        if self.open.joules < 0.0 {
            let warning = "the mean power is negative; swap the meter's leads, or flip the sign \
                           with a unit like --column NAME=-mA";
            self.warnings.push(warning.into());
        }
        let Self { bins, samples, warnings, has_current, wall_clock, marks, .. } = self;
        Ok(Trace { format, samples, warnings, bins, has_current, wall_clock, marks, threads })
    }
}
