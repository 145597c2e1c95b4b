//! The older HC1 and HC_UDP compression (RFC 4944, section 10), where it ends on a whole byte.

use super::header::{Header, LINK_LOCAL, Next, ports_in_one_byte};
use crate::decode::ip::IPV6_HEADER_BYTES;
use crate::decode::transport::UDP_HEADER_BYTES;
use crate::decode::wpan::Identifiers;
use crate::packet::Ports;
use crate::{Address, Cursor, Hosts, View, ip_protocol};

const NO_TRAFFIC_CLASS: u8 = 0x08;
const HAS_HC_UDP: u8 = 0x01;
/// In the HC_UDP byte.
const NO_UDP_LENGTH: u8 = 0x20;

pub(super) fn expand(link: Identifiers, view: View) -> Option<Header> {
    let mut cursor = view.cursor();
    let [_dispatch, encoding] = cursor.array()?;
    let udp_encoding = if encoding & HAS_HC_UDP != 0 { Some(cursor.u8()?) } else { None };
    let _hop_limit = cursor.u8()?;
    let hosts = Hosts {
        source: address(&mut cursor, encoding >> 6, link.source)?,
        destination: address(&mut cursor, (encoding >> 4) & 0b11, link.destination)?,
    };
    if encoding & NO_TRAFFIC_CLASS == 0 {
        return None;
    }
    let protocol = match (encoding >> 1) & 0b11 {
        0b00 => cursor.u8()?,
        0b01 => ip_protocol::UDP,
        0b10 => ip_protocol::ICMPV6,
        _ => ip_protocol::TCP,
    };
    let ip_len = view.offset_of(cursor);
    let Some(udp_encoding) = udp_encoding else {
        let next = Next::Protocol(protocol);
        return Some(Header { hosts, next, ip_len, expanded_len: IPV6_HEADER_BYTES });
    };
    let ports = match udp_encoding >> 6 {
        0b00 => Ports { source: cursor.u16()?, destination: cursor.u16()? },
        0b11 => ports_in_one_byte(cursor.u8()?),
        _ => return None,
    };
    let ports_len = view.offset_of(cursor) - ip_len;
    let length_and_checksum = if udp_encoding & NO_UDP_LENGTH == 0 { 4 } else { 2 };
    let next = Next::Udp { ports, len: ports_len + length_and_checksum };
    Some(Header { hosts, next, ip_len, expanded_len: IPV6_HEADER_BYTES + UDP_HEADER_BYTES })
}

fn address(cursor: &mut Cursor, mode: u8, from_link: u64) -> Option<Address> {
    const NO_PREFIX: u8 = 0b10;
    const NO_IDENTIFIER: u8 = 0b01;
    let prefix = if mode & NO_PREFIX == 0 { u128::from(cursor.u64()?) << 64 } else { LINK_LOCAL };
    let identifier = if mode & NO_IDENTIFIER == 0 { cursor.u64()? } else { from_link };
    Some(Address::V6(prefix | u128::from(identifier)))
}
