//! Fits a device profile to one capture and its trace.

mod airtime;
mod calibration;
mod figures;
mod text;

pub use calibration::{Calibration, calibrate};
