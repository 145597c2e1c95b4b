//! A study's servers on a real address, for firmware to call. Each connection is handed over as it ends.

use std::net::{IpAddr, SocketAddr};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::future::try_join_all;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep, sleep_until};
use wiretoll_study::{LabKind, Params, Workload};

use crate::end::stage::{Stacks, Stage};
use crate::end::tls::{self, PSK};
use crate::end::witness::Sniffed;
use crate::end::{self, server};
use crate::linux::Sniffer;
use crate::messages::{Job, Role};
use crate::meter::{self, Meter, Recording, Sample};
use crate::pki::Authority;
use crate::{needs, rig};

/// For the frames that follow the server's own close.
const AFTERMATH_S: f64 = 0.3;
/// A device may rest between its connection's packets for this long before its meter's samples go.
const SAMPLES_KEPT_S: f64 = 3600.0;

/// What firmware needs to call one of the servers. Certificates and keys are PEM.
pub struct Offer {
    pub url: String,
    pub server_name: Option<String>,
    pub ca: Option<String>,
    pub client_pem: Option<String>,
    /// The identity and the key.
    pub psk: Option<(&'static str, &'static [u8])>,
}

/// A connection that has ended.
pub struct Call {
    /// Which of the servers it came to.
    pub server: usize,
    pub client: SocketAddr,
    pub problem: Option<String>,
    frames: Vec<Sniffed>,
    key_log: String,
    samples: Vec<Sample>,
}

impl Call {
    /// Returns whether there was a trace to write too.
    pub fn save(&self, capture: &Path, trace: &Path) -> Result<bool, String> {
        rig::recorder::write_sniffed(capture, &self.frames, &self.key_log)?;
        if !self.samples.is_empty() {
            meter::write_trace(trace, &self.samples)
                .map_err(|error| crate::no_space(trace, &error))?;
        }
        Ok(!self.samples.is_empty())
    }
}

pub enum Served {
    Ready(Vec<Offer>),
    Ended(Call),
}

/// Why `serve` cannot offer these parameters, or else the parameters with their TLS stack.
pub fn servable(asked: &Params, address: IpAddr) -> Result<Params, String> {
    if asked.is_tunnelled() || asked.workload == Workload::Stream || asked.url.is_some() {
        return Err("serve offers HTTP, MQTT and CoAP, plain or with TLS or DTLS".into());
    }
    let params = Params {
        workload: Workload::Command,
        lab: LabKind::Host,
        listen: Some(address),
        servers: Some(1),
        via: None,
        ..asked.unshaped()
    };
    Ok(Params { stack: tls::choose_stack(&params)?, ..params })
}

/// Serves until `stop`, or until `each` returns false. The parameters come from [`servable`].
pub fn serve(
    servers: &[Params],
    stop: &AtomicBool,
    each: &mut dyn FnMut(Served) -> bool,
) -> Result<(), String> {
    let served = end::run_locally(async {
        let (mut authority, mut stages) = (Authority::default(), Vec::new());
        for params in servers {
            let site =
                SocketAddr::new(params.listen.context("no address")?, params.standard_port());
            let job = Job { site: Some(site), ..Job::new(params, authority.setups(params)?) };
            let stage = Stage::new(
                job,
                Role::Server,
                end::network(Role::Server, LabKind::Host)?,
                &mut Stacks::default(),
            )?;
            let sniffer = Sniffer::start(stage.job.server(0), false)
                .map_err(|why| anyhow::anyhow!(String::from(needs::right_to_capture(why))))?;
            stages.push((stage, sniffer));
        }
        let meter = servers
            .iter()
            .find_map(|params| params.meter.as_deref())
            .map(Meter::find)
            .transpose()
            .map_err(anyhow::Error::msg)?;
        let recording =
            meter.map(|meter| meter.record()).transpose().context("the meter failed")?;
        each(Served::Ready(stages.iter().map(|(stage, _)| offer(&stage.job)).collect()));
        let (ended, endings) = mpsc::unbounded_channel();
        let serving = stages.iter().enumerate().map(async |(index, (stage, _))| {
            let report = |client: Option<SocketAddr>, result: &Result<()>| {
                client.map(|client| {
                    ended.send((
                        Instant::now(),
                        index,
                        client,
                        result.as_ref().err().map(tls::explain),
                    ))
                });
            };
            server::serve(stage, std::future::pending(), &report).await
        });
        tokio::select! {
            failed = try_join_all(serving) => failed.map(drop),
            () = hand_over(&stages, recording.as_ref(), endings, stop, each) => Ok(()),
        }
    });
    served.map_err(|error| tls::explain(&error))
}

