//! Energy from a device: its radio's states over the packets' times, plus its CPU's work.

mod capture;
mod computing;
mod steps;
mod stretch;
mod trial;
mod usage;
mod warp;
mod windows;

pub use capture::{capture_pictures, price_capture, price_use, radio_j};
pub use computing::{ComputingTimes, Instructions};
pub use trial::{Pace, PricedTrial, price_trial};
