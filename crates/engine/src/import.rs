//! The user's own captures and traces as trials: for a result folder, or for `compare`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use wiretoll_energy::{Capacity, Trace};
use wiretoll_phases::{Connection, Security, Side};
use wiretoll_study::{
    Credential, Environment, FORMAT, Folder, LabKind, Measurement, Params, Results, Resume, Status,
    Study, Trial,
};
use wiretoll_units::Basis;

use crate::analyse::priced;
use crate::{Error, Power, Request, trial};

fn environment() -> Environment {
    Environment {
        format: FORMAT,
        wiretoll: env!("CARGO_PKG_VERSION").into(),
        lab: LabKind::Imported.name().into(),
        ..Environment::default()
    }
}

/// The keys that the largest connection shows.
fn params_of(connections: &[Connection]) -> Params {
    let bare = Params { lab: LabKind::Imported, connections: 1, ..Params::default() };
    let Some(main) = connections.iter().max_by_key(|connection| connection.bytes()) else {
        return bare;
    };
    let (is_ipsec, name) =
        (main.security == Security::Ipsec, main.cipher_suite.as_deref().map(String::from));
    let leaf = main
        .handshake
        .iter()
        .flat_map(|handshake| &handshake.certificates)
        .find(|certificate| certificate.from == Side::Server);
    Params {
        security: main.security,
        version: main
            .version
            .as_deref()
            .and_then(|version| version.split(' ').nth(1)?.replace("3.0", "1.0").parse().ok()),
        cipher_suite: name.clone().filter(|_| !is_ipsec),
        esp: name.filter(|_| is_ipsec),
        group: main.group.as_deref().map(Into::into),
        certificate: leaf.and_then(|leaf| leaf.key).map(Credential::Key),
        mutual: main.mutual,
        resume: main.resumed.map(|resumed| if resumed { Resume::Ticket } else { Resume::None }),
        ..bare
    }
}

fn of_connections(case: &str, connections: Vec<Connection>) -> Trial {
    let mut trial = Trial {
        case: case.into(),
        params: params_of(&connections),
        status: Status::Ok,
        ..Trial::default()
    };
    trial::enter(&mut trial, connections, None);
    trial
}

/// Each whole wake-up's length, and its energy above the floor.
fn wake_ups(power: &Power, warnings: &mut Vec<String>) -> Result<Vec<(f64, f64)>, Error> {
    let summary = power.read(Trace::COARSE)?.summary();
    let (has_whole, idle_w) =
        (summary.events.iter().any(|event| !event.truncated), summary.idle_w.unwrap_or(0.0));
    let events = summary.events.iter().filter(|event| !has_whole || !event.truncated);
    warnings.extend(
        summary.warnings.iter().map(|warning| format!("{}: {warning}", power.trace.display())),
    );
    Some(
        events
            .map(|event| (event.duration_s, event.energy_j - idle_w * event.duration_s))
            .collect::<Vec<_>>(),
    )
    .filter(|found| !found.is_empty())
    .ok_or_else(|| {
        Error::in_file(
            &power.trace,
            "it shows no wake-up; record some rest before and after the activity",
        )
    })
}

fn of_wake_up(case: &str, (elapsed_s, energy_j): (f64, f64)) -> Trial {
    Trial {
        case: case.into(),
        params: params_of(&[]),
        status: Status::Ok,
        elapsed_s: Some(elapsed_s),
        energy_j: Some(energy_j),
        ..Trial::default()
    }
}

