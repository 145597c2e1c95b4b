//! A server's sessions on one socket, and how a datagram finds its own.

use std::cell::RefCell;
use std::collections::{HashMap, VecDeque};
use std::net::SocketAddr;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use super::records::{ConnectionId, dtls_client_random, dtls_connection_id};

/// In datagrams. A long chain of post-quantum certificates on a small MTU takes some hundreds.
const LONGEST_FLIGHT: usize = 1024;

/// What starts a session, and what it is known by.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sorting {
    /// Any datagram from a new address starts one.
    Plain,
    /// Only a ClientHello starts one.
    Dtls,
    /// And a record with an id finds it from any address. Ids count up from `first`.
    DtlsWithIds { first: u32 },
}

struct Session {
    /// Where its answers go.
    peer: SocketAddr,
    /// Who sent the datagram that it read last.
    latest_sender: SocketAddr,
    /// From the hello of its DTLS session.
    random: Option<[u8; 32]>,
    inbox: VecDeque<Received>,
    reader: Option<Waker>,
}

struct Received {
    sender: SocketAddr,
    datagram: Vec<u8>,
}

pub struct Sessions {
    sorting: Sorting,
    /// Every session has a number. With connection ids, that is its id.
    by_number: HashMap<u32, Session>,
    by_address: HashMap<SocketAddr, u32>,
    next_number: u32,
}

impl Sessions {
    pub fn new(sorting: Sorting) -> Self {
        let next_number = if let Sorting::DtlsWithIds { first } = sorting { first } else { 0 };
        Self { sorting, by_number: HashMap::new(), by_address: HashMap::new(), next_number }
    }

    pub fn has_ids(&self) -> bool {
        matches!(self.sorting, Sorting::DtlsWithIds { .. })
    }

    /// Returns the number of the session that the datagram starts, if it does.
    pub fn pass_on(&mut self, sender: SocketAddr, datagram: &[u8]) -> Option<u32> {
        // A read of no bytes would stand for the session's end.
        if datagram.is_empty() {
            return None;
        }
        if self.has_ids()
            && let Some(id) = dtls_connection_id(datagram)
        {
            self.deliver(u32::from_be_bytes(id), sender, datagram);
            return None;
        }
        let is_plain = self.sorting == Sorting::Plain;
        let random = if is_plain { None } else { dtls_client_random(datagram) };
        if let Some(&number) = self.by_address.get(&sender) {
            if random.is_none() || random == self.by_number[&number].random {
                self.deliver(number, sender, datagram);
                return None;
            }
            self.end(number);
        }
        if !is_plain && random.is_none() {
            return None;
        }
        let number = self.open(sender, random);
        self.deliver(number, sender, datagram);
        Some(number)
    }

    fn open(&mut self, peer: SocketAddr, random: Option<[u8; 32]>) -> u32 {
        while self.by_number.contains_key(&self.next_number) {
            self.next_number = self.next_number.wrapping_add(1);
        }
        let number = self.next_number;
        self.next_number = number.wrapping_add(1);
        let inbox = VecDeque::new();
        let session = Session { peer, latest_sender: peer, random, inbox, reader: None };
        self.by_number.insert(number, session);
        self.by_address.insert(peer, number);
        number
    }

    fn deliver(&mut self, number: u32, sender: SocketAddr, datagram: &[u8]) {
        let Some(session) = self.by_number.get_mut(&number) else { return };
        // A full inbox loses the datagram, as a full socket would.
        if session.inbox.len() < LONGEST_FLIGHT {
            session.inbox.push_back(Received { sender, datagram: datagram.into() });
        }
        if let Some(reader) = session.reader.take() {
            reader.wake();
        }
    }

    /// Empty once the session has ended.
    pub fn poll_next(&mut self, number: u32, context: &mut Context) -> Poll<Vec<u8>> {
        let Some(session) = self.by_number.get_mut(&number) else { return Poll::Ready(Vec::new()) };
        let Some(received) = session.inbox.pop_front() else {
            session.reader = Some(context.waker().clone());
            return Poll::Pending;
        };
        session.latest_sender = received.sender;
        Poll::Ready(received.datagram)
    }

