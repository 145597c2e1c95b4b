//! VXLAN and Geneve, in which a cloud's network or its traffic mirror carries a host's packets.

use super::ethertype::{self, BRIDGED_ETHERNET};
use super::ip::IPV6_HEADER_BYTES;
use super::walk::{Step, Walk};
use crate::View;

/// IANA's, that of the generic protocol extension, and Linux's default.
const VXLAN_PORTS: [u16; 3] = [4789, 4790, 8472];
const GENEVE_PORT: u16 = 6081;
/// Of both, without Geneve's options.
const HEADER_BYTES: usize = 8;

/// What an overlay's datagram carries.
#[derive(Clone, Copy)]
pub(super) struct Carried<'a> {
    ethertype: u16,
    view: View<'a>,
}

impl Walk<'_> {
    pub(super) fn overlay(&mut self, carried: Carried) -> Step {
        self.descend()?;
        // The host never sent the outer headers, so they all count as the link's.
        self.envelope.ip_bytes = 0;
        match carried.ethertype {
            BRIDGED_ETHERNET => self.ethernet(carried.view),
            other => self.ethertype(other, carried.view),
        }
    }
}

/// On the usual destination ports a likely header is enough. On any other, the datagram must hold
/// exactly one IP packet.
#[inline]
pub(super) fn carried(port: u16, payload: View) -> Option<Carried> {
    let header = payload.captured.first_chunk()?;
    let on_its_port = match port {
        GENEVE_PORT => geneve(header, payload),
        _ if VXLAN_PORTS.contains(&port) => vxlan(header, payload),
        _ => None,
    };
    if let Some(carried) = on_its_port.filter(|carried| carried.is_likely()) {
        return Some(carried);
    }
    let carried = vxlan(header, payload).or_else(|| geneve(header, payload))?;
    if carried.is_one_ip_packet() { Some(carried) } else { None }
}

/// RFC 7348, section 5, and the drafts for group policies and for other protocols (GPE).
#[inline]
fn vxlan<'a>(header: &[u8; HEADER_BYTES], payload: View<'a>) -> Option<Carried<'a>> {
    const VERSION: u8 = 0x30;
    const HAS_NETWORK_ID: u8 = 0x08;
    const NAMES_PROTOCOL: u8 = 0x04;
    let [flags, _, _, protocol, .., reserved] = *header;
    if flags & (VERSION | HAS_NETWORK_ID) != HAS_NETWORK_ID || reserved != 0 {
        return None;
    }
    let ethertype = match protocol {
        _ if flags & NAMES_PROTOCOL == 0 => BRIDGED_ETHERNET,
        1 => ethertype::IPV4,
        2 => ethertype::IPV6,
        3 => BRIDGED_ETHERNET,
        _ => return None,
    };
    let carried = Carried { ethertype, view: payload.skip(HEADER_BYTES)? };
    // Geneve's length of options can look like these flags, but then it names a protocol.
    let names_ethertype = matches!(
        u16::from_be_bytes([header[2], protocol]),
        BRIDGED_ETHERNET | ethertype::IPV4 | ethertype::IPV6
    );
    if names_ethertype { None } else { Some(carried) }
}

/// RFC 8926, section 3.4.
#[inline]
fn geneve<'a>(header: &[u8; HEADER_BYTES], payload: View<'a>) -> Option<Carried<'a>> {
    const VERSION: u8 = 0xc0;
    const IS_CONTROL: u8 = 0x80;
    let [version_and_words, flags, high, low, ..] = *header;
    if version_and_words & VERSION != 0 || flags & IS_CONTROL != 0 {
        return None;
    }
    let view = payload.skip(HEADER_BYTES + 4 * usize::from(version_and_words))?;
    Some(Carried { ethertype: u16::from_be_bytes([high, low]), view })
}

impl Carried<'_> {
    /// What follows any Ethernet header and VLAN tags.
    fn above_link(self) -> Option<Self> {
        const ETHERNET_TYPE_AT: usize = 12;
        const VLAN_TYPE_AT: usize = 2;
        let behind = |view, type_at| {
            let rest = View::skip(view, type_at)?;
            Some(Self { ethertype: rest.cursor().u16()?, view: rest.skip(size_of::<u16>())? })
        };
        let mut carried = self;
        if carried.ethertype == BRIDGED_ETHERNET {
            carried = behind(carried.view, ETHERNET_TYPE_AT)?;
        }
        while matches!(carried.ethertype, ethertype::VLAN | ethertype::SERVICE_VLAN) {
            carried = behind(carried.view, VLAN_TYPE_AT)?;
        }
        Some(carried)
    }

    /// The length that its IP header gives.
    fn ip_len(self) -> Option<usize> {
        match (self.ethertype, self.view.captured) {
            (ethertype::IPV4, &[0x45..=0x4f, _, high, low, ..]) => {
                Some(u16::from_be_bytes([high, low]).into())
            }
            (ethertype::IPV6, &[0x60..=0x6f, _, _, _, high, low, ..]) => {
                Some(IPV6_HEADER_BYTES + usize::from(u16::from_be_bytes([high, low])))
            }
            _ => None,
        }
    }

    fn is_likely(self) -> bool {
        use ethertype::{ARP, LLDP, MPLS, PPPOE_SESSION};
        self.above_link().is_some_and(|inner| {
            inner.ip_len().is_some() || matches!(inner.ethertype, ARP | LLDP | MPLS | PPPOE_SESSION)
        })
    }

    fn is_one_ip_packet(self) -> bool {
        /// Ethernet pads a shorter packet to this length.
        const SHORTEST_PAYLOAD: usize = 46;
        let Some(inner) = self.above_link() else { return false };
        inner.ip_len().is_some_and(|len| [len, len.max(SHORTEST_PAYLOAD)].contains(&inner.view.len))
    }
}
