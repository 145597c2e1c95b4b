//! One direction of one hop.

use std::collections::VecDeque;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::clock::{NANOS_PER_SECOND, Nanos};
use crate::loss::Losses;

const BITS_PER_BYTE: f64 = 8.0;
/// The losses draw from the seed's stream 0.
const JITTER_STREAM: u64 = 1;

#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// Frame bits a second. `None` is no limit.
    pub rate: Option<f64>,
    /// One way.
    pub delay: Nanos,
    /// A frame's delay is drawn evenly from within this much of `delay`, and is never negative.
    pub jitter: Nanos,
    /// The share of the frames that is lost.
    pub loss: f64,
    /// The mean number of frames that are lost in a row. At 1, each is lost by its own chance.
    pub loss_burst: f64,
    /// How many frames may wait behind the one that is being sent.
    pub queue: usize,
}

impl Default for Shape {
    fn default() -> Self {
        Self { rate: None, delay: 0, jitter: 0, loss: 0.0, loss_burst: 1.0, queue: 0 }
    }
}

struct InFlight {
    due: Nanos,
    frame: Vec<u8>,
}

pub struct Link {
    shape: Shape,
    losses: Losses,
    delays: ChaCha8Rng,
    /// When each queued frame will have been sent. The schedule is exact, so that a late wake-up
    /// delays one frame and never lowers the rate.
    sent_by: VecDeque<f64>,
    in_flight: VecDeque<InFlight>,
}

impl Link {
    /// The seed decides which frames are lost, and how late each is.
    pub fn new(shape: Shape, seed: u64) -> Self {
        let mut delays = ChaCha8Rng::seed_from_u64(seed);
        delays.set_stream(JITTER_STREAM);
        Self {
            shape,
            losses: Losses::new(shape.loss, shape.loss_burst, seed),
            delays,
            sent_by: VecDeque::new(),
            in_flight: VecDeque::new(),
        }
    }

    /// Takes a frame that was sent at `now`.
    pub fn offer(&mut self, now: Nanos, frame: &[u8]) {
        let Some(sent) = self.enqueue(now as f64, frame.len()) else {
            return;
        };
        // A lost frame has used its airtime.
        if self.losses.loses_next() {
            return;
        }
        // A frame never overtakes the one before it.
        let earliest = self.in_flight.back().map_or(Nanos::MIN, |before| before.due);
        let due = earliest.max(sent as Nanos + self.next_delay());
        self.in_flight.push_back(InFlight { due, frame: frame.to_vec() });
    }

    /// When the next frame arrives. `None` if there is none under way.
    pub fn next_due(&self) -> Option<Nanos> {
        Some(self.in_flight.front()?.due)
    }

    /// The next frame, if it has arrived by `now`. It stays in the link.
    pub fn peek(&self, now: Nanos) -> Option<&[u8]> {
        let next = self.in_flight.front()?;
        if next.due <= now { Some(&next.frame) } else { None }
    }

    /// Removes the next frame, if it has arrived by `now`.
    pub fn take(&mut self, now: Nanos) -> Option<Vec<u8>> {
        Some(self.in_flight.pop_front_if(|next| next.due <= now)?.frame)
    }

    /// Makes all that is queued or under way later by `time`.
    pub fn stall(&mut self, now: Nanos, time: Nanos) {
        for sent in self.sent_by.iter_mut().filter(|sent| **sent > now as f64) {
            *sent += time as f64;
        }
        for frame in &mut self.in_flight {
            frame.due += time;
        }
    }

    fn next_delay(&mut self) -> Nanos {
        let Shape { delay, jitter, .. } = self.shape;
        if jitter == 0 {
            return delay;
        }
        self.delays.random_range((delay - jitter).max(0)..=delay + jitter)
    }

