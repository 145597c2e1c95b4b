//! HyStart ends slow start before a loss does: when a round's ACKs come in an unbroken train for
//! half a round trip, or when its delay has risen. (Ha and Rhee, "Taming the elephants", 2011, with
//! the thresholds that Linux uses.)

use crate::time::{MILLISECOND, Nanos};

const SMALLEST_WINDOW: u32 = 16;
/// ACKs that are further apart break the train.
const LONGEST_GAP: Nanos = 2 * MILLISECOND;
/// A receiver may hold an ACK back for so long.
const ACK_ALLOWANCE: Nanos = MILLISECOND;
const SAMPLES: u32 = 8;
const LEAST_RISE: Nanos = 4 * MILLISECOND;
const MOST_RISE: Nanos = 16 * MILLISECOND;

/// What has been seen in one round trip.
pub struct Round {
    start: Nanos,
    train_end: Nanos,
    samples: u32,
    shortest: Option<Nanos>,
}

impl Round {
    pub fn new(now: Nanos) -> Self {
        Self { start: now, train_end: now, samples: 0, shortest: None }
    }

    /// Takes an ACK's round trip, and the least that the connection has had.
    pub fn finds_link_full(
        &mut self,
        now: Nanos,
        window: u32,
        sample: Nanos,
        least: Nanos,
    ) -> bool {
        if window < SMALLEST_WINDOW {
            return false;
        }
        if now - self.train_end <= LONGEST_GAP {
            self.train_end = now;
            if now - self.start > (least + ACK_ALLOWANCE) / 2 {
                return true;
            }
        }
        let shortest = self.shortest.map_or(sample, |shortest| shortest.min(sample));
        self.shortest = Some(shortest);
        self.samples += 1;
        self.samples > SAMPLES && shortest > least + (least / 8).clamp(LEAST_RISE, MOST_RISE)
    }
}
