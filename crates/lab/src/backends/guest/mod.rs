//! A stock Debian kernel under QEMU, for hosts whose own lacks ESP or WireGuard. The guest sees the
//! host's files read-only and runs this same executable as a kernel lab's rig. It has no network
//! card.

mod exchange;
mod initramfs;
mod parts;
mod qemu;
mod rig;

use std::ops::ControlFlow;
use std::path::Path;
use std::sync::atomic::AtomicBool;

use wiretoll_study::{Accel, Environment, LabKind, Spec};

use crate::backend::{Backend, Capability};
use crate::job::Job;
use crate::limits::{self, Tcp};
use crate::needs::{self, Lack};
use crate::outcome::Outcome;
use crate::rig::Pool;
use crate::tunnel;
use parts::Parts;
use rig::GuestRig;

pub struct Guest {
    rigs: Pool<GuestRig>,
}

impl Guest {
    pub fn new(program: &Path) -> Self {
        Self { rigs: Pool::new(program) }
    }
}

impl Backend for Guest {
    fn kinds(&self) -> &'static [LabKind] {
        &[LabKind::Guest]
    }

    fn capabilities(&mut self) -> Vec<Capability> {
        let found = Parts::find().map(|parts| format!("Linux {} under QEMU", parts.release()));
        vec![Capability::new("lab = guest", found)]
    }

    fn volunteer(&mut self, _open: &Spec) -> Option<LabKind> {
        Some(LabKind::Guest)
    }

    fn is_installed(&self) -> bool {
        Parts::find().is_ok()
    }

    fn check_tunnel(&mut self, open: &Spec) -> Result<(), Lack> {
        Parts::find()?.check_modules(tunnel::modules(&open.protection))
    }

    fn resolve(&mut self, asked: &Spec, study: &[&Spec]) -> Result<Spec, String> {
        limits::refuse_tunnel_behind_nat(asked)?;
        needs::client(asked)?;
        limits::check_keep_alive(asked, Tcp::Kernel)?;
        limits::check_tcp_keys(asked, Tcp::Kernel)?;
        needs::tunnel(asked)?;
        check_hardware(asked)?;
        if let Err(lack) = self.check_tunnel(asked) {
            return Err(format!("the guest lab cannot run here, since {}", String::from(lack)));
        }
        // One core is only a fair baseline for several on the same kind of clock.
        let varies_cores = study.iter().any(|spec| spec.place.cores > Some(1));
        let compares_cores = varies_cores && asked.place.cores.is_some();
        let is_accelerated = asked.place.accel == Some(Accel::Kvm);
        let mut resolved = asked.clone();
        resolved.place.counts_instructions = Some(!is_accelerated && !compares_cores);
        Ok(resolved)
    }

    fn introduction(&mut self) -> Option<String> {
        Some("lab: guest (Linux under QEMU; its times count instructions)".into())
    }

    fn doubt(&self, resolved: &Spec) -> Option<&'static str> {
        if resolved.place.counts_instructions == Some(true) {
            return None;
        }
        Some(
            "with several cores or accel a guest cannot count instructions, \
             so those cases' times are noisy; raise repeats",
        )
    }

    fn describe(&self, environment: &mut Environment) {
        environment.guest_kernel = Parts::find().ok().map(Parts::release);
    }

    fn warm_up(&mut self, job: &Job, stop: &AtomicBool) -> ControlFlow<Outcome> {
        self.rigs.warm_up(job, stop)
    }

    fn run(&mut self, job: &Job, stop: &AtomicBool) -> Outcome {
        self.rigs.run(job, stop)
    }

    fn deviations(&self, resolved: &Spec) -> Vec<String> {
        Vec::from_iter(limits::keep_alive_warning(resolved, Tcp::Kernel))
    }
}

fn check_hardware(asked: &Spec) -> Result<(), &'static str> {
    if asked.meter.is_some() {
        Err("a meter cannot follow a guest's emulated clock; use a device profile")
    } else if asked.place.governor.is_some() {
        Err("a guest has no frequency scaling; run it on a host or a device that has")
    } else if asked.place.accel == Some(Accel::Kvm) && !Path::new("/dev/kvm").exists() {
        Err("this machine has no /dev/kvm; leave accel out")
    } else {
        Ok(())
    }
}
