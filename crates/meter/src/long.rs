//! A long trace's bins grow too coarse to time a wake-up. So its excursions are found part by part,
//! while the fine bins of each part are still there.

use wiretoll_units::show;

use crate::excursions::{Excursion, Floor, SLEEP_PARTS, WINDOW_S, Windows};
use crate::trace::{Bin, Span, totals_at};

const MAX_EXCURSIONS: usize = 1 << 20;
/// A sleep floor drifts with the temperature. A part whose floor is this many times the lowest
/// has no sleep at all.
const AWAKE_FACTOR: f32 = 3.0;
/// An excursion with under this share of the largest one's energy is no wake-up in any case.
const BLIP_SHARE: f64 = 0.01;

/// An excursion with the running totals at its two ends.
#[derive(Clone, Copy)]
struct Found {
    edges: [Bin; 2],
    joules_above_floor: f64,
}

struct Part {
    edges: [Bin; 2],
    floor: Floor,
    floors_w: Vec<f64>,
}

pub(crate) struct Parts {
    /// The fine bins of the latest parts. The first only marks their start.
    recent: Vec<Bin>,
    part_bins: usize,
    step_s: f64,
    parts: Vec<Part>,
    found: Vec<Found>,
    /// The energy of the largest excursion that had to be forgotten.
    forgotten_j: f64,
}

/// What a long trace's own bins no longer show.
pub(crate) struct Detail {
    pub excursions: Vec<Excursion>,
    pub floors_w: Vec<f64>,
    /// The length of a fine bin.
    pub step_s: f64,
    /// The running totals at the excursions' ends, in order.
    pub edges: Vec<Bin>,
    pub warning: Option<String>,
}

impl Parts {
    /// `bins` are the first part. Later ones are a quarter as long, to save memory.
    pub fn after(bins: &[Bin]) -> Self {
        let last = bins[bins.len() - 1];
        let mut parts = Self {
            recent: vec![last],
            part_bins: bins.len().div_ceil(4),
            step_s: (last.end - bins[0].end) / (bins.len() - 1) as f64,
            parts: Vec::new(),
            found: Vec::new(),
            forgotten_j: 0.0,
        };
        parts.judge(bins);
        parts
    }

    /// A part waits until the next is whole, so that the last one is never too short to judge.
    #[inline]
    pub fn push(&mut self, bin: Bin) {
        self.recent.push(bin);
        if self.recent.len() > 2 * self.part_bins {
            let mut recent = std::mem::take(&mut self.recent);
            self.judge(&recent[..=self.part_bins]);
            recent.drain(..self.part_bins);
            self.recent = recent;
        }
    }

    fn judge(&mut self, bins: &[Bin]) {
        let edges = [bins[0], bins[bins.len() - 1]];
        if edges[1].end <= edges[0].end {
            return;
        }
        let mut windows = Windows::of(bins);
        // What follows the first part may be short, and hold no sleep of its own.
        if bins.len() <= self.part_bins
            && let Some(before) = self.parts.last()
        {
            windows.floor = before.floor;
        }
        self.parts.push(Part { edges, floor: windows.floor, floors_w: windows.floors_w() });
        for Excursion { span, joules_above_floor } in windows.excursions() {
            let edges = [totals_at(bins, span.from), totals_at(bins, span.to)];
            self.found.push(Found { edges, joules_above_floor });
        }
        if self.found.len() > MAX_EXCURSIONS {
            self.forget_smaller_half();
        }
    }

    fn forget_smaller_half(&mut self) {
        self.found.sort_by(|a, b| b.joules_above_floor.total_cmp(&a.joules_above_floor));
        self.forgotten_j = self.forgotten_j.max(self.found[MAX_EXCURSIONS / 2].joules_above_floor);
        self.found.truncate(MAX_EXCURSIONS / 2);
    }

    pub fn finish(mut self) -> Detail {
        let recent = std::mem::take(&mut self.recent);
        self.judge(&recent);
        let floors_w = self.settle_floors();
        self.found.sort_by(|a, b| a.edges[0].end.total_cmp(&b.edges[0].end));
        // The end of a part may have cut an excursion in two, and one may lie within another.
        self.found.dedup_by(|next, kept| {
            let touches = next.edges[0].end - kept.edges[1].end < WINDOW_S / 2.0;
            if touches && next.edges[1].end > kept.edges[1].end {
                kept.edges[1] = next.edges[1];
                kept.joules_above_floor += next.joules_above_floor;
            }
            touches
        });
        let excursion = |found: &Found| Excursion {
            span: Span { from: found.edges[0].end, to: found.edges[1].end },
            joules_above_floor: found.joules_above_floor,
        };
        Detail {
            excursions: self.found.iter().map(excursion).collect(),
            floors_w,
            step_s: self.step_s,
            edges: self.found.iter().flat_map(|found| found.edges).collect(),
            warning: self.warning(),
        }
    }

    /// Makes an excursion of each part that has no sleep, and returns the floors of the others.
    fn settle_floors(&mut self) -> Vec<f64> {
        let floors = self.parts.iter().map(|part| part.floor);
        let Some(lowest) = floors.min_by(|a, b| a.level.total_cmp(&b.level)) else {
            return vec![0.0];
        };
        let mut floors_w = Vec::new();
        let mut awake = Vec::new();
        for part in &self.parts {
            if part.floor.level > AWAKE_FACTOR * (lowest.level.abs() + lowest.margin) {
                let [from, to] = part.edges;
                let below_j = f64::from(lowest.level) * (to.end - from.end);
                let joules_above_floor = to.joules - from.joules - below_j;
                awake.push(Found { edges: part.edges, joules_above_floor });
            } else {
                floors_w.extend(&part.floors_w);
            }
        }
        self.found.splice(..0, awake);
        let mean = |some: &[f64]| some.iter().sum::<f64>() / some.len() as f64;
        floors_w.chunks(floors_w.len().div_ceil(SLEEP_PARTS).max(1)).map(mean).collect()
    }

    fn warning(&self) -> Option<String> {
        let largest_j = self.found.iter().map(|found| found.joules_above_floor).fold(0.0, f64::max);
        if self.forgotten_j <= BLIP_SHARE * largest_j {
            return None;
        }
        Some(format!(
            "it has over {} pulses, so that some of up to {} are counted in the sleep floor; split \
             the trace to see them all",
            show::grouped(MAX_EXCURSIONS as u64),
            show::joules(self.forgotten_j)
        ))
    }
}
