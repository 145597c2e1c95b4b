//! What this machine can run.

use std::path::Path;

use wiretoll_stacks::tls::{self, external};
use wiretoll_study::Study;

use crate::backend::Capability;
use crate::backends::Backends;
use crate::meter::{Meter, SENSORS};
use crate::needs::{self, Lack};

/// Each with a study that uses it.
const TUNNELS: [(&str, &str); 4] = [
    ("security = ipsec", "security = 'ipsec'"),
    ("security = wireguard", "security = 'wireguard'"),
    ("ike = v1, v2", "security = 'ipsec'\nike = 'v2'"),
    ("mode = l2tp", "security = 'ipsec'\nmode = 'l2tp'"),
];

pub fn capabilities(backends: &mut Backends) -> Vec<Capability> {
    // The tunnels are listed after the labs that have them, and before the real networks.
    let mut all = Vec::new();
    let mut real_networks = Vec::new();
    for backend in backends.all() {
        if backend.kinds().iter().any(|kind| kind.is_real()) {
            real_networks.extend(backend.capabilities());
        } else {
            all.extend(backend.capabilities());
        }
    }
    for (name, study) in TUNNELS {
        all.push(Capability::new(name, tunnel(backends, study)));
    }
    all.extend(real_networks);
    let chromium = needs::chromium().map(|path| path.display().to_string());
    all.push(Capability::new("client = chromium", chromium));
    for library in tls::libraries() {
        let name = library.name();
        all.push(Capability::new(&format!("stack = {name}"), stack(name)));
    }
    for sensor in SENSORS {
        all.push(Capability::new(&format!("meter = {}", sensor.name), meter(sensor.name)));
    }
    all
}

/// A tunnel needs its programs, and a kernel that has it.
fn tunnel(backends: &mut Backends, study: &str) -> Result<String, Lack> {
    let study = Study::parse(study, "doctor", Path::new(""), &[]).map_err(Lack::without_remedy)?;
    let spec = &study.variants[0].spec;
    needs::tunnel(spec)?;
    backends.find_tunnel(spec)
}

fn stack(name: &str) -> Result<String, Lack> {
    let error = match tls::version(name) {
        Ok(version) => return Ok(version),
        Err(error) => error,
    };
    let why = match external::find(name) {
        Some(_) => format!("{error:#}"),
        None => "none found; static DH and ECDH need OpenSSL 1.0.2, from conda-forge".into(),
    };
    Err(Lack { why, remedy: Some(external::INSTALL.into()) })
}

fn meter(name: &str) -> Result<String, Lack> {
    match Meter::find(name) {
        Ok(_) => Ok("readable".into()),
        Err(_) => Err(Lack::without_remedy("no such sensor, or only root may read it")),
    }
}
