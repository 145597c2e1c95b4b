//! On a real network no rig sees the frames, so that the ends record them, and the device its own gauge.

use anyhow::Result;

use super::sniffer::Sniffer;
use crate::job::has_meter_on_device;
use crate::messages::{Job, Role, Sniffed};
use crate::meter::{Meter, Recording, Sample};

#[derive(Default)]
pub struct Witness {
    sniffer: Option<Sniffer>,
    gauge: Option<Recording>,
    pub cannot_capture: Option<String>,
}

impl Witness {
    pub fn start(job: &Job, role: Role) -> Result<Self> {
        let mut witness = Self::default();
        let Some(server) = job.site else { return Ok(witness) };
        match Sniffer::start(server, job.params.keeps_headers_only()) {
            Ok(sniffer) => witness.sniffer = Some(sniffer),
            Err(error) => witness.cannot_capture = Some(error.to_string()),
        }
        if let Some(name) = job.params.meter.as_deref().filter(|_| {
            role == Role::Client && job.capture.is_some() && has_meter_on_device(&job.spec)
        }) {
            witness.gauge = Some(Meter::find(name).map_err(anyhow::Error::msg)?.record()?);
        }
        Ok(witness)
    }

    pub fn finish(self) -> Result<(Vec<Sniffed>, Vec<Sample>)> {
        let frames = self.sniffer.map(Sniffer::finish).transpose()?.unwrap_or_default();
        Ok((frames, self.gauge.map(Recording::finish).transpose()?.unwrap_or_default()))
    }
}
