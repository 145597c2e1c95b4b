//! The one generator whose bytes can be foretold, and the certificates that are made from it.

use std::collections::HashMap;
use std::io;
use std::time::Duration;

use anyhow::Result;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use wiretoll_crypto::surroundings;
use wiretoll_stacks::{Authority, Random, Security, Trial};
use wiretoll_study::Spec;

/// 2026-01-01. Every capture starts at this moment.
pub const START: Duration = Duration::from_secs(1_767_225_600);

/// Runs `work` in a thread whose randomness follows from the seed and the purpose alone.
pub fn in_own_thread<T: Send>(
    seed: u64,
    purpose: &str,
    work: impl FnOnce() -> T + Send,
) -> io::Result<T> {
    let key = openssl::sha::sha256(&[&seed.to_be_bytes(), purpose.as_bytes()].concat());
    let mut generator = ChaCha8Rng::from_seed(key);
    surroundings::simulate(Box::new(move |bytes| generator.fill_bytes(bytes)), START, work)
}

/// The randomness of such a thread.
pub struct Seeded;

impl Random for Seeded {
    fn fill(&self, bytes: &mut [u8]) {
        assert!(surroundings::fill_random(bytes), "a simulation's source never runs dry");
    }
}

/// Each identity follows from its name and the study's seed. So all cases and repeats share it,
/// as in the other labs, whichever of them runs first. None is written to the user's cache.
#[derive(Default)]
pub struct Certificates {
    by_seed: HashMap<u64, Authority>,
}

impl Certificates {
    /// The trial with the spec's TLS on each of its hosts.
    pub fn secure(&mut self, spec: &Spec, mut trial: Trial) -> Result<Trial> {
        let Some(tls) = spec.protection.tls() else { return Ok(trial) };
        let security = Security { tls, work: &spec.work, mtu: spec.route.link.mtu };
        let authority = self.by_seed.entry(spec.seed).or_insert_with(|| authority(spec.seed));
        for (host, setup) in trial.hosts.iter_mut().zip(security.setups(authority, None)?) {
            // The user's own certificate brings its server's name.
            host.origin = host.origin.replace(&host.name, &setup.server_name);
            host.name = setup.server_name.clone();
            host.tls = Some(setup);
        }
        Ok(trial)
    }
}

fn authority(seed: u64) -> Authority {
    Authority::with_maker(Box::new(move |name, issue| in_own_thread(seed, name, issue)?))
}