/// One side of a comparison. `request` and `power` say how to read a capture and a trace.
fn read_side(
    path: &Path,
    request: &Request,
    power: &Power,
    warnings: &mut Vec<String>,
) -> Result<(&'static str, Results), Error> {
    if path.is_dir() {
        let mut results = Results::read(path).map_err(Error::input)?;
        results.trials = request
            .device
            .as_ref()
            .map(|profile| crate::reprice(&results, profile))
            .transpose()?
            .unwrap_or(results.trials);
        return Ok(("a result folder", results));
    }
    let (kind, trials) = match priced(&Request { capture: path.into(), ..request.clone() }) {
        Ok((connections, analysis)) => {
            analysis.damage.map_or(Ok(()), |damage| Err(Error::Input(damage)))?;
            warnings.extend(
                analysis.warnings.iter().map(|warning| format!("{}: {warning}", path.display())),
            );
            (
                "a capture",
                repeats_among(connections).ok_or_else(|| {
                    Error::in_file(path, "it holds no connection; check the filters")
                })?,
            )
        }
        Err(as_capture) => {
            let found = wake_ups(&Power { trace: path.into(), ..power.clone() }, warnings);
            let found = found.map_err(|as_trace| {
                if path.is_file() {
                    Error::input(format!("as a trace, {as_trace}; as a capture, {as_capture}"))
                } else {
                    as_capture
                }
            })?;
            ("a trace", found.into_iter().map(|wake_up| of_wake_up("wake-ups", wake_up)).collect())
        }
    };
    Ok((
        kind,
        Results { path: path.into(), environment: environment(), trials, ..Results::default() },
    ))
}

/// A trial for each connection but the network's own chatter, with its server as its case.
fn repeats_among(mut connections: Vec<Connection>) -> Option<Vec<Trial>> {
    let is_chatter = |connection: &Connection| {
        matches!(
            connection.protocol.as_deref(),
            Some("dns" | "mdns" | "llmnr" | "dhcp" | "ntp" | "ssdp" | "netbios")
        )
    };
    if !connections.iter().all(is_chatter) {
        connections.retain(|connection| !is_chatter(connection));
    }
    let repeat = |connection: Connection| {
        let (energy_j, is_modelled) =
            (connection.energy_j(), connection.basis.contains_key("phases.data.energy_j"));
        let name = connection.server_name().to_owned();
        let mut trial = of_connections(&name, vec![connection]);
        trial.basis.extend(is_modelled.then(|| ("energy_j".into(), Basis::Modelled)));
        Trial { energy_j, params: params_of(&[]), ..trial }
    };
    Some(connections.into_iter().map(repeat).collect::<Vec<_>>())
        .filter(|trials| !trials.is_empty())
}

/// Two result folders, captures or traces, as trials that can be paired.
pub fn comparable(
    paths: [&Path; 2],
    request: &Request,
    power: &Power,
    warnings: &mut Vec<String>,
) -> Result<[Results; 2], Error> {
    let ((old_kind, old), (new_kind, new)) = (
        read_side(paths[0], request, power, warnings)?,
        read_side(paths[1], request, power, warnings)?,
    );
    if old_kind != new_kind {
        return Err(Error::input(format!(
            "{} is {old_kind} and {} {new_kind}; give two of a kind",
            paths[0].display(),
            paths[1].display()
        )));
    }
    let mut sides = [old, new];
    if old_kind == "a capture" {
        let [old, new] = sides.each_ref().map(|side| {
            side.trials.iter().map(|trial| trial.case.clone()).collect::<BTreeSet<_>>()
        });
        // New firmware may call a new address.
        let is_pooled = old.is_disjoint(&new);
        let cases: Vec<_> = old.union(&new).collect();
        for trial in sides.iter_mut().flat_map(|side| &mut side.trials) {
            if is_pooled {
                trial.case = "all connections".into();
            }
            trial.variant = cases.binary_search(&&trial.case).unwrap_or(0);
        }
    }
    Ok(sides)
}

