//! A capture's connections, summed up as they stream past.

mod digest;
mod handshakes;
mod totals;

pub use digest::{Digest, Protection, Server, TypicalPause};
pub(crate) use handshakes::repeats;
pub use handshakes::{Handshakes, Repeat, Typical};
pub use totals::Totals;
