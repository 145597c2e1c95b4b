//! HTTP/3, from h3 over quinn and rustls.

use std::cell::Cell;
use std::io;
use std::net::UdpSocket;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use bytes::{Buf, Bytes};
use futures_util::future::{BoxFuture, LocalBoxFuture};
use futures_util::stream::{self, FuturesUnordered, LocalBoxStream};
use futures_util::{FutureExt, StreamExt};
use quinn::{
    AsyncTimer, AsyncUdpSocket, Endpoint, EndpointConfig, Runtime, TokioRuntime, TransportConfig,
};
use tokio::task::JoinSet;

use super::site::{self, Check, Filler, Site};
use super::{Exchange, Speaker};
use crate::end::server::Visit;
use crate::end::stage::Stage;
use crate::messages::Job;
use wiretoll_stacks::Progress;
use wiretoll_stacks::tls::Quic;

const H3_NO_ERROR: u32 = 0x100;
/// What IPv6 and UDP leave of an Ethernet frame, which is what QUIC stacks aim for.
const LARGEST_DATAGRAM: u32 = 1452;

fn transport(job: &Job, keep_alive: Option<f64>) -> Result<Arc<TransportConfig>> {
    let params = &job.params;
    let mut transport = TransportConfig::default();
    let idle = match job.patience {
        Some(patience) => patience.idle,
        None => Duration::from_secs_f64(30.0 + 8.0 * params.rtt + params.interval.unwrap_or(0.0)),
    };
    // The lab knows its MTU, and probes for it would be counted as the workload's bytes.
    let mtu = if params.lab.is_real() { 1200 } else { (params.mtu - 28).min(LARGEST_DATAGRAM) };
    transport.initial_mtu(mtu as u16).mtu_discovery_config(None).enable_segmentation_offload(false);
    transport
        .max_idle_timeout(Some(idle.try_into()?))
        .keep_alive_interval(keep_alive.map(Duration::from_secs_f64));
    Ok(Arc::new(transport))
}

/// quinn's own tasks. They keep a socket while a closed connection drains, and would then hold the
/// next trial's port and send into its capture.
#[derive(Debug, Default)]
pub struct Tasks(Mutex<JoinSet<()>>);

impl Tasks {
    fn running(&self) -> MutexGuard<'_, JoinSet<()>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub async fn end(&self) {
        let mut tasks = std::mem::take(&mut *self.running());
        tasks.shutdown().await;
    }
}

impl Runtime for Tasks {
    fn new_timer(&self, at: Instant) -> Pin<Box<dyn AsyncTimer>> {
        TokioRuntime.new_timer(at)
    }

    fn spawn(&self, task: BoxFuture<'static, ()>) {
        let mut tasks = self.running();
        while tasks.try_join_next().is_some() {}
        tasks.spawn(task);
    }

    fn wrap_udp_socket(&self, socket: UdpSocket) -> io::Result<Arc<dyn AsyncUdpSocket>> {
        TokioRuntime.wrap_udp_socket(socket)
    }
}

fn endpoint(
    stage: &Stage,
    socket: UdpSocket,
    server: Option<quinn::ServerConfig>,
) -> Result<Endpoint> {
    // With its fixed bit greased, nothing on the path could tell QUIC from other UDP.
    let config = EndpointConfig::default().grease_quic_bit(false).clone();
    Ok(Endpoint::new(config, server, socket, stage.quic_tasks.clone())?)
}

pub struct Client {
    endpoint: Endpoint,
    connection: quinn::Connection,
    sender: h3::client::SendRequest<h3_quinn::OpenStreams, Bytes>,
    origin: String,
}

impl Client {
    pub async fn new(stage: &Stage, host: u32) -> Result<Self> {
        let (job, server) = (&stage.job, stage.job.server(host));
        let Some(Quic::Client(mut config)) = stage.stack(host).and_then(|stack| stack.quic())
        else {
            anyhow::bail!("this stack has no QUIC")
        };
        config.transport_config(transport(job, job.params.keep_alive)?);
        let endpoint = endpoint(stage, stage.client_socket(server)?, None)?;
        let connection = stage
            .as_handshake(async {
                Ok(endpoint.connect_with(config, server, &job.name(host))?.await?)
            })
            .await?;
        let (mut driver, sender) = h3::client::builder()
            .send_grease(false)
            .build(h3_quinn::Connection::new(connection.clone()))
            .await?;
        tokio::task::spawn_local(async move { driver.wait_idle().await });
        Ok(Self { endpoint, connection, sender, origin: job.origin(host) })
    }
}

