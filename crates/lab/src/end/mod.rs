//! An end's process: it is handed a trial, and plays its client, its server or the relaying phone
//! over whichever network its lab has.

mod client;
mod datagrams;
mod embedded;
pub mod kernel;
mod program;
mod protocols;
pub mod server;
mod sniffer;
pub mod stage;
mod stream;
mod watch;
mod witness;

use std::io::BufRead;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::future::LocalBoxFuture;
use stage::{Stacks, Stage};
use tokio::sync::{Notify, mpsc};
use wiretoll_phases::{Key, Operation, Side};
use wiretoll_stacks::{Wire, tls};
use wiretoll_study::{Resume, Workload};
use witness::Witness;

use crate::attachment::Attachment;
use crate::governor::{self, Restore};
use crate::linux;
use crate::machine::{cpu_seconds, epoch_nanos};
use crate::messages::{EndReply, Job, Order, Report, Role};
use crate::peer::reply;
use crate::tunnel::{Tunnel, has_daemons};

pub struct Accepted {
    pub wire: Wire,
    pub local: IpAddr,
    pub peer: Option<SocketAddr>,
}

/// A TCP stack.
pub trait Network {
    /// Listens from here on if `listen` says where, and returns the port.
    fn prepare(&mut self, job: &Job, listen: Option<SocketAddr>) -> Result<Option<u16>>;
    /// Returns the local port too. `keep_alive` is the silence after which it probes.
    fn connect(
        &self,
        to: SocketAddr,
        keep_alive: Option<Duration>,
    ) -> LocalBoxFuture<'_, Result<(Wire, u16)>>;
    fn accept(&self) -> LocalBoxFuture<'_, Result<Accepted>>;
    /// Waits until everything sent has been acknowledged, so that nothing strays into the next trial.
    fn settle(&self) -> LocalBoxFuture<'_, ()>;
}

struct End {
    role: Role,
    /// Lent to the stage while a trial is prepared.
    network: Option<Box<dyn Network>>,
    stacks: Stacks,
    stage: Option<Stage>,
    tunnel: Tunnel,
    governor: Option<Restore>,
    witness: Witness,
}

/// The mean CPU time of one public-key operation on this machine.
pub fn time_operation(operation: Operation, key: Key) -> Option<f64> {
    wiretoll_stacks::time_operation(operation, key, cpu_seconds)
}

pub fn run_locally<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    tokio::task::LocalSet::new().block_on(&runtime, work)
}

pub fn network(role: Role, attachment: Attachment) -> Result<Box<dyn Network>> {
    Ok(match attachment {
        Attachment::Embedded => Box::new(embedded::Embedded::start(role.side())?),
        _ => Box::new(kernel::Kernel::start(role, attachment == Attachment::Namespace)?),
    })
}

pub fn main(role: Role, attachment: Attachment) -> Result<()> {
    if attachment == Attachment::Embedded {
        embedded::claim_inherited_link()?;
    }
    run_locally(async {
        let network = match network(role, attachment) {
            Ok(network) => Some(network),
            Err(error) => {
                reply(&EndReply::Failed(format!("{error:#}")));
                return Ok(());
            }
        };
        let mut end = End {
            role,
            network,
            stacks: Stacks::default(),
            stage: None,
            tunnel: Tunnel::default(),
            governor: None,
            witness: Witness::default(),
        };
        // Over ssh or adb the orders come through a socket, which only a thread can wait on portably.
        let (sender, mut orders) = mpsc::unbounded_channel();
        std::thread::spawn(move || {
            std::io::stdin()
                .lock()
                .lines()
                .map_while(Result::ok)
                .try_for_each(|line| sender.send(line))
        });
        reply(&EndReply::Done(Box::new(Report {
            version: env!("CARGO_PKG_VERSION").into(),
            caller: caller(),
            ..Report::default()
        })));
        while let Some(line) = orders.recv().await {
            let result = match serde_json::from_str(&line)
                .context("this is the far end of `wiretoll run`, and takes only its orders")?
            {
                Order::Clock => Ok(Report { clock: epoch_nanos(), ..Report::default() }),
                Order::Prepare { job, fresh } => end.prepare(*job, fresh).await,
                Order::Finish => end.finish().await,
                Order::Stop => continue,
                Order::Run => {
                    let stop = Notify::new();
                    let parent_gone = async {
                        while orders.recv().await.is_some() {
                            stop.notify_one();
                        }
                    };
                    tokio::select! {
                        biased;
                        report = end.run(&stop) => report,
                        () = parent_gone => break,
                    }
                }
            };
            reply(&result.map_or_else(
                |error| EndReply::Failed(tls::explain(&error)),
                |report| EndReply::Done(Box::new(report)),
            ));
        }
        Ok(())
    })
}

