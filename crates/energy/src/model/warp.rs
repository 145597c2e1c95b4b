//! A trial's clock to a device's, given the time that is added to some stretches or taken out.

use wiretoll_phases::Phase;

/// Time that is added evenly between two moments of the trial. It may be negative.
pub(super) struct Insertion {
    pub phase: Phase,
    pub from_s: f64,
    pub to_s: f64,
    pub extra_s: f64,
}

/// The time that has been added by some moment.
#[derive(Clone, Copy)]
struct Knot {
    at_s: f64,
    added_s: f64,
}

/// The same for an insertion into a phase that took no time, as in an unshaped simulation.
struct Jump {
    at_s: f64,
    phase: Phase,
    added_s: f64,
}

/// It keeps the order of moments. The default changes nothing.
#[derive(Default)]
pub(super) struct Warp {
    /// Between two knots, time is added evenly.
    knots: Vec<Knot>,
    jumps: Vec<Jump>,
}

impl Warp {
    pub fn new(mut insertions: Vec<Insertion>) -> Self {
        insertions.retain(|insertion| insertion.extra_s != 0.0);
        insertions.sort_by(|a, b| a.from_s.total_cmp(&b.from_s).then(a.phase.cmp(&b.phase)));
        let (spread, sudden): (Vec<_>, Vec<_>) =
            insertions.into_iter().partition(|insertion| insertion.to_s > insertion.from_s);
        Self { knots: knots(&spread), jumps: jumps(&sudden) }
    }

    /// The device's time for a moment. Of several at one time, `phase` says which is meant.
    pub fn at(&self, time_s: f64, phase: Phase) -> f64 {
        let passed = self.jumps.partition_point(|jump| (jump.at_s, jump.phase) < (time_s, phase));
        let jumped_s = self.jumps[..passed].last().map_or(0.0, |jump| jump.added_s);
        time_s + self.spread_by(time_s) + jumped_s
    }

    fn spread_by(&self, time_s: f64) -> f64 {
        let passed = self.knots.partition_point(|knot| knot.at_s <= time_s);
        let Some(before) = self.knots[..passed].last() else { return 0.0 };
        let Some(after) = self.knots.get(passed) else { return before.added_s };
        let progress = (time_s - before.at_s) / (after.at_s - before.at_s);
        before.added_s + progress * (after.added_s - before.added_s)
    }
}

/// `insertions` are in the order of their starts.
fn knots(insertions: &[Insertion]) -> Vec<Knot> {
    let mut moments: Vec<f64> = insertions.iter().flat_map(|it| [it.from_s, it.to_s]).collect();
    moments.sort_by(f64::total_cmp);
    moments.dedup();

    let mut knots = Vec::with_capacity(moments.len());
    let mut waiting = insertions.iter().peekable();
    let mut running: Vec<&Insertion> = Vec::new();
    let mut latest = Knot { at_s: moments.first().copied().unwrap_or(0.0), added_s: 0.0 };
    for at_s in moments {
        let length_s = at_s - latest.at_s;
        let extra_s: f64 =
            running.iter().map(|it| it.extra_s * length_s / (it.to_s - it.from_s)).sum();
        // A stretch cannot lose more time than it took.
        latest = Knot { at_s, added_s: latest.added_s + extra_s.max(-length_s) };
        knots.push(latest);
        running.retain(|insertion| insertion.to_s > at_s);
        while let Some(insertion) = waiting.next_if(|insertion| insertion.from_s <= at_s) {
            running.push(insertion);
        }
    }
    knots
}

fn jumps(insertions: &[Insertion]) -> Vec<Jump> {
    let mut jumps = Vec::with_capacity(insertions.len());
    let mut added_s = 0.0;
    for insertion in insertions {
        added_s += insertion.extra_s.max(0.0);
        jumps.push(Jump { at_s: insertion.from_s, phase: insertion.phase, added_s });
    }
    jumps
}

#[cfg(test)]
mod tests {
    use super::*;

    fn warp(insertions: &[(f64, f64, f64)]) -> Warp {
        let phase = Phase::Handshake;
        let insertion = |&(from_s, to_s, extra_s)| Insertion { phase, from_s, to_s, extra_s };
        Warp::new(insertions.iter().map(insertion).collect())
    }

    #[test]
    fn overlapping_insertions_add_up() {
        let warp = warp(&[(2.0, 6.0, 8.0), (0.0, 4.0, 4.0), (10.0, 11.0, 1.0)]);
        let moved = [-1.0, 1.0, 3.0, 5.0, 8.0, 20.0].map(|time_s| warp.at(time_s, Phase::Data));
        assert_eq!(moved, [-1.0, 2.0, 8.0, 15.0, 20.0, 33.0]);
    }

    #[test]
    fn time_never_runs_backwards() {
        let warp = warp(&[(0.0, 2.0, -1.5), (0.0, 2.0, -1.5)]);
        assert_eq!([1.0, 2.0, 3.0].map(|time_s| warp.at(time_s, Phase::Data)), [0.0, 0.0, 1.0]);
    }

    #[test]
    fn a_phase_that_took_no_time_still_gets_its_own() {
        let warp = warp(&[(5.0, 5.0, 2.0)]);
        assert_eq!(warp.at(5.0, Phase::Handshake), 5.0);
        assert_eq!(warp.at(5.0, Phase::Data), 7.0);
        assert_eq!(warp.at(6.0, Phase::Connect), 8.0);
    }
}
