//! IPv4 and IPv6, with their fragments.

use etherparse::{Ipv4HeaderSlice, Ipv6HeaderSlice};

use super::fragments::{FragmentKey, OFFSET_UNIT, Piece};
use super::walk::{Step, Walk, after, need};
use crate::{Address, Hosts, Other, View, ip_protocol};

pub(super) const IPV6_HEADER_BYTES: usize = 40;
/// The length that segmentation offload leaves in a header: the packet fills its frame.
const REST_OF_FRAME: usize = 0;

/// What a fragment's header says.
struct Fragment {
    protocol: u8,
    id: u32,
    offset: usize,
    is_last: bool,
}

impl Walk<'_> {
    #[inline]
    pub(super) fn ip(&mut self, view: View) -> Step {
        self.descend()?;
        let version = need(view.captured.first())? >> 4;
        match version {
            4 => self.ipv4(view),
            6 => self.ipv6(view),
            _ => Err(Other::Malformed),
        }
    }

    #[inline]
    fn ipv4(&mut self, view: View) -> Step {
        let header = need(Ipv4HeaderSlice::from_slice(view.captured).ok())?;
        let hosts = Hosts {
            source: Address::V4(u32::from_be_bytes(header.source())),
            destination: Address::V4(u32::from_be_bytes(header.destination())),
        };
        self.envelope.is_routed = is_routed(header.ttl());
        self.envelope.ip_id = header.identification();
        let payload = self.ip_payload(view, header.slice().len(), header.total_len().into())?;
        let protocol = u8::from(header.protocol());
        if !header.is_fragmenting_payload() {
            return self.transport(hosts, protocol, payload);
        }
        let fragment = Fragment {
            protocol,
            id: header.identification().into(),
            offset: usize::from(header.fragments_offset().value()) * OFFSET_UNIT,
            is_last: !header.more_fragments(),
        };
        self.ip_fragment(hosts, fragment, payload)
    }

    fn ipv6(&mut self, view: View) -> Step {
        let header = need(Ipv6HeaderSlice::from_slice(view.captured).ok())?;
        let hosts = Hosts {
            source: Address::V6(u128::from_be_bytes(header.source())),
            destination: Address::V6(u128::from_be_bytes(header.destination())),
        };
        self.envelope.is_routed = is_routed(header.hop_limit());
        self.envelope.ip_id = 0;
        let total_len = match usize::from(header.payload_length()) {
            REST_OF_FRAME => REST_OF_FRAME,
            len => IPV6_HEADER_BYTES + len,
        };
        let payload = self.ip_payload(view, IPV6_HEADER_BYTES, total_len)?;
        self.transport(hosts, header.next_header().into(), payload)
    }

    /// Counts a header as IP's, and drops link padding.
    #[inline]
    fn ip_payload<'v>(
        &mut self,
        view: View<'v>,
        header_len: usize,
        total_len: usize,
    ) -> Result<View<'v>, Other> {
        self.envelope.ip_bytes += header_len as u32;
        let packet = if total_len == REST_OF_FRAME { view } else { view.limit(total_len) };
        after(packet, header_len)
    }

    /// Hop-by-hop, routing and destination options (RFC 8200, 4), or an authentication header
    /// (RFC 4302, 2.2), which gives its length in other units.
    pub(super) fn extension(&mut self, hosts: Hosts, protocol: u8, view: View) -> Step {
        self.descend()?;
        let [next, units] = need(view.cursor().array())?;
        let units = usize::from(units);
        let len = match protocol {
            ip_protocol::AUTHENTICATION => (units + 2) * 4,
            _ => (units + 1) * 8,
        };
        let payload = self.ip_payload(view, len, REST_OF_FRAME)?;
        self.transport(hosts, next, payload)
    }

    pub(super) fn ipv6_fragment(&mut self, hosts: Hosts, view: View) -> Step {
        const HEADER_BYTES: usize = 8;
        const OFFSET_MASK: u16 = 0xfff8;
        const MORE_FRAGMENTS: u16 = 0x0001;
        self.descend()?;
        let mut cursor = view.cursor();
        let [protocol, _reserved] = need(cursor.array())?;
        let place = need(cursor.u16())?;
        let fragment = Fragment {
            protocol,
            id: need(cursor.u32())?,
            offset: usize::from(place & OFFSET_MASK),
            is_last: place & MORE_FRAGMENTS == 0,
        };
        let payload = self.ip_payload(view, HEADER_BYTES, REST_OF_FRAME)?;
        self.ip_fragment(hosts, fragment, payload)
    }

    fn ip_fragment(&mut self, hosts: Hosts, fragment: Fragment, view: View) -> Step {
        let Fragment { protocol, id, offset, is_last } = fragment;
        let key = FragmentKey::Ip { hosts, protocol, id };
        let total = if is_last { Some(offset + view.len) } else { None };
        let piece = Piece { offset, covers: view.len, total, view };
        let Some(whole) = self.state.fragments.add(key, self.envelope, piece, self.sink) else {
            return Ok(());
        };
        self.envelope = whole.envelope;
        self.transport(hosts, protocol, View::new(&whole.captured, whole.len))
    }
}

/// Senders start from one of a few limits, and each router takes one off.
#[inline]
fn is_routed(hop_limit: u8) -> bool {
    !matches!(hop_limit, 1 | 2 | 4 | 32 | 64 | 128 | 255)
}
