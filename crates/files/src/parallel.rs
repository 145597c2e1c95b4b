//! Work on several cores whose results keep their order.

use std::collections::VecDeque;
use std::num::NonZeroUsize;
use std::sync::{Mutex, mpsc};

/// Further threads would only wait for a core, and each takes memory.
const MOST_THREADS_PER_CORE: usize = 4;

/// The threads that were asked for, as far as the cores can use them, or else one for each core.
pub fn threads(asked: Option<NonZeroUsize>) -> usize {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    asked.map_or(cores, |asked| asked.get().min(MOST_THREADS_PER_CORE * cores))
}

/// Hands the result of each job to `each` in order, while the next few are worked on. Only `work`
/// runs on other threads, and only if there are two jobs and two threads. It goes on with
/// as many as the system grants.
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
        let worker = || {
            while let Some((job, result)) = queue.lock().ok().and_then(|queue| queue.recv().ok()) {
                result.send(work(job)).ok();
            }
        };
        let start = |_| std::thread::Builder::new().spawn_scoped(scope, worker).ok();
        let workers = (0..workers).map_while(start).count();
        if workers == 0 {
            return jobs.map(&work).try_for_each(each);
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
