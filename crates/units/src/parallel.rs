//! Work on several cores whose results keep their order.

use std::collections::VecDeque;
use std::num::NonZeroUsize;
use std::sync::{Mutex, mpsc};

/// The threads that were asked for, or else one for each core.
pub fn threads(asked: Option<NonZeroUsize>) -> usize {
    asked.or(std::thread::available_parallelism().ok()).map_or(1, usize::from).min(256)
}

/// Hands the result of each job to `each` in order, while the next few are worked on. Only `work`
/// runs on other threads, and only if there are two jobs and two threads.
pub fn in_order<Job: Send, Done: Send, Error>(
    jobs: impl IntoIterator<Item = Job>,
    threads: usize,
    work: impl Fn(Job) -> Done + Sync,
    mut each: impl FnMut(Done) -> Result<(), Error>,
) -> Result<(), Error> {
    let mut jobs = jobs.into_iter().fuse();
    let first: Vec<_> = jobs.by_ref().take(threads).collect();
    let (workers, mut jobs) = (first.len(), first.into_iter().chain(jobs));
    if workers < 2 {
        return jobs.map(work).try_for_each(each);
    }
    let (orders, queue) = mpsc::channel::<(Job, mpsc::SyncSender<Done>)>();
    let queue = Mutex::new(queue);
    std::thread::scope(|scope| {
        for _ in 0..workers {
            scope.spawn(|| {
                while let Some((job, result)) =
                    queue.lock().ok().and_then(|queue| queue.recv().ok())
                {
                    result.send(work(job)).ok();
                }
            });
        }
        let (orders, mut waiting) = (orders, VecDeque::new());
        let outcome = loop {
            for job in jobs.by_ref().take(4 * workers - waiting.len()) {
                let (result, done) = mpsc::sync_channel(1);
                orders.send((job, result)).ok();
                waiting.push_back(done);
            }
            let Some(Ok(done)) = waiting.pop_front().map(|done| done.recv()) else { break Ok(()) };
            if let Err(error) = each(done) {
                break Err(error);
            }
        };
        // Jobs that nobody has begun are of no use any more.
        drop(orders);
        queue.lock().iter().for_each(|queue| queue.try_iter().for_each(drop));
        outcome
    })
}

/// The result of every job, in order.
pub fn map<Job: Send, Done: Send>(
    jobs: Vec<Job>,
    threads: usize,
    work: impl Fn(Job) -> Done + Sync,
) -> Vec<Done> {
    let mut results = Vec::with_capacity(jobs.len());
    let Ok(()) = in_order::<_, _, std::convert::Infallible>(jobs, threads, work, |done| {
        results.push(done);
        Ok(())
    });
    results
}

#[cfg(test)]
mod tests {
    #[test]
    fn results_keep_their_order_and_an_error_ends_endless_work() {
        for threads in [1, 2, 7] {
            let mut squares = Vec::new();
            let keep = |square| {
                squares.push(square);
                if squares.len() < 500 { Ok(()) } else { Err("enough") }
            };
            assert_eq!(super::in_order(0u64.., threads, |job| job * job, keep), Err("enough"));
            assert!(squares.into_iter().eq((0..500).map(|job| job * job)));
        }
    }
}
