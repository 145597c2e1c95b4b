//! IEEE 802.11 data frames, with or without a radiotap header.

use super::walk::{Step, Walk, after, link_address_at, need, u16_at, u16_le_at, without_fcs};
use crate::{Envelope, Other, View};

// The first byte of the frame control field.
const TYPE_MASK: u8 = 0x0c;
const TYPE_DATA: u8 = 0x08;
const NO_BODY: u8 = 0x40;
const HAS_QOS: u8 = 0x80;

// Its second byte.
const TO_AND_FROM_DS: u8 = 0x03;
const PROTECTED: u8 = 0x40;
const HAS_HT_CONTROL: u8 = 0x80;

/// In the QoS control field.
const IS_AGGREGATE: u8 = 0x80;

const RECEIVER_AT: usize = 4;
const TRANSMITTER_AT: usize = 10;
const HEADER_BYTES: usize = 24;
const FOURTH_ADDRESS_BYTES: usize = 6;
const QOS_CONTROL_BYTES: usize = 2;
const HT_CONTROL_BYTES: usize = 4;
const FCS_BYTES: usize = 4;
const ALIGNMENT: usize = 4;
const SNAP: [u8; 3] = [0xaa, 0xaa, 0x03];

impl Walk<'_> {
    pub(super) fn radiotap(&mut self, view: View) -> Step {
        const HAS_FCS: u8 = 0x10;
        const PADDED_HEADER: u8 = 0x20;
        const BAD_FCS: u8 = 0x40;
        let len = usize::from(u16_le_at(view, 2)?);
        let flags = radiotap_flags(view.limit(len)).unwrap_or(0);
        if flags & BAD_FCS != 0 {
            // Its addresses cannot be trusted, so that it is no one station's.
            self.envelope.link_destination = Envelope::EVERYONE;
            return Err(Other::Malformed);
        }
        let mut frame = after(view, len)?;
        if flags & HAS_FCS != 0 {
            frame = without_fcs(frame, FCS_BYTES);
        }
        self.wifi(frame, flags & PADDED_HEADER != 0)
    }

    pub(super) fn wifi(&mut self, view: View, is_padded: bool) -> Step {
        let [kind, flags] = need(view.cursor().array())?;
        self.envelope.link_destination = link_address_at(view, RECEIVER_AT);
        self.envelope.link_source = link_address_at(view, TRANSMITTER_AT);
        if kind & TYPE_MASK != TYPE_DATA || kind & NO_BODY != 0 {
            return Err(Other::LinkControl);
        }
        let mut len = HEADER_BYTES;
        if flags & TO_AND_FROM_DS == TO_AND_FROM_DS {
            len += FOURTH_ADDRESS_BYTES;
        }
        let mut is_aggregate = false;
        if kind & HAS_QOS != 0 {
            is_aggregate = need(view.captured.get(len))? & IS_AGGREGATE != 0;
            len += QOS_CONTROL_BYTES;
            if flags & HAS_HT_CONTROL != 0 {
                len += HT_CONTROL_BYTES;
            }
        }
        if is_padded {
            len = len.next_multiple_of(ALIGNMENT);
        }
        let body = after(view, len)?;
        // Some drivers decrypt a frame and leave its Protected bit set.
        if flags & PROTECTED != 0 && !body.captured.starts_with(&SNAP) {
            return Err(Other::EncryptedLink);
        }
        if is_aggregate { self.aggregate(body) } else { self.llc(body) }
    }

    /// An A-MSDU. The frame counts once, with its last packet, and each packet keeps its own bytes.
    fn aggregate(&mut self, mut rest: View) -> Step {
        const SUBFRAME_HEADER_BYTES: usize = 14;
        const LEN_AT: usize = 12;
        loop {
            let len = SUBFRAME_HEADER_BYTES + usize::from(u16_at(rest, LEN_AT)?);
            let packet = after(rest.limit(len), SUBFRAME_HEADER_BYTES)?;
            let padded = len.next_multiple_of(ALIGNMENT);
            match rest.skip(padded) {
                Some(next) if next.captured.len() > SUBFRAME_HEADER_BYTES => rest = next,
                _ => return self.llc(packet),
            }
            let part = Envelope { frames: 0, bytes: padded as u32, ..self.envelope };
            self.envelope.bytes -= part.bytes;
            self.state.walk(part, self.sink, |walk| walk.llc(packet));
        }
    }
}

fn radiotap_flags(header: View) -> Option<u8> {
    const PRESENT_AT: usize = 4;
    const HAS_TIMER: u32 = 1 << 0;
    const HAS_FLAGS: u32 = 1 << 1;
    const HAS_ANOTHER_WORD: u32 = 1 << 31;
    const TIMER_BYTES: usize = 8;

    let mut cursor = header.skip(PRESENT_AT)?.cursor();
    let present = cursor.u32_le()?;
    if present & HAS_FLAGS == 0 {
        return None;
    }
    let mut word = present;
    while word & HAS_ANOTHER_WORD != 0 {
        word = cursor.u32_le()?;
    }
    let mut at = header.offset_of(cursor);
    // Only the aligned timer can come before the flags.
    if present & HAS_TIMER != 0 {
        at = at.next_multiple_of(TIMER_BYTES) + TIMER_BYTES;
    }
    header.captured.get(at).copied()
}
