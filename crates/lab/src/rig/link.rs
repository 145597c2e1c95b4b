//! One direction of the emulated link. It is given frames and the time, and does no I/O.

use std::collections::VecDeque;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use wiretoll_capture::Nanos;
use wiretoll_study::Params;

#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// Frame bits a second.
    pub rate: Option<f64>,
    /// One way.
    pub delay: Nanos,
    pub loss: f64,
    /// How many frames may wait to be sent.
    pub queue: usize,
}

impl From<&Params> for Shape {
    fn from(params: &Params) -> Self {
        Self {
            rate: params.rate,
            delay: (params.rtt * 0.5e9) as Nanos,
            loss: params.loss,
            queue: params.queue as usize,
        }
    }
}

pub struct Link {
    shape: Shape,
    random: ChaCha8Rng,
    /// When each queued frame will have been sent. The schedule is exact, so that a late wake-up
    /// delays one frame and never lowers the rate.
    sent_by: VecDeque<f64>,
    in_flight: VecDeque<(Nanos, Vec<u8>)>,
}

impl Link {
    pub fn new(shape: Shape, seed: u64) -> Self {
        Self {
            shape,
            random: ChaCha8Rng::seed_from_u64(seed),
            sent_by: VecDeque::new(),
            in_flight: VecDeque::new(),
        }
    }

    pub fn offer(&mut self, now: Nanos, frame: &[u8]) {
        let mut sent = now as f64;
        if let Some(rate) = self.shape.rate {
            while self.sent_by.pop_front_if(|done| *done <= sent).is_some() {}
            if self.sent_by.len() > self.shape.queue {
                return;
            }
            sent = self.sent_by.back().copied().unwrap_or(sent) + 8e9 * frame.len() as f64 / rate;
            self.sent_by.push_back(sent);
        }
        // A lost frame has used its airtime.
        if self.random.random::<f64>() >= self.shape.loss {
            self.in_flight.push_back((sent as Nanos + self.shape.delay, frame.to_vec()));
        }
    }

    /// The next frame to arrive, and when it does.
    pub fn next(&self) -> Option<(Nanos, &[u8])> {
        self.in_flight.front().map(|(due, frame)| (*due, &frame[..]))
    }

    pub fn delivered(&mut self) {
        self.in_flight.pop_front();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn arrivals(shape: Shape, seed: u64, frames: usize) -> Vec<Nanos> {
        let mut link = Link::new(shape, seed);
        (0..frames).for_each(|_| link.offer(0, &[0; 1000]));
        std::iter::from_fn(|| link.next().map(|(due, _)| due).inspect(|_| link.delivered()))
            .collect()
    }

    #[test]
    fn frames_take_their_airtime_and_the_delay_and_overflow_the_queue() {
        let shape = Shape { rate: Some(8e6), delay: 5_000_000, loss: 0.0, queue: 2 };
        assert_eq!(arrivals(shape, 1, 10), [6_000_000, 7_000_000, 8_000_000]);
    }

    #[test]
    fn loss_follows_the_seed() {
        let shape = Shape { rate: Some(8e6), delay: 0, loss: 0.1, queue: 100_000 };
        let arrived = arrivals(shape, 7, 20_000);
        assert!((17_800..18_200).contains(&arrived.len()), "{}", arrived.len());
        assert_eq!(arrived, arrivals(shape, 7, 20_000));
        assert_ne!(arrived, arrivals(shape, 8, 20_000));
    }
}
