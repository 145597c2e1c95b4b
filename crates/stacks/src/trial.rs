//! What an end is told of a trial.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// How long a device may be silent.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Patience {
    /// In a handshake, a request or a response.
    pub midway: Duration,
    /// Between them. TCP then asks whether the device is still there, and a UDP session ends.
    pub idle: Duration,
}
