//! This machine's time and randomness, as the stacks take them.

use std::pin::Pin;
use std::time::Instant;

use wiretoll_phases::{Key, Operation};
use wiretoll_stacks::{Clock, Random, Timer};

use crate::machine;

#[derive(Debug)]
pub struct RealClock;

impl Clock for RealClock {
    fn now(&self) -> Instant {
        Instant::now()
    }

    fn timer(&self, at: Instant) -> Pin<Box<dyn Timer>> {
        Box::pin(tokio::time::sleep_until(at.into()))
    }

    fn cpu_seconds(&self) -> f64 {
        machine::cpu_seconds()
    }
}

pub struct RealRandom;

impl Random for RealRandom {
    fn fill(&self, bytes: &mut [u8]) {
        rand::fill(bytes);
    }
}

/// The mean CPU time of one public-key operation on this machine.
pub fn time_operation(operation: Operation, key: Key) -> Option<f64> {
    wiretoll_stacks::time_operation(operation, key, &RealClock)
}
