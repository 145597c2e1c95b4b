//! What this machine can run.

use std::path::{Path, PathBuf};

use serde::Serialize;
use wiretoll_study::Study;

use crate::meter::Meter;
use crate::needs::{self, Lack};
use crate::{Lab, choose, guest, linux};
use wiretoll_stacks::tls::{self, BUILD_MBEDTLS, STACKS, external};

const ALLOW_NAMESPACES: &str = "sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0   \
    # Ubuntu; in Docker, run with --privileged";
/// Each with a study that uses it.
const TUNNELS: [(&str, &str); 4] = [
    ("security = ipsec", "security = 'ipsec'"),
    ("security = wireguard", "security = 'wireguard'"),
    ("ike = v1, v2", "security = 'ipsec'\nike = 'v2'"),
    ("mode = l2tp", "security = 'ipsec'\nmode = 'l2tp'"),
];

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
    fn new(name: &str, found: Result<String, Lack>) -> Self {
        let name = name.into();
        match found {
            Ok(detail) => Self { name, available: true, detail, remedy: None },
            Err(Lack { why, remedy }) => Self { name, available: false, detail: why, remedy },
        }
    }
}

impl Lab {
    pub fn capabilities(&mut self) -> Vec<Capability> {
        let guest =
            guest::Parts::find().map(|parts| format!("Linux {} under QEMU", parts.release()));
        let mut all = vec![
            Capability::new("lab = kernel", self.kernel_lab()),
            Capability::new("lab = embedded", Ok("smoltcp's TCP".into())),
            Capability::new("lab = guest", guest),
        ];
        for (name, study) in TUNNELS {
            all.push(Capability::new(name, self.tunnel(study)));
        }
        let capture =
            linux::may_capture().map(|()| "may capture packets, as serve must too".into());
        let shown = |path: PathBuf| path.display().to_string();
        all.extend([
            Capability::new("lab = host", capture.map_err(needs::right_to_capture)),
            Capability::new("lab = ssh://", needs::ssh().map(shown)),
            Capability::new("lab = adb://", needs::adb().map(shown)),
            Capability::new("client = chromium", needs::chromium().map(shown)),
        ]);
        for name in STACKS {
            all.push(Capability::new(&format!("stack = {name}"), stack(name)));
        }
        for name in ["rapl", "hwmon", "power_supply"] {
            all.push(Capability::new(&format!("meter = {name}"), meter(name)));
        }
        all
    }

    fn kernel_lab(&mut self) -> Result<String, Lack> {
        let Some(why) = self.kernel_refusal() else {
            return Ok("Linux TCP in network namespaces".into());
        };
        let remedy = cfg!(target_os = "linux").then(|| ALLOW_NAMESPACES.into());
        Err(Lack { why: why.into(), remedy })
    }

    /// A tunnel needs its programs, and a kernel that has it: the guest's or this machine's.
    fn tunnel(&mut self, study: &str) -> Result<String, Lack> {
        let study = Study::parse(study, "doctor", Path::new(""), &[])
            .map_err(|error| Lack { why: error.to_string(), remedy: None })?;
        let params = &study.variants[0].params;
        needs::tunnel(params)?;
        let Err(no_guest) = choose::guest_for(params) else {
            return Ok("in the guest, or on this kernel if it can".into());
        };
        if self.tunnel_refusal(params).is_none() {
            return Ok("on this machine's kernel".into());
        }
        let why = format!("this kernel cannot make it, and for the guest {}", no_guest.why);
        Err(Lack { why, ..no_guest })
    }
}

fn stack(name: &str) -> Result<String, Lack> {
    let error = match tls::version(name) {
        Ok(version) => return Ok(version),
        Err(error) => error,
    };
    if name == "mbedtls" {
        return Err(Lack { why: "not built in".into(), remedy: Some(BUILD_MBEDTLS.into()) });
    }
    let why = match external::find(name) {
        Some(_) => format!("{error:#}"),
        None => "none found; static DH and ECDH need OpenSSL 1.0.2, from conda-forge".into(),
    };
    Err(Lack { why, remedy: Some(external::INSTALL.into()) })
}

fn meter(name: &str) -> Result<String, Lack> {
    match Meter::find(name) {
        Ok(_) => Ok("readable".into()),
        Err(_) => {
            Err(Lack { why: "no such sensor, or only root may read it".into(), remedy: None })
        }
    }
}
