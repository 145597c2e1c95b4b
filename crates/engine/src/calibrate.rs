//! Fits a device profile to one capture and its trace.

use wiretoll_energy::{Base, Calibration, RadioFit};
use wiretoll_meter::Trace;

use crate::account::collect;
use crate::error::Error;
use crate::power::Power;
use crate::request::Request;

/// `name` is the new profile's.
pub fn calibrate(request: &Request, power: &Power, name: &str) -> Result<Calibration, Error> {
    let (connections, analysis) = collect(request)?;
    analysis.check_whole()?;
    let trace = power.read(Trace::FINE)?;
    let metering = power.metering(&analysis.summary)?;
    let source = source(request, power);
    let others = &analysis.summary.timeline;
    let mut fitted =
        wiretoll_energy::calibrate(&trace, &metering, &connections, others, name, &source)
            .map_err(|error| Error::in_file(&power.trace, error))?;
    fitted.warnings.extend(trace.warnings);
    fitted.warnings.extend(analysis.warnings);
    Ok(fitted)
}

/// The same for the states of a modem or a Wi-Fi station, as changes to `base`.
pub fn calibrate_radio(
    request: &Request,
    power: &Power,
    base: &Base,
    name: &str,
) -> Result<RadioFit, Error> {
    let (connections, analysis) = collect(request)?;
    analysis.check_whole()?;
    let trace = power.read(Trace::FINE)?;
    let metering = power.metering(&analysis.summary)?;
    let source = source(request, power);
    let traffic = (&connections[..], &analysis.summary.timeline[..]);
    let mut fitted =
        wiretoll_energy::calibrate_radio(&trace, &metering, traffic, base, name, &source)
            .map_err(|error| Error::in_file(&power.trace, error))?;
    fitted.warnings.extend(trace.warnings);
    fitted.warnings.extend(analysis.warnings);
    Ok(fitted)
}

fn source(request: &Request, power: &Power) -> String {
    [&request.capture, &power.trace]
        .map(|path| path.file_name().unwrap_or_default().to_string_lossy())
        .join(" and ")
}
