//! The profile's radio, on the virtual clock.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Instant;

use etherparse::Ethernet2Header;
use wiretoll_device::{Frame, Framing, Profile, RadioMachine};
use wiretoll_link::Nanos;
use wiretoll_phases::{PerSide, Side};
use wiretoll_study::Spec;

use crate::clock::{Time, nearest_nanos, seconds};

/// Clones share it.
#[derive(Clone)]
pub struct Radio {
    state: Rc<RefCell<State>>,
    time: Time,
    wakes_first: bool,
    framing: Framing,
    /// A tunnel is one connection, which stays open whatever is closed inside it.
    is_in_tunnel: bool,
}

struct State {
    machine: RadioMachine,
    /// When each side's first waiting frame will cross.
    due: PerSide<Option<Nanos>>,
    /// The end of a wake-up that the firmware has begun before it had anything to send.
    woken_at: Option<Nanos>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Passage {
    Crosses,
    Waits,
    /// The device sleeps, and never hears of it.
    IsMissed,
}

impl Radio {
    pub fn new(profile: &Profile, spec: &Spec, time: &Time) -> Self {
        let behaviour = profile.behaviour();
        let machine = RadioMachine::new(behaviour);
        let state = State { machine, due: PerSide::default(), woken_at: None };
        Self {
            state: Rc::new(state.into()),
            time: time.clone(),
            wakes_first: behaviour.wakes_first,
            framing: behaviour.framing,
            is_in_tunnel: spec.protection.is_tunnel(),
        }
    }

    /// What becomes of a side's first waiting Ethernet frame now.
    pub fn carry(&self, from: Side, bytes: usize) -> Passage {
        let now = self.time.now();
        let mut state = self.state.borrow_mut();
        let bytes = self.framing.on_air(1, bytes as u64, Ethernet2Header::LEN as u64);
        let frame = Frame { at_s: seconds(now), bytes, from, is_last: false };
        let due = match state.due[from] {
            Some(due) => Some(due),
            None if from == Side::Client && state.woken_at.is_some() => state.woken_at.take(),
            None => state.ready_at(now, frame),
        };
        let Some(due) = due else { return Passage::IsMissed };
        if due > now {
            state.due[from] = Some(due);
            return Passage::Waits;
        }
        // It is now awake for the other side's frames too.
        state.due = PerSide::default();
        state.machine.frame(frame);
        state.machine.forget_stretches();
        Passage::Crosses
    }

    /// `None` unless a frame waits.
    pub fn next_due(&self) -> Option<Nanos> {
        let due = self.state.borrow().due;
        due.client.into_iter().chain(due.server).min()
    }

    pub fn end_exchange(&self) {
        if !self.is_in_tunnel {
            self.state.borrow_mut().machine.end_exchange();
        }
    }
}

impl State {
    fn ready_at(&self, now: Nanos, frame: Frame) -> Option<Nanos> {
        Some(now + nearest_nanos(self.machine.ready_at(frame)? - frame.at_s))
    }
}

impl wiretoll_stacks::Radio for Radio {
    fn wake(&self, has_closed_all: bool) -> Instant {
        let now = self.time.now();
        if has_closed_all {
            self.end_exchange();
        }
        if !self.wakes_first {
            return self.time.instant(now);
        }
        let mut state = self.state.borrow_mut();
        let frame = Frame { at_s: seconds(now), bytes: 0, from: Side::Client, is_last: false };
        let awake_at = state.woken_at.or(state.ready_at(now, frame)).unwrap_or(now);
        if awake_at > now {
            state.woken_at = Some(awake_at);
        }
        self.time.instant(awake_at)
    }
}
