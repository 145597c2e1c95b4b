//! Durations in the capture's unit.

use wiretoll_capture::Nanos;

pub(crate) const MILLISECOND: Nanos = 1_000_000;
pub(crate) const SECOND: Nanos = 1000 * MILLISECOND;
pub(crate) const MINUTE: Nanos = 60 * SECOND;
