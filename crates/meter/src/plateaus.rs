//! Takes long and steady loads out of a trace, so that what is brief stands out.

use crate::trace::{Bin, Trace};

const SLOT_S: f64 = 0.05;
/// A level that holds for so many slots is a plateau. A radio wakes in less.
const PLATEAU_SLOTS: usize = 80;

impl Trace {
    /// The same trace, less the highest level that its power keeps for seconds on end.
    pub fn without_plateaus(&self) -> Self {
        let duration_s = self.end() - self.start();
        let count = ((duration_s / SLOT_S) as usize).clamp(1, Self::COARSE);
        let slot_s = duration_s / count as f64;
        let running = self.resampled(count);
        let watts: Vec<f64> = running.array_windows().map(|[a, b]| (b - a) / slot_s).collect();
        let plateaus_w = around_each(&around_each(&watts, f64::min), f64::max);

        let mut bins = self.bins.clone();
        let mut taken_j = 0.0;
        for (bin, before) in bins[1..].iter_mut().zip(&self.bins) {
            let slot = ((before.end - self.start()) / slot_s) as usize;
            taken_j += plateaus_w[slot.min(count - 1)] * (bin.end - before.end);
            *bin = Bin { joules: bin.joules - taken_j, ..*bin };
        }
        Self {
            bins,
            has_current: false,
            read_as: self.read_as.clone(),
            warnings: Vec::new(),
            marks: self.marks.clone(),
            detail: None,
            edges: Vec::new(),
            ..*self
        }
    }
}

/// What `pick` makes of each value's neighbourhood.
fn around_each(values: &[f64], pick: fn(f64, f64) -> f64) -> Vec<f64> {
    let reach = PLATEAU_SLOTS / 2;
    let around = |index: usize| {
        let near = &values[index.saturating_sub(reach)..values.len().min(index + reach + 1)];
        near.iter().copied().fold(values[index], pick)
    };
    (0..values.len()).map(around).collect()
}
