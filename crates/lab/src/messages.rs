//! What the lab's processes tell each other, one JSON line at a time, and the addresses they share.

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use wiretoll_phases::Security;
pub use wiretoll_stacks::{ADDRESSES, Patience, RELAY, Role, TlsSetup, host_address, host_name};
use wiretoll_study::{CpuTimes, Mode, Params, Resume, StreamCount, WebPage, Workload};

use crate::end::witness::Sniffed;
use crate::meter::Sample;
use crate::tunnel::{INNER, TunnelKeys};

/// The descriptor on which an embedded end finds its side of the link.
pub const LINK_FD: i32 = 3;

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
