//! What the lab's processes tell each other, one JSON line at a time, and the addresses they share.

use std::collections::BTreeSet;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use wiretoll_phases::{Group, Key, PerSide, Security, Side};
use wiretoll_study::{
    CpuTimes, Credential, Mode, Params, Protocol, Resume, StreamCount, Version, WebPage, Workload,
};

use crate::end::witness::Sniffed;
use crate::meter::Sample;
use crate::tunnel::{INNER, TunnelKeys};

/// From the range that RFC 5737 keeps for documentation.
pub const ADDRESSES: PerSide<Ipv4Addr> =
    PerSide { client: Role::Client.address(), server: Role::Server.address() };
/// Where the phone takes the device's requests.
pub const RELAY: SocketAddr = SocketAddr::new(IpAddr::V4(Role::Phone.address()), 80);
pub const SERVER_NAME: &str = "api.example.test";
/// The descriptor on which an embedded end finds its side of the link.
pub const LINK_FD: i32 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Client,
    Server,
    Phone,
}

impl Role {
    pub const ALL: [Self; 3] = [Self::Client, Self::Server, Self::Phone];

    pub fn name(self) -> &'static str {
        &self.title()["the ".len()..]
    }

    pub fn title(self) -> &'static str {
        ["the client", "the server", "the phone"][self as usize]
    }

    /// Toward the device, the phone is a server.
    pub fn side(self) -> Side {
        if self == Self::Client { Side::Client } else { Side::Server }
    }

    pub const fn address(self) -> Ipv4Addr {
        Ipv4Addr::new(192, 0, 2, [2, 1, 3][self as usize])
    }

    pub fn mac(self) -> [u8; 6] {
        [2, 0, 0, 0, 0, self.address().octets()[3]]
    }
}

/// The server's process has an address and a name for each of a trial's hosts.
pub fn host_address(host: u32) -> Ipv4Addr {
    if host == 0 { ADDRESSES.server } else { Ipv4Addr::new(192, 0, 2, 10 + host as u8) }
}

pub fn host_name(host: u32) -> String {
    if host == 0 { SERVER_NAME.into() } else { format!("s{host:02}.example.test") }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    pub params: Params,
    /// One for each host, or none.
    pub tls: Vec<TlsSetup>,
    pub tunnel: Option<TunnelKeys>,
    pub page: Option<WebPage>,
    /// The server's address on a real network.
    pub site: Option<SocketAddr>,
    /// Decides which frames the link loses.
    pub seed: u64,
    /// `None` for a run that is not recorded.
    pub capture: Option<PathBuf>,
    /// Only for a server that firmware calls.
    pub patience: Option<Patience>,
}

/// How long a device may be silent.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Patience {
    /// In a handshake, a request or a response.
    pub midway: Duration,
    /// Between them. TCP then asks whether the device is still there, and a UDP session ends.
    pub idle: Duration,
}

impl Job {
    /// An unrecorded one.
    pub fn new(params: &Params, tls: Vec<TlsSetup>) -> Self {
        let tunnel = params.is_tunnelled().then(TunnelKeys::random);
        Self {
            params: params.clone(),
            tls,
            tunnel,
            page: None,
            site: None,
            seed: 0,
            capture: None,
            patience: None,
        }
    }

    /// The same exchange, small, quick and unrecorded: for warming up, and for getting a session.
    pub fn rehearsal(&self) -> Self {
        let is_kept = matches!(self.params.workload, Workload::Post | Workload::Stream);
        let params = Params {
            workload: if is_kept { self.params.workload } else { Workload::Get },
            client: None,
            duration: Some(0.02),
            send_rate: Some(1e6),
            size: Some(self.params.size.unwrap_or(0).min(20_000)),
            requests: Some(1),
            connections: self.servers(),
            nat_timeout: None,
            queue: 1000,
            timeout: if self.params.lab.is_real() { self.params.timeout } else { 15.0 },
            ..self.params.unshaped()
        };
        Self { params, capture: None, page: None, ..self.clone() }
    }