impl Speaker for Client {
    fn request<'a>(&'a mut self, exchange: &'a Exchange) -> LocalBoxFuture<'a, Result<Vec<u8>>> {
        async {
            let mut stream = self
                .sender
                .send_request(site::request(exchange, &self.origin, false).body(())?)
                .await?;
            for piece in Filler::new(exchange.upload.unwrap_or(0)) {
                stream.send_data(piece).await?;
            }
            stream.finish().await?;
            site::check_status(stream.recv_response().await?.status())?;
            let mut check = Check::new(exchange.expected);
            while let Some(piece) = stream.recv_data().await? {
                check.feed(piece.chunk())?;
            }
            check.finish()
        }
        .boxed_local()
    }

    fn close(self: Box<Self>) -> LocalBoxFuture<'static, Result<()>> {
        async move {
            self.connection.close(H3_NO_ERROR.into(), b"");
            // Like TCP's, the close is awaited for about a round trip, and drains in the background.
            let patience = self.connection.rtt() + Duration::from_millis(5);
            tokio::time::timeout(patience, self.endpoint.wait_idle()).await.ok();
            Ok(())
        }
        .boxed_local()
    }
}

pub fn visits(
    stage: &Stage,
    host: u32,
    socket: UdpSocket,
) -> Result<LocalBoxStream<'_, Result<Visit<'_>>>> {
    let Some(Quic::Server(mut config)) = stage.stack(host).and_then(|stack| stack.quic()) else {
        anyhow::bail!("this stack has no QUIC")
    };
    config.transport_config(transport(&stage.job, None)?);
    let next = move |endpoint: Endpoint| async move {
        let incoming = endpoint.accept().await?;
        let client = Some(incoming.remote_address());
        let progress = Progress::default();
        let work = serve(stage, incoming, progress.clone()).boxed_local();
        Some((Ok(Visit { client, progress, work }), endpoint))
    };
    Ok(stream::unfold(endpoint(stage, socket, Some(config))?, next).boxed_local())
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
    answer(Site::of(&stage.job), connection, &audit).await
}

/// Looks at a connection as it ends, however it ends.
struct Audit {
    client: std::net::SocketAddr,
    connection: quinn::Connection,
    /// What had been sent at the end of the handshake.
    before: quinn::UdpStats,
    /// What quinn has taken for sending.
    body_bytes: Cell<u64>,
    progress: Progress,
}

impl Drop for Audit {
    fn drop(&mut self) {
        /// A short header with no connection id, a packet number, a frame's type, and the tag.
        const LEAST_OVERHEAD: u64 = 19;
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

async fn answer(site: Site, connection: quinn::Connection, audit: &Audit) -> Result<()> {
    let mut connection = h3::server::builder()
        .send_grease(false)
        .build::<_, Bytes>(h3_quinn::Connection::new(connection))
        .await?;
    let respond = async |resolver: h3::server::RequestResolver<_, _>| {
        let (request, mut stream) = resolver.resolve_request().await?;
        let (method, path) = (request.method(), request.uri().path());
        let mut check =
            if site::is_upload(method) { site.upload_check(path) } else { Check::anything() };
        while let Some(piece) = stream.recv_data().await? {
            check.feed(Buf::chunk(&piece))?;
        }
        check.finish()?;
        let (head, body) = site.response(method, path);
        stream.send_response(head.body(())?).await?;
        for piece in body {
            audit.body_bytes.update(|bytes| bytes + piece.len() as u64);
            stream.send_data(piece).await?;
        }
        stream.finish().await?;
        let mut state = audit.progress.state();
        state.open_exchanges -= 1;
        state.answers += 1;
        anyhow::Ok(())
    };
    let mut responses = FuturesUnordered::new();
    loop {
        tokio::select! {
            Some(done) = responses.next() => done?,
            next = connection.accept() => match next {
                Ok(Some(resolver)) => {
                    audit.progress.state().open_exchanges += 1;
                    responses.push(respond(resolver));
                }
                Err(error) if !error.is_h3_no_error() => {
                    return Err(error).context("the connection broke");
                }
                _ => return Ok(()),
            },
        }
    }
}
