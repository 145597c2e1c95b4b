//! IEEE 802.15.4 data frames.

use super::walk::{Step, Walk, after, need, u16_le_at, without_fcs};
use crate::{Cursor, Ends, Other, View};

/// A frame's source and destination as IPv6 interface identifiers (RFC 6282, 3.2.2).
pub(super) type Identifiers = Ends<u64>;

// The frame control field.
const TYPE_MASK: u16 = 0x0007;
const TYPE_DATA: u16 = 0x0001;
const SECURED: u16 = 0x0008;
const PAN_COMPRESSED: u16 = 0x0040;
const NO_SEQUENCE_NUMBER: u16 = 0x0100;
const HAS_INFORMATION_ELEMENTS: u16 = 0x0200;
const DESTINATION_MODE_SHIFT: u16 = 10;
const VERSION_SHIFT: u16 = 12;
const SOURCE_MODE_SHIFT: u16 = 14;
const VERSION_2015: u16 = 2;

// Addressing modes.
const ABSENT: u16 = 0;
const SHORT: u16 = 2;
const LONG: u16 = 3;

impl Walk<'_> {
    /// The TAP pseudo-header that Nordic's and Texas Instruments' sniffers write.
    pub(super) fn wpan_tap(&mut self, view: View) -> Step {
        const FIELDS_AT: usize = 4;
        let len = usize::from(u16_le_at(view, 2)?);
        let frame = after(view, len)?;
        let fields = after(view.limit(len), FIELDS_AT)?;
        self.wpan(without_fcs(frame, fcs_len(fields.cursor()).unwrap_or(0)))
    }

    pub(super) fn wpan(&mut self, view: View) -> Step {
        let mut cursor = view.cursor();
        let control = need(cursor.u16_le())?;
        if control & TYPE_MASK != TYPE_DATA {
            return Err(Other::LinkControl);
        }
        if control & SECURED != 0 {
            return Err(Other::EncryptedLink);
        }
        let link = need(addresses(control, &mut cursor))?;
        if control & HAS_INFORMATION_ELEMENTS != 0 {
            need(skip_information_elements(&mut cursor))?;
        }
        self.sixlowpan(link, after(view, view.offset_of(cursor))?)
    }
}

fn fcs_len(mut fields: Cursor) -> Option<usize> {
    /// Its value is 0, 1 or 2, for none, 16 bits or 32 bits.
    const FCS_TYPE: u16 = 0;
    loop {
        let kind = fields.u16_le()?;
        let len = fields.u16_le()?;
        let value = fields.take(usize::from(len).next_multiple_of(4))?;
        if kind == FCS_TYPE {
            return Some(2 * usize::from(*value.first()?));
        }
    }
}

fn addresses(control: u16, cursor: &mut Cursor) -> Option<Identifiers> {
    let two_bits = |shift: u16| (control >> shift) & 0b11;
    let to_mode = two_bits(DESTINATION_MODE_SHIFT);
    let from_mode = two_bits(SOURCE_MODE_SHIFT);
    let is_2015 = two_bits(VERSION_SHIFT) == VERSION_2015;
    let compressed = control & PAN_COMPRESSED != 0;
    let has_sequence_number = !is_2015 || control & NO_SEQUENCE_NUMBER == 0;
    if has_sequence_number {
        cursor.u8()?;
    }
    // Which PAN identifiers are present: IEEE 802.15.4-2015, table 7-2.
    let (to_pan, from_pan) = match (is_2015, to_mode, from_mode) {
        (false, ..) => (to_mode != ABSENT, from_mode != ABSENT && !compressed),
        (true, ABSENT, ABSENT) => (compressed, false),
        (true, ABSENT, _) => (false, !compressed),
        (true, _, ABSENT) | (true, LONG, LONG) => (!compressed, false),
        (true, ..) => (true, !compressed),
    };
    let destination = address(cursor, to_pan, to_mode)?;
    let source = address(cursor, from_pan, from_mode)?;
    Some(Identifiers { source, destination })
}

fn address(cursor: &mut Cursor, has_pan: bool, mode: u16) -> Option<u64> {
    if has_pan {
        cursor.u16_le()?;
    }
    match mode {
        SHORT => Some(short_identifier(cursor.u16_le()?)),
        LONG => Some(long_identifier(u64::from_le_bytes(cursor.array()?))),
        _ => Some(0),
    }
}

pub(super) fn short_identifier(address: u16) -> u64 {
    const PREFIX: u64 = 0x0000_00ff_fe00_0000;
    PREFIX | u64::from(address)
}

pub(super) fn long_identifier(address: u64) -> u64 {
    const UNIVERSAL_OR_LOCAL: u64 = 1 << 57;
    address ^ UNIVERSAL_OR_LOCAL
}

fn skip_information_elements(cursor: &mut Cursor) -> Option<()> {
    const HEADER_ELEMENT_LEN: u16 = 0x007f;
    const PAYLOAD_ELEMENTS_FOLLOW: u16 = 0x7e;
    const PAYLOAD_FOLLOWS: u16 = 0x7f;
    const PAYLOAD_ELEMENT_LEN: u16 = 0x07ff;
    const LAST_GROUP: u16 = 0xf;
    loop {
        let header = cursor.u16_le()?;
        cursor.take(usize::from(header & HEADER_ELEMENT_LEN))?;
        let id = (header >> 7) & 0xff;
        match id {
            PAYLOAD_ELEMENTS_FOLLOW => break,
            PAYLOAD_FOLLOWS => return Some(()),
            _ => {}
        }
    }
    loop {
        let header = cursor.u16_le()?;
        cursor.take(usize::from(header & PAYLOAD_ELEMENT_LEN))?;
        let group = (header >> 11) & 0xf;
        if group == LAST_GROUP {
            return Some(());
        }
    }
}
