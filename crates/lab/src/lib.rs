//! A trial's parameters to real traffic and its capture. Internal to wiretoll: this API may change
//! at any time.
//!
//! A [`Lab`] starts a *rig*, a process that emulates the link and records it. The rig starts the two
//! *ends*, client and server. Each process leaves when its parent's pipe closes, and namespaces go
//! with their processes, so that nothing stays behind. The lab never accounts bytes or times.

mod choose;
mod doctor;
mod end;
mod governor;
mod guest;
mod limits;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
#[path = "not_linux.rs"]
mod linux;
mod machine;
mod messages;
mod meter;
mod needs;
mod packet;
mod peer;
mod programs;
mod rig;
mod save;
mod serve;
mod tunnel;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

pub use doctor::Capability;
pub use end::time_operation;
pub use machine::{environment, is_busy};
pub use messages::Measured;
use messages::{Job, RigReply, Role, TlsSetup};
use meter::Meter;
use peer::Peer;
use save::save;
pub use serve::{Call, Offer, Served, Server, servable, serve};
use wiretoll_stacks::Authority;

use wiretoll_files::Kind;
use wiretoll_study::{LabKind, Params, WebPage, Workload};

/// The hidden subcommand under which the program must call [`child_main`].
pub const CHILD_COMMAND: &str = "lab-process";

pub const PHONE: std::net::Ipv4Addr = Role::Phone.address();
pub const CLIENT: std::net::Ipv4Addr = messages::ADDRESSES.client;

#[derive(Debug)]
pub enum Outcome {
    Done(Measured),
    Failed(String),

    /// The capture could not be written.
    Unwritable(String),
    /// The device is gone, so that no further trial could run.
    Unreachable(String),
    Interrupted,
}

/// Trials with the same key share a rig.
#[derive(Clone, PartialEq, Eq, Hash)]
struct RigKey {
    lab: LabKind,
    remote: Option<String>,
    guest: Option<guest::Machine>,
}

impl RigKey {
    fn of(params: &Params) -> Self {
        Self {
            lab: params.lab,
            remote: params.remote.clone(),
            guest: (params.lab == LabKind::Guest).then(|| params.into()),
        }
    }
}

struct Rig {
    peer: Peer,
    /// The folder through which a guest hands its captures over.
    exchange: Option<guest::Exchange>,
}

pub struct Lab {
    /// wiretoll's own executable.
    program: PathBuf,
    rigs: HashMap<RigKey, Rig>,
    /// Why the kernel lab cannot run here, once that has been tried.
    kernel_refusal: Option<Option<String>>,
    tunnel_refusals: HashMap<String, Option<String>>,
    authority: Authority,
    warmed: HashSet<(RigKey, Workload, Vec<TlsSetup>, String)>,
    /// Reading a HAR file takes a while.
    pages: HashMap<(Option<PathBuf>, u32), WebPage>,
}

impl Lab {
    pub fn new(program: PathBuf) -> Self {
        Self {
            program,
            rigs: HashMap::new(),
            kernel_refusal: None,
            tunnel_refusals: HashMap::new(),
            authority: Authority::default(),
            warmed: HashSet::new(),
            pages: HashMap::new(),
        }
    }

