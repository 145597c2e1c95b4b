//! From the flags that several commands share to what the engine is asked.

use std::path::{Path, PathBuf};

use wiretoll_device::Profile;
use wiretoll_energy::Metering;
use wiretoll_engine::{Error, Power, Repricing, Request};
use wiretoll_files::Outputs;
use wiretoll_meter::TraceOptions;
use wiretoll_phases::{Filter, Options};
use wiretoll_study::{Fitted, Settings};
use wiretoll_units::{Capacity, Coulombs, Joules};

use crate::arguments::{CaptureFlags, MeterFlags, TraceFlags};
use crate::output::warn;

pub fn capture(path: &Path, flags: &CaptureFlags) -> Result<Request, Error> {
    if flags.idle_after.is_some_and(|time| time < 0.0) {
        return Err(Error::input("--idle-after cannot be negative; write it like 500ms"));
    }
    if flags.from.zip(flags.until).is_some_and(|(from, until)| from > until) {
        return Err(Error::input("--from is after --until; swap them"));
    }
    let nanos = |seconds: f64| (seconds * 1e9).round() as i64;
    let filter = Filter {
        hosts: flags.host.clone(),
        ports: flags.port.clone(),
        from: flags.from.map(nanos),
        until: flags.until.map(nanos),
    };
    Ok(Request {
        capture: path.into(),
        key_logs: flags.keylog.clone(),
        esp_keys: flags.esp_keys.clone(),
        options: Options {
            overflow: None,
            client: flags.client.clone(),
            idle_after: flags.idle_after.map(nanos),
            timeline: false,
            filter,
        },
        ..Request::default()
    })
}

/// The `--set` flags, and `--battery` as the capacity of the profile's battery.
pub fn with_battery(flags: &[String], battery: Option<Capacity>) -> Vec<String> {
    const COULOMBS_IN_A_MILLIAMPERE_HOUR: f64 = 3.6;
    let capacity = match battery {
        Some(Capacity::Plain(Joules(joules))) => format!("{joules} J"),
        Some(Capacity::Electric(Coulombs(charge))) => {
            format!("{} mAh", charge / COULOMBS_IN_A_MILLIAMPERE_HOUR)
        }
        None => return flags.to_vec(),
    };
    [flags, &[format!("profile.battery.capacity={capacity}")]].concat()
}

/// The same where only a `--device` has a battery to change.
pub fn settings(device: &Option<String>, flags: &[String], trace: &TraceFlags) -> Vec<String> {
    with_battery(flags, device.as_ref().and(trace.battery))
}

/// Likewise, but a meter's trace takes the battery itself, at its own voltage.
pub fn settings_beside(
    device: &Option<String>,
    flags: &[String],
    meter: &MeterFlags,
) -> Vec<String> {
    if meter.power.is_some() { flags.to_vec() } else { settings(device, flags, &meter.trace) }
}

/// The device that prices a capture. Warns of the settings that it has no use for.
pub fn device(name: &Option<String>, flags: &[String]) -> Result<Option<Fitted>, Error> {
    let Repricing { device, settings } = repricing(name.as_deref(), flags)?;
    let Some(profile) = device else {
        if settings.is_empty() {
            return Ok(None);
        }
        return Err(Error::input(
            "--set changes a modelled price, and needs a profile; add --device, like --device \
             nrf9160",
        ));
    };
    let fitted = settings.fit(&profile).map_err(Error::Input)?;
    warn(&settings.doubts(&[&fitted]));
    Ok(Some(fitted))
}

pub fn profile(name: &Option<String>, flags: &[String]) -> Result<Option<Profile>, Error> {
    Ok(device(name, flags)?.map(|fitted| fitted.profile))
}

/// The same flags for a result folder, whose trials have settings and perhaps a device already.
pub fn repricing(name: Option<&str>, flags: &[String]) -> Result<Repricing, Error> {
    let settings = Settings::from_flags(flags).map_err(Error::Input)?;
    let device = name.map(|name| settings.load(name, Path::new("")));
    Ok(Repricing { device: device.transpose().map_err(Error::Input)?, settings })
}

/// The files of these profiles, with their bases.
pub fn profile_files<'a>(names: impl IntoIterator<Item = &'a String>) -> Vec<PathBuf> {
    names.into_iter().flat_map(|name| Profile::files(name, Path::new(""))).collect()
}

/// How to read traces that are named elsewhere.
pub fn trace_settings(flags: &TraceFlags) -> Power {
    let options = TraceOptions {
        voltage: flags.voltage,
        shunt: flags.shunt,
        sample_rate: flags.sample_rate,
        columns: flags.column.clone(),
        decimal_comma: flags.decimal.as_deref().map(|sign| sign == ","),
        means: flags.means,
        marker: flags.marker.clone(),
        threads: None,
    };
    let metering = Metering { battery: flags.battery, ..Metering::default() };
    Power { options, metering, ..Power::default() }
}

/// `None` without `--power`.
pub fn power(flags: &MeterFlags) -> Option<Power> {
    let mut power = trace_settings(&flags.trace);
    power.trace = flags.power.clone()?;
    power.idle_trace = flags.idle_trace.clone();
    power.metering.offset_s = flags.power_offset;
    power.metering.idle_w = flags.idle_power;
    Some(power)
}

/// Writes outputs that spare the request's files and the profile.
pub fn outputs(request: &Request, device: &Option<String>) -> Outputs {
    Outputs::sparing(request.files().into_iter().map(PathBuf::from).chain(profile_files(device)))
}
