//! UDP datagrams to IPv4 packets and back, in fragments where they exceed the MTU.

use std::io;
use std::net::SocketAddrV4;

use etherparse::defrag::IpDefragPool;
use etherparse::{IpFragOffset, IpNumber, Ipv4Header, NetSlice, SlicedPacket, UdpHeader, UdpSlice};
use wiretoll_link::Nanos;

const TIME_TO_LIVE: u8 = 64;
/// An offset counts in these.
const FRAGMENT_UNIT: usize = 8;
/// Linux's `ipfrag_time`.
const LONGEST_WAIT: Nanos = 30_000_000_000;
/// Incomplete datagrams are looked over after so many fragments.
const FRAGMENTS_BETWEEN_SWEEPS: u32 = 1024;

#[derive(Debug, PartialEq)]
pub struct Datagram {
    pub from: SocketAddrV4,
    pub to: SocketAddrV4,
    pub payload: Vec<u8>,
}

/// `id` tells its fragments from those of other datagrams.
pub fn packets(datagram: &Datagram, id: u16, mtu: usize) -> io::Result<Vec<Vec<u8>>> {
    let Datagram { from, to, payload } = datagram;
    let (source, destination) = (from.ip().octets(), to.ip().octets());
    let mut ip = Ipv4Header::new(0, TIME_TO_LIVE, IpNumber::UDP, source, destination)
        .map_err(io::Error::other)?;
    let udp = UdpHeader::with_ipv4_checksum(from.port(), to.port(), &ip, payload)
        .map_err(io::Error::other)?;
    let whole = [&udp.to_bytes()[..], payload].concat();

    let room = mtu - Ipv4Header::MIN_LEN;
    let fits = whole.len() <= room;
    let step = if fits { room } else { room / FRAGMENT_UNIT * FRAGMENT_UNIT };
    ip.identification = id;
    ip.dont_fragment = fits;
    let mut packets = Vec::new();
    for (index, piece) in whole.chunks(step).enumerate() {
        let offset = index * step;
        ip.fragment_offset =
            IpFragOffset::try_new((offset / FRAGMENT_UNIT) as u16).map_err(io::Error::other)?;
        ip.more_fragments = offset + piece.len() < whole.len();
        ip.set_payload_len(piece.len()).map_err(io::Error::other)?;
        ip.header_checksum = ip.calc_header_checksum();
        packets.push([&ip.to_bytes()[..], piece].concat());
    }
    Ok(packets)
}

#[derive(Debug, Default)]
pub struct Reassembler {
    pool: IpDefragPool<Nanos>,
    fragments: u32,
}

impl Reassembler {
    /// The datagram that this packet is or completes.
    pub fn take(&mut self, now: Nanos, packet: &[u8]) -> Option<Datagram> {
        let sliced = SlicedPacket::from_ip(packet).ok()?;
        let Some(NetSlice::Ipv4(ip)) = &sliced.net else { return None };
        let joined;
        let whole = if ip.is_payload_fragmented() {
            self.sweep(now);
            joined = self.pool.process_sliced_packet(&sliced, now, ()).ok()??.payload;
            &joined
        } else {
            ip.payload().payload
        };
        let udp = UdpSlice::from_slice(whole).ok()?;
        Some(Datagram {
            from: SocketAddrV4::new(ip.header().source_addr(), udp.source_port()),
            to: SocketAddrV4::new(ip.header().destination_addr(), udp.destination_port()),
            payload: udp.payload().into(),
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

    fn lengths(len: usize, mtu: usize) -> Vec<usize> {
        packets(&datagram(len), 1, mtu).unwrap().iter().map(Vec::len).collect()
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
        for packet in &packets(&datagram(4000), 1, 1500).unwrap()[1..] {
            assert_eq!(reassembler.take(0, packet), None);
        }
        let next = packets(&datagram(4000), 2, 1500).unwrap();
        let taken: Vec<_> = next.iter().map(|packet| reassembler.take(0, packet)).collect();
        assert_eq!(taken, [None, None, Some(datagram(4000))]);
    }
}