    /// Runs one trial of resolved parameters, and writes its capture, and with a meter its trace.
    pub fn run(
        &mut self,
        params: &Params,
        seed: u64,
        capture: &Path,
        trace: Option<&Path>,
        stop: &AtomicBool,
    ) -> Outcome {
        let tls = match self.authority.setups(params) {
            Ok(tls) => tls,
            Err(error) => {
                return Outcome::Failed(format!("its certificates could not be made: {error:#}"));
            }
        };
        let page = match self.page(params) {
            Ok(page) => page,
            Err(why) => return Outcome::Failed(why),
        };
        if let Some(error) = params.remote.as_ref().and_then(|_| self.rig(RigKey::of(params)).err())
        {
            return Outcome::Unreachable(format!("{error:#}"));
        }
        let job = Job { page, seed, capture: Some(capture.into()), ..Job::new(params, tls) };
        // The first run of any code is slower: pages fault in, and OpenSSL looks its algorithms up.
        if self.warmed.insert((
            RigKey::of(params),
            params.workload,
            job.tls.clone(),
            format!("{} {:?}", tunnel::kind(params), (params.protocol, params.via)),
        )) && let Outcome::Interrupted = self.submit(&job.rehearsal(), stop)
        {
            return Outcome::Interrupted;
        }
        let mut outcome = match params.meter.as_deref().zip(trace) {
            Some((meter, trace)) => self
                .metered(&job, meter, trace, stop)
                .unwrap_or_else(|error| Outcome::Failed(format!("the meter failed: {error}"))),
            None => self.submit(&job, stop),
        };
        if let Outcome::Done(measured) = &mut outcome {
            let all: Vec<_> =
                measured.warning.take().into_iter().chain(limits::warnings(params)).collect();
            measured.warning = (!all.is_empty()).then(|| all.join(". Also, "));
        }
        let agreed =
            if let Outcome::Done(measured) = &outcome { measured.esp_sa.clone() } else { None };
        let (lines, path) =
            (agreed.or_else(|| job.tunnel?.esp_sa(params)), esp_keys_beside(capture));
        match lines.map(|lines| save(&path, Kind::Keys, |file| file.write_all(lines.as_bytes()))) {
            Some(Err(error)) => Outcome::Unwritable(error),
            _ => outcome,
        }
    }

    fn page(&mut self, params: &Params) -> Result<Option<WebPage>, String> {
        if params.workload != Workload::Page || params.url.is_some() {
            return Ok(None);
        }
        let key = (params.har.clone(), params.connections);
        if params.har.is_none() || !self.pages.contains_key(&key) {
            self.pages.insert(key.clone(), WebPage::of(params)?);
        }
        Ok(self.pages.get(&key).cloned())
    }

    /// The rest before and after the trial gives the idle draw and the tail.
    fn metered(
        &mut self,
        job: &Job,
        meter: &str,
        trace: &Path,
        stop: &AtomicBool,
    ) -> std::io::Result<Outcome> {
        if Meter::is_on_device(&job.params) {
            let outcome = self.submit(job, stop);
            if let Outcome::Done(measured) = &outcome {
                meter::write_trace(trace, &measured.samples).map_err(std::io::Error::other)?;
            }
            return Ok(outcome);
        }
        let rest = || {
            let until = Instant::now() + Duration::from_secs_f64(job.params.rest.unwrap_or(0.0));
            while Instant::now() < until && !stop.load(Ordering::Relaxed) {
                std::thread::sleep(Duration::from_millis(20));
            }
        };
        let recording = Meter::find(meter).map_err(std::io::Error::other)?.record()?;
        rest();
        let outcome = self.submit(job, stop);
        rest();
        meter::write_trace(trace, &recording.finish()?).map_err(std::io::Error::other)?;
        Ok(if stop.load(Ordering::Relaxed) { Outcome::Interrupted } else { outcome })
    }

    fn submit(&mut self, job: &Job, stop: &AtomicBool) -> Outcome {
        let key = RigKey::of(&job.params);
        let outcome = match self.rig(key.clone()).and_then(|rig| rig.run(job, stop)) {
            Ok(RigReply::Done(measured)) => return Outcome::Done(measured),
            _ if stop.load(Ordering::Relaxed) => Outcome::Interrupted,
            Ok(RigReply::Failed(reason)) => Outcome::Failed(reason),
            Ok(RigReply::Unwritable(reason)) => Outcome::Unwritable(reason),
            Ok(RigReply::Ready) => Outcome::Failed("the lab answered out of turn".into()),
            Err(error) => Outcome::Failed(format!("{error:#}")),
        };
        // Half-closed sockets would send into the next trial's capture.
        self.rigs.remove(&key);
        self.warmed.retain(|(rig, ..)| *rig != key);
        outcome
    }