    /// When the frame's last bit will have been sent, or `None` if the queue is full.
    fn enqueue(&mut self, now: f64, len: usize) -> Option<f64> {
        let Some(rate) = self.shape.rate else {
            return Some(now);
        };
        while self.sent_by.front().is_some_and(|sent| *sent <= now) {
            self.sent_by.pop_front();
        }
        if self.sent_by.len() > self.shape.queue {
            return None;
        }
        let start = self.sent_by.back().copied().unwrap_or(now);
        let airtime = BITS_PER_BYTE * NANOS_PER_SECOND * len as f64 / rate;
        self.sent_by.push_back(start + airtime);
        Some(start + airtime)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: Nanos = 1_000_000;
    /// At [`RATE`] it takes a millisecond.
    const FRAME: [u8; 1000] = [0; 1000];
    const RATE: Option<f64> = Some(8e6);

    /// When the frames arrive that are sent at the given times.
    fn arrivals(shape: Shape, seed: u64, sent: &[Nanos]) -> Vec<Nanos> {
        let mut link = Link::new(shape, seed);
        for now in sent {
            link.offer(*now, &FRAME);
        }
        let mut times = Vec::new();
        while let Some(due) = link.next_due() {
            assert_eq!(link.take(due - 1), None);
            assert_eq!(link.take(due).unwrap(), FRAME);
            times.push(due);
        }
        times
    }

    #[test]
    fn frames_take_their_airtime_and_the_delay_and_overflow_the_queue() {
        let shape = Shape { rate: RATE, delay: 5 * MS, queue: 2, ..Shape::default() };
        assert_eq!(arrivals(shape, 1, &[0; 10]), [6 * MS, 7 * MS, 8 * MS]);
    }

    #[test]
    fn the_queue_has_room_again_once_a_frame_is_sent() {
        let shape = Shape { rate: RATE, ..Shape::default() };
        assert_eq!(arrivals(shape, 1, &[0, MS - 1, MS, 10 * MS]), [MS, 2 * MS, 11 * MS]);
    }

    #[test]
    fn a_stall_delays_the_queue_and_what_joins_it() {
        let mut link = Link::new(Shape { rate: RATE, queue: 2, ..Shape::default() }, 1);
        link.offer(0, &FRAME);
        link.stall(0, 5 * MS);
        link.offer(0, &FRAME);
        assert_eq!(link.next_due(), Some(6 * MS));
        link.take(6 * MS);
        assert_eq!(link.next_due(), Some(7 * MS));
    }

    #[test]
    fn without_a_rate_there_is_only_the_delay() {
        let shape = Shape { delay: 5 * MS, ..Shape::default() };
        assert_eq!(arrivals(shape, 1, &[0, 0, MS]), [5 * MS, 5 * MS, 6 * MS]);
    }

    #[test]
    fn jitter_spreads_the_delay_evenly_and_keeps_its_mean() {
        const APART: Nanos = 1000 * MS;
        let shape = Shape { delay: 50 * MS, jitter: 20 * MS, ..Shape::default() };
        let sent: Vec<Nanos> = (0..10_000).map(|number| number * APART).collect();
        let mut delays: Vec<Nanos> =
            arrivals(shape, 1, &sent).iter().map(|at| at % APART).collect();
        delays.sort_unstable();
        for (rank, expected) in [(0, 30), (2500, 40), (5000, 50), (7500, 60), (9999, 70)] {
            assert!((delays[rank] - expected * MS).abs() < MS, "{}", delays[rank]);
        }
    }

    #[test]
    fn jitter_neither_reorders_frames_nor_changes_which_are_lost() {
        let survivors = |jitter| {
            let mut link = Link::new(Shape { jitter, loss: 0.1, ..Shape::default() }, 1);
            for number in 0..1000 {
                link.offer(number * MS, &number.to_be_bytes());
            }
            let mut frames = Vec::new();
            let mut now = 0;
            while let Some(due) = link.next_due() {
                assert!(due >= now);
                now = due;
                frames.push(link.take(now).unwrap());
            }
            frames
        };
        assert_eq!(survivors(100 * MS), survivors(0));
    }

    #[test]
    fn loss_follows_the_seed() {
        let shape = Shape { rate: RATE, loss: 0.1, queue: 100_000, ..Shape::default() };
        let sent = [0; 20_000];
        let arrived = arrivals(shape, 7, &sent);
        assert!((17_800..18_200).contains(&arrived.len()), "{}", arrived.len());
        assert_eq!(arrived, arrivals(shape, 7, &sent));
        assert_ne!(arrived, arrivals(shape, 8, &sent));
        // Lost frames used their airtime too, so the others fill 20 s and not 18.
        assert!(arrived[arrived.len() - 1] > 19_990 * MS);
    }
}
