//! What a trial's client does, with which protocol, and to which server.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::faults::Faults;
use super::route::Route;
use super::schedule::Schedule;
use super::words::{Client, Protocol, Qos, Workload};

pub const MAX_CONNECTIONS: u32 = 64;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Work {
    Get(Transfer),
    Post(Transfer),
    /// Connects and closes.
    Handshake(Calls),
    Page(PageLoad),
    Command(OwnClient),
    Stream(Stream),
}

/// The connections that a client opens at once.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Calls {
    pub protocol: Protocol,
    pub connections: u32,
    pub target: Target,
    /// The server's name is looked up before each new connection.
    pub dns: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Target {
    Lab {
        servers: u32,
    },
    Real {
        url: String,
        /// What its certificate is checked against, if not the system's roots.
        ca: Option<PathBuf>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Transfer {
    pub calls: Calls,
    /// Of each body. `None` where a real server decides it.
    pub size: Option<u64>,
    /// On each connection.
    pub requests: u32,
    /// The pause between them.
    pub interval_s: f64,
    /// Each request has a new connection.
    pub reconnect: bool,
    /// The silence after which the client pings.
    pub keep_alive_s: Option<f64>,
    /// Only in MQTT.
    pub qos: Option<Qos>,
    /// Only in CoAP.
    pub confirmable: Option<bool>,
    /// In a plan, the client follows this, whatever the size and the interval are.
    pub schedule: Option<Schedule>,
    #[serde(default)]
    pub faults: Faults,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PageLoad {
    pub calls: Calls,
    /// Of the whole page. `None` where a real server decides it.
    pub size: Option<u64>,
    pub objects: Objects,
    pub client: Client,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Objects {
    /// All of one size, and this many on each connection.
    Even { requests: u32 },
    /// As a browser recorded them.
    Har(PathBuf),
}

/// The user's own program as the client.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OwnClient {
    pub calls: Calls,
    /// Of the body at the address that it is given. `None` where a real server decides it.
    pub size: Option<u64>,
    /// One line for a shell.
    pub command: String,
}

/// UDP from the server.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stream {
    /// The payload of each datagram, in bytes.
    pub datagram: u32,
    /// Of payload. `None` is as fast as it goes.
    pub send_rate_bps: Option<f64>,
    pub duration_s: f64,
}

/// How a URL names a protocol, without security and with it.
pub struct Scheme {
    pub protocol: Protocol,
    pub plain: &'static str,
    pub plain_port: u16,
    pub secure: &'static str,
    pub secure_port: u16,
}

/// The first also serves every protocol that has no entry.
pub const SCHEMES: &[Scheme] = &[
    Scheme {
        protocol: Protocol::Http1,
        plain: "http",
        plain_port: 80,
        secure: "https",
        secure_port: 443,
    },
    Scheme {
        protocol: Protocol::Mqtt,
        plain: "mqtt",
        plain_port: 1883,
        secure: "mqtts",
        secure_port: 8883,
    },
    Scheme {
        protocol: Protocol::Coap,
        plain: "coap",
        plain_port: 5683,
        secure: "coaps",
        secure_port: 5684,
    },
];

impl Scheme {
    pub fn of(protocol: Protocol) -> &'static Self {
        SCHEMES.iter().find(|scheme| scheme.protocol == protocol).unwrap_or(&SCHEMES[0])
    }

    pub fn name(&self, is_secure: bool) -> &'static str {
        if is_secure { self.secure } else { self.plain }
    }

    pub fn port(&self, is_secure: bool) -> u16 {
        if is_secure { self.secure_port } else { self.plain_port }
    }
}

impl Work {
    pub fn kind(&self) -> Workload {
        match self {
            Self::Get(_) => Workload::Get,
            Self::Post(_) => Workload::Post,
            Self::Handshake(_) => Workload::Handshake,
            Self::Page(_) => Workload::Page,
            Self::Command(_) => Workload::Command,
            Self::Stream(_) => Workload::Stream,
        }
    }

