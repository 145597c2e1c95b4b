//! Offsets worth a closer look: where the power correlates with the packets, widened.

use realfft::RealFftPlanner;

use super::shape::{Grid, Run};

const MAX_POINTS: f64 = (1 << 19) as f64;
const PEAKS: usize = 4;
/// Radios stay awake for anything from milliseconds to seconds after a packet.
const WIDTHS_S: [f64; 4] = [0.01, 0.08, 0.5, 5.0];

/// Each is an offset and the width under which it stood out.
pub(super) fn candidates(grid: &Grid, runs: &[Run]) -> Vec<(f64, f64)> {
    let (first, span, duration) =
        (runs[0].from, runs[runs.len() - 1].to - runs[0].from, grid.end - grid.start);
    let step = ((span + duration + 12.0) / MAX_POINTS).max(grid.step).max(0.001);
    let count = (duration / step) as usize;
    let mut power: Vec<f64> = (0..count)
        .map(|index| grid.start + index as f64 * step)
        .map(|time| grid.joules(time, time + step) / step)
        .collect();
    let mean = power.iter().sum::<f64>() / count as f64;
    power.iter_mut().for_each(|watts| *watts -= mean);
    let (sums, squares) =
        (running(power.iter().copied()), running(power.iter().map(|watts| watts * watts)));

    let len = (count + ((span + 12.0) / step) as usize + 8).next_power_of_two();
    let mut planner = RealFftPlanner::new();
    let (forward, inverse) = (planner.plan_fft_forward(len), planner.plan_fft_inverse(len));
    // The transforms fail only on buffers of the wrong length.
    let transform = |signal: &[f64]| {
        let (mut padded, mut spectrum) = (signal.to_vec(), forward.make_output_vec());
        padded.resize(len, 0.0);
        forward.process(&mut padded, &mut spectrum).ok();
        spectrum
    };
    let power_spectrum = transform(&power);

    let mut found = Vec::new();
    for width in WIDTHS_S {
        let margin = width.max(0.3);
        let mut activity = vec![0.0; ((span + width + 2.0 * margin) / step) as usize + 2];
        let place = |time: f64| ((time - first + margin) / step) as usize;
        let mut filled = 0;
        for run in runs {
            activity[place(run.from).max(filled)..=place(run.to + width)].fill(1.0);
            filled = place(run.to + width);
        }
        let mut product = transform(&activity);
        product
            .iter_mut()
            .zip(&power_spectrum)
            .for_each(|(ours, power)| *ours = ours.conj() * power);
        let mut products = inverse.make_output_vec();
        inverse.process(&mut product, &mut products).ok();

        // Pearson's correlation over the overlap, which must be half of the shorter signal.
        let (active, length) = (running(activity.iter().copied()), activity.len() as isize);
        let least = length.min(count as isize) / 2;
        let score = |lag: isize| {
            let (from, to) = (lag.max(0), (lag + length).min(count as isize));
            let between = |totals: &[f64], shift: isize| {
                totals[(to - shift) as usize] - totals[(from - shift) as usize]
            };
            let (n, ones, sum) = ((to - from) as f64, between(&active, lag), between(&sums, 0));
            let spread = (ones - ones * ones / n) * (between(&squares, 0) - sum * sum / n);
            let covariance =
                products[lag.rem_euclid(len as isize) as usize] / len as f64 - ones * sum / n;
            // A short overlap correlates well by chance.
            if spread > 1e-12 * squares[count] {
                covariance / spread.sqrt() * (n / (2 * least) as f64).min(1.0).sqrt()
            } else {
                0.0
            }
        };
        let mut scores: Vec<f64> = (least - length..=count as isize - least).map(score).collect();
        for _ in 0..PEAKS {
            let Some((peak, _)) = scores
                .iter()
                .enumerate()
                .filter(|(_, score)| **score > 0.1)
                .max_by(|a, b| a.1.total_cmp(b.1))
            else {
                break;
            };
            found.push((
                grid.start + (peak as isize + least - length) as f64 * step + margin - first,
                width,
            ));
            let reach = ((2.0 * width).max(0.1) / step) as usize + 2;
            let near = peak.saturating_sub(reach)..(peak + reach).min(scores.len());
            scores[near].fill(0.0);
        }
    }
    found
}

fn running(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let totals = values.scan(0.0, |total, value| {
        *total += value;
        Some(*total)
    });
    [0.0].into_iter().chain(totals).collect()
}
