//! Integrates timed samples into a bounded list of running totals.

use wiretoll_units::show;

use crate::bins::Bins;
use crate::doubts::Doubts;
use crate::error::Problem;
use crate::marks::Marks;
use crate::read_as::{ReadAs, VoltageSource};
use crate::trace::{Bin, Trace, WallClock};

/// No device that wiretoll is for draws this much, while an overflowed reading does.
pub(crate) const LARGEST_AMPS: f64 = 1000.0;
const LONGEST_TRACE_S: f64 = 1e10;
/// A step this many times the usual one is a gap.
const GAP_STEPS: f64 = 5.0;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Sample {
    pub watts: f64,
    /// Zero where the trace has only power.
    pub amps: f64,
    pub marker: bool,
    /// A battery's gauge said so.
    pub is_charging: bool,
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
        Sample { watts: self.watts, amps: self.amps, ..Sample::default() }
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

/// What a sample stands for.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Sampling {
    /// Its own moment.
    #[default]
    Points,
    /// The interval that ends at its time. The first only marks the start, unless it counts.
    Means { counts_first: bool },
}

#[derive(Default)]
pub(crate) struct Series {
    bins: Bins,
    open: Bin,
    /// How many samples the open bin has.
    filled: u64,
    previous: Sample,
    samples: u64,
    marks: Option<Marks>,
    gaps: Gaps,
    /// The usual time between samples, which the reader must set for gaps to be found.
    pub step: f64,
    pub sampling: Sampling,
    pub has_current: bool,
    pub wall_clock: Option<WallClock>,
    pub read_as: ReadAs,
    pub doubts: Doubts,
    pub warnings: Vec<String>,
}

impl Series {
    pub fn new(resolution: usize, has_marker: bool) -> Self {
        Self {
            bins: Bins::new(resolution),
            step: f64::INFINITY,
            has_current: true,
            marks: if has_marker { Some(Marks::default()) } else { None },
            ..Self::default()
        }
    }

    /// Times must not decrease.
    #[inline]
    pub fn push(&mut self, time: f64, sample: Sample) {
        let before = std::mem::replace(&mut self.previous, sample);
        self.samples += 1;
        if self.samples > 1 {
            self.integrate(time, before, sample);
        } else if self.sampling == (Sampling::Means { counts_first: true }) && self.step.is_finite()
        {
            self.start(time - self.step, sample);
            self.integrate(time, sample, sample);
        } else {
            self.start(time, sample);
        }
        if let Some(marks) = &mut self.marks {
            marks.add(sample.marker, self.open);
        }
    }

    fn start(&mut self, time: f64, sample: Sample) {
        let (peak_w, peak_a) = (sample.watts as f32, sample.amps as f32);
        self.open = Bin { end: time, peak_w, peak_a, ..Bin::default() };
        self.bins.push(self.open);
    }

    /// Does what [`Self::push`] does, more quickly, up to the first gap or step back in time.
    /// Returns how many readings that were.
    pub fn extend(&mut self, readings: &[Reading]) -> usize {
        if self.samples == 0 || self.marks.is_some() || self.sampling != Sampling::Points {
            return 0;
        }
        let usual_steps = 0.0..=GAP_STEPS * self.step;
        // As locals these stay in registers.
        let mut open = self.open;
        let mut before = self.previous;
        let mut room = self.bins.stride - self.filled;
        let mut taken = 0;
        for reading in readings {
            let step = reading.time - open.end;
            if !usual_steps.contains(&step) {
                break;
            }
            open.advance(reading.time, step, before, reading.sample());
            self.doubts.add(reading.sample(), step);
            before = reading.sample();
            taken += 1;
            room -= 1;
            if room == 0 {
                self.open = open;
                self.close_bin();
                open = self.open;
                room = self.bins.stride;
            }
        }
        self.open = open;
        self.previous = before;
        self.filled = self.bins.stride - room;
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
        let before = if self.sampling == Sampling::Points { before } else { sample };
        self.open.advance(time, step, before, sample);
        self.doubts.add(sample, step);
        self.filled += 1;
        if self.filled == self.bins.stride {
            self.close_bin();
        }
    }

    #[inline]
    fn close_bin(&mut self) {
        self.bins.push(self.open);
        self.filled = 0;
        self.open.peak_w = f32::MIN;
        self.open.peak_a = f32::MIN;
    }

    pub fn finish(mut self, format: &'static str, threads: usize) -> Result<Trace, Problem> {
        let duration = self.bins.start().map_or(0.0, |start| self.open.end - start);
        if self.samples < 2 || duration <= 0.0 {
            let message = "it has fewer than two samples at different times; export more of it, \
                           or add --sample-rate";
            return Err(message.into());
        }
        if !self.open.joules.is_finite()
            || !self.open.coulombs.is_finite()
            || duration > LONGEST_TRACE_S
        {
            let message = "its times or values are astronomical; check their units, and set them \
                           with --column NAME=UNIT";
            return Err(message.into());
        }
        if self.gaps.count > 0 {
            self.warnings.push(self.gaps.warning(duration));
        }
        let mut trace = self.take_trace(format, threads);
        let usual_samples = (self.samples - 1) as f64 / (duration - self.gaps.total_s);
        let has_means = self.sampling != Sampling::Points;
        trace.read_as.sample_rate_hz =
            rounded(if has_means { self.step.recip() } else { usual_samples });
        trace.read_as.means = has_means;
        if trace.read_as.voltage_from != Some(VoltageSource::Flag) {
            trace.read_as.voltage_v = trace.mean_volts().map(rounded);
        }
        let doubts = self.doubts.warnings(&trace);
        trace.warnings.extend(doubts);
        Ok(trace)
    }

    fn take_trace(&mut self, format: &'static str, threads: usize) -> Trace {
        if self.filled > 0 {
            self.bins.push(self.open);
        }
        let (bins, mut detail) = std::mem::take(&mut self.bins).finish();
        let mut warnings = std::mem::take(&mut self.warnings);
        let mut edges = Vec::new();
        if let Some(marks) = &self.marks {
            warnings.extend(marks.warnings());
            edges.extend(marks.edges());
        } else if let Some(detail) = &mut detail {
            warnings.extend(detail.warning.take());
            edges = std::mem::take(&mut detail.edges);
        }
        Trace {
            format,
            samples: self.samples,
            read_as: std::mem::take(&mut self.read_as),
            warnings,
            bins,
            has_current: self.has_current,
            wall_clock: self.wall_clock,
            marks: self.marks.as_ref().map(Marks::spans),
            threads,
            detail,
            edges,
        }
    }
}

/// To seven digits, so that no error of arithmetic shows.
fn rounded(value: f64) -> f64 {
    format!("{value:.6e}").parse().unwrap_or(value)
}
