//! A backend's rigs, which are kept from trial to trial.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use wiretoll_stacks::TlsSetup;
use wiretoll_study::{Protocol, Workload};

use super::handle::Handle;
use crate::job::Job;
use crate::messages::RigReply;
use crate::outcome::Outcome;
use crate::tunnel::TunnelKind;

pub struct Pool<H: Handle> {
    /// wiretoll's own executable.
    program: PathBuf,
    running: HashMap<H::Key, H>,
    /// What each running rig has run before.
    warm: HashMap<H::Key, HashSet<Code>>,
}

/// Trials that agree in this run the same code.
#[derive(PartialEq, Eq, Hash)]
struct Code {
    workload: Workload,
    protocol: Option<Protocol>,
    tls: Vec<TlsSetup>,
    tunnel: TunnelKind,
    is_relayed: bool,
}

impl Code {
    fn of(job: &Job) -> Self {
        Self {
            workload: job.spec.work.kind(),
            protocol: job.spec.work.protocol(),
            tls: job.tls.clone(),
            tunnel: TunnelKind::of(&job.spec.protection),
            is_relayed: job.spec.route.relay().is_some(),
        }
    }
}

impl<H: Handle> Pool<H> {
    pub fn new(program: &Path) -> Self {
        Self { program: program.into(), running: HashMap::new(), warm: HashMap::new() }
    }

    /// Starts the rig unless it runs already, or says why it cannot.
    pub fn start(&mut self, key: H::Key) -> Result<(), String> {
        match self.rig(key) {
            Ok(_) => Ok(()),
            Err(error) => Err(format!("{error:#}")),
        }
    }

    /// The first run of any code is slower: pages fault in, and OpenSSL looks its algorithms up.
    /// A failure here is left for the trial itself to meet.
    pub fn warm_up(&mut self, job: &Job, stop: &AtomicBool) -> ControlFlow<Outcome> {
        let is_cold = self.warm.entry(H::key(&job.spec)).or_default().insert(Code::of(job));
        if is_cold && let Outcome::Interrupted = self.run(&job.rehearsal(), stop) {
            return ControlFlow::Break(Outcome::Interrupted);
        }
        ControlFlow::Continue(())
    }

    pub fn run(&mut self, job: &Job, stop: &AtomicBool) -> Outcome {
        let key = H::key(&job.spec);
        let outcome = match self.rig(key.clone()).and_then(|rig| rig.run(job, stop)) {
            Ok(RigReply::Done(measured)) => return Outcome::Done(measured),
            _ if stop.load(Ordering::Relaxed) => Outcome::Interrupted,
            Ok(RigReply::Failed(reason)) => Outcome::Failed(reason),
            Ok(RigReply::Unwritable(reason)) => Outcome::Unwritable(reason),
            Ok(RigReply::Ready) => Outcome::Failed("the lab answered out of turn".into()),
            Err(error) => Outcome::Failed(format!("{error:#}")),
        };
        // Half-closed sockets would send into the next trial's capture.
        self.running.remove(&key);
        self.warm.remove(&key);
        outcome
    }

    fn rig(&mut self, key: H::Key) -> Result<&mut H> {
        match self.running.entry(key) {
            Entry::Occupied(running) => Ok(running.into_mut()),
            Entry::Vacant(vacant) => {
                let rig = H::start(&self.program, vacant.key())?;
                Ok(vacant.insert(rig))
            }
        }
    }
}
