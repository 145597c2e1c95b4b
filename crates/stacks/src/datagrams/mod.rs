//! UDP as a [`Wire`], on which each read and each write is one datagram.

mod records;
mod sessions;

use std::cell::RefCell;
use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, ready};

use futures_util::{Stream, stream};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use crate::supplies::Datagrams;
use crate::wire::Wire;
pub use records::{CONNECTION_ID_BYTES, ConnectionId, dtls_client_random, dtls_connection_id};
use sessions::Sessions;
pub use sessions::{Roaming, Sorting};

/// The headers of IPv4 and UDP.
pub const UDP_OVERHEAD: u32 = 28;
/// Room for any datagram.
pub const DATAGRAM_BYTES: usize = 1 << 16;
/// What a socket needs to hold a flight of some hundred datagrams.
pub const SOCKET_BYTES: usize = 4 << 20;

/// A client's wire, on a socket of its own.
pub fn connect(socket: Rc<dyn Datagrams>, server: SocketAddr) -> io::Result<Wire> {
    socket.reserve(SOCKET_BYTES)?;
    Ok(Box::new(Flow { socket, peer: Peer::Server(server) }))
}

/// A client that has started a session on a server's socket.
pub struct Caller {
    pub address: SocketAddr,
    pub wire: Wire,
    /// If the server has connection ids.
    pub roaming: Option<Roaming>,
}

/// Yields each new caller, and while it is polled, passes on what the known ones send.
pub fn callers(
    socket: Rc<dyn Datagrams>,
    sorting: Sorting,
) -> io::Result<impl Stream<Item = Caller>> {
    socket.reserve(SOCKET_BYTES)?;
    let sessions = Rc::new(RefCell::new(Sessions::new(sorting)));
    let mut buffer = vec![0; DATAGRAM_BYTES];
    Ok(stream::poll_fn(move |context| {
        loop {
            let mut datagram = ReadBuf::new(&mut buffer);
            let Ok(address) = ready!(socket.poll_receive(context, &mut datagram)) else { continue };
            let started = sessions.borrow_mut().pass_on(address, datagram.filled());
            let Some(number) = started else { continue };
            let mut roaming = None;
            if sessions.borrow().has_ids() {
                roaming = Some(Roaming { sessions: sessions.clone(), number });
            }
            let peer = Peer::Client { sessions: sessions.clone(), number };
            let wire = Box::new(Flow { socket: socket.clone(), peer });
            return Poll::Ready(Some(Caller { address, wire, roaming }));
        }
    }))
}

/// The datagrams to and from one peer.
struct Flow {
    socket: Rc<dyn Datagrams>,
    peer: Peer,
}

enum Peer {
    Server(SocketAddr),
    /// One of those that share a server's socket.
    Client {
        sessions: Rc<RefCell<Sessions>>,
        number: u32,
    },
}

impl Drop for Flow {
    fn drop(&mut self) {
        if let Peer::Client { sessions, number } = &self.peer {
            sessions.borrow_mut().end(*number);
        }
    }
}

impl AsyncRead for Flow {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        if let Peer::Client { sessions, number } = &self.peer {
            let datagram = ready!(sessions.borrow_mut().poll_next(*number, context));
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
        let address = match &self.peer {
            Peer::Server(address) => Some(*address),
            Peer::Client { sessions, number } => sessions.borrow().peer(*number),
        };
        match address {
            Some(address) => self.socket.poll_send(context, bytes, address),
            // Its address now belongs to a new session, which must not get this one's goodbye.
            None => Poll::Ready(Ok(bytes.len())),
        }
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
