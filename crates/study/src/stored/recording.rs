//! What a user's capture or trace shows as a whole, beside its connections or wake-ups.

use wiretoll_meter::PowerSummary;
use wiretoll_phases::Tally;

use super::record::Trial;
use super::results::Results;

/// One side of a comparison.
pub struct Compared {
    /// For a capture each connection is a trial, and for a trace each wake-up.
    pub results: Results,
    /// `None` for a result folder.
    pub recording: Option<Recording>,
}

pub enum Recording {
    Capture(Box<WholeCapture>),
    Trace(Box<WholeTrace>),
}

pub struct WholeCapture {
    /// Every connection in one trial.
    pub trial: Trial,
    /// The traffic in no connection, but for the link's own upkeep.
    pub outside: Tally,
}

pub struct WholeTrace {
    pub summary: PowerSummary,
    /// The sleep floor in each of some equal parts of the sleep.
    pub floors_w: Vec<f64>,
}
