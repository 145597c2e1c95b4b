//! Prices a capture of any length in bounded memory.
//!
//! Connections come in the order in which they end, and a radio needs its frames in the order of
//! their times. So what happens is sorted on disk as `events`, and then swept through once. The
//! sweep leaves each connection's `shares`, sorted back into the connections' order.

mod events;
mod marks;
mod shares;

pub(crate) use events::{Event, Events};
pub use marks::{MarkShelf, Marks};
pub(crate) use shares::{Shares, SharesWriter};
