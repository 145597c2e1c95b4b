//! A trace on its own: the sleep floor, each wake-up, and the battery life that follows.

use serde::Serialize;
use wiretoll_units::{Basis, BasisMap, Capacity, Coulombs, Joules};

use crate::read_as::ReadAs;
use crate::trace::{Bin, DAY_S, Span, Trace};

/// Sleep for less than this share of a trace is only rounding.
const LEAST_SLEEP_SHARE: f64 = 1e-6;
/// A wake-up with less than this share of the largest one's energy is a chore, and no report.
const CHORE_SHARE: f64 = 0.1;
/// Wake-ups are of one kind if their energies and their lengths differ by less than this factor.
const ALIKE: f64 = 1.5;
/// A trace whose length is this near the period, as a share of it, is one whole period.
const WHOLE_PERIOD: f64 = 0.2;
/// Beside a mark of so many samples, one of a single sample is a glitch.
const LONG_MARK_SAMPLES: f64 = 100.0;
const GLITCH_SAMPLES: f64 = 1.5;

#[derive(Clone, Copy, Debug, Serialize)]
pub struct WakeUp {
    pub start_s: f64,
    pub duration_s: f64,
    /// With the floor beneath it, like the charge.
    pub energy_j: f64,
    pub charge_c: Option<f64>,
    pub peak_a: Option<f64>,
    pub peak_w: f64,
    /// The trace begins or ends within it.
    pub truncated: bool,
}

/// The JSON of `wiretoll power`.
#[derive(Clone, Debug, Serialize)]
pub struct PowerSummary {
    pub schema: u32,
    pub format: &'static str,
    pub read_as: ReadAs,
    pub samples: u64,
    pub start_s: f64,
    /// The time of `start_s` in seconds since 1970, if the trace has a clock in UTC.
    pub start_epoch_s: Option<f64>,
    pub duration_s: f64,
    pub mean_current_a: Option<f64>,
    pub mean_power_w: f64,
    pub energy_j: f64,
    /// The mean outside the wake-ups.
    pub idle_w: Option<f64>,
    pub idle_a: Option<f64>,
    pub events: Vec<WakeUp>,
    pub battery: Option<Life>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Life {
    /// If the whole trace repeated for ever.
    pub days_at_mean: f64,
    pub every_s: Option<f64>,
    /// With one typical wake-up in each such period, and the floor between.
    pub days: Option<f64>,
    /// How many of the trace's wake-ups `days` counts in each period.
    pub wake_ups_per_period: Option<usize>,
    pub basis: BasisMap,
}

impl Trace {
    pub fn summary(&self) -> PowerSummary {
        let start_s = self.start();
        let duration_s = self.end() - start_s;
        let energy_j = self.joules(start_s, self.end());
        let charge_c = self.coulombs(start_s, self.end());
        let events = self.wake_ups();

        let awake = |figure: fn(&WakeUp) -> f64| events.iter().map(figure).sum::<f64>();
        let asleep_s = duration_s - awake(|event| event.duration_s);
        let mut idle_w = None;
        let mut idle_a = None;
        if asleep_s > LEAST_SLEEP_SHARE * duration_s {
            let awake_c = awake(|event| event.charge_c.unwrap_or(0.0));
            idle_w = Some((energy_j - awake(|event| event.energy_j)) / asleep_s);
            idle_a = charge_c.map(|charge| (charge - awake_c) / asleep_s);
        }

        let mut warnings = self.warnings.clone();
        if events.iter().any(|event| event.truncated) {
            let warning =
                "the trace begins or ends within a wake-up, whose figures are therefore too low";
            warnings.push(warning.into());
        }
        if self.marks.is_some() && events.is_empty() {
            warnings.push("the marker is never high; check the line and its wiring".into());
        }
        let utc_clock = self.wall_clock.filter(|clock| !clock.is_local);
        PowerSummary {
            schema: 1,
            format: self.format,
            read_as: self.read_as.clone(),
            samples: self.samples,
            start_s,
            start_epoch_s: utc_clock.map(|clock| clock.epoch_s + start_s),
            duration_s,
            mean_current_a: charge_c.map(|charge| charge / duration_s),
            mean_power_w: energy_j / duration_s,
            energy_j,
            idle_w,
            idle_a,
            events,
            battery: None,
            warnings,
        }
    }

    /// By the marker if there is one, and otherwise by the power.
    fn wake_ups(&self) -> Vec<WakeUp> {
        let mut spans = self.marks.clone().unwrap_or_else(|| self.active_spans());
        if self.marks.is_some() {
            let samples = |span: &Span| span.duration() * self.read_as.sample_rate_hz;
            if spans.iter().any(|span| samples(span) >= LONG_MARK_SAMPLES) {
                spans.retain(|span| samples(span) > GLITCH_SAMPLES);
            }
        }
        spans
            .into_iter()
            .filter(|span| span.to > span.from)
            .map(|span| self.wake_up(span))
            .collect()
    }

