//! ESP with standing keys (RFC 4303), bare or in UDP (RFC 3948).

mod suite;

use std::net::SocketAddrV4;

use anyhow::Result;
use etherparse::{IpNumber, Ipv4Header, SlicedPacket, TransportSlice, UdpHeader};
use wiretoll_device::{Cipher, Job};
use wiretoll_link::Nanos;
use wiretoll_phases::{CipherSuite, PerSide, Side};
use wiretoll_stacks::{ADDRESSES, Random};
use wiretoll_study::{Ipsec, Mode};

use super::addresses::{NAT_PORT, SPIS};
use super::protocol::Protocol;
use super::worker::Worker;
use crate::ip::{Datagram, LONGEST_PACKET, Packet};
use crate::order::EspKeys;
use crate::seeded::Seeded;
use suite::{Keyed, Sizes};

const ESP: IpNumber = IpNumber::ENCAPSULATING_SECURITY_PAYLOAD;
/// The SPI and the sequence number.
const HEADER_LEN: usize = 8;
/// The padding's length and the next header.
const TRAILER_LEN: usize = 2;
/// RFC 3948, 2.3.
const NAT_KEEP_ALIVE: [u8; 1] = [0xff];

pub fn draw_keys(ipsec: &Ipsec) -> EspKeys {
    let proposal = ipsec.esp.proposal;
    let draw = |len: usize| {
        let mut key = vec![0; len];
        Seeded.fill(&mut key);
        key
    };
    EspKeys {
        cipher: draw(proposal.cipher.key_len),
        integrity: draw(proposal.integrity.map_or(0, |hash| hash.key_len)),
    }
}

pub fn inner_mtu(ipsec: &Ipsec, link_mtu: u32) -> u32 {
    let Sizes { iv, alignment, icv } = Sizes::of(ipsec.esp.proposal);
    let udp_header = if ipsec.udp_encap { UdpHeader::LEN } else { 0 };
    let around = Ipv4Header::MIN_LEN + udp_header + HEADER_LEN + iv + icv;
    let padded = (link_mtu as usize).saturating_sub(around) / alignment * alignment;
    let shared_header = if ipsec.mode == Mode::Tunnel { 0 } else { Ipv4Header::MIN_LEN };
    (padded.saturating_sub(TRAILER_LEN) + shared_header) as u32
}

pub struct Esp {
    side: Side,
    is_tunnel_mode: bool,
    is_in_udp: bool,
    /// By sender.
    keyed: PerSide<Keyed>,
    peer: SocketAddrV4,
    packets_sent: u64,
    newest_received: u32,
    last_sent: Option<Nanos>,
}

impl Esp {
    pub fn new(ipsec: &Ipsec, keys: &PerSide<EspKeys>, side: Side) -> Result<Self> {
        let keyed = |sender: Side| Keyed::new(ipsec.esp.proposal, &keys[sender]);
        Ok(Self {
            side,
            is_tunnel_mode: ipsec.mode == Mode::Tunnel,
            is_in_udp: ipsec.udp_encap,
            keyed: PerSide { client: keyed(Side::Client)?, server: keyed(Side::Server)? },
            peer: SocketAddrV4::new(ADDRESSES[side.other()], NAT_PORT),
            packets_sent: 0,
            newest_received: 0,
            last_sent: None,
        })
    }

    fn seal(&mut self, packet: &[u8]) -> Option<Vec<u8>> {
        let (header, payload) = Ipv4Header::from_slice(packet).ok()?;
        let (next_header, protected) =
            if self.is_tunnel_mode { (IpNumber::IPV4, packet) } else { (header.protocol, payload) };
        let keyed = &self.keyed[self.side];
        let unpadded_len = protected.len() + TRAILER_LEN;
        let padding = (unpadded_len.next_multiple_of(keyed.sizes.alignment) - unpadded_len) as u8;
        let mut padded = protected.to_vec();
        padded.extend(1..=padding);
        padded.extend([padding, next_header.0]);

        self.packets_sent += 1;
        let sequence = self.packets_sent as u32;
        let header = [SPIS[self.side].to_be_bytes(), sequence.to_be_bytes()];
        keyed.seal(header.as_flattened(), self.packets_sent, &padded)
    }

    /// The IPv4 packet that it protects.
    fn open(&self, sealed: &[u8]) -> Option<Vec<u8>> {
        let mut payload = self.keyed[self.side.other()].open(sealed, HEADER_LEN)?;
        let protocol = IpNumber(payload.pop()?);
        let padding = usize::from(payload.pop()?);
        payload.truncate(payload.len().checked_sub(padding)?);
        if self.is_tunnel_mode {
            return Some(payload);
        }
        let packet = Packet { from: *self.peer.ip(), to: ADDRESSES[self.side], protocol, payload };
        packet.fragments(0, LONGEST_PACKET).ok()?.pop()
    }

    /// Only the newest authentic packet may move the peer (RFC 7296, 2.23). A keep-alive is not
    /// authentic, so it holds a NAT's mapping open but cannot tell of a new one.
    fn follow(&mut self, datagram: &Datagram) {
        let Some(&[_, _, _, _, sequence @ ..]) = datagram.payload.first_chunk::<HEADER_LEN>()
        else {
            return;
        };
        let sequence = u32::from_be_bytes(sequence);
        if sequence > self.newest_received {
            self.newest_received = sequence;
            self.peer = datagram.from;
        }
    }

    fn transmit(&mut self, worker: &mut Worker, payload: Vec<u8>) {
        self.last_sent = Some(worker.now());
        let from = SocketAddrV4::new(ADDRESSES[self.side], NAT_PORT);
        if !self.is_in_udp {
            let bare = Packet { from: *from.ip(), to: *self.peer.ip(), protocol: ESP, payload };
            worker.transmit(&bare);
            return;
        }
        // RFC 3948, 2.1, leaves the checksum out.
        let datagram = Datagram { from, to: self.peer, payload };
        if let Ok(packet) = datagram.without_checksum() {
            worker.transmit(&packet);
        }
    }

    /// As a capture is priced, the cipher's time is that of the bytes behind TCP's or UDP's header.
    fn compute_for(&self, worker: &mut Worker, packet: &[u8]) {
        let transport = SlicedPacket::from_ip(packet).ok().and_then(|sliced| sliced.transport);
        let payload = match &transport {
            Some(TransportSlice::Tcp(tcp)) => tcp.payload(),
            Some(TransportSlice::Udp(udp)) => udp.payload(),
            _ => packet,
        };
        let cipher = Cipher::Suite(CipherSuite::Esp(self.keyed[self.side].suite));
        worker.compute(Job::Records { cipher, bytes: payload.len() as u64 });
    }
}

impl Protocol for Esp {
    fn send(&mut self, worker: &mut Worker, packet: Vec<u8>) {
        if let Some(sealed) = self.seal(&packet) {
            self.compute_for(worker, &packet);
            self.transmit(worker, sealed);
        }
    }

    fn receive(&mut self, worker: &mut Worker, packet: Packet) {
        let datagram = Datagram::of(&packet);
        let sealed = datagram.as_ref().map_or(&packet.payload, |datagram| &datagram.payload);
        let Some(inner) = self.open(sealed) else { return };
        if let Some(datagram) = &datagram {
            self.follow(datagram);
        }
        self.compute_for(worker, &inner);
        worker.deliver(inner);
    }

    fn keep_alive(&mut self, worker: &mut Worker) {
        self.transmit(worker, NAT_KEEP_ALIVE.into());
    }

    /// RFC 3948, section 4, counts only what it has sent.
    fn last_active(&self) -> Option<Nanos> {
        self.last_sent
    }
}
