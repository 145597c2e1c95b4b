//! UDP as a [`Wire`], on which each read and each write is one datagram.

use std::collections::HashMap;
use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, ready};

use futures_util::{Stream, stream};
use socket2::SockRef;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::UdpSocket;
use tokio::sync::mpsc;

use super::Wire;
use crate::packet::dtls_client_random;

/// In datagrams. A long chain of post-quantum certificates on a small MTU takes some hundreds.
const LONGEST_FLIGHT: usize = 1024;
/// What the kernel needs to hold such a flight. It grants no more than `net.core.rmem_max`.
const SOCKET_BYTES: usize = 4 << 20;

struct Datagrams {
    socket: Rc<UdpSocket>,
    peer: SocketAddr,
    /// A server's share of its socket. A client has its own.
    inbox: Option<mpsc::Receiver<Vec<u8>>>,
}

/// One whom a server knows.
struct Sender {
    inbox: mpsc::Sender<Vec<u8>>,
    /// From the hello of its DTLS session.
    random: Option<[u8; 32]>,
}

pub fn to_async(socket: std::net::UdpSocket) -> io::Result<UdpSocket> {
    socket.set_nonblocking(true)?;
    UdpSocket::from_std(socket)
}

pub fn connect(socket: std::net::UdpSocket, peer: SocketAddr) -> io::Result<Wire> {
    SockRef::from(&socket).set_recv_buffer_size(SOCKET_BYTES)?;
    socket.connect(peer)?;
    Ok(Box::new(Datagrams { socket: Rc::new(to_async(socket)?), peer, inbox: None }))
}

/// Yields each new sender, and while it is polled, passes on what the known ones send.
pub fn peers(socket: std::net::UdpSocket) -> io::Result<impl Stream<Item = (SocketAddr, Wire)>> {
    SockRef::from(&socket).set_recv_buffer_size(SOCKET_BYTES)?;
    let (socket, mut buffer) = (Rc::new(to_async(socket)?), vec![0; 1 << 16]);
    let mut known: HashMap<SocketAddr, Sender> = HashMap::new();
    Ok(stream::poll_fn(move |context| {
        loop {
            let mut datagram = ReadBuf::new(&mut buffer);
            let Ok(peer) = ready!(socket.poll_recv_from(context, &mut datagram)) else { continue };
            let random = dtls_client_random(datagram.filled());
            if let Some(sender) = known.get(&peer)
                && !sender.inbox.is_closed()
                && (random.is_none() || random == sender.random)
            {
                // A full inbox loses the datagram, as a full socket would.
                sender.inbox.try_send(datagram.filled().into()).ok();
                continue;
            }
            known.retain(|_, sender| !sender.inbox.is_closed());
            let (sender, inbox) = mpsc::channel(LONGEST_FLIGHT);
            sender.try_send(datagram.filled().into()).ok();
            // This ends an earlier session from the same address.
            known.insert(peer, Sender { inbox: sender, random });
            return Poll::Ready(Some((
                peer,
                Box::new(Datagrams { socket: socket.clone(), peer, inbox: Some(inbox) }) as Wire,
            )));
        }
    }))
}

impl AsyncRead for Datagrams {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        let Some(inbox) = &mut self.inbox else { return self.socket.poll_recv(context, buffer) };
        let datagram = ready!(inbox.poll_recv(context)).unwrap_or_default();
        buffer.put_slice(&datagram[..datagram.len().min(buffer.remaining())]);
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Datagrams {
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        match &self.inbox {
            // Its address now belongs to a new session, which must not get this one's goodbye.
            Some(inbox) if inbox.is_closed() => Poll::Ready(Ok(bytes.len())),
            Some(_) => self.socket.poll_send_to(context, bytes, self.peer),
            None => self.socket.poll_send(context, bytes),
        }
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
