//! 6LoWPAN (RFC 4944 and RFC 6282). Headers count at their compressed size, as they were sent.

mod hc1;
mod header;
mod iphc;

use header::{Header, Next};

use super::fragments::{FragmentKey, OFFSET_UNIT, Piece};
use super::walk::{Step, Walk, after, need, u16_at};
use super::wpan::{Identifiers, long_identifier, short_identifier};
use crate::{Cursor, Other, View};

/// What a header's first byte announces.
enum Dispatch {
    Uncompressed,
    Hc1,
    Broadcast,
    Iphc,
    Mesh,
    FirstFragment,
    LaterFragment,
}

impl Dispatch {
    /// RFC 4944, 5.1 and RFC 6282, 3.1.
    fn of(view: View) -> Option<Self> {
        match view.captured.first()? {
            0x41 => Some(Self::Uncompressed),
            0x42 => Some(Self::Hc1),
            0x50 => Some(Self::Broadcast),
            0x60..=0x7f => Some(Self::Iphc),
            0x80..=0xbf => Some(Self::Mesh),
            0xc0..=0xc7 => Some(Self::FirstFragment),
            0xe0..=0xe7 => Some(Self::LaterFragment),
            _ => None,
        }
    }
}

impl Walk<'_> {
    pub(super) fn sixlowpan(&mut self, link: Identifiers, view: View) -> Step {
        self.descend()?;
        match Dispatch::of(view).ok_or(Other::LinkControl)? {
            Dispatch::Uncompressed => self.ip(after(view, 1)?),
            Dispatch::Broadcast => self.sixlowpan(link, after(view, 2)?),
            Dispatch::Hc1 => self.compressed(need(hc1::expand(link, view))?, view),
            Dispatch::Iphc => self.compressed(need(iphc::expand(link, view))?, view),
            Dispatch::Mesh => self.mesh(view),
            Dispatch::FirstFragment => self.sixlowpan_fragment(link, true, view),
            Dispatch::LaterFragment => self.sixlowpan_fragment(link, false, view),
        }
    }

    fn compressed(&mut self, header: Header, view: View) -> Step {
        self.envelope.ip_bytes += header.ip_len as u32;
        let rest = after(view, header.ip_len)?;
        match header.next {
            Next::Protocol(protocol) => self.transport(header.hosts, protocol, rest),
            Next::Udp { ports, len } => self.datagram(header.hosts, ports, len, after(rest, len)?),
        }
    }

    fn mesh(&mut self, view: View) -> Step {
        const SHORT_SOURCE: u8 = 0x20;
        const SHORT_DESTINATION: u8 = 0x10;
        /// With all of these bits set, the count is in a byte of its own.
        const HOPS_LEFT: u8 = 0x0f;
        let mut cursor = view.cursor();
        let first = need(cursor.u8())?;
        if first & HOPS_LEFT == HOPS_LEFT {
            need(cursor.u8())?;
        }
        let link = Identifiers {
            source: need(mesh_address(&mut cursor, first & SHORT_SOURCE != 0))?,
            destination: need(mesh_address(&mut cursor, first & SHORT_DESTINATION != 0))?,
        };
        self.sixlowpan(link, after(view, view.offset_of(cursor))?)
    }

    fn sixlowpan_fragment(&mut self, link: Identifiers, is_first: bool, view: View) -> Step {
        const SIZE_MASK: u16 = 0x07ff;
        /// Later fragments add one byte, their offset.
        const HEADER_BYTES: usize = 4;
        let size = u16_at(view, 0)? & SIZE_MASK;
        let tag = u16_at(view, 2)?;
        let total = Some(size.into());
        // Offsets count the packet as it would be without compression.
        let piece = if is_first {
            let view = after(view, HEADER_BYTES)?;
            Piece { offset: 0, covers: need(expanded_len(link, view))?, total, view }
        } else {
            let offset = OFFSET_UNIT * usize::from(*need(view.captured.get(HEADER_BYTES))?);
            let view = after(view, HEADER_BYTES + 1)?;
            Piece { offset, covers: view.len, total, view }
        };
        let key = FragmentKey::Sixlowpan { link, tag, size };
        let Some(whole) = self.state.fragments.add(key, self.envelope, piece, self.sink) else {
            return Ok(());
        };
        self.envelope = whole.envelope;
        self.sixlowpan(link, View::new(&whole.captured, whole.len))
    }
}

fn mesh_address(cursor: &mut Cursor, is_short: bool) -> Option<u64> {
    if is_short { cursor.u16().map(short_identifier) } else { cursor.u64().map(long_identifier) }
}

/// How long the start of a packet would be without compression.
fn expanded_len(link: Identifiers, view: View) -> Option<usize> {
    let header = match Dispatch::of(view)? {
        Dispatch::Uncompressed => return Some(view.len - 1),
        Dispatch::Hc1 => hc1::expand(link, view)?,
        Dispatch::Iphc => iphc::expand(link, view)?,
        _ => return None,
    };
    let udp_len = match header.next {
        Next::Udp { len, .. } => len,
        Next::Protocol(_) => 0,
    };
    Some(view.skip(header.ip_len + udp_len)?.len + header.expanded_len)
}
