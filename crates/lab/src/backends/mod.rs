//! The backends, and the choice among them.

mod guest;
mod process;
mod remote;
mod sim;

use std::path::Path;

use wiretoll_study::{LabKind, Spec};

use crate::backend::Backend;
use crate::needs::Lack;

pub struct Backends {
    list: Vec<Box<dyn Backend>>,
}

impl Backends {
    /// `program` is wiretoll's own executable.
    pub fn new(program: &Path) -> Self {
        // In the order in which they are offered a study that leaves `lab` open.
        let list: Vec<Box<dyn Backend>> = vec![
            Box::new(process::Process::new(program)),
            Box::new(guest::Guest::new(program)),
            Box::new(sim::Sim::new()),
            Box::new(remote::Remote::new(program)),
        ];
        Self { list }
    }

    pub fn all(&mut self) -> impl Iterator<Item = &mut Box<dyn Backend>> {
        self.list.iter_mut()
    }

    pub fn of(&mut self, kind: LabKind) -> Result<&mut dyn Backend, String> {
        match self.all().find(|backend| backend.kinds().contains(&kind)) {
            Some(backend) => Ok(backend.as_mut()),
            None => Err(format!("lab = {} runs no trials; leave lab out", kind.name())),
        }
    }

    /// The lab of each of a study's specs. The open ones all go to one backend if one will have
    /// them, so that a ratio never spans two labs. Otherwise each goes to the first that will.
    pub fn choose(&mut self, study: &[&Spec]) -> Vec<LabKind> {
        for backend in self.all() {
            let kinds: Option<Vec<_>> =
                study.iter().map(|spec| kind_for(spec, backend.as_mut())).collect();
            if let Some(kinds) = kinds
                && backend.is_installed()
            {
                return kinds;
            }
        }
        let mut first_willing = |spec: &Spec| {
            self.all().find_map(|backend| kind_for(spec, backend.as_mut())).unwrap_or_default()
        };
        study.iter().map(|spec| first_willing(spec)).collect()
    }

    /// The note on what was chosen for a study that starts in the `first` lab.
    pub fn introduction(&mut self, first: LabKind) -> Option<String> {
        let own = self.of(first).ok().and_then(|backend| backend.introduction());
        own.or_else(|| self.all().find_map(|backend| backend.introduction()))
    }

    /// For `doctor`: where the spec's tunnel would be made. The guest is asked first, since this
    /// machine's kernel can only tell by trying.
    pub fn find_tunnel(&mut self, spec: &Spec) -> Result<String, Lack> {
        let Err(no_guest) = self.check_tunnel(LabKind::Guest, spec) else {
            return Ok("in the guest, or on this kernel if it can".into());
        };
        if self.check_tunnel(LabKind::Kernel, spec).is_ok() {
            return Ok("on this machine's kernel".into());
        }
        let why = format!("this kernel cannot make it, and for the guest {}", no_guest.why);
        Err(Lack { why, ..no_guest })
    }

    fn check_tunnel(&mut self, kind: LabKind, spec: &Spec) -> Result<(), Lack> {
        self.of(kind).map_err(Lack::without_remedy)?.check_tunnel(spec)
    }
}

/// The lab that the spec names, or else the one that `backend` offers it.
fn kind_for(spec: &Spec, backend: &mut dyn Backend) -> Option<LabKind> {
    if is_open(spec) { backend.volunteer(spec) } else { Some(spec.place.lab) }
}

/// Whether the spec leaves the choice of lab to the machine.
pub fn is_open(spec: &Spec) -> bool {
    spec.place.lab == LabKind::Auto
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicBool;

    use wiretoll_study::LabKind::{Guest, Host, Kernel};
    use wiretoll_study::Study;

    use super::*;
    use crate::backend::Capability;
    use crate::job::Job;
    use crate::outcome::Outcome;

    const PLAIN: &str = "security = 'none'";
    const TUNNEL: &str = "security = 'wireguard'";
    const ON_HOST: &str = "lab = 'host'";

    struct Fake {
        kinds: &'static [LabKind],
        has_tunnels: bool,
        is_installed: bool,
    }

    impl Backend for Fake {
        fn kinds(&self) -> &'static [LabKind] {
            self.kinds
        }

        fn capabilities(&mut self) -> Vec<Capability> {
            Vec::new()
        }

        fn volunteer(&mut self, open: &Spec) -> Option<LabKind> {
            let can = self.has_tunnels || !open.protection.is_tunnel();
            if can { Some(self.kinds[0]) } else { None }
        }

        fn is_installed(&self) -> bool {
            self.is_installed
        }

        fn resolve(&mut self, asked: &Spec, _: &[&Spec]) -> Result<Spec, String> {
            Ok(asked.clone())
        }

        fn run(&mut self, _: &Job, _: &AtomicBool) -> Outcome {
            Outcome::Interrupted
        }
    }

    /// On a machine whose kernel has no tunnels.
    fn chosen(cases: &[&str], has_guest: bool) -> Vec<LabKind> {
        let spec = |keys: &&str| {
            Study::parse(keys, "test", Path::new(""), &[]).unwrap().variants.remove(0).spec
        };
        let specs: Vec<_> = cases.iter().map(spec).collect();
        let list: Vec<Box<dyn Backend>> = vec![
            Box::new(Fake { kinds: &[Kernel], has_tunnels: false, is_installed: true }),
            Box::new(Fake { kinds: &[Guest], has_tunnels: true, is_installed: has_guest }),
        ];
        Backends { list }.choose(&Vec::from_iter(&specs))
    }

    #[test]
    fn open_cases_share_the_first_lab_that_takes_them_all() {
        assert_eq!(chosen(&[PLAIN, PLAIN], true), [Kernel, Kernel]);
        assert_eq!(chosen(&[PLAIN, TUNNEL, ON_HOST], true), [Guest, Guest, Host]);
    }

    #[test]
    fn a_lab_that_is_not_installed_gets_only_the_cases_that_need_it() {
        assert_eq!(chosen(&[PLAIN, TUNNEL, ON_HOST], false), [Kernel, Guest, Host]);
    }
}
