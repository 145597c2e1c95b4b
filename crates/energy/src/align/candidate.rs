//! One suggested offset, refined and held against the capture's bursts.

use crate::fit::{Class, Clock, Fit, Fitter, Freedom, Grid, Run, Shape, bursts, is_clearly_better};

/// A fit must correlate with the power at least this well.
const LEAST_SCORE: f64 = 0.6;
/// And the power must rise under this share of the packets' bursts.
const LEAST_MATCHED: f64 = 0.8;
/// Differences between fits count as if this much at least were unexplained.
const NOISE: f64 = 0.02;

/// An offset worth a closer look, and for how long the radio seems to stay up there.
#[derive(Clone, Copy)]
pub(super) struct Suggestion {
    pub offset: f64,
    pub width: f64,
}

/// The trace, and the two ways in which a device's power may follow the capture.
pub(super) struct Search<'a> {
    pub grid: &'a Grid,
    pub packets: &'a [Run],
    pub phases: &'a [Run],
    pub may_move: bool,
    pub may_drift: bool,
}

pub(super) struct Candidate<'a> {
    fitter: Fitter<'a>,
    pub shape: Shape,
    fit: Fit,
    bursts: Bursts,
}

#[derive(Default)]
struct Bursts {
    all: usize,
    /// Those that lie outside the trace.
    outside: usize,
    /// Those under which the power does not rise.
    missed: usize,
}

impl Bursts {
    fn unmatched(&self) -> usize {
        self.outside + self.missed
    }
}

impl<'a> Search<'a> {
    pub fn candidate(&self, suggestion: Suggestion) -> Candidate<'a> {
        /// Phases have more powers to fit with, and must leave no more than this share.
        const PHASES_MUST_LEAVE: f64 = 0.85;
        let by_packets = self.refine(self.packets, suggestion);
        if self.phases.is_empty() {
            return by_packets;
        }
        let by_phases = self.refine(self.phases, suggestion);
        if by_phases.fit.unexplained < PHASES_MUST_LEAVE * by_packets.fit.unexplained {
            by_phases
        } else {
            by_packets
        }
    }

    /// Each further freedom must earn its place, or it would blur the offset.
    fn refine(&self, runs: &'a [Run], suggestion: Suggestion) -> Candidate<'a> {
        const DRIFT_MUST_LEAVE: f64 = 0.97;
        const LEAD_MUST_LEAVE: f64 = 0.85;
        const LATER_STEP_S: f64 = 0.25;
        let fitter = Fitter { grid: self.grid, runs, holds_run_power: false };
        let widened = |shape: Shape, freedom: Freedom, must_leave: f64| {
            let before = fitter.unexplained(&shape);
            Some(fitter.refine(shape, freedom, LATER_STEP_S))
                .filter(|tried| is_clearly_better(fitter.unexplained(tried), before, must_leave))
        };

        let clock = Clock { offset: suggestion.offset, drift: 0.0 };
        let start = Shape { clock, hold: suggestion.width, ..Shape::default() };
        let mut freedom = Freedom { offset: self.may_move, drift: false, lead: false };
        let mut shape = fitter.refine(start, freedom, suggestion.width.clamp(0.02, 1.0));
        if self.may_drift
            && let Some(better) =
                widened(shape, Freedom { drift: true, ..freedom }, DRIFT_MUST_LEAVE)
        {
            shape = better;
            freedom.drift = true;
        }
        if let Some(better) = widened(shape, Freedom { lead: true, ..freedom }, LEAD_MUST_LEAVE) {
            shape = better;
        }
        let fit = fitter.fit(&shape);
        Candidate { fitter, shape, fit, bursts: self.count_bursts(shape, &fit) }
    }

    fn count_bursts(&self, shape: Shape, fit: &Fit) -> Bursts {
        /// The power has risen once it is this far on the way from rest to busy.
        const RISEN: f64 = 0.15;
        const LONGEST_HOLD_S: f64 = 0.005;
        let rest_w = fit.watts(Class::REST).unwrap_or(0.0);
        let risen_w = rest_w + RISEN * (fit.busy_watts().unwrap_or(0.0) - rest_w);
        let mut count = Bursts::default();
        for burst in bursts(self.packets) {
            let mut inside = 0;
            let mut raised = 0;
            for run in burst {
                let from = shape.clock.trace_time(run.from);
                let to = shape.clock.trace_time(run.to) + shape.hold.min(LONGEST_HOLD_S);
                if from >= self.grid.start && to <= self.grid.end {
                    inside += 1;
                    if self.grid.joules(from, to) / (to - from) > risen_w {
                        raised += 1;
                    }
                }
            }
            count.all += 1;
            let is_half_inside = 2 * inside >= burst.len();
            let is_three_quarters_raised = 4 * raised >= 3 * inside;
            if !is_half_inside {
                count.outside += 1;
            } else if !is_three_quarters_raised {
                count.missed += 1;
            }
        }
        count
    }
}

