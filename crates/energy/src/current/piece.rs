//! What a plot of the modelled current shows.

use std::ops::Range;

use wiretoll_device::Activity;
use wiretoll_phases::{Mark, Phase};

/// Why a device draws more than at idle. The last three come on top of the first two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    Radio(Activity),
    /// The profile has a power for this whole phase.
    Phase(Phase),
    Computing,
    Receiving,
    Sending,
}

#[derive(Clone, Copy, Debug)]
pub struct Piece {
    pub cause: Cause,
    pub from_s: f64,
    pub to_s: f64,
    /// Above idle.
    pub watts: f64,
}

impl Piece {
    pub fn duration_s(&self) -> f64 {
        self.to_s - self.from_s
    }

    pub fn joules(&self) -> f64 {
        self.watts * self.duration_s()
    }

    pub fn joules_within(&self, from_s: f64, to_s: f64) -> f64 {
        self.watts * (self.to_s.min(to_s) - self.from_s.max(from_s)).max(0.0)
    }
}

/// One or more whole wake-ups. Times count from the start of the first.
#[derive(Clone, Debug)]
pub struct Current {
    pub title: String,
    pub volts: Option<f64>,
    pub idle_w: Option<f64>,
    pub duration_s: f64,
    /// In the order of their starts. Where they overlap, their draws add up.
    pub pieces: Vec<Piece>,
    pub packets: Vec<Mark>,
    /// The burst of packets that deserves a closer look.
    pub exchange: Range<f64>,
}
