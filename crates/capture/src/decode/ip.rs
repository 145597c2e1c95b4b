//! IPv4 and IPv6, with their fragments.

use etherparse::{Ipv4HeaderSlice, Ipv6HeaderSlice};

use super::fragments::{FragmentKey, Piece};
use super::{Step, Walk, need};
use crate::{Address, Other, View};

impl Walk<'_> {
    #[inline]
    pub(super) fn ip(&mut self, view: View) -> Step {
        self.descend()?;
        match need(view.captured.first())? >> 4 {
            4 => self.ipv4(view),
            6 => self.ipv6(view),
            _ => Err(Other::Malformed),
        }
    }

    #[inline]
    fn ipv4(&mut self, view: View) -> Step {
        let header = need(Ipv4HeaderSlice::from_slice(view.captured).ok())?;
        let hosts = (
            Address::V4(u32::from_be_bytes(header.source())),
            Address::V4(u32::from_be_bytes(header.destination())),
        );
        let payload = self.ip_payload(view, header.slice().len(), header.total_len().into())?;
        let protocol = header.protocol().0;
        if !header.is_fragmenting_payload() {
            return self.transport(hosts, protocol, payload);
        }
        let key = FragmentKey::Ip { hosts, protocol, id: header.identification().into() };
        let offset = usize::from(header.fragments_offset().value()) * 8;
        self.ip_fragment(key, hosts, protocol, offset, header.more_fragments(), payload)
    }

    fn ipv6(&mut self, view: View) -> Step {
        const HEADER_BYTES: usize = 40;
        let header = need(Ipv6HeaderSlice::from_slice(view.captured).ok())?;
        let hosts = (
            Address::V6(u128::from_be_bytes(header.source())),
            Address::V6(u128::from_be_bytes(header.destination())),
        );
        let total = match usize::from(header.payload_length()) {
            0 => 0,
            len => HEADER_BYTES + len,
        };
        let payload = self.ip_payload(view, HEADER_BYTES, total)?;
        self.transport(hosts, header.next_header().0, payload)
    }

    /// Drops link padding. Segmentation offload leaves a length of 0, which means the whole frame.
    #[inline]
    fn ip_payload<'v>(
        &mut self,
        view: View<'v>,
        header_len: usize,
        total_len: usize,
    ) -> Result<View<'v>, Other> {
        self.envelope.ip_bytes += header_len as u32;
        need(if total_len == 0 { view } else { view.limit(total_len) }.skip(header_len))
    }

    /// Hop-by-hop, routing and destination options, or an authentication header.
    pub(super) fn extension(
        &mut self,
        hosts: (Address, Address),
        protocol: u8,
        view: View,
    ) -> Step {
        const AUTHENTICATION: u8 = 51;
        self.descend()?;
        let [next, units] = need(view.cursor().array())?;
        let units = usize::from(units);
        let len = if protocol == AUTHENTICATION { (units + 2) * 4 } else { (units + 1) * 8 };
        let payload = self.ip_payload(view, len, 0)?;
        self.transport(hosts, next, payload)
    }

    pub(super) fn ipv6_fragment(&mut self, hosts: (Address, Address), view: View) -> Step {
        self.descend()?;
        let mut cursor = view.cursor();
        let ([protocol, _], place, id) =
            (need(cursor.array())?, need(cursor.u16())?, need(cursor.u32())?);
        let payload = self.ip_payload(view, 8, 0)?;
        let key = FragmentKey::Ip { hosts, protocol, id };
        self.ip_fragment(key, hosts, protocol, usize::from(place & !7), place & 1 != 0, payload)
    }

    fn ip_fragment(
        &mut self,
        key: FragmentKey,
        hosts: (Address, Address),
        protocol: u8,
        offset: usize,
        more: bool,
        view: View,
    ) -> Step {
        let piece =
            Piece { offset, covers: view.len, total: (!more).then_some(offset + view.len), view };
        let Some(whole) = self.decoder.fragments.add(key, self.envelope, piece, self.sink) else {
            return Ok(());
        };
        self.envelope = whole.envelope;
        self.transport(hosts, protocol, View::new(&whole.captured, whole.len))
    }
}
