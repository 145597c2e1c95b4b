//! What the lab's processes tell each other, one JSON line at a time, and the addresses they share.

use std::net::Ipv4Addr;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use wiretoll_phases::{PerSide, Security};
use wiretoll_study::{CpuTimes, Params, Resume, Version, Workload};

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
    /// Decides which frames the link loses.
    pub seed: u64,
    /// `None` for a run that is not recorded.
    pub capture: Option<PathBuf>,
}

impl Job {
    /// The same exchange, small, quick and unrecorded: for warming up, and for getting a session.
    pub fn rehearsal(&self) -> Self {
        let params = Params {
            workload: if self.params.workload == Workload::Post {
                Workload::Post
            } else {
                Workload::Get
            },
            size: Some(self.params.size.unwrap_or(0).min(100_000)),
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
        if self.params.security == Security::Tls { 443 } else { 80 }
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
    pub server_name: String,
    pub server: Option<Identity>,
    pub client: Option<Identity>,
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
    Done(CpuTimes),
    Failed(String),
    Unwritable(String),
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Order {
    /// Set up everything that is not to be timed. With `fresh`, forget earlier sessions.
    Prepare {
        job: Box<Job>,
        fresh: bool,
    },
    Run,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum EndReply {
    Ready,
    Done(Report),
    Failed(String),
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Report {
    pub cpu_s: f64,
    pub handshake_cpu_s: Option<f64>,
    pub key_log: String,
}
