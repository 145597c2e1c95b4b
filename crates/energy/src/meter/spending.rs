//! When a trace's energy was spent, in the capture's time.

use std::ops::Range;

use super::curve::Metered;
use crate::account::Curve;

/// Energy above the idle draw.
#[derive(Clone, Copy, Debug)]
pub struct Spent {
    pub from_s: f64,
    pub to_s: f64,
    pub joules: f64,
    /// For a burst of packets: waking for it, and its tail.
    pub around_j: f64,
}

/// Each list is in the order of its times, and has no overlaps.
#[derive(Clone, Debug, Default)]
pub struct Spending {
    pub bursts: Vec<Spent>,
    /// The work without traffic.
    pub work: Vec<Spent>,
}

impl Spending {
    /// The work's energy between these times.
    pub fn work_j(&self, from_s: f64, to_s: f64) -> f64 {
        joules_between(&self.work, from_s, to_s)
    }
}

/// Each is taken to be spent evenly.
pub(super) fn joules_between(all: &[Spent], from_s: f64, to_s: f64) -> f64 {
    if to_s < from_s {
        return -joules_between(all, to_s, from_s);
    }
    let later = &all[all.partition_point(|spent| spent.to_s <= from_s)..];
    let mut joules = 0.0;
    for spent in later.iter().take_while(|spent| spent.from_s < to_s) {
        let overlap_s = spent.to_s.min(to_s) - spent.from_s.max(from_s);
        joules += spent.joules * overlap_s / (spent.to_s - spent.from_s);
    }
    joules
}

/// Each burst has the time from its own rise to the next one's.
pub(super) fn of_bursts(curve: &Metered, bursts: &[Range<f64>]) -> Vec<Spent> {
    let mut all = Vec::new();
    let Some(first) = bursts.first() else { return all };
    let mut rise_s = curve.rise_before(first.start, curve.first_s);
    for (index, burst) in bursts.iter().enumerate() {
        let until_s = match bursts.get(index + 1) {
            Some(next) => curve.rise_before(next.start, curve.rest_after(burst.end, next.start)),
            None => curve.rest_after(burst.end, curve.last_s),
        };
        let joules = curve.net_j(burst.start, burst.end);
        let around_j = curve.net_j(rise_s, until_s) - joules;
        all.push(Spent { from_s: burst.start, to_s: burst.end, joules, around_j });
        rise_s = until_s;
    }
    all
}
