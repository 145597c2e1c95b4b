//! Makes a result folder from the user's own captures and traces.

use std::path::{Path, PathBuf};

use wiretoll_meter::Trace;
use wiretoll_study::{Fitted, Folder, Measurement, Study, Trial};

use crate::analyse::priced;
use crate::error::{Error, about_file};
use crate::power::Power;
use crate::recorded::{environment, of_connections, of_wake_ups};
use crate::request::Request;

/// The rows of a list, each read and accounted.
pub struct Import {
    name: String,
    rows: Vec<(Measurement, Trial)>,
    /// About the list itself.
    pub warnings: Vec<String>,
}

impl Import {
    /// `request` and `power` say how to read a capture and a trace.
    pub fn read(list: &Path, request: &Request, power: &Power) -> Result<Self, Error> {
        let text =
            wiretoll_files::read_text(list).map_err(|error| Error::unreadable(list, error))?;
        let in_list = |message: &str| format!("{}, {message}", list.display());
        let listed = wiretoll_study::read_list(&text, list.parent().unwrap_or(Path::new("")))
            .map_err(|why| Error::Input(in_list(&why)))?;
        let mut rows = Vec::new();
        for row in listed.measurements {
            let trial = measure(&row, request, power)
                .map_err(|error| Error::Input(in_list(&format!("line {}: {error}", row.line))))?;
            rows.push((row, trial));
        }
        Ok(Self {
            name: list.file_stem().unwrap_or_default().to_string_lossy().into(),
            rows,
            warnings: listed.warnings.iter().map(|warning| in_list(warning)).collect(),
        })
    }

    /// Records the request's device, by the name that finds it again, in the trials that it priced.
    pub fn set_device(&mut self, name: &str, fitted: &Fitted) {
        let has_trace =
            |case: &str| self.rows.iter().any(|(row, _)| row.case == case && row.trace.is_some());
        let is_modelled: Vec<_> = self.rows.iter().map(|(row, _)| !has_trace(&row.case)).collect();
        for ((_, trial), is_modelled) in self.rows.iter_mut().zip(is_modelled) {
            if is_modelled {
                trial.set_device(name, fitted);
            }
        }
    }

    /// Writes the trials, and copies of their files, into an empty folder.
    pub fn write(&self, output: &Path) -> Result<(), Error> {
        let mut cases: Vec<&str> = Vec::new();
        for (row, _) in &self.rows {
            if !cases.contains(&row.case.as_str()) {
                cases.push(&row.case);
            }
        }
        let text = wiretoll_study::imported_study(&self.name, &cases);
        let study = Study::parse(&text, &self.name, Path::new(""), &[]).map_err(Error::input)?;
        let mut folder = Folder::open(output, &study).map_err(Error::input)?;
        folder.set_environment(&environment()).map_err(Error::input)?;
        let mut repeats = vec![0; cases.len()];
        for (row, trial) in &self.rows {
            let variant = cases.iter().position(|case| *case == row.case).unwrap_or(0);
            let mut trial = Trial { variant, repeat: repeats[variant], ..trial.clone() };
            repeats[variant] += 1;
            let stem = PathBuf::from(Folder::capture_name(&study, trial.planned()));
            adopt_files(&folder, row, &stem, &mut trial)?;
            folder.append(&mut trial).map_err(Error::input)?;
        }
        Ok(())
    }
}

fn adopt_files(
    folder: &Folder,
    row: &Measurement,
    stem: &Path,
    trial: &mut Trial,
) -> Result<(), Error> {
    let adopt = |from: &Path, extension: &str| {
        folder.adopt(from, &stem.with_extension(extension)).map_err(Error::input)
    };
    let extension_of = |path: &Path| path.extension().map(|own| own.to_string_lossy().into_owned());
    if let Some(capture) = &row.capture {
        trial.capture = Some(adopt(capture, &extension_of(capture).unwrap_or("pcap".into()))?);
    }
    if let Some(trace) = &row.trace {
        let extension = format!("trace.{}", extension_of(trace).unwrap_or_default());
        trial.trace = Some(adopt(trace, &extension)?);
    }
    if let Some(key_log) = &row.key_log {
        adopt(key_log, "keylog")?;
    }
    Ok(())
}

fn measure(row: &Measurement, request: &Request, power: &Power) -> Result<Trial, Error> {
    let mut power = Power { trace: row.trace.clone().unwrap_or_default(), ..power.clone() };
    power.metering.offset_s = row.power_offset_s;
    let Some(capture) = &row.capture else { return measure_trace(&row.case, &power) };

    let mut request = Request { capture: capture.clone(), wants_floor: true, ..request.clone() };
    if row.trace.is_some() {
        request.power = Some(power);
    }
    request.key_logs.extend(row.key_log.clone());
    request.options.client.extend(row.client);
    let (connections, analysis) = priced(&request)?;
    analysis.check_whole()?;
    if connections.is_empty() {
        return Err(Error::in_file(capture, "it holds no connection; check client"));
    }
    let mut trial = of_connections(&row.case, connections, analysis.energy);
    trial.warnings = analysis.warnings;
    trial.params.device_address = row.client;
    trial.floor_w = analysis.floor_w;
    Ok(trial)
}

/// Without a capture, all of a trace's wake-ups together are the trial.
fn measure_trace(case: &str, power: &Power) -> Result<Trial, Error> {
    let trace = power.read(Trace::COARSE)?;
    let summary = trace.summary();
    let wake_ups = of_wake_ups(case, &summary);
    let Some(first) = wake_ups.first() else {
        let remedy = "it shows no wake-up; record some rest before and after the activity";
        return Err(Error::in_file(&power.trace, remedy));
    };
    Ok(Trial {
        elapsed_s: wake_ups.iter().map(|wake_up| wake_up.elapsed_s).sum(),
        energy_j: wake_ups.iter().map(|wake_up| wake_up.energy_j).sum(),
        floor_w: Some(trace.floor_w()),
        warnings: about_file(&power.trace, &summary.warnings),
        ..first.clone()
    })
}
