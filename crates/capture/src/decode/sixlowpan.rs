//! 6LoWPAN (RFC 4944 and RFC 6282). Headers count at their compressed size, as they were sent.

use super::fragments::{FragmentKey, Piece};
use super::wpan::{long_identifier, short_identifier};
use super::{Step, Walk, need, u16_at};
use crate::{Address, Cursor, Other, View};

const LINK_LOCAL: u128 = 0xfe80 << 112;
const UNCOMPRESSED: u8 = 0x41;

/// What a compressed IPv6 header stands for.
struct Header {
    hosts: (Address, Address),
    next: Next,
    ip_len: usize,
    /// The length of the IP and UDP headers once they are expanded.
    expanded_len: usize,
}

enum Next {
    Protocol(u8),
    Udp { ports: (u16, u16), len: usize },
}

impl Walk<'_> {
    /// `link` holds the interface identifiers of the frame's source and destination.
    pub(super) fn sixlowpan(&mut self, link: (u64, u64), view: View) -> Step {
        self.descend()?;
        match *view.captured.first().ok_or(Other::LinkControl)? {
            UNCOMPRESSED => self.ip(need(view.skip(1))?),
            0x50 => self.sixlowpan(link, need(view.skip(2))?),
            0x42 | 0x60..=0x7f => self.compressed(need(expand(link, view))?, view),
            0x80..=0xbf => self.mesh(view),
            0xc0..=0xc7 | 0xe0..=0xe7 => self.sixlowpan_fragment(link, view),
            _ => Err(Other::LinkControl),
        }
    }

    fn compressed(&mut self, header: Header, view: View) -> Step {
        self.envelope.ip_bytes += header.ip_len as u32;
        let rest = need(view.skip(header.ip_len))?;
        match header.next {
            Next::Protocol(protocol) => self.transport(header.hosts, protocol, rest),
            Next::Udp { ports, len } => {
                self.datagram(header.hosts, ports, len, need(rest.skip(len))?)
            }
        }
    }

    fn mesh(&mut self, view: View) -> Step {
        let mut cursor = view.cursor();
        let first = need(cursor.u8())?;
        need(cursor.take(usize::from(first & 0x0f == 0x0f)))?;
        let mut address = |is_short| {
            need(if is_short {
                cursor.u16().map(short_identifier)
            } else {
                cursor.u64().map(long_identifier)
            })
        };
        let link = (address(first & 0x20 != 0)?, address(first & 0x10 != 0)?);
        self.sixlowpan(link, need(view.skip(view.captured.len() - cursor.0.len()))?)
    }

    fn sixlowpan_fragment(&mut self, link: (u64, u64), view: View) -> Step {
        let (head, tag) = (u16_at(view, 0)?, u16_at(view, 2)?);
        let size = head & 0x7ff;
        let total = Some(size.into());
        // Offsets count the packet as it would be without compression.
        let piece = if head & 0x2000 == 0 {
            let view = need(view.skip(4))?;
            Piece { offset: 0, covers: need(expanded_len(link, view))?, total, view }
        } else {
            let offset = 8 * usize::from(*need(view.captured.get(4))?);
            let view = need(view.skip(5))?;
            Piece { offset, covers: view.len, total, view }
        };
        let key = FragmentKey::Sixlowpan { link, tag, size };
        let Some(whole) = self.decoder.fragments.add(key, self.envelope, piece, self.sink) else {
            return Ok(());
        };
        self.envelope = whole.envelope;
        self.sixlowpan(link, View::new(&whole.captured, whole.len))
    }
}

fn expanded_len(link: (u64, u64), view: View) -> Option<usize> {
    if *view.captured.first()? == UNCOMPRESSED {
        return Some(view.len - 1);
    }
    let header = expand(link, view)?;
    let udp_len = if let Next::Udp { len, .. } = header.next { len } else { 0 };
    Some(view.skip(header.ip_len + udp_len)?.len + header.expanded_len)
}

fn expand(link: (u64, u64), view: View) -> Option<Header> {
    let mut cursor = view.cursor();
    let [first, second] = cursor.array()?;
    match first {
        0x42 => expand_hc1(link, second, view),
        0x60..=0x7f => expand_iphc(link, first, second, view),
        _ => None,
    }
}

