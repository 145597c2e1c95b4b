//! What the stacks are told of a spec or a job.

use anyhow::Result;
use wiretoll_stacks::{Authority, Host, Security, TlsSetup, Trial};
use wiretoll_study::{Protection, Spec};

use crate::job::Job;
use crate::tunnel;

fn security(spec: &Spec) -> Option<Security<'_>> {
    Some(Security { tls: spec.protection.tls()?, work: &spec.work, mtu: spec.route.link.mtu })
}

/// Fills in the stack that will run the spec's TLS, or says why none can.
pub fn choose_stack(spec: &mut Spec) -> Result<(), String> {
    let Some(security) = security(spec) else { return Ok(()) };
    let stack = security.choose_stack()?;
    if let Some(tls) = spec.protection.tls_mut() {
        tls.stack = Some(stack);
    }
    Ok(())
}

/// The name and version of the library that runs the spec's TLS.
pub fn library_version(spec: &Spec) -> Option<String> {
    security(spec)?.library_version().ok()
}

/// One for each of the spec's hosts, or none without TLS.
pub fn tls_setups(authority: &mut Authority, spec: &Spec) -> Result<Vec<TlsSetup>> {
    let Some(security) = security(spec) else { return Ok(Vec::new()) };
    let address = if spec.place.lab.is_real() { spec.place.listen } else { None };
    security.setups(authority, address)
}

pub fn trial_of(job: &Job) -> Trial {
    let spec = &job.spec;
    let host = |host: u32| Host {
        address: job.server(host),
        name: job.name(host),
        origin: job.origin(host),
        tls: job.tls.get(host as usize).cloned(),
    };
    let is_on_real_network = spec.place.lab.is_real();
    let is_dialled =
        tunnel::has_daemons(&spec.protection) || spec.protection == Protection::Wireguard;
    Trial {
        work: spec.work.clone(),
        page: job.page.clone(),
        hosts: (0..spec.work.servers()).map(host).collect(),
        record: spec.protection.tls().and_then(|tls| tls.record),
        oscore: spec.protection.oscore(),
        route: spec.route.clone(),
        is_on_real_network,
        client_speaks_first: is_dialled || is_on_real_network,
        patience: job.patience,
    }
}
