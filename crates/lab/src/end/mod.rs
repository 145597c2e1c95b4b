//! An end's process: it is handed a trial, and plays its client or its server over whichever
//! network its lab has.

mod embedded;
mod http;
mod kernel;
mod stream;
pub mod tls;

use std::cell::Cell;
use std::collections::HashMap;
use std::os::fd::AsFd;

use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::future::{LocalBoxFuture, try_join_all};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader, BufWriter};
use wiretoll_phases::Side;
use wiretoll_study::{LabKind, Mode, Resume, Workload};

use crate::governor::{self, Restore};
use crate::linux;
use crate::machine::cpu_seconds;
use crate::messages::{EndReply, Job, Order, Report, TlsSetup};
use crate::peer::reply;
use crate::tunnel::Tunnel;

pub trait Stream: AsyncRead + AsyncWrite + Unpin {}
impl<T: AsyncRead + AsyncWrite + Unpin> Stream for T {}
pub type Wire = Box<dyn Stream>;

/// A TCP stack.
trait Network {
    /// A server listens from here on.
    fn prepare(&mut self, job: &Job) -> Result<()>;
    /// The client's next connection, or the next that the server accepts.
    fn open(&self) -> LocalBoxFuture<'_, Result<Wire>>;
    /// A stream's socket, which is bound by `prepare`.
    fn datagrams(&self) -> Option<&tokio::net::UdpSocket> {
        None
    }
    /// Waits until everything sent has been acknowledged, so that nothing strays into the next trial.
    fn settle(&self) -> LocalBoxFuture<'_, ()>;
}

struct End {
    side: Side,
    network: Box<dyn Network>,
    stacks: HashMap<TlsSetup, Box<dyn tls::Stack>>,
    tunnel: Tunnel,
    governor: Option<Restore>,
    prepared: Option<Box<Job>>,
    handshake_cpu_s: Cell<f64>,
}

