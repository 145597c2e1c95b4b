//! A trial's parameters to real traffic and its capture. Internal to wiretoll: this API may change
//! at any time.
//!
//! A [`Lab`] starts a *rig*, a process that emulates the link and records it. The rig starts the two
//! *ends*, client and server. Each process leaves when its parent's pipe closes, and namespaces go
//! with their processes, so that nothing stays behind. The lab never accounts bytes or times.

mod doctor;
mod end;
mod guest;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
#[path = "not_linux.rs"]
mod linux;
mod machine;
mod messages;
mod meter;
mod peer;
mod pki;
mod primitives;
mod rig;
mod tunnel;

use std::collections::{HashMap, HashSet};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

pub use doctor::Capability;
pub use machine::environment;
use messages::{Job, RigReply, TlsSetup};
use meter::Meter;
use peer::Peer;
use pki::Authority;
pub use primitives::time_operation;
use rig::recorder::create_private;
use tunnel::TunnelKeys;
use wiretoll_study::{CpuTimes, LabKind, Params, StreamCount, Workload};

/// The hidden subcommand under which the program must call [`child_main`].
pub const CHILD_COMMAND: &str = "lab-process";

pub const CLIENT: std::net::Ipv4Addr = messages::ADDRESSES.client;

#[derive(Debug)]
pub enum Outcome {
    Done(CpuTimes, Option<StreamCount>),
    Failed(String),

    /// The capture could not be written.
    Unwritable(String),
    Interrupted,
}

/// A lab, and for a guest whether its CPU has AES-NI.
type RigKey = (LabKind, bool);

fn rig_key(params: &Params) -> RigKey {
    (params.lab, params.aes_ni.unwrap_or(true))
}

struct Rig {
    peer: Peer,
    /// The folder through which a guest hands its captures over.
    exchange: Option<tempfile::TempDir>,
}

pub struct Lab {
    /// wiretoll's own executable.
    program: PathBuf,
    rigs: HashMap<RigKey, Rig>,
    /// Why the kernel lab cannot run here, once that has been tried.
    kernel_refusal: Option<Option<String>>,
    authority: Authority,
    warmed: HashSet<(RigKey, Workload, Option<TlsSetup>)>,
}

impl Lab {
    pub fn new(program: PathBuf) -> Self {
        Self {
            program,
            rigs: HashMap::new(),
            kernel_refusal: None,
            authority: Authority::default(),
            warmed: HashSet::new(),
        }
    }

    pub fn kernel_refusal(&mut self) -> Option<&str> {
        if self.kernel_refusal.is_none() {
            self.kernel_refusal =
                Some(self.rig((LabKind::Kernel, true)).err().map(|error| format!("{error:#}")));
        }
        self.kernel_refusal.as_ref()?.as_deref()
    }

    /// Fills in what the study left to the machine: the lab and the TLS stack. An error is the
    /// reason why the trial cannot run here, with its remedy.
    pub fn resolve(&mut self, asked: &Params, auto_is_guest: bool) -> Result<Params, String> {
        let lab = match asked.lab {
            LabKind::Auto
                if needs_guest(asked) || (auto_is_guest && guest::Parts::find().is_ok()) =>
            {
                LabKind::Guest
            }
            LabKind::Auto if self.kernel_refusal().is_some() => LabKind::Embedded,
            LabKind::Auto => LabKind::Kernel,
            LabKind::Kernel if let Some(why) = self.kernel_refusal() => {
                return Err(format!(
                    "the kernel lab cannot run here ({why}); use --set lab=embedded, or allow user namespaces"
                ));
            }
            given => given,
        };
        let is_beyond_embedded = asked.is_tunnelled() || asked.workload == Workload::Stream;
        match lab {
            LabKind::Guest if asked.meter.is_some() => {
                return Err(
                    "a meter cannot follow a guest's emulated clock; use a device profile".into()
                );
            }
            LabKind::Guest => drop(guest::Parts::find().map_err(|why| {
                format!(
                    "the guest lab cannot run here, since {why}; add it with: {}",
                    guest::INSTALL
                )
            })?),
            _ if asked.aes_ni.is_some() => {
                return Err("only the guest lab can switch AES-NI; use --set lab=guest".into());
            }
            LabKind::Embedded if is_beyond_embedded => {
                return Err(
                    "the embedded lab has no UDP streams or tunnels; use --set lab=guest".into()
                );
            }
            _ => {}
        }
        asked.meter.as_deref().map(Meter::find).transpose()?;
        Ok(Params { lab, stack: end::tls::choose_stack(asked)?, ..asked.clone() })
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
        let tls = match self.authority.setup(params) {
            Ok(tls) => tls,
            Err(error) => {
                return Outcome::Failed(format!("its certificates could not be made: {error:#}"));
            }
        };
        let job = Job {
            params: params.clone(),
            tls,
            tunnel: params.is_tunnelled().then(TunnelKeys::random),
            seed,
            capture: Some(capture.into()),
        };
        if let Some(lines) = job.tunnel.as_ref().and_then(|keys| keys.esp_sa(params)) {
            let path = esp_keys_beside(capture);
            if let Err(error) =
                create_private(&path).and_then(|mut file| file.write_all(lines.as_bytes()))
            {
                return Outcome::Unwritable(format!(
                    "{}: {error}; free some space and run the same command again",
                    path.display()
                ));
            }
        }
        // The first run of any code is slower: pages fault in, and OpenSSL looks its algorithms up.
        if self.warmed.insert((rig_key(params), params.workload, job.tls.clone()))
            && let Outcome::Interrupted = self.submit(&job.rehearsal(), stop)
        {
            return Outcome::Interrupted;
        }
        match params.meter.as_deref().zip(trace) {
            Some((meter, trace)) => self
                .metered(&job, meter, trace, stop)
                .unwrap_or_else(|error| Outcome::Failed(format!("the meter failed: {error}"))),
            None => self.submit(&job, stop),
        }
    }

