//! A device wakes once for all of its connections, and its pause begins when the last is done.

use std::cell::Cell;
use std::time::Instant;

use anyhow::Result;
use tokio::sync::watch;

use crate::stage::Stage;

pub struct Rounds<'a> {
    stage: &'a Stage,
    /// The lanes that have ended this round's request.
    done: Cell<u32>,
    latest: watch::Sender<Ended>,
}

#[derive(Clone, Copy)]
struct Ended {
    rounds: u32,
    at: Instant,
}

impl<'a> Rounds<'a> {
    pub fn new(stage: &'a Stage) -> Self {
        let none = Ended { rounds: 0, at: stage.clock().now() };
        Self { stage, done: Cell::new(0), latest: watch::Sender::new(none) }
    }

    /// Each lane calls this once in each round.
    pub fn note_lane_done(&self) {
        self.done.update(|done| done + 1);
        if self.done.get() < self.stage.trial.work.connections() {
            return;
        }
        self.done.set(0);
        self.stage.note_request_done();
        let rounds = self.latest.borrow().rounds + 1;
        self.latest.send_replace(Ended { rounds, at: self.stage.clock().now() });
    }

    /// Waits until so many rounds have ended, and returns when the last of them did.
    pub async fn end_of(&self, rounds: u32) -> Result<Instant> {
        let mut latest = self.latest.subscribe();
        Ok(latest.wait_for(|ended| ended.rounds == rounds).await?.at)
    }
}
