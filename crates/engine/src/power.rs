//! Prices connections by a meter's trace.

use std::path::PathBuf;

use wiretoll_device::Profile;
use wiretoll_energy::{Metering, Price};
use wiretoll_meter::{Trace, TraceOptions};
use wiretoll_phases::{Connection, Summary};
use wiretoll_units::{Capacity, Joules};

use crate::error::{Error, about_file};

/// A trace, and what the user knows about it.
#[derive(Clone, Default)]
pub struct Power {
    pub trace: PathBuf,
    pub options: TraceOptions,
    pub metering: Metering,
    /// A recording of the same device at rest.
    pub idle_trace: Option<PathBuf>,
}

impl Power {
    pub fn read(&self, resolution: usize) -> Result<Trace, Error> {
        Trace::read(&self.trace, &self.options, resolution).map_err(Error::input)
    }

    /// Takes the profile's battery, unless the user gave one.
    pub(crate) fn with_battery_of(mut self, profile: Option<&Profile>) -> Self {
        if self.metering.battery.is_none()
            && let Some(joules) = profile.and_then(Profile::battery_j)
        {
            self.metering.battery = Some(Capacity::Plain(Joules(joules)));
        }
        self
    }

    /// The same for a user's capture, which shows work without traffic unless it is filtered.
    pub(crate) fn for_capture(self, profile: Option<&Profile>, summary: &Summary) -> Self {
        let mut power = self.with_battery_of(profile);
        power.metering.finds_work = !summary.is_filtered();
        power
    }

    /// What is known before the alignment: the idle draw, and when the capture began.
    pub(crate) fn metering(&self, summary: &Summary) -> Result<Metering, Error> {
        let mut metering = self.metering;
        metering.capture_epoch_s = summary.started.map(wiretoll_capture::seconds);
        if let Some(path) = &self.idle_trace {
            let options = TraceOptions { marker: None, ..self.options.clone() };
            let at_rest = Trace::read(path, &options, Trace::COARSE).map_err(Error::input)?;
            metering.idle_w.get_or_insert(at_rest.summary().mean_power_w);
        }
        Ok(metering)
    }

    pub(crate) fn measure(
        &self,
        connections: &[Connection],
        summary: &Summary,
        warnings: &mut Vec<String>,
    ) -> Result<(Price, Trace), Error> {
        let trace = self.read(Trace::FINE)?;
        let metering = self.metering(summary)?;
        let (price, doubts) =
            wiretoll_energy::measure(&trace, &metering, connections, &summary.timeline)
                .map_err(|error| Error::in_file(&self.trace, error))?;
        warnings.extend(about_file(&self.trace, &trace.warnings));
        warnings.extend(about_file(&self.trace, &doubts));
        Ok((price, trace))
    }
}
