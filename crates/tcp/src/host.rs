//! One machine's connections: which one a packet is for, and whose timer is next.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, SocketAddrV4};
use std::ops::Range;
use std::time::Duration;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::connection::{Connection, Seeds};
use crate::lwip;
use crate::packet::{self, Ends, Segment};
use crate::settings::Settings;
use crate::time::{MILLISECOND, Nanos, nanos};

/// Within Linux's range for outgoing connections.
const PORTS: Range<u16> = 32_769..61_000;

/// Never used twice by one host.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct SocketId(u64);

/// Times are nanoseconds, and never go back. A socket may be used until it is closed.
pub struct Host {
    addresses: Vec<Ipv4Addr>,
    settings: Settings,
    random: ChaCha8Rng,
    listening: Vec<u16>,
    next_port: u16,
    next_id: u64,
    sockets: HashMap<SocketId, Box<Socket>>,
    by_ends: HashMap<Ends, SocketId>,
    timers: BTreeSet<(Nanos, SocketId)>,
    unsettled: BTreeSet<SocketId>,
    changed: BTreeSet<SocketId>,
    to_accept: VecDeque<SocketId>,
    packets: VecDeque<Vec<u8>>,
}

struct Socket {
    connection: Connection,
    /// Its entry in `timers`.
    timer: Option<Nanos>,
    /// A listener's connection is not, until its handshake is done.
    is_known_to_user: bool,
}

impl Host {
    /// Connections start from the first address.
    pub fn new(addresses: &[Ipv4Addr], settings: Settings, seed: u64) -> io::Result<Self> {
        settings.check()?;
        if addresses.is_empty() {
            return Err(io::Error::new(ErrorKind::InvalidInput, "a host needs an address"));
        }
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        Ok(Self {
            addresses: addresses.to_vec(),
            settings,
            next_port: random.random_range(PORTS),
            random,
            listening: Vec::new(),
            next_id: 0,
            sockets: HashMap::new(),
            by_ends: HashMap::new(),
            timers: BTreeSet::new(),
            unsettled: BTreeSet::new(),
            changed: BTreeSet::new(),
            to_accept: VecDeque::new(),
            packets: VecDeque::new(),
        })
    }

    pub fn listen(&mut self, port: u16) -> io::Result<()> {
        if self.listening.contains(&port) {
            return Err(ErrorKind::AddrInUse.into());
        }
        self.listening.push(port);
        Ok(())
    }

    pub fn accept(&mut self) -> Option<SocketId> {
        self.to_accept.pop_front()
    }

    /// `keep_alive` is the silence before a probe, and between probes.
    pub fn connect(
        &mut self,
        now: i64,
        to: SocketAddrV4,
        keep_alive: Option<Duration>,
    ) -> io::Result<SocketId> {
        let keep_alive = keep_alive.map(nanos);
        if keep_alive.is_some_and(|period| period < MILLISECOND) {
            return Err(io::Error::new(ErrorKind::InvalidInput, "keep_alive must be 1 ms or more"));
        }
        let ends = self.free_ends(now, to)?;
        let seeds = self.seeds();
        Ok(self.add(Connection::connect(now, ends, self.settings, &seeds, keep_alive), true))
    }

    /// An error once it has been refused, reset or has timed out.
    pub fn is_connected(&self, id: SocketId) -> io::Result<bool> {
        self.sockets.get(&id).ok_or(ErrorKind::NotConnected)?.connection.is_connected()
    }

    pub fn local(&self, id: SocketId) -> SocketAddrV4 {
        self.sockets[&id].connection.ends.local
    }

    pub fn peer(&self, id: SocketId) -> SocketAddrV4 {
        self.sockets[&id].connection.ends.peer
    }

    /// `WouldBlock` while there is nothing, and 0 at the end.
    pub fn read(&mut self, now: i64, id: SocketId, buffer: &mut [u8]) -> io::Result<usize> {
        self.with(id, |connection| connection.read(now, buffer)).ok_or(ErrorKind::NotConnected)?
    }

    /// `WouldBlock` while the buffer is full. What the windows allow is sent at once.
    pub fn write(&mut self, now: i64, id: SocketId, bytes: &[u8]) -> io::Result<usize> {
        self.with(id, |connection| connection.write(now, bytes)).ok_or(ErrorKind::NotConnected)?
    }

    /// Sends a FIN after what is queued.
    pub fn shut_down(&mut self, now: i64, id: SocketId) {
        self.with(id, |connection| connection.shut_down(now));
    }

    /// The user lets go, and the connection finishes on its own.
    pub fn close(&mut self, now: i64, id: SocketId) {
        self.changed.remove(&id);
        self.with(id, |connection| connection.close(now));
    }

