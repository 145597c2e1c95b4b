//! Wired and pseudo link layers, and the wrappers that sit between them and IP.

use super::{Step, Walk, need, u16_at};
use crate::link_type::*;
use crate::{Other, View};

impl Walk<'_> {
    #[inline]
    pub(super) fn link(&mut self, link_type: u32, flags: u32, view: View) -> Step {
        match link_type {
            ETHERNET => self.ethernet(view),
            SLL => self.cooked(view, 14, 6, 16),
            SLL2 => self.cooked(view, 0, 12, 20),
            // 12 and 14 are what some systems wrote for raw IP before it had one number.
            RAW | IPV4 | IPV6 | 12 | 14 => self.ip(view),
            // The address family's number differs between systems; the IP version does not.
            NULL | LOOP => self.ip(need(view.skip(4))?),
            PPP | PPP_HDLC | PPP_WITH_DIRECTION | CISCO_HDLC => self.ppp(view),
            PPPOE => self.ethertype(0x8864, view),
            NFLOG => self.nflog(view),
            PKTAP | PKTAP_DARWIN => self.described(view, 0, 8),
            PPI => self.described(view, 2, 4),
            RADIOTAP => self.radiotap(view),
            WIFI => self.wifi(view, false),
            WPAN => self.wpan(view),
            WPAN_WITH_FCS => self.wpan(view.limit(view.len.saturating_sub(2))),
            WPAN_TAP => self.wpan_tap(view),
            HCI_H4
            | HCI_H4_WITH_DIRECTION
            | BLUETOOTH_MONITOR
            | BTSNOOP_HCI
            | BTSNOOP_H4
            | BTSNOOP_MONITOR => self.hci(link_type, flags, view),
            other => Err(Other::LinkType(other)),
        }
    }

    #[inline]
    pub(super) fn ethernet(&mut self, view: View) -> Step {
        self.cooked(view, 12, 6, 14)
    }

    /// A fixed header with an EtherType and the sender's address at known places.
    #[inline]
    fn cooked(&mut self, view: View, type_at: usize, source_at: usize, len: usize) -> Step {
        self.envelope.link_source = need(need(view.skip(source_at))?.cursor().u64())? >> 16;
        self.ethertype(u16_at(view, type_at)?, need(view.skip(len))?)
    }

    /// A header that gives its own length and the link type behind it, both little-endian.
    fn described(&mut self, view: View, len_at: usize, link_type_at: usize) -> Step {
        self.descend()?;
        let len = need(need(view.skip(len_at))?.cursor().u16_le())?;
        let link_type = need(need(view.skip(link_type_at))?.cursor().u32_le())?;
        self.link(link_type, 0, need(view.skip(len.into()))?)
    }

    #[inline]
    pub(super) fn ethertype(&mut self, mut ethertype: u16, mut view: View) -> Step {
        while matches!(ethertype, 0x8100 | 0x88a8 | 0x9100) {
            (ethertype, view) = (u16_at(view, 2)?, need(view.skip(4))?);
        }
        match ethertype {
            0x0800 | 0x86dd => self.ip(view),
            0x0806 | 0x8035 => Err(Other::Arp),
            0x8864 => self.ppp(need(view.skip(6))?),
            0x8847 => self.mpls(view),
            // PPPoE discovery, EAPOL, LLDP.
            0x8863 | 0x888e | 0x88cc => Err(Other::LinkControl),
            // A length, not a type: LLC follows.
            0..=1500 => self.llc(view),
            other => Err(Other::EtherType(other)),
        }
    }

    pub(super) fn llc(&mut self, view: View) -> Step {
        self.descend()?;
        match view.captured {
            [0xaa, 0xaa, 0x03, 0, 0, _, high, low, ..] => {
                self.ethertype(u16::from_be_bytes([*high, *low]), need(view.skip(8))?)
            }
            _ => Err(Other::LinkControl),
        }
    }

    fn mpls(&mut self, mut view: View) -> Step {
        loop {
            let is_last_label = u16_at(view, 2)? & 0x100 != 0;
            view = need(view.skip(4))?;
            if is_last_label {
                return self.ip(view);
            }
        }
    }

    pub(super) fn ppp(&mut self, view: View) -> Step {
        let view = match view.captured {
            [0x0f | 0x8f, 0x00, ..] => {
                return self.ethertype(u16_at(view, 2)?, need(view.skip(4))?);
            }
            [0xff, 0x03, ..] => need(view.skip(2))?,
            _ => view,
        };
        match view.captured {
            // An odd first byte is a protocol number compressed to one (RFC 1661, 6.5).
            [0x21 | 0x57, ..] => self.ip(need(view.skip(1))?),
            [0x00, 0x21 | 0x57, ..] => self.ip(need(view.skip(2))?),
            _ => Err(Other::LinkControl),
        }
    }

    fn nflog(&mut self, view: View) -> Step {
        const PAYLOAD: u16 = 9;
        let mut rest = need(view.skip(4))?;
        loop {
            let (mut len, mut kind) = (u16_at(rest, 0)?, u16_at(rest, 2)?);
            // Attributes are in the capturing machine's byte order, and their types are below 256.
            if kind & 0xff == 0 {
                (len, kind) = (len.swap_bytes(), kind.swap_bytes());
            }
            if kind == PAYLOAD {
                return self.ip(need(rest.skip(4))?);
            }
            rest = need(rest.skip(usize::from(len).max(4).next_multiple_of(4)))?;
        }
    }
}
