//! IPHC and next-header compression (RFC 6282).

use super::header::{Header, LINK_LOCAL, Next, ports_in_one_byte};
use crate::decode::ip::IPV6_HEADER_BYTES;
use crate::decode::transport::UDP_HEADER_BYTES;
use crate::decode::wpan::{Identifiers, short_identifier};
use crate::packet::Ports;
use crate::{Address, Cursor, Hosts, View};

// The first byte.
/// What is left of the traffic class and flow label, by the two bits that say so.
const TRAFFIC_BYTES: [usize; 4] = [4, 3, 1, 0];
const NEXT_IS_COMPRESSED: u8 = 0x04;
const HOP_LIMIT: u8 = 0x03;

// The second byte, which has a mode of three bits for each address.
const HAS_CONTEXT_BYTE: u8 = 0x80;
const IS_MULTICAST: u8 = 0x08;
const ADDRESS_MODE: u8 = 0x07;

// The first byte of a compressed next header.
const FIRST_EXTENSION: u8 = 0xe0;
const LAST_EXTENSION: u8 = 0xe9;
const EXTENSION_NEXT_IS_COMPRESSED: u8 = 0x01;
const FIRST_UDP: u8 = 0xf0;
const LAST_UDP: u8 = 0xf7;

pub(super) fn expand(link: Identifiers, view: View) -> Option<Header> {
    let mut cursor = view.cursor();
    let [first, second] = cursor.array()?;
    if second & HAS_CONTEXT_BYTE != 0 {
        cursor.u8()?;
    }
    cursor.take(TRAFFIC_BYTES[usize::from((first >> 3) & 0b11)])?;
    let mut inline_next = if first & NEXT_IS_COMPRESSED == 0 { Some(cursor.u8()?) } else { None };
    if first & HOP_LIMIT == 0 {
        cursor.u8()?;
    }
    let source = unicast(&mut cursor, (second >> 4) & ADDRESS_MODE, link.source)?;
    let destination = if second & IS_MULTICAST == 0 {
        unicast(&mut cursor, second & ADDRESS_MODE, link.destination)?
    } else {
        multicast(&mut cursor, second & ADDRESS_MODE)?
    };
    let hosts = Hosts { source: Address::V6(source), destination: Address::V6(destination) };
    let mut expanded_len = IPV6_HEADER_BYTES;
    loop {
        let ip_len = view.offset_of(cursor);
        if let Some(protocol) = inline_next {
            return Some(Header { hosts, next: Next::Protocol(protocol), ip_len, expanded_len });
        }
        let encoding = cursor.u8()?;
        match encoding {
            FIRST_UDP..=LAST_UDP => {
                let ports = udp(&mut cursor, encoding)?;
                let next = Next::Udp { ports, len: view.offset_of(cursor) - ip_len };
                expanded_len += UDP_HEADER_BYTES;
                return Some(Header { hosts, next, ip_len, expanded_len });
            }
            FIRST_EXTENSION..=LAST_EXTENSION => {
                if encoding & EXTENSION_NEXT_IS_COMPRESSED == 0 {
                    inline_next = Some(cursor.u8()?);
                }
                // Expanded, it starts with a type and a length, and is padded.
                expanded_len += (2 + cursor.vec8()?.len()).next_multiple_of(8);
            }
            _ => return None,
        }
    }
}

/// Reads a compressed UDP header (section 4.3.3).
fn udp(cursor: &mut Cursor, encoding: u8) -> Option<Ports> {
    const NO_CHECKSUM: u8 = 0x04;
    const PORT_BASE: u16 = 0xf000;
    let short_port = |low: u8| PORT_BASE | u16::from(low);
    let ports = match encoding & 0b11 {
        0b00 => Ports { source: cursor.u16()?, destination: cursor.u16()? },
        0b01 => Ports { source: cursor.u16()?, destination: short_port(cursor.u8()?) },
        0b10 => Ports { source: short_port(cursor.u8()?), destination: cursor.u16()? },
        _ => ports_in_one_byte(cursor.u8()?),
    };
    if encoding & NO_CHECKSUM == 0 {
        cursor.u16()?;
    }
    Some(ports)
}

/// A context's prefix is not in the frame, so such addresses get a prefix of zeros.
fn unicast(cursor: &mut Cursor, mode: u8, from_link: u64) -> Option<u128> {
    const USES_CONTEXT: u8 = 0b100;
    const UNSPECIFIED: u128 = 0;
    let uses_context = mode & USES_CONTEXT != 0;
    let identifier = match mode & !USES_CONTEXT {
        0b00 if uses_context => return Some(UNSPECIFIED),
        0b00 => return cursor.array().map(u128::from_be_bytes),
        0b01 => cursor.u64()?,
        0b10 => short_identifier(cursor.u16()?),
        _ => from_link,
    };
    let prefix = if uses_context { 0 } else { LINK_LOCAL };
    Some(prefix | u128::from(identifier))
}

fn multicast(cursor: &mut Cursor, mode: u8) -> Option<u128> {
    const MULTICAST: u8 = 0xff;
    const LINK_SCOPE: u8 = 0x02;
    let (scope, group_len) = match mode {
        0b000 => return cursor.array().map(u128::from_be_bytes),
        0b010 => (cursor.u8()?, 3),
        0b011 => (LINK_SCOPE, 1),
        _ => (cursor.u8()?, 5),
    };
    let mut address = [0; 16];
    address[0] = MULTICAST;
    address[1] = scope;
    let group_at = address.len() - group_len;
    address[group_at..].copy_from_slice(cursor.take(group_len)?);
    Some(u128::from_be_bytes(address))
}
