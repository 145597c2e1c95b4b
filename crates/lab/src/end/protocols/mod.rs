//! The application protocols, each from its library, behind one client and one server interface.

mod coap;
mod http;
mod lent;
mod mqtt;
pub mod quic;
pub mod site;

use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::future::LocalBoxFuture;
use tokio::io::{AsyncWriteExt, BufWriter};
use wiretoll_study::{Protocol, Resume, Version, Workload};

pub use lent::in_pieces;

use super::stage::Stage;
use super::{Wire, datagrams, watch};
use crate::messages::{Job, RELAY, Role};
use wiretoll_stacks::Progress;

/// One request and its answer.
#[derive(Clone)]
pub struct Exchange {
    pub path: String,
    /// The size of the body to send.
    pub upload: Option<u64>,
    /// The size of the answer's body, which is then checked. A real server's is not known.
    pub expected: Option<u64>,
}

impl Exchange {
    pub fn download(size: u64) -> Self {
        Self { path: format!("/{size}"), upload: None, expected: Some(size) }
    }

    pub fn upload(size: u64) -> Self {
        Self { upload: Some(size), expected: Some(0), ..Self::download(size) }
    }

    pub fn of(job: &Job) -> Self {
        let size = job.params.size.unwrap_or(0);
        let own = if job.params.workload == Workload::Post {
            Self::upload(size)
        } else {
            Self::download(size)
        };
        match job.params.site() {
            Some(url) => Self {
                path: url[url::Position::BeforePath..url::Position::AfterQuery].into(),
                expected: None,
                ..own
            },
            None => own,
        }
    }
}

/// A client's side of one protocol on one connection.
trait Speaker {
    /// Returns the start of an unchecked body.
    fn request<'a>(&'a mut self, exchange: &'a Exchange) -> LocalBoxFuture<'a, Result<Vec<u8>>>;
    /// For a protocol whose transport does not keep itself alive.
    fn ping(&mut self) -> LocalBoxFuture<'_, Result<()>> {
        Box::pin(std::future::ready(Ok(())))
    }
    fn close(self: Box<Self>) -> LocalBoxFuture<'static, Result<()>>;
}

pub struct Session {
    speaker: Box<dyn Speaker>,
    /// Real servers often close without a goodbye.
    is_lenient: bool,
}

impl Session {
    pub async fn open(stage: &Stage, host: u32) -> Result<Self> {
        let (job, params) = (&stage.job, &stage.job.params);
        let to_phone = params.is_relayed() && stage.role == Role::Client;
        let (server, protocol) = if to_phone {
            (RELAY, Some(Protocol::Http1))
        } else {
            (job.server(host), params.protocol)
        };
        let tcp = async |keep_alive: Option<f64>| {
            let connected =
                stage.network.connect(server, keep_alive.map(Duration::from_secs_f64)).await;
            let (wire, port) =
                connected.with_context(|| format!("connecting to {server} failed"))?;
            stage.ports.borrow_mut().push(port);
            stage.secure(host, buffered(wire)).await
        };
        let speaker: Box<dyn Speaker> = match protocol {
            None if params.workload == Workload::Handshake
                && params.resume != Some(Resume::ZeroRtt) =>
            {
                Box::new(Silent(tcp(None).await?))
            }
            None | Some(Protocol::Http1) => Box::new(
                http::Client::new(tcp(params.keep_alive).await?, job.origin(host), false).await?,
            ),
            Some(Protocol::Http2) => Box::new(
                http::Client::new(tcp(params.keep_alive).await?, job.origin(host), true).await?,
            ),
            Some(Protocol::Http3) => Box::new(quic::Client::new(stage, host).await?),
            Some(Protocol::Mqtt) => {
                Box::new(mqtt::Client::new(tcp(None).await?, params.keep_alive).await?)
            }
            Some(Protocol::Coap) => {
                let wire = datagrams::connect(stage.client_socket(server)?, server)?;
                Box::new(coap::Client::new(stage.secure(host, wire).await?, params))
            }
        };
        Ok(Self { speaker, is_lenient: params.url.is_some() || params.nat_timeout.is_some() })
    }

    pub async fn request(&mut self, exchange: &Exchange) -> Result<Vec<u8>> {
        self.speaker
            .request(exchange)
            .await
            .with_context(|| format!("the request for {} failed", exchange.path))
    }

    pub async fn ping(&mut self) -> Result<()> {
        self.speaker.ping().await
    }

    pub async fn close(self) -> Result<()> {
        self.speaker.close().await.or_else(|error| {
            if self.is_lenient { Ok(()) } else { Err(error.context("closing failed")) }
        })
    }
}

/// A connection that is only set up and closed.
struct Silent(Wire);

impl Speaker for Silent {
    fn request<'a>(&'a mut self, _: &'a Exchange) -> LocalBoxFuture<'a, Result<Vec<u8>>> {
        Box::pin(async { anyhow::bail!("a bare handshake carries no requests") })
    }

    fn close(self: Box<Self>) -> LocalBoxFuture<'static, Result<()>> {
        Box::pin(hang_up(self.0))
    }
}

/// Answers one client over TCP or DTLS until it has gone.
pub async fn answer(stage: &Stage, host: u32, mut wire: Wire, progress: Progress) -> Result<()> {
    if stage.role == Role::Phone {
        return hang_up(http::relay(stage, buffered(wire)).await?).await;
    }
    let job = &stage.job;
    let params = &job.params;
    let protocol = params.protocol.unwrap_or_default();
    // The lab's own trials have a client that reports, and a server whose CPU time is measured.
    let is_watched = job.patience.is_some() && !params.uses_udp();
    if is_watched {
        wire = watch::socket(wire, &progress, params.has_handshake());
    }
    if !params.uses_udp() {
        wire = buffered(wire);
    }
    progress.state().in_handshake = params.has_handshake();
    wire = stage.secure(host, wire).await?;
    // With early data the handshake goes on beneath the first read.
    if params.resume != Some(Resume::ZeroRtt) {
        let mut state = progress.state();
        state.in_handshake = false;
        // Before TLS 1.3 a handshake may end with a flight of the server's.
        if params.version < Some(Version::V1_3) {
            state.owed_bytes = state.sent_bytes;
        }
    }
    if is_watched {
        wire = watch::application(wire, &progress, protocol);
    }
    match protocol {
        Protocol::Coap => coap::serve(wire, job, &progress).await,
        Protocol::Mqtt => hang_up(mqtt::serve(wire, job, progress).await?).await,
        Protocol::Http2 => hang_up(http::serve_http2(wire, job).await?).await,
        _ => hang_up(http::serve_http1(wire, job, &progress).await?).await,
    }
}

/// Joins records into full segments, as a server that corks its socket does.
pub fn buffered(wire: Wire) -> Wire {
    Box::new(BufWriter::with_capacity(1 << 16, wire))
}

/// Closes the sending side, and waits for the peer to close its own.
async fn hang_up(mut wire: Wire) -> Result<()> {
    wire.shutdown().await?;
    tokio::io::copy(&mut wire, &mut tokio::io::sink()).await?;
    Ok(())
}
