//! An end's sockets. Whoever supplies them listens from before the trial starts.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use anyhow::Result;
use futures_util::future::LocalBoxFuture;
/// A UDP socket as quinn takes it. Unlike [`Datagrams`], it carries ECN marks too.
pub use quinn::AsyncUdpSocket as QuicSocket;
use tokio::io::ReadBuf;

use crate::wire::Wire;

pub trait Network {
    /// Opens a TCP connection. `keep_alive` is the silence after which it probes.
    fn connect(
        &self,
        to: SocketAddr,
        keep_alive: Option<Duration>,
    ) -> LocalBoxFuture<'_, Result<Connected>>;
    /// The next TCP connection to any of this end's addresses.
    fn accept(&self) -> LocalBoxFuture<'_, Result<Accepted>>;
    fn datagrams(&self, binding: Binding) -> Result<Rc<dyn Datagrams>>;
    fn quic_socket(&self, binding: Binding) -> Result<Arc<dyn QuicSocket>>;
}

pub struct Connected {
    pub wire: Wire,
    pub local_port: u16,
}

pub struct Accepted {
    pub wire: Wire,
    pub local: IpAddr,
    pub peer: Option<SocketAddr>,
}

/// Which UDP socket is wanted.
#[derive(Clone, Copy, Debug)]
pub enum Binding {
    /// The one that is already bound for this host. A stream's receiver has one too, for host 0.
    Listening { host: u32 },
    /// The server's, on port 53 of its first host, in a trial that looks names up.
    NameServer,
    /// A new one on a free port, which talks only to this server.
    Toward(SocketAddr),
}

/// A UDP socket.
pub trait Datagrams {
    fn local_port(&self) -> io::Result<u16>;
    /// Asks for room for so many bytes that have arrived and are not yet read.
    fn reserve(&self, bytes: usize) -> io::Result<()>;
    fn poll_send(
        &self,
        context: &mut Context,
        datagram: &[u8],
        to: SocketAddr,
    ) -> Poll<io::Result<usize>>;
    /// Returns the sender.
    fn poll_receive(
        &self,
        context: &mut Context,
        datagram: &mut ReadBuf,
    ) -> Poll<io::Result<SocketAddr>>;
    /// The sender of the next datagram, which stays unread.
    fn poll_peek(&self, context: &mut Context) -> Poll<io::Result<SocketAddr>>;
}
