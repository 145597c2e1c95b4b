//! Which capture to analyse and how, and what comes of it besides its connections.

use std::path::{Path, PathBuf};

use wiretoll_device::Profile;
use wiretoll_energy::{Current, Energy, Picture};
use wiretoll_phases::{Options, Summary};

use crate::error::Error;
use crate::power::Power;

#[derive(Clone, Default)]
pub struct Request {
    /// `-` is standard input.
    pub capture: PathBuf,
    /// Further files of the same capture, in order.
    pub continuations: Vec<PathBuf>,
    /// How many may work on it. With none or one, all is done on the caller's.
    pub threads: usize,
    pub key_logs: Vec<PathBuf>,
    pub esp_keys: Vec<PathBuf>,
    pub options: Options,
    pub device: Option<Profile>,
    /// With a trace, a profile only lends its battery.
    pub power: Option<Power>,
    pub wants_pictures: bool,
    pub wants_floor: bool,
}

impl Request {
    /// The files that it reads, but for the profile's.
    pub fn files(&self) -> Vec<&Path> {
        let mut files = vec![&self.capture];
        files.extend(self.continuations.iter().chain(&self.key_logs).chain(&self.esp_keys));
        if let Some(power) = &self.power {
            files.push(&power.trace);
            if let Some(idle_trace) = &power.idle_trace {
                files.push(idle_trace);
            }
        }
        files.into_iter().map(PathBuf::as_path).collect()
    }
}

#[derive(Default)]
pub struct Analysis {
    pub summary: Summary,
    pub energy: Option<Energy>,
    /// For a modem's trace: the device on the network that the trace shows.
    pub device: Option<Profile>,
    /// With a trace: the draw in its deepest sleep.
    pub floor_w: Option<f64>,
    pub pictures: Vec<Picture>,
    pub currents: Vec<Current>,
    pub warnings: Vec<String>,
    /// Where the file stopped making sense. Everything before that was accounted.
    pub damage: Option<String>,
}

impl Analysis {
    /// For a job that half a capture would mislead.
    pub fn check_whole(&self) -> Result<(), Error> {
        match &self.damage {
            Some(damage) => Err(Error::input(damage)),
            None => Ok(()),
        }
    }
}
