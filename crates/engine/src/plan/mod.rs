//! Answers a plan: each option's life, and then the favourite's at other intervals and under other
//! conditions.

mod course;
mod month;
mod planning;

pub use planning::{Planning, Step};
