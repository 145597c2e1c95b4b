//! Sockets in a [`World`]. Its streams stand in for TCP on a link that loses nothing: they have no
//! handshake, window or acknowledgement, so that each write is one packet.

use std::cell::Cell;
use std::future::poll_fn;
use std::io::{self, IoSliceMut};
use std::net::SocketAddr;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use anyhow::Result;
use futures_util::future::LocalBoxFuture;
use quinn::UdpPoller;
use quinn::udp::{RecvMeta, Transmit};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use wiretoll_phases::Side;

use super::world::{Packet, World};
use crate::{
    ADDRESSES, Accepted, Binding, Connected, DNS_PORT, Datagrams, Network, QuicSocket,
    STREAM_CLIENT_PORT,
};

pub const SERVER_PORT: u16 = 5000;
const FIRST_CLIENT_PORT: u16 = 40_000;

pub struct Sockets {
    world: World,
    side: Side,
    next_port: Cell<u16>,
}

impl Sockets {
    pub fn new(world: &World, side: Side) -> Self {
        Self { world: world.clone(), side, next_port: Cell::new(FIRST_CLIENT_PORT) }
    }

    fn at(&self, port: u16) -> Socket {
        Socket { world: self.world.clone(), side: self.side, port }
    }

    fn bind(&self, binding: Binding) -> Socket {
        self.at(match (binding, self.side) {
            (Binding::Listening { .. }, Side::Server) => SERVER_PORT,
            (Binding::Listening { .. }, Side::Client) => STREAM_CLIENT_PORT,
            (Binding::NameServer, _) => DNS_PORT,
            (Binding::Toward(_), _) => self.next_port.replace(self.next_port.get() + 1),
        })
    }
}

/// An empty packet to the server's port opens a stream. Both ends then use the client's port.
impl Network for Sockets {
    fn connect(
        &self,
        to: SocketAddr,
        _: Option<Duration>,
    ) -> LocalBoxFuture<'_, Result<Connected>> {
        let socket = self.bind(Binding::Toward(to));
        socket.send(&[], to.port());
        let local_port = socket.port;
        let wire = Box::new(Stream { socket });
        Box::pin(std::future::ready(Ok(Connected { wire, local_port })))
    }

    fn accept(&self) -> LocalBoxFuture<'_, Result<Accepted>> {
        Box::pin(poll_fn(|context| {
            let opening = ready!(self.at(SERVER_PORT).poll_packet(context));
            let wire = Box::new(Stream { socket: self.at(opening.from_port) });
            Poll::Ready(Ok(Accepted { wire, local: ADDRESSES.server.into(), peer: None }))
        }))
    }

    fn datagrams(&self, binding: Binding) -> Result<Rc<dyn Datagrams>> {
        Ok(Rc::new(self.bind(binding)))
    }

    fn quic_socket(&self, binding: Binding) -> Result<Arc<dyn QuicSocket>> {
        Ok(Arc::new(self.bind(binding)))
    }
}

#[derive(Debug)]
struct Socket {
    world: World,
    side: Side,
    port: u16,
}

impl Socket {
    fn send(&self, payload: &[u8], to_port: u16) {
        let packet = Packet { from_port: self.port, to_port, payload: payload.into() };
        self.world.send(self.side, packet);
    }

    fn poll_packet(&self, context: &Context) -> Poll<Packet> {
        self.world.poll_receive(self.side, self.port, context)
    }

    fn sender(&self, packet: &Packet) -> SocketAddr {
        (ADDRESSES[self.side.other()], packet.from_port).into()
    }
}

impl Datagrams for Socket {
    fn local_port(&self) -> io::Result<u16> {
        Ok(self.port)
    }

    fn reserve(&self, _: usize) -> io::Result<()> {
        Ok(())
    }

    fn poll_send(&self, _: &mut Context, bytes: &[u8], to: SocketAddr) -> Poll<io::Result<usize>> {
        self.send(bytes, to.port());
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_receive(
        &self,
        context: &mut Context,
        datagram: &mut ReadBuf,
    ) -> Poll<io::Result<SocketAddr>> {
        let packet = ready!(self.poll_packet(context));
        datagram.put_slice(&packet.payload);
        Poll::Ready(Ok(self.sender(&packet)))
    }

    fn poll_peek(&self, context: &mut Context) -> Poll<io::Result<SocketAddr>> {
        let packet = ready!(self.poll_packet(context));
        let sender = self.sender(&packet);
        self.world.put_back(self.side, packet);
        Poll::Ready(Ok(sender))
    }
}

impl QuicSocket for Socket {
    fn create_io_poller(self: Arc<Self>) -> Pin<Box<dyn UdpPoller>> {
        Box::pin(AlwaysWritable)
    }

    fn try_send(&self, transmit: &Transmit) -> io::Result<()> {
        self.send(transmit.contents, transmit.destination.port());
        Ok(())
    }

    fn poll_recv(
        &self,
        context: &mut Context,
        buffers: &mut [IoSliceMut],
        meta: &mut [RecvMeta],
    ) -> Poll<io::Result<usize>> {
        let packet = ready!(self.poll_packet(context));
        let len = packet.payload.len();
        buffers[0][..len].copy_from_slice(&packet.payload);
        meta[0] = RecvMeta { addr: self.sender(&packet), len, stride: len, ..RecvMeta::default() };
        Poll::Ready(Ok(1))
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        Ok((ADDRESSES[self.side], self.port).into())
    }
}

#[derive(Debug)]
struct AlwaysWritable;

impl UdpPoller for AlwaysWritable {
    fn poll_writable(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}

/// An empty packet ends it.
struct Stream {
    socket: Socket,
}

impl AsyncRead for Stream {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        let mut packet = ready!(self.socket.poll_packet(context));
        let is_end = packet.payload.is_empty();
        let len = packet.payload.len().min(buffer.remaining());
        buffer.put_slice(packet.payload.drain(..len).as_slice());
        if is_end || !packet.payload.is_empty() {
            self.socket.world.put_back(self.socket.side, packet);
        }
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Stream {
    fn poll_write(self: Pin<&mut Self>, _: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        if !bytes.is_empty() {
            self.socket.send(bytes, self.socket.port);
        }
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        self.socket.send(&[], self.socket.port);
        Poll::Ready(Ok(()))
    }
}
