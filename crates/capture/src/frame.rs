//! A frame as a capture file holds it.

use crate::{Nanos, View, link_type};

/// The largest packet or pcapng block that is read. Offloading makes packets of 512 kB at most.
pub const MAX_BLOCK_BYTES: usize = 64 << 20;

/// This bound leaves room to add and subtract times without overflow.
const LATEST_TIME: Nanos = Nanos::MAX / 2;

#[derive(Clone, Copy, Debug)]
pub struct Frame<'a> {
    /// `None` in pcapng's simple packet blocks.
    pub time: Option<Nanos>,
    pub link_type: u32,
    /// The direction and packet kind that Bluetooth logs and modems' traces keep beside the frame.
    pub flags: u32,
    pub view: View<'a>,
}

impl<'a> Frame<'a> {
    #[inline]
    pub(crate) fn new(
        time: Option<i128>,
        link_type: u32,
        captured: &'a [u8],
        original_len: u32,
    ) -> Self {
        let time = time.map(|nanos| nanos.clamp(0, i128::from(LATEST_TIME)) as Nanos);
        let len = if original_len == 0 {
            captured.len()
        } else {
            (original_len as usize).min(MAX_BLOCK_BYTES)
        };
        let mut frame = Self { time, link_type, flags: 0, view: View::new(captured, len) };
        // Wireshark leaves these pseudo-headers out of a frame's length.
        let pseudo_header = match link_type {
            link_type::HCI_H4_WITH_DIRECTION | link_type::BLUETOOTH_MONITOR => 4,
            link_type::PPP_WITH_DIRECTION => 1,
            _ => return frame,
        };
        frame.flags = frame.view.cursor().u32().unwrap_or(0);
        frame.view = frame.view.skip(pseudo_header).unwrap_or_default();
        frame
    }
}
