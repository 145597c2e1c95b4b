//! One trial's sockets, as the stacks take them: the end's TCP, and the kernel's UDP.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::rc::Rc;
use std::sync::Arc;
use std::task::{self, Poll};
use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::future::LocalBoxFuture;
use quinn::{Runtime, TokioRuntime};
use socket2::SockRef;
use tokio::io::ReadBuf;
use wiretoll_stacks::{Accepted, Binding, Connected, Datagrams, Network, QuicSocket};

use super::tcp::Tcp;

pub struct Sockets {
    pub tcp: Rc<dyn Tcp>,
    /// A UDP server's socket for each host, or a stream's receiver's.
    pub listening: Vec<UdpSocket>,
    /// The server's, in a trial that looks names up.
    pub name_server: Option<UdpSocket>,
}

/// One on any address of the peer's family.
pub fn bind_toward(peer: SocketAddr, port: u16) -> io::Result<UdpSocket> {
    let any: IpAddr =
        if peer.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    UdpSocket::bind((any, port))
}

impl Sockets {
    fn udp(&self, binding: Binding) -> Result<UdpSocket> {
        Ok(match binding {
            Binding::Listening { host } => {
                self.listening.get(host as usize).context("not listening")?.try_clone()?
            }
            Binding::NameServer => {
                self.name_server.as_ref().context("not serving names")?.try_clone()?
            }
            Binding::Toward(server) => bind_toward(server, 0)?,
        })
    }
}

impl Network for Sockets {
    fn connect(
        &self,
        to: SocketAddr,
        keep_alive: Option<Duration>,
    ) -> LocalBoxFuture<'_, Result<Connected>> {
        self.tcp.connect(to, keep_alive)
    }

    fn accept(&self) -> LocalBoxFuture<'_, Result<Accepted>> {
        self.tcp.accept()
    }

    fn datagrams(&self, binding: Binding) -> Result<Rc<dyn Datagrams>> {
        let socket = self.udp(binding)?;
        let mut is_connected = false;
        if let Binding::Toward(server) = binding {
            socket.connect(server)?;
            is_connected = true;
        }
        socket.set_nonblocking(true)?;
        Ok(Rc::new(Udp { socket: tokio::net::UdpSocket::from_std(socket)?, is_connected }))
    }

    fn quic_socket(&self, binding: Binding) -> Result<Arc<dyn QuicSocket>> {
        Ok(TokioRuntime.wrap_udp_socket(self.udp(binding)?)?)
    }
}

struct Udp {
    socket: tokio::net::UdpSocket,
    /// macOS then refuses a destination.
    is_connected: bool,
}

impl Datagrams for Udp {
    fn local_port(&self) -> io::Result<u16> {
        Ok(self.socket.local_addr()?.port())
    }

    /// Linux grants no more than `net.core.rmem_max`.
    fn reserve(&self, bytes: usize) -> io::Result<()> {
        SockRef::from(&self.socket).set_recv_buffer_size(bytes)
    }

    fn poll_send(
        &self,
        context: &mut task::Context,
        datagram: &[u8],
        to: SocketAddr,
    ) -> Poll<io::Result<usize>> {
        if self.is_connected {
            self.socket.poll_send(context, datagram)
        } else {
            self.socket.poll_send_to(context, datagram, to)
        }
    }

    fn poll_receive(
        &self,
        context: &mut task::Context,
        datagram: &mut ReadBuf,
    ) -> Poll<io::Result<SocketAddr>> {
        self.socket.poll_recv_from(context, datagram)
    }

    fn poll_peek(&self, context: &mut task::Context) -> Poll<io::Result<SocketAddr>> {
        self.socket.poll_peek_sender(context)
    }
}