    fn rig(&mut self, key: RigKey) -> anyhow::Result<&mut Rig> {
        use std::collections::hash_map::Entry;
        use std::os::unix::process::CommandExt;
        let vacant = match self.rigs.entry(key.clone()) {
            Entry::Occupied(running) => return Ok(running.into_mut()),
            Entry::Vacant(vacant) => vacant,
        };
        let (mut command, mut exchange, mut patience) = (Command::new(&self.program), None, 30);
        command.args([CHILD_COMMAND, "rig", key.lab.name()]).args(&key.remote);
        if let Some(machine) = key.guest {
            let (boot, folder) = guest::Parts::find()
                .map_err(|lack| anyhow::anyhow!(String::from(lack)))?
                .command(&self.program, machine)?;
            (command, exchange, patience) = (boot, Some(folder), 240);
        }
        // In a group of its own the rig misses the terminal's Ctrl-C, which is ours to handle.
        let mut peer = Peer::start("the lab", command.process_group(0))?;
        let console = || {
            exchange
                .as_ref()
                .and_then(|folder| std::fs::read_to_string(folder.path().join("console")).ok())
                .unwrap_or_default()
        };
        match peer.receive(Instant::now() + Duration::from_secs(patience), || false) {
            Ok(RigReply::Failed(reason)) => anyhow::bail!(reason),
            Ok(_) => Ok(vacant.insert(Rig { peer, exchange })),
            Err(error) => anyhow::bail!(
                "{error:#} {}",
                console().lines().take(8).collect::<Vec<_>>().join("; ")
            ),
        }
    }
}

impl Rig {
    fn run(&mut self, job: &Job, stop: &AtomicBool) -> anyhow::Result<RigReply> {
        const CAPTURE: &str = "capture.pcapng";
        // The rig keeps the trial's own deadline. This one only guards against the rig, whose time is slow in a guest.
        let slowness = if self.exchange.is_some() { 50.0 } else { 2.0 };
        let deadline = Instant::now()
            + Duration::from_secs_f64(
                slowness * job.params.timeout + 3.0 * job.params.rest.unwrap_or(0.0) + 120.0,
            );
        self.peer.set_paused(false);
        let handover = self
            .exchange
            .as_ref()
            .map(|folder| folder.path().join(CAPTURE))
            .zip(job.capture.as_ref());
        match handover {
            Some(_) => self.peer.send(&Job {
                capture: Some(Path::new(guest::EXCHANGE).join(CAPTURE)),
                ..job.clone()
            })?,
            None => self.peer.send(job)?,
        }
        let reply = self.peer.receive(deadline, || stop.load(Ordering::Relaxed))?;
        // An idle guest that counts instructions races through its sleeps, and would hold a core.
        self.peer.set_paused(job.params.counts_instructions == Some(true));
        let files = handover.into_iter().flat_map(|(from, to)| {
            [(phone_capture_beside(&from), phone_capture_beside(to)), (from, to.clone())]
        });
        for (from, to) in files.filter(|(from, _)| from.exists()) {
            let moved = save(&to, Kind::Capture, |file| {
                std::io::copy(&mut std::fs::File::open(&from)?, file)?;
                std::fs::remove_file(&from)
            });
            if let Err(error) = moved {
                return Ok(RigReply::Unwritable(error));
            }
        }
        Ok(reply)
    }
}

/// Where an IPsec trial's keys are saved, as Wireshark's `esp_sa`.
pub fn esp_keys_beside(capture: &Path) -> PathBuf {
    capture.with_extension("esp_sa")
}

pub fn phone_capture_beside(capture: &Path) -> PathBuf {
    capture.with_extension("phone.pcapng")
}

/// The body of the rig's and the ends' processes. `arguments` follow [`CHILD_COMMAND`].
pub fn child_main(arguments: &[String]) -> Result<(), String> {
    let [name, lab, remote @ ..] = arguments else {
        return Err("this command is wiretoll's own; use `wiretoll run`".into());
    };
    let result = match Role::ALL.into_iter().find(|role| role.name() == name) {
        Some(role) => end::main(role, lab.parse()?),
        None => rig::main(lab.parse()?, remote.first().map(String::as_str)),
    };
    result.map_err(|error| format!("{error:#}"))
}

/// The client end on a real device. It opens no port: its orders come on standard input.
pub fn agent_main() -> Result<(), String> {
    end::main(Role::Client, LabKind::Host).map_err(|error| format!("{error:#}"))
}
