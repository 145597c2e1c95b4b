//! Wired and pseudo link layers, and the wrappers that sit between them and IP.

use super::ethertype;
use super::walk::{Step, Walk, after, link_address_at, need, u16_at, u16_le_at, without_fcs};
use crate::link_type::*;
use crate::{Address, Content, Crossing, Envelope, Exported, Hosts, Other, View};

/// A fixed header with an EtherType and the sender's address at known places.
struct FixedHeader {
    type_at: usize,
    source_at: usize,
    len: usize,
}

const ETHERNET_HEADER: FixedHeader = FixedHeader { type_at: 12, source_at: 6, len: 14 };
const SLL_HEADER: FixedHeader = FixedHeader { type_at: 14, source_at: 6, len: 16 };
const SLL2_HEADER: FixedHeader = FixedHeader { type_at: 0, source_at: 12, len: 20 };

/// A header that gives its own length and the link type behind it, both little-endian.
struct DescribingHeader {
    len_at: usize,
    link_type_at: usize,
}

const PKTAP_HEADER: DescribingHeader = DescribingHeader { len_at: 0, link_type_at: 8 };
const PPI_HEADER: DescribingHeader = DescribingHeader { len_at: 2, link_type_at: 4 };

const SLL_PACKET_TYPE_AT: usize = 1;
const SLL2_PACKET_TYPE_AT: usize = 10;
const ADDRESS_FAMILY_BYTES: usize = 4;
const WPAN_FCS_BYTES: usize = 2;
const VLAN_TAG_BYTES: usize = 4;
const PPPOE_HEADER_BYTES: usize = 6;

