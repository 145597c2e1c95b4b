//! Offsets worth a closer look: where the power correlates with the packets, widened.

use std::sync::Arc;

use realfft::num_complex::Complex;
use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};

use super::candidate::Suggestion;
use crate::fit::{Grid, Run, running_totals};

const MAX_POINTS: f64 = (1 << 19) as f64;
const FINEST_STEP_S: f64 = 0.001;
/// How many offsets each width may suggest, and how well they must correlate.
const PEAKS: usize = 4;
const LEAST_SCORE: f64 = 0.1;
/// Peaks closer than this, or than two widths, are one.
const LEAST_DISTANCE_S: f64 = 0.1;
/// Radios stay awake for anything from milliseconds to seconds after a packet.
const WIDTHS_S: [f64; 4] = [0.01, 0.08, 0.5, 5.0];
/// The least rest on either side of the packets.
const LEAST_MARGIN_S: f64 = 0.3;
/// Room in the transforms for widening and margins.
const PADDING_S: f64 = 12.0;

pub(super) fn suggestions(grid: &Grid, runs: &[Run]) -> Vec<Suggestion> {
    let first = runs[0].from;
    let span = runs[runs.len() - 1].to - first;
    let duration = grid.end - grid.start;
    let step = ((span + duration + PADDING_S) / MAX_POINTS).max(grid.step).max(FINEST_STEP_S);
    let correlator =
        Correlator::new(&power_about_its_mean(grid, step), ((span + PADDING_S) / step) as usize);

    let mut found = Vec::new();
    for width in WIDTHS_S {
        let margin = width.max(LEAST_MARGIN_S);
        let mut activity = vec![0.0; ((span + width + 2.0 * margin) / step) as usize + 2];
        let place = |time: f64| ((time - first + margin) / step) as usize;
        let mut filled = 0;
        for run in runs {
            activity[place(run.from).max(filled)..=place(run.to + width)].fill(1.0);
            filled = place(run.to + width);
        }
        let apart = ((2.0 * width).max(LEAST_DISTANCE_S) / step) as usize + 2;
        for lag in correlator.scores(&activity).best_lags(apart) {
            let offset = grid.start + lag as f64 * step + margin - first;
            found.push(Suggestion { offset, width });
        }
    }
    found
}

fn power_about_its_mean(grid: &Grid, step: f64) -> Vec<f64> {
    let count = ((grid.end - grid.start) / step) as usize;
    let mut power: Vec<f64> = (0..count)
        .map(|index| grid.start + index as f64 * step)
        .map(|time| grid.joules(time, time + step) / step)
        .collect();
    let mean = power.iter().sum::<f64>() / count as f64;
    for watts in &mut power {
        *watts -= mean;
    }
    power
}

/// Correlates one trace's power with any activity, at every lag at once.
struct Correlator {
    /// The running totals of the power, and of its square.
    sums: Vec<f64>,
    squares: Vec<f64>,
    spectrum: Vec<Complex<f64>>,
    forward: Arc<dyn RealToComplex<f64>>,
    inverse: Arc<dyn ComplexToReal<f64>>,
}

impl Correlator {
    fn new(power: &[f64], activity_len: usize) -> Self {
        let len = (power.len() + activity_len + 8).next_power_of_two();
        let mut planner = RealFftPlanner::new();
        let forward = planner.plan_fft_forward(len);
        Self {
            sums: running_totals(power.iter().copied()),
            squares: running_totals(power.iter().map(|watts| watts * watts)),
            spectrum: spectrum_of(power, &*forward),
            forward,
            inverse: planner.plan_fft_inverse(len),
        }
    }

    /// For each lag, the sum of the activity times the power. Negative lags are at the end.
    fn products(&self, activity: &[f64]) -> Vec<f64> {
        let mut spectrum = spectrum_of(activity, &*self.forward);
        for (ours, power) in spectrum.iter_mut().zip(&self.spectrum) {
            *ours = ours.conj() * power;
        }
        let mut products = self.inverse.make_output_vec();
        self.inverse.process(&mut spectrum, &mut products).ok();
        let len = products.len() as f64;
        for product in &mut products {
            *product /= len;
        }
        products
    }

    /// Pearson's correlation over the overlap, which must be half of the shorter signal. The
    /// activity is all ones and zeros.
    fn scores(&self, activity: &[f64]) -> Scores {
        const NEGLIGIBLE: f64 = 1e-12;
        let products = self.products(activity);
        let active = running_totals(activity.iter().copied());
        let activity_len = activity.len() as isize;
        let power_len = self.sums.len() as isize - 1;
        let least_overlap = activity_len.min(power_len) / 2;
        let least_spread = NEGLIGIBLE * self.squares[power_len as usize];
        let between =
            |totals: &[f64], from: isize, to: isize| totals[to as usize] - totals[from as usize];
        let score = |lag: isize| {
            let from = lag.max(0);
            let to = (lag + activity_len).min(power_len);
            let overlap = (to - from) as f64;
            let ones = between(&active, from - lag, to - lag);
            let sum = between(&self.sums, from, to);
            let squares = between(&self.squares, from, to);
            let product = products[lag.rem_euclid(products.len() as isize) as usize];
            let spread = (ones - ones * ones / overlap) * (squares - sum * sum / overlap);
            let covariance = product - ones * sum / overlap;
            // A short overlap correlates well by chance.
            let trust = (overlap / (2 * least_overlap) as f64).min(1.0).sqrt();
            if spread > least_spread { covariance / spread.sqrt() * trust } else { 0.0 }
        };
        let first_lag = least_overlap - activity_len;
        Scores { first_lag, scores: (first_lag..=power_len - least_overlap).map(score).collect() }
    }
}

/// The transforms fail only on buffers of the wrong length.
fn spectrum_of(signal: &[f64], forward: &dyn RealToComplex<f64>) -> Vec<Complex<f64>> {
    let mut padded = signal.to_vec();
    padded.resize(forward.len(), 0.0);
    let mut spectrum = forward.make_output_vec();
    forward.process(&mut padded, &mut spectrum).ok();
    spectrum
}

struct Scores {
    first_lag: isize,
    scores: Vec<f64>,
}

impl Scores {
    /// The highest peaks that are this many steps apart.
    fn best_lags(mut self, apart: usize) -> Vec<isize> {
        let mut lags = Vec::new();
        for _ in 0..PEAKS {
            let high = self.scores.iter().enumerate().filter(|(_, score)| **score > LEAST_SCORE);
            let Some((peak, _)) = high.max_by(|(_, a), (_, b)| a.total_cmp(b)) else { break };
            lags.push(self.first_lag + peak as isize);
            let near = peak.saturating_sub(apart)..(peak + apart).min(self.scores.len());
            self.scores[near].fill(0.0);
        }
        lags
    }
}
