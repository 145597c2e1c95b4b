//! Readings that cannot be right. They are summed as they stand, and told with their share.

use std::ops::Range;

use wiretoll_units::show::{self, Dimension};

use crate::series::Sample;
use crate::trace::Trace;

/// What a small device's supply may be.
pub(crate) const SUPPLY_VOLTS: Range<f64> = 0.5..60.0;
/// Where the meter is unknown. No device that wiretoll is for draws more.
pub(crate) const ANY_RANGE_A: f64 = 20.0;
/// A meter reads a little past its stated range.
const HEADROOM: f64 = 1.1;
/// A meter is stuck if its highest reading comes this often, and so many times as often as the
/// next highest. In noise, the highest is the rarest.
const FEWEST_STUCK: u64 = 8;
const STUCK_FACTOR: u64 = 4;
/// A trace is noisy if so many readings in a row differ. One that is not may have flat tops.
const NOISY_RUN: usize = 16;
/// Noise around zero stays below this share of the highest reading.
const NOISE_SHARE: f64 = 1.0 / 16.0;
/// Readings below zero are told from this share of the energy on.
const LEAST_NEGATIVE_SHARE: f64 = 0.005;
/// For less time, current may really flow back, as when a capacitor rings.
const LEAST_NEGATIVE_S: f64 = 5e-4;
/// A phone or a watch that is awake to read its own gauge draws more.
const LEAST_AWAKE_A: f64 = 5e-3;
/// One for each exponent of an `f32`.
const OCTAVES: usize = 256;

#[derive(Clone, Copy, Default)]
struct Tally {
    count: u64,
    joules: f64,
}

impl Tally {
    #[inline]
    fn add(&mut self, joules: f64) {
        self.count += 1;
        self.joules += joules;
    }
}

/// The readings of exactly one value.
#[derive(Clone, Copy)]
struct Level {
    value: f64,
    tally: Tally,
}

pub(crate) struct Doubts {
    /// The meter's own readings are powers, and not currents.
    pub judges_power: bool,
    /// The most that the meter measures.
    pub range_a: f64,
    /// The readings are from the gauge of a battery that Linux or Android runs on.
    pub is_gauge: bool,
    /// The flag that changes the readings' sign, and nothing else.
    pub flipping_flag: Option<String>,
    highest: Level,
    next_highest: Level,
    lowest: f64,
    /// By their size, since what is only noise is known at the end.
    below_zero: Vec<Tally>,
    beyond_range: Tally,
    charging: Tally,
}

impl Default for Doubts {
    fn default() -> Self {
        let none = Level { value: 0.0, tally: Tally::default() };
        Self {
            judges_power: false,
            range_a: ANY_RANGE_A,
            is_gauge: false,
            flipping_flag: None,
            highest: none,
            next_highest: none,
            lowest: 0.0,
            below_zero: vec![Tally::default(); OCTAVES],
            beyond_range: Tally::default(),
            charging: Tally::default(),
        }
    }
}

fn octave(value: f64) -> usize {
    ((value.abs() as f32).to_bits() >> (f32::MANTISSA_DIGITS - 1)) as usize
}

impl Doubts {
    /// Takes a sample that stands for `step_s`.
    #[inline]
    pub fn add(&mut self, sample: Sample, step_s: f64) {
        let value = if self.judges_power { sample.watts } else { sample.amps };
        let joules = sample.watts * step_s;
        if value < 0.0 {
            self.lowest = self.lowest.min(value);
            self.below_zero[octave(value)].add(joules);
        } else if value >= self.next_highest.value {
            self.add_high(value, joules);
        }
        if sample.amps > HEADROOM * self.range_a {
            self.beyond_range.add(joules);
        }
        if sample.is_charging {
            self.charging.add(joules);
        }
    }

    fn add_high(&mut self, value: f64, joules: f64) {
        let new = Level { value, tally: Tally { count: 1, joules } };
        if value > self.highest.value {
            self.next_highest = self.highest;
            self.highest = new;
        } else if value == self.highest.value {
            self.highest.tally.add(joules);
        } else if value == self.next_highest.value {
            self.next_highest.tally.add(joules);
        } else {
            self.next_highest = new;
        }
    }

    pub fn warnings(&self, trace: &Trace) -> Vec<String> {
        let negative_j: f64 = self.below_zero.iter().map(|tally| tally.joules.abs()).sum();
        let net_j = trace.joules(trace.start(), trace.end());
        let whole = Whole { joules: net_j.abs().max(net_j + 2.0 * negative_j) };
        let sign =
            if net_j < 0.0 { Some(self.negative_mean()) } else { self.wrapped(trace, whole) };
        let all = [
            sign,
            self.stuck(trace, whole),
            self.out_of_range(trace, whole),
            self.on_charger(whole),
            self.too_low_for_a_gauge(trace),
            odd_supply(trace),
        ];
        all.into_iter().flatten().collect()
    }

