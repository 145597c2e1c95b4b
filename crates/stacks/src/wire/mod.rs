//! What every protocol reads and writes, and the layers that are put around it.

mod frames;
mod lent;
mod stream;
pub mod watch;

pub use frames::Frames;
pub use lent::{in_pieces, lend};
pub use stream::{Wire, buffered, hang_up};
