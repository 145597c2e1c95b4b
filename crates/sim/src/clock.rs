//! The virtual clock and its timers.

use std::collections::BTreeMap;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use wiretoll_crypto::surroundings;
use wiretoll_link::Nanos;
use wiretoll_stacks::Timer;

const NANOS_PER_SECOND: f64 = 1e9;

pub fn seconds(time: Nanos) -> f64 {
    time as f64 / NANOS_PER_SECOND
}

pub fn nearest_nanos(seconds: f64) -> Nanos {
    (seconds * NANOS_PER_SECOND).round() as Nanos
}

/// Counts from the start of a run, and keeps the libraries' calendar in step. Clones share it.
#[derive(Clone, Debug)]
pub struct Time {
    start: Instant,
    start_since_epoch: Duration,
    state: Arc<Mutex<State>>,
}

#[derive(Debug, Default)]
struct State {
    now: Nanos,
    timers: BTreeMap<Entry, Waker>,
    timers_made: u64,
}

/// Timers that are due together fire in the order in which they were made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    due: Nanos,
    number: u64,
}

impl Time {
    pub fn new(start_since_epoch: Duration) -> Self {
        surroundings::set_calendar(start_since_epoch);
        // An `Instant` can be made in no other way. Only the time since this one is used.
        Self { start: Instant::now(), start_since_epoch, state: Arc::default() }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn now(&self) -> Nanos {
        self.state().now
    }

    pub fn instant(&self, time: Nanos) -> Instant {
        self.start + Duration::from_nanos(time as u64)
    }

    pub fn of_instant(&self, instant: Instant) -> Nanos {
        let elapsed = instant.saturating_duration_since(self.start);
        elapsed.as_nanos().try_into().unwrap_or(Nanos::MAX)
    }

    pub fn since_epoch(&self, time: Nanos) -> Nanos {
        self.start_since_epoch.as_nanos() as Nanos + time
    }

    pub fn advance_to(&self, time: Nanos) {
        self.state().now = time;
        surroundings::set_calendar(Duration::from_nanos(self.since_epoch(time) as u64));
    }

    pub fn next_due(&self) -> Option<Nanos> {
        self.state().timers.first_key_value().map(|(entry, _)| entry.due)
    }

    /// Fires the first timer if it is due, and returns whether it was.
    pub fn fire_next(&self) -> bool {
        let mut state = self.state();
        let now = state.now;
        let Some(first) = state.timers.first_entry() else { return false };
        if first.key().due > now {
            return false;
        }
        let waker = first.remove();
        drop(state);
        waker.wake();
        true
    }

    pub fn timer(&self, at: Instant) -> Pin<Box<dyn Timer>> {
        let mut state = self.state();
        state.timers_made += 1;
        let entry = Entry { due: self.of_instant(at), number: state.timers_made };
        Box::pin(Alarm { time: self.clone(), entry })
    }
}

#[derive(Debug)]
struct Alarm {
    time: Time,
    entry: Entry,
}

impl Alarm {
    /// The caller drops the waker once the clock is unlocked, since that may drop another alarm.
    fn withdraw(&self) -> Option<Waker> {
        self.time.state().timers.remove(&self.entry)
    }
}

impl Timer for Alarm {
    fn reset(mut self: Pin<&mut Self>, at: Instant) {
        let waiting = self.withdraw();
        self.entry.due = self.time.of_instant(at);
        if let Some(waker) = waiting {
            self.time.state().timers.insert(self.entry, waker);
        }
    }

    fn poll(self: Pin<&mut Self>, context: &mut Context) -> Poll<()> {
        self.withdraw();
        let mut state = self.time.state();
        if self.entry.due <= state.now {
            return Poll::Ready(());
        }
        state.timers.insert(self.entry, context.waker().clone());
        Poll::Pending
    }
}

impl Drop for Alarm {
    fn drop(&mut self) {
        self.withdraw();
    }
}
