//! A plan's answer, as `plan --json` prints it and `plan.json` stores it. It holds all that the
//! page shows. The fields' comments are the schema's.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wiretoll_files::read_text;
use wiretoll_units::BasisMap;

use super::error::{FolderError, at};
use super::params::Params;
use crate::format::FORMAT;
use crate::spec::Need;

/// What drains a battery besides its loads, in the order in which to show it.
pub const CAUSES: [&str; 6] = ["sleep", "wake", "handshake", "data", "tail", "self_discharge"];

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct PlanAnswer {
    pub schema: u32,
    /// The version of the folder's format.
    pub format: u32,
    pub wiretoll: String,
    pub name: String,
    pub description: String,
    pub product: Product,
    /// The longest life among the options that are not ruled out.
    pub pick: Option<String>,
    /// Without a pick: the option that misses the needs by the least.
    pub nearest: Option<String>,
    /// Options that meet the needs too, and whose lives cannot be told from the pick's.
    pub too_close: Vec<String>,
    /// Set if the choice of security hardly matters beside another cause.
    pub outweighed_by: Option<Dominant>,
    /// Those that meet the needs come first, and each group is in the order of its lives.
    pub options: Vec<PlanOption>,
    /// For the pick or the nearest option, and for a few others.
    pub by_interval: Vec<LifeCurve>,
    /// How the pick, or the nearest option, fares under worse conditions.
    pub what_if: Vec<WhatIf>,
    pub warnings: Vec<String>,
    /// For the fields of an option, a point and a `what_if`.
    pub basis: BasisMap,
}

/// What the plan says of the product, whichever option it takes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Product {
    pub traffic: Vec<Traffic>,
    pub loads: Vec<Load>,
    /// IP bytes, both ways, in 30 days.
    pub data_cap: Option<u64>,
    pub require: Vec<Need>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Traffic {
    pub name: String,
    pub up_bytes: Option<u64>,
    pub down_bytes: Option<u64>,
    pub every_s: f64,
}

/// Work without traffic. It has either a current or a power, above the sleep floor.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Load {
    pub name: String,
    pub current_a: Option<f64>,
    pub power_w: Option<f64>,
    /// The supply that the current is drawn from, if it is not the profile's.
    pub voltage_v: Option<f64>,
    /// Both are `None` for one that never stops.
    pub time_s: Option<f64>,
    pub every_s: Option<f64>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct PlanOption {
    pub name: String,
    /// The study that is 30 days of the most frequent traffic, with the keep-alive that was chosen.
    pub params: Params,
    /// The `--set` flags' keys and values that tell it from the other options.
    pub settings: BTreeMap<String, String>,
    /// What the device can draw from its battery.
    pub battery_j: Option<f64>,
    #[serde(flatten)]
    pub life: Life,
    /// Each of the causes once, and each load under its own name. Empty if it could not run.
    pub energy_j_per_day: BTreeMap<String, f64>,
    /// The range of their sum.
    pub drain_j_per_day_low: Option<f64>,
    pub drain_j_per_day_high: Option<f64>,
    /// The key that would narrow the range most.
    pub most_uncertain: Option<String>,
    /// The share of the messages that arrived.
    pub delivered: Option<f64>,
    /// For the most frequent traffic: the mean time from being due to being done.
    pub latency_s: Option<f64>,
    pub protects: Protects,
    /// Why it is not to be picked.
    pub ruled_out: Option<String>,
}

/// All are `None` for what could not run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Life {
    pub battery_days: Option<f64>,
    pub battery_days_low: Option<f64>,
    pub battery_days_high: Option<f64>,
    /// IP bytes, both ways, in 30 days that begin with a new connection.
    pub bytes_per_month: Option<u64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Protects {
    pub encrypted: bool,
    pub forward_secrecy: bool,
    /// The device proves who it is, too.
    pub mutual: bool,
    pub post_quantum: bool,
    /// The server can speak first.
    pub reachable: bool,
}

/// A cause that takes most of the battery.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Dominant {
    /// A load's name, `sleep` or `self_discharge`.
    pub cause: String,
    /// Its share of the pick's drain.
    pub share: f64,
    /// The share by which the pick's life falls short of the life without any security.
    pub security_share: f64,
}

/// One option's life, as the most frequent traffic's `every` changes. The rest stays as it is.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct LifeCurve {
    pub option: String,
    pub traffic: String,
    /// From the shortest interval to the longest. The plan's own is among them.
    pub points: Vec<LifePoint>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct LifePoint {
    pub every_s: f64,
    #[serde(flatten)]
    pub life: Life,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct WhatIf {
    /// Such as "At the edge of coverage".
    pub condition: String,
    /// The flags of `--set` that give it.
    pub settings: Vec<String>,
    #[serde(flatten)]
    pub life: Life,
    pub ruled_out: Option<String>,
}

impl PlanAnswer {
    /// Its name in a plan's folder.
    pub const FILE: &str = "plan.json";

    pub fn is_in(folder: &Path) -> bool {
        folder.join(Self::FILE).is_file()
    }

    pub fn read(folder: &Path) -> Result<Self, FolderError> {
        let path = folder.join(Self::FILE);
        let text = read_text(&path).map_err(at(&path))?;
        let damaged = |error: serde_json::Error| {
            at(&path)(io::Error::other(format!("it is damaged ({error}); run the plan again")))
        };
        let json: serde_json::Value = serde_json::from_str(&text).map_err(damaged)?;
        match json["format"].as_u64() {
            Some(format) if format > FORMAT.into() => Err(FolderError::Newer { path, format }),
            Some(_) => serde_json::from_value(json).map_err(damaged),
            None => Err(damaged(serde::de::Error::missing_field("format"))),
        }
    }

    pub fn option(&self, name: &str) -> Option<&PlanOption> {
        self.options.iter().find(|option| option.name == name)
    }

    /// The pick, or else the nearest option.
    pub fn favourite(&self) -> Option<&PlanOption> {
        self.option(self.pick.as_ref().or(self.nearest.as_ref())?)
    }
}
