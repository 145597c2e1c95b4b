//! Mistakes that the built-in client can be made to have, so that advice can be checked.

use serde::{Deserialize, Serialize};

use super::words::Failure;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Faults {
    pub failing: Option<Failing>,
    /// The first retransmission timer of TCP, or of DTLS's handshake.
    pub first_timeout_s: Option<f64>,
    /// The client's TCP keeps its first timer, whatever round trip it measures.
    pub fixed_timeout: bool,
    /// CoAP's first timer.
    pub ack_timeout_s: Option<f64>,
    /// The client's TCP holds a short segment back while another is unacknowledged.
    pub nagle: bool,
    /// The client writes each message in two parts.
    pub split_writes: bool,
}

/// Tries to connect that fail, before the client's work begins.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failing {
    pub failure: Failure,
    pub tries: u32,
    /// From the start of one try to that of the next.
    pub retry_after_s: f64,
    /// How long the client waits for an answer.
    pub give_up_after_s: f64,
}

impl Faults {
    /// The first of the keys that ask for one, if there is any.
    pub fn key(&self) -> Option<&'static str> {
        let keys = [
            ("failure", self.failing.is_some()),
            ("first_timeout", self.first_timeout_s.is_some()),
            ("fixed_timeout", self.fixed_timeout),
            ("ack_timeout", self.ack_timeout_s.is_some()),
            ("nagle", self.nagle),
            ("split_writes", self.split_writes),
        ];
        let (key, _) = keys.into_iter().find(|(_, is_set)| *is_set)?;
        Some(key)
    }
}
