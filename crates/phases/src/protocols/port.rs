//! The ports that decide more than a protocol's name.

use wiretoll_capture::Packet;

pub const DNS: u16 = 53;
pub const OPENVPN: u16 = 1194;
/// IKE and ESP, once they have met a NAT.
pub const IPSEC_NAT: u16 = 4500;
pub const MDNS: u16 = 5353;
pub const COAPS: u16 = 5684;
/// Those on which a stream joined half-way is searched for TLS records.
pub const TLS: [u16; 9] = [443, 465, 636, 853, 993, 995, 5223, 8443, 8883];

/// Whether either end of `packet` has this port.
#[inline]
pub fn is_used(packet: &Packet, port: u16) -> bool {
    packet.source.port == port || packet.destination.port == port
}
