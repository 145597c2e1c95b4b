//! What the lab's processes tell each other, one JSON line at a time, and the addresses they share.

use std::collections::BTreeSet;
use std::net::Ipv4Addr;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use wiretoll_phases::{Group, Key, PerSide, Security, Side};
use wiretoll_study::{CpuTimes, Credential, Mode, Params, Resume, StreamCount, Version, Workload};

use crate::tunnel::{INNER, TunnelKeys};

/// From the range that RFC 5737 keeps for documentation.
pub const ADDRESSES: PerSide<Ipv4Addr> =
    PerSide { client: Ipv4Addr::new(192, 0, 2, 2), server: Ipv4Addr::new(192, 0, 2, 1) };
pub const MACS: PerSide<[u8; 6]> =
    PerSide { client: [2, 0, 0, 0, 0, 2], server: [2, 0, 0, 0, 0, 1] };
pub const SERVER_NAME: &str = "api.example.test";
/// The descriptor on which an embedded end finds its side of the link.
pub const LINK_FD: i32 = 3;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    pub params: Params,
    pub tls: Option<TlsSetup>,
    pub tunnel: Option<TunnelKeys>,
    /// Decides which frames the link loses.
    pub seed: u64,
    /// `None` for a run that is not recorded.
    pub capture: Option<PathBuf>,
}

impl Job {
    /// An unrecorded one.
    pub fn new(params: &Params, tls: Option<TlsSetup>) -> Self {
        let tunnel = params.is_tunnelled().then(TunnelKeys::random);
        Self { params: params.clone(), tls, tunnel, seed: 0, capture: None }
    }
    /// The same exchange, small, quick and unrecorded: for warming up, and for getting a session.
    pub fn rehearsal(&self) -> Self {
        let params = Params {
            workload: if self.params.workload == Workload::Handshake {
                Workload::Get
            } else {
                self.params.workload
            },
            duration: Some(0.02),
            send_rate: Some(1e6),
            size: Some(self.params.size.unwrap_or(0).min(20_000)),
            requests: Some(1),
            connections: 1,
            rate: None,
            rtt: 0.0,
            loss: 0.0,
            queue: 1000,
            timeout: 15.0,
            ..self.params.clone()
        };
        Self { params, capture: None, ..self.clone() }
    }

    pub fn port(&self) -> u16 {
        match (self.params.workload, self.params.security) {
            (Workload::Stream, _) => 5001,
            (_, Security::Tls) => 443,
            _ => 80,
        }
    }

    /// The addresses that the workload uses.
    pub fn addresses(&self) -> PerSide<Ipv4Addr> {
        if self.params.security == Security::Wireguard || self.params.mode == Some(Mode::L2tp) {
            INNER
        } else {
            ADDRESSES
        }
    }

    pub fn resumes(&self) -> bool {
        self.tls.as_ref().is_some_and(|tls| tls.resume != Resume::None)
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
        Some(Self {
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
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Order {
    /// Set up everything that is not to be timed. With `fresh`, forget earlier sessions.
    Prepare {
        job: Box<Job>,
        fresh: bool,
    },
    Run,
    /// Undo what was set up, outside the recording.
    Finish,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum EndReply {
    Done(Report),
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
    pub stream: Option<StreamCount>,
}
