//! Both ends are processes of this machine, and a rig emulates the link between them. In the
//! `kernel` lab each has a network namespace. The `embedded` lab needs none: its TCP is smoltcp's.

mod kernel_clock;
mod path;
mod rig;
mod window;

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::atomic::AtomicBool;

use anyhow::Result;
use wiretoll_study::{Ike, LabKind, Mode, Protection, Spec};

use crate::attachment::Attachment;
use crate::backend::{Backend, Capability};
use crate::job::Job;
use crate::limits::{self, Tcp};
use crate::needs::{self, Lack};
use crate::outcome::Outcome;
use crate::rig::{LocalKey, LocalRig, Pool, Rig};
use crate::tunnel::TunnelKind;

const ALLOW_NAMESPACES: &str = "sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0   \
    # Ubuntu; in Docker, run with --privileged";

const LONG_WAIT_S: f64 = 600.0;

pub struct Process {
    rigs: Pool<LocalRig>,
    /// Whether the kernel lab can run here, once that has been tried.
    namespaces: Option<Result<(), String>>,
    /// Whether this machine's kernel can make each tunnel that has been tried.
    tunnels: HashMap<TunnelKind, Result<(), String>>,
}

impl Process {
    pub fn new(program: &Path) -> Self {
        Self { rigs: Pool::new(program), namespaces: None, tunnels: HashMap::new() }
    }

    fn try_namespaces(&mut self) -> Result<(), String> {
        let key = LocalKey { kind: LabKind::Kernel, remote: None };
        self.namespaces.get_or_insert_with(|| self.rigs.start(key)).clone()
    }

    /// Whether this machine's kernel can make the spec's tunnel. Only trying it tells.
    fn try_tunnel(&mut self, spec: &Spec) -> Result<(), String> {
        if !spec.protection.is_tunnel() {
            return Ok(());
        }
        self.try_namespaces()?;
        let known = self.tunnels.entry(TunnelKind::of(&spec.protection));
        known.or_insert_with(|| rehearse_tunnel(&mut self.rigs, spec)).clone()
    }
}

impl Backend for Process {
    fn kinds(&self) -> &'static [LabKind] {
        &[LabKind::Kernel, LabKind::Embedded]
    }

    fn capabilities(&mut self) -> Vec<Capability> {
        let kernel = match self.try_namespaces() {
            Ok(()) => Ok("Linux TCP in network namespaces".into()),
            Err(why) => Err(Lack::on_linux(why, ALLOW_NAMESPACES.into())),
        };
        vec![
            Capability::new("lab = kernel", kernel),
            Capability::new("lab = embedded", Ok("smoltcp's TCP".into())),
        ]
    }

    fn volunteer(&mut self, open: &Spec) -> Option<LabKind> {
        if open.place.aes_ni.is_some() || self.try_tunnel(open).is_err() {
            return None;
        }
        match self.try_namespaces() {
            Ok(()) => Some(LabKind::Kernel),
            Err(_) => Some(LabKind::Embedded),
        }
    }

    fn check_tunnel(&mut self, open: &Spec) -> Result<(), Lack> {
        self.try_tunnel(open).map_err(Lack::without_remedy)
    }

    fn resolve(&mut self, asked: &Spec, _study: &[&Spec]) -> Result<Spec, String> {
        limits::refuse_tunnel_behind_nat(asked)?;
        let is_embedded = asked.place.lab == LabKind::Embedded;
        if !is_embedded && let Err(why) = self.try_namespaces() {
            return Err(format!(
                "the kernel lab cannot run here ({why}); \
                 use --set lab=embedded, or allow user namespaces"
            ));
        }
        needs::client(asked)?;
        limits::check_keep_alive(asked, tcp(asked))?;
        limits::check_tcp_keys(asked, tcp(asked))?;
        needs::tunnel(asked)?;
        if asked.place.aes_ni.is_some() {
            return Err("only the guest lab can switch AES-NI; use --set lab=guest".into());
        }
        if is_embedded && asked.work.looks_up_names() {
            return Err("the embedded lab has no UDP for dns; use --set lab=sim".into());
        }
        if is_embedded && !fits_embedded(asked) {
            return Err("the embedded lab has only TCP, its own client and one hop; \
                        use --set lab=sim or lab=guest, or allow user namespaces"
                .into());
        }
        if let Err(why) = self.try_tunnel(asked) {
            return Err(format!(
                "this machine's kernel cannot make the tunnel ({why}); use --set lab=guest"
            ));
        }
        needs::cpu(asked)?;
        needs::meter(asked)?;
        Ok(asked.clone())
    }

    fn introduction(&mut self) -> Option<String> {
        Some(match self.try_namespaces() {
            Ok(()) => "lab: kernel (Linux TCP in network namespaces)".into(),
            Err(why) => format!("lab: embedded (smoltcp's TCP), because {why}"),
        })
    }

    fn doubt(&self, resolved: &Spec) -> Option<&'static str> {
        let transfer = resolved.work.transfer()?;
        if f64::from(transfer.requests - 1) * transfer.interval_s < LONG_WAIT_S {
            return None;
        }
        Some("this lab waits out each interval in real time; --set lab=sim takes seconds")
    }

    fn warm_up(&mut self, job: &Job, stop: &AtomicBool) -> ControlFlow<Outcome> {
        self.rigs.warm_up(job, stop)
    }

    fn run(&mut self, job: &Job, stop: &AtomicBool) -> Outcome {
        self.rigs.run(job, stop)
    }

    fn deviations(&self, resolved: &Spec) -> Vec<String> {
        Vec::from_iter(limits::keep_alive_warning(resolved, tcp(resolved)))
    }

    fn rig(&self, kind: LabKind, _remote: Option<&str>) -> Result<Box<dyn Rig>> {
        let attachment = match kind {
            LabKind::Embedded => Attachment::Embedded,
            _ => Attachment::Namespace,
        };
        Ok(Box::new(rig::Emulated::new(attachment)?))
    }
}

fn tcp(spec: &Spec) -> Tcp {
    if spec.place.lab == LabKind::Embedded { Tcp::Embedded } else { Tcp::Kernel }
}

fn fits_embedded(spec: &Spec) -> bool {
    !spec.protection.is_tunnel()
        && !spec.work.uses_udp()
        && !spec.work.has_foreign_client()
        && spec.route.relay().is_none()
}

fn rehearse_tunnel(rigs: &mut Pool<LocalRig>, spec: &Spec) -> Result<(), String> {
    let mut whole = spec.clone();
    whole.place.lab = LabKind::Kernel;
    whole.place.cores = None;
    whole.place.governor = None;
    // Keys that are set by hand fail at once, where a daemon would keep trying.
    let mut bare = whole.clone();
    if let Protection::Ipsec(ipsec) = &mut bare.protection {
        ipsec.ike = Ike::None;
        ipsec.mode = Mode::Transport;
    }
    let mut rehearse = |spec: &Spec| {
        let job = Job::new(spec, Vec::new()).rehearsal();
        match rigs.run(&job, &AtomicBool::new(false)) {
            Outcome::Failed(why) => Err(why),
            _ => Ok(()),
        }
    };
    rehearse(&bare)?;
    if needs::tunnel(&whole).is_ok() {
        rehearse(&whole)?;
    }
    Ok(())
}
