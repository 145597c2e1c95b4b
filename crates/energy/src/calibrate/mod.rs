//! Fits a device profile to one capture and its trace.

mod airtime;
mod calibration;
mod detailed;
mod figures;
mod text;

pub use calibration::{Calibration, calibrate};
pub use detailed::{Base, RadioFit, calibrate_radio};
