//! Fills in what a study left to the machine, or says why a trial cannot run on it.

use std::path::Path;
use std::sync::atomic::AtomicBool;

use wiretoll_study::{Accel, Client, Ike, LabKind, Mode, Params};

use crate::meter::Meter;
use crate::needs::Lack;
use crate::{Lab, Outcome, governor, guest, limits, needs, tunnel};

impl Lab {
    /// For each variant, its parameters with the lab and the TLS stack filled in, or why it cannot
    /// run here. If one needs the guest all run there, so that a ratio never spans two labs.
    pub fn resolve(&mut self, variants: &[&Params]) -> Vec<Result<Params, String>> {
        let mut open = variants.iter().filter(|params| params.lab == LabKind::Auto);
        let needs_guest = open.any(|params| self.needs_guest(params));
        let in_guest = needs_guest && guest::Parts::find().is_ok();
        let varies_cores = variants.iter().any(|params| params.cores > Some(1));
        variants.iter().map(|params| self.resolve_one(params, in_guest, varies_cores)).collect()
    }

    fn needs_guest(&mut self, params: &Params) -> bool {
        params.aes_ni.is_some() || (params.is_tunnelled() && self.tunnel_refusal(params).is_some())
    }

    pub fn kernel_refusal(&mut self) -> Option<&str> {
        if self.kernel_refusal.is_none() {
            let key = crate::RigKey::of(&Params { lab: LabKind::Kernel, ..Params::default() });
            self.kernel_refusal = Some(self.rig(key).err().map(|error| format!("{error:#}")));
        }
        self.kernel_refusal.as_ref()?.as_deref()
    }

    /// Why the host's kernel cannot make this tunnel. Only trying it tells.
    pub(crate) fn tunnel_refusal(&mut self, params: &Params) -> Option<String> {
        if let Some(why) = self.kernel_refusal() {
            return Some(why.into());
        }
        let kind = tunnel::kind(params);
        if !self.tunnel_refusals.contains_key(&kind) {
            let whole =
                Params { lab: LabKind::Kernel, cores: None, governor: None, ..params.clone() };
            // Keys that are set by hand fail at once, where a daemon would keep trying.
            let bare =
                Params { ike: Some(Ike::None), mode: Some(Mode::Transport), ..whole.clone() };
            let mut tries = vec![bare];
            if needs::tunnel(&whole).is_ok() {
                tries.push(whole);
            }
            let refusal = tries.iter().find_map(|params| {
                match self.submit(
                    &crate::Job::new(params, Vec::new()).rehearsal(),
                    &AtomicBool::new(false),
                ) {
                    Outcome::Failed(why) => Some(why),
                    _ => None,
                }
            });
            self.tunnel_refusals.insert(kind.clone(), refusal);
        }
        self.tunnel_refusals[&kind].clone()
    }

    fn resolve_one(
        &mut self,
        asked: &Params,
        in_guest: bool,
        varies_cores: bool,
    ) -> Result<Params, String> {
        let lab = match asked.lab {
            LabKind::Auto if in_guest || self.needs_guest(asked) => LabKind::Guest,
            LabKind::Auto if self.kernel_refusal().is_some() => LabKind::Embedded,
            LabKind::Auto => LabKind::Kernel,
            LabKind::Kernel if let Some(why) = self.kernel_refusal() => {
                return Err(format!(
                    "the kernel lab cannot run here ({why}); use --set lab=embedded, or allow user namespaces"
                ));
            }
            given => given,
        };
        if asked.client == Some(Client::Chromium) && asked.remote.is_none() {
            needs::chromium()?;
        }
        limits::check(&Params { lab, ..asked.clone() })?;
        if lab.is_real() {
            return self.resolve_real(asked);
        }
        needs::tunnel(asked)?;
        if lab == LabKind::Guest {
            check_guest(asked)?
        } else {
            self.check_host(asked, lab)?
        }
        asked.meter.as_deref().map(Meter::find).transpose()?;
        // One core is only a fair baseline for several on the same kind of clock.
        let is_counted =
            asked.accel != Some(Accel::Kvm) && !(asked.cores.is_some() && varies_cores);
        let counts_instructions = (lab == LabKind::Guest).then_some(is_counted);
        Ok(Params {
            lab,
            counts_instructions,
            stack: wiretoll_stacks::tls::choose_stack(asked)?,
            ..asked.clone()
        })
    }

