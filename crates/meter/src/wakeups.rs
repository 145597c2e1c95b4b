//! A trace on its own: the sleep floor, each wake-up, and the battery life that follows.

use serde::Serialize;

use crate::Trace;
use wiretoll_units::Capacity;

/// Power is averaged over this long, or over a sample, before it is judged.
const WINDOW_S: f64 = 0.002;
/// A blip this short is a beacon or a timer, and part of the floor, if something larger happens too.
const BLIP_S: f64 = 0.02;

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
    pub basis: wiretoll_units::BasisMap,
}

impl Trace {
    pub fn summary(&self) -> PowerSummary {
        let (start, end) = (self.start(), self.end());
        let mut spans = self.marks.clone().unwrap_or_else(|| self.active_spans());
        spans.retain(|(from, to)| to > from);
        let describe = |&(from, to): &(f64, f64)| {
            let peak = |figure: fn(&crate::Bin) -> f32| {
                self.between(from, to).iter().map(figure).fold(f32::MIN, f32::max).into()
            };
            WakeUp {
                start_s: from,
                duration_s: to - from,
                energy_j: self.joules(from, to),
                charge_c: self.coulombs(from, to),
                peak_a: self.has_current.then(|| peak(|bin| bin.peak_a)),
                peak_w: peak(|bin| bin.peak_w),
                truncated: from <= start + self.step() / 2.0 || to >= end - self.step() / 2.0,
            }
        };
        let events: Vec<_> = spans.iter().map(describe).collect();
        let (energy_j, charge_c, duration_s) =
            (self.joules(start, end), self.coulombs(start, end), end - start);
        let asleep_s = Some(duration_s - events.iter().map(|event| event.duration_s).sum::<f64>())
            .filter(|time| *time > 1e-6 * duration_s);
        let outside = |total: f64, part: fn(&WakeUp) -> f64| {
            asleep_s.map(|time| (total - events.iter().map(part).sum::<f64>()) / time)
        };
        let mut warnings = self.warnings.clone();
        if events.iter().any(|event| event.truncated) {
            warnings.push(
                "the trace begins or ends within a wake-up, whose figures are therefore too low"
                    .into(),
            );
        }
        if self.marks.is_some() && events.is_empty() {
            warnings.push("the marker is never high; check the line and its wiring".into());
        }
        PowerSummary {
            schema: 1,
            format: self.format,
            samples: self.samples,
            start_s: start,
            start_epoch_s: self
                .wall_clock
                .filter(|clock| !clock.is_local)
                .map(|clock| clock.epoch_s + start),
            duration_s,
            mean_current_a: charge_c.map(|charge| charge / duration_s),
            mean_power_w: energy_j / duration_s,
            energy_j,
            idle_w: outside(energy_j, |event| event.energy_j),
            idle_a: charge_c
                .and_then(|charge| outside(charge, |event| event.charge_c.unwrap_or(0.0))),
            events,
            battery: None,
            warnings,
        }
    }

    /// The draw in the deepest sleep, without beacons or paging.
    pub fn floor_w(&self) -> f64 {
        let floors = self.floors_w();
        floors.iter().sum::<f64>() / floors.len() as f64
    }

    /// The same in each of some equal parts of the sleep, whose spread tells how sure it is.
    pub fn floors_w(&self) -> Vec<f64> {
        const PARTS: usize = 16;
        let (mut powers, _) = self.windows();
        let (floor, margin) = floor_and_margin(&powers);
        powers.retain(|power| *power <= floor + margin);
        if powers.len() < PARTS {
            return vec![floor.into()];
        }
        let mean =
            |part: &[f32]| part.iter().copied().map(f64::from).sum::<f64>() / part.len() as f64;
        powers.chunks_exact(powers.len() / PARTS).map(mean).collect()
    }

    /// The mean power in each of the short windows that the trace is judged by, and their length.
    fn windows(&self) -> (Vec<f32>, f64) {
        let duration = self.end() - self.start();
        let count =
            ((duration / WINDOW_S) as usize).max(1000).min(self.bins.len() - 1).min(Self::COARSE);
        let step = duration / count as f64;
        let running = self.resampled(count);
        (running.windows(2).map(|pair| ((pair[1] - pair[0]) / step) as f32).collect(), step)
    }

    /// Each time that the power stands clearly above its floor: its start, its end, and its energy above that floor.
    fn excursions(&self) -> Vec<(f64, f64, f64)> {
        let (powers, step) = self.windows();
        let (floor, margin) = floor_and_margin(&powers);

        let mut excursions = Vec::new();
        let mut at = 0;
        for run in
            powers.chunk_by(|a, b| (*a > floor + margin / 2.0) == (*b > floor + margin / 2.0))
        {
            if run.iter().any(|power| *power > floor + margin) {
                let joules = run.iter().map(|power| f64::from(power - floor)).sum::<f64>() * step;
                excursions.push((
                    self.start() + at as f64 * step,
                    self.start() + (at + run.len()) as f64 * step,
                    joules,
                ));
            }
            at += run.len();
        }
        excursions
    }

