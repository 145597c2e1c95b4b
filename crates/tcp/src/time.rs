//! Times and spans are nanoseconds on the caller's clock.

use std::time::Duration;

pub type Nanos = i64;

pub const MILLISECOND: Nanos = 1_000_000;
pub const SECOND: Nanos = 1000 * MILLISECOND;
/// Outlasts any trial, and may still be added to a time.
const CENTURY: Nanos = 100 * 365 * 86_400 * SECOND;

pub fn nanos(span: Duration) -> Nanos {
    span.as_nanos().min(CENTURY as u128) as Nanos
}

pub fn is_due(timer: Option<Nanos>, now: Nanos) -> bool {
    timer.is_some_and(|at| at <= now)
}
