//! A meter's readings, and their file.

use std::path::Path;

use serde::{Deserialize, Serialize};
use wiretoll_capture::Nanos;
use wiretoll_files::Kind;

use crate::machine::{MICROSECOND, SECOND};
use crate::save::save;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Sample {
    /// Since the epoch.
    pub time: Nanos,
    pub watts: f64,
    /// From a battery's gauge.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub battery: Option<Battery>,
}

/// What shows whether a gauge's power is the device's draw.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Battery {
    /// `None` if the gauge gives only its power.
    pub amps: Option<f32>,
    pub is_on_charger: bool,
}

pub fn write_trace(path: &Path, samples: &[Sample]) -> Result<(), String> {
    save(path, Kind::Trace, |out| {
        let more = match samples.first().and_then(|sample| sample.battery) {
            Some(Battery { amps: Some(_), .. }) => ",current_now (A),status",
            Some(_) => ",status",
            None => "",
        };
        writeln!(out, "time (s),power (W){more}")?;
        for Sample { time, watts, battery } in samples {
            let seconds = time / SECOND;
            let micros = time % SECOND / MICROSECOND;
            write!(out, "{seconds}.{micros:06},{watts}")?;
            if let Some(Battery { amps, is_on_charger }) = battery {
                if let Some(amps) = amps {
                    write!(out, ",{amps}")?;
                }
                write!(out, ",{}", if *is_on_charger { "Charging" } else { "Discharging" })?;
            }
            writeln!(out)?;
        }
        Ok(())
    })
}
