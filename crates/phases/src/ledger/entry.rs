//! What the ledger notes about a frame until it is settled.

use wiretoll_capture::Nanos;

use crate::{Dir, Phase};

/// How a frame comes by its phase.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Claim {
    Fixed(Phase),
    /// The frame's payload starts at this offset.
    Payload {
        start: i64,
        repeat: bool,
    },
    /// The frame goes with the byte at this offset of the other direction.
    Acknowledges(i64),
}

#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub time: Nanos,
    pub claim: Claim,
    pub bytes: u32,
    pub link_bytes: u32,
    pub payload: u32,
    /// A [`Dir`] in one byte, to keep the log small.
    pub dir: u8,
}

/// The frame that ended the transport's own set-up.
#[derive(Clone, Copy)]
pub(crate) struct Connected {
    pub time: Nanos,
    pub by: Dir,
}
