//! Ethernet's padding, where a middlebox has counted it in the IP length of a bare segment.

use wiretoll_capture::{Address, Packet, TcpHeader};

/// What the shortest Ethernet frame holds after an IPv4 header, without a VLAN tag and with one.
const PADDED_SEGMENT_LENS: [usize; 2] = [26, 22];
pub(super) const ZEROS: [u8; 6] = [0; 6];

/// Whether the payload is zeros that just fill such a frame. A write of them would set PSH.
#[inline]
pub(super) fn is_padding(packet: &Packet, header: &TcpHeader) -> bool {
    let payload = packet.payload;
    (1..=ZEROS.len()).contains(&payload.len)
        && !header.psh
        && PADDED_SEGMENT_LENS.contains(&(packet.transport_bytes as usize + payload.len))
        && payload.captured == &ZEROS[..payload.len]
        && matches!(packet.source.address, Address::V4(_))
}
