//! A NAT that forgets a silent flow. The flow's next packet out gets another port, which its
//! server does not know, and whatever comes for the old one is dropped.

use std::collections::HashMap;

use smoltcp::wire::{IpProtocol, Ipv4Packet};
use wiretoll_capture::Nanos;
use wiretoll_phases::Side;

const ETHERNET_LEN: usize = 14;
/// Below the ports that clients pick for themselves.
const NEW_PORTS: std::ops::Range<u16> = 2000..32_000;

pub struct Nat {
    timeout: Nanos,
    /// From a client's port to its port outside and its last packet's time, and back.
    outward: HashMap<u16, (u16, Nanos)>,
    inward: HashMap<u16, u16>,
    next_port: std::iter::Cycle<std::ops::Range<u16>>,
}

impl Nat {
    pub fn new(timeout_s: f64) -> Self {
        Self {
            timeout: (timeout_s * 1e9) as Nanos,
            outward: HashMap::new(),
            inward: HashMap::new(),
            next_port: NEW_PORTS.cycle(),
        }
    }

    /// The frame as it goes on, or `None` if it is dropped.
    pub fn pass(&mut self, now: Nanos, from: Side, frame: &[u8]) -> Option<Vec<u8>> {
        let (mut frame, ip) =
            (frame.to_vec(), Ipv4Packet::new_checked(frame.get(ETHERNET_LEN..)?).ok()?);
        let checksum_at = match ip.next_header() {
            _ if ip.frag_offset() > 0 => return Some(frame),
            IpProtocol::Tcp => 16,
            IpProtocol::Udp => 6,
            _ => return None,
        };
        let header = frame
            .get_mut(ETHERNET_LEN + usize::from(ip.header_len())..)?
            .get_mut(..checksum_at + 2)?;
        let word = |at: usize| u16::from_be_bytes([header[at], header[at + 1]]);
        let port_at = if from == Side::Client { 0 } else { 2 };
        let (old, checksum) = (word(port_at), word(checksum_at));
        let new =
            if from == Side::Client { self.outside(now, old)? } else { self.inside(now, old)? };
        // RFC 1624, equation 3.
        let sum = u32::from(!checksum) + u32::from(!old) + u32::from(new);
        let sum = (sum & 0xffff) + (sum >> 16);
        header[checksum_at..].copy_from_slice(&(!((sum + (sum >> 16)) as u16)).to_be_bytes());
        header[port_at..port_at + 2].copy_from_slice(&new.to_be_bytes());
        Some(frame)
    }

    fn outside(&mut self, now: Nanos, port: u16) -> Option<u16> {
        let mapping = self.outward.entry(port).or_insert((port, now));
        if now - mapping.1 > self.timeout {
            self.inward.remove(&mapping.0);
            mapping.0 = self.next_port.next()?;
        }
        mapping.1 = now;
        self.inward.insert(mapping.0, port);
        Some(mapping.0)
    }

    fn inside(&mut self, now: Nanos, port: u16) -> Option<u16> {
        let inside = *self.inward.get(&port)?;
        self.outward.get_mut(&inside).filter(|mapping| now - mapping.1 <= self.timeout)?.1 = now;
        Some(inside)
    }
}
