//! Which frames a link loses.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// A chain of two states, as in Gilbert's model: a frame's chance depends on whether the one before
/// it was lost. It draws once for each frame, so that a frame's fate follows from its number.
pub(crate) struct Losses {
    random: ChaCha8Rng,
    /// The next frame's chance of being lost.
    chance: f64,
    after_loss: f64,
    after_arrival: f64,
}

impl Losses {
    /// `share` of all frames are lost, in runs of `burst` on average. With a `burst` of 1, each is
    /// lost by its own chance.
    pub fn new(share: f64, burst: f64, seed: u64) -> Self {
        let random = ChaCha8Rng::seed_from_u64(seed);
        if burst <= 1.0 {
            return Self { random, chance: share, after_loss: share, after_arrival: share };
        }
        // As many runs begin as end: (1 - share) * after_arrival = share * run_ends.
        let run_ends = 1.0 / burst;
        let after_arrival = share * run_ends / (1.0 - share);
        Self { random, chance: share, after_loss: 1.0 - run_ends, after_arrival }
    }

    pub fn loses_next(&mut self) -> bool {
        let is_lost = self.random.random::<f64>() < self.chance;
        self.chance = if is_lost { self.after_loss } else { self.after_arrival };
        is_lost
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FRAMES: usize = 400_000;

    /// The share that is lost, and the mean length of a run.
    fn measured(share: f64, burst: f64) -> (f64, f64) {
        let mut losses = Losses::new(share, burst, 1);
        let fates: Vec<bool> = (0..FRAMES).map(|_| losses.loses_next()).collect();
        let runs: Vec<&[bool]> = fates.chunk_by(|a, b| a == b).filter(|run| run[0]).collect();
        let lost = runs.concat().len() as f64;
        (lost / FRAMES as f64, lost / runs.len() as f64)
    }

    #[test]
    fn bursts_keep_the_share_and_have_their_mean_length() {
        for (share, burst) in [(0.1, 4.0), (0.05, 1.5), (0.3, 10.0), (0.75, 3.0)] {
            let (lost, run) = measured(share, burst);
            assert!((lost / share - 1.0).abs() < 0.04, "{lost} for {share}");
            assert!((run / burst - 1.0).abs() < 0.04, "{run} for {burst}");
        }
    }

    #[test]
    fn independent_losses_meet_by_chance() {
        // A run's length is geometric, with the mean 1 / (1 - share).
        let (lost, run) = measured(0.2, 1.0);
        assert!((lost - 0.2).abs() < 0.005 && (run - 1.25).abs() < 0.01, "{lost}, {run}");
    }
}
