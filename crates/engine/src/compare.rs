//! Reads two result folders, captures or traces as trials that can be paired, or two plans.

use std::collections::BTreeSet;
use std::path::Path;

use wiretoll_capture::Other;
use wiretoll_energy::Priced;
use wiretoll_meter::Trace;
use wiretoll_phases::{Summary, Tally};
use wiretoll_study::{
    Compared, ConnectionRecord, PlanAnswer, Recording, Results, Trial, WholeCapture, WholeTrace,
};

use crate::analyse::priced;
use crate::devices::Repricing;
use crate::error::{Error, about_file};
use crate::power::Power;
use crate::recorded::{bare_params, environment, of_connections, of_wake_ups};
use crate::request::{Analysis, Request};

/// `request` and `power` say how to read a capture and a trace, and `repricing` a folder.
pub fn comparable(
    [old_path, new_path]: [&Path; 2],
    request: &Request,
    power: &Power,
    repricing: &Repricing,
) -> Result<[Compared; 2], Error> {
    let read = |path: &Path| {
        if path.is_dir() { folder_side(path, repricing) } else { file_side(path, request, power) }
    };
    let mut sides = [read(old_path)?, read(new_path)?];
    let [old_kind, new_kind] = sides.each_ref().map(|side| match side.recording {
        None => "a result folder",
        Some(Recording::Capture(_)) => "a capture",
        Some(Recording::Trace(_)) => "a trace",
    });
    if old_kind != new_kind {
        return Err(Error::input(format!(
            "{} is {old_kind} and {} {new_kind}; give two of a kind",
            old_path.display(),
            new_path.display()
        )));
    }
    if matches!(sides[0].recording, Some(Recording::Capture(_))) {
        leave_out_chatter(&mut sides);
        number_servers(&mut sides);
    }
    Ok(sides)
}

/// Whether it is a plan's folder, or the answer in one.
pub fn is_plan(path: &Path) -> bool {
    PlanAnswer::is_in(path) || (path.ends_with(PlanAnswer::FILE) && path.is_file())
}

/// For two paths of which at least one [`is_plan`].
pub fn comparable_plans([old_path, new_path]: [&Path; 2]) -> Result<[PlanAnswer; 2], Error> {
    let read = |path: &Path| {
        if PlanAnswer::is_in(path) {
            return PlanAnswer::read(path).map_err(Error::input);
        }
        let remedy = if is_plan(path) {
            "give the plan's folder, and not the file in it"
        } else if path.exists() {
            "it is not a plan's folder, and the other side is; give two folders that `wiretoll \
             plan` wrote"
        } else {
            "there is no such folder; check the path"
        };
        Err(Error::in_file(path, remedy))
    };
    Ok([read(old_path)?, read(new_path)?])
}

fn folder_side(path: &Path, repricing: &Repricing) -> Result<Compared, Error> {
    let mut results = Results::read(path).map_err(Error::input)?;
    if !repricing.changes_nothing() {
        let repriced = crate::reprice(&results, repricing)?;
        results.trials = repriced.trials;
        results.warnings.extend(about_file(path, &repriced.warnings));
    }
    Ok(Compared { results, recording: None })
}

fn file_side(path: &Path, request: &Request, power: &Power) -> Result<Compared, Error> {
    let as_capture = match priced(&Request { capture: path.into(), ..request.clone() }) {
        Ok((connections, analysis)) => return capture_side(path, connections, analysis),
        Err(error) if !path.is_file() => return Err(error),
        Err(error) => error,
    };
    match (Power { trace: path.into(), ..power.clone() }).read(Trace::COARSE) {
        Ok(trace) => Ok(trace_side(path, &trace)),
        Err(as_trace) => {
            Err(Error::input(format!("as a trace, {as_trace}; as a capture, {as_capture}")))
        }
    }
}

fn side(path: &Path, trials: Vec<Trial>, warnings: &[String], recording: Recording) -> Compared {
    let results = Results {
        path: path.into(),
        environment: environment(),
        trials,
        warnings: about_file(path, warnings),
        ..Results::default()
    };
    Compared { results, recording: Some(recording) }
}

fn trace_side(path: &Path, trace: &Trace) -> Compared {
    let summary = trace.summary();
    let trials = of_wake_ups("wake-ups", &summary);
    let warnings = summary.warnings.clone();
    let whole = WholeTrace { summary, floors_w: trace.floors_w() };
    side(path, trials, &warnings, Recording::Trace(Box::new(whole)))
}

fn capture_side(
    path: &Path,
    connections: Vec<Priced>,
    analysis: Analysis,
) -> Result<Compared, Error> {
    analysis.check_whole()?;
    if connections.is_empty() {
        return Err(Error::in_file(path, "it holds no connection; check the filters"));
    }
    let trials: Vec<Trial> = connections.iter().cloned().map(of_connection).collect();
    let whole = WholeCapture {
        trial: Trial { round_trip_s: None, ..of_connections("all", connections, analysis.energy) },
        outside: outside_connections(&analysis.summary),
    };
    Ok(side(path, trials, &analysis.warnings, Recording::Capture(Box::new(whole))))
}

/// A connection as a trial, with its server as its case.
fn of_connection(connection: Priced) -> Trial {
    let energy_j = connection.energy_j();
    let (energy_j_low, energy_j_high) =
        connection.energy_range().map(|it| (it.low, it.high)).unzip();
    let basis = connection.energy_basis();
    let server = connection.server_name().into_owned();
    let mut trial = of_connections(&server, vec![connection], None);
    if let Some(basis) = basis {
        trial.basis.insert("energy_j".into(), basis);
    }
    Trial { energy_j, energy_j_low, energy_j_high, params: bare_params(), ..trial }
}

/// ARP and beacons follow a recording's length and its neighbours more than the firmware.
fn outside_connections(summary: &Summary) -> Tally {
    let mut sum = Tally::default();
    for (what, tally) in &summary.other {
        if !matches!(
            what,
            Other::Arp
                | Other::LinkControl
                | Other::Filtered
                | Other::DecryptedCopy
                | Other::Signalling
        ) {
            sum.frames += tally.frames;
            sum.bytes += tally.bytes;
        }
    }
    sum
}

/// DNS and the like would blur the means, unless they are all that there is. The totals keep them.
fn leave_out_chatter(sides: &mut [Compared; 2]) {
    let is_chatter = |trial: &Trial| trial.connections.iter().all(ConnectionRecord::is_chatter);
    if sides.iter().all(|side| side.results.trials.iter().all(is_chatter)) {
        return;
    }
    for side in sides {
        side.results.trials.retain(|trial| !is_chatter(trial));
    }
}

/// Makes each server a variant, or all of them one if the two sides share none.
fn number_servers(sides: &mut [Compared; 2]) {
    let [old, new] = sides.each_ref().map(|side| -> BTreeSet<String> {
        side.results.trials.iter().map(|trial| trial.case.clone()).collect()
    });
    // New firmware may call a new address.
    let is_pooled = old.is_disjoint(&new);
    let servers: Vec<_> = old.union(&new).collect();
    for trial in sides.iter_mut().flat_map(|side| &mut side.results.trials) {
        if is_pooled {
            trial.case = "all connections".into();
        } else {
            trial.variant = servers.binary_search(&&trial.case).unwrap_or(0);
        }
    }
}
