//! A radio's power, on its logarithmic scale. Unlike the other quantities it may be negative.

use std::str::FromStr;

use schemars::JsonSchema;
use serde::Deserialize;

/// Decibels above a milliwatt.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Dbm(pub f64);

impl FromStr for Dbm {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // Word processors put the proper minus sign.
        let plain = text.trim().to_lowercase().replace('−', "-");
        match plain.strip_suffix("dbm").map(|number| number.trim().parse::<f64>()) {
            Some(Ok(level)) if level.is_finite() => Ok(Self(level)),
            _ => Err(format!("\"{text}\" is no transmit power; write it like \"20 dBm\"")),
        }
    }
}

impl TryFrom<String> for Dbm {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}
