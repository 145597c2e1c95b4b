//! A host's UDP sockets. They are `Send` and `Sync` only because quinn asks that.

use std::collections::{BTreeMap, VecDeque};
use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, SocketAddr, SocketAddrV4};
use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker, ready};

use tokio::io::ReadBuf;
use wiretoll_stacks::Datagrams;

use crate::clock::Time;
use crate::ip::{Datagram, Reassembler};

const FREE_PORTS: RangeInclusive<u16> = 32_768..=u16::MAX;
/// Linux's `rmem_default`.
const DEFAULT_ROOM_BYTES: usize = 212_992;

/// Clones share it.
#[derive(Clone, Debug)]
pub struct Udp {
    state: Arc<Mutex<State>>,
    time: Time,
}

#[derive(Debug)]
struct State {
    mtu: usize,
    inboxes: BTreeMap<SocketAddrV4, Inbox>,
    outgoing: VecDeque<Vec<u8>>,
    reassembler: Reassembler,
    /// Ports are taken in turn, so that a capture meets one again as late as can be.
    ports_taken: u64,
    last_packet_id: u16,
}

#[derive(Debug)]
struct Inbox {
    datagrams: VecDeque<Datagram>,
    bytes: usize,
    room_bytes: usize,
    reader: Option<Waker>,
}

impl Udp {
    /// The seed decides the first free port.
    pub fn new(mtu: usize, time: Time, seed: u64) -> Self {
        let state = State {
            mtu,
            inboxes: BTreeMap::new(),
            outgoing: VecDeque::new(),
            reassembler: Reassembler::default(),
            ports_taken: seed % FREE_PORTS.len() as u64,
            last_packet_id: 0,
        };
        Self { state: Arc::new(Mutex::new(state)), time }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn bind(&self, address: SocketAddrV4) -> io::Result<Socket> {
        let mut state = self.state();
        if state.inboxes.contains_key(&address) {
            return Err(ErrorKind::AddrInUse.into());
        }
        let datagrams = VecDeque::new();
        let inbox = Inbox { datagrams, bytes: 0, room_bytes: DEFAULT_ROOM_BYTES, reader: None };
        state.inboxes.insert(address, inbox);
        Ok(Socket { udp: self.clone(), address })
    }

    pub fn bind_free_port(&self, address: Ipv4Addr) -> io::Result<Socket> {
        for _ in FREE_PORTS {
            let port = self.state().next_port();
            if let Ok(socket) = self.bind(SocketAddrV4::new(address, port)) {
                return Ok(socket);
            }
        }
        Err(ErrorKind::AddrInUse.into())
    }

    pub fn has_sockets(&self) -> bool {
        !self.state().inboxes.is_empty()
    }

    /// A datagram for a closed port or a full socket is dropped without a word.
    pub fn receive(&self, packet: &[u8]) {
        let mut state = self.state();
        let Some(whole) = state.reassembler.take(self.time.now(), packet) else { return };
        let Some(datagram) = Datagram::of(&whole) else { return };
        let Some(inbox) = state.inboxes.get_mut(&datagram.to) else { return };
        if inbox.bytes >= inbox.room_bytes {
            return;
        }
        inbox.bytes += datagram.payload.len();
        inbox.datagrams.push_back(datagram);
        if let Some(reader) = inbox.reader.take() {
            reader.wake();
        }
    }

    pub fn take_packet(&self) -> Option<Vec<u8>> {
        self.state().outgoing.pop_front()
    }
}

impl State {
    fn next_port(&mut self) -> u16 {
        self.ports_taken += 1;
        FREE_PORTS.start() + (self.ports_taken % FREE_PORTS.len() as u64) as u16
    }
}

#[derive(Debug)]
pub struct Socket {
    udp: Udp,
    pub address: SocketAddrV4,
}

impl Socket {
    pub fn send(&self, payload: &[u8], to: SocketAddr) -> io::Result<()> {
        let SocketAddr::V4(to) = to else { return Err(ErrorKind::NetworkUnreachable.into()) };
        let datagram = Datagram { from: self.address, to, payload: payload.into() };
        let mut state = self.udp.state();
        state.last_packet_id = state.last_packet_id.wrapping_add(1);
        let packets = datagram.packet()?.fragments(state.last_packet_id, state.mtu)?;
        state.outgoing.extend(packets);
        Ok(())
    }

    /// Ready once `look` finds a datagram in the inbox.
    fn poll_inbox<T>(
        &self,
        context: &Context,
        look: impl FnOnce(&mut Inbox) -> Option<T>,
    ) -> Poll<T> {
        let mut state = self.udp.state();
        let Some(inbox) = state.inboxes.get_mut(&self.address) else { return Poll::Pending };
        match look(inbox) {
            Some(found) => Poll::Ready(found),
            None => {
                inbox.reader = Some(context.waker().clone());
                Poll::Pending
            }
        }
    }
}

impl Datagrams for Socket {
    fn local_port(&self) -> io::Result<u16> {
        Ok(self.address.port())
    }

    fn reserve(&self, bytes: usize) -> io::Result<()> {
        if let Some(inbox) = self.udp.state().inboxes.get_mut(&self.address) {
            inbox.room_bytes = bytes;
        }
        Ok(())
    }

    fn poll_send(&self, _: &mut Context, bytes: &[u8], to: SocketAddr) -> Poll<io::Result<usize>> {
        Poll::Ready(self.send(bytes, to).map(|()| bytes.len()))
    }

    fn poll_receive(
        &self,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<SocketAddr>> {
        let datagram = ready!(self.poll_inbox(context, |inbox| {
            let datagram = inbox.datagrams.pop_front()?;
            inbox.bytes -= datagram.payload.len();
            Some(datagram)
        }));
        buffer.put_slice(&datagram.payload[..datagram.payload.len().min(buffer.remaining())]);
        Poll::Ready(Ok(datagram.from.into()))
    }

    fn poll_peek(&self, context: &mut Context) -> Poll<io::Result<SocketAddr>> {
        self.poll_inbox(context, |inbox| Some(Ok(inbox.datagrams.front()?.from.into())))
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        let inbox = self.udp.state().inboxes.remove(&self.address);
        // Its waker may hold the last of a task that has a socket too, so the lock is free by now.
        drop(inbox);
    }
}
