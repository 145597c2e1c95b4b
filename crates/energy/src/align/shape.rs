//! How well a simple radio's activity explains a trace, and the search for the best such shape.
//!
//! A shape divides time into classes: a lead-in, packets, a hold after them, a tail and rest. Each
//! class gets its own mean power, so that no power level needs to be guessed.

use wiretoll_meter::Trace;
use wiretoll_phases::{Connection, OtherFrame, Phase};

/// Runs are merged until there are no more than this, which bounds the cost of one evaluation.
const MAX_RUNS: usize = 1500;
const MAX_GRID: usize = 1 << 21;
/// A packet is taken to keep the radio busy for this long at least.
const PACKET_S: f64 = 0.001;
/// How much rest on either side of the activity takes part in a fit.
const MARGIN_S: f64 = 0.5;
const MAX_DRIFT: f64 = 500e-6;

pub(crate) const LEAD: usize = 0;
pub(crate) const HOLD: usize = 1;
pub(crate) const TAIL: usize = 2;
pub(crate) const REST: usize = 3;
/// Runs have the classes from here on: one, or one for each phase.
pub(crate) const RUN: usize = 4;
const CLASSES: usize = RUN + Phase::ALL.len();

/// The trace at even steps, so that any stretch's energy is two look-ups.
pub(crate) struct Grid {
    pub start: f64,
    pub end: f64,
    pub step: f64,
    joules: Vec<f64>,
    /// The running integral of the squared power, smoothed over a few steps to leave noise out.
    squares: Vec<f64>,
}

impl Grid {
    pub fn new(trace: &Trace) -> Self {
        let duration = trace.end() - trace.start();
        let count = ((duration / trace.step().max(2e-4)) as usize).clamp(1, MAX_GRID);
        let (joules, step) = (trace.resampled(count), duration / count as f64);
        let (reach, mut total) = (((0.001 / step) as usize).min(count), 0.0);
        let square = |index: usize| {
            let (from, to) = (index.saturating_sub(reach), (index + 1 + reach).min(count));
            total += ((joules[to] - joules[from]) / ((to - from) as f64 * step)).powi(2) * step;
            total
        };
        let squares = [0.0].into_iter().chain((0..count).map(square)).collect();
        Self { start: trace.start(), end: trace.end(), step, joules, squares }
    }

    #[inline]
    fn running(&self, totals: &[f64], time: f64) -> f64 {
        let place = ((time - self.start) / self.step).max(0.0);
        let index = (place as usize).min(totals.len() - 2);
        totals[index] + (totals[index + 1] - totals[index]) * (place - index as f64).min(1.0)
    }

    #[inline]
    pub fn joules(&self, from: f64, to: f64) -> f64 {
        self.running(&self.joules, to) - self.running(&self.joules, from)
    }
}

/// A stretch of the capture's time in which the device is surely busy.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Run {
    pub from: f64,
    pub to: f64,
    pub class: usize,
}

pub(crate) fn packet_runs<'a>(
    connections: impl IntoIterator<Item = &'a Connection>,
    others: &[OtherFrame],
) -> Vec<Run> {
    let marks =
        connections.into_iter().flat_map(|connection| &connection.timeline).map(|mark| mark.at_s);
    merged(
        marks
            .chain(others.iter().map(|frame| frame.at_s))
            .map(|time| Run { from: time, to: time + PACKET_S, class: RUN })
            .collect(),
    )
}

/// For a device that draws one power through each phase, between its packets too.
pub(crate) fn phase_runs(connections: &[Connection]) -> Vec<Run> {
    let spans = connections
        .iter()
        .flat_map(Connection::spans)
        .filter(|span| span.phase != Phase::Idle || span.to_s - span.from_s < 0.05);
    merged(
        spans
            .map(|span| Run { from: span.from_s, to: span.to_s, class: RUN + span.phase as usize })
            .collect(),
    )
}

