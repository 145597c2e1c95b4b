//! What a receiver decides: when to acknowledge, what window to offer, and which gaps to report.
//! Places in the stream are offsets from its first byte.

mod acks;
mod blocks;
mod window;

pub use acks::{Acks, Arrival};
pub use blocks::Blocks;
pub use window::Window;
