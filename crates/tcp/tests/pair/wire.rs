//! A client and a server, joined by a delay, and a record of what passes.

use std::collections::VecDeque;
use std::io;
use std::net::{Ipv4Addr, SocketAddrV4};
use std::time::Duration;

use smoltcp::wire::{Ipv4Packet, TcpPacket};
use wiretoll_tcp::{Host, Settings, SocketId};

pub const MS: i64 = 1_000_000;
pub const SECOND: i64 = 1000 * MS;
pub const CLIENT: Ipv4Addr = Ipv4Addr::new(10, 0, 0, 1);
pub const SERVER: SocketAddrV4 = SocketAddrV4::new(Ipv4Addr::new(10, 0, 0, 2), 443);

#[derive(Clone, PartialEq, Debug)]
pub struct Seen {
    pub at: i64,
    pub is_up: bool,
    pub packet: Vec<u8>,
}

impl Seen {
    pub fn tcp(&self) -> TcpPacket<&[u8]> {
        TcpPacket::new_checked(Ipv4Packet::new_checked(&self.packet[..]).unwrap().payload())
            .unwrap()
    }

    pub fn data_len(&self) -> usize {
        self.tcp().payload().len()
    }
}

pub struct Wire {
    pub now: i64,
    pub client: Host,
    pub server: Host,
    pub seen: Vec<Seen>,
    pub loses: Box<dyn FnMut(&Seen) -> bool>,
    pub delay: i64,
    /// With the times of their arrival.
    travelling: VecDeque<Seen>,
}

impl Wire {
    pub fn new(client: Settings, server: Settings, round_trip: i64) -> Self {
        let mut server = Host::new(&[*SERVER.ip()], server, 2).unwrap();
        server.listen(SERVER.port()).unwrap();
        Self {
            now: 0,
            client: Host::new(&[CLIENT], client, 1).unwrap(),
            server,
            seen: Vec::new(),
            loses: Box::new(|_| false),
            delay: round_trip / 2,
            travelling: VecDeque::new(),
        }
    }

    pub fn linux(round_trip: i64) -> Self {
        Self::new(Settings::linux(1500), Settings::linux(1500), round_trip)
    }

    fn collect(&mut self) {
        for (host, is_up) in [(&mut self.client, true), (&mut self.server, false)] {
            while let Some(packet) = host.take_packet() {
                let seen = Seen { at: self.now, is_up, packet };
                if !(self.loses)(&seen) {
                    self.travelling.push_back(Seen { at: self.now + self.delay, ..seen.clone() });
                }
                self.seen.push(seen);
            }
        }
    }

    /// Lets one thing happen, if there is one by `limit`.
    pub fn step(&mut self, limit: i64) -> bool {
        self.collect();
        let arrival = self.travelling.front().map(|seen| seen.at);
        let times = [arrival, self.client.next_timer(), self.server.next_timer()];
        let Some(next) = times.into_iter().flatten().min().filter(|next| *next <= limit) else {
            return false;
        };
        self.now = self.now.max(next);
        if arrival == Some(next) {
            let seen = self.travelling.pop_front().unwrap();
            let host = if seen.is_up { &mut self.server } else { &mut self.client };
            host.receive(self.now, &seen.packet);
        } else {
            self.client.run_timers(self.now);
            self.server.run_timers(self.now);
        }
        self.collect();
        true
    }

    pub fn wait(&mut self, span: i64) {
        let end = self.now + span;
        while self.step(end) {}
        self.now = end;
    }

    /// The client's socket and the server's.
    pub fn connect(&mut self, keep_alive: Option<Duration>) -> (SocketId, SocketId) {
        let client = self.client.connect(self.now, SERVER, keep_alive).unwrap();
        loop {
            if let Some(server) = self.server.accept() {
                return (client, server);
            }
            assert!(self.step(i64::MAX), "no connection was made");
        }
    }

    /// The server sends so many bytes and closes. The client checks each, and closes too.
    pub fn download(&mut self, (client, server): (SocketId, SocketId), size: usize) {
        let data: Vec<u8> = (0..size).map(|index| (index % 251) as u8).collect();
        let mut written = 0;
        let mut read = 0;
        let mut buffer = [0; 4096];
        loop {
            if written < size {
                written += unless_blocked(self.server.write(self.now, server, &data[written..]))
                    .unwrap_or(0);
                if written == size {
                    self.server.close(self.now, server);
                }
            }
            while let Some(len) = unless_blocked(self.client.read(self.now, client, &mut buffer)) {
                if len == 0 {
                    assert_eq!(read, size);
                    return self.client.close(self.now, client);
                }
                assert!(buffer[..len] == data[read..read + len]);
                read += len;
            }
            assert!(self.step(i64::MAX), "stuck after {read} bytes");
        }
    }

    pub fn sent(&self, is_up: bool) -> impl Iterator<Item = &Seen> {
        self.seen.iter().filter(move |seen| seen.is_up == is_up)
    }

    /// How many of the server's data segments left at each time at which any did.
    pub fn flights(&self) -> Vec<usize> {
        let data = self.sent(false).filter(|seen| seen.data_len() > 0);
        let times: Vec<i64> = data.map(|seen| seen.at).collect();
        times.chunk_by(|one, next| one == next).map(<[i64]>::len).collect()
    }
}

pub fn unless_blocked(result: io::Result<usize>) -> Option<usize> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => None,
        other => Some(other.unwrap()),
    }
}
