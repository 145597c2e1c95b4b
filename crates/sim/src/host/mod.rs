//! One machine's sockets, over IPv4 packets.

mod quic;
mod tcp;
mod udp;

use std::cell::{Cell, RefCell};
use std::io;
use std::net::{Ipv4Addr, SocketAddr, SocketAddrV4};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use etherparse::{EtherType, Ethernet2Header, IpNumber, Ipv4HeaderSlice};
use futures_util::future::LocalBoxFuture;
use wiretoll_link::Nanos;
use wiretoll_stacks::{
    Accepted, Binding, Connected, DNS_PORT, Datagrams, Network, QuicSocket, RELAY, Role,
    STREAM_CLIENT_PORT, Trial,
};
use wiretoll_tcp::Settings;

use crate::clock::Time;
use tcp::Tcp;
use udp::{Socket, Udp};

/// A host's place in its network, which may be the inside of a tunnel.
pub struct Interface {
    pub address: Ipv4Addr,
    /// A datagram that needs a longer one is split.
    pub longest_packet: usize,
}

pub struct Host {
    role: Role,
    address: Ipv4Addr,
    /// Its one neighbour, or for the phone the far one.
    gateway: Role,
    /// What [`Binding::Listening`] means, by host.
    listening: Vec<SocketAddrV4>,
    tcp: Rc<RefCell<Tcp>>,
    udp: Udp,
    has_begun_afresh: Cell<bool>,
    /// Its latest socket was for looking up a name.
    has_just_looked_up: Cell<bool>,
}

impl Host {
    pub fn new(
        role: Role,
        trial: &Trial,
        interface: Interface,
        tcp: Settings,
        time: &Time,
        seed: u64,
    ) -> Result<Self> {
        let listening = match role {
            Role::Client => vec![SocketAddrV4::new(interface.address, STREAM_CLIENT_PORT)],
            Role::Phone => vec![ipv4(RELAY)?],
            Role::Server => {
                trial.hosts.iter().map(|host| ipv4(host.address)).collect::<io::Result<_>>()?
            }
        };
        let addresses: Vec<Ipv4Addr> = listening.iter().map(|address| *address.ip()).collect();
        let mut stack = wiretoll_tcp::Host::new(&addresses, tcp, seed)?;
        if role != Role::Client {
            stack.listen(listening[0].port())?;
        }
        let gateway = match role {
            Role::Client | Role::Server if trial.route.relay().is_some() => Role::Phone,
            Role::Client | Role::Phone => Role::Server,
            Role::Server => Role::Client,
        };
        Ok(Self {
            role,
            address: interface.address,
            gateway,
            listening,
            tcp: Rc::new(RefCell::new(Tcp::new(stack, time.clone()))),
            udp: Udp::new(interface.longest_packet, time.clone(), seed),
            has_begun_afresh: Cell::new(false),
            has_just_looked_up: Cell::new(false),
        })
    }

    pub fn receive(&self, packet: &[u8]) {
        match Ipv4HeaderSlice::from_slice(packet).map(|header| header.protocol()) {
            Ok(IpNumber::TCP) => self.tcp.borrow_mut().receive(packet),
            Ok(IpNumber::UDP) => self.udp.receive(packet),
            _ => {}
        }
    }

    /// The next packet that it wants to send.
    pub fn take_packet(&self) -> Option<Vec<u8>> {
        self.udp.take_packet().or_else(|| self.tcp.borrow_mut().take_packet())
    }

    /// The Ethernet frame in which a packet leaves it.
    pub fn frame(&self, packet: &[u8]) -> Vec<u8> {
        let is_for_client = Ipv4HeaderSlice::from_slice(packet)
            .is_ok_and(|header| header.destination_addr() == Role::Client.address());
        let neighbour =
            if self.role == Role::Phone && is_for_client { Role::Client } else { self.gateway };
        let header = Ethernet2Header {
            source: self.role.mac(),
            destination: neighbour.mac(),
            ether_type: EtherType::IPV4,
        };
        [&header.to_bytes()[..], packet].concat()
    }

    pub fn run_timers(&self) {
        self.tcp.borrow_mut().run_timers();
    }

    pub fn next_timer(&self) -> Option<Nanos> {
        self.tcp.borrow().next_timer()
    }

    /// Whether all that it has sent is acknowledged, and it owes no acknowledgement.
    pub fn is_settled(&self) -> bool {
        self.tcp.borrow().is_settled()
    }

    /// Whether, since the last call, it has opened a socket while it had no other. A look-up
    /// and the connection that follows it are one exchange.
    pub fn take_fresh_start(&self) -> bool {
        self.has_begun_afresh.take()
    }

    fn note_opening(&self, is_look_up: bool) {
        let follows_look_up = self.has_just_looked_up.replace(is_look_up);
        if !follows_look_up && !self.tcp.borrow().has_streams() && !self.udp.has_sockets() {
            self.has_begun_afresh.set(true);
        }
    }

    fn bind(&self, binding: Binding) -> Result<Socket> {
        self.note_opening(matches!(binding, Binding::Toward(peer) if peer.port() == DNS_PORT));
        let own = self.address;
        Ok(match binding {
            Binding::Listening { host } => {
                self.udp.bind(*self.listening.get(host as usize).context("not listening")?)?
            }
            Binding::NameServer => self.udp.bind(SocketAddrV4::new(own, DNS_PORT))?,
            Binding::Toward(_) => self.udp.bind_free_port(own)?,
        })
    }
}

impl Network for Host {
    fn connect(
        &self,
        to: SocketAddr,
        keep_alive: Option<Duration>,
    ) -> LocalBoxFuture<'_, Result<Connected>> {
        Box::pin(async move {
            self.note_opening(false);
            Ok(tcp::connect(&self.tcp, ipv4(to)?, keep_alive).await?)
        })
    }

    fn accept(&self) -> LocalBoxFuture<'_, Result<Accepted>> {
        Box::pin(async { Ok(tcp::accept(&self.tcp).await) })
    }

    fn datagrams(&self, binding: Binding) -> Result<Rc<dyn Datagrams>> {
        Ok(Rc::new(self.bind(binding)?))
    }

    fn quic_socket(&self, binding: Binding) -> Result<Arc<dyn QuicSocket>> {
        Ok(Arc::new(self.bind(binding)?))
    }
}

fn ipv4(address: SocketAddr) -> io::Result<SocketAddrV4> {
    match address {
        SocketAddr::V4(address) => Ok(address),
        SocketAddr::V6(_) => Err(io::Error::other("the simulated lab has only IPv4")),
    }
}
