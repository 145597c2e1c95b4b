//! Joules for each phase, from a device profile. Internal to wiretoll: this API may change at any time.

mod account;
mod model;
mod profile;

pub use account::{Energy, Source};
pub use model::{RadioState, price_capture, price_trial};
pub use profile::{BUILT_IN, Profile, ProfileError};
