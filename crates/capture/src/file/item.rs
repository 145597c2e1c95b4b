//! What reading a capture yields, and how it ends.

use std::io;
use std::ops::ControlFlow;

use crate::Frame;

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
        "it is not a pcap, pcapng or btsnoop capture (it starts with {0:02x?}); \
         if Wireshark opens it, save it there as pcapng"
    )]
    UnknownFormat(Vec<u8>),
    #[error("its file header is cut short or damaged; copy the capture again")]
    BadHeader,
    #[error("it cannot be read: {0}")]
    Io(#[from] io::Error),
}

pub(super) type Visitor<'v> = dyn FnMut(Item) -> ControlFlow<()> + 'v;