    /// The rest before and after the trial gives the idle draw and the tail.
    fn metered(
        &mut self,
        job: &Job,
        meter: &str,
        trace: &Path,
        stop: &AtomicBool,
    ) -> std::io::Result<Outcome> {
        let rest = || {
            let until = Instant::now() + Duration::from_secs_f64(job.params.rest.unwrap_or(0.0));
            while Instant::now() < until && !stop.load(Ordering::Relaxed) {
                std::thread::sleep(Duration::from_millis(20));
            }
        };
        let recording = Meter::find(meter).map_err(std::io::Error::other)?.record(trace)?;
        rest();
        let outcome = self.submit(job, stop);
        rest();
        recording.finish()?;
        Ok(if stop.load(Ordering::Relaxed) { Outcome::Interrupted } else { outcome })
    }

    fn submit(&mut self, job: &Job, stop: &AtomicBool) -> Outcome {
        let key = rig_key(&job.params);
        let outcome = match self.rig(key).and_then(|rig| rig.run(job, stop)) {
            Ok(RigReply::Done(cpu, stream)) => return Outcome::Done(cpu, stream),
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
        let vacant = match self.rigs.entry(key) {
            Entry::Occupied(running) => return Ok(running.into_mut()),
            Entry::Vacant(vacant) => vacant,
        };
        let (mut command, mut exchange, mut patience) = (Command::new(&self.program), None, 30);
        command.args([CHILD_COMMAND, "rig", key.0.name()]);
        if key.0 == LabKind::Guest {
            let guest = guest::Parts::find()?.command(
                &self.program,
                &format!("{CHILD_COMMAND} rig guest"),
                key.1,
            )?;
            (command, exchange, patience) = (guest.0, Some(guest.1), 180);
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
        let deadline =
            Instant::now() + Duration::from_secs_f64(slowness * job.params.timeout + 60.0);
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
        if let Some((from, to)) = handover.filter(|(from, _)| from.exists())
            && let Err(error) = std::fs::copy(&from, to).and_then(|_| std::fs::remove_file(from))
        {
            return Ok(RigReply::Unwritable(format!(
                "{}: {error}; free some space and run the same command again",
                to.display()
            )));
        }
        Ok(reply)
    }
}

/// Whether `auto` takes the guest for these parameters: it has tunnels and a CPU that can be changed.
pub fn needs_guest(params: &Params) -> bool {
    params.lab == LabKind::Auto && (params.is_tunnelled() || params.aes_ni.is_some())
}

/// Where an IPsec trial's keys are saved, as Wireshark's `esp_sa`.
pub fn esp_keys_beside(capture: &Path) -> PathBuf {
    capture.with_extension("esp_sa")
}

/// The body of the rig's and the ends' processes. `arguments` follow [`CHILD_COMMAND`].
pub fn child_main(arguments: &[String]) -> Result<(), String> {
    let [role, lab] = arguments else {
        return Err("this command is wiretoll's own; use `wiretoll run`".into());
    };
    let result = match (role.as_str(), lab.parse()?) {
        ("rig", lab) => rig::main(lab),
        ("client", lab) => end::main(wiretoll_phases::Side::Client, lab),
        (_, lab) => end::main(wiretoll_phases::Side::Server, lab),
    };
    result.map_err(|error| format!("{error:#}"))
}
