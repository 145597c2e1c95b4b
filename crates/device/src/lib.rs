//! A device's profile. Internal to wiretoll: this API may change at any time.

mod profile;

pub use profile::{Airtime, BUILT_IN, CipherFamily, Cpu, Profile, ProfileError};
