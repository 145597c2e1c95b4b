//! A running rig, as the lab sees it.

use std::hash::Hash;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use wiretoll_study::{LabKind, Spec};

use crate::job::Job;
use crate::messages::RigReply;
use crate::peer::{CHILD_COMMAND, Peer};

const START_TIME: Duration = Duration::from_secs(30);
/// A trial that resumes a session runs twice, each time within its `timeout`.
const RUNS: f64 = 2.0;
/// Before a trial, after it, and after getting a session.
const RESTS: f64 = 3.0;
const SET_UP_TIME_S: f64 = 120.0;

/// Dropping one ends its rig.
pub trait Handle: Sized {
    /// Trials with the same key share a rig.
    type Key: Clone + Eq + Hash;

    fn key(spec: &Spec) -> Self::Key;
    /// `program` is wiretoll's own executable.
    fn start(program: &Path, key: &Self::Key) -> Result<Self>;
    fn run(&mut self, job: &Job, stop: &AtomicBool) -> Result<RigReply>;
}

/// A child process that is a rig, or has one within it.
pub struct RigProcess {
    peer: Peer,
}

impl RigProcess {
    /// Returns when the rig is ready. If it never answers, `last_words` may tell why.
    pub fn start(
        command: &mut Command,
        start_time: Duration,
        last_words: impl FnOnce() -> String,
    ) -> Result<Self> {
        // In a group of its own the rig misses the terminal's Ctrl-C, which is ours to handle.
        let mut peer = Peer::start("the lab", command.process_group(0))?;
        match peer.receive(Instant::now() + start_time, || false) {
            Ok(RigReply::Failed(reason)) => bail!(reason),
            Ok(_) => Ok(Self { peer }),
            Err(error) => bail!("{error:#} {}", last_words()),
        }
    }

    /// The rig keeps the trial's own deadline. The one here, of `slowness` times its `timeout` and
    /// more, only guards against the rig.
    pub fn run(&mut self, job: &Job, slowness: f64, stop: &AtomicBool) -> Result<RigReply> {
        let longest_s = slowness * job.spec.timeout_s + RESTS * job.rest_s() + SET_UP_TIME_S;
        let deadline = Instant::now() + Duration::from_secs_f64(longest_s);
        self.peer.send(job)?;
        self.peer.receive(deadline, || stop.load(Ordering::Relaxed))
    }

    pub fn set_paused(&self, is_paused: bool) {
        self.peer.set_paused(is_paused);
    }
}

/// What the backend's `rig` is given in the new process.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct LocalKey {
    pub kind: LabKind,
    pub remote: Option<String>,
}

impl LocalKey {
    pub fn of(spec: &Spec) -> Self {
        Self { kind: spec.place.lab, remote: spec.place.remote.clone() }
    }
}

/// A rig that runs on this machine itself.
pub struct LocalRig {
    process: RigProcess,
}

impl Handle for LocalRig {
    type Key = LocalKey;

    fn key(spec: &Spec) -> LocalKey {
        LocalKey::of(spec)
    }

    fn start(program: &Path, key: &LocalKey) -> Result<Self> {
        let mut command = Command::new(program);
        command.args([CHILD_COMMAND, "rig", key.kind.name()]);
        if let Some(remote) = &key.remote {
            command.arg(remote);
        }
        Ok(Self { process: RigProcess::start(&mut command, START_TIME, String::new)? })
    }

    fn run(&mut self, job: &Job, stop: &AtomicBool) -> Result<RigReply> {
        self.process.run(job, RUNS, stop)
    }
}
