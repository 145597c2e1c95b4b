//! Energy from a device: its radio's states over the packets' times, plus its CPU's work.

mod capture;
mod computing;
mod steps;
mod stretch;
mod trial;

pub use capture::{capture_pictures, price_capture, price_use, radio_j};
pub use computing::Instructions;
pub use trial::{PricedTrial, price_trial};