    /// Takes an IPv4 packet. One that is not TCP for this host is dropped.
    pub fn receive(&mut self, now: i64, packet: &[u8]) {
        let Some(segment) = Segment::parse(packet) else { return };
        let ends = segment.ends;
        if !self.addresses.contains(ends.local.ip()) {
            return;
        }
        let is_welcome = segment.asks_to_connect() && self.listening.contains(&ends.local.port());
        if is_welcome && self.claim(now, ends) {
            let seeds = self.seeds();
            self.add(Connection::answer(now, &segment, self.settings, &seeds), false);
        } else if let Some(&id) = self.by_ends.get(&ends) {
            self.with(id, |connection| connection.receive(now, &segment));
            self.note_change(id);
        } else {
            for reset in lwip::refuse(segment.bytes) {
                self.packets.push_back(packet::finish(&reset, ends, 0, 0, &[]));
            }
        }
    }

    pub fn take_packet(&mut self) -> Option<Vec<u8>> {
        self.packets.pop_front()
    }

    pub fn next_timer(&self) -> Option<i64> {
        self.timers.first().map(|(at, _)| *at)
    }

    pub fn run_timers(&mut self, now: i64) {
        while let Some(&(at, id)) = self.timers.first()
            && at <= now
        {
            self.with(id, |connection| connection.run_timers(now));
            self.note_change(id);
        }
    }

    /// The sockets that may have become readable, writable or connected, or have failed.
    pub fn take_changed(&mut self) -> Vec<SocketId> {
        std::mem::take(&mut self.changed).into_iter().collect()
    }

    /// Nothing is unacknowledged, and no ACK is owed.
    pub fn is_settled(&self) -> bool {
        self.unsettled.is_empty()
    }

    fn seeds(&mut self) -> Seeds {
        Seeds {
            first_number: self.random.random(),
            clock_start: self.random.random(),
            first_packet_id: self.random.random(),
        }
    }

    /// Ports are taken in turn, so that each rests for as long as it can.
    fn free_ends(&mut self, now: Nanos, peer: SocketAddrV4) -> io::Result<Ends> {
        for _ in PORTS {
            let port = self.next_port;
            self.next_port = if port + 1 == PORTS.end { PORTS.start } else { port + 1 };
            let ends = Ends { local: SocketAddrV4::new(self.addresses[0], port), peer };
            if !self.listening.contains(&port) && self.claim(now, ends) {
                return Ok(ends);
            }
        }
        Err(io::Error::new(ErrorKind::AddrNotAvailable, "every port is in use"))
    }

    /// Whether a new connection may have these ends. One that only lingers gives them up.
    fn claim(&mut self, now: Nanos, ends: Ends) -> bool {
        if let Some(&id) = self.by_ends.get(&ends)
            && self.sockets[&id].connection.is_lingering()
        {
            self.with(id, |connection| connection.abort(now, None, false));
        }
        !self.by_ends.contains_key(&ends)
    }

    fn add(&mut self, connection: Connection, is_known_to_user: bool) -> SocketId {
        let id = SocketId(self.next_id);
        self.next_id += 1;
        self.by_ends.insert(connection.ends, id);
        self.sockets.insert(id, Box::new(Socket { connection, timer: None, is_known_to_user }));
        self.with(id, |_| ());
        id
    }

    fn note_change(&mut self, id: SocketId) {
        let Some(socket) = self.sockets.get(&id) else { return };
        if socket.is_known_to_user && !socket.connection.is_released {
            self.changed.insert(id);
        }
    }

    /// Acts on a connection, and then brings the host's books up to date with it.
    fn with<T>(&mut self, id: SocketId, act: impl FnOnce(&mut Connection) -> T) -> Option<T> {
        let socket = self.sockets.get_mut(&id)?;
        let connection = &mut socket.connection;
        let result = act(connection);
        self.packets.extend(std::mem::take(&mut connection.packets));
        let timer = connection.next_timer();
        if timer != socket.timer {
            if let Some(at) = std::mem::replace(&mut socket.timer, timer) {
                self.timers.remove(&(at, id));
            }
            self.timers.extend(timer.map(|at| (at, id)));
        }
        if connection.is_settled() {
            self.unsettled.remove(&id);
        } else {
            self.unsettled.insert(id);
        }
        if !socket.is_known_to_user && matches!(connection.is_connected(), Ok(true)) {
            socket.is_known_to_user = true;
            self.to_accept.push_back(id);
        }
        if connection.is_over() {
            if self.by_ends.get(&connection.ends) == Some(&id) {
                self.by_ends.remove(&connection.ends);
            }
            if connection.is_released || !socket.is_known_to_user {
                self.sockets.remove(&id);
            }
        }
        Some(result)
    }
}
