//! What this machine can run.

use serde::Serialize;

use crate::end::tls::{self, BUILD_MBEDTLS, STACKS, external};
use crate::meter::Meter;
use crate::{Lab, guest, programs, tunnel};

#[derive(Serialize)]
pub struct Capability {
    /// As a study would ask for it.
    pub name: String,
    pub available: bool,
    pub detail: String,
    /// The command that adds it, where one can.
    pub remedy: Option<String>,
}

impl Lab {
    pub fn capabilities(&mut self) -> Vec<Capability> {
        let part = |name: String, found: Result<String, String>, remedy: Option<&str>| Capability {
            name,
            available: found.is_ok(),
            remedy: remedy.filter(|_| found.is_err()).map(Into::into),
            detail: found.unwrap_or_else(|why| why),
        };
        let allow = "sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0   # Ubuntu; in Docker, run with --privileged";
        let kernel = self
            .kernel_refusal()
            .map_or(Ok("Linux TCP in network namespaces".into()), |why| Err(why.into()));
        let mut all = vec![
            part("lab = kernel".into(), kernel, cfg!(target_os = "linux").then_some(allow)),
            part("lab = embedded".into(), Ok("smoltcp's TCP".into()), None),
        ];
        let guest = guest::Parts::find()
            .map(|parts| format!("Linux {} under QEMU, with ESP and WireGuard", parts.release()));
        all.push(part(
            "lab = guest".into(),
            guest.map_err(|why| why.to_string()),
            Some(guest::INSTALL),
        ));
        for (name, program, remedy) in [
            ("ike = v1, v2", "charon", tunnel::INSTALL_IKE),
            ("mode = l2tp", "xl2tpd", tunnel::INSTALL_L2TP),
        ] {
            let found = programs::find(program).map(|path| path.display().to_string());
            all.push(part(name.into(), found.map_err(|why| why.to_string()), Some(remedy)));
        }
        let capture = crate::linux::Sniffer::start((crate::CLIENT, 0).into(), true)
            .map(|_| "may capture packets, as serve must too".into());
        all.push(part(
            "lab = host".into(),
            capture.map_err(|why| format!("cannot capture packets: {why}")),
            crate::CAPTURE_REMEDY.split(": ").last(),
        ));
        let others = [
            ("lab = ssh://", programs::find("ssh"), "sudo apt install openssh-client"),
            ("lab = adb://", programs::find("adb"), "sudo apt install adb"),
            ("client = chromium", programs::chromium(), "sudo apt install chromium"),
        ];
        for (name, found, remedy) in others {
            all.push(part(
                name.into(),
                found.map(|path| path.display().to_string()).map_err(|why| why.to_string()),
                Some(remedy),
            ));
        }
        for stack in STACKS {
            let (lack, remedy) = if stack == "mbedtls" {
                ("not built in", BUILD_MBEDTLS)
            } else {
                ("none found; static DH and ECDH need OpenSSL 1.0.2", external::INSTALL)
            };
            all.push(part(
                format!("stack = {stack}"),
                tls::version(stack).map_err(|_| lack.into()),
                Some(remedy),
            ));
        }
        for meter in ["rapl", "hwmon", "power_supply"] {
            all.push(part(
                format!("meter = {meter}"),
                Meter::find(meter)
                    .map(|_| "readable".into())
                    .map_err(|_| "no such sensor, or only root may read it".into()),
                None,
            ));
        }
        all
    }
}