impl Candidate<'_> {
    pub fn offset(&self) -> f64 {
        self.shape.clock.offset
    }

    pub fn drift_ppm(&self) -> Option<f64> {
        let drift = self.shape.clock.drift;
        if drift == 0.0 { None } else { Some(drift * 1e6) }
    }

    pub fn distance(&self, other: &Self) -> f64 {
        (self.offset() - other.offset()).abs()
    }

    /// The correlation between the power and the fitted activity.
    pub fn score(&self) -> f64 {
        (1.0 - self.fit.unexplained).clamp(0.0, 1.0).sqrt()
    }

    pub fn fits(&self) -> bool {
        const ENOUGH_BURSTS: usize = 3;
        let Bursts { all, outside, missed } = self.bursts;
        let covered = all - outside;
        let is_enough = covered >= all.min(ENOUGH_BURSTS) || 2 * covered > all;
        self.score() >= LEAST_SCORE
            && is_enough
            && (covered - missed) as f64 >= LEAST_MATCHED * covered as f64
    }

    /// The lower, the better.
    pub fn cost(&self) -> f64 {
        const WEIGHT_OF_BURSTS: f64 = 0.5;
        let unmatched = self.bursts.unmatched() as f64;
        self.fit.unexplained + WEIGHT_OF_BURSTS * unmatched / self.bursts.all as f64
    }

    /// Whether it may be the answer as well as `best`, for traffic that lasts `traffic_s`.
    pub fn rivals(&self, best: &Self, traffic_s: f64) -> bool {
        /// The same activity under a slightly other offset has the same noise, so that small
        /// differences count.
        const TOLERANCE_NEARBY: f64 = 0.03;
        const TOLERANCE_ELSEWHERE: f64 = 0.5;
        const AS_EXACT_RESIDUAL: f64 = 1.5;
        const AS_EXACT_SCORE: f64 = 0.85;
        if self.bursts.unmatched() > best.bursts.unmatched() {
            return false;
        }
        let overlaps = self.distance(best) < traffic_s.min(1.0) + best.shape.hold + best.shape.tail;
        if overlaps {
            return self.fit.unexplained <= best.tolerated(TOLERANCE_NEARBY);
        }
        // A larger event elsewhere correlates better under the same noise, without being any
        // likelier.
        let is_as_exact = self.fit.residual <= AS_EXACT_RESIDUAL * best.fit.residual
            && self.score() >= AS_EXACT_SCORE * best.score();
        is_as_exact || self.fit.unexplained <= best.tolerated(TOLERANCE_ELSEWHERE)
    }

    /// What a fit leaves unexplained that is worse than this one by `tolerance`.
    fn tolerated(&self, tolerance: f64) -> f64 {
        self.fit.unexplained + tolerance * self.fit.unexplained.max(NOISE)
    }

    /// How far the offset can move, with the other edges staying or not, before the fit is clearly
    /// worse.
    pub fn slack(&self) -> f64 {
        const TOLERANCE: f64 = 0.02;
        const LEAST_SHIFT_S: f64 = 0.0005;
        let limit = self.tolerated(TOLERANCE);
        let is_tolerable = |shift: f64| {
            let moved = self.shape.shifted(shift);
            let anchored = Shape {
                hold: (moved.hold - shift).max(0.0),
                lead: if moved.lead > 0.0 { (moved.lead + shift).max(0.0) } else { 0.0 },
                ..moved
            };
            self.fitter.unexplained(&moved) <= limit || self.fitter.unexplained(&anchored) <= limit
        };
        let least_shift = self.fitter.grid.step.max(LEAST_SHIFT_S);
        let mut shifts = (0..40).map(|power| least_shift * 1.3f64.powi(power));
        shifts.find(|shift| !is_tolerable(*shift) && !is_tolerable(-shift)).unwrap_or(f64::MAX)
    }
}
