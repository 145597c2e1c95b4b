//! Work on several cores whose results keep their order.
//!
//! Rayon does not do this: it takes jobs from an iterator only without order, and its pool fails
//! as a whole if the system refuses one thread.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::num::NonZeroUsize;
use std::sync::Mutex;
use std::sync::mpsc::{self, Receiver, Sender, SyncSender};
use std::thread;

/// Further threads would only wait for a core, and each takes memory.
const MOST_THREADS_PER_CORE: usize = 4;
/// How far the work may run ahead of whoever takes the results, which bounds the memory.
const JOBS_AHEAD_PER_WORKER: usize = 4;

/// The threads that were asked for, as far as the cores can use them, or else one for each core.
pub fn threads(asked: Option<NonZeroUsize>) -> usize {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    match asked {
        Some(asked) => asked.get().min(MOST_THREADS_PER_CORE * cores),
        None => cores,
    }
}

/// A job, and where its result goes.
struct Order<Job, Done> {
    job: Job,
    result: SyncSender<Done>,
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
    let first: Vec<Job> = jobs.by_ref().take(threads).collect();
    let wanted_workers = if first.len() < 2 { 0 } else { first.len() };
    let jobs = first.into_iter().chain(jobs);

    let (orders, queue) = mpsc::channel::<Order<Job, Done>>();
    let queue = Mutex::new(queue);
    let worker = || {
        while let Some(order) = next_order(&queue) {
            order.result.send(work(order.job)).ok();
        }
    };
    thread::scope(|scope| {
        let mut workers = 0;
        while workers < wanted_workers && thread::Builder::new().spawn_scoped(scope, worker).is_ok()
        {
            workers += 1;
        }
        if workers == 0 {
            for job in jobs {
                each(work(job))?;
            }
            return Ok(());
        }
        let outcome = hand_out(jobs, orders, JOBS_AHEAD_PER_WORKER * workers, each);
        // After an error, jobs that nobody has begun are of no use any more.
        while next_order(&queue).is_some() {}
        outcome
    })
}

/// Waits for an order, until their sender is gone.
fn next_order<T>(queue: &Mutex<Receiver<T>>) -> Option<T> {
    queue.lock().ok()?.recv().ok()
}

fn hand_out<Job, Done, Error>(
    mut jobs: impl Iterator<Item = Job>,
    orders: Sender<Order<Job, Done>>,
    most_ahead: usize,
    mut each: impl FnMut(Done) -> Result<(), Error>,
) -> Result<(), Error> {
    let mut awaited = VecDeque::new();
    loop {
        for job in jobs.by_ref().take(most_ahead - awaited.len()) {
            let (result, done) = mpsc::sync_channel(1);
            orders.send(Order { job, result }).ok();
            awaited.push_back(done);
        }
        let Some(oldest) = awaited.pop_front() else { return Ok(()) };
        // A result is lost only if its worker panicked, which the scope passes on.
        let Ok(done) = oldest.recv() else { return Ok(()) };
        each(done)?;
    }
}

/// The result of every job, in order.
pub fn map<Job: Send, Done: Send>(
    jobs: Vec<Job>,
    threads: usize,
    work: impl Fn(Job) -> Done + Sync,
) -> Vec<Done> {
    let mut results = Vec::with_capacity(jobs.len());
    let Ok(()) = in_order::<_, _, Infallible>(jobs, threads, work, |done| {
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
