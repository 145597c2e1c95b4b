//! A trace at even steps, so that any stretch's energy is two look-ups.

use wiretoll_meter::Trace;

const MAX_STEPS: usize = 1 << 21;
const FINEST_STEP_S: f64 = 2e-4;
/// Power is smoothed this far to each side before it is squared, to leave noise out.
const SMOOTHING_S: f64 = 0.001;

pub(crate) struct Grid {
    pub start: f64,
    pub end: f64,
    pub step: f64,
    /// The running integrals of the power, and of its square.
    joules: Vec<f64>,
    squares: Vec<f64>,
}

impl Grid {
    pub fn new(trace: &Trace) -> Self {
        let duration = trace.end() - trace.start();
        let count = ((duration / trace.step().max(FINEST_STEP_S)) as usize).clamp(1, MAX_STEPS);
        let step = duration / count as f64;
        let joules = trace.resampled(count);

        let reach = ((SMOOTHING_S / step) as usize).min(count);
        let squares = running_totals((0..count).map(|index| {
            let from = index.saturating_sub(reach);
            let to = (index + 1 + reach).min(count);
            let watts = (joules[to] - joules[from]) / ((to - from) as f64 * step);
            watts.powi(2) * step
        }));
        Self { start: trace.start(), end: trace.end(), step, joules, squares }
    }

    #[inline]
    pub fn joules(&self, from: f64, to: f64) -> f64 {
        self.joules_until(to) - self.joules_until(from)
    }

    #[inline]
    pub fn joules_until(&self, time: f64) -> f64 {
        self.interpolate(&self.joules, time)
    }

    /// The integral of the squared power.
    pub fn squares(&self, from: f64, to: f64) -> f64 {
        self.interpolate(&self.squares, to) - self.interpolate(&self.squares, from)
    }

    #[inline]
    fn interpolate(&self, totals: &[f64], time: f64) -> f64 {
        let place = ((time - self.start) / self.step).max(0.0);
        let index = (place as usize).min(totals.len() - 2);
        totals[index] + (totals[index + 1] - totals[index]) * (place - index as f64).min(1.0)
    }
}

/// Zero, and then the sum after each value.
pub(crate) fn running_totals(values: impl ExactSizeIterator<Item = f64>) -> Vec<f64> {
    let mut totals = Vec::with_capacity(values.len() + 1);
    let mut total = 0.0;
    totals.push(total);
    for value in values {
        total += value;
        totals.push(total);
    }
    totals
}
