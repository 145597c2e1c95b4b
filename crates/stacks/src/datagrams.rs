//! UDP as a [`Wire`], on which each read and each write is one datagram.

use std::collections::HashMap;
use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, ready};

use futures_util::{Stream, stream};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::sync::mpsc;

use crate::supplies::Datagrams;
use crate::wire::Wire;

/// The headers of IPv4 and UDP.
pub const UDP_OVERHEAD: u32 = 28;
/// Room for any datagram.
pub const DATAGRAM_BYTES: usize = 1 << 16;
/// In datagrams. A long chain of post-quantum certificates on a small MTU takes some hundreds.
const LONGEST_FLIGHT: usize = 1024;
/// What a socket needs to hold such a flight.
pub const SOCKET_BYTES: usize = 4 << 20;

/// A client's wire, on a socket of its own.
pub fn connect(socket: Rc<dyn Datagrams>, server: SocketAddr) -> io::Result<Wire> {
    socket.reserve(SOCKET_BYTES)?;
    Ok(Box::new(Flow { socket, peer: server, inbox: None }))
}

/// A new sender to a server's socket.
pub struct Caller {
    pub address: SocketAddr,
    pub wire: Wire,
}

/// Yields each new sender, and while it is polled, passes on what the known ones send.
pub fn callers(socket: Rc<dyn Datagrams>) -> io::Result<impl Stream<Item = Caller>> {
    socket.reserve(SOCKET_BYTES)?;
    let mut sorter = Sorter { socket, known: HashMap::new() };
    let mut buffer = vec![0; DATAGRAM_BYTES];
    Ok(stream::poll_fn(move |context| {
        loop {
            let mut datagram = ReadBuf::new(&mut buffer);
            if let Ok(sender) = ready!(sorter.socket.poll_receive(context, &mut datagram))
                && let Some(caller) = sorter.pass_on(sender, datagram.filled())
            {
                return Poll::Ready(Some(caller));
            }
        }
    }))
}

/// The random of a DTLS ClientHello. A new one from a known address means that the client has
/// started again (RFC 6347, 4.2.8).
pub fn dtls_client_random(datagram: &[u8]) -> Option<[u8; 32]> {
    const HANDSHAKE: u8 = 22;
    const CLIENT_HELLO: u8 = 1;
    const RECORD_HEADER_LEN: usize = 13;
    let (record, message) = datagram.split_at_checked(RECORD_HEADER_LEN)?;
    // The epoch and the fragment's offset are 0.
    match (record, message) {
        (
            [HANDSHAKE, _, _, 0, 0, ..],
            [CLIENT_HELLO, _, _, _, _, _, 0, 0, 0, _, _, _, _, _, random @ ..],
        ) => random.first_chunk().copied(),
        _ => None,
    }
}

/// Shares a server's socket among its clients.
struct Sorter {
    socket: Rc<dyn Datagrams>,
    known: HashMap<SocketAddr, Known>,
}

struct Known {
    inbox: mpsc::Sender<Vec<u8>>,
    /// From the hello of its DTLS session.
    random: Option<[u8; 32]>,
}

impl Sorter {
    /// Returns the sender if it is new.
    fn pass_on(&mut self, sender: SocketAddr, datagram: &[u8]) -> Option<Caller> {
        let random = dtls_client_random(datagram);
        if let Some(known) = self.known.get(&sender)
            && !known.inbox.is_closed()
            && (random.is_none() || random == known.random)
        {
            // A full inbox loses the datagram, as a full socket would.
            known.inbox.try_send(datagram.into()).ok();
            return None;
        }
        self.known.retain(|_, known| !known.inbox.is_closed());
        let (inbox, receiver) = mpsc::channel(LONGEST_FLIGHT);
        inbox.try_send(datagram.into()).ok();
        // This ends an earlier session from the same address.
        self.known.insert(sender, Known { inbox, random });
        let flow = Flow { socket: self.socket.clone(), peer: sender, inbox: Some(receiver) };
        Some(Caller { address: sender, wire: Box::new(flow) })
    }
}

/// The datagrams to and from one peer.
struct Flow {
    socket: Rc<dyn Datagrams>,
    peer: SocketAddr,
    /// A server's share of its socket. A client has its own.
    inbox: Option<mpsc::Receiver<Vec<u8>>>,
}

impl AsyncRead for Flow {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        if let Some(inbox) = &mut self.inbox {
            let datagram = ready!(inbox.poll_recv(context)).unwrap_or_default();
            buffer.put_slice(&datagram[..datagram.len().min(buffer.remaining())]);
        } else {
            ready!(self.socket.poll_receive(context, buffer))?;
        }
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Flow {
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        if self.inbox.as_ref().is_some_and(mpsc::Receiver::is_closed) {
            // Its address now belongs to a new session, which must not get this one's goodbye.
            return Poll::Ready(Ok(bytes.len()));
        }
        self.socket.poll_send(context, bytes, self.peer)
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
