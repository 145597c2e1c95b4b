//! What a compressed IPv6 header stands for, in either scheme.

use crate::Hosts;
use crate::packet::Ports;

pub(super) const LINK_LOCAL: u128 = 0xfe80 << 112;

pub(super) struct Header {
    pub hosts: Hosts,
    pub next: Next,
    pub ip_len: usize,
    /// The length of the IP and UDP headers once they are expanded.
    pub expanded_len: usize,
}

pub(super) enum Next {
    Protocol(u8),
    Udp { ports: Ports, len: usize },
}

/// Two ports of four bits each.
pub(super) fn ports_in_one_byte(both: u8) -> Ports {
    const BASE: u16 = 0xf0b0;
    Ports { source: BASE | u16::from(both >> 4), destination: BASE | u16::from(both & 0x0f) }
}