/// Sorts the runs, ends their overlaps, and joins the closest until they are few enough.
fn merged(mut runs: Vec<Run>) -> Vec<Run> {
    runs.sort_by(|a, b| a.from.total_cmp(&b.from));
    let mut reach = 0.0;
    loop {
        runs.dedup_by(|next, kept| {
            let joins = next.to <= kept.to
                || (next.from <= kept.to + reach && (next.class == kept.class || reach > 0.0));
            if joins {
                kept.to = kept.to.max(next.to)
            } else {
                next.from = next.from.max(kept.to)
            }
            joins
        });
        if runs.len() <= MAX_RUNS {
            return runs;
        }
        reach = (reach * 1.5).max(PACKET_S);
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Shape {
    /// The trace's time at the capture's time 0, and how much faster the trace's clock runs.
    pub offset: f64,
    pub drift: f64,
    pub lead: f64,
    pub hold: f64,
    pub tail: f64,
}

/// The time and the energy of each class.
#[derive(Clone, Copy, Default)]
pub(crate) struct Fit {
    pub time: [f64; CLASSES],
    joules: [f64; CLASSES],
    /// The share of the power's variance that the classes leave unexplained.
    pub unexplained: f64,
    /// That variance itself, in watts squared.
    pub residual: f64,
}

impl Fit {
    pub fn watts(&self, classes: impl IntoIterator<Item = usize> + Clone) -> Option<f64> {
        let sum = |of: &[f64]| classes.clone().into_iter().map(|class| of[class]).sum::<f64>();
        Some(sum(&self.joules) / sum(&self.time)).filter(|watts| watts.is_finite())
    }

    pub fn busy_watts(&self) -> Option<f64> {
        self.watts(RUN..CLASSES)
    }
}

/// What a search may change.
#[derive(Clone, Copy)]
pub(crate) struct Freedom {
    pub offset: bool,
    pub drift: bool,
    pub lead: bool,
}

pub(crate) struct Fitter<'a> {
    pub grid: &'a Grid,
    pub runs: &'a [Run],
    /// Counts packets and their hold as one class, as a device profile does.
    pub holds_run_power: bool,
}

impl Shape {
    #[inline]
    pub fn trace_time(&self, capture_time: f64) -> f64 {
        self.offset + capture_time * (1.0 + self.drift)
    }
}

impl Fitter<'_> {
    /// Calls `each` with every stretch of the trace that is not rest, and its class.
    #[inline]
    pub fn stretches(&self, shape: &Shape, mut each: impl FnMut(f64, f64, usize)) {
        let mut awake_until = f64::MIN;
        for (index, run) in self.runs.iter().enumerate() {
            let (from, to) = (shape.trace_time(run.from), shape.trace_time(run.to));
            let next =
                self.runs.get(index + 1).map_or(f64::MAX, |next| shape.trace_time(next.from));
            let (held, lead) = ((to + shape.hold).min(next), (from - shape.lead).max(awake_until));
            awake_until = (held + shape.tail).min(next);
            for (from, to, class) in [
                (lead, from, LEAD),
                (from, to, run.class),
                (to, held, if self.holds_run_power { RUN } else { HOLD }),
                (held, awake_until, TAIL),
            ] {
                let (from, to) = (from.max(self.grid.start), to.min(self.grid.end));
                if to > from {
                    each(from, to, class);
                }
            }
        }
    }

    /// The window is the activity with a margin. `reach` is the longest lead-in and the longest
    /// hold and tail among the shapes that are to be compared, so that they all share one window.
    pub fn fit(&self, shape: &Shape, reach: (f64, f64)) -> Fit {
        let (mut fit, mut latest) = (Fit::default(), (f64::NAN, 0.0));
        let running = |time| self.grid.running(&self.grid.joules, time);
        self.stretches(shape, |from, to, class| {
            // Most stretches begin where the one before ended.
            let before = if from == latest.0 { latest.1 } else { running(from) };
            latest = (to, running(to));
            fit.time[class] += to - from;
            fit.joules[class] += latest.1 - before;
        });
        let from = (shape.trace_time(self.runs[0].from) - shape.lead.max(reach.0) - MARGIN_S)
            .max(self.grid.start);
        let to = (shape.trace_time(self.runs[self.runs.len() - 1].to)
            + (shape.hold + shape.tail).max(reach.1)
            + MARGIN_S)
            .min(self.grid.end);
        let (time, joules) = (to - from, self.grid.joules(from, to));
        fit.time[REST] = (time - fit.time.iter().sum::<f64>()).max(0.0);
        fit.joules[REST] = joules - fit.joules.iter().sum::<f64>();
        let squares =
            self.grid.running(&self.grid.squares, to) - self.grid.running(&self.grid.squares, from);
        let explained: f64 = (0..CLASSES)
            .filter(|class| fit.time[*class] > 1e-9)
            .map(|class| fit.joules[class].powi(2) / fit.time[class])
            .sum();
        let variance = squares - joules * joules / time;
        // A device draws more in each phase than at rest. Without that, a phase could be laid over rest.
        let least =
            fit.watts([REST]).zip(fit.busy_watts()).map(|(rest, busy)| rest + 0.1 * (busy - rest));
        let is_raised = |class: usize| fit.time[class] < 0.005 || fit.watts([class]) > least;
        let is_sensible = time > 0.0
            && variance > 1e-9 * squares
            && fit.time[REST] > 0.01
            && fit.busy_watts() > fit.watts([REST])
            && (RUN..CLASSES).all(is_raised);
        // Smoothing takes a little off `squares`, so that a perfect fit would go below zero.
        fit.unexplained =
            if is_sensible { 1.0 - (explained - joules * joules / time) / variance } else { 1.0 };
        fit.residual = fit.unexplained.max(0.0) * variance / time;
        fit
    }

    pub fn unexplained(&self, shape: &Shape) -> f64 {
        self.fit(shape, (0.0, 0.0)).unexplained
    }

    /// Tries holds, tails and lead-ins of every size, and then moves each edge in ever finer steps.
    pub fn refine(&self, mut shape: Shape, freedom: Freedom, first_step: f64) -> Shape {
        let lengths = || {
            [0.0].into_iter().chain((0..28).map(|power| 0.002 * 2f64.powf(f64::from(power) / 2.0)))
        };
        let best = |shapes: &mut dyn Iterator<Item = Shape>| {
            shapes
                .map(|shape| (self.unexplained(&shape), shape))
                .min_by(|a, b| a.0.total_cmp(&b.0))
                .map(|best| best.1)
        };
        for _ in 0..2 {
            shape = best(
                &mut [shape.tail].into_iter().chain(lengths()).map(|tail| Shape { tail, ..shape }),
            )
            .unwrap_or(shape);
            let awake = shape.hold + shape.tail;
            shape = best(&mut [shape.hold].into_iter().chain(lengths()).map(|hold| Shape {
                hold,
                tail: (awake - hold).max(0.0),
                ..shape
            }))
            .unwrap_or(shape);
            if freedom.lead {
                // The lead-in either starts earlier, or is carved from what was taken for packets.
                let moved = if freedom.offset { 1.0 } else { 0.0 };
                let carved = |lead: f64| Shape {
                    lead,
                    offset: shape.offset + moved * (lead - shape.lead),
                    hold: (shape.hold - moved * (lead - shape.lead)).max(0.0),
                    ..shape
                };
                shape = best(&mut [shape].into_iter().chain(
                    lengths().take(24).flat_map(|lead| [Shape { lead, ..shape }, carved(lead)]),
                ))
                .unwrap_or(shape);
            }
            shape = self.descend(shape, freedom, first_step);
        }
        shape
    }

    fn descend(&self, mut shape: Shape, freedom: Freedom, mut step: f64) -> Shape {
        let span = self.runs[self.runs.len() - 1].to.max(1.0);
        // How the offset, the drift over the whole capture, the lead-in, the hold and the tail move together.
        let moves: [([f64; 5], bool); 10] = [
            ([1.0, 0.0, 0.0, 0.0, 0.0], freedom.offset),
            ([1.0, 0.0, 0.0, -1.0, 0.0], freedom.offset),
            ([1.0, 0.0, 0.0, 0.0, -1.0], freedom.offset),
            ([1.0, 0.0, 1.0, -1.0, 0.0], freedom.offset && freedom.lead),
            ([0.0, 1.0, 0.0, 0.0, 0.0], freedom.drift),
            ([1.0, -1.0, 0.0, 0.0, 0.0], freedom.drift),
            ([0.0, 0.0, 1.0, 0.0, 0.0], freedom.lead),
            ([0.0, 0.0, 0.0, 1.0, 0.0], true),
            ([0.0, 0.0, 0.0, 1.0, -1.0], true),
            ([0.0, 0.0, 0.0, 0.0, 1.0], true),
        ];
        let mut rounds = 0;
        while step > 5e-5 {
            let reach = (shape.lead + step, shape.hold + shape.tail + step);
            let (mut least, mut has_moved) = (self.fit(&shape, reach).unexplained, false);
            for ([offset, drift, lead, hold, tail], sign) in moves
                .iter()
                .filter(|entry| entry.1)
                .flat_map(|entry| [(entry.0, step), (entry.0, -step)])
            {
                let tried = Shape {
                    offset: shape.offset + sign * offset,
                    drift: (shape.drift + sign * drift / span).clamp(-MAX_DRIFT, MAX_DRIFT),
                    lead: (shape.lead + sign * lead).max(0.0),
                    hold: (shape.hold + sign * hold).max(0.0),
                    tail: (shape.tail + sign * tail).max(0.0),
                };
                let unexplained = self.fit(&tried, reach).unexplained;
                if unexplained < least - 1e-9 {
                    (shape, least, has_moved) = (tried, unexplained, true);
                }
            }
            rounds += 1;
            if !has_moved || rounds == 8 {
                (step, rounds) = (step / 2.0, 0);
            }
        }
        shape
    }
}
