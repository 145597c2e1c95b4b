//! As much of a captured frame as tells whose it is. Accounting is the analyser's.

use std::net::{IpAddr, SocketAddr};

use smoltcp::wire::{Ipv4Packet, TcpPacket};
use wiretoll_phases::Side;

pub const ETHERNET_LEN: usize = 14;
pub const IPV6_LEN: usize = 40;
/// IPv6's next header for a fragment.
pub const FRAGMENT_HEADER: u8 = 44;
const FRAGMENT_HEADER_LEN: usize = 8;
const IPV4_LEN: usize = 20;
const UDP_LEN: usize = 8;
const SOURCE_PORT_AT: usize = 0;
const DESTINATION_PORT_AT: usize = 2;
const TCP: u8 = 6;
const UDP: u8 = 17;

pub struct Packet<'a> {
    /// A later fragment has port 0 at both ends.
    source: SocketAddr,
    destination: SocketAddr,
    pub content: Content<'a>,
}

pub enum Content<'a> {
    Tcp(TcpPacket<&'a [u8]>),
    Udp(&'a [u8]),
    LaterFragment,
}

struct Ip<'a> {
    source: IpAddr,
    destination: IpAddr,
    protocol: u8,
    is_later_fragment: bool,
    payload: &'a [u8],
}

impl<'a> Packet<'a> {
    pub fn parse(frame: &'a [u8]) -> Option<Self> {
        let bytes = frame.get(ETHERNET_LEN..)?;
        let version = bytes.first()? >> 4;
        let ip = if version == 4 { ipv4(bytes)? } else { ipv6(bytes)? };
        let content = match ip.protocol {
            TCP | UDP if ip.is_later_fragment => Content::LaterFragment,
            TCP => Content::Tcp(TcpPacket::new_checked(ip.payload).ok()?),
            UDP => Content::Udp(ip.payload.get(UDP_LEN..)?),
            _ => return None,
        };
        let port = |at| if ip.is_later_fragment { Some(0) } else { number_at(ip.payload, at) };
        Some(Self {
            source: SocketAddr::new(ip.source, port(SOURCE_PORT_AT)?),
            destination: SocketAddr::new(ip.destination, port(DESTINATION_PORT_AT)?),
            content,
        })
    }

    /// If it goes to or comes from `server`: the other end, and which of the two sent it.
    pub fn client_of(&self, server: SocketAddr) -> Option<(SocketAddr, Side)> {
        let is_server = |end: SocketAddr| {
            (server.ip().is_unspecified() || end.ip() == server.ip().to_canonical())
                && [server.port(), 0].contains(&end.port())
        };
        if is_server(self.destination) {
            Some((self.source, Side::Client))
        } else if is_server(self.source) {
            Some((self.destination, Side::Server))
        } else {
            None
        }
    }

    pub fn addresses(&self) -> [IpAddr; 2] {
        [self.source.ip(), self.destination.ip()]
    }
}

fn number_at(bytes: &[u8], at: usize) -> Option<u16> {
    Some(u16::from_be_bytes(*bytes.get(at..)?.first_chunk()?))
}

fn ipv4(bytes: &[u8]) -> Option<Ip<'_>> {
    let header = Ipv4Packet::new_unchecked(bytes.get(..IPV4_LEN)?);
    // A link may pad a short packet, and one that offload made larger than 64 kB states no length.
    let end = match usize::from(header.total_len()) {
        0 => bytes.len(),
        stated => stated.min(bytes.len()),
    };
    Some(Ip {
        source: header.src_addr().into(),
        destination: header.dst_addr().into(),
        protocol: header.next_header().into(),
        is_later_fragment: header.frag_offset() != 0,
        payload: bytes.get(header.header_len().into()..end)?,
    })
}

fn ipv6(bytes: &[u8]) -> Option<Ip<'_>> {
    const NEXT_HEADER_AT: usize = 6;
    const SOURCE_AT: usize = 8;
    const DESTINATION_AT: usize = 24;
    const FRAGMENT_OFFSET_AT: usize = 2;
    const FRAGMENT_OFFSET: u16 = 0xfff8;
    let address = |at: usize| Some(IpAddr::from(*bytes.get(at..)?.first_chunk::<16>()?));
    let mut ip = Ip {
        source: address(SOURCE_AT)?,
        destination: address(DESTINATION_AT)?,
        protocol: bytes[NEXT_HEADER_AT],
        is_later_fragment: false,
        payload: bytes.get(IPV6_LEN..)?,
    };
    if ip.protocol == FRAGMENT_HEADER {
        ip.is_later_fragment = number_at(ip.payload, FRAGMENT_OFFSET_AT)? & FRAGMENT_OFFSET != 0;
        ip.protocol = ip.payload[0];
        ip.payload = ip.payload.get(FRAGMENT_HEADER_LEN..)?;
    }
    Some(ip)
}
