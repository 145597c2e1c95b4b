//! Lays one shape over a trace, and says how much of the power's variance it explains.

use std::ops::Range;

use super::grid::Grid;
use super::runs::{Class, Run};

/// How much rest on either side of the activity takes part in a fit.
const MARGIN_S: f64 = 0.5;
const RUN_CLASSES: Range<usize> = Class::RUN.index()..Class::COUNT;
/// A time, or a share of the squared power, below which there is only rounding.
const NEGLIGIBLE: f64 = 1e-9;

/// The trace's clock against the capture's.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Clock {
    /// The trace's time at the capture's time 0.
    pub offset: f64,
    /// How much faster the trace's clock runs.
    pub drift: f64,
}

impl Clock {
    #[inline]
    pub fn trace_time(self, capture_time: f64) -> f64 {
        self.offset + capture_time * (1.0 + self.drift)
    }

    pub fn capture_time(self, trace_time: f64) -> f64 {
        (trace_time - self.offset) / (1.0 + self.drift)
    }
}

/// Where the runs lie in the trace, and for how long the radio is up before and after each.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Shape {
    pub clock: Clock,
    pub lead: f64,
    pub hold: f64,
    pub tail: f64,
}

impl Shape {
    /// The whole shape, later by `shift`.
    pub fn shifted(self, shift: f64) -> Self {
        Self { clock: Clock { offset: self.clock.offset + shift, ..self.clock }, ..self }
    }
}

/// The longest lead-in, and the longest hold and tail, among shapes that are to be compared. With
/// it they all share one window.
#[derive(Clone, Copy, Default)]
pub(super) struct Reach {
    pub before: f64,
    pub after: f64,
}

/// The time and the energy of each class.
#[derive(Clone, Copy, Default)]
pub(crate) struct Fit {
    time: [f64; Class::COUNT],
    joules: [f64; Class::COUNT],
    /// The share of the power's variance that the classes leave unexplained.
    pub unexplained: f64,
    /// That variance itself, in watts squared.
    pub residual: f64,
}

impl Fit {
    pub fn watts(&self, class: Class) -> Option<f64> {
        self.mean_watts(class.index()..class.index() + 1)
    }

    pub fn busy_watts(&self) -> Option<f64> {
        self.mean_watts(RUN_CLASSES)
    }

    fn mean_watts(&self, classes: Range<usize>) -> Option<f64> {
        let joules: f64 = self.joules[classes.clone()].iter().sum();
        let time: f64 = self.time[classes].iter().sum();
        Some(joules / time).filter(|watts| watts.is_finite())
    }

    /// A device draws more in each phase than at rest. Without that, a phase could be laid over
    /// rest.
    fn rises_from_rest(&self) -> bool {
        const LEAST_REST_S: f64 = 0.01;
        const TOO_SHORT_TO_JUDGE_S: f64 = 0.005;
        const LEAST_RISE: f64 = 0.1;
        let Some(busy_w) = self.busy_watts() else { return false };
        let Some(rest_w) = self.watts(Class::REST) else { return false };
        let least_w = rest_w + LEAST_RISE * (busy_w - rest_w);
        let is_raised = |class: usize| {
            self.time[class] < TOO_SHORT_TO_JUDGE_S
                || self.joules[class] / self.time[class] > least_w
        };
        self.time[Class::REST.index()] > LEAST_REST_S
            && busy_w > rest_w
            && RUN_CLASSES.into_iter().all(is_raised)
    }

    /// The integral of the squared power, if each class drew just its mean.
    fn explained_squares(&self) -> f64 {
        let used = (0..Class::COUNT).filter(|class| self.time[*class] > NEGLIGIBLE);
        used.map(|class| self.joules[class].powi(2) / self.time[class]).sum()
    }
}

pub(crate) struct Fitter<'a> {
    pub grid: &'a Grid,
    /// At least one.
    pub runs: &'a [Run],
    /// Counts packets and their hold as one class, as a device profile does.
    pub holds_run_power: bool,
}

impl Fitter<'_> {
    /// Calls `each` with every stretch of the trace that is not rest, and its class.
    #[inline]
    pub fn stretches(&self, shape: &Shape, mut each: impl FnMut(f64, f64, Class)) {
        let clock = shape.clock;
        let hold_class = if self.holds_run_power { Class::RUN } else { Class::HOLD };
        let mut awake_until = f64::MIN;
        for (index, run) in self.runs.iter().enumerate() {
            let start = clock.trace_time(run.from);
            let end = clock.trace_time(run.to);
            let next = self.runs.get(index + 1).map_or(f64::MAX, |it| clock.trace_time(it.from));
            let woken = (start - shape.lead).max(awake_until);
            let held_until = (end + shape.hold).min(next);
            awake_until = (held_until + shape.tail).min(next);
            for (from, to, class) in [
                (woken, start, Class::LEAD),
                (start, end, run.class),
                (end, held_until, hold_class),
                (held_until, awake_until, Class::TAIL),
            ] {
                let from = from.max(self.grid.start);
                let to = to.min(self.grid.end);
                if to > from {
                    each(from, to, class);
                }
            }
        }
    }

    pub fn fit(&self, shape: &Shape) -> Fit {
        self.fit_within(shape, Reach::default())
    }

    pub fn unexplained(&self, shape: &Shape) -> f64 {
        self.fit(shape).unexplained
    }

    pub(super) fn fit_within(&self, shape: &Shape, reach: Reach) -> Fit {
        let mut fit = self.activity(shape);
        let Range { start, end } = self.window(shape, reach);
        let time = end - start;
        let joules = self.grid.joules(start, end);
        fit.time[Class::REST.index()] = (time - fit.time.iter().sum::<f64>()).max(0.0);
        fit.joules[Class::REST.index()] = joules - fit.joules.iter().sum::<f64>();

        let squares = self.grid.squares(start, end);
        let squares_of_mean = joules * joules / time;
        let variance = squares - squares_of_mean;
        let is_sensible = time > 0.0 && variance > NEGLIGIBLE * squares && fit.rises_from_rest();
        fit.unexplained = if is_sensible {
            1.0 - (fit.explained_squares() - squares_of_mean) / variance
        } else {
            1.0
        };
        // Smoothing takes a little off `squares`, so that a perfect fit goes below zero.
        fit.residual = fit.unexplained.max(0.0) * variance / time;
        fit
    }

    /// The sums of every class but rest.
    fn activity(&self, shape: &Shape) -> Fit {
        let mut fit = Fit::default();
        let mut latest_end = f64::NAN;
        let mut latest_j = 0.0;
        self.stretches(shape, |from, to, class| {
            // Most stretches begin where the one before ended.
            let before_j = if from == latest_end { latest_j } else { self.grid.joules_until(from) };
            latest_end = to;
            latest_j = self.grid.joules_until(to);
            fit.time[class.index()] += to - from;
            fit.joules[class.index()] += latest_j - before_j;
        });
        fit
    }

    /// The activity with a margin.
    fn window(&self, shape: &Shape, reach: Reach) -> Range<f64> {
        let first = shape.clock.trace_time(self.runs[0].from);
        let last = shape.clock.trace_time(self.runs[self.runs.len() - 1].to);
        let from = first - shape.lead.max(reach.before) - MARGIN_S;
        let to = last + (shape.hold + shape.tail).max(reach.after) + MARGIN_S;
        from.max(self.grid.start)..to.min(self.grid.end)
    }
}
