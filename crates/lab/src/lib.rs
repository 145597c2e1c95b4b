//! A trial's parameters to real traffic and its capture. Internal to wiretoll: this API may change
//! at any time.
//!
//! A [`Lab`] starts a *rig*, a process that emulates the link and records it. The rig starts the two
//! *ends*, client and server. Each process leaves when its parent's pipe closes, and namespaces go
//! with their processes, so that nothing stays behind. The lab never accounts bytes or times.

mod doctor;
mod end;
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

use std::collections::{HashMap, HashSet};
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
use wiretoll_study::{CpuTimes, LabKind, Params, Workload};

/// The hidden subcommand under which the program must call [`child_main`].
pub const CHILD_COMMAND: &str = "lab-process";

#[derive(Debug)]
pub enum Outcome {
    Done(CpuTimes),
    Failed(String),

    /// The capture could not be written.
    Unwritable(String),
    Interrupted,
}

pub struct Lab {
    /// wiretoll's own executable.
    program: PathBuf,
    rigs: HashMap<LabKind, Peer>,
    /// Why the kernel lab cannot run here, once that has been tried.
    kernel_refusal: Option<Option<String>>,
    authority: Authority,
    warmed: HashSet<(LabKind, Workload, Option<TlsSetup>)>,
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
                Some(self.rig(LabKind::Kernel).err().map(|error| format!("{error:#}")));
        }
        self.kernel_refusal.as_ref()?.as_deref()
    }

    /// Fills in what the study left to the machine: the lab and the TLS stack. An error is the
    /// reason why the trial cannot run here, with its remedy.
    pub fn resolve(&mut self, asked: &Params) -> Result<Params, String> {
        let lab = match asked.lab {
            LabKind::Auto if self.kernel_refusal().is_some() => LabKind::Embedded,
            LabKind::Auto => LabKind::Kernel,
            LabKind::Kernel if let Some(why) = self.kernel_refusal() => {
                return Err(format!(
                    "the kernel lab cannot run here ({why}); use --set lab=embedded, or allow user namespaces"
                ));
            }
            given => given,
        };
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
        let job = Job { params: params.clone(), tls, seed, capture: Some(capture.into()) };
        // The first run of any code is slower: pages fault in, and OpenSSL looks its algorithms up.
        if self.warmed.insert((params.lab, params.workload, job.tls.clone()))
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
        // The rig keeps the trial's own deadline; this one only guards against the rig.
        let deadline = Instant::now() + Duration::from_secs_f64(2.0 * job.params.timeout + 60.0);
        let reply = self.rig(job.params.lab).and_then(|rig| {
            rig.send(job)?;
            rig.receive(deadline, || stop.load(Ordering::Relaxed))
        });
        let outcome = match reply {
            Ok(RigReply::Done(cpu)) => return Outcome::Done(cpu),
            _ if stop.load(Ordering::Relaxed) => Outcome::Interrupted,
            Ok(RigReply::Failed(reason)) => Outcome::Failed(reason),
            Ok(RigReply::Unwritable(reason)) => Outcome::Unwritable(reason),
            Ok(RigReply::Ready) => Outcome::Failed("the lab answered out of turn".into()),
            Err(error) => Outcome::Failed(format!("{error:#}")),
        };
        // Half-closed sockets would send into the next trial's capture.
        self.rigs.remove(&job.params.lab);
        self.warmed.retain(|(lab, ..)| *lab != job.params.lab);
        outcome
    }

    fn rig(&mut self, kind: LabKind) -> anyhow::Result<&mut Peer> {
        use std::collections::hash_map::Entry;
        use std::os::unix::process::CommandExt;
        let vacant = match self.rigs.entry(kind) {
            Entry::Occupied(running) => return Ok(running.into_mut()),
            Entry::Vacant(vacant) => vacant,
        };
        // In a group of its own the rig misses the terminal's Ctrl-C, which is ours to handle.
        let mut rig = Peer::start(
            "the lab",
            Command::new(&self.program).args([CHILD_COMMAND, "rig", kind.name()]).process_group(0),
        )?;
        match rig.receive(Instant::now() + Duration::from_secs(30), || false)? {
            RigReply::Failed(reason) => anyhow::bail!(reason),
            _ => Ok(vacant.insert(rig)),
        }
    }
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
