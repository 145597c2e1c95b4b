//! An end that is ready for its trial: it listens, and its TLS is set up.

use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs, UdpSocket};
use std::rc::Rc;
use std::sync::Arc;

use anyhow::{Context, Result};
use wiretoll_stacks::{DNS_PORT, RELAY, Role, STREAM_CLIENT_PORT, Stacks, Stage, Supplies};
use wiretoll_study::Spec;

use super::clock::{RealClock, RealRandom};
use super::kernel::Kernel;
use super::sockets::{Sockets, bind_toward};
use super::tcp::{Tcp, on_free_port};
use super::trial::trial_of;
use crate::job::Job;

pub struct Prepared {
    /// On a real network, its `site` is where the server was found or now listens.
    pub job: Job,
    pub stage: Stage,
}

impl Prepared {
    /// A server on this machine's real network.
    pub fn real_server(job: Job) -> Result<Self> {
        let mut tcp: Rc<dyn Tcp> = Rc::new(Kernel::real(Role::Server));
        Self::new(job, Role::Server, &mut tcp, &mut Stacks::default())
    }

    /// It shares `tcp` until it is dropped.
    pub(super) fn new(
        mut job: Job,
        role: Role,
        tcp: &mut Rc<dyn Tcp>,
        stacks: &mut Stacks,
    ) -> Result<Self> {
        let idle_tcp = Rc::get_mut(tcp).context("the last trial was not finished")?;
        if let Some(url) = job.spec.site() {
            job.site = look_up(&url, &job.spec)?;
        }
        let tcp_address = match role {
            Role::Server if !job.spec.work.uses_udp() => Some(listening_address(&job)),
            Role::Phone => Some(RELAY),
            Role::Server | Role::Client => None,
        };
        let mut port = idle_tcp.prepare(&job, tcp_address)?;
        let listening = bind_udp(&job, role)?;
        if let Some(socket) = listening.first() {
            port = Some(socket.local_addr()?.port());
        }
        if role == Role::Server
            && let Some(site) = &mut job.site
            && let Some(port) = port
        {
            site.set_port(port);
        }
        let name_server = bind_name_server(&job, role)?;
        let supplies = Supplies {
            network: Rc::new(Sockets { tcp: tcp.clone(), listening, name_server }),
            clock: Arc::new(RealClock),
            random: Rc::new(RealRandom),
            hardware: Default::default(),
        };
        let stage = Stage::new(trial_of(&job), role, supplies, stacks)?;
        Ok(Self { job, stage })
    }
}

/// A real server's address, over IPv4 if it has one.
fn look_up(url: &url::Url, spec: &Spec) -> Result<Option<SocketAddr>> {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let port = url.port().unwrap_or(spec.standard_port());
    let found = (host, port).to_socket_addrs().with_context(|| format!("{host} has no address"))?;
    Ok(found.min_by_key(SocketAddr::is_ipv6))
}

fn listening_address(job: &Job) -> SocketAddr {
    job.site.unwrap_or((Ipv4Addr::UNSPECIFIED, job.server(0).port()).into())
}

fn bind_name_server(job: &Job, role: Role) -> Result<Option<UdpSocket>> {
    let work = &job.spec.work;
    if role != Role::Server || !work.looks_up_names() {
        return Ok(None);
    }
    // Among several addresses it must answer from the first. A tunnel's does not exist yet.
    let address =
        if work.servers() > 1 { job.server(0).ip() } else { Ipv4Addr::UNSPECIFIED.into() };
    Ok(Some(UdpSocket::bind((address, DNS_PORT)).context("cannot listen for DNS")?))
}

fn bind_udp(job: &Job, role: Role) -> Result<Vec<UdpSocket>> {
    let work = &job.spec.work;
    let mut sockets = Vec::new();
    match role {
        // Each host must answer from its own address.
        Role::Server if work.uses_udp() && work.servers() > 1 => {
            for host in 0..work.servers() {
                sockets.push(UdpSocket::bind(job.server(host))?);
            }
        }
        Role::Server if work.uses_udp() => {
            sockets.push(on_free_port(listening_address(job), UdpSocket::bind)?);
        }
        Role::Client if work.stream().is_some() => {
            let port = if job.site.is_some() { 0 } else { STREAM_CLIENT_PORT };
            sockets.push(bind_toward(job.server(0), port)?);
        }
        _ => {}
    }
    Ok(sockets)
}