    /// `None` once the session has ended.
    pub fn peer(&self, number: u32) -> Option<SocketAddr> {
        Some(self.by_number.get(&number)?.peer)
    }

    pub fn end(&mut self, number: u32) {
        let Some(session) = self.by_number.remove(&number) else { return };
        self.release(session.peer, number);
        if let Some(reader) = session.reader {
            reader.wake();
        }
    }

    fn follow(&mut self, number: u32) {
        let Some(session) = self.by_number.get_mut(&number) else { return };
        let new = session.latest_sender;
        let old = std::mem::replace(&mut session.peer, new);
        self.release(old, number);
        self.by_address.entry(new).or_insert(number);
    }

    /// The address may be another session's, since a NAT hands its ports out again.
    fn release(&mut self, address: SocketAddr, number: u32) {
        if self.by_address.get(&address) == Some(&number) {
            self.by_address.remove(&address);
        }
    }
}

/// With this a server's DTLS gives a session its connection id, and follows the client about.
pub struct Roaming {
    pub(super) sessions: Rc<RefCell<Sessions>>,
    pub(super) number: u32,
}

impl Roaming {
    pub fn id(&self) -> ConnectionId {
        self.number.to_be_bytes()
    }

    /// Sends from now on to where the datagram that was read last came from.
    pub fn follow_latest_datagram(&self) {
        self.sessions.borrow_mut().follow(self.number);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn port(port: u16) -> SocketAddr {
        ([192, 0, 2, 1], port).into()
    }

    /// A record's header, and a ClientHello up to its random (RFC 6347, 4.1 and 4.2.2).
    fn hello(random: u8) -> Vec<u8> {
        let record = [22, 254, 253, 0, 0, 0, 0, 0, 0, 0, 0, 0, 46];
        let message = [1, 0, 0, 34, 0, 0, 0, 0, 0, 0, 0, 34, 254, 253];
        [&record[..], &message, &[random; 32]].concat()
    }

    #[test]
    fn only_a_hello_starts_a_dtls_session_and_an_ended_one_leaves_nothing() {
        let data = [23, 254, 253, 0, 1, 0, 0, 0, 0, 0, 1, 0, 1, 0];
        let mut sessions = Sessions::new(Sorting::Dtls);
        assert_eq!(sessions.pass_on(port(1), &data), None);
        let first = sessions.pass_on(port(1), &hello(1)).unwrap();
        assert_eq!(sessions.pass_on(port(1), &hello(1)), None);
        assert_eq!(sessions.pass_on(port(2), &data), None);
        let second = sessions.pass_on(port(1), &hello(2)).unwrap();
        assert_eq!(sessions.peer(first), None);
        sessions.end(first);
        assert_eq!(sessions.peer(second), Some(port(1)));
        sessions.end(second);
        assert!(sessions.by_number.is_empty() && sessions.by_address.is_empty());
    }

    #[test]
    fn a_port_that_a_session_has_left_is_free_for_another() {
        let with_id = [25, 254, 253, 0, 1, 0, 0, 0, 0, 0, 1, 0, 0, 0, 7, 0, 1, 0];
        let mut sessions = Sessions::new(Sorting::DtlsWithIds { first: 7 });
        assert_eq!(sessions.pass_on(port(1), &hello(1)), Some(7));
        assert_eq!(sessions.pass_on(port(2), &with_id), None);
        let context = &mut Context::from_waker(Waker::noop());
        assert_eq!(sessions.poll_next(7, context), Poll::Ready(hello(1)));
        assert_eq!(sessions.poll_next(7, context), Poll::Ready(with_id.into()));
        assert_eq!(sessions.peer(7), Some(port(1)));
        sessions.follow(7);
        assert_eq!(sessions.pass_on(port(1), &hello(2)), Some(8));
        assert_eq!([sessions.peer(7), sessions.peer(8)], [Some(port(2)), Some(port(1))]);
    }
}
