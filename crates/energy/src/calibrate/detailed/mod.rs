//! Fits a modem's or a Wi-Fi station's own states, as changes to a base profile.
//!
//! Each part reads its timers from the trace, and then its draws by least squares. What it cannot
//! tell apart it leaves to the base.

mod active;
mod draft;
mod ending;
mod floor;
mod rhythm;
mod scope;
mod waking;
mod whole;

pub use draft::Base;
pub use whole::{RadioFit, calibrate_radio};
