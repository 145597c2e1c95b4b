//! What a radio may be doing.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The four states that every radio has.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum RadioState {
    Idle,
    Tail,
    Promotion,
    Active,
}

/// What it does within a state, in the order of a wake-up.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Activity {
    Boot,
    /// For a cell, or for an access point.
    Search,
    /// Leaving its sleep, and finding its cell's timing again.
    Wake,
    /// Setting up an RRC connection, or associating.
    Connect,
    Attach,
    Dhcp,
    Send,
    Receive,
    /// Its receiver is on, and no frame is on the air.
    Listen,
    /// It waits to be released, with or without discontinuous reception.
    Tail,
    Release,
    Detach,
    /// It listens for paging, in the active time.
    Paging,
    /// A periodic tracking area update.
    Update,
}

impl Activity {
    /// Whether a modem exchanges messages of its own with the network.
    pub(crate) fn is_signalling(self) -> bool {
        matches!(self, Self::Connect | Self::Attach | Self::Detach)
    }

    pub fn state(self) -> RadioState {
        match self {
            Self::Boot | Self::Search | Self::Wake | Self::Connect => RadioState::Promotion,
            Self::Attach | Self::Dhcp | Self::Update => RadioState::Promotion,
            Self::Send | Self::Receive | Self::Listen => RadioState::Active,
            Self::Release | Self::Detach => RadioState::Active,
            Self::Tail | Self::Paging => RadioState::Tail,
        }
    }
}

/// A time in one activity, and its draw above idle. What sending or receiving adds for each byte
/// is not in it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stretch {
    pub from_s: f64,
    pub to_s: f64,
    pub activity: Activity,
    pub watts: f64,
}

impl Stretch {
    pub fn state(&self) -> RadioState {
        self.activity.state()
    }
}