    /// `None` for a stream.
    pub fn calls(&self) -> Option<&Calls> {
        match self {
            Self::Get(Transfer { calls, .. })
            | Self::Post(Transfer { calls, .. })
            | Self::Handshake(calls)
            | Self::Page(PageLoad { calls, .. })
            | Self::Command(OwnClient { calls, .. }) => Some(calls),
            Self::Stream(_) => None,
        }
    }

    pub fn transfer(&self) -> Option<&Transfer> {
        match self {
            Self::Get(transfer) | Self::Post(transfer) => Some(transfer),
            _ => None,
        }
    }

    pub fn transfer_mut(&mut self) -> Option<&mut Transfer> {
        match self {
            Self::Get(transfer) | Self::Post(transfer) => Some(transfer),
            _ => None,
        }
    }

    pub fn faults(&self) -> Faults {
        self.transfer().map(|transfer| transfer.faults).unwrap_or_default()
    }

    pub fn stream(&self) -> Option<&Stream> {
        match self {
            Self::Stream(stream) => Some(stream),
            _ => None,
        }
    }

    pub fn protocol(&self) -> Option<Protocol> {
        self.calls().map(|calls| calls.protocol)
    }

    pub fn connections(&self) -> u32 {
        self.calls().map_or(1, |calls| calls.connections)
    }

    pub fn servers(&self) -> u32 {
        match self.calls() {
            Some(Calls { target: Target::Lab { servers }, .. }) => *servers,
            _ => 1,
        }
    }

    /// A real server's.
    pub fn url(&self) -> Option<&str> {
        match &self.calls()?.target {
            Target::Real { url, .. } => Some(url),
            Target::Lab { .. } => None,
        }
    }

    /// Of each body, or of a whole page.
    pub fn size(&self) -> Option<u64> {
        match self {
            Self::Get(Transfer { size, .. })
            | Self::Post(Transfer { size, .. })
            | Self::Page(PageLoad { size, .. })
            | Self::Command(OwnClient { size, .. }) => *size,
            Self::Handshake(_) | Self::Stream(_) => None,
        }
    }

    /// On each connection, where the study counts them.
    pub fn requests(&self) -> Option<u32> {
        match self {
            Self::Get(Transfer { requests, .. })
            | Self::Post(Transfer { requests, .. })
            | Self::Page(PageLoad { objects: Objects::Even { requests }, .. }) => Some(*requests),
            _ => None,
        }
    }

    /// Whether each request has a new connection.
    pub fn reconnects(&self) -> bool {
        self.transfer().is_some_and(|transfer| transfer.reconnect)
    }

    pub fn looks_up_names(&self) -> bool {
        self.calls().is_some_and(|calls| calls.dns)
    }

    /// Whether the client sends each request once, and goes on whether or not it has arrived.
    pub fn is_unconfirmed(&self) -> bool {
        match self {
            Self::Post(Transfer { qos: Some(qos), .. }) => *qos == Qos::AtMostOnce,
            Self::Get(transfer) | Self::Post(transfer) => transfer.confirmable == Some(false),
            _ => false,
        }
    }

    /// Whether the client is a device that reports again and again over a link that loses frames.
    /// Sooner or later an exchange fails there, and such a device starts over.
    pub fn perseveres_on(&self, route: &Route) -> bool {
        route.link.loss > 0.0 && self.transfer().is_some_and(|transfer| transfer.requests > 1)
    }

    pub fn uses_udp(&self) -> bool {
        matches!(self.protocol(), None | Some(Protocol::Http3 | Protocol::Coap))
    }

    /// Whether the client is a program that wiretoll does not steer.
    pub fn has_foreign_client(&self) -> bool {
        matches!(self, Self::Command(_) | Self::Page(PageLoad { client: Client::Chromium, .. }))
    }
}