    fn wake_up(&self, span: Span) -> WakeUp {
        let Span { from, to } = span;
        let bins = self.between(from, to);
        let peak =
            |figure: fn(&Bin) -> f32| f64::from(bins.iter().map(figure).fold(f32::MIN, f32::max));
        let half_step = self.finest_step() / 2.0;
        let (before, after) = (self.totals_at_edge(from), self.totals_at_edge(to));
        WakeUp {
            start_s: from,
            duration_s: span.duration(),
            energy_j: after.joules - before.joules,
            charge_c: if self.has_current { Some(after.coulombs - before.coulombs) } else { None },
            peak_a: if self.has_current { Some(peak(|bin| bin.peak_a)) } else { None },
            peak_w: peak(|bin| bin.peak_w),
            truncated: from <= self.start() + half_step || to >= self.end() - half_step,
        }
    }
}

/// A battery and what drains it, either all in joules and watts or all in coulombs and amps.
struct Drain {
    capacity: f64,
    mean: f64,
    idle: Option<f64>,
    of_wake_up: fn(&WakeUp) -> f64,
}

impl Drain {
    fn days_at(&self, draw: f64) -> f64 {
        self.capacity / draw / DAY_S
    }
}

impl PowerSummary {
    /// The mean of the wake-ups that the trace holds whole, or failing that of all.
    pub fn typical(&self, figure: impl Fn(&WakeUp) -> Option<f64>) -> Option<f64> {
        let has_whole = self.events.iter().any(|event| !event.truncated);
        let chosen = self.events.iter().filter(|event| !has_whole || !event.truncated);
        let values: Vec<f64> = chosen.map(figure).collect::<Option<_>>()?;
        if values.is_empty() {
            return None;
        }
        Some(values.iter().sum::<f64>() / values.len() as f64)
    }

    /// An error is the remedy.
    pub fn set_battery(&mut self, battery: Capacity, every_s: Option<f64>) -> Result<(), String> {
        let drain = self.drain(battery)?;
        if drain.mean <= 0.0 {
            let remedy = "its mean draw is not above zero, so no battery life follows; check the \
                          meter's sign and offset";
            return Err(remedy.into());
        }
        let mut days = None;
        let mut wake_ups_per_period = None;
        if let Some(every_s) = every_s {
            let period = self.period(&drain, every_s)?;
            days = Some(drain.days_at(period.draw));
            wake_ups_per_period = Some(period.wake_ups);
            if period.chores > 0 {
                self.warnings.push(format!(
                    "far smaller wake-ups than the largest, {} in all, are taken to go on at this \
                     trace's pace; if the largest happens only once, as a start-up does, cut it \
                     from the trace",
                    period.chores
                ));
            }
        }
        let basis = ["days", "days_at_mean"].map(|field| (field.into(), Basis::Modelled)).into();
        self.battery = Some(Life {
            days_at_mean: drain.days_at(drain.mean),
            every_s,
            days,
            wake_ups_per_period,
            basis,
        });
        Ok(())
    }

    fn drain(&self, battery: Capacity) -> Result<Drain, &'static str> {
        const NEEDS_CURRENT: &str =
            "a battery in mAh needs the trace's current; add --voltage, or give the battery in Wh";
        Ok(match battery {
            Capacity::Plain(Joules(capacity)) => Drain {
                capacity,
                mean: self.mean_power_w,
                idle: self.idle_w,
                of_wake_up: |event| event.energy_j,
            },
            Capacity::Electric(Coulombs(capacity)) => Drain {
                capacity,
                mean: self.mean_current_a.ok_or(NEEDS_CURRENT)?,
                idle: self.idle_a,
                of_wake_up: |event| event.charge_c.unwrap_or(0.0),
            },
        })
    }

    /// One typical wake-up in each period, and the floor and the chores between.
    fn period(&self, drain: &Drain, every_s: f64) -> Result<Period, &'static str> {
        let (Some(_), Some(idle)) = (self.events.first(), drain.idle) else {
            return Err("--every needs a wake-up and some sleep in the trace; record both");
        };
        let has_whole = self.events.iter().any(|event| !event.truncated);
        let mut counted: Vec<&WakeUp> = self.events.iter().collect();
        let is_one_period = (self.duration_s / every_s - 1.0).abs() <= WHOLE_PERIOD
            && self.events.iter().all(|event| !event.truncated);
        counted.retain(|event| !has_whole || !event.truncated);
        let mut chores = Vec::new();
        if !is_one_period && !are_all_unlike(&counted) {
            let largest_j = counted.iter().map(|event| event.energy_j).fold(0.0, f64::max);
            let is_chore = |event: &&WakeUp| event.energy_j.abs() < CHORE_SHARE * largest_j;
            (chores, counted) = counted.into_iter().partition(is_chore);
        }
        let wake_ups = if is_one_period || are_all_unlike(&counted) { counted.len() } else { 1 };
        let periods = counted.len() as f64 / wake_ups as f64;

        let sum = |events: &[&WakeUp], figure: fn(&WakeUp) -> f64| -> f64 {
            events.iter().copied().map(figure).sum()
        };
        let all_awake_s = sum(&counted, |event| event.duration_s);
        let awake_s = all_awake_s / periods;
        if awake_s > every_s {
            return Err("--every is shorter than a wake-up; give a longer period");
        }
        let mut between = idle.max(0.0);
        if !chores.is_empty() {
            let below = between * sum(&chores, |event| event.duration_s);
            between += (sum(&chores, drain.of_wake_up) - below) / (self.duration_s - all_awake_s);
        }
        let awake = sum(&counted, drain.of_wake_up) / periods;
        let draw = (awake + between * (every_s - awake_s)) / every_s;
        Ok(Period { draw, wake_ups, chores: chores.len() })
    }
}

struct Period {
    /// Its mean.
    draw: f64,
    wake_ups: usize,
    /// In the whole trace.
    chores: usize,
}

/// Then they are the steps of one job, such as a satellite fix and its report.
fn are_all_unlike(events: &[&WakeUp]) -> bool {
    let is_near = |a: f64, b: f64| a.max(b) <= ALIKE * a.min(b);
    let are_alike = |a: &WakeUp, b: &WakeUp| {
        is_near(a.energy_j, b.energy_j) && is_near(a.duration_s, b.duration_s)
    };
    let has_like = |index: usize| events[..index].iter().any(|it| are_alike(it, events[index]));
    !(0..events.len()).any(has_like)
}
