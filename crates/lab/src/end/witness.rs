//! On a real network no rig sees the frames, so that the ends record them, and the device its own gauge.

use std::net::SocketAddr;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use wiretoll_capture::Nanos;

use super::sniffer::Sniffer;
use crate::messages::{Job, Role};
use crate::meter::{Meter, Recording, Sample};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sniffed {
    pub time: Nanos,
    /// The end that is not the server. A later fragment has port 0.
    pub client: SocketAddr,
    pub len: usize,
    /// As an Ethernet frame, perhaps cut.
    #[serde(with = "hex")]
    pub bytes: Vec<u8>,
}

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
            role == Role::Client && job.capture.is_some() && Meter::is_on_device(&job.params)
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
