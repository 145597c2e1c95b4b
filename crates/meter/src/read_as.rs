//! How a file was read, so that a wrong column, unit or voltage shows at a glance.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wiretoll_units::show;

use crate::clock::hertz;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ReadAs {
    /// The columns or signals that were used.
    pub columns: Vec<UsedColumn>,
    /// The supply's. Unless it was given, it is the energy over the charge.
    pub voltage_v: Option<f64>,
    pub voltage_from: Option<VoltageSource>,
    pub shunt_ohms: Option<f64>,
    /// The usual rate, between any gaps.
    pub sample_rate_hz: f64,
    /// Each row is the mean over the interval that ends at its time.
    pub means: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct UsedColumn {
    /// `time`, `date`, `fraction`, `current`, `power`, `voltage` or `shunt`.
    pub role: String,
    pub name: String,
    /// From 1.
    pub number: usize,
    pub unit: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum VoltageSource {
    Flag,
    Column,
    PowerOverCurrent,
}

/// Two sentences for people.
impl fmt::Display for ReadAs {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let columns: Vec<String> = self.columns.iter().map(UsedColumn::to_string).collect();
        write!(
            out,
            "Columns used: {}. Sampled at {}",
            columns.join(", "),
            hertz(self.sample_rate_hz)
        )?;
        if self.means {
            write!(out, ", each row the mean since the one before")?;
        }
        if let Some(ohms) = self.shunt_ohms {
            write!(out, ", across {ohms} ohms")?;
        }
        if let (Some(volts), Some(source)) = (self.voltage_v, self.voltage_from) {
            let source = match source {
                VoltageSource::Flag => "as given",
                VoltageSource::Column => "on average",
                VoltageSource::PowerOverCurrent => "by the power and the current",
            };
            write!(out, ", with a supply of {} V {source}", show::significant(volts))?;
        }
        write!(out, ".")
    }
}

impl fmt::Display for UsedColumn {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "\"{}\" as the {}", self.name, self.role)?;
        if !self.unit.is_empty() {
            write!(out, " in {}", self.unit)?;
        }
        Ok(())
    }
}
