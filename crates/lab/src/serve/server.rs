//! One case as `serve` offers it.

use std::net::IpAddr;
use std::time::Duration;

use wiretoll_stacks::Patience;
use wiretoll_stacks::tls::{PSK_IDENTITY, PSK_KEY};
use wiretoll_study::{Calls, Environment, LabKind, OwnClient, Spec, Target, Variant, Way, Work};

use crate::end::choose_stack;
use crate::end::kernel::LONGEST_KEEP_ALIVE;
use crate::environment::environment;
use crate::job::Job;
use crate::limits;

/// Its servers are those that this lab has.
const LAB: LabKind = LabKind::Host;
/// Longer than the 93 s after which CoAP gives a message up (RFC 7252, 4.8.2).
const MIDWAY: Duration = Duration::from_secs(120);
const TCP_IDLE: Duration = Duration::from_secs(300);
/// DTLS and QUIC are not probed, so only a long silence tells that a device has gone.
const UDP_IDLE: Duration = Duration::from_secs(24 * 3600);

pub struct Server {
    /// The firmware is its own client, which nothing starts.
    pub spec: Spec,
    pub(super) patience: Patience,
}

/// Why `serve` cannot offer this case, or else its server.
pub fn servable(variant: &Variant, address: IpAddr) -> Result<Server, String> {
    let asked = &variant.spec;
    if asked.protection.oscore().is_some() {
        return Err("serve does not offer OSCORE; capture the device's traffic with a server of \
                    your own, and analyze that"
            .into());
    }
    let calls = match asked.work.calls() {
        Some(calls) if !asked.protection.is_tunnel() && asked.work.url().is_none() => calls,
        _ => return Err("serve offers HTTP, MQTT and CoAP, plain or with TLS or DTLS".into()),
    };
    limits::refuse_tcp_keys(asked)?;
    limits::refuse_faults(asked)?;
    let patience = patience(variant)?;
    let mut spec = asked.unshaped();
    spec.work = Work::Command(OwnClient {
        calls: Calls { target: Target::Lab { servers: 1 }, dns: false, ..calls.clone() },
        size: asked.work.size(),
        command: String::new(),
    });
    spec.route.way = Way::Unstated;
    spec.place.lab = LAB;
    spec.place.listen = Some(address);
    choose_stack(&mut spec)?;
    Ok(Server { spec, patience })
}

fn patience(variant: &Variant) -> Result<Patience, String> {
    let uses_udp = variant.spec.work.uses_udp();
    if !variant.sets_timeout {
        return Ok(Patience { midway: MIDWAY, idle: if uses_udp { UDP_IDLE } else { TCP_IDLE } });
    }
    let timeout = Duration::from_secs_f64(variant.spec.timeout_s);
    if timeout > LONGEST_KEEP_ALIVE && !uses_udp {
        return Err("TCP waits at most 32767 s for a silent device; lower timeout".into());
    }
    Ok(Patience { midway: timeout, idle: timeout })
}

/// The record of where these servers run.
pub fn serving_environment(servers: &[Server]) -> Environment {
    let specs: Vec<_> = servers.iter().map(|server| &server.spec).collect();
    environment(LAB, &specs)
}

/// What firmware needs to call one of the servers. Certificates and keys are PEM.
pub struct Offer {
    pub url: String,
    pub server_name: Option<String>,
    pub ca: Option<String>,
    pub client_pem: Option<String>,
    /// The identity and the key.
    pub psk: Option<(&'static str, &'static [u8])>,
}

impl Offer {
    pub(super) fn of(job: &Job) -> Self {
        let size = job.spec.work.size().unwrap_or(0);
        let url = format!("{}://{}/{size}", job.spec.scheme(), job.server(0));
        let mut offer = Self { url, server_name: None, ca: None, client_pem: None, psk: None };
        let Some(tls) = job.tls.first() else {
            return offer;
        };
        if let Some(server) = &tls.server {
            offer.server_name = Some(tls.server_name.clone());
            offer.ca = Some(server.anchor.clone());
        }
        if let Some(client) = &tls.client {
            offer.client_pem = Some(client.key_and_chain());
        }
        if tls.uses_psk {
            offer.psk = Some((PSK_IDENTITY, PSK_KEY));
        }
        offer
    }
}
