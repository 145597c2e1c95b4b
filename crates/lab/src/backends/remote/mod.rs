//! A real network, with no emulated link. The client runs on this machine (`host`), or on a device
//! that is reached over `ssh` or `adb`.

mod device;
mod rig;

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

use anyhow::Result;
use wiretoll_study::{LabKind, Spec};

use crate::backend::{Backend, Capability};
use crate::job::{Job, has_meter_on_device};
use crate::limits::{self, Tcp};
use crate::outcome::Outcome;
use crate::rig::{LocalKey, LocalRig, Pool, Rig};
use crate::{linux, needs};
use device::{Device, Shell};

const ETHERNET_MTU: u32 = 1500;

pub struct Remote {
    rigs: Pool<LocalRig>,
}

impl Remote {
    pub fn new(program: &Path) -> Self {
        Self { rigs: Pool::new(program) }
    }
}

impl Backend for Remote {
    fn kinds(&self) -> &'static [LabKind] {
        &[LabKind::Host, LabKind::Ssh, LabKind::Adb]
    }

    fn capabilities(&mut self) -> Vec<Capability> {
        let capture = match linux::may_capture() {
            Ok(()) => Ok("may capture packets, as serve must too".into()),
            Err(refusal) => Err(needs::right_to_capture(refusal)),
        };
        let shown = |path: PathBuf| path.display().to_string();
        vec![
            Capability::new("lab = host", capture),
            Capability::new("lab = ssh://", Shell::Ssh.program().map(shown)),
            Capability::new("lab = adb://", Shell::Adb.program().map(shown)),
        ]
    }

    fn resolve(&mut self, asked: &Spec, _study: &[&Spec]) -> Result<Spec, String> {
        needs::client(asked)?;
        limits::check_keep_alive(asked, Tcp::Kernel)?;
        limits::refuse_tcp_keys(asked)?;
        check_network(asked)?;
        // A device judges its own CPU and gauge.
        if !has_meter_on_device(asked) {
            needs::meter(asked)?;
        }
        if let Some(shell) = Shell::of(asked.place.lab) {
            shell.program()?;
            self.rigs.start(LocalKey::of(asked))?;
        } else {
            needs::cpu(asked)?;
            linux::may_capture().map_err(needs::right_to_capture)?;
        }
        Ok(asked.unshaped())
    }

    fn omission(&self, asked: &Spec) -> Option<&'static str> {
        let route = &asked.route;
        if !route.is_shaped() {
            return None;
        }
        if route.own_rates().is_some() || route.jitter_s() > 0.0 || route.link.loss_burst > 1.0 {
            return Some(
                "on a real network link, rate, rtt and loss do not apply, nor do rate_up, \
                 rate_down, jitter and loss_burst, and all are left out; to have them, use --set \
                 lab=sim",
            );
        }
        Some("on a real network link, rate, rtt and loss do not apply, and are left out")
    }

    fn warm_up(&mut self, job: &Job, stop: &AtomicBool) -> ControlFlow<Outcome> {
        if job.spec.place.remote.is_some()
            && let Err(why) = self.rigs.start(LocalKey::of(&job.spec))
        {
            return ControlFlow::Break(Outcome::Unreachable(why));
        }
        self.rigs.warm_up(job, stop)
    }

    fn run(&mut self, job: &Job, stop: &AtomicBool) -> Outcome {
        self.rigs.run(job, stop)
    }

    fn deviations(&self, resolved: &Spec) -> Vec<String> {
        let mut warnings = Vec::from_iter(limits::keep_alive_warning(resolved, Tcp::Kernel));
        if resolved.route.link.mtu != ETHERNET_MTU {
            let warning = "on a real network mtu only sizes CoAP's blocks and DTLS's datagrams; \
                           for the rest, set it on the interface";
            warnings.push(warning.into());
        }
        warnings
    }

    fn rig(&self, kind: LabKind, remote: Option<&str>) -> Result<Box<dyn Rig>> {
        let device = match (Shell::of(kind), remote) {
            (Some(shell), Some(address)) => Some(Device::at(shell, address)),
            _ => None,
        };
        Ok(Box::new(rig::Real::new(device)?))
    }
}

fn check_network(asked: &Spec) -> Result<(), String> {
    let needs_emulation = asked.protection.is_tunnel()
        || asked.route.relay().is_some()
        || asked.route.nat_timeout_s.is_some()
        || asked.work.servers() > 1
        || asked.place.aes_ni.is_some();
    let has_server = asked.work.url().is_some() || asked.place.listen.is_some();
    let refusal = if needs_emulation {
        "a real network has one server, and no tunnel, relay, NAT or aes_ni of the lab's; \
         use --set lab=auto"
    } else if asked.work.looks_up_names() {
        "a real network has no name server of the lab's; set dns = false, or use --set lab=sim"
    } else if asked.place.lab == LabKind::Adb && !has_server {
        "the device needs a server to call; \
         set url, or listen to this machine's address on the device's network"
    } else {
        return Ok(());
    };
    Err(refusal.into())
}
