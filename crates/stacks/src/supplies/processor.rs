//! The CPU of a device that is slower than this machine.

use std::fmt::Debug;
use std::time::Instant;

use wiretoll_device::Job;

pub trait Processor: Debug + Send + Sync {
    /// When a job that is ready at `ready` will be done.
    fn run(&self, ready: Instant, job: Job) -> Instant;
}
