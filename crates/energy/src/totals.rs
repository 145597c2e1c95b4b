//! The energy of a whole capture or trial.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wiretoll_device::RadioState;
use wiretoll_units::BasisMap;

use crate::align::Alignment;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    Meter,
    #[default]
    Model,
}

/// The `energy` object of the JSON.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Energy {
    pub source: Source,
    pub device: Option<String>,
    /// The trace's own time at the capture's first packet.
    pub offset_s: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub alignment: Option<Alignment>,
    pub idle_w: Option<f64>,
    /// `net_j` and the idle draw over the same time.
    pub total_j: Option<f64>,
    pub net_j: f64,
    pub startup_j: f64,
    pub tail_j: f64,
    pub other_j: f64,
    pub battery_percent: Option<f64>,
    /// From the start of start-up to the end of the last tail, in the capture's time.
    pub start_s: f64,
    pub duration_s: f64,
    /// For a lab trial: how long the device would compute for its handshakes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub handshake_cpu_s: Option<f64>,
    /// For a model: the time in each radio state.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub radio_s: BTreeMap<RadioState, f64>,
    /// The profile's figures that nobody measured.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub assumptions: Vec<String>,
    /// What the profile has no figure for, and was scaled from those that it has.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub extrapolated: Vec<String>,
    pub basis: BasisMap,
}
