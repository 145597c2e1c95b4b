//! The server of HTTP/3.

use std::cell::Cell;
use std::net::SocketAddr;

use anyhow::{Context, Result, bail};
use bytes::{Buf, Bytes};
use futures_util::stream::{self, FuturesUnordered};
use futures_util::{FutureExt, StreamExt};
use hyper::Response;

use super::endpoint::{endpoint, transport};
use crate::progress::Progress;
use crate::protocols::driver::{Visit, Visits};
use crate::protocols::http::heads;
use crate::site::{Check, Site};
use crate::stage::Stage;
use crate::supplies::Binding;
use crate::tls::Quic;

/// A short header with no connection id, a packet number, a frame's type, and the tag.
const LEAST_OVERHEAD: u64 = 19;

type Resolver = h3::server::RequestResolver<h3_quinn::Connection, Bytes>;

pub fn listen(stage: &Stage) -> Result<Vec<Visits<'_>>> {
    (0..stage.trial.work.servers()).map(|host| visits(stage, host)).collect()
}

fn visits(stage: &Stage, host: u32) -> Result<Visits<'_>> {
    let Some(Quic::Server(mut config)) = stage.stack(host).and_then(|stack| stack.quic()) else {
        bail!("this stack has no QUIC")
    };
    config.transport_config(transport(&stage.trial, None)?);
    let socket = stage.network().quic_socket(Binding::Listening { host })?;
    let next = move |endpoint: quinn::Endpoint| async move {
        let incoming = endpoint.accept().await?;
        let client = Some(incoming.remote_address());
        let progress = Progress::default();
        let work = serve(stage, incoming, progress.clone()).boxed_local();
        Some((Ok(Visit { client, progress, work }), endpoint))
    };
    Ok(stream::unfold(endpoint(stage, socket, None, Some(config))?, next).boxed_local())
}

async fn serve(stage: &Stage, incoming: quinn::Incoming, progress: Progress) -> Result<()> {
    let client = incoming.remote_address();
    progress.state().in_handshake = true;
    let connection = stage.as_handshake(async { Ok(incoming.await?) }).await?;
    progress.state().in_handshake = false;
    let audit = Audit {
        client,
        before: connection.stats().udp_tx,
        connection: connection.clone(),
        body_bytes: Cell::new(0),
        progress,
    };
    answer(&Site::of(&stage.trial), connection, &audit).await
}

async fn answer(site: &Site, connection: quinn::Connection, audit: &Audit) -> Result<()> {
    let mut connection = h3::server::builder()
        .send_grease(false)
        .build::<_, Bytes>(h3_quinn::Connection::new(connection))
        .await?;
    let mut responses = FuturesUnordered::new();
    loop {
        let next = tokio::select! {
            biased;
            Some(done) = responses.next() => {
                done?;
                continue;
            }
            next = connection.accept() => next,
        };
        match next {
            Ok(Some(resolver)) => {
                audit.progress.state().open_exchanges += 1;
                responses.push(respond(site, resolver, audit));
            }
            Err(error) if !error.is_h3_no_error() => {
                return Err(error).context("the connection broke");
            }
            _ => return Ok(()),
        }
    }
}

async fn respond(site: &Site, resolver: Resolver, audit: &Audit) -> Result<()> {
    let (request, mut stream) = resolver.resolve_request().await?;
    let path = request.uri().path();
    let is_upload = heads::is_upload(request.method());
    let mut check = if is_upload { site.upload_check(path) } else { Check::anything() };
    while let Some(piece) = stream.recv_data().await? {
        check.feed(piece.chunk())?;
    }
    check.finish()?;
    let (head, body) = heads::response(site, request.method(), path)?.into_parts();
    stream.send_response(Response::from_parts(head, ())).await?;
    for piece in body {
        audit.body_bytes.update(|bytes| bytes + piece.len() as u64);
        stream.send_data(piece).await?;
    }
    stream.finish().await?;
    let mut state = audit.progress.state();
    state.open_exchanges -= 1;
    state.answers += 1;
    Ok(())
}

/// Looks at a connection as it ends, however it ends.
struct Audit {
    client: SocketAddr,
    connection: quinn::Connection,
    /// What had been sent at the end of the handshake.
    before: quinn::UdpStats,
    /// What quinn has taken for sending.
    body_bytes: Cell<u64>,
    progress: Progress,
}

impl Drop for Audit {
    fn drop(&mut self) {
        if self.connection.remote_address() != self.client {
            self.progress.fail("the client moved to another address, which was not captured");
        }
        // h3 does not tell when a stream has left quinn's buffer, but the bytes sent bound it.
        let sent = self.connection.stats().udp_tx;
        let overhead = LEAST_OVERHEAD * (sent.datagrams - self.before.datagrams);
        if sent.bytes - self.before.bytes < self.body_bytes.get() + overhead {
            self.progress.state().is_unflushed = true;
        }
    }
}
