//! Segments to IPv4 packets and back.

use std::net::SocketAddrV4;

use smoltcp::phy::ChecksumCapabilities;
use smoltcp::wire::{IpProtocol, Ipv4Packet, Ipv4Repr, TcpControl, TcpPacket, TcpRepr};

const IP_HEADER_LEN: usize = 20;
const TCP_HEADER_LEN: usize = 20;
pub const HEADERS_LEN: usize = IP_HEADER_LEN + TCP_HEADER_LEN;
const HOP_LIMIT: u8 = 64;

/// What tells a host's connections apart.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Ends {
    pub local: SocketAddrV4,
    pub peer: SocketAddrV4,
}

/// A segment that has arrived.
pub struct Segment<'a> {
    pub ends: Ends,
    pub header: TcpRepr<'a>,
    /// From the TCP header on.
    pub bytes: &'a [u8],
}

impl<'a> Segment<'a> {
    /// No link of ours damages a packet, so checksums are not looked at.
    pub fn parse(packet: &'a [u8]) -> Option<Self> {
        let ip = Ipv4Packet::new_checked(packet).ok()?;
        if ip.next_header() != IpProtocol::Tcp || ip.more_frags() || ip.frag_offset() != 0 {
            return None;
        }
        let bytes = ip.payload();
        let tcp = TcpPacket::new_checked(bytes).ok()?;
        let unchecked = ChecksumCapabilities::ignored();
        let header =
            TcpRepr::parse(&tcp, &ip.src_addr().into(), &ip.dst_addr().into(), &unchecked).ok()?;
        let ends = Ends {
            local: SocketAddrV4::new(ip.dst_addr(), header.dst_port),
            peer: SocketAddrV4::new(ip.src_addr(), header.src_port),
        };
        Some(Self { ends, header, bytes })
    }

    pub fn is_syn(&self) -> bool {
        self.header.control == TcpControl::Syn
    }

    pub fn asks_to_connect(&self) -> bool {
        self.is_syn() && self.header.ack_number.is_none()
    }

    pub fn number(&self) -> u32 {
        self.header.seq_number.0 as u32
    }
}

/// The packet for one of lwIP's drafts, with this window and these options in place of its own.
pub fn finish(draft: &[u8], ends: Ends, id: u16, window: u16, options: &[u8]) -> Vec<u8> {
    let data = TcpPacket::new_unchecked(draft).payload();
    let header_len = TCP_HEADER_LEN + options.len();
    let mut packet = Vec::with_capacity(IP_HEADER_LEN + header_len + data.len());
    for part in [&[0; IP_HEADER_LEN], &draft[..TCP_HEADER_LEN], options, data] {
        packet.extend_from_slice(part);
    }
    let header = Ipv4Repr {
        src_addr: *ends.local.ip(),
        dst_addr: *ends.peer.ip(),
        next_header: IpProtocol::Tcp,
        payload_len: header_len + data.len(),
        hop_limit: HOP_LIMIT,
    };
    let mut ip = Ipv4Packet::new_unchecked(&mut packet);
    header.emit(&mut ip, &ChecksumCapabilities::ignored());
    ip.set_ident(id);
    ip.fill_checksum();
    let mut tcp = TcpPacket::new_unchecked(ip.payload_mut());
    tcp.set_header_len(header_len as u8);
    tcp.set_window_len(window);
    tcp.fill_checksum(&header.src_addr.into(), &header.dst_addr.into());
    packet
}

/// Turns one direction's sequence numbers into offsets in its stream, which do not wrap.
#[derive(Clone, Copy, Default)]
pub struct Numbering {
    /// The number of the first byte of data.
    pub first: u32,
}

impl Numbering {
    pub fn offset(self, number: u32, near: i64) -> i64 {
        near + i64::from(number.wrapping_sub(self.number(near)) as i32)
    }

    pub fn number(self, offset: i64) -> u32 {
        self.first.wrapping_add(offset as u32)
    }
}
