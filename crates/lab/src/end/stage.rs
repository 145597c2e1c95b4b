//! Everything that one end has ready for one trial.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs, UdpSocket};
use std::rc::Rc;
use std::sync::Arc;

use anyhow::{Context, Result};
use wiretoll_phases::Side;
use wiretoll_study::Workload;

use super::protocols::quic;
use super::{Network, Wire};
use crate::machine::cpu_seconds;
use crate::messages::{Job, RELAY, Role, TlsSetup};
use wiretoll_stacks::tls::{self, Stack};

/// Kept between trials, since they hold the sessions.
pub type Stacks = HashMap<(TlsSetup, Side), Rc<dyn Stack>>;

pub struct Stage {
    pub job: Job,
    pub role: Role,
    pub network: Box<dyn Network>,
    /// A UDP server's socket for each host, or a stream's receiver's.
    pub sockets: Vec<UdpSocket>,
    /// One for each host, or none where this end speaks in the clear.
    stacks: Vec<Rc<dyn Stack>>,
    pub quic_tasks: Arc<quic::Tasks>,
    pub handshake_cpu_s: Cell<f64>,
    /// The local ports of the client's connections.
    pub ports: RefCell<Vec<u16>>,
}

impl Stage {
    pub fn new(
        mut job: Job,
        role: Role,
        mut network: Box<dyn Network>,
        known: &mut Stacks,
    ) -> Result<Self> {
        if let Some(url) = job.params.site() {
            let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
            let found = (host, url.port().unwrap_or(job.params.standard_port())).to_socket_addrs();
            job.site = found
                .with_context(|| format!("{host} has no address"))?
                .min_by_key(SocketAddr::is_ipv6);
        }
        let wildcard = SocketAddr::from((Ipv4Addr::UNSPECIFIED, job.server(0).port()));
        let (listen, is_udp) = (job.site.unwrap_or(wildcard), job.params.uses_udp());
        let listen_tcp = [None, Some(listen).filter(|_| !is_udp), Some(RELAY)][role as usize];
        let tcp_port = network.prepare(&job, listen_tcp)?;
        let sockets = match role {
            Role::Server if is_udp && job.servers() > 1 => (0..job.servers())
                .map(|host| UdpSocket::bind(job.server(host)))
                .collect::<Result<_, _>>()?,
            Role::Server if is_udp => vec![on_free_port(listen, UdpSocket::bind)?],
            Role::Client if job.params.workload == Workload::Stream => {
                let port = if job.site.is_some() { 0 } else { super::stream::CLIENT_PORT };
                vec![UdpSocket::bind(any_address_for(job.server(0), port))?]
            }
            _ => Vec::new(),
        };
        let port =
            tcp_port.or(sockets.first().and_then(|socket| Some(socket.local_addr().ok()?.port())));
        if let Some((site, port)) = job.site.as_mut().zip(port).filter(|_| role == Role::Server) {
            site.set_port(port);
        }
        let side = if role == Role::Server { Side::Server } else { Side::Client };
        let is_clear =
            role == Role::Client && (job.params.is_relayed() || job.params.has_foreign_client());
        let mut stacks = Vec::new();
        for setup in job.tls.iter().filter(|_| !is_clear) {
            let key = (setup.clone(), side);
            if !known.contains_key(&key) {
                known.insert(key.clone(), tls::start(setup, side)?.into());
            }
            stacks.push(known[&key].clone());
        }
        Ok(Self {
            job,
            role,
            network,
            sockets,
            stacks,
            quic_tasks: Arc::default(),
            handshake_cpu_s: Cell::default(),
            ports: RefCell::default(),
        })
    }

    pub fn stack(&self, host: u32) -> Option<&dyn Stack> {
        self.stacks.get(host as usize).map(Rc::as_ref)
    }

    /// Runs the handshake, if this end has one, and books its CPU time.
    pub async fn secure(&self, host: u32, wire: Wire) -> Result<Wire> {
        match self.stack(host) {
            Some(stack) => {
                let wire = self.as_handshake(stack.handshake(wire)).await?;
                Ok(match self.job.params.record {
                    Some(most) => super::protocols::in_pieces(wire, most as usize),
                    None => wire,
                })
            }
            None => Ok(wire),
        }
    }

    pub async fn as_handshake<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let before = cpu_seconds();
        let done = work.await.context("the handshake failed");
        self.handshake_cpu_s.set(self.handshake_cpu_s.get() + cpu_seconds() - before);
        done
    }

    pub fn forget_sessions(&self) {
        self.stacks.iter().for_each(|stack| stack.forget_sessions());
    }

    pub fn take_key_log(&self) -> String {
        self.stacks.iter().map(|stack| stack.key_log().take()).collect()
    }

    /// A new UDP socket from which the client can reach `server`.
    pub fn client_socket(&self, server: SocketAddr) -> Result<UdpSocket> {
        let socket = UdpSocket::bind(any_address_for(server, 0))?;
        self.ports.borrow_mut().push(socket.local_addr()?.port());
        Ok(socket)
    }
}

fn any_address_for(peer: SocketAddr, port: u16) -> SocketAddr {
    if peer.is_ipv4() {
        (Ipv4Addr::UNSPECIFIED, port).into()
    } else {
        (Ipv6Addr::UNSPECIFIED, port).into()
    }
}

/// On a real machine the standard port may be taken or privileged. The ones that are tried next
/// stay the same from run to run, since firmware has them built in.
pub fn on_free_port<T>(
    wanted: SocketAddr,
    bind: impl Fn(SocketAddr) -> std::io::Result<T>,
) -> Result<T> {
    let others = (0..64).map(|step| wanted.port() % 10_000 + 10_000 + step);
    let mut tries = [wanted.port()]
        .into_iter()
        .chain(others)
        .map(|port| bind(SocketAddr::new(wanted.ip(), port)));
    tries.find(Result::is_ok).unwrap_or_else(|| bind(wanted)).with_context(|| {
        format!("cannot listen on {}, which must be an address of this machine", wanted.ip())
    })
}
