//! A device's modelled draw over time, by its causes, for a plot.

mod choose;
mod piece;

pub(crate) use choose::{WakeUps, joined};
pub use piece::{Cause, Current, Piece};
