//! Joules for each phase, from a meter's trace or a device profile. Internal to wiretoll: this API
//! may change at any time.

mod account;
mod align;
mod calibrate;
mod meter;
mod model;
mod picture;
mod profile;
mod trace;
mod wakeups;

pub use account::{Energy, Source};
pub use align::Alignment;
pub use calibrate::{Calibration, calibrate};
pub use meter::{Metering, measure};
pub use model::{
    Instructions, PricedTrial, RadioState, model_picture, price_capture, price_trial, price_use,
    radio_j,
};
pub use picture::{Picture, Slice};
pub use profile::{BUILT_IN, Capacity, Profile, ProfileError};
pub use trace::{Trace, TraceError, TraceOptions};
pub use wakeups::{Life, PowerSummary, WakeUp};
