//! Finds where a capture lies in a trace, with no wire between the two recorders.
//!
//! A marker, a correlation and the wall clocks suggest offsets. Each is refined into a candidate,
//! and one is chosen only if it fits well, sharply and alone.

mod alignment;
mod candidate;
mod chance;
mod choose;
mod correlate;

pub use alignment::Alignment;
pub(crate) use choose::align;