    pub fn roles(&self) -> &'static [Role] {
        &Role::ALL[..if self.params.is_relayed() { 3 } else { 2 }]
    }

    pub fn servers(&self) -> u32 {
        self.params.servers.unwrap_or(1)
    }

    /// Where the client finds a host.
    pub fn server(&self, host: u32) -> SocketAddr {
        let is_inside =
            self.params.security == Security::Wireguard || self.params.mode == Some(Mode::L2tp);
        let address = if is_inside { INNER.server } else { host_address(host) };
        self.site.unwrap_or((address, self.params.standard_port()).into())
    }

    pub fn name(&self, host: u32) -> String {
        let own = self.tls.get(host as usize).map(|tls| tls.server_name.clone());
        own.or_else(|| self.params.site()?.host_str().map(Into::into))
            .unwrap_or_else(|| host_name(host))
    }

    /// A URL up to its path.
    pub fn origin(&self, host: u32) -> String {
        let (name, port) = (self.name(host), self.server(host).port());
        let name =
            if name.parse::<std::net::Ipv6Addr>().is_ok() { format!("[{name}]") } else { name };
        let port =
            if port == self.params.standard_port() { String::new() } else { format!(":{port}") };
        format!("{}://{name}{port}", self.params.scheme())
    }

    pub fn resumes(&self) -> bool {
        !self.params.has_foreign_client()
            && self.params.resume.is_some_and(|resume| resume != Resume::None)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TlsSetup {
    pub stack: String,
    pub version: Version,
    pub suite: u16,
    pub group: Option<String>,
    pub resume: Resume,
    pub uses_psk: bool,
    pub hello_retry: bool,
    pub protocol: Protocol,
    /// For DTLS: the largest datagram.
    pub datagram_mtu: Option<u32>,
    /// The curves of the certificates' keys, by their numbers as groups.
    pub certificate_curves: Vec<u16>,
    pub server_name: String,
    pub server: Option<Identity>,
    pub client: Option<Identity>,
}

impl TlsSetup {
    /// `None` for a trial without TLS.
    pub fn without_certificates(params: &Params) -> Option<Self> {
        let keys = [&params.certificate, &params.issuer].into_iter().flatten();
        let curves = keys.flat_map(|credential| match credential {
            Credential::Key(Key::Curve(id)) => vec![*id],
            // The file is not read yet, and these are the curves that CAs issue for.
            Credential::File(_) => vec![23, 24],
            _ => Vec::new(),
        });
        let curves = curves.chain([23, 24].into_iter().filter(|_| params.url.is_some()));
        Some(Self {
            hello_retry: params.hello_retry == Some(true),
            protocol: params.protocol.unwrap_or_default(),
            datagram_mtu: (params.security == Security::Dtls)
                .then(|| params.mtu.saturating_sub(28).max(256)),
            stack: params.stack.clone().unwrap_or_default(),
            version: params.version?,
            suite: params.suite()?.id,
            group: params.group.clone(),
            resume: params.resume.unwrap_or_default(),
            uses_psk: params.certificate == Some(Credential::Psk),
            certificate_curves: curves.collect::<BTreeSet<_>>().into_iter().collect(),
            server_name: SERVER_NAME.into(),
            server: None,
            client: None,
        })
    }

    /// What a list of groups must hold besides the key exchange's, up to TLS 1.2.
    pub fn curves(&self) -> impl Iterator<Item = String> {
        self.certificate_curves
            .iter()
            .map(|id| Group::name_of(*id).into_owned())
            .filter(|name| Some(name) != self.group.as_ref())
    }

    /// The name by which TLS agrees on a protocol that needs it.
    pub fn alpn(&self) -> Option<&'static [u8]> {
        match self.protocol {
            Protocol::Http2 => Some(b"h2"),
            Protocol::Http3 => Some(b"h3"),
            _ => None,
        }
    }

    /// A side's own identity, and the one that it checks.
    pub fn identities(&self, side: Side) -> (Option<&Identity>, Option<&Identity>) {
        let (client, server) = (self.client.as_ref(), self.server.as_ref());
        if side == Side::Client { (client, server) } else { (server, client) }
    }
}

/// All in PEM.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Identity {
    pub key: String,
    /// What is sent, leaf first.
    pub chain: String,
    /// What the other end trusts.
    pub anchor: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum RigReply {
    Ready,
    Done(Measured),
    Failed(String),
    Unwritable(String),
}

/// What a trial gives besides its capture.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Measured {
    pub cpu: CpuTimes,
    pub stream: Option<StreamCount>,
    /// The keys that IKE agreed on.
    pub esp_sa: Option<String>,
    /// From a gauge on the device, by this machine's clock.
    pub samples: Vec<Sample>,
    pub warning: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Order {
    /// Set up everything that is not to be timed. With `fresh`, forget earlier sessions.
    Prepare {
        job: Box<Job>,
        fresh: bool,
    },
    Run,
    /// Tells a server that its client is done. It has no reply of its own.
    Stop,
    Clock,
    /// Undo what was set up, outside the recording.
    Finish,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum EndReply {
    Done(Box<Report>),
    Failed(String),
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Report {
    pub cpu_s: f64,
    pub handshake_cpu_s: Option<f64>,
    /// The time of the daemons that worked for this end, and their process ids.
    pub daemons_cpu_s: f64,
    pub daemons: Vec<u32>,
    pub esp_sa: Option<String>,
    pub key_log: String,
    pub version: String,
    pub caller: Option<IpAddr>,
    pub clock: i64,
    pub site: Option<SocketAddr>,
    pub cannot_capture: Option<String>,
    /// The local ports of the client's own connections.
    pub ports: Vec<u16>,
    pub frames: Vec<Sniffed>,
    pub samples: Vec<Sample>,
    pub stream: Option<StreamCount>,
}
