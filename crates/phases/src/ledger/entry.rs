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

impl Claim {
    /// Its low bits, which tell apart all that can be under way at once.
    pub(super) fn offset(self) -> u32 {
        match self {
            Self::Fixed(_) => 0,
            Self::Payload { start, .. } => start as u32,
            Self::Acknowledges(last) => (last + 1) as u32,
        }
    }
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
    pub is_copy: bool,
}

/// The frame that ended the transport's own set-up.
#[derive(Clone, Copy)]
pub(crate) struct Connected {
    pub time: Nanos,
    pub by: Dir,
}