    /// The excursions that are too long to be beacons.
    pub fn long_excursions(&self) -> impl Iterator<Item = (f64, f64)> {
        self.excursions()
            .into_iter()
            .map(|(from, to, _)| (from, to))
            .filter(|(from, to)| to - from > BLIP_S)
    }

    fn active_spans(&self) -> Vec<(f64, f64)> {
        let (excursions, step) = (self.excursions(), self.step());
        let largest =
            excursions.iter().copied().max_by(|a, b| a.2.total_cmp(&b.2)).unwrap_or_default();
        // Where even the largest is brief, as on a Bluetooth tag, blips are all that the device does.
        let blip_share = if largest.1 - largest.0 > 5.0 * BLIP_S { 0.25 } else { 0.01 };
        let is_blip = |&(from, to, joules): &(f64, f64, f64)| {
            joules
                < largest.2 * if to - from <= BLIP_S.max(2.0 * step) { blip_share } else { 0.001 }
        };
        let mut spans: Vec<(f64, f64)> = Vec::new();
        for (from, to, _) in excursions.into_iter().filter(|excursion| !is_blip(excursion)) {
            match spans.last_mut() {
                // A pause that is short beside what surrounds it does not end a wake-up.
                Some(last)
                    if from - last.1
                        < (0.1 * (last.1 - last.0).max(to - from)).clamp(0.08, 1.0) =>
                {
                    last.1 = to
                }
                _ => spans.push((from, to)),
            }
        }
        spans
    }
}

/// The level of the lowest plateau, and how far above it noise does not reach.
fn floor_and_margin(powers: &[f32]) -> (f32, f32) {
    fn quantile(mut values: Vec<f32>, share: f64) -> f32 {
        let rank = (values.len() as f64 * share) as usize;
        if values.is_empty() { 0.0 } else { *values.select_nth_unstable_by(rank, f32::total_cmp).1 }
    }
    // For normal noise, three tenths of the steps are below 0.545 standard deviations.
    let noise =
        quantile(powers.windows(2).map(|pair| (pair[1] - pair[0]).abs()).collect(), 0.3) / 0.545;
    let low = quantile(powers.to_vec(), 0.03);
    let floor = quantile(
        powers
            .iter()
            .copied()
            .filter(|power| *power <= low + (5.0 * noise).max(0.1 * low.abs()))
            .collect(),
        0.5,
    );
    (floor, (6.0 * noise).max(0.15 * floor.abs()).max(1e-12))
}

impl PowerSummary {
    /// The mean of the wake-ups that the trace holds whole, or failing that of all.
    pub fn typical(&self, figure: impl Fn(&WakeUp) -> Option<f64>) -> Option<f64> {
        let has_whole = self.events.iter().any(|event| !event.truncated);
        let values: Vec<f64> = self
            .events
            .iter()
            .filter(|event| !has_whole || !event.truncated)
            .map(figure)
            .collect::<Option<_>>()?;
        (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
    }

    /// An error is the remedy.
    pub fn set_battery(&mut self, battery: Capacity, every_s: Option<f64>) -> Result<(), String> {
        let (capacity, mean, floor, wake_up) = match (battery, self.mean_current_a) {
            (Capacity::Plain(joules), _) => (joules.0, self.mean_power_w, self.idle_w, self.typical(|event| Some(event.energy_j))),
            (Capacity::Electric(charge), Some(mean)) => (charge.0, mean, self.idle_a, self.typical(|event| event.charge_c)),
            _ => return Err("a battery in mAh needs the trace's current; add --voltage, or give the battery in Wh".into()),
        };
        if mean <= 0.0 {
            return Err("its mean draw is not above zero, so no battery life follows; check the meter's sign and offset".into());
        }
        let days = |draw: f64| capacity / draw / 86_400.0;
        let scheduled =
            every_s.map(|every| {
                match (wake_up, floor, self.typical(|event| Some(event.duration_s))) {
                    (Some(wake_up), Some(floor), Some(awake)) if awake <= every => {
                        Ok(days((wake_up + floor.max(0.0) * (every - awake)) / every))
                    }
                    (Some(_), Some(_), _) => {
                        Err("--every is shorter than a wake-up; give a longer period".to_string())
                    }
                    _ => Err("--every needs a wake-up and some sleep in the trace; record both"
                        .to_string()),
                }
            });
        let basis = ["days", "days_at_mean"]
            .map(|field| (field.into(), wiretoll_units::Basis::Modelled))
            .into();
        self.battery =
            Some(Life { days_at_mean: days(mean), every_s, days: scheduled.transpose()?, basis });
        Ok(())
    }
}
