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
}

pub fn write_trace(path: &Path, samples: &[Sample]) -> Result<(), String> {
    save(path, Kind::Trace, |out| {
        writeln!(out, "time (s),power (W)")?;
        for Sample { time, watts } in samples {
            let seconds = time / SECOND;
            let micros = time % SECOND / MICROSECOND;
            writeln!(out, "{seconds}.{micros:06},{watts}")?;
        }
        Ok(())
    })
}
