//! IPv4 packets and the UDP datagrams in them, in fragments where they exceed the MTU.

use std::io;
use std::net::{Ipv4Addr, SocketAddrV4};

use etherparse::defrag::IpDefragPool;
use etherparse::{IpFragOffset, IpNumber, Ipv4Header, NetSlice, SlicedPacket, UdpHeader, UdpSlice};
use wiretoll_link::Nanos;

pub const LONGEST_PACKET: usize = u16::MAX as usize;
const TIME_TO_LIVE: u8 = 64;
/// An offset counts in these.
const FRAGMENT_UNIT: usize = 8;
/// Linux's `ipfrag_time`.
const LONGEST_WAIT: Nanos = 30_000_000_000;
/// Incomplete datagrams are looked over after so many fragments.
const FRAGMENTS_BETWEEN_SWEEPS: u32 = 1024;

/// A whole one, however long.
#[derive(Debug, PartialEq)]
pub struct Packet {
    pub from: Ipv4Addr,
    pub to: Ipv4Addr,
    pub protocol: IpNumber,
    pub payload: Vec<u8>,
}

#[derive(Debug, PartialEq)]
pub struct Datagram {
    pub from: SocketAddrV4,
    pub to: SocketAddrV4,
    pub payload: Vec<u8>,
}

impl Datagram {
    pub fn of(packet: &Packet) -> Option<Self> {
        if packet.protocol != IpNumber::UDP {
            return None;
        }
        let udp = UdpSlice::from_slice(&packet.payload).ok()?;
        Some(Self {
            from: SocketAddrV4::new(packet.from, udp.source_port()),
            to: SocketAddrV4::new(packet.to, udp.destination_port()),
            payload: udp.payload().into(),
        })
    }

    pub fn packet(&self) -> io::Result<Packet> {
        let mut udp = self.header()?;
        let (from, to) = (self.from.ip().octets(), self.to.ip().octets());
        udp.checksum =
            udp.calc_checksum_ipv4_raw(from, to, &self.payload).map_err(io::Error::other)?;
        Ok(self.behind(&udp))
    }

    pub fn without_checksum(&self) -> io::Result<Packet> {
        Ok(self.behind(&self.header()?))
    }

    fn header(&self) -> io::Result<UdpHeader> {
        UdpHeader::without_ipv4_checksum(self.from.port(), self.to.port(), self.payload.len())
            .map_err(io::Error::other)
    }

    fn behind(&self, udp: &UdpHeader) -> Packet {
        let payload = [&udp.to_bytes()[..], &self.payload].concat();
        Packet { from: *self.from.ip(), to: *self.to.ip(), protocol: IpNumber::UDP, payload }
    }
}

impl Packet {
    /// `id` tells its fragments from those of other packets.
    pub fn fragments(&self, id: u16, mtu: usize) -> io::Result<Vec<Vec<u8>>> {
        let Self { from, to, protocol, payload } = self;
        let mut ip = Ipv4Header::new(0, TIME_TO_LIVE, *protocol, from.octets(), to.octets())
            .map_err(io::Error::other)?;
        let room = mtu - Ipv4Header::MIN_LEN;
        let fits = payload.len() <= room;
        let step = if fits { room } else { room / FRAGMENT_UNIT * FRAGMENT_UNIT };
        ip.identification = id;
        ip.dont_fragment = fits;
        let mut fragments = Vec::new();
        for (index, piece) in payload.chunks(step).enumerate() {
            let offset = index * step;
            ip.fragment_offset =
                IpFragOffset::try_new((offset / FRAGMENT_UNIT) as u16).map_err(io::Error::other)?;
            ip.more_fragments = offset + piece.len() < payload.len();
            ip.set_payload_len(piece.len()).map_err(io::Error::other)?;
            ip.header_checksum = ip.calc_header_checksum();
            fragments.push([&ip.to_bytes()[..], piece].concat());
        }
        Ok(fragments)
    }
}

#[derive(Debug, Default)]
pub struct Reassembler {
    pool: IpDefragPool<Nanos>,
    fragments: u32,
}

impl Reassembler {
    /// The packet that this fragment is or completes.
    pub fn take(&mut self, now: Nanos, fragment: &[u8]) -> Option<Packet> {
        let sliced = SlicedPacket::from_ip(fragment).ok()?;
        let Some(NetSlice::Ipv4(ip)) = &sliced.net else { return None };
        let payload = if ip.is_payload_fragmented() {
            self.sweep(now);
            self.pool.process_sliced_packet(&sliced, now, ()).ok()??.payload
        } else {
            ip.payload().payload.into()
        };
        let header = ip.header();
        Some(Packet {
            from: header.source_addr(),
            to: header.destination_addr(),
            protocol: header.protocol(),
            payload,
        })
    }

    fn sweep(&mut self, now: Nanos) {
        self.fragments += 1;
        if self.fragments == FRAGMENTS_BETWEEN_SWEEPS {
            self.fragments = 0;
            self.pool.retain(|latest| now - latest < LONGEST_WAIT);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn datagram(len: usize) -> Datagram {
        Datagram {
            from: "192.0.2.1:5001".parse().unwrap(),
            to: "192.0.2.2:45001".parse().unwrap(),
            payload: (0..len).map(|index| index as u8).collect(),
        }
    }

    fn fragments(len: usize, id: u16, mtu: usize) -> Vec<Vec<u8>> {
        datagram(len).packet().unwrap().fragments(id, mtu).unwrap()
    }

    fn lengths(len: usize, mtu: usize) -> Vec<usize> {
        fragments(len, 1, mtu).iter().map(Vec::len).collect()
    }

    /// RFC 791: each fragment but the last carries a multiple of 8 bytes.
    #[test]
    fn only_a_datagram_over_the_mtu_is_split() {
        assert_eq!(lengths(1252, 1280), [1280]);
        assert_eq!(lengths(1253, 1280), [20 + 1256, 20 + 5]);
        assert_eq!(lengths(0, 1280), [28]);
    }

    #[test]
    fn a_datagram_comes_back_only_with_all_of_its_fragments() {
        let mut reassembler = Reassembler::default();
        for packet in &fragments(4000, 1, 1500)[1..] {
            assert_eq!(reassembler.take(0, packet), None);
        }
        let next = fragments(4000, 2, 1500);
        let take = |fragment: &Vec<u8>| Datagram::of(&reassembler.take(0, fragment)?);
        let taken: Vec<_> = next.iter().map(take).collect();
        assert_eq!(taken, [None, None, Some(datagram(4000))]);
    }
}
