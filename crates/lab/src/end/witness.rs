//! On a real network no rig sees the frames. The ends then record them, and a device also records
//! its own gauge.

use anyhow::Result;
use wiretoll_stacks::Role;

use super::sniffer::Sniffer;
use crate::job::{Job, has_meter_on_device};
use crate::messages::Report;
use crate::meter::{Meter, Recording};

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
        match Sniffer::start(server, job.spec.keeps_headers_only()) {
            Ok(sniffer) => witness.sniffer = Some(sniffer),
            Err(error) => witness.cannot_capture = Some(error.to_string()),
        }
        if role == Role::Client
            && job.capture.is_some()
            && has_meter_on_device(&job.spec)
            && let Some(choice) = &job.spec.meter
        {
            let meter = Meter::find(&choice.name).map_err(anyhow::Error::msg)?;
            witness.gauge = Some(meter.record()?);
        }
        Ok(witness)
    }

    /// A report of only the frames and the samples.
    pub fn finish(self) -> Result<Report> {
        let mut report = Report::default();
        if let Some(sniffer) = self.sniffer {
            report.frames = sniffer.finish()?;
        }
        if let Some(gauge) = self.gauge {
            report.samples = gauge.finish()?;
        }
        Ok(report)
    }
}
