//! IEEE 802.11 data frames, with or without a radiotap header.

use super::{Step, Walk, need};
use crate::{Other, View};

impl Walk<'_> {
    pub(super) fn radiotap(&mut self, view: View) -> Step {
        const HAS_FCS: u8 = 0x10;
        const PADDED_HEADER: u8 = 0x20;
        const BAD_FCS: u8 = 0x40;
        let len = need(need(view.skip(2))?.cursor().u16_le())?;
        let flags = radiotap_flags(view.limit(len.into())).unwrap_or(0);
        if flags & BAD_FCS != 0 {
            return Err(Other::Malformed);
        }
        let frame = need(view.skip(len.into()))?;
        let fcs = if flags & HAS_FCS == 0 { 0 } else { 4 };
        self.wifi(frame.limit(frame.len.saturating_sub(fcs)), flags & PADDED_HEADER != 0)
    }

    pub(super) fn wifi(&mut self, view: View, padded: bool) -> Step {
        let [kind, flags] = need(view.cursor().array())?;
        let carries_data = kind & 0x0c == 0x08 && kind & 0x40 == 0;
        if !carries_data {
            return Err(Other::LinkControl);
        }
        let mut len = if flags & 0x03 == 0x03 { 30 } else { 24 };
        let mut aggregated = false;
        if kind & 0x80 != 0 {
            aggregated = need(view.captured.get(len))? & 0x80 != 0;
            len += if flags & 0x80 == 0 { 2 } else { 6 };
        }
        let body = need(view.skip(if padded { len.next_multiple_of(4) } else { len }))?;
        // Some drivers decrypt a frame and leave its Protected bit set.
        if flags & 0x40 != 0 && !body.captured.starts_with(&[0xaa, 0xaa, 0x03]) {
            return Err(Other::EncryptedLink);
        }
        if aggregated { self.aggregate(body) } else { self.llc(body) }
    }

    /// An A-MSDU. The frame counts once, with its last packet, and each packet keeps its own bytes.
    fn aggregate(&mut self, mut rest: View) -> Step {
        const SUBFRAME_HEADER: usize = 14;
        loop {
            let len = SUBFRAME_HEADER + usize::from(super::u16_at(rest, 12)?);
            let packet = need(rest.limit(len).skip(SUBFRAME_HEADER))?;
            let padded = len.next_multiple_of(4);
            match rest.skip(padded).filter(|next| next.captured.len() > SUBFRAME_HEADER) {
                Some(next) => rest = next,
                None => return self.llc(packet),
            }
            let part = crate::Envelope { frames: 0, bytes: padded as u32, ..self.envelope };
            self.envelope.bytes -= part.bytes;
            self.decoder.walk(part, self.sink, |walk| walk.llc(packet));
        }
    }
}

fn radiotap_flags(header: View) -> Option<u8> {
    let mut cursor = header.skip(4)?.cursor();
    let present = cursor.u32_le()?;
    let (mut word, mut at) = (present, 8_usize);
    while word & 1 << 31 != 0 {
        (word, at) = (cursor.u32_le()?, at + 4);
    }
    // Only the aligned 8-byte timer can come before the flags.
    if present & 1 != 0 {
        at = at.next_multiple_of(8) + 8;
    }
    header.captured.get(at).copied().filter(|_| present & 2 != 0)
}
