//! A TCP stack that an end's process keeps from trial to trial.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::future::LocalBoxFuture;
use wiretoll_stacks::{Accepted, Connected};

use crate::job::Job;

/// The ports that stand in for a standard one begin at this plus its last four digits.
const SPARE_PORTS_BASE: u16 = 10_000;
const SPARE_PORTS: u16 = 64;

pub trait Tcp {
    /// Listens from here on if `listen` says where, and returns the port.
    fn prepare(&mut self, job: &Job, listen: Option<SocketAddr>) -> Result<Option<u16>>;
    /// `keep_alive` is the silence after which it probes.
    fn connect(
        &self,
        to: SocketAddr,
        keep_alive: Option<Duration>,
    ) -> LocalBoxFuture<'_, Result<Connected>>;
    fn accept(&self) -> LocalBoxFuture<'_, Result<Accepted>>;
    /// Waits until all that was sent has been acknowledged, so that nothing strays into the next
    /// trial.
    fn settle(&self) -> LocalBoxFuture<'_, ()>;
}

/// On a real machine the standard port may be taken or privileged. The ones that are tried next
/// stay the same from run to run, since firmware has them built in.
pub fn on_free_port<T>(
    wanted: SocketAddr,
    bind: impl Fn(SocketAddr) -> io::Result<T>,
) -> Result<T> {
    let refusal = match bind(wanted) {
        Ok(socket) => return Ok(socket),
        Err(refusal) => refusal,
    };
    let first = SPARE_PORTS_BASE + wanted.port() % SPARE_PORTS_BASE;
    for port in first..first + SPARE_PORTS {
        if let Ok(socket) = bind(SocketAddr::new(wanted.ip(), port)) {
            return Ok(socket);
        }
    }
    Err(refusal).with_context(|| {
        format!("cannot listen on {}, which must be an address of this machine", wanted.ip())
    })
}
