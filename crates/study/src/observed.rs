//! Figures that were measured on hardware, each with the study that should predict it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::study::Study;

#[derive(Debug)]
pub struct Observations {
    /// What messages call them.
    pub file: PathBuf,
    /// By a source's name: who measured, and how.
    pub sources: BTreeMap<String, String>,
    pub rows: Vec<Observation>,
    /// Whether each source's `held_out` settings are in its rows' studies.
    pub is_held_out: bool,
    pub warnings: Vec<String>,
}

#[derive(Debug)]
pub struct Observation {
    pub id: String,
    pub source: Option<String>,
    pub note: Option<String>,
    pub observable: Observable,
    /// Above zero.
    pub measured: f64,
    /// It has one variant.
    pub study: Study,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Observable {
    /// Of one wake-up, above the sleep floor.
    Energy,
    /// The same, for a board behind a linear regulator.
    Charge,
    /// The handshake phase of the last secured connection.
    HandshakeTime,
}

impl Observable {
    pub const ALL: [Self; 3] = [Self::Energy, Self::Charge, Self::HandshakeTime];

    pub fn key(self) -> &'static str {
        match self {
            Self::Energy => "energy_j",
            Self::Charge => "charge_c",
            Self::HandshakeTime => "handshake_s",
        }
    }
}
