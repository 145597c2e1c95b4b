//! Tunnels without encryption, which are looked through: GRE, GTP and L2TP.

use super::ethertype;
use super::walk::{Step, Walk, after, u16_at};
use crate::View;

pub(super) const GTP_USER_PORT: u16 = 2152;
pub(super) const L2TP_PORT: u16 = 1701;

impl Walk<'_> {
    pub(super) fn gre(&mut self, view: View) -> Step {
        const HEADER_BYTES: usize = 4;
        /// The flags for the checksum, key, sequence and acknowledgement fields.
        const OPTIONAL_FIELDS: u16 = 0x8000 | 0x2000 | 0x1000 | 0x0080;
        const FIELD_BYTES: usize = 4;
        self.descend()?;
        let fields = (u16_at(view, 0)? & OPTIONAL_FIELDS).count_ones() as usize;
        let payload = after(view, HEADER_BYTES + fields * FIELD_BYTES)?;
        match u16_at(view, 2)? {
            ethertype::BRIDGED_ETHERNET => self.ethernet(payload),
            ethertype::PPP => self.ppp(payload),
            other => self.ethertype(other, payload),
        }
    }
}

/// The user's packet in a GTPv1 G-PDU (3GPP TS 29.281, section 5).
pub(super) fn gtp_payload(view: View) -> Option<View> {
    const VERSION_AND_TYPE: u8 = 0xf0;
    const GTP_VERSION_1: u8 = 0x30;
    const HAS_EXTENSIONS: u8 = 0x04;
    /// Any one of these brings all three fields.
    const HAS_OPTIONAL_FIELDS: u8 = 0x07;
    const G_PDU: u8 = 0xff;
    const SHORT_HEADER_BYTES: usize = 8;
    const LONG_HEADER_BYTES: usize = 12;

    let [flags, kind] = view.cursor().array()?;
    if flags & VERSION_AND_TYPE != GTP_VERSION_1 || kind != G_PDU {
        return None;
    }
    let mut len =
        if flags & HAS_OPTIONAL_FIELDS == 0 { SHORT_HEADER_BYTES } else { LONG_HEADER_BYTES };
    // Each header ends with the type of the next, which is 0 after the last.
    while flags & HAS_EXTENSIONS != 0 && *view.captured.get(len - 1)? != 0 {
        let words = usize::from(*view.captured.get(len)?);
        if words == 0 {
            return None;
        }
        len += 4 * words;
    }
    view.skip(len)
}

/// The PPP frame in an L2TPv2 data message (RFC 2661, section 3.1).
pub(super) fn l2tp_payload(view: View) -> Option<View> {
    const IS_CONTROL: u16 = 0x8000;
    const HAS_LENGTH: u16 = 0x4000;
    const HAS_SEQUENCE: u16 = 0x0800;
    const HAS_OFFSET: u16 = 0x0200;
    const VERSION: u16 = 0x000f;
    const HEADER_BYTES: usize = 6;

    let flags = view.cursor().u16()?;
    if flags & IS_CONTROL != 0 || flags & VERSION != 2 {
        return None;
    }
    let mut len = HEADER_BYTES;
    if flags & HAS_LENGTH != 0 {
        len += 2;
    }
    if flags & HAS_SEQUENCE != 0 {
        len += 4;
    }
    if flags & HAS_OFFSET != 0 {
        let padding = view.skip(len)?.cursor().u16()?;
        len += 2 + usize::from(padding);
    }
    view.skip(len)
}
