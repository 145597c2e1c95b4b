//! A bounded list of running totals, which grows coarser as its trace grows longer.

use crate::excursions::WINDOW_S;
use crate::long::{Detail, Parts};
use crate::trace::Bin;

const FEW_BINS: usize = 1 << 16;
/// Wake-ups are timed by bins that are clearly shorter than the windows that find them.
const LONGEST_FINE_S: f64 = 0.75 * WINDOW_S;

#[derive(Default)]
pub(crate) struct Bins {
    /// The first only marks the start.
    list: Vec<Bin>,
    resolution: usize,
    /// How many samples make a bin that is pushed.
    pub stride: u64,
    long: Option<Long>,
}

/// Once pushed bins are as long as wake-ups allow, several of them make one in the list.
struct Long {
    parts: Parts,
    per_bin: u64,
    /// The sum of those that wait, and their count.
    open: Bin,
    filled: u64,
}

impl Bin {
    fn absorb(self, later: Self) -> Self {
        Self {
            peak_w: self.peak_w.max(later.peak_w),
            peak_a: self.peak_a.max(later.peak_a),
            ..later
        }
    }
}

impl Bins {
    pub fn new(resolution: usize) -> Self {
        Self { resolution, stride: 1, ..Self::default() }
    }

    pub fn start(&self) -> Option<f64> {
        self.list.first().map(|first| first.end)
    }

    pub fn push(&mut self, mut bin: Bin) {
        if let Some(long) = &mut self.long {
            long.parts.push(bin);
            long.open = if long.filled == 0 { bin } else { long.open.absorb(bin) };
            long.filled += 1;
            if long.filled < long.per_bin {
                return;
            }
            long.filled = 0;
            bin = long.open;
        }
        // Doubling would hold the old bins and the new at once.
        if self.list.len() == FEW_BINS {
            self.list.reserve_exact(self.resolution.saturating_sub(FEW_BINS) + 2);
        }
        self.list.push(bin);
        // The first bin only marks the start, so an odd count pairs up.
        if self.list.len() >= self.resolution - 1 && self.list.len() % 2 == 1 {
            self.join_pairs();
        }
    }

    fn join_pairs(&mut self) {
        let pairs = self.list.len() / 2;
        let pair_s = (self.list[2 * pairs].end - self.list[0].end) / pairs as f64;
        if let Some(long) = &mut self.long {
            long.per_bin *= 2;
        } else if pair_s > LONGEST_FINE_S {
            let parts = Parts::after(&self.list);
            self.long = Some(Long { parts, per_bin: 2, open: Bin::default(), filled: 0 });
        } else {
            self.stride *= 2;
        }
        for pair in 1..=pairs {
            self.list[pair] = self.list[2 * pair - 1].absorb(self.list[2 * pair]);
        }
        self.list.truncate(pairs + 1);
    }

    pub fn finish(mut self) -> (Vec<Bin>, Option<Detail>) {
        let Some(long) = self.long else { return (self.list, None) };
        if long.filled > 0 {
            self.list.push(long.open);
        }
        (self.list, Some(long.parts.finish()))
    }
}
