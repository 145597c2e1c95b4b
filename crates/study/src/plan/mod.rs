//! A product's life with the options to try for it, and the trials that tell how each would fare.

mod folder;
mod options;
mod timetable;

pub(crate) use options::Source;
pub use options::{Alternative, Plan};
pub use timetable::{Extra, MONTH_S, Timetable};