pub fn main(side: Side, lab: LabKind) -> Result<()> {
    if lab == LabKind::Embedded {
        embedded::claim_inherited_link()?;
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    tokio::task::LocalSet::new().block_on(&runtime, async {
        let network = match lab {
            LabKind::Embedded => {
                embedded::Embedded::start(side).map(|network| Box::new(network) as Box<dyn Network>)
            }
            _ => kernel::Kernel::start(side).map(|network| Box::new(network) as _),
        };
        let network = match network {
            Ok(network) => network,
            Err(error) => {
                reply(&EndReply::Failed(format!("{error:#}")));
                return Ok(());
            }
        };
        let mut end = End {
            side,
            network,
            stacks: HashMap::new(),
            tunnel: Tunnel::default(),
            governor: None,
            prepared: None,
            handshake_cpu_s: Cell::default(),
        };
        let orders = tokio::net::unix::pipe::Receiver::from_owned_fd(
            std::io::stdin().as_fd().try_clone_to_owned()?,
        )?;
        let mut orders = BufReader::new(orders).lines();
        reply(&EndReply::Done(Report::default()));
        while let Some(line) = orders.next_line().await? {
            let result = match serde_json::from_str(&line)? {
                Order::Prepare { job, fresh } => end.prepare(job, fresh).await,
                Order::Finish => end.finish().await,
                Order::Run => tokio::select! {
                    biased;
                    report = end.run() => report,
                    _ = orders.next_line() => break,
                },
            };
            reply(
                &result.map_or_else(|error| EndReply::Failed(tls::explain(&error)), EndReply::Done),
            );
        }
        Ok(())
    })
}

impl End {
    async fn prepare(&mut self, job: Box<Job>, fresh: bool) -> Result<Report> {
        self.network.prepare(&job)?;
        self.tunnel.prepare(&job, self.side).await.context("the tunnel could not be set up")?;
        if self.side == Side::Client && job.params.lab != LabKind::Guest {
            linux::use_cores(job.params.cores)?;
            let policies = std::path::Path::new(governor::POLICIES);
            self.governor = job
                .params
                .governor
                .as_deref()
                .map(|setting| governor::apply(policies, setting))
                .transpose()?;
        }
        if let Some(setup) = &job.tls {
            if !self.stacks.contains_key(setup) {
                self.stacks.insert(setup.clone(), tls::start(setup, self.side)?);
            }
            if fresh {
                self.stacks[setup].forget_sessions();
            }
        }
        self.prepared = Some(job);
        Ok(Report { daemons: self.tunnel.daemons(), ..Report::default() })
    }

    async fn finish(&mut self) -> Result<Report> {
        self.governor = None;
        let job = self.prepared.take().context("no trial was prepared")?;
        Ok(Report { esp_sa: self.tunnel.remove(&job.params).await?, ..Report::default() })
    }

    async fn run(&self) -> Result<Report> {
        let job = self.prepared.as_ref().context("no trial was prepared")?;
        let (params, stack) = (
            &job.params,
            job.tls.as_ref().and_then(|setup| self.stacks.get(setup)).map(Box::as_ref),
        );
        let daemons = if params.negotiates() || params.mode == Some(Mode::L2tp) {
            self.tunnel.daemons()
        } else {
            Vec::new()
        };
        let daemons_s =
            || daemons.iter().fold(0.0, |sum, id| sum + linux::process_cpu_seconds(*id));
        self.handshake_cpu_s.set(0.0);
        let started = (daemons_s(), cpu_seconds());
        let mut report = Report::default();
        if self.side == Side::Client {
            self.tunnel.dial(params).await.context("the tunnel did not come up")?;
        }
        match self.network.datagrams() {
            Some(socket) if self.side == Side::Server => {
                report.stream = Some(stream::send(socket, job).await?)
            }
            Some(socket) => report.stream = Some(stream::receive(socket, job).await?),
            None => self.lanes(job, stack).await?,
        }
        (report.cpu_s, report.daemons_cpu_s) = (cpu_seconds() - started.1, daemons_s() - started.0);
        // Parallel connections interleave their work, and early data runs into the handshake.
        let is_separable =
            stack.is_some() && params.connections == 1 && params.resume != Some(Resume::ZeroRtt);
        report.handshake_cpu_s = is_separable
            .then(|| self.handshake_cpu_s.get())
            .or(params.negotiates().then_some(report.daemons_cpu_s));
        report.key_log = stack.map(|stack| stack.key_log().take()).unwrap_or_default();
        Ok(report)
    }

    async fn lanes(&self, job: &Job, stack: Option<&dyn tls::Stack>) -> Result<()> {
        let params = &job.params;
        let requests = params.requests.unwrap_or(1);
        let (rounds, requests) =
            if params.reconnect == Some(true) { (requests, 1) } else { (1, requests) };
        let lane = async || {
            for round in 0..rounds {
                if round > 0 && self.side == Side::Client {
                    pause(params.interval).await;
                }
                self.connection(job, stack, requests).await?;
            }
            anyhow::Ok(())
        };
        try_join_all((0..params.connections).map(|_| lane())).await?;
        self.network.settle().await;
        Ok(())
    }

    async fn connection(
        &self,
        job: &Job,
        stack: Option<&dyn tls::Stack>,
        requests: u32,
    ) -> Result<()> {
        // The buffer joins records into full segments, as a server that corks its socket does.
        let mut wire: Wire = Box::new(BufWriter::with_capacity(
            1 << 16,
            self.network.open().await.context("connecting failed")?,
        ));
        if let Some(stack) = stack {
            let before = cpu_seconds();
            wire = stack.handshake(wire).await.context("the handshake failed")?;
            self.handshake_cpu_s.set(self.handshake_cpu_s.get() + cpu_seconds() - before);
        }
        // 0-RTT needs something to send, so that even a bare handshake makes an empty request.
        let speaks_http = job.params.workload != Workload::Handshake
            || job.params.resume == Some(Resume::ZeroRtt);
        match self.side {
            Side::Client if speaks_http => http::fetch(&mut wire, job, requests).await?,
            Side::Server if speaks_http => return http::serve(&mut wire).await,
            Side::Client => wire.shutdown().await?,
            Side::Server => {}
        }
        tokio::io::copy(&mut wire, &mut tokio::io::sink()).await.context("closing failed")?;
        if self.side == Side::Server {
            wire.shutdown().await?;
        }
        Ok(())
    }
}

async fn pause(seconds: Option<f64>) {
    if let Some(seconds) = seconds.filter(|seconds| *seconds > 0.0) {
        tokio::time::sleep(Duration::from_secs_f64(seconds)).await;
    }
}
