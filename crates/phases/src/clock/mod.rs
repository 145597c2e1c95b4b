//! A capture's stamps to a steady time. A device that records its own traffic may set its clock
//! meanwhile, or stamp from a counter that wraps. Merged captures jump too, and those gaps are
//! real, so a step is taken out only where the packets around it bear that out.

mod changes;
mod recent;
mod step;

pub use changes::ClockChanges;
pub(crate) use recent::Recent;
use step::{Cause, Step};
use wiretoll_capture::{Frame, Nanos};

use crate::time::SECOND;

/// Frames are stamped out of order by less than this.
const JITTER: Nanos = SECOND;
/// This bound leaves room to add and subtract times without overflow.
const FARTHEST: Nanos = Nanos::MAX / 4;

pub(crate) struct Clock {
    /// The first frame's stamp, by the clock as it was last set.
    pub started: Nanos,
    /// The latest frame's time, counted from the first.
    pub now: Nanos,
    earliest: Nanos,
    latest: Nanos,
    history: History,
    pub changes: ClockChanges,
}

/// What the stamps so far have shown.
#[derive(Clone, Copy)]
struct History {
    previous: Nanos,
    /// The range of the stamps since the clock was last set.
    lowest: Nanos,
    highest: Nanos,
    longest_pause: Nanos,
    /// The period after which they have wrapped.
    period: Option<Nanos>,
    /// How far the clock was set back, if that was its latest step.
    just_set_back: Option<Nanos>,
}

impl Clock {
    pub fn new(stamp: Nanos) -> Self {
        let history = History {
            previous: stamp,
            lowest: stamp,
            highest: stamp,
            longest_pause: 0,
            period: None,
            just_set_back: None,
        };
        let changes = ClockChanges::default();
        Self { started: stamp, now: 0, earliest: 0, latest: 0, history, changes }
    }

    pub fn duration(&self) -> Nanos {
        self.latest - self.earliest
    }

    /// Moves on to the next frame. `recent` has the packets before it.
    #[inline]
    pub fn advance(&mut self, stamp: Nanos, frame: &Frame, recent: &Recent) {
        let mut pause = stamp - self.history.previous;
        if pause.abs() > JITTER {
            pause = self.real_pause(&Step { history: self.history, stamp, frame, recent });
            self.history.longest_pause = self.history.longest_pause.max(pause);
        }
        self.history.previous = stamp;
        self.history.lowest = self.history.lowest.min(stamp);
        self.history.highest = self.history.highest.max(stamp);
        self.now = self.now.saturating_add(pause).clamp(-FARTHEST, FARTHEST);
        self.earliest = self.earliest.min(self.now);
        self.latest = self.latest.max(self.now);
    }

    fn real_pause(&mut self, step: &Step) -> Nanos {
        self.history.just_set_back = None;
        match step.cause() {
            None => {
                self.changes.steps_back += u64::from(step.len() < 0);
                step.len()
            }
            Some(Cause::Wrap { period }) => {
                self.history.period = Some(period);
                self.changes.wrapped(period);
                step.len() + period
            }
            Some(Cause::Set { pause }) => {
                let by = step.len() - pause.unwrap_or(0);
                self.changes.set(self.now, by, pause.is_some());
                if !step::is_unset(step.stamp) {
                    let elapsed = self.now.saturating_add(pause.unwrap_or(0));
                    self.started = step.stamp.saturating_sub(elapsed);
                }
                self.history.lowest = step.stamp;
                self.history.highest = step.stamp;
                self.history.just_set_back = if by < 0 { Some(-by) } else { None };
                pause.unwrap_or(0)
            }
        }
    }
}
