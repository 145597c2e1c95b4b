//! What a place where trials run must be able to do.

use std::ops::ControlFlow;
use std::sync::atomic::AtomicBool;

use anyhow::{Result, bail};
use serde::Serialize;
use wiretoll_device::Profile;
use wiretoll_study::{Environment, LabKind, Spec};

use crate::end;
use crate::job::Job;
use crate::needs::Lack;
use crate::outcome::Outcome;
use crate::rig::Rig;

/// Making one starts nothing. It is given only the specs whose `lab` is among its
/// [`kinds`](Self::kinds), except where a method says otherwise.
pub trait Backend {
    /// The values of the key `lab` that mean this backend.
    fn kinds(&self) -> &'static [LabKind];

    /// For `doctor`: whether each of those works on this machine.
    fn capabilities(&mut self) -> Vec<Capability>;

    /// As which of its kinds it would run a spec that leaves `lab` open, if at all.
    fn volunteer(&mut self, _open: &Spec) -> Option<LabKind> {
        None
    }

    /// One that is not takes no case that another backend has volunteered for.
    fn is_installed(&self) -> bool {
        true
    }

    /// Whether it could make the tunnel of a spec that leaves `lab` open.
    fn check_tunnel(&mut self, _open: &Spec) -> Result<(), Lack> {
        Err(Lack::without_remedy("it makes no tunnels"))
    }

    /// Fills in what the spec left open, or says why it cannot run here, with the remedy. `study`
    /// holds all of the study's specs, as they were asked for.
    fn resolve(&mut self, asked: &Spec, study: &[&Spec]) -> Result<Spec, String>;

    /// Fills in the stack that will run a resolved spec's TLS, or says why none can.
    fn choose_stack(&self, spec: &mut Spec, _profile: Option<&Profile>) -> Result<(), String> {
        end::choose_stack(spec)
    }

    /// If so, its jobs come without their TLS set up, and without a tunnel's keys.
    fn makes_own_keys(&self) -> bool {
        false
    }

    /// The note that tells the user what was chosen for an open `lab`.
    fn introduction(&mut self) -> Option<String> {
        None
    }

    /// A warning before the run, if it leaves out some of what was asked for.
    fn omission(&self, _asked: &Spec) -> Option<&'static str> {
        None
    }

    /// A warning before the run, if the spec's figures will be less sure than usual.
    fn doubt(&self, _resolved: &Spec) -> Option<&'static str> {
        None
    }

    /// Adds what it knows to the record of where the study ran.
    fn describe(&self, _environment: &mut Environment) {}

    /// Does whatever should be over before a meter starts. A break ends the trial there.
    fn warm_up(&mut self, _job: &Job, _stop: &AtomicBool) -> ControlFlow<Outcome> {
        ControlFlow::Continue(())
    }

    /// Runs a trial and writes its capture.
    fn run(&mut self, job: &Job, stop: &AtomicBool) -> Outcome;

    /// What a trial did otherwise than its spec says.
    fn deviations(&self, _resolved: &Spec) -> Vec<String> {
        Vec::new()
    }

    /// Called in the rig's own process, if the backend starts one.
    fn rig(&self, kind: LabKind, _remote: Option<&str>) -> Result<Box<dyn Rig>> {
        bail!("the {} lab has no rig of its own", kind.name())
    }
}

/// A row of `doctor`.
#[derive(Serialize)]
pub struct Capability {
    /// As a study would ask for it.
    pub name: String,
    pub available: bool,
    pub detail: String,
    /// The command that adds it, where one can.
    pub remedy: Option<String>,
}

impl Capability {
    pub(crate) fn new(name: &str, found: Result<String, Lack>) -> Self {
        let name = name.into();
        match found {
            Ok(detail) => Self { name, available: true, detail, remedy: None },
            Err(Lack { why, remedy }) => Self { name, available: false, detail: why, remedy },
        }
    }
}
