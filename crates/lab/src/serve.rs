//! A study's servers on a real address, for firmware to call. Each connection is handed over as it
//! ends.
//!
//! Three threads keep out of each other's way: one answers, one keeps the books of the captured
//! frames, and the caller's own saves and analyses each connection.

mod answering;
mod books;
mod flow;
mod seats;
mod tcp;

use std::net::IpAddr;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use wiretoll_study::{LabKind, Params, Variant, Workload};

use crate::end::kernel::LONGEST_KEEP_ALIVE;
use crate::messages::{Job, Patience};
use crate::meter::{self, Meter, Recording, Sample};
use books::Books;
use flow::Record;
use wiretoll_stacks::tls::{self, PSK};

/// A device may rest between its connection's packets for this long before its meter's samples go.
const SAMPLES_KEPT_S: f64 = 3600.0;
const METER_CHECK: Duration = Duration::from_millis(50);

/// Longer than the 93 s after which CoAP gives a message up (RFC 7252, 4.8.2).
const MIDWAY: Duration = Duration::from_secs(120);
const TCP_IDLE: Duration = Duration::from_secs(300);
/// DTLS and QUIC are not probed, so that only a long silence tells that a device has gone.
const UDP_IDLE: Duration = Duration::from_secs(24 * 3600);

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
    /// Why its figures are not those of a whole exchange.
    pub failure: Option<String>,
    pub warnings: Vec<String>,
    record: Option<Record>,
    key_log: String,
    samples: Vec<Sample>,
}

impl Call {
    pub fn has_frames(&self) -> bool {
        self.record.is_some()
    }

    /// Returns whether there was a trace to write too.
    pub fn save(self, capture: &Path, trace: &Path) -> Result<bool, String> {
        if let Some(record) = self.record {
            record.recorder.finish(capture, &self.key_log)?;
        }
        if !self.samples.is_empty() {
            meter::write_trace(trace, &self.samples)?;
        }
        Ok(!self.samples.is_empty())
    }
}

pub enum Served {
    Ready(Vec<Offer>),
    Ended(Box<Call>),
}

/// One case as `serve` offers it.
pub struct Server {
    pub params: Params,
    patience: Patience,
}

/// Why `serve` cannot offer this case, or else its server.
pub fn servable(variant: &Variant, address: IpAddr) -> Result<Server, String> {
    let asked = &variant.params;
    if asked.is_tunnelled() || asked.workload == Workload::Stream || asked.url.is_some() {
        return Err("serve offers HTTP, MQTT and CoAP, plain or with TLS or DTLS".into());
    }
    let mut patience =
        Patience { midway: MIDWAY, idle: if asked.uses_udp() { UDP_IDLE } else { TCP_IDLE } };
    if variant.sets_timeout {
        let timeout = Duration::from_secs_f64(asked.timeout);
        if timeout > LONGEST_KEEP_ALIVE && !asked.uses_udp() {
            return Err("TCP waits at most 32767 s for a silent device; lower timeout".into());
        }
        patience = Patience { midway: timeout, idle: timeout };
    }
    let params = Params {
        workload: Workload::Command,
        lab: LabKind::Host,
        listen: Some(address),
        servers: Some(1),
        via: None,
        ..asked.unshaped()
    };
    Ok(Server { params: Params { stack: tls::choose_stack(&params)?, ..params }, patience })
}

/// Serves until `stop`, or until `each` returns false. Large captures wait in `folder`.
pub fn serve(
    servers: &[Server],
    folder: &Path,
    stop: &AtomicBool,
    each: &mut dyn FnMut(Served) -> bool,
) -> Result<(), String> {
    run(servers, folder, stop, each).map_err(|error| tls::explain(&error))
}

fn run(
    servers: &[Server],
    folder: &Path,
    stop: &AtomicBool,
    each: &mut dyn FnMut(Served) -> bool,
) -> Result<()> {
    let recording = start_meter(servers)?;
    let (ready, readiness) = mpsc::channel();
    let (news, heard) = mpsc::channel();
    let (ended, calls) = mpsc::channel();
    let is_over = AtomicBool::new(false);
    std::thread::scope(|scope| {
        let answering = scope.spawn(|| answering::run(servers, ready, news, &is_over));
        let mut kept = Ok(());
        if let Ok(answering::Ready { jobs, tap }) = readiness.recv() {
            let offers = jobs.iter().map(offer).collect();
            let books = Books::new(jobs, folder, ended);
            let is_over = &is_over;
            let keeping = scope.spawn(move || books.keep(&tap, &heard, stop, is_over));
            if each(Served::Ready(offers)) {
                hand_over(servers, recording.as_ref(), &calls, each);
            }
            is_over.store(true, Ordering::Relaxed);
            kept = keeping.join().unwrap_or_else(|_| Err(anyhow!("the capture broke off")));
        }
        answering.join().unwrap_or_else(|_| Err(anyhow!("the server broke off"))).and(kept)
    })
}

fn start_meter(servers: &[Server]) -> Result<Option<Recording>> {
    let mut names = servers.iter().filter_map(|server| server.params.meter.as_deref());
    let Some(name) = names.next() else { return Ok(None) };
    ensure!(names.all(|other| other == name), "serve reads one meter; give every case the same");
    let meter = Meter::find(name).map_err(anyhow::Error::msg)?;
    Ok(Some(meter.record().context("the meter failed")?))
}

fn hand_over(
    servers: &[Server],
    recording: Option<&Recording>,
    calls: &Receiver<Call>,
    each: &mut dyn FnMut(Served) -> bool,
) {
    loop {
        if let Some(recording) = recording {
            recording.forget_older_than(SAMPLES_KEPT_S);
        }
        let mut call = match calls.recv_timeout(METER_CHECK) {
            Ok(call) => call,
            Err(RecvTimeoutError::Timeout) => continue,
            Err(RecvTimeoutError::Disconnected) => return,
        };
        if let Some((recording, record)) = recording.zip(call.record.as_ref()) {
            let rest = (servers[call.server].params.rest.unwrap_or(0.0) * 1e9) as i64;
            call.samples = recording.between(record.first - rest, record.last + rest);
        }
        if !each(Served::Ended(Box::new(call))) {
            return;
        }
    }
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
