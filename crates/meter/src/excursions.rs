//! Finds where some bins' power stands clearly above its floor.

use crate::trace::{Bin, Span, resampled};

/// Power is averaged over this long, or over a sample, before it is judged.
pub(crate) const WINDOW_S: f64 = 0.002;
const FEWEST_WINDOWS: usize = 1000;
/// The sleep is divided into so many parts, whose spread tells how sure its level is.
pub(crate) const SLEEP_PARTS: usize = 16;

/// A time in which the power stands clearly above its floor.
#[derive(Clone, Copy, Default)]
pub(crate) struct Excursion {
    pub span: Span,
    pub joules_above_floor: f64,
}

/// The level of the lowest plateau, and how far above it noise does not reach.
#[derive(Clone, Copy)]
pub(crate) struct Floor {
    pub level: f32,
    pub margin: f32,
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

/// The mean power in each of the short windows that bins are judged by.
pub(crate) struct Windows<'a> {
    /// The first only marks the start.
    bins: &'a [Bin],
    powers: Vec<f32>,
    length_s: f64,
    pub floor: Floor,
}

impl<'a> Windows<'a> {
    pub fn of(bins: &'a [Bin]) -> Self {
        let duration = bins[bins.len() - 1].end - bins[0].end;
        let wanted = ((duration / WINDOW_S) as usize).max(FEWEST_WINDOWS);
        let count = wanted.min(bins.len() - 1);
        let length_s = duration / count as f64;
        let power = |pair: &[f64]| ((pair[1] - pair[0]) / length_s) as f32;
        let powers: Vec<f32> = resampled(bins, count).windows(2).map(power).collect();
        Self { bins, floor: Floor::of(&powers), powers, length_s }
    }

    /// The mean draw in each of some equal parts of the sleep.
    pub fn floors_w(&self) -> Vec<f64> {
        let mut powers = self.powers.clone();
        powers.retain(|power| *power <= self.floor.level + self.floor.margin);
        if powers.len() < SLEEP_PARTS {
            return vec![self.floor.level.into()];
        }
        let mean =
            |part: &[f32]| part.iter().copied().map(f64::from).sum::<f64>() / part.len() as f64;
        powers.chunks_exact(powers.len() / SLEEP_PARTS).map(mean).collect()
    }

    pub fn excursions(&self) -> Vec<Excursion> {
        let floor = self.floor;
        // An excursion must pass the margin, and lasts while it stays above half of it.
        let raised_w = floor.level + floor.margin / 2.0;
        let is_high = |power: &f32| *power > floor.level + floor.margin;
        let time_of = |window: usize| self.bins[0].end + window as f64 * self.length_s;

        let mut excursions = Vec::new();
        let mut at = 0;
        for run in self.powers.chunk_by(|a, b| (*a > raised_w) == (*b > raised_w)) {
            if run.iter().any(is_high) {
                let excess: f64 = run.iter().map(|power| f64::from(power - floor.level)).sum();
                let span = Span { from: time_of(at), to: time_of(at + run.len()) };
                excursions.push(Excursion {
                    span: self.sharpened(span, raised_w.into()),
                    joules_above_floor: excess * self.length_s,
                });
            }
            at += run.len();
        }
        excursions
    }

    /// From the first raised bin in it to the last, so that it does not matter how the windows
    /// happen to fall.
    fn sharpened(&self, span: Span, raised_w: f64) -> Span {
        let first = self.bins.partition_point(|bin| bin.end <= span.from).max(1);
        let last = self.bins.partition_point(|bin| bin.end < span.to).min(self.bins.len() - 1);
        let is_raised = |index: &usize| {
            let (before, bin) = (&self.bins[index - 1], &self.bins[*index]);
            bin.joules - before.joules > raised_w * (bin.end - before.end)
        };
        match ((first..=last).find(is_raised), (first..=last).rfind(is_raised)) {
            (Some(first), Some(last)) => Span {
                from: self.bins[first - 1].end.max(span.from),
                to: self.bins[last].end.min(span.to),
            },
            _ => span,
        }
    }
}
