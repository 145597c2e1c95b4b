//! Searches for the shape that leaves the least unexplained.

use super::fitter::{Clock, Fitter, Reach, Shape};

const MAX_DRIFT: f64 = 500e-6;
const FINEST_STEP_S: f64 = 5e-5;
const MAX_ROUNDS_OF_A_STEP: usize = 8;
/// A move must gain more than rounding could.
const LEAST_GAIN: f64 = 1e-9;

/// What a search may change besides the hold and the tail.
#[derive(Clone, Copy)]
pub(crate) struct Freedom {
    pub offset: bool,
    pub drift: bool,
    pub lead: bool,
}

/// Whether `new` leaves under this share of what `old` leaves unexplained. Among fits that are
/// nearly perfect, none is clearly better.
pub(crate) fn is_clearly_better(new: f64, old: f64, share: f64) -> bool {
    const NEARLY_PERFECT: f64 = 0.002;
    new + NEARLY_PERFECT < share * (old + NEARLY_PERFECT)
}

/// How many steps each part of a shape goes in one move. The drift's is over the whole capture.
#[derive(Clone, Copy)]
struct Move {
    offset: f64,
    drift: f64,
    lead: f64,
    hold: f64,
    tail: f64,
}

const STAY: Move = Move { offset: 0.0, drift: 0.0, lead: 0.0, hold: 0.0, tail: 0.0 };
const MOVES: [Move; 10] = [
    Move { offset: 1.0, ..STAY },
    Move { offset: 1.0, hold: -1.0, ..STAY },
    Move { offset: 1.0, tail: -1.0, ..STAY },
    Move { offset: 1.0, lead: 1.0, hold: -1.0, ..STAY },
    Move { drift: 1.0, ..STAY },
    Move { offset: 1.0, drift: -1.0, ..STAY },
    Move { lead: 1.0, ..STAY },
    Move { hold: 1.0, ..STAY },
    Move { hold: 1.0, tail: -1.0, ..STAY },
    Move { tail: 1.0, ..STAY },
];

impl Move {
    fn is_allowed(&self, freedom: Freedom) -> bool {
        (self.offset == 0.0 || freedom.offset)
            && (self.drift == 0.0 || freedom.drift)
            && (self.lead == 0.0 || freedom.lead)
    }

    fn applied(&self, shape: Shape, step: f64, capture_s: f64) -> Shape {
        let drift = shape.clock.drift + step * self.drift / capture_s;
        Shape {
            clock: Clock {
                offset: shape.clock.offset + step * self.offset,
                drift: drift.clamp(-MAX_DRIFT, MAX_DRIFT),
            },
            lead: (shape.lead + step * self.lead).max(0.0),
            hold: (shape.hold + step * self.hold).max(0.0),
            tail: (shape.tail + step * self.tail).max(0.0),
        }
    }
}

/// Zero, and then half octaves from 2 ms to 23 s.
fn lengths() -> impl Iterator<Item = f64> {
    let half_octaves = (0..28).map(|power| 0.002 * 2f64.powf(f64::from(power) / 2.0));
    [0.0].into_iter().chain(half_octaves)
}

impl Fitter<'_> {
    /// Tries holds, tails and lead-ins of every size, and then moves each edge in ever finer steps.
    pub fn refine(&self, mut shape: Shape, freedom: Freedom, first_step: f64) -> Shape {
        for _ in 0..2 {
            shape = self.with_best_tail(shape);
            shape = self.with_best_hold(shape);
            if freedom.lead {
                shape = self.with_best_lead(shape, freedom);
            }
            shape = self.descend(shape, freedom, first_step);
        }
        shape
    }

    /// Of equals, the earliest.
    pub fn best_of(&self, first: Shape, others: impl IntoIterator<Item = Shape>) -> Shape {
        let mut best = first;
        let mut least = self.unexplained(&first);
        for shape in others {
            let unexplained = self.unexplained(&shape);
            if unexplained.total_cmp(&least).is_lt() {
                best = shape;
                least = unexplained;
            }
        }
        best
    }

    fn with_best_tail(&self, shape: Shape) -> Shape {
        self.best_of(shape, lengths().map(|tail| Shape { tail, ..shape }))
    }

    /// The tail keeps its end.
    fn with_best_hold(&self, shape: Shape) -> Shape {
        let awake = shape.hold + shape.tail;
        let with_hold = |hold: f64| Shape { hold, tail: (awake - hold).max(0.0), ..shape };
        self.best_of(with_hold(shape.hold), lengths().map(with_hold))
    }

    /// The lead-in either starts earlier, or is carved from what was taken for packets.
    fn with_best_lead(&self, shape: Shape, freedom: Freedom) -> Shape {
        const LENGTHS_UP_TO_4_S: usize = 24;
        let carved = |lead: f64| {
            let shift = if freedom.offset { lead - shape.lead } else { 0.0 };
            Shape { lead, hold: (shape.hold - shift).max(0.0), ..shape.shifted(shift) }
        };
        let leads = lengths().take(LENGTHS_UP_TO_4_S);
        self.best_of(shape, leads.flat_map(|lead| [Shape { lead, ..shape }, carved(lead)]))
    }

    fn descend(&self, mut shape: Shape, freedom: Freedom, mut step: f64) -> Shape {
        while step > FINEST_STEP_S {
            for _ in 0..MAX_ROUNDS_OF_A_STEP {
                match self.moved(shape, freedom, step) {
                    Some(better) => shape = better,
                    None => break,
                }
            }
            step /= 2.0;
        }
        shape
    }

    /// Tries each move both ways, and keeps those that gain. `None` if none does.
    fn moved(&self, start: Shape, freedom: Freedom, step: f64) -> Option<Shape> {
        let capture_s = self.runs[self.runs.len() - 1].to.max(1.0);
        let reach = Reach { before: start.lead + step, after: start.hold + start.tail + step };
        let mut least = self.fit_within(&start, reach).unexplained;
        let mut better = None;
        for way in MOVES.iter().filter(|way| way.is_allowed(freedom)) {
            for signed_step in [step, -step] {
                let tried = way.applied(better.unwrap_or(start), signed_step, capture_s);
                let unexplained = self.fit_within(&tried, reach).unexplained;
                if unexplained < least - LEAST_GAIN {
                    better = Some(tried);
                    least = unexplained;
                }
            }
        }
        better
    }
}
