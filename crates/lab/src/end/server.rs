//! The server: it answers whoever comes, until it is told to stop.

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::Result;
use futures_util::future::LocalBoxFuture;
use futures_util::stream::{self, FuturesUnordered, LocalBoxStream};
use futures_util::{FutureExt, StreamExt};
use wiretoll_study::Protocol;

use super::protocols::{self, quic};
use super::stage::Stage;
use super::{Accepted, datagrams};
use crate::messages::Role;
use wiretoll_stacks::Progress;

/// More clients than this wait their turn.
const MAX_OPEN: usize = 1024;

/// A client, and the work of answering it.
pub struct Visit<'a> {
    pub client: Option<SocketAddr>,
    pub progress: Progress,
    pub work: LocalBoxFuture<'a, Result<()>>,
}

pub async fn serve(stage: &Stage, stop: impl Future<Output = ()>) -> Result<()> {
    let params = &stage.job.params;
    // Other clients close as they please, and a NAT cuts connections off.
    let is_strict =
        !params.has_foreign_client() && params.nat_timeout.is_none() && !params.uses_udp();
    let (mut visits, mut open) = (visits(stage)?, FuturesUnordered::new());
    let patience = match (params.uses_udp(), params.loss > 0.0) {
        (true, _) => 0.0,
        (_, true) => 60.0,
        _ => 1.0 + 8.0 * params.rtt,
    };
    let judge = |result: Result<()>| if is_strict { result } else { Ok(()) };
    tokio::pin!(stop);
    loop {
        tokio::select! {
            biased;
            Some(done) = open.next() => judge(done)?,
            Some(visit) = visits.next(), if open.len() < MAX_OPEN => open.push(visit?.work),
            () = &mut stop => break,
        }
    }
    let deadline = tokio::time::Instant::now() + Duration::from_secs_f64(patience);
    while let Ok(Some(done)) = tokio::time::timeout_at(deadline, open.next()).await {
        judge(done)?;
    }
    Ok(())
}

pub fn visits(stage: &Stage) -> Result<LocalBoxStream<'_, Result<Visit<'_>>>> {
    let (job, hosts) = (&stage.job, (0..).zip(&stage.sockets));
    let visit = move |client, host, wire| {
        let progress = Progress::default();
        let work = protocols::answer(stage, host, wire, progress.clone()).boxed_local();
        Visit { client, progress, work }
    };
    let by_host: Result<Vec<_>> = match job.params.protocol.filter(|_| stage.role == Role::Server) {
        Some(Protocol::Http3) => {
            hosts.map(|(host, socket)| quic::visits(stage, host, socket.try_clone()?)).collect()
        }
        Some(Protocol::Coap) => hosts
            .map(|(host, socket)| {
                let peers = datagrams::peers(socket.try_clone()?)?;
                Ok(peers.map(move |(peer, wire)| Ok(visit(Some(peer), host, wire))).boxed_local())
            })
            .collect(),
        _ => {
            let next = move |()| async move {
                let accepted =
                    stage.network.accept().await.map(|Accepted { wire, local, peer }| {
                        let host = (1..job.servers()).find(|host| job.server(*host).ip() == local);
                        visit(peer, host.unwrap_or(0), wire)
                    });
                Some((accepted, ()))
            };
            Ok(vec![stream::unfold((), next).boxed_local()])
        }
    };
    Ok(stream::select_all(by_host?).boxed_local())
}
