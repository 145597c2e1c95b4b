//! What BoringTun takes for the machine's randomness and clocks, under the names that it uses.

use std::cell::Cell;
use std::convert::Infallible;
use std::time::Duration;

use rand_core::{CryptoRng, RngCore, impls};

thread_local! {
    static SECRET: Cell<[u8; 32]> = const { Cell::new([0; 32]) };
    static SINCE_EPOCH: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

/// For the handshake that this thread begins next.
pub fn supply(secret: [u8; 32], since_epoch: Duration) {
    SECRET.set(secret);
    SINCE_EPOCH.set(since_epoch);
}

/// Each draw gives the supplied secret. One becomes the ephemeral key. The others are for cookies,
/// which an end that answers a single handshake never sends.
pub struct OsRng;

impl CryptoRng for OsRng {}

impl RngCore for OsRng {
    fn next_u32(&mut self) -> u32 {
        impls::next_u32_via_fill(self)
    }

    fn next_u64(&mut self) -> u64 {
        impls::next_u64_via_fill(self)
    }

    fn fill_bytes(&mut self, bytes: &mut [u8]) {
        for (byte, supplied) in bytes.iter_mut().zip(SECRET.get().into_iter().cycle()) {
            *byte = supplied;
        }
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), rand_core::Error> {
        self.fill_bytes(bytes);
        Ok(())
    }
}

/// Gives an initiation its TAI64N stamp.
pub struct SystemTime(Duration);

impl SystemTime {
    pub const UNIX_EPOCH: Self = Self(Duration::ZERO);

    pub fn now() -> Self {
        Self(SINCE_EPOCH.get())
    }

    pub fn duration_since(&self, earlier: Self) -> Result<Duration, Infallible> {
        Ok(self.0.saturating_sub(earlier.0))
    }
}

/// It stands still, since the timers are the caller's.
#[derive(Clone, Copy, Debug)]
pub struct Instant;

impl Instant {
    pub fn now() -> Self {
        Self
    }

    pub fn duration_since(&self, _earlier: Self) -> Duration {
        Duration::ZERO
    }

    pub fn elapsed(&self) -> Duration {
        Duration::ZERO
    }
}