fn measure(row: &Measurement, request: &Request, power: &Power) -> Result<Trial, Error> {
    let mut power = row.trace.clone().map(|trace| Power { trace, ..power.clone() });
    power.iter_mut().for_each(|power| power.metering.offset_s = row.power_offset_s);
    let Some(capture) = row.capture.clone() else {
        let mut warnings = Vec::new();
        let found = power
            .as_ref()
            .map(|power| wake_ups(power, &mut warnings))
            .transpose()?
            .unwrap_or_default();
        return Ok(Trial {
            warnings,
            ..of_wake_up(
                &row.case,
                found.into_iter().fold((0.0, 0.0), |sum, part| (sum.0 + part.0, sum.1 + part.1)),
            )
        });
    };
    let mut request = Request { capture, power, ..request.clone() };
    request.key_logs.extend(row.key_log.clone());
    request.options.client.extend(row.client);
    let (connections, analysis) = priced(&request)?;
    analysis
        .damage
        .or(connections.is_empty().then(|| {
            format!("{}: it holds no connection; check client", request.capture.display())
        }))
        .map_or(Ok(()), |why| Err(Error::Input(why)))?;
    let mut trial = Trial { warnings: analysis.warnings, ..of_connections(&row.case, connections) };
    trial.params.device_address = row.client;
    if let Some(energy) = analysis.energy {
        trial.basis.extend(energy.basis.get("net_j").map(|basis| ("energy_j".into(), *basis)));
        (trial.params.device, trial.energy_j, trial.energy) =
            (energy.device.clone(), Some(energy.net_j), Some(energy));
    }
    Ok(trial)
}

/// Makes a new result folder with copies of the files. Nothing is written unless every row can be read.
pub fn import(list: &Path, output: &Path, request: &Request, power: &Power) -> Result<(), Error> {
    let text = wiretoll_units::read_text(list)
        .map_err(|error| Error::in_file(list, format!("{error}; check the path")))?;
    let rows = wiretoll_study::read_list(&text, list.parent().unwrap_or(Path::new("")))
        .map_err(|why| Error::input(format!("{}, {why}", list.display())))?;
    if output.join("trials.jsonl").metadata().is_ok_and(|file| file.len() > 0) {
        return Err(Error::in_file(output, "it holds results already; give a new folder with -o"));
    }
    let mut power = power.clone();
    power.metering.battery = power.metering.battery.or(request
        .device
        .as_ref()
        .and_then(|profile| profile.battery_j())
        .map(|joules| Capacity::Plain(wiretoll_units::Joules(joules))));
    let measured = rows.iter().map(|row| {
        measure(row, request, &power).map_err(|error| {
            Error::input(format!("{}, line {}: {error}", list.display(), row.line))
        })
    });
    let trials: Vec<_> = measured.collect::<Result<_, _>>()?;
    let mut cases: Vec<&str> = Vec::new();
    rows.iter().for_each(|row| {
        cases.extend((!cases.contains(&row.case.as_str())).then_some(row.case.as_str()))
    });
    let name = list.file_stem().unwrap_or_default().to_string_lossy();
    let study =
        Study::parse(&wiretoll_study::imported_study(&name, &cases), &name, Path::new(""), &[])
            .map_err(Error::input)?;
    let mut folder = Folder::open(output, &study).map_err(Error::input)?;
    folder.set_environment(&environment()).map_err(Error::input)?;
    let mut repeats = vec![0; cases.len()];
    for (row, mut trial) in rows.iter().zip(trials) {
        trial.variant = cases.iter().position(|case| *case == row.case).unwrap_or(0);
        (trial.repeat, repeats[trial.variant]) =
            (repeats[trial.variant], repeats[trial.variant] + 1);
        let stem = PathBuf::from(Folder::capture_name(
            &study,
            wiretoll_study::Planned { variant: trial.variant, repeat: trial.repeat },
        ));
        let copy = |from: &Option<PathBuf>, extension: &str| {
            from.as_ref()
                .map(|from| folder.adopt(from, &stem.with_extension(extension)))
                .transpose()
                .map_err(Error::input)
        };
        let own = |path: &Option<PathBuf>| {
            path.as_ref()
                .and_then(|path| path.extension())
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned()
        };
        let capture_extension = Some(own(&row.capture))
            .filter(|extension| !extension.is_empty())
            .unwrap_or("pcap".into());
        (trial.capture, trial.trace) = (
            copy(&row.capture, &capture_extension)?,
            copy(&row.trace, &format!("trace.{}", own(&row.trace)))?,
        );
        copy(&row.key_log, "keylog")?;
        folder.append(&trial).map_err(Error::input)?;
    }
    Ok(())
}
