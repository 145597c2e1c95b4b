//! How well a simple radio's activity explains a trace, and the search for the best such shape.
//! Alignment and calibration both rest on it.
//!
//! A shape divides time into classes: a lead-in, packets, a hold after them, a tail and rest. Each
//! class gets its own mean power, so that no power level needs to be guessed.

mod fitter;
mod grid;
mod runs;
mod search;

pub(crate) use fitter::{Clock, Fit, Fitter, Shape};
pub(crate) use grid::{Grid, running_totals};
pub use runs::Outline;
pub(crate) use runs::{Class, PACKET_S, Run, Runs, bursts};
pub(crate) use search::{Freedom, is_clearly_better};
