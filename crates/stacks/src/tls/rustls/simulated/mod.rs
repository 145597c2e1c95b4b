//! rustls in a simulation. Its ring provider always asks the operating system for randomness and
//! time, so these parts stand in for it. ring still does all the arithmetic, and each message keeps
//! its size.

mod groups;
mod signer;
mod ticketer;
mod verifier;

use rustls::crypto::{CryptoProvider, GetRandomFailed, SecureRandom};
use rustls::pki_types::UnixTime;
use rustls::time_provider::TimeProvider;
use wiretoll_crypto::surroundings::{fill_random, since_epoch};
use wiretoll_phases::Side;
use wiretoll_study::Version;

pub use ticketer::Ticketer;
pub use verifier::Verifier;

/// Replaces each part of `provider` that draws randomness. A client's parts also report its steps.
pub fn seed(provider: &mut CryptoProvider, side: Side, version: Version) {
    provider.secure_random = &Seeded;
    provider.key_provider = signer::loader(side);
    for group in &mut provider.kx_groups {
        *group = groups::in_place_of(*group, side, version);
    }
}

#[derive(Debug)]
struct Seeded;

impl SecureRandom for Seeded {
    fn fill(&self, bytes: &mut [u8]) -> Result<(), GetRandomFailed> {
        if fill_random(bytes) { Ok(()) } else { Err(GetRandomFailed) }
    }
}

#[derive(Debug)]
pub struct Calendar;

impl TimeProvider for Calendar {
    fn current_time(&self) -> Option<UnixTime> {
        Some(UnixTime::since_unix_epoch(since_epoch()))
    }
}
