//! What an end is told of a trial.

use std::net::SocketAddr;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use url::Url;
use wiretoll_study::{Keying, Protocol, Resume, Route, WebPage, Work};

use crate::tls::TlsSetup;

#[derive(Clone, Debug)]
pub struct Trial {
    pub work: Work,
    /// The objects of a page that is no real server's.
    pub page: Option<WebPage>,
    /// The servers. There is at least one.
    pub hosts: Vec<Host>,
    /// The most that one TLS record carries.
    pub record: Option<u32>,
    /// Only with OSCORE.
    pub oscore: Option<Keying>,
    /// The ends size their packets and their patience by it.
    pub route: Route,
    /// The path's MTU is then not known, and a server may close an idle connection.
    pub is_on_real_network: bool,
    /// The path carries nothing to the client until the client has spoken.
    pub client_speaks_first: bool,
    /// Only for a server that firmware calls.
    pub patience: Option<Patience>,
}

#[derive(Clone, Debug)]
pub struct Host {
    /// Where the client finds it.
    pub address: SocketAddr,
    pub name: String,
    /// A URL up to its path.
    pub origin: String,
    pub tls: Option<TlsSetup>,
}

/// How long a device may be silent.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Patience {
    /// In a handshake, a request or a response.
    pub midway: Duration,
    /// Between them. TCP then asks whether the device is still there, and a UDP session ends.
    pub idle: Duration,
}

impl Trial {
    pub(crate) fn host(&self, host: u32) -> &Host {
        &self.hosts[host as usize]
    }

    pub(crate) fn protocol(&self) -> Protocol {
        self.work.protocol().unwrap_or_default()
    }

    /// The first host's. The others' differ only in name and certificate.
    pub(crate) fn tls(&self) -> Option<&TlsSetup> {
        self.host(0).tls.as_ref()
    }

    pub(crate) fn has_handshake(&self) -> bool {
        self.tls().is_some()
    }

    pub(crate) fn has_early_data(&self) -> bool {
        self.tls().is_some_and(|tls| tls.resume == Resume::ZeroRtt)
    }

    pub(crate) fn has_nat(&self) -> bool {
        self.route.nat_timeout_s.is_some()
    }

    pub(crate) fn perseveres(&self) -> bool {
        self.work.perseveres_on(&self.route)
    }

    /// At its longest, if there is jitter.
    pub(crate) fn rtt_s(&self) -> f64 {
        self.route.link.rtt_s + 2.0 * self.route.jitter_s()
    }

    /// The pause between requests.
    pub(crate) fn interval_s(&self) -> f64 {
        self.work.transfer().map_or(0.0, |transfer| transfer.interval_s)
    }

    /// The silence after which the client pings.
    pub(crate) fn keep_alive_s(&self) -> Option<f64> {
        self.work.transfer()?.keep_alive_s
    }

    pub(crate) fn keep_alive(&self) -> Option<Duration> {
        self.keep_alive_s().map(Duration::from_secs_f64)
    }

    /// A real server's.
    pub(crate) fn url(&self) -> Option<Url> {
        self.work.url()?.parse().ok()
    }
}
