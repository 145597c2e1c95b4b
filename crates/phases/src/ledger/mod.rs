//! Puts each byte and each moment of one connection into exactly one phase.
//!
//! A frame's phase is often known only later: its record is incomplete, a segment before it is
//! missing, or it turns out to be the last. So frames wait in a bounded log, protocols label
//! offsets in each direction's payload, and the two meet when a frame is settled.

mod close;
mod entry;
mod labels;
mod open;
mod records;
mod settled;

pub(crate) use entry::{Claim, Connected};
pub(crate) use open::Ledger;