/// The address from which the machine that started this process over ssh reached it.
fn caller() -> Option<IpAddr> {
    std::env::var("SSH_CONNECTION").ok()?.split(' ').next()?.parse().ok()
}

impl End {
    async fn prepare(&mut self, job: Job, fresh: bool) -> Result<Report> {
        let network = self.network.take().context("the last trial was not finished")?;
        let stage = self.stage.insert(Stage::new(job, self.role, network, &mut self.stacks)?);
        if fresh {
            stage.forget_sessions();
        }
        let (job, params) = (&stage.job, &stage.job.params);
        self.tunnel
            .prepare(job, self.role.side())
            .await
            .context("the tunnel could not be set up")?;
        if self.role == Role::Client {
            linux::use_cores(params.cores)?;
            let policies = std::path::Path::new(governor::POLICIES);
            self.governor = params
                .governor
                .as_deref()
                .map(|setting| governor::apply(policies, setting))
                .transpose()?;
        }
        self.witness = Witness::start(job, self.role)?;
        Ok(Report {
            daemons: self.tunnel.daemons(),
            site: job.site,
            cannot_capture: self.witness.cannot_capture.clone(),
            ..Report::default()
        })
    }

    async fn finish(&mut self) -> Result<Report> {
        self.governor = None;
        let stage = self.stage.take().context("no trial was prepared")?;
        stage.quic_tasks.end().await;
        let (frames, samples) = std::mem::take(&mut self.witness).finish()?;
        let esp_sa = self.tunnel.remove().await?;
        self.network = Some(stage.network);
        Ok(Report { esp_sa, frames, samples, ..Report::default() })
    }

    async fn run(&self, stop: &Notify) -> Result<Report> {
        let stage = self.stage.as_ref().context("no trial was prepared")?;
        let (job, params) = (&stage.job, &stage.job.params);
        let daemons =
            if has_daemons(&job.spec.protection) { self.tunnel.daemons() } else { Vec::new() };
        let daemons_s = || daemons.iter().fold(0.0, |sum, id| sum + linux::family_cpu_seconds(*id));
        let started = (daemons_s(), cpu_seconds());
        let (mut report, mut program_cpu_s) = (Report::default(), None);
        if self.role == Role::Client {
            self.tunnel.dial().await.context("the tunnel did not come up")?;
        }
        match (self.role.side(), params.workload) {
            (Side::Server, Workload::Stream) => report.stream = Some(stream::send(stage).await?),
            (Side::Client, Workload::Stream) => report.stream = Some(stream::receive(stage).await?),
            (Side::Server, _) => server::serve(stage, stop.notified()).await?,
            _ if params.has_foreign_client() => {
                (program_cpu_s, report.key_log) = program::run(job).await?
            }
            _ => client::run(stage).await?,
        }
        stage.network.settle().await;
        report.cpu_s = program_cpu_s.unwrap_or(cpu_seconds() - started.1);
        report.daemons_cpu_s = daemons_s() - started.0;
        // Parallel connections interleave their work, and early data runs into the handshake.
        let is_separable = params.has_handshake()
            && params.connections == 1
            && params.resume != Some(Resume::ZeroRtt)
            && !params.has_foreign_client()
            && !(params.is_relayed() && self.role == Role::Client);
        report.handshake_cpu_s = is_separable
            .then(|| stage.handshake_cpu_s.get())
            .or(params.negotiates().then_some(report.daemons_cpu_s));
        report.key_log += &stage.take_key_log();
        report.ports = stage.ports.take();
        Ok(report)
    }
}
