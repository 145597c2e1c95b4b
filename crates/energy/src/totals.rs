//! The energy of a whole capture or trial.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wiretoll_device::RadioState;
use wiretoll_meter::ReadAs;
use wiretoll_units::BasisMap;

use crate::align::Alignment;
use crate::meter::Spending;
use crate::range::{Ends, Range, Spread};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    Meter,
    #[default]
    Model,
}

/// The `energy` object of the JSON. A modelled figure has its range in `_low` and `_high`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Energy {
    pub source: Source,
    pub device: Option<String>,
    /// The trace's own time at the capture's first packet.
    pub offset_s: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub alignment: Option<Alignment>,
    /// For a meter: how its file was read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub read_as: Option<ReadAs>,
    pub idle_w: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idle_w_low: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idle_w_high: Option<f64>,
    /// `net_j` and the idle draw over the same time.
    pub total_j: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total_j_low: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total_j_high: Option<f64>,
    pub net_j: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub net_j_low: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub net_j_high: Option<f64>,
    pub startup_j: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub startup_j_low: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub startup_j_high: Option<f64>,
    pub tail_j: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tail_j_low: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tail_j_high: Option<f64>,
    pub other_j: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub other_j_low: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub other_j_high: Option<f64>,
    /// For a meter: work without traffic, wherever in the trace. None of it is in any phase.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub no_traffic_j: Option<f64>,
    /// For a meter: when the energy was spent.
    #[serde(skip)]
    pub spending: Spending,
    pub battery_percent: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub battery_percent_low: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub battery_percent_high: Option<f64>,
    /// From the start of start-up to the end of the last tail, in the capture's time.
    pub start_s: f64,
    pub duration_s: f64,
    /// For a lab trial: how long the device would compute for its handshakes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub handshake_cpu_s: Option<f64>,
    /// For a model: the time in each radio state.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub radio_s: BTreeMap<RadioState, f64>,
    /// For a model: the radio's connections are those of a modem's trace.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub radio_observed: bool,
    /// The key of the first of `unknowns`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub most_uncertain: Option<String>,
    /// What nobody has stated and `net_j` depends on, with what matters most first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unknowns: Vec<Uncertainty>,
    /// The factor by which a modelled figure may be off even if nothing is unknown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model_error: Option<f64>,
    /// The profile's figures that nobody measured.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub assumptions: Vec<String>,
    /// What the profile has no figure for, and was scaled from those that it has.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub extrapolated: Vec<String>,
    pub basis: BasisMap,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Uncertainty {
    /// The key that would settle it.
    pub key: String,
    /// What `net_j` would be with this alone at each end of what is not rare.
    pub net_j_at_ends: Vec<f64>,
    /// The same for a trial's `per_interval.energy_j`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub per_interval_j_at_ends: Vec<f64>,
}

impl Energy {
    /// `None` unless it is modelled.
    pub fn net_range(&self) -> Option<Range> {
        Range::of(self.net_j_low, Some(self.net_j), self.net_j_high)
    }

    /// A figure with its ends, of which `ends` picks the list. `None` unless it is modelled.
    pub fn spread(&self, estimate: f64, ends: fn(&Uncertainty) -> &[f64]) -> Option<Spread<f64>> {
        let ends = |it: &Uncertainty| Ends { key: it.key.clone(), values: ends(it).to_vec() };
        let unknowns = self.unknowns.iter().map(ends).collect();
        Some(Spread { estimate, unknowns, model_error: self.model_error? })
    }
}
