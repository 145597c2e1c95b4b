//! Runs the trials that a result folder still lacks.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};

use wiretoll_lab::{Description, Lab, Measured, Outcome};
use wiretoll_phases::{Key, Operation};
use wiretoll_study::{
    Folder, Params, Planned, Results, Spec, Status, Study, Timing, Trial, Workload,
};

use crate::reprice::check_earlier_trials;
use crate::verify::verify;
use crate::{Error, trial};

pub enum Progress<'a> {
    /// How many trials the study has, and how many of them the folder held already.
    Began {
        total: usize,
        done: usize,
    },
    Note(String),
    Starting(&'a str),
    Ended(&'a Trial),
}

#[derive(Debug, PartialEq, Eq)]
pub enum RunEnd {
    Complete,
    Interrupted,
    /// The device dropped off, for this reason.
    Stranded(String),
}

/// For each of the study's variants, why it cannot run on this machine, if it cannot.
pub fn unsupported(study: &Study, lab: &mut Lab) -> Vec<Option<String>> {
    resolve(study, lab).into_iter().map(Result::err).collect()
}

fn resolve(study: &Study, lab: &mut Lab) -> Vec<Result<Spec, String>> {
    lab.resolve(&specs(study))
}

fn specs(study: &Study) -> Vec<&Spec> {
    study.variants.iter().map(|variant| &variant.spec).collect()
}

/// With `retries`, trials that failed or were unsupported count as missing too.
pub fn run(
    study: &Study,
    folder: &mut Folder,
    lab: &mut Lab,
    retries: bool,
    stop: &AtomicBool,
    mut progress: impl FnMut(Progress),
) -> Result<RunEnd, Error> {
    let resolved = resolve(study, lab);
    let runnable: Vec<_> = resolved.iter().flatten().collect();
    let Description { notes, environment } = lab.describe(&specs(study), &runnable);
    for note in notes {
        progress(Progress::Note(note));
    }
    match &folder.earlier {
        Some(earlier) if earlier.lab != environment.lab && earlier.names_a_lab() => {
            let message = format!(
                "its trials ran in the {} lab, and the rest would run in the {} one; give another folder with -o",
                earlier.lab, environment.lab
            );
            return Err(Error::in_file(&folder.path, message));
        }
        Some(earlier) if *earlier != environment => progress(Progress::Note(
            "warning: the earlier trials ran on another machine or version; see environment.json"
                .into(),
        )),
        _ => folder.set_environment(&environment).map_err(Error::input)?,
    }

    let order = study.order();
    let is_missing = |planned: &&Planned| {
        !folder.done.contains(planned) || (retries && folder.unsuccessful.contains(planned))
    };
    let missing: Vec<_> = order.iter().filter(is_missing).copied().collect();
    if !missing.is_empty() {
        for warning in check_earlier_trials(study, folder)? {
            progress(Progress::Note(format!("warning: {warning}")));
        }
    }
    progress(Progress::Began { total: order.len(), done: order.len() - missing.len() });
    for planned in missing {
        if stop.load(Ordering::Relaxed) {
            return Ok(RunEnd::Interrupted);
        }
        let (variant, spec) = (&study.variants[planned.variant], &resolved[planned.variant]);
        progress(Progress::Starting(&variant.case));
        let mut record = Trial {
            case: variant.case.clone(),
            variant: planned.variant,
            params: Params::from(spec.as_ref().unwrap_or(&variant.spec)),
            repeat: planned.repeat,
            busy_machine: wiretoll_lab::is_busy(),
            ..Trial::default()
        };
        match spec {
            Ok(spec) => match run_trial(study, planned, spec, folder, lab, stop, &mut record)? {
                RunEnd::Complete => {}
                early => return Ok(early),
            },
            Err(reason) => {
                (record.status, record.reason) = (Status::Unsupported, Some(reason.clone()))
            }
        }
        folder.append(&mut record).map_err(Error::input)?;
        progress(Progress::Ended(&record));
    }
    if study.variants.iter().any(|variant| variant.params.workload == Workload::Handshake) {
        time_primitives(folder)?;
    }
    Ok(RunEnd::Complete)
}

/// Times each operation that the trials used and that has no time yet, and the unit that they are set against.
fn time_primitives(folder: &Folder) -> Result<(), Error> {
    let Results { trials, mut primitives, .. } =
        Results::read(&folder.path).map_err(Error::input)?;
    let handshakes = trials
        .iter()
        .flat_map(|trial| &trial.connections)
        .filter_map(|connection| connection.handshake.as_ref());
    let work =
        handshakes.flat_map(|handshake| handshake.work.client.iter().chain(&handshake.work.server));
    let mut wanted: BTreeSet<_> =
        work.filter_map(|work| Some((work.operation, work.key?))).collect();
    if !wanted.iter().any(|(operation, _)| *operation == Operation::RsaPublic) {
        wanted.insert((Operation::RsaPublic, Key::Rsa(2048)));
    }
    wanted.retain(|pair| !primitives.iter().any(|timing| (timing.operation, timing.key) == *pair));
    primitives.extend(wanted.into_iter().filter_map(|(operation, key)| {
        Some(Timing { operation, key, cpu_s: wiretoll_lab::time_operation(operation, key)? })
    }));
    folder.set_primitives(&primitives).map_err(Error::input)
}

fn run_trial(
    study: &Study,
    planned: Planned,
    spec: &Spec,
    folder: &Folder,
    lab: &mut Lab,
    stop: &AtomicBool,
    record: &mut Trial,
) -> Result<RunEnd, Error> {
    let name = Folder::capture_name(study, planned);
    let capture = std::path::absolute(folder.path.join(&name))
        .map_err(|error| Error::in_file(&folder.path, error))?;
    let seed =
        record.params.seed << 32 ^ (planned.variant as u64) << 20 ^ u64::from(planned.repeat);
    let trace_name = name.replace(".pcapng", ".csv");
    let trace = record.params.meter.is_some().then(|| folder.path.join(&trace_name));
    if folder.unsuccessful.contains(&planned) {
        // This attempt may end before it writes its own.
        for stale in [&capture].into_iter().chain(&trace) {
            std::fs::remove_file(stale).ok();
        }
    }
    let outcome = lab.run(spec, seed, &capture, trace.as_deref(), stop);
    record.trace = trace.as_ref().filter(|trace| trace.exists()).map(|_| trace_name);
    record.capture = capture.exists().then_some(name);
    match outcome {
        Outcome::Interrupted => return Ok(RunEnd::Interrupted),
        Outcome::Unwritable(reason) => return Err(Error::Input(reason)),
        Outcome::Failed(reason) => record.reason = Some(reason),
        Outcome::Unreachable(reason) => return Ok(RunEnd::Stranded(reason)),
        Outcome::Done(Measured { cpu, stream, warning, .. }) => {
            let (connections, summary) = trial::read(&capture, &record.params)?;
            let variant = &study.variants[planned.variant];
            let profile = variant.profile.as_ref();
            record.warnings.extend(
                warning
                    .into_iter()
                    .chain(summary.warnings().into_iter().filter(|_| record.params.lab.is_real())),
            );
            let metered = trace
                .as_ref()
                .map(|trace| {
                    trial::meter(&connections, &summary, trace, profile, &mut record.warnings)
                })
                .transpose();
            let mut relayed = None;
            if let Some(profile) = &variant.phone {
                let (phone, far) = trial::price_phone(record, &folder.path, profile)?;
                record.phone = Some(phone);
                record.basis.insert("phone.energy_j".into(), wiretoll_units::Basis::Modelled);
                relayed = Some(far);
            }
            record.reason =
                verify(&record.params, relayed.as_ref().unwrap_or(&connections), &summary)
                    .err()
                    .or(metered.as_ref().err().map(|error| error.to_string()));
            record.status = if record.reason.is_none() { Status::Ok } else { Status::Failed };
            record.cpu_s = cpu;
            record.stream = stream;
            let run = std::mem::take(record);
            *record = if trace.is_some() {
                trial::with_price(run, connections, metered.ok().flatten())
            } else {
                trial::on_device(run, connections, profile)
            };
        }
    }
    Ok(RunEnd::Complete)
}
