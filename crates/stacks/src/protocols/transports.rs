//! Wires over TCP and UDP, with the trial's TLS or DTLS on them, for protocols to build on.

use std::net::IpAddr;
use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::future::LocalBoxFuture;
use futures_util::{FutureExt, StreamExt, stream};
use wiretoll_study::{Failure, Version};

use super::driver::{Visit, Visits};
use crate::datagrams::{self, Caller, Sorting};
use crate::progress::Progress;
use crate::stage::Stage;
use crate::supplies::{Accepted, Binding};
use crate::wire::watch::{self, Observer};
use crate::wire::{Wire, buffered, in_two_parts};

/// Answers one client, on a wire that is ready for requests, until the client has gone.
pub type Serve = fn(&Stage, Wire, Progress) -> LocalBoxFuture<'_, Result<()>>;

/// `keep_alive` is the silence after which TCP itself probes.
pub async fn connect_tcp(stage: &Stage, host: u32, keep_alive: Option<Duration>) -> Result<Wire> {
    let server = stage.destination(host);
    let connected = stage.network().connect(server, keep_alive).await;
    let connected = connected.with_context(|| format!("connecting to {server} failed"))?;
    stage.note_port(connected.local_port);
    let wire = stage.secure(host, buffered(connected.wire)).await?;
    Ok(if stage.trial.work.faults().split_writes { in_two_parts(wire) } else { wire })
}

pub async fn connect_udp(stage: &Stage, host: u32) -> Result<Wire> {
    let server = stage.destination(host);
    let socket = stage.network().datagrams(Binding::Toward(server))?;
    stage.note_port(socket.local_port()?);
    stage.secure(host, datagrams::connect(socket, server)?).await
}

/// `observer` tells from the protocol's bytes how far firmware has got.
pub fn listen_tcp(
    stage: &Stage,
    observer: fn() -> Box<dyn Observer>,
    serve: Serve,
) -> Vec<Visits<'_>> {
    let answer = move |accepted: Accepted, progress: Progress| async move {
        // The lab's own trials have a client that reports, and a server whose CPU time is measured.
        let is_watched = stage.trial.patience.is_some();
        let mut wire = accepted.wire;
        if stage.failure() == Some(Failure::Silent) {
            stage.note_failed_try();
            tokio::io::copy(&mut wire, &mut tokio::io::sink()).await?;
            return Ok(());
        }
        if is_watched {
            wire = watch::socket(wire, &progress, stage.trial.has_handshake());
        }
        let handshake = stage.secure(host_at(stage, accepted.local), buffered(wire));
        wire = noting(stage, handshake, &progress).await?;
        if is_watched {
            wire = watch::application(wire, &progress, observer());
        }
        serve(stage, wire, progress).await
    };
    vec![accept_tcp(stage, answer)]
}

/// Hands each TCP connection to `answer` as it is.
pub fn accept_tcp<'a, Work: Future<Output = Result<()>> + 'a>(
    stage: &'a Stage,
    answer: impl Fn(Accepted, Progress) -> Work + Copy + 'a,
) -> Visits<'a> {
    let visit = move |accepted: Accepted| {
        let progress = Progress::default();
        let client = accepted.peer;
        Visit { client, work: answer(accepted, progress.clone()).boxed_local(), progress }
    };
    let accepts = stream::repeat(()).then(|()| stage.network().accept());
    accepts.map(move |accepted| accepted.map(visit)).boxed_local()
}

pub fn listen_udp(stage: &Stage, serve: Serve) -> Result<Vec<Visits<'_>>> {
    let mut by_host = Vec::new();
    for host in 0..stage.trial.work.servers() {
        let answer = move |caller: Caller, progress: Progress| async move {
            let wire = noting(stage, accept_dtls(stage, host, caller), &progress).await?;
            serve(stage, wire, progress).await
        };
        let visit = move |caller: Caller| {
            let client = Some(caller.address);
            let progress = Progress::default();
            let work = answer(caller, progress.clone()).boxed_local();
            Ok(Visit { client, progress, work })
        };
        let socket = stage.network().datagrams(Binding::Listening { host })?;
        by_host.push(datagrams::callers(socket, sorting(stage))?.map(visit).boxed_local());
    }
    Ok(by_host)
}

fn sorting(stage: &Stage) -> Sorting {
    match stage.trial.tls() {
        None => Sorting::Plain,
        // A device may still hold an id from before this server started.
        Some(tls) if tls.connection_id => {
            Sorting::DtlsWithIds { first: u32::from_be_bytes(stage.random().bytes()) }
        }
        Some(_) => Sorting::Dtls,
    }
}

async fn accept_dtls(stage: &Stage, host: u32, caller: Caller) -> Result<Wire> {
    match (stage.stack(host), caller.roaming) {
        (Some(stack), Some(roaming)) => {
            stage.as_handshake(stack.accept_roaming(caller.wire, roaming, stage.clock())).await
        }
        _ => stage.secure(host, caller.wire).await,
    }
}

fn host_at(stage: &Stage, address: IpAddr) -> u32 {
    let host = stage.trial.hosts.iter().position(|host| host.address.ip() == address);
    host.unwrap_or(0) as u32
}

/// A server's handshake, with its progress noted.
async fn noting(
    stage: &Stage,
    handshake: impl Future<Output = Result<Wire>>,
    progress: &Progress,
) -> Result<Wire> {
    let trial = &stage.trial;
    progress.state().in_handshake = trial.has_handshake();
    let wire = handshake.await?;
    // With early data the handshake goes on beneath the first read.
    if !trial.has_early_data() {
        let mut state = progress.state();
        state.in_handshake = false;
        // Before TLS 1.3 a handshake may end with a flight of the server's.
        if trial.tls().is_some_and(|tls| tls.version < Version::V1_3) {
            state.owed_bytes = state.sent_bytes;
        }
    }
    Ok(wire)
}
