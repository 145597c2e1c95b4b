//! A trace as power above the idle draw, in the capture's time.

use wiretoll_meter::Trace;

use super::spending::{Spent, joules_between};
use crate::account::Curve;
use crate::fit::Clock;

/// Activity has ended when it has not gone on for this long. LTE pages every 1.28 s in its tail.
const TAIL_PATIENCE_S: f64 = 1.5;
const STARTUP_PATIENCE_S: f64 = 0.2;
const FINEST_STEP_S: f64 = 0.001;

#[derive(Clone, Copy)]
pub(super) struct Metered<'a> {
    pub trace: &'a Trace,
    pub clock: Clock,
    /// What the trace covers.
    pub first_s: f64,
    pub last_s: f64,
    pub idle_w: f64,
    /// Power counts as activity while it is this far above idle on average.
    pub threshold_w: f64,
    /// The work without traffic, which is left out of the curve.
    pub work: &'a [Spent],
}

impl<'a> Metered<'a> {
    /// With no idle draw yet.
    pub fn new(trace: &'a Trace, clock: Clock) -> Self {
        Self {
            trace,
            clock,
            first_s: clock.capture_time(trace.start()),
            last_s: clock.capture_time(trace.end()),
            idle_w: 0.0,
            threshold_w: 0.0,
            work: &[],
        }
    }

    /// How exactly the edges of activity are found.
    pub fn step_s(&self) -> f64 {
        self.trace.step().max(FINEST_STEP_S)
    }

    fn within_trace(&self, time: f64) -> f64 {
        time.clamp(self.first_s, self.last_s)
    }

    /// Walks from `time` towards `limit`, to where the energy above the threshold is greatest.
    fn edge(&self, time: f64, limit: f64, patience: f64) -> f64 {
        /// Far from the start, a step is this many times shorter than the way so far.
        const STEPS_WHEN_FAR: f64 = 2000.0;
        let reach = self.within_trace(limit) - time;
        let trace_lies_that_way = reach * (limit - time) > 0.0;
        let least_step = self.step_s();
        let mut distance = 0.0;
        let mut best_distance = 0.0;
        let mut best_gain_j = 0.0;
        while trace_lies_that_way && distance < reach.abs() && distance - best_distance < patience {
            distance = (distance + least_step.max(distance / STEPS_WHEN_FAR)).min(reach.abs());
            let passed_j = reach.signum() * self.net_j(time, time + distance.copysign(reach));
            let gain_j = passed_j - self.threshold_w * distance;
            if gain_j > best_gain_j {
                best_distance = distance;
                best_gain_j = gain_j;
            }
        }
        time + best_distance.copysign(reach)
    }
}

impl Curve for Metered<'_> {
    fn net_j(&self, from: f64, to: f64) -> f64 {
        let from = self.within_trace(from);
        let to = self.within_trace(to);
        let metered_j = self.trace.joules(self.clock.trace_time(from), self.clock.trace_time(to));
        let work_j = joules_between(self.work, from, to);
        metered_j / (1.0 + self.clock.drift) - self.idle_w * (to - from) - work_j
    }

    fn rise_before(&self, time: f64, limit: f64) -> f64 {
        self.edge(time, limit, STARTUP_PATIENCE_S)
    }

    fn rest_after(&self, time: f64, limit: f64) -> f64 {
        self.edge(time, limit, TAIL_PATIENCE_S)
    }
}
