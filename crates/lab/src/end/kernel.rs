//! The kernel's TCP: in a network namespace of this process's own, or on the machine's real network.

use std::cell::RefCell;
use std::mem::MaybeUninit;
use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use socket2::{SockRef, Socket, TcpKeepalive};
use tokio::net::{TcpListener, TcpSocket, TcpStream};

use super::stage::on_free_port;
use super::{Accepted, Network, Wire};
use crate::linux;
use crate::messages::{Job, Patience, Role};

/// Older sockets than these have long been closed by both ends.
const REMEMBERED: usize = 128;
/// Linux counts the silence before a probe in whole seconds, up to this.
pub const LONGEST_KEEP_ALIVE: Duration = Duration::from_secs(32_767);
/// So many unanswered probes end a device's connection.
const PROBES: u32 = 5;
const ACCEPT_AGAIN: Duration = Duration::from_millis(50);

/// The period that TCP keeps when it is asked for this one.
pub fn keep_alive_period(asked: Duration) -> Duration {
    Duration::from_secs(asked.as_secs().max(1)).min(LONGEST_KEEP_ALIVE)
}

pub struct Kernel {
    role: Role,
    is_isolated: bool,
    /// The MTU and the number of servers that the interface is set up for.
    configured: Option<(u32, u32)>,
    listener: Option<TcpListener>,
    /// Second handles on the trial's sockets.
    opened: RefCell<Vec<Socket>>,
    patience: Option<Patience>,
}

impl Kernel {
    pub fn start(role: Role, is_isolated: bool) -> Result<Self> {
        if is_isolated {
            linux::enter_end_namespace()?;
        }
        Ok(Self {
            role,
            is_isolated,
            configured: None,
            listener: None,
            opened: RefCell::default(),
            patience: None,
        })
    }

    async fn accept_from(&self, listener: &TcpListener) -> Result<Accepted> {
        let (stream, peer) = listener.accept().await?;
        Ok(Accepted {
            local: stream.local_addr()?.ip(),
            peer: Some(peer),
            wire: self.wire(stream)?,
        })
    }

    fn wire(&self, stream: TcpStream) -> Result<Wire> {
        stream.set_nodelay(true)?;
        let mut opened = self.opened.borrow_mut();
        if let Some(patience) = self.patience {
            let probing = TcpKeepalive::new()
                .with_time(keep_alive_period(patience.idle))
                .with_interval(keep_alive_period(patience.idle / PROBES))
                .with_retries(PROBES);
            SockRef::from(&stream).set_tcp_keepalive(&probing)?;
            // Such a server never settles, and must not keep the sockets that it has done with.
            return Ok(Box::new(stream));
        }
        if opened.len() == REMEMBERED {
            opened.remove(0);
        }
        opened.push(SockRef::from(&stream).try_clone()?);
        // The writing half sends its FIN when it is dropped, whatever other handles there are.
        let (reader, writer) = stream.into_split();
        Ok(Box::new(tokio::io::join(reader, writer)))
    }
}

impl Network for Kernel {
    fn prepare(&mut self, job: &Job, listen: Option<SocketAddr>) -> Result<Option<u16>> {
        let wanted = (job.params.mtu, job.servers());
        if self.is_isolated && self.configured.replace(wanted) != Some(wanted) {
            linux::configure_end(self.role, wanted.0, wanted.1)?;
        }
        self.listener = None;
        self.patience = job.patience;
        let bind = |address: SocketAddr| {
            let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
            socket.set_reuseaddr(true)?;
            socket.bind(address)?;
            socket.listen(128)
        };
        self.listener = listen.map(|address| on_free_port(address, bind)).transpose()?;
        Ok(self
            .listener
            .as_ref()
            .map(TcpListener::local_addr)
            .transpose()?
            .map(|address| address.port()))
    }

    fn connect(
        &self,
        to: SocketAddr,
        keep_alive: Option<Duration>,
    ) -> LocalBoxFuture<'_, Result<(Wire, u16)>> {
        async move {
            let stream = TcpStream::connect(to).await?;
            if let Some(time) = keep_alive.map(keep_alive_period) {
                SockRef::from(&stream)
                    .set_tcp_keepalive(&TcpKeepalive::new().with_time(time).with_interval(time))?;
            }
            let port = stream.local_addr()?.port();
            Ok((self.wire(stream)?, port))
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

    /// Closing a lingering socket returns when its FIN has been acknowledged. One whose peer never
    /// closed is reset instead.
    fn settle(&self) -> LocalBoxFuture<'_, ()> {
        for socket in self.opened.take() {
            let is_closed = matches!(socket.peek(&mut [MaybeUninit::uninit()]), Ok(0));
            socket.set_linger(Some(Duration::from_secs(if is_closed { 60 } else { 0 }))).ok();
        }
        std::future::ready(()).boxed_local()
    }
}
