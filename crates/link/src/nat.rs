//! A NAT that forgets a silent flow. The flow's next packet out gets another port, which its
//! server does not know, and whatever comes for the old one is dropped.

use std::collections::HashMap;
use std::iter::Cycle;
use std::ops::Range;

use smoltcp::wire::{IpProtocol, Ipv4Packet};

use crate::clock::Nanos;

pub(crate) const ETHERNET_LEN: usize = 14;
/// Below the ports that clients pick for themselves.
const NEW_PORTS: Range<u16> = 2000..32_000;

// Offsets in the headers of TCP and UDP.
const SOURCE_PORT_AT: usize = 0;
const DESTINATION_PORT_AT: usize = 2;
const TCP_CHECKSUM_AT: usize = 16;
const UDP_CHECKSUM_AT: usize = 6;
/// The sender has left it out (RFC 768), as it does for ESP.
const NO_UDP_CHECKSUM: u16 = 0;

#[derive(Clone, Copy)]
pub(crate) enum Direction {
    /// Toward the server.
    Outward,
    Inward,
}

struct Mapping {
    outside_port: u16,
    last_used: Nanos,
}

pub(crate) struct Nat {
    tcp: Ports,
    udp: Ports,
}

/// One protocol's flows. Each table has at most one entry for a port, however many flows there are.
struct Ports {
    timeout: Nanos,
    /// By the client's port.
    mappings: HashMap<u16, Mapping>,
    /// The client's port, by the port outside.
    inside_ports: HashMap<u16, u16>,
    new_ports: Cycle<Range<u16>>,
}

impl Nat {
    pub fn new(timeout: Nanos) -> Self {
        Self { tcp: Ports::new(timeout), udp: Ports::new(timeout) }
    }

    /// The Ethernet frame as it goes on, or `None` if it is dropped.
    pub fn pass(&mut self, now: Nanos, direction: Direction, frame: &[u8]) -> Option<Vec<u8>> {
        let ip = Ipv4Packet::new_checked(frame.get(ETHERNET_LEN..)?).ok()?;
        let mut frame = frame.to_vec();
        // Only a packet's first fragment has ports.
        if ip.frag_offset() > 0 {
            return Some(frame);
        }
        let (ports, checksum_at) = match ip.next_header() {
            IpProtocol::Tcp => (&mut self.tcp, TCP_CHECKSUM_AT),
            IpProtocol::Udp => (&mut self.udp, UDP_CHECKSUM_AT),
            _ => return None,
        };
        let port_at = match direction {
            Direction::Outward => SOURCE_PORT_AT,
            Direction::Inward => DESTINATION_PORT_AT,
        };
        let start = ETHERNET_LEN + usize::from(ip.header_len());
        let header = frame.get_mut(start..start + checksum_at + size_of::<u16>())?;

        let old_port = read_word(header, port_at);
        let new_port = match direction {
            Direction::Outward => ports.outside_port(now, old_port)?,
            Direction::Inward => ports.inside_port(now, old_port)?,
        };
        write_word(header, port_at, new_port);
        let old_checksum = read_word(header, checksum_at);
        if ip.next_header() == IpProtocol::Tcp || old_checksum != NO_UDP_CHECKSUM {
            write_word(header, checksum_at, updated_checksum(old_checksum, old_port, new_port));
        }
        Some(frame)
    }
}

impl Ports {
    fn new(timeout: Nanos) -> Self {
        Self {
            timeout,
            mappings: HashMap::new(),
            inside_ports: HashMap::new(),
            new_ports: NEW_PORTS.cycle(),
        }
    }

    /// A flow keeps its own port, if that is free, until it is first forgotten. `None` if every
    /// port is taken.
    fn outside_port(&mut self, now: Nanos, inside_port: u16) -> Option<u16> {
        let outside_port = match self.mappings.get(&inside_port) {
            Some(known) if now - known.last_used <= self.timeout => known.outside_port,
            None if self.user_of(now, inside_port).is_none() => inside_port,
            _ => self.free_port(now)?,
        };
        self.mappings.insert(inside_port, Mapping { outside_port, last_used: now });
        self.inside_ports.insert(outside_port, inside_port);
        Some(outside_port)
    }

    fn inside_port(&mut self, now: Nanos, outside_port: u16) -> Option<u16> {
        let inside_port = self.user_of(now, outside_port)?;
        self.mappings.insert(inside_port, Mapping { outside_port, last_used: now });
        Some(inside_port)
    }

    /// The client's port of the flow that has this one outside, and is not yet forgotten.
    fn user_of(&self, now: Nanos, outside_port: u16) -> Option<u16> {
        let inside_port = *self.inside_ports.get(&outside_port)?;
        let mapping = self.mappings.get(&inside_port)?;
        let is_current =
            mapping.outside_port == outside_port && now - mapping.last_used <= self.timeout;
        if is_current { Some(inside_port) } else { None }
    }

    fn free_port(&mut self, now: Nanos) -> Option<u16> {
        for _ in NEW_PORTS {
            let port = self.new_ports.next()?;
            if self.user_of(now, port).is_none() {
                return Some(port);
            }
        }
        None
    }
}

fn read_word(header: &[u8], at: usize) -> u16 {
    u16::from_be_bytes([header[at], header[at + 1]])
}

fn write_word(header: &mut [u8], at: usize, word: u16) {
    header[at..at + 2].copy_from_slice(&word.to_be_bytes());
}