    fn show(&self, value: f64) -> String {
        if self.judges_power { show::watts(value) } else { Dimension::Current.show(value) }
    }

    fn negative_mean(&self) -> String {
        let mut warning = String::from(
            "the mean power is negative; unless a battery was charging, swap the meter's leads",
        );
        if let Some(flag) = &self.flipping_flag {
            warning += &format!(", or flip the sign with {flag}");
        }
        warning
    }

    fn wrapped(&self, trace: &Trace, whole: Whole) -> Option<String> {
        let mut far_below = Tally::default();
        for tally in &self.below_zero[octave(NOISE_SHARE * self.highest.value)..] {
            far_below.count += tally.count;
            far_below.joules += tally.joules.abs();
        }
        let time_s = far_below.count as f64 / trace.read_as.sample_rate_hz;
        if far_below.joules <= LEAST_NEGATIVE_SHARE * whole.joules || time_s < LEAST_NEGATIVE_S {
            return None;
        }
        Some(format!(
            "{} are negative, down to {}, and are subtracted: the meter may have wrapped below \
             zero past its full scale, or a battery was charging; record again in a larger range, \
             with no charger",
            whole.with_share(far_below),
            self.show(self.lowest)
        ))
    }

    fn stuck(&self, trace: &Trace, whole: Whole) -> Option<String> {
        let Level { value, tally } = self.highest;
        let least_count = FEWEST_STUCK.max(STUCK_FACTOR * self.next_highest.tally.count);
        if value <= 0.0 || tally.count < least_count || !is_noisy(trace) {
            return None;
        }
        Some(format!(
            "{} are exactly {}, the highest in a noisy trace: the meter seems to clip at its full \
             scale, so that the energy is too low; record again in a larger range, or with a \
             smaller shunt",
            whole.with_share(tally),
            self.show(value)
        ))
    }

    fn out_of_range(&self, trace: &Trace, whole: Whole) -> Option<String> {
        if self.beyond_range.count == 0 {
            return None;
        }
        let peak_a = trace.bins.iter().map(|bin| bin.peak_a).fold(0.0, f32::max);
        let of = if self.range_a == ANY_RANGE_A { "a small device" } else { "this format's meter" };
        Some(format!(
            "{} are beyond the {} A range of {of}, up to {}; check the column's unit, or cut those \
             samples out",
            whole.with_share(self.beyond_range),
            self.range_a,
            Dimension::Current.show(peak_a.into())
        ))
    }

    fn on_charger(&self, whole: Whole) -> Option<String> {
        if self.charging.count == 0 {
            return None;
        }
        Some(format!(
            "{} were taken while the battery was charging or on its charger, and are not the \
             device's draw; unplug it, and record again",
            whole.with_share(self.charging)
        ))
    }

    fn too_low_for_a_gauge(&self, trace: &Trace) -> Option<String> {
        let mean_a = trace.coulombs(trace.start(), trace.end())? / (trace.end() - trace.start());
        if !self.is_gauge || mean_a.abs() >= LEAST_AWAKE_A {
            return None;
        }
        Some(format!(
            "the battery's gauge gives a mean of {}, too little for a device that is awake; some \
             report mA in the field for µA, and then 100% of the energy is a thousand times too \
             low",
            Dimension::Current.show(mean_a.abs())
        ))
    }
}

/// The energy of all readings, whatever their sign.
#[derive(Clone, Copy)]
struct Whole {
    joules: f64,
}

impl Whole {
    fn with_share(self, tally: Tally) -> String {
        let share = show::share(tally.joules.abs().min(self.joules), self.joules);
        format!("readings with {share} of the energy, {} in all,", show::grouped(tally.count))
    }
}

fn is_noisy(trace: &Trace) -> bool {
    let mut runs = trace.bins.chunk_by(|bin, next| bin.peak_w != next.peak_w);
    runs.any(|run| run.len() >= NOISY_RUN)
}

fn odd_supply(trace: &Trace) -> Option<String> {
    let volts = trace.read_as.voltage_v?;
    if SUPPLY_VOLTS.contains(&volts) {
        return None;
    }
    Some(format!(
        "the supply comes to {} V, which powers no small device, and all of the energy follows \
         from it; check the voltage, and its column's unit",
        show::significant(volts)
    ))
}
