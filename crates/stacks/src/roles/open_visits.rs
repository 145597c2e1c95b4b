//! The clients that a server is answering.

use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Instant;

use anyhow::Result;
use futures_util::future::{AbortHandle, Abortable, LocalBoxFuture, abortable};
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};

use crate::supplies::Clock;

pub struct OpenVisits<'a> {
    clock: &'a dyn Clock,
    visits: FuturesUnordered<Open<'a>>,
}

struct Open<'a> {
    work: Abortable<LocalBoxFuture<'a, Result<()>>>,
    abort: AbortHandle,
    clock: &'a dyn Clock,
    /// When it last had something to do.
    woken_at: Instant,
}

impl<'a> OpenVisits<'a> {
    pub fn new(clock: &'a dyn Clock) -> Self {
        Self { clock, visits: FuturesUnordered::new() }
    }

    pub fn count(&self) -> usize {
        self.visits.len()
    }

    pub fn add(&mut self, work: LocalBoxFuture<'a, Result<()>>) {
        let (work, abort) = abortable(work);
        self.visits.push(Open { work, abort, clock: self.clock, woken_at: self.clock.now() });
    }

    /// Drops the one that has been silent for longest. It counts as having ended well.
    pub fn drop_idlest(&mut self) {
        if let Some(idlest) = self.visits.iter().min_by_key(|visit| visit.woken_at) {
            idlest.abort.abort();
        }
    }

    /// Answers all of them until one ends. `None` if there are none.
    pub async fn next_ended(&mut self) -> Option<Result<()>> {
        self.visits.next().await
    }
}

impl Future for Open<'_> {
    type Output = Result<()>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Result<()>> {
        self.woken_at = self.clock.now();
        Poll::Ready(ready!(self.work.poll_unpin(context)).unwrap_or(Ok(())))
    }
}