/// The checksum after one word has changed: RFC 1624, equation 3.
fn updated_checksum(checksum: u16, old: u16, new: u16) -> u16 {
    !ones_complement_sum(ones_complement_sum(!checksum, !old), new)
}

fn ones_complement_sum(left: u16, right: u16) -> u16 {
    let (sum, carry) = left.overflowing_add(right);
    sum + u16::from(carry)
}

#[cfg(test)]
mod tests {
    use std::net::Ipv4Addr;

    use smoltcp::wire::UdpPacket;

    use super::Direction::{Inward, Outward};
    use super::*;

    const TIMEOUT: Nanos = 30;
    const CLIENT_PORT: u16 = 50_000;
    const SERVER_PORT: u16 = 5684;
    const UDP_AT: usize = ETHERNET_LEN + 20;
    const NOWHERE: Ipv4Addr = Ipv4Addr::UNSPECIFIED;

    /// An empty datagram, whose checksum smoltcp computes from scratch.
    fn datagram(source: u16, destination: u16) -> Vec<u8> {
        let mut frame = vec![0; UDP_AT + 8];
        let mut ip = Ipv4Packet::new_unchecked(&mut frame[ETHERNET_LEN..]);
        ip.set_header_len(20);
        ip.set_total_len(28);
        ip.set_next_header(IpProtocol::Udp);
        let mut udp = UdpPacket::new_unchecked(&mut frame[UDP_AT..]);
        udp.set_src_port(source);
        udp.set_dst_port(destination);
        udp.set_len(8);
        udp.fill_checksum(&NOWHERE.into(), &NOWHERE.into());
        frame
    }

    #[test]
    fn the_checksum_is_updated_as_in_rfc_1624_section_4() {
        assert_eq!(updated_checksum(0xdd2f, 0x5555, 0x3285), 0x0000);
    }

    #[test]
    fn a_datagram_without_a_checksum_gets_none() {
        let unchecked = |source| {
            let mut frame = datagram(source, SERVER_PORT);
            UdpPacket::new_unchecked(&mut frame[UDP_AT..]).set_checksum(0);
            frame
        };
        let mut nat = Nat::new(TIMEOUT);
        nat.pass(0, Outward, &unchecked(CLIENT_PORT));
        let passed = nat.pass(TIMEOUT + 1, Outward, &unchecked(CLIENT_PORT));
        assert_eq!(passed.unwrap(), unchecked(2000));
    }

    #[test]
    fn traffic_either_way_keeps_a_flow_alive() {
        let mut nat = Nat::new(TIMEOUT);
        let request = datagram(CLIENT_PORT, SERVER_PORT);
        let response = datagram(SERVER_PORT, CLIENT_PORT);
        assert_eq!(nat.pass(0, Inward, &response), None);
        assert_eq!(nat.pass(0, Outward, &request).unwrap(), request);
        assert_eq!(nat.pass(TIMEOUT, Inward, &response).unwrap(), response);
        assert_eq!(nat.pass(2 * TIMEOUT, Outward, &request).unwrap(), request);
    }

    #[test]
    fn tcp_does_not_keep_the_udp_flow_of_its_port_alive() {
        let mut nat = Nat::new(TIMEOUT);
        let request = datagram(CLIENT_PORT, SERVER_PORT);
        let mut segment = [&request[..], &[0; 12]].concat();
        Ipv4Packet::new_unchecked(&mut segment[ETHERNET_LEN..]).set_next_header(IpProtocol::Tcp);
        nat.pass(0, Outward, &request);
        assert_eq!(nat.pass(TIMEOUT, Outward, &segment).unwrap(), segment);
        assert_eq!(nat.pass(TIMEOUT + 1, Inward, &datagram(SERVER_PORT, CLIENT_PORT)), None);
    }

    #[test]
    fn a_hundred_thousand_flows_never_take_the_port_of_a_live_one() {
        const LIVE: u16 = 2500;
        let mut ports = Ports::new(TIMEOUT);
        for flow in 0..100_000 {
            let now = flow * TIMEOUT;
            assert_eq!(ports.outside_port(now, LIVE), Some(LIVE));
            let inside = CLIENT_PORT + (flow % 1000) as u16;
            let outside = ports.outside_port(now, inside).unwrap();
            assert_eq!(ports.inside_port(now, outside), Some(inside));
            assert_eq!(ports.inside_port(now, LIVE), Some(LIVE));
        }
        assert_eq!(ports.mappings.len(), 1001);
        assert_eq!(ports.inside_ports.len(), 1000 + NEW_PORTS.len());
    }

    #[test]
    fn a_silent_flow_is_forgotten_and_gets_another_port() {
        let mut nat = Nat::new(TIMEOUT);
        let request = datagram(CLIENT_PORT, SERVER_PORT);
        let response = datagram(SERVER_PORT, CLIENT_PORT);
        let late = TIMEOUT + 1;
        nat.pass(0, Outward, &request);
        assert_eq!(nat.pass(late, Inward, &response), None);
        assert_eq!(nat.pass(late, Outward, &request).unwrap(), datagram(2000, SERVER_PORT));
        assert_eq!(nat.pass(late, Inward, &datagram(SERVER_PORT, 2000)).unwrap(), response);
        assert_eq!(nat.pass(late, Inward, &response), None);
    }
}
