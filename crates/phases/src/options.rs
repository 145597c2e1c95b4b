//! What the user tells the analyser.

use std::net::IpAddr;
use std::sync::Arc;

use wiretoll_capture::{Address, Endpoint, Nanos};

use crate::{Connection, Overflow};

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The device's addresses. It becomes the client of its connections, and others are left out.
    pub client: Vec<IpAddr>,
    /// The silence inside `data` that counts as idle; by default 1 s or four round trips.
    pub idle_after: Option<Nanos>,
    /// Keep a mark for every packet. Memory then grows with the capture, unless there is an
    /// overflow.
    pub timeline: bool,
    pub overflow: Option<Arc<dyn Overflow>>,
    pub filter: Filter,
}

impl Options {
    pub(crate) fn is_device(&self, address: Address) -> bool {
        address.ip().is_some_and(|ip| self.client.contains(&ip))
    }

    /// Whether packets between these ends can be of interest.
    #[inline]
    pub(crate) fn admits(&self, ends: [&Endpoint; 2]) -> bool {
        let ports = &self.filter.ports;
        let has_device =
            self.client.is_empty() || ends.iter().any(|end| self.is_device(end.address));
        has_device && (ports.is_empty() || ends.iter().any(|end| ports.contains(&end.port)))
    }
}

/// An empty list lets everything through.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// Addresses of either end, or server names; a name covers its subdomains.
    pub hosts: Vec<String>,
    pub ports: Vec<u16>,
    /// Counted from the capture's first packet.
    pub from: Option<Nanos>,
    pub until: Option<Nanos>,
}

impl Filter {
    #[inline]
    pub(crate) fn admits_time(&self, time: Nanos) -> bool {
        self.from.is_none_or(|from| time >= from) && self.until.is_none_or(|until| time <= until)
    }

    pub(crate) fn admits_host(&self, ends: [Endpoint; 2], connection: &Connection) -> bool {
        let sni = connection.sni.as_deref().unwrap_or("");
        self.hosts.is_empty() || self.hosts.iter().any(|host| is_host(host, ends, sni))
    }
}

fn is_host(host: &str, ends: [Endpoint; 2], sni: &str) -> bool {
    if let Ok(ip) = host.parse::<IpAddr>() {
        return ends.iter().any(|end| end.address.ip() == Some(ip));
    }
    let host = host.to_lowercase();
    let sni = sni.to_lowercase();
    let is_in_domain =
        sni.strip_suffix(&host).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
    is_in_domain || ends.iter().any(|end| end.address.to_string() == host)
}
