//! The jobs that read a meter's trace.

use std::path::{Path, PathBuf};

use wiretoll_energy::{Calibration, Metering, Price};
use wiretoll_meter::{Trace, TraceOptions};
use wiretoll_phases::{Connection, Summary};

use crate::{Error, Request};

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

    fn metering(&self, summary: &Summary) -> Result<Metering, Error> {
        let options = TraceOptions { marker: None, ..self.options.clone() };
        let mean = |path: &Path| {
            Trace::read(path, &options, Trace::COARSE)
                .map(|trace| trace.summary().mean_power_w)
                .map_err(Error::input)
        };
        let idle_w = self.metering.idle_w.or(self.idle_trace.as_deref().map(mean).transpose()?);
        Ok(Metering {
            idle_w,
            capture_epoch_s: summary.started.map(wiretoll_capture::seconds),
            ..self.metering
        })
    }

    pub(crate) fn measure(
        &self,
        connections: &[Connection],
        summary: &Summary,
        warnings: &mut Vec<String>,
    ) -> Result<(Price, Trace), Error> {
        let trace = self.read(Trace::FINE)?;
        let measured = wiretoll_energy::measure(
            &trace,
            &self.metering(summary)?,
            connections,
            &summary.timeline,
        );
        let (price, doubts) = measured.map_err(|error| Error::in_file(&self.trace, error))?;
        warnings.extend(
            trace
                .warnings
                .iter()
                .chain(&doubts)
                .map(|warning| format!("{}: {warning}", self.trace.display())),
        );
        Ok((price, trace))
    }
}

/// Fits a profile called `name` to the request's capture and this trace.
pub fn calibrate(request: &Request, power: &Power, name: &str) -> Result<Calibration, Error> {
    let (connections, analysis) = crate::analyse::collect(request)?;
    analysis.damage.map_or(Ok(()), |damage| Err(Error::Input(damage)))?;
    let trace = power.read(Trace::FINE)?;
    let source = [&request.capture, &power.trace]
        .map(|path| path.file_name().unwrap_or_default().to_string_lossy())
        .join(" and ");
    let fitted = wiretoll_energy::calibrate(
        &trace,
        &power.metering(&analysis.summary)?,
        &connections,
        &analysis.summary.timeline,
        name,
        &source,
    );
    let mut fitted = fitted.map_err(|error| Error::in_file(&power.trace, error))?;
    fitted.warnings.extend(trace.warnings.into_iter().chain(analysis.warnings));
    Ok(fitted)
}
