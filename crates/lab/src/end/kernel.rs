//! The kernel's TCP: in a network namespace of this process's own, or on the real network.

use std::cell::RefCell;
use std::io::{self, ErrorKind};
use std::mem::MaybeUninit;
use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use socket2::{SockRef, Socket, TcpKeepalive};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use wiretoll_stacks::{Accepted, Connected, Patience, Role, Wire};
use wiretoll_study::TcpChoice;

use super::tcp::{Tcp, on_free_port};
use crate::job::Job;
use crate::linux;

/// Older sockets than these have long been closed by both ends.
const REMEMBERED: usize = 128;
/// Linux counts the silence before a probe in whole seconds, up to this.
pub const LONGEST_KEEP_ALIVE: Duration = Duration::from_secs(32_767);
/// So many unanswered probes end a device's connection.
const PROBES: u32 = 5;
const BACKLOG: u32 = 128;
const ACCEPT_AGAIN: Duration = Duration::from_millis(50);
const LONGEST_LINGER: Duration = Duration::from_secs(60);

/// The period that TCP keeps when it is asked for this one.
pub fn keep_alive_period(asked: Duration) -> Duration {
    Duration::from_secs(asked.as_secs().max(1)).min(LONGEST_KEEP_ALIVE)
}

pub(super) struct Kernel {
    role: Role,
    is_isolated: bool,
    /// What an isolated end's interface is set up for.
    interface: Option<Interface>,
    /// And its route.
    choice: Option<TcpChoice>,
    is_in_tunnel: bool,
    listener: Option<TcpListener>,
    /// Second handles on the trial's sockets.
    opened: RefCell<Vec<Socket>>,
    /// Those whose peer's FIN may still be on its way, as it is behind TLS's last alert. A reset
    /// would count in the trial, so it waits for the next.
    unfinished: RefCell<Vec<Socket>>,
    patience: Option<Patience>,
}

#[derive(Clone, Copy, PartialEq)]
struct Interface {
    mtu: u32,
    servers: u32,
}

impl Kernel {
    pub fn real(role: Role) -> Self {
        Self {
            role,
            is_isolated: false,
            interface: None,
            choice: None,
            is_in_tunnel: false,
            listener: None,
            opened: RefCell::default(),
            unfinished: RefCell::default(),
            patience: None,
        }
    }

    /// Moves this process into a network namespace of its own.
    pub fn isolated(role: Role) -> Result<Self> {
        linux::enter_end_namespace()?;
        Ok(Self { is_isolated: true, ..Self::real(role) })
    }

    async fn accept_from(&self, listener: &TcpListener) -> Result<Accepted> {
        let (stream, peer) = listener.accept().await?;
        let local = stream.local_addr()?.ip();
        Ok(Accepted { local, peer: Some(peer), wire: self.wire(stream)? })
    }

    fn wire(&self, stream: TcpStream) -> Result<Wire> {
        stream.set_nodelay(true)?;
        if self.is_in_tunnel {
            linux::prefer_cubic(&SockRef::from(&stream));
        }
        if let Some(patience) = self.patience {
            let probing = TcpKeepalive::new()
                .with_time(keep_alive_period(patience.idle))
                .with_interval(keep_alive_period(patience.idle / PROBES))
                .with_retries(PROBES);
            SockRef::from(&stream).set_tcp_keepalive(&probing)?;
            // Such a server never settles, and must not keep the sockets that it has done with.
            return Ok(Box::new(stream));
        }
        let mut opened = self.opened.borrow_mut();
        if opened.len() == REMEMBERED {
            opened.remove(0);
        }
        opened.push(SockRef::from(&stream).try_clone()?);
        // The writing half sends its FIN when it is dropped, whatever other handles there are.
        let (reader, writer) = stream.into_split();
        Ok(Box::new(tokio::io::join(reader, writer)))
    }
}

fn listen_on(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4()? } else { TcpSocket::new_v6()? };
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

impl Tcp for Kernel {
    fn prepare(&mut self, job: &Job, listen: Option<SocketAddr>) -> Result<Option<u16>> {
        self.unfinished.get_mut().clear();
        let wanted = Interface { mtu: job.spec.route.link.mtu, servers: job.spec.work.servers() };
        if self.is_isolated && self.interface != Some(wanted) {
            self.interface = Some(wanted);
            linux::configure_end(self.role, wanted.mtu, wanted.servers)?;
        }
        if self.is_isolated && self.choice != Some(job.spec.route.tcp) {
            linux::configure_tcp(self.role, job.spec.route.tcp)?;
            self.choice = Some(job.spec.route.tcp);
        }
        self.is_in_tunnel = job.spec.protection.is_tunnel();
        self.patience = job.patience;
        // The last trial's listener holds the port.
        self.listener = None;
        let Some(address) = listen else { return Ok(None) };
        let listener = self.listener.insert(on_free_port(address, listen_on)?);
        Ok(Some(listener.local_addr()?.port()))
    }

    fn connect(
        &self,
        to: SocketAddr,
        keep_alive: Option<Duration>,
    ) -> LocalBoxFuture<'_, Result<Connected>> {
        async move {
            let stream = TcpStream::connect(to).await?;
            if let Some(time) = keep_alive.map(keep_alive_period) {
                let probing = TcpKeepalive::new().with_time(time).with_interval(time);
                SockRef::from(&stream).set_tcp_keepalive(&probing)?;
            }
            let local_port = stream.local_addr()?.port();
            Ok(Connected { wire: self.wire(stream)?, local_port })
        }
        .boxed_local()
    }

    fn accept(&self) -> LocalBoxFuture<'_, Result<Accepted>> {
        async {
            let listener = self.listener.as_ref().context("not listening")?;
            loop {
                let accepted = self.accept_from(listener).await;
                // Neither a client that has left nor a lack of descriptors may end `serve`.
                if accepted.is_ok() || self.patience.is_none() {
                    return accepted;
                }
                tokio::time::sleep(ACCEPT_AGAIN).await;
            }
        }
        .boxed_local()
    }

    /// Closing a lingering socket returns when its FIN has been acknowledged. One whose peer has
    /// not closed is reset instead.
    fn settle(&self) -> LocalBoxFuture<'_, ()> {
        for socket in self.opened.take() {
            let next = socket.peek(&mut [MaybeUninit::uninit()]);
            let linger = if matches!(next, Ok(0)) { LONGEST_LINGER } else { Duration::ZERO };
            socket.set_linger(Some(linger)).ok();
            if self.is_isolated && next.is_err_and(|error| error.kind() == ErrorKind::WouldBlock) {
                self.unfinished.borrow_mut().push(socket);
            }
        }
        std::future::ready(()).boxed_local()
    }
}
