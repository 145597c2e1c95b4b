//! An end's time, which may be real or virtual.

use std::fmt::Debug;
use std::future::poll_fn;
use std::pin::Pin;
use std::time::{Duration, Instant};

/// A timer that can be set anew. It is quinn's trait, so that QUIC takes a timer as it is.
pub use quinn::AsyncTimer as Timer;

/// It is `Send` and `Sync` only because quinn asks that: an end works in one thread.
pub trait Clock: Debug + Send + Sync {
    /// Only differences count, so a virtual clock may start at any instant.
    fn now(&self) -> Instant;
    fn timer(&self, at: Instant) -> Pin<Box<dyn Timer>>;
    /// How long the end has computed, since any start.
    fn cpu_seconds(&self) -> f64;
}

impl dyn Clock + '_ {
    pub async fn sleep_until(&self, at: Instant) {
        let mut timer = self.timer(at);
        poll_fn(|context| timer.as_mut().poll(context)).await;
    }

    pub async fn sleep(&self, time: Duration) {
        self.sleep_until(self.now() + time).await;
    }

    /// `None` if the work is not done by the deadline. Work that is done at once needs no timer.
    pub async fn timeout_at<T>(
        &self,
        deadline: Instant,
        work: impl Future<Output = T>,
    ) -> Option<T> {
        tokio::select! {
            biased;
            done = work => Some(done),
            () = self.sleep_until(deadline) => None,
        }
    }

    pub async fn timeout<T>(&self, time: Duration, work: impl Future<Output = T>) -> Option<T> {
        self.timeout_at(self.now() + time, work).await
    }
}