impl Walk<'_> {
    #[inline]
    pub(super) fn link(&mut self, link_type: u32, flags: u32, view: View) -> Step {
        match link_type {
            ETHERNET => self.ethernet(view),
            SLL => self.cooked(SLL_HEADER, SLL_PACKET_TYPE_AT, view),
            SLL2 => self.cooked(SLL2_HEADER, SLL2_PACKET_TYPE_AT, view),
            RAW | IPV4 | IPV6 | RAW_BSD | RAW_OPENBSD => self.ip(view),
            // The address family's number differs between systems; the IP version does not.
            NULL | LOOP => self.ip(after(view, ADDRESS_FAMILY_BYTES)?),
            PPP | PPP_HDLC | PPP_WITH_DIRECTION | CISCO_HDLC => self.ppp(view),
            PPPOE => self.ethertype(ethertype::PPPOE_SESSION, view),
            NFLOG => self.nflog(view),
            EXPORTED_PDU => self.exported(flags, view),
            PKTAP | PKTAP_DARWIN => self.described(PKTAP_HEADER, view),
            PPI => self.described(PPI_HEADER, view),
            RADIOTAP => self.radiotap(view),
            WIFI => self.wifi(view, false),
            WPAN => self.wpan(view),
            WPAN_WITH_FCS => self.wpan(without_fcs(view, WPAN_FCS_BYTES)),
            WPAN_TAP => self.wpan_tap(view),
            HCI_H4 | HCI_H4_WITH_DIRECTION | BTSNOOP_H4 => self.hci_h4(flags, view),
            BLUETOOTH_MONITOR | BTSNOOP_MONITOR => self.hci_monitor(flags, view),
            BTSNOOP_HCI => self.hci_bare(flags, view),
            other => Err(Other::LinkType(other)),
        }
    }

    #[inline]
    pub(super) fn ethernet(&mut self, view: View) -> Step {
        self.envelope.link_destination = link_address_at(view, 0);
        self.fixed(ETHERNET_HEADER, view)
    }

    /// Linux's own header names no receiver, but says whether there were many.
    #[inline]
    fn cooked(&mut self, header: FixedHeader, packet_type_at: usize, view: View) -> Step {
        const BROADCAST: u8 = 1;
        const MULTICAST: u8 = 2;
        if let Some(&(BROADCAST | MULTICAST)) = view.captured.get(packet_type_at) {
            self.envelope.link_destination = Envelope::EVERYONE;
        }
        self.fixed(header, view)
    }

    #[inline]
    fn fixed(&mut self, header: FixedHeader, view: View) -> Step {
        // One load of eight bytes, of which the address is the first six.
        self.envelope.link_source = need(after(view, header.source_at)?.cursor().u64())? >> 16;
        self.ethertype(u16_at(view, header.type_at)?, after(view, header.len)?)
    }

    /// The tags were never on any link, so that they are counted apart from the packet.
    fn exported(&mut self, flags: u32, view: View) -> Step {
        self.descend()?;
        let Exported { content, payload } = need(Exported::parse(view))?;
        match content {
            Content::Ip => self.envelope.crossing = Some(Crossing::of_flags(flags)),
            Content::Ethernet => return self.ethernet(payload),
            Content::At | Content::Nas | Content::Rrc { .. } => return Err(Other::Signalling),
            Content::Unknown => return Err(Other::ExportedPayload),
        }
        let tags = Envelope { frames: 0, bytes: (view.len - payload.len) as u32, ..self.envelope };
        self.envelope.bytes -= tags.bytes;
        self.sink.other(tags, Other::Signalling);
        self.ip(payload)
    }

    fn described(&mut self, header: DescribingHeader, view: View) -> Step {
        self.descend()?;
        let len = u16_le_at(view, header.len_at)?;
        let link_type = need(after(view, header.link_type_at)?.cursor().u32_le())?;
        self.link(link_type, 0, after(view, len.into())?)
    }

    #[inline]
    pub(super) fn ethertype(&mut self, mut kind: u16, mut view: View) -> Step {
        use ethertype::*;
        while matches!(kind, VLAN | SERVICE_VLAN | OLD_SERVICE_VLAN) {
            kind = u16_at(view, 2)?;
            view = after(view, VLAN_TAG_BYTES)?;
        }
        match kind {
            ethertype::IPV4 | ethertype::IPV6 => self.ip(view),
            ARP => self.arp(view),
            REVERSE_ARP => Err(Other::Arp),
            PPPOE_SESSION => self.ppp(after(view, PPPOE_HEADER_BYTES)?),
            MPLS => self.mpls(view),
            PPPOE_DISCOVERY | EAPOL | LLDP => Err(Other::LinkControl),
            0..=MAX_LENGTH => self.llc(view),
            other => Err(Other::EtherType(other)),
        }
    }

    /// RFC 826, for six-byte link addresses and IPv4.
    fn arp(&mut self, view: View) -> Step {
        const SENDER_AT: usize = 14;
        const TARGET_AT: usize = 24;
        let address_at = |at| Some(Address::V4(view.skip(at)?.cursor().u32()?));
        match (address_at(SENDER_AT), address_at(TARGET_AT)) {
            (Some(source), Some(destination)) => {
                self.emit_other(Hosts { source, destination }, Other::Arp)
            }
            _ => Err(Other::Arp),
        }
    }

    pub(super) fn llc(&mut self, view: View) -> Step {
        const SNAP_HEADER_BYTES: usize = 8;
        self.descend()?;
        match *view.captured {
            // SNAP, under an organisation code that means "an EtherType follows" (RFC 1042).
            [0xaa, 0xaa, 0x03, 0, 0, _, high, low, ..] => {
                self.ethertype(u16::from_be_bytes([high, low]), after(view, SNAP_HEADER_BYTES)?)
            }
            _ => Err(Other::LinkControl),
        }
    }

    fn mpls(&mut self, mut view: View) -> Step {
        const LABEL_BYTES: usize = 4;
        const BOTTOM_OF_STACK: u16 = 0x100;
        loop {
            let is_last_label = u16_at(view, 2)? & BOTTOM_OF_STACK != 0;
            view = after(view, LABEL_BYTES)?;
            if is_last_label {
                return self.ip(view);
            }
        }
    }

    pub(super) fn ppp(&mut self, view: View) -> Step {
        const CISCO_UNICAST: u8 = 0x0f;
        const CISCO_BROADCAST: u8 = 0x8f;
        const ALL_STATIONS: u8 = 0xff;
        const UNNUMBERED: u8 = 0x03;
        const PPP_IPV4: u8 = 0x21;
        const PPP_IPV6: u8 = 0x57;
        let view = match *view.captured {
            [CISCO_UNICAST | CISCO_BROADCAST, 0, ..] => {
                return self.ethertype(u16_at(view, 2)?, after(view, 4)?);
            }
            [ALL_STATIONS, UNNUMBERED, ..] => after(view, 2)?,
            _ => view,
        };
        match *view.captured {
            // An odd first byte is a protocol number compressed to one (RFC 1661, 6.5).
            [PPP_IPV4 | PPP_IPV6, ..] => self.ip(after(view, 1)?),
            [0, PPP_IPV4 | PPP_IPV6, ..] => self.ip(after(view, 2)?),
            _ => Err(Other::LinkControl),
        }
    }

    fn nflog(&mut self, view: View) -> Step {
        /// Of the frame and of each attribute. Attributes are also aligned to it.
        const HEADER_BYTES: usize = 4;
        const PAYLOAD: u16 = 9;
        let mut rest = after(view, HEADER_BYTES)?;
        loop {
            let mut len = u16_at(rest, 0)?;
            let mut kind = u16_at(rest, 2)?;
            // Attributes are in the capturing machine's byte order, and their types are below 256.
            if kind & 0xff == 0 {
                len = len.swap_bytes();
                kind = kind.swap_bytes();
            }
            if kind == PAYLOAD {
                return self.ip(after(rest, HEADER_BYTES)?);
            }
            rest = after(rest, usize::from(len).max(HEADER_BYTES).next_multiple_of(HEADER_BYTES))?;
        }
    }
}
