//! IEEE 802.15.4 data frames.

use super::{Step, Walk, need};
use crate::{Cursor, Other, View};

impl Walk<'_> {
    /// The TAP pseudo-header that Nordic's and Texas Instruments' sniffers write.
    pub(super) fn wpan_tap(&mut self, view: View) -> Step {
        let len = usize::from(need(need(view.skip(2))?.cursor().u16_le())?);
        let frame = need(view.skip(len))?;
        let fcs = fcs_len(need(view.limit(len).skip(4))?.cursor()).unwrap_or(0);
        self.wpan(frame.limit(frame.len.saturating_sub(fcs)))
    }

    pub(super) fn wpan(&mut self, view: View) -> Step {
        let mut cursor = view.cursor();
        let control = need(cursor.u16_le())?;
        if control & 0x07 != 1 {
            return Err(Other::LinkControl);
        }
        if control & 0x08 != 0 {
            return Err(Other::EncryptedLink);
        }
        let link = need(addresses(control, &mut cursor))?;
        if control & 0x0200 != 0 {
            need(skip_information_elements(&mut cursor))?;
        }
        self.sixlowpan(link, need(view.skip(view.captured.len() - cursor.0.len()))?)
    }
}

fn fcs_len(mut fields: Cursor) -> Option<usize> {
    loop {
        let (kind, len) = (fields.u16_le()?, fields.u16_le()?);
        let value = fields.take(usize::from(len).next_multiple_of(4))?;
        if kind == 0 {
            return Some(2 * usize::from(*value.first()?));
        }
    }
}

/// The source and destination as IPv6 interface identifiers (RFC 6282, 3.2.2).
fn addresses(control: u16, cursor: &mut Cursor) -> Option<(u64, u64)> {
    let (to_mode, from_mode) = (control >> 10 & 3, control >> 14 & 3);
    let (compressed, is_2015) = (control & 0x40 != 0, control >> 12 & 3 == 2);
    if !(is_2015 && control & 0x0100 != 0) {
        cursor.u8()?;
    }
    // Which PAN identifiers are present: IEEE 802.15.4-2015, table 7-2.
    let (to_pan, from_pan) = match (is_2015, to_mode, from_mode) {
        (false, ..) => (to_mode != 0, from_mode != 0 && !compressed),
        (true, 0, 0) => (compressed, false),
        (true, 0, _) => (false, !compressed),
        (true, _, 0) | (true, 3, 3) => (!compressed, false),
        (true, ..) => (true, !compressed),
    };
    let mut address = |has_pan: bool, mode| {
        cursor.take(if has_pan { 2 } else { 0 })?;
        match mode {
            2 => cursor.u16_le().map(short_identifier),
            3 => cursor.array().map(|bytes| long_identifier(u64::from_le_bytes(bytes))),
            _ => Some(0),
        }
    };
    let to = address(to_pan, to_mode)?;
    Some((address(from_pan, from_mode)?, to))
}

pub(super) fn short_identifier(address: u16) -> u64 {
    0x0000_00ff_fe00_0000 | u64::from(address)
}

pub(super) fn long_identifier(address: u64) -> u64 {
    address ^ 1 << 57
}

fn skip_information_elements(cursor: &mut Cursor) -> Option<()> {
    loop {
        let header = cursor.u16_le()?;
        cursor.take(usize::from(header & 0x7f))?;
        match header >> 7 & 0xff {
            0x7e => break,
            0x7f => return Some(()),
            _ => {}
        }
    }
    loop {
        let header = cursor.u16_le()?;
        cursor.take(usize::from(header & 0x7ff))?;
        if header >> 11 & 0xf == 0xf {
            return Some(());
        }
    }
}
