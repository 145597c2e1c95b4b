//! A stretch of a product's life: when its client wakes, and what it then sends and fetches.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Schedule {
    /// In the order of their times.
    pub rounds: Vec<Round>,
    /// The client lives on until then, with its keep-alives.
    pub end_s: f64,
}

/// Messages that are due together, and so share a wake-up and a connection.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Round {
    /// From the start. A round that is still under way puts the next one off.
    pub at_s: f64,
    pub messages: Vec<Message>,
}

/// An upload, a download, or the one and then the other.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Message {
    /// Its index among the product's traffic.
    pub traffic: usize,
    pub up_bytes: Option<u64>,
    pub down_bytes: Option<u64>,
}

/// What became of a schedule. Times are nanoseconds since 1970, as the capture stamps them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Lived {
    pub began: i64,
    /// When the client was done with each message. `None` for one that it gave up.
    pub done: Vec<Option<i64>>,
    /// The whole uploads that reached the server, with any that were sent twice. Only MQTT and CoAP
    /// count them, since only they can send one without asking for an answer.
    pub uploads_taken: u64,
}

impl Schedule {
    /// In order, each with the time at which it is due.
    pub fn messages(&self) -> impl Iterator<Item = (f64, &Message)> {
        self.rounds.iter().flat_map(|round| round.messages.iter().map(|it| (round.at_s, it)))
    }
}

impl Message {
    pub fn bytes(&self) -> u64 {
        self.up_bytes.unwrap_or(0) + self.down_bytes.unwrap_or(0)
    }
}
