//! Turns a capture's flows into connections. With several threads, one follows the flows, and the
//! others describe those that have ended and do with them what the caller wants.

use std::ops::ControlFlow;
use std::sync::mpsc::{self, SyncSender};

use wiretoll_files::parallel;
use wiretoll_phases::{Connection, Describer, Ended, Options};

use crate::error::Error;
use crate::input::Input;
use crate::read::read;
use crate::request::{Analysis, Request};

pub(crate) const FLOWS_IN_A_BATCH: usize = 64;
const WAITING_BATCHES: usize = 16;
/// The one thread that follows the flows cannot keep more of the others busy.
const MOST_WORKERS: usize = 4;

type EachConnection<'a> = dyn FnMut(Connection) -> ControlFlow<()> + 'a;

/// Every connection with its timeline.
pub(crate) fn collect(request: &Request) -> Result<(Vec<Connection>, Analysis), Error> {
    collect_from(&Input::for_one_pass(request)?)
}

pub(crate) fn collect_from(input: &Input) -> Result<(Vec<Connection>, Analysis), Error> {
    let mut connections = Vec::new();
    let options = Options { timeline: true, ..input.request.options.clone() };
    let analysis = account(input, options, &mut |connection| {
        connections.push(connection);
        ControlFlow::Continue(())
    })?;
    Ok((connections, analysis))
}

/// Hands each connection to `each`, in the order in which they end.
pub(crate) fn account(
    input: &Input,
    options: Options,
    each: &mut EachConnection,
) -> Result<Analysis, Error> {
    in_batches(input, options, Vec::push, |batch| batch.into_iter().try_for_each(&mut *each))
}

/// `add` puts connections into a batch, on any thread. `each` gets the batches in their order.
pub(crate) fn in_batches<Batch: Default + Send>(
    input: &Input,
    options: Options,
    add: impl Fn(&mut Batch, Connection) + Sync,
    mut each: impl FnMut(Batch) -> ControlFlow<()>,
) -> Result<Analysis, Error> {
    let describe = |flows: Vec<Ended>| {
        let mut describer = Describer::new(options.clone());
        let mut batch = Batch::default();
        for connection in flows.into_iter().filter_map(|ended| describer.describe(ended)) {
            add(&mut batch, connection);
        }
        (batch, describer)
    };
    let mut all = Describer::default();
    let mut take = |(batch, describer)| {
        all.absorb(describer);
        each(batch)
    };

    let mut read_elsewhere = None;
    if input.request.threads > 1 {
        read_elsewhere = read_beside(input, &options, describe, &mut take);
    }
    let mut analysis = match read_elsewhere {
        Some(analysis) => analysis?,
        None => read_batches(input, &options, |flows| take(describe(flows)))?,
    };
    all.complete(&mut analysis.summary);
    analysis.warnings.extend(analysis.summary.warnings());
    if let Some(radio) = &analysis.summary.radio {
        analysis.warnings.extend(radio.warning());
    }
    Ok(analysis)
}

/// `None` if no thread can be made.
fn read_beside<Done: Send>(
    input: &Input,
    options: &Options,
    work: impl Fn(Vec<Ended>) -> Done + Sync,
    mut each: impl FnMut(Done) -> ControlFlow<()>,
) -> Option<Result<Analysis, Error>> {
    let (sender, receiver) = mpsc::sync_channel(WAITING_BATCHES);
    let workers = input.request.threads.min(MOST_WORKERS);
    std::thread::scope(|scope| {
        let reading = move || read_batches(input, options, |flows| send(&sender, flows));
        let reader = std::thread::Builder::new().spawn_scoped(scope, reading).ok()?;
        // If `each` has had enough, the reader learns it from the closed channel.
        let take = |done| if each(done).is_continue() { Ok(()) } else { Err(()) };
        let _ = parallel::in_order(receiver, workers, work, take);
        Some(reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

fn send(sender: &SyncSender<Vec<Ended>>, flows: Vec<Ended>) -> ControlFlow<()> {
    if sender.send(flows).is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
}

fn read_batches(
    input: &Input,
    options: &Options,
    mut each: impl FnMut(Vec<Ended>) -> ControlFlow<()>,
) -> Result<Analysis, Error> {
    let mut batch = Vec::new();
    let analysis = read(input, options.clone(), &mut |ended| {
        batch.push(ended);
        if batch.len() < FLOWS_IN_A_BATCH {
            return ControlFlow::Continue(());
        }
        each(std::mem::replace(&mut batch, Vec::with_capacity(FLOWS_IN_A_BATCH)))
    })?;
    if !batch.is_empty() {
        let _ = each(batch);
    }
    Ok(analysis)
}