type Ending = (Instant, usize, SocketAddr, Option<String>);

async fn hand_over(
    stages: &[(Stage, Sniffer)],
    recording: Option<&Recording>,
    mut endings: mpsc::UnboundedReceiver<Ending>,
    stop: &AtomicBool,
    each: &mut dyn FnMut(Served) -> bool,
) {
    let mut key_logs = vec![String::new(); stages.len()];
    let mut call = |server: usize, client: SocketAddr, problem, frames: Vec<Sniffed>| {
        let (stage, key_log) = (&stages[server].0, &mut key_logs[server]);
        *key_log += &stage.take_key_log();
        let Some((first, last)) = frames.first().zip(frames.last()) else { return true };
        let rest = (stage.job.params.rest.unwrap_or(0.0) * 1e9) as i64;
        let samples = recording
            .map(|recording| recording.between(first.time - rest, last.time + rest))
            .unwrap_or_default();
        each(Served::Ended(Call {
            server,
            client,
            problem,
            key_log: take_own_keys(key_log, &frames),
            frames,
            samples,
        }))
    };
    while !stop.load(Ordering::Relaxed) {
        let Ok((at, server, client, problem)) = endings.try_recv() else {
            recording.inspect(|recording| recording.forget_older_than(SAMPLES_KEPT_S));
            sleep(Duration::from_millis(50)).await;
            continue;
        };
        let (stage, sniffer) = &stages[server];
        sleep_until(
            at + Duration::from_secs_f64(stage.job.params.rest.unwrap_or(0.0).max(AFTERMATH_S)),
        )
        .await;
        let is_own = |other: SocketAddr| {
            other.ip() == client.ip() && [client.port(), 0].contains(&other.port())
        };
        if !call(server, client, problem, sniffer.take(is_own)) {
            return;
        }
    }
    // Connections that are still open are accounted as far as they got.
    for (server, (_, sniffer)) in stages.iter().enumerate() {
        let mut frames = sniffer.take(|client| client.port() != 0);
        frames.sort_by_key(|frame| frame.client);
        frames
            .chunk_by(|a, b| a.client == b.client)
            .all(|own| call(server, own[0].client, None, own.to_vec()));
    }
}

/// Takes the lines whose client random is in these frames. QUIC hides its hello, and gets all that are left.
fn take_own_keys(key_log: &mut String, frames: &[Sniffed]) -> String {
    let opening: String = frames.iter().take(16).map(|frame| hex::encode(&frame.bytes)).collect();
    let is_own =
        |line: &&str| line.split(' ').nth(1).is_some_and(|random| opening.contains(random));
    let (own, others): (Vec<_>, Vec<_>) = key_log.split_inclusive('\n').partition(is_own);
    let own = if own.is_empty() { others.concat() } else { own.concat() };
    *key_log = others[others.len().saturating_sub(1000)..].concat();
    own
}

fn offer(job: &Job) -> Offer {
    let tls = job.tls.first();
    let server = tls.and_then(|tls| tls.server.as_ref());
    Offer {
        url: format!(
            "{}://{}/{}",
            job.params.scheme(),
            job.server(0),
            job.params.size.unwrap_or(0)
        ),
        server_name: server.map(|_| job.name(0)),
        ca: server.map(|server| server.anchor.clone()),
        client_pem: tls
            .and_then(|tls| tls.client.as_ref())
            .map(|client| [&client.key[..], &client.chain].concat()),
        psk: tls.filter(|tls| tls.uses_psk).map(|_| (PSK.0, &PSK.1[..])),
    }
}
