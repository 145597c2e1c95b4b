//! Tells a trace's sleep from its activity.

use crate::paging::with_paging;
use crate::trace::{Span, Trace};

/// Power is averaged over this long, or over a sample, before it is judged.
const WINDOW_S: f64 = 0.002;
const FEWEST_WINDOWS: usize = 1000;

/// A blip this short is a beacon or a timer, and part of the floor, if something larger happens
/// too.
const BLIP_S: f64 = 0.02;
/// The shares of the largest excursion's energy below which another is part of the floor.
const BLIP_SHARE: f64 = 0.25;
const BLIP_SHARE_AMONG_BLIPS: f64 = 0.01;
const NEGLIGIBLE_SHARE: f64 = 0.001;

/// A pause does not end a wake-up if it is under this share of what surrounds it, within bounds.
const PAUSE_SHARE: f64 = 0.1;
const ALWAYS_A_PAUSE_S: f64 = 0.08;
const LONGEST_PAUSE_S: f64 = 1.0;

/// A time in which the power stands clearly above its floor.
#[derive(Clone, Copy, Default)]
pub(crate) struct Excursion {
    pub span: Span,
    pub joules_above_floor: f64,
}

/// The mean power in each of the short windows that a trace is judged by.
struct Windows {
    powers: Vec<f32>,
    length_s: f64,
}

/// The level of the lowest plateau, and how far above it noise does not reach.
struct Floor {
    level: f32,
    margin: f32,
}

impl Floor {
    fn of(powers: &[f32]) -> Self {
        // For normal noise, three tenths of the steps are below 0.545 standard deviations.
        const SMALL_STEPS: f64 = 0.3;
        const SMALL_STEP_DEVIATIONS: f32 = 0.545;
        /// The share of a trace that must be sleep.
        const LEAST_SLEEP: f64 = 0.03;
        const PLATEAU_DEVIATIONS: f32 = 5.0;
        const PLATEAU_SHARE: f32 = 0.1;
        const MARGIN_DEVIATIONS: f32 = 6.0;
        const MARGIN_SHARE: f32 = 0.15;
        const LEAST_MARGIN_W: f32 = 1e-12;

        let steps = powers.windows(2).map(|pair| (pair[1] - pair[0]).abs()).collect();
        let noise = quantile(steps, SMALL_STEPS) / SMALL_STEP_DEVIATIONS;
        let low = quantile(powers.to_vec(), LEAST_SLEEP);
        let plateau_top = low + (PLATEAU_DEVIATIONS * noise).max(PLATEAU_SHARE * low.abs());
        let plateau = powers.iter().copied().filter(|power| *power <= plateau_top).collect();
        let level = quantile(plateau, 0.5);
        let margin = (MARGIN_DEVIATIONS * noise).max(MARGIN_SHARE * level.abs());
        Self { level, margin: margin.max(LEAST_MARGIN_W) }
    }
}

fn quantile(mut values: Vec<f32>, share: f64) -> f32 {
    if values.is_empty() {
        return 0.0;
    }
    let rank = (values.len() as f64 * share) as usize;
    let (_, value, _) = values.select_nth_unstable_by(rank, f32::total_cmp);
    *value
}

impl Trace {
    /// The draw in the deepest sleep, without beacons or paging.
    pub fn floor_w(&self) -> f64 {
        let floors = self.floors_w();
        floors.iter().sum::<f64>() / floors.len() as f64
    }

    /// The same in each of some equal parts of the sleep, whose spread tells how sure it is.
    pub fn floors_w(&self) -> Vec<f64> {
        const PARTS: usize = 16;
        let mut powers = self.windows().powers;
        let floor = Floor::of(&powers);
        powers.retain(|power| *power <= floor.level + floor.margin);
        if powers.len() < PARTS {
            return vec![floor.level.into()];
        }
        let mean =
            |part: &[f32]| part.iter().copied().map(f64::from).sum::<f64>() / part.len() as f64;
        powers.chunks_exact(powers.len() / PARTS).map(mean).collect()
    }

    /// The excursions that are too long to be beacons.
    pub fn long_excursions(&self) -> impl Iterator<Item = Span> {
        let spans = self.excursions().into_iter().map(|excursion| excursion.span);
        spans.filter(|span| span.duration() > BLIP_S)
    }

    /// The wake-ups, as the power alone shows them.
    pub fn active_spans(&self) -> Vec<Span> {
        let all = self.excursions();
        let mut wake_ups: Vec<Excursion> = Vec::new();
        for next in self.without_blips(all.clone()) {
            match wake_ups.last_mut() {
                Some(last) if is_only_a_pause(last.span, next.span) => {
                    last.span.to = next.span.to;
                    last.joules_above_floor += next.joules_above_floor;
                }
                _ => wake_ups.push(next),
            }
        }
        with_paging(&wake_ups, &all, Span { from: self.start(), to: self.end() })
    }

    fn without_blips(&self, mut excursions: Vec<Excursion>) -> Vec<Excursion> {
        let largest = excursions
            .iter()
            .copied()
            .max_by(|a, b| a.joules_above_floor.total_cmp(&b.joules_above_floor))
            .unwrap_or_default();
        // Where even the largest is brief, as on a Bluetooth tag, blips are all that the device
        // does.
        let is_largest_long = largest.span.duration() > 5.0 * BLIP_S;
        let blip_share = if is_largest_long { BLIP_SHARE } else { BLIP_SHARE_AMONG_BLIPS };
        let longest_blip = BLIP_S.max(2.0 * self.step());
        let is_blip = |excursion: &Excursion| {
            let is_brief = excursion.span.duration() <= longest_blip;
            let share = if is_brief { blip_share } else { NEGLIGIBLE_SHARE };
            excursion.joules_above_floor < largest.joules_above_floor * share
        };
        excursions.retain(|excursion| !is_blip(excursion));
        excursions
    }

    fn excursions(&self) -> Vec<Excursion> {
        let Windows { powers, length_s } = self.windows();
        let floor = Floor::of(&powers);
        // An excursion must pass the margin, and lasts while it stays above half of it.
        let is_raised = |power: &f32| *power > floor.level + floor.margin / 2.0;
        let is_high = |power: &f32| *power > floor.level + floor.margin;
        let time_of = |window: usize| self.start() + window as f64 * length_s;

        let mut excursions = Vec::new();
        let mut at = 0;
        for run in powers.chunk_by(|a, b| is_raised(a) == is_raised(b)) {
            if run.iter().any(is_high) {
                let excess: f64 = run.iter().map(|power| f64::from(power - floor.level)).sum();
                excursions.push(Excursion {
                    span: Span { from: time_of(at), to: time_of(at + run.len()) },
                    joules_above_floor: excess * length_s,
                });
            }
            at += run.len();
        }
        excursions
    }

    fn windows(&self) -> Windows {
        let duration = self.end() - self.start();
        let wanted = ((duration / WINDOW_S) as usize).max(FEWEST_WINDOWS);
        let count = wanted.min(self.bins.len() - 1).min(Self::COARSE);
        let length_s = duration / count as f64;
        let running = self.resampled(count);
        let power = |pair: &[f64]| ((pair[1] - pair[0]) / length_s) as f32;
        Windows { powers: running.windows(2).map(power).collect(), length_s }
    }
}

fn is_only_a_pause(before: Span, after: Span) -> bool {
    let longer = before.duration().max(after.duration());
    after.from - before.to < (PAUSE_SHARE * longer).clamp(ALWAYS_A_PAUSE_S, LONGEST_PAUSE_S)
}
