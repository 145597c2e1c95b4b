//! Containers. The content decides the format, never the file's name.

mod btsnoop;
mod pcap;
mod pcapng;
mod window;
mod writer;

use std::io::{self, Read};
use std::ops::ControlFlow;

use window::Window;
use wiretoll_files::decompressed;
pub use writer::PcapngWriter;

use crate::{Nanos, View};

/// The largest packet or pcapng block that is read. Offloading makes packets of 512 kB at most.
pub const MAX_BLOCK_BYTES: usize = 64 << 20;

/// Link types as registered with tcpdump.org.
pub mod link_type {
    pub const NULL: u32 = 0;
    pub const ETHERNET: u32 = 1;
    pub const PPP: u32 = 9;
    pub const PPP_HDLC: u32 = 50;
    pub const PPPOE: u32 = 51;
    pub const RAW: u32 = 101;
    pub const CISCO_HDLC: u32 = 104;
    pub const WIFI: u32 = 105;
    pub const LOOP: u32 = 108;
    pub const SLL: u32 = 113;
    pub const RADIOTAP: u32 = 127;
    /// What macOS itself writes for PKTAP.
    pub const PKTAP_DARWIN: u32 = 149;
    pub const HCI_H4: u32 = 187;
    pub const PPI: u32 = 192;
    pub const WPAN_WITH_FCS: u32 = 195;
    pub const HCI_H4_WITH_DIRECTION: u32 = 201;
    pub const PPP_WITH_DIRECTION: u32 = 204;
    pub const IPV4: u32 = 228;
    pub const IPV6: u32 = 229;
    pub const WPAN: u32 = 230;
    pub const NFLOG: u32 = 239;
    pub const BLUETOOTH_MONITOR: u32 = 254;
    pub const PKTAP: u32 = 258;
    pub const SLL2: u32 = 276;
    pub const WPAN_TAP: u32 = 283;
    /// btsnoop's own numbers, which are outside the registry.
    pub const BTSNOOP_HCI: u32 = 1001;
    pub const BTSNOOP_H4: u32 = 1002;
    pub const BTSNOOP_MONITOR: u32 = 2001;
}

#[derive(Clone, Copy, Debug)]
pub struct Frame<'a> {
    /// `None` in pcapng's simple packet blocks.
    pub time: Option<Nanos>,
    pub link_type: u32,
    /// The direction and packet kind that Bluetooth logs keep beside the frame.
    pub flags: u32,
    pub view: View<'a>,
}

impl<'a> Frame<'a> {
    #[inline]
    fn new(time: Option<i128>, link_type: u32, captured: &'a [u8], original_len: u32) -> Self {
        // The bound leaves room to add and subtract times without overflow.
        let time = time.map(|nanos| nanos.clamp(0, i128::from(Nanos::MAX / 2)) as Nanos);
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

#[derive(Clone, Copy, Debug)]
pub enum Item<'a> {
    Frame(Frame<'a>),
    /// The text of a TLS key log that was embedded in the file.
    KeyLog(&'a [u8]),
}

/// How reading stopped. Every whole item before that point was delivered.
#[derive(Debug, PartialEq, Eq)]
pub enum Ending {
    Complete,
    /// The visitor asked to stop.
    Stopped,
    /// Offsets count bytes after decompression.
    CutShort {
        offset: u64,
    },
    Damaged {
        offset: u64,
        reason: String,
    },
}

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("it is empty; check that the capture ran and was stopped cleanly")]
    Empty,
    #[error(
        "it is not a pcap, pcapng or btsnoop capture (it starts with {0:02x?}); if Wireshark opens it, save it there as pcapng"
    )]
    UnknownFormat(Vec<u8>),
    #[error("its file header is cut short or damaged; copy the capture again")]
    BadHeader,
    #[error("it cannot be read: {0}")]
    Io(#[from] io::Error),
}

type Visitor<'v> = dyn FnMut(Item) -> ControlFlow<()> + 'v;

/// Hands each frame and key log of a capture to `visit`, in one pass and in bounded memory.
pub fn read(
    input: impl Read,
    mut visit: impl FnMut(Item) -> ControlFlow<()>,
) -> Result<Ending, ReadError> {
    let mut window = Window::new(Box::new(input));
    window = match window.peek(4)? {
        [0x1f, 0x8b, ..] => Window::new(Box::new(decompressed(window.into_reader(), |packed| {
            Ok(flate2::read::MultiGzDecoder::new(packed))
        })?)),
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            Window::new(Box::new(decompressed(window.into_reader(), zstd::Decoder::new)?))
        }
        _ => window,
    };
    match window.peek(8)? {
        [] => Err(ReadError::Empty),
        [0x0a, 0x0d, 0x0d, 0x0a, ..] => pcapng::read(&mut window, &mut visit),
        [0xa1, 0xb2, ..] | [_, _, 0xb2, 0xa1, ..] => pcap::read(&mut window, &mut visit),
        start if start.starts_with(b"btsnoop\0") => btsnoop::read(&mut window, &mut visit),
        start => Err(ReadError::UnknownFormat(start[..start.len().min(4)].to_vec())),
    }
}
