//! Turns a capture's flows into connections, on one thread or two.

use std::ops::ControlFlow;
use std::sync::mpsc::{self, Receiver, SyncSender, TrySendError};

use wiretoll_phases::{Connection, Describer, Ended, Options};

use crate::error::Error;
use crate::input::Input;
use crate::read::read;
use crate::request::{Analysis, Request};

const FLOWS_IN_A_BATCH: usize = 64;
const WAITING_BATCHES: usize = 16;

type EachConnection<'a> = dyn FnMut(Connection) -> ControlFlow<()> + 'a;

enum Batch {
    Ended(Vec<Ended>),
    Described(Vec<Connection>),
}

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

/// Hands each connection to `each` as it ends.
pub(crate) fn account(
    input: &Input,
    options: Options,
    each: &mut EachConnection,
) -> Result<Analysis, Error> {
    let mut describer = Describer::new(options.clone());
    let mut read_elsewhere = None;
    if input.request.has_spare_core {
        read_elsewhere = read_beside(input, options.clone(), &mut describer, each);
    }
    let mut analysis = match read_elsewhere {
        Some(analysis) => analysis?,
        None => read(input, options, &mut |ended| describe(ended, &mut describer, each))?,
    };
    describer.complete(&mut analysis.summary);
    analysis.warnings.extend(analysis.summary.warnings());
    if let Some(radio) = &analysis.summary.radio {
        analysis.warnings.extend(radio.warning());
    }
    Ok(analysis)
}

fn describe(ended: Ended, describer: &mut Describer, each: &mut EachConnection) -> ControlFlow<()> {
    match describer.describe(ended) {
        Some(connection) => each(connection),
        None => ControlFlow::Continue(()),
    }
}

/// Reads in another thread, so that `each` costs the reading nothing. Flows are described here, or
/// there whenever this thread falls behind. The order stays the same. `None` if no thread can be
/// made.
fn read_beside(
    input: &Input,
    options: Options,
    describer: &mut Describer,
    each: &mut EachConnection,
) -> Option<Result<Analysis, Error>> {
    let (sender, receiver) = mpsc::sync_channel(WAITING_BATCHES);
    std::thread::scope(|scope| {
        let reading = move || read_in_batches(input, options, &sender);
        let reader = std::thread::Builder::new().spawn_scoped(scope, reading).ok()?;
        // If `each` has had enough, the reader learns it from the closed channel.
        let _ = take_batches(receiver, describer, each);
        Some(reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

fn read_in_batches(
    input: &Input,
    options: Options,
    sender: &SyncSender<Batch>,
) -> Result<Analysis, Error> {
    let mut describer = Describer::new(options.clone());
    let mut batch = Vec::new();
    let mut analysis = read(input, options, &mut |ended| {
        batch.push(ended);
        if batch.len() < FLOWS_IN_A_BATCH {
            return ControlFlow::Continue(());
        }
        send(std::mem::take(&mut batch), sender, &mut describer)
    })?;
    let _ = send(batch, sender, &mut describer);
    describer.complete(&mut analysis.summary);
    Ok(analysis)
}

fn send(
    flows: Vec<Ended>,
    sender: &SyncSender<Batch>,
    describer: &mut Describer,
) -> ControlFlow<()> {
    let is_taken = match sender.try_send(Batch::Ended(flows)) {
        Err(TrySendError::Full(Batch::Ended(flows))) => {
            let described = flows.into_iter().filter_map(|ended| describer.describe(ended));
            sender.send(Batch::Described(described.collect())).is_ok()
        }
        sent => sent.is_ok(),
    };
    if is_taken { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
}

fn take_batches(
    receiver: Receiver<Batch>,
    describer: &mut Describer,
    each: &mut EachConnection,
) -> ControlFlow<()> {
    for batch in receiver {
        match batch {
            Batch::Ended(flows) => {
                for ended in flows {
                    describe(ended, describer, each)?;
                }
            }
            Batch::Described(connections) => {
                for connection in connections {
                    each(connection)?;
                }
            }
        }
    }
    ControlFlow::Continue(())
}
