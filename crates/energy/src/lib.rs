//! Joules for each phase, from a meter's trace or a device profile. Internal to wiretoll: this API
//! may change at any time.

mod account;
mod align;
mod calibrate;
mod meter;
mod model;
mod picture;
mod price;
mod timeline;

pub use account::{Energy, Source};
pub use align::Alignment;
pub use calibrate::{Calibration, calibrate};
pub use meter::{Metering, measure};
pub use model::{
    Instructions, PricedTrial, RadioState, capture_pictures, price_capture, price_trial, price_use,
    radio_j,
};
pub use picture::{Picture, Slice, meter_pictures, wake_up_pictures};
pub use price::{ConnectionPrice, PhasePrice, Price, Priced};
pub use timeline::Timeline;
