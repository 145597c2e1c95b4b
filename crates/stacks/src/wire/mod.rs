//! What every protocol reads and writes, and the layers that are put around it.

mod frames;
mod lent;
mod split;
mod stream;
pub mod watch;

pub use frames::Frames;
pub use lent::{in_pieces, lend};
pub use split::in_two_parts;
pub use stream::{Wire, buffered, hang_up};