fn expand_iphc(link: (u64, u64), first: u8, second: u8, view: View) -> Option<Header> {
    let mut cursor = view.skip(2)?.cursor();
    cursor.take(usize::from(second >> 7) + [4, 3, 1, 0][usize::from(first >> 3 & 3)])?;
    let mut inline_next = if first & 0x04 == 0 { Some(cursor.u8()?) } else { None };
    cursor.take(usize::from(first & 3 == 0))?;
    let source = unicast(&mut cursor, second >> 4 & 7, link.0)?;
    let destination = if second & 0x08 == 0 {
        unicast(&mut cursor, second & 7, link.1)?
    } else {
        multicast(&mut cursor, second & 7)?
    };
    let hosts = (Address::V6(source), Address::V6(destination));
    let mut expanded_len = 40;
    loop {
        let ip_len = view.captured.len() - cursor.0.len();
        if let Some(protocol) = inline_next {
            return Some(Header { hosts, next: Next::Protocol(protocol), ip_len, expanded_len });
        }
        match cursor.u8()? {
            udp @ 0xf0..=0xf7 => {
                let ports = match udp & 3 {
                    0 => (cursor.u16()?, cursor.u16()?),
                    1 => (cursor.u16()?, 0xf000 | u16::from(cursor.u8()?)),
                    2 => (0xf000 | u16::from(cursor.u8()?), cursor.u16()?),
                    _ => cursor.u8().map(|both| {
                        (0xf0b0 | u16::from(both >> 4), 0xf0b0 | u16::from(both & 15))
                    })?,
                };
                cursor.take(if udp & 4 == 0 { 2 } else { 0 })?;
                let len = view.captured.len() - cursor.0.len() - ip_len;
                return Some(Header {
                    hosts,
                    next: Next::Udp { ports, len },
                    ip_len,
                    expanded_len: expanded_len + 8,
                });
            }
            extension @ 0xe0..=0xe9 => {
                inline_next = if extension & 1 == 0 { Some(cursor.u8()?) } else { None };
                expanded_len += (2 + cursor.vec8()?.len()).next_multiple_of(8);
            }
            _ => return None,
        }
    }
}

/// A context's prefix is not in the frame, so such addresses get a prefix of zeros.
fn unicast(cursor: &mut Cursor, mode: u8, from_link: u64) -> Option<u128> {
    let prefix = if mode & 4 == 0 { LINK_LOCAL } else { 0 };
    Some(match mode {
        0 => u128::from_be_bytes(cursor.array()?),
        4 => 0,
        1 | 5 => prefix | u128::from(cursor.u64()?),
        2 | 6 => prefix | u128::from(short_identifier(cursor.u16()?)),
        _ => prefix | u128::from(from_link),
    })
}

fn multicast(cursor: &mut Cursor, mode: u8) -> Option<u128> {
    let (scope, group_len) = match mode {
        0 => return cursor.array().map(u128::from_be_bytes),
        2 => (cursor.u8()?, 3),
        3 => (0x02, 1),
        _ => (cursor.u8()?, 5),
    };
    let group =
        cursor.take(group_len)?.iter().fold(0, |group, byte| group << 8 | u128::from(*byte));
    Some(0xff << 120 | u128::from(scope) << 112 | group)
}

/// The older HC1 and HC_UDP compression of RFC 4944, section 10, where it ends on a whole byte.
fn expand_hc1(link: (u64, u64), encoding: u8, view: View) -> Option<Header> {
    let mut cursor = view.skip(2)?.cursor();
    let udp_encoding = if encoding & 1 == 0 { None } else { Some(cursor.u8()?) };
    cursor.u8()?;
    let mut address = |mode: u8, from_link: u64| {
        let prefix = if mode & 2 == 0 { u128::from(cursor.u64()?) << 64 } else { LINK_LOCAL };
        Some(Address::V6(
            prefix | u128::from(if mode & 1 == 0 { cursor.u64()? } else { from_link }),
        ))
    };
    let hosts = (address(encoding >> 6, link.0)?, address(encoding >> 4 & 3, link.1)?);
    if encoding & 0x08 == 0 {
        return None;
    }
    let protocol = match encoding >> 1 & 3 {
        0 => cursor.u8()?,
        known => [17, 58, 6][usize::from(known - 1)],
    };
    let ip_len = view.captured.len() - cursor.0.len();
    let Some(udp) = udp_encoding else {
        return Some(Header { hosts, next: Next::Protocol(protocol), ip_len, expanded_len: 40 });
    };
    let (ports, ports_len) = match udp >> 6 {
        0 => ((cursor.u16()?, cursor.u16()?), 4),
        3 => (
            cursor
                .u8()
                .map(|both| (0xf0b0 | u16::from(both >> 4), 0xf0b0 | u16::from(both & 15)))?,
            1,
        ),
        _ => return None,
    };
    let len = ports_len + if udp & 0x20 == 0 { 4 } else { 2 };
    Some(Header { hosts, next: Next::Udp { ports, len }, ip_len, expanded_len: 48 })
}
