//! The time that a caller supplies.

/// A time since any start that the caller likes, or a length of time.
pub type Nanos = i64;

pub(crate) const NANOS_PER_SECOND: f64 = 1e9;

pub fn nanos(seconds: f64) -> Nanos {
    (seconds * NANOS_PER_SECOND) as Nanos
}
