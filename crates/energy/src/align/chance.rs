//! How likely it is that the trace of another run would fit as well.
//!
//! The offset is free, so that one wake-up always finds its place. Only the times between wake-ups
//! are evidence, and only as far as they vary: another run of the same firmware keeps its period.

use crate::fit::{Grid, Run, Shape};

/// A shorter silence lies within one exchange, and may be the same in every run.
const LEAST_SILENCE_S: f64 = 0.5;
/// Each wake-up is compared with so many other places.
const SHIFTS: u32 = 500;
/// Times between wake-ups that differ by less are one period.
const LEAST_SPREAD_S: f64 = 0.005;
/// Of all times between wake-ups, this share is taken to be like any one.
const ALIKE_SHARE: f64 = 0.25;
/// What is less likely than this is taken for no accident.
const NO_ACCIDENT: f64 = 1e-3;

/// A warning, unless the fit shows that the capture and the trace are of one run.
pub(super) fn doubt(grid: &Grid, packets: &[Run], shape: Shape) -> Option<String> {
    let silence_s = LEAST_SILENCE_S.max(shape.hold + shape.tail);
    let is_inside = |runs: &&[Run]| {
        shape.clock.trace_time(runs[0].from) >= grid.start
            && shape.clock.trace_time(runs[runs.len() - 1].to) <= grid.end
    };
    let wake_ups: Vec<&[Run]> =
        packets.chunk_by(|a, b| b.from - a.to < silence_s).filter(is_inside).collect();
    let intervals_s: Vec<f64> =
        wake_ups.array_windows().map(|[a, b]| b[0].from - a[0].from).collect();
    let mut ranks = Vec::new();
    for (interval_s, runs) in intervals_s.iter().zip(wake_ups.iter().skip(1)) {
        let spread_s = spread_around(*interval_s, &intervals_s).min(interval_s / 2.0);
        if spread_s >= LEAST_SPREAD_S {
            ranks.push(rank(grid, runs, shape, spread_s));
        }
    }
    // The first wake-up could have been laid on any of the trace's, which are about this many.
    let places =
        (grid.end - grid.start) * intervals_s.len() as f64 / intervals_s.iter().sum::<f64>();
    if !ranks.is_empty() && places * combined(&ranks) < NO_ACCIDENT {
        return None;
    }
    let why = if wake_ups.len() < 2 {
        "one burst of packets fits any wake-up"
    } else {
        "the bursts of packets are so few or so evenly spaced that they may fit by chance"
    };
    Some(format!(
        "{why}, so the alignment does not prove that the capture and the trace are of the same \
         run; make sure of that, and of the offset, or give it with --power-offset"
    ))
}

/// How far the intervals that are most like this one lie from it.
fn spread_around(interval_s: f64, all_s: &[f64]) -> f64 {
    let mut distances: Vec<f64> = all_s.iter().map(|other| (other - interval_s).abs()).collect();
    distances.sort_by(f64::total_cmp);
    // The nearest is itself.
    let alike = (ALIKE_SHARE * all_s.len() as f64).ceil() as usize;
    distances.get(alike).copied().unwrap_or(0.0)
}

/// The share of the places within `spread_s` at which these packets would meet as much energy.
fn rank(grid: &Grid, runs: &[Run], shape: Shape, spread_s: f64) -> f64 {
    let joules_at = |shift_s: f64| -> f64 {
        let at = |time_s: f64| shape.clock.trace_time(time_s) + shift_s;
        runs.iter().map(|run| grid.joules(at(run.from), at(run.to))).sum()
    };
    // The fitted offset may be a step off for any one wake-up.
    let here_j = [-grid.step, 0.0, grid.step].map(joules_at).into_iter().fold(f64::MIN, f64::max);
    let shifts_s =
        (0..SHIFTS).map(|index| spread_s * (2.0 * f64::from(index) / f64::from(SHIFTS) - 1.0));
    let as_good = shifts_s.filter(|shift_s| joules_at(*shift_s) >= here_j).count();
    let resolution = (2.0 * grid.step / spread_s).min(1.0);
    ((as_good + 1) as f64 / f64::from(SHIFTS + 1)).max(resolution)
}

/// The chance that so many even draws between 0 and 1 have as small a product: Fisher's method.
fn combined(ranks: &[f64]) -> f64 {
    let surprise: f64 = ranks.iter().map(|rank| -rank.ln()).sum();
    // In logarithms, since the product of hundreds is less than any float.
    let mut term = -surprise;
    let mut chance = 0.0;
    for count in 1..=ranks.len() {
        chance += term.exp();
        term += (surprise / count as f64).ln();
    }
    chance
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranks_combine_as_the_chi_square_table_says() {
        // With four degrees of freedom, 9.488 is exceeded by chance once in twenty times.
        let each = (-9.488_f64 / 4.0).exp();
        assert!((combined(&[each, each]) - 0.05).abs() < 1e-4);
        assert!((combined(&[0.3]) - 0.3).abs() < 1e-12);
    }
}