    /// The link is the real one there, and a remote device judges its own CPU and gauge.
    fn resolve_real(&mut self, asked: &Params) -> Result<Params, String> {
        if asked.is_tunnelled()
            || asked.is_relayed()
            || asked.nat_timeout.is_some()
            || asked.servers > Some(1)
            || asked.aes_ni.is_some()
        {
            return Err("a real network has one server, and no tunnel, relay, NAT or aes_ni of the lab's; use --set lab=auto".into());
        }
        if asked.lab == LabKind::Adb && asked.url.is_none() && asked.listen.is_none() {
            return Err("the device needs a server to call; set url, or listen to this machine's address on the device's network".into());
        }
        if !Meter::is_on_device(asked) {
            asked.meter.as_deref().map(Meter::find).transpose()?;
        }
        if asked.remote.is_some() {
            if asked.lab == LabKind::Ssh {
                needs::ssh()?;
            } else {
                needs::adb()?;
            }
            self.rig(crate::RigKey::of(asked)).map_err(|why| format!("{why:#}"))?;
        } else {
            self.check_host(asked, asked.lab)?;
            crate::linux::may_capture().map_err(needs::right_to_capture)?;
        }
        Ok(Params { stack: wiretoll_stacks::tls::choose_stack(asked)?, ..asked.unshaped() })
    }

    fn check_host(&mut self, asked: &Params, lab: LabKind) -> Result<(), String> {
        if asked.aes_ni.is_some() {
            return Err("only the guest lab can switch AES-NI; use --set lab=guest".into());
        }
        if lab == LabKind::Embedded
            && (asked.is_tunnelled()
                || asked.uses_udp()
                || asked.is_relayed()
                || asked.has_foreign_client())
        {
            return Err(
                "the embedded lab has only TCP, its own client and one hop; use --set lab=guest, or allow user namespaces".into()
            );
        }
        if let Some(why) = asked.is_tunnelled().then(|| self.tunnel_refusal(asked)).flatten() {
            return Err(format!(
                "this machine's kernel cannot make the tunnel ({why}); use --set lab=guest"
            ));
        }
        let usable = crate::linux::usable_cores();
        if asked.cores.is_some_and(|cores| cores as usize > usable) {
            return Err(format!(
                "this machine lets wiretoll choose among {usable} cores; use fewer, or --set lab=guest"
            ));
        }
        let planned = asked
            .governor
            .as_deref()
            .map(|setting| governor::plan(Path::new(governor::POLICIES), setting));
        planned
            .transpose()
            .map(drop)
            .map_err(|why| format!("{why}; leave governor out, or run it on a device that has it"))
    }
}

fn check_guest(asked: &Params) -> Result<(), String> {
    let refusal = if asked.meter.is_some() {
        "a meter cannot follow a guest's emulated clock; use a device profile"
    } else if asked.governor.is_some() {
        "a guest has no frequency scaling; run it on a host or a device that has"
    } else if asked.accel == Some(Accel::Kvm) && !Path::new("/dev/kvm").exists() {
        "this machine has no /dev/kvm; leave accel out"
    } else {
        return guest_for(asked).map_err(|lack| {
            format!("the guest lab cannot run here, since {}", String::from(lack))
        });
    };
    Err(refusal.into())
}

/// Whether there is a guest, and one whose kernel has these parameters' tunnel.
pub(crate) fn guest_for(params: &Params) -> Result<(), Lack> {
    guest::Parts::find()?.check_modules(tunnel::modules(params))
}
