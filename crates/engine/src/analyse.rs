//! A capture file to connections, with their energy if a trace or a profile is given.

use std::fs::File;
use std::io::{self, Read};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use wiretoll_capture::{Ending, Item};
use wiretoll_energy::{Capacity, Energy, Picture, Profile};
use wiretoll_phases::{Analyser, Connection, EspKeys, KeyLog, Keys, LineError, Options, Summary};
use wiretoll_units::show;

use crate::{Error, Power};

/// A file up to this size is first searched for secrets that stand after the packets they open.
const SEARCHED_FOR_KEYS: u64 = 64 << 20;
const MAX_KEY_FILE_BYTES: u64 = 256 << 20;

#[derive(Clone, Default)]
pub struct Request {
    /// `-` is standard input.
    pub capture: PathBuf,
    pub key_logs: Vec<PathBuf>,
    pub esp_keys: Vec<PathBuf>,
    pub options: Options,
    pub device: Option<Profile>,
    /// With a trace, a profile only lends its battery.
    pub power: Option<Power>,
    pub wants_pictures: bool,
}

pub struct Analysis {
    pub summary: Summary,
    pub energy: Option<Energy>,
    pub pictures: Vec<Picture>,
    pub warnings: Vec<String>,
    /// Where the file stopped making sense. Everything before that was accounted.
    pub damage: Option<String>,
}

/// Hands each connection to `each` as it ends, or with energy, once the whole capture is read.
pub fn analyse(
    request: &Request,
    mut each: impl FnMut(Connection) -> ControlFlow<()>,
) -> Result<Analysis, Error> {
    if request.device.is_none() && request.power.is_none() {
        return account(request, request.options.clone(), &mut each);
    }
    let (connections, analysis) = priced(request)?;
    let _ = connections.into_iter().try_for_each(each);
    Ok(analysis)
}

/// Every connection with its timeline, and with its energy if there is a trace or a profile.
pub fn priced(request: &Request) -> Result<(Vec<Connection>, Analysis), Error> {
    let (mut connections, mut analysis) = collect(request)?;
    let others = &analysis.summary.timeline;
    if let Some(mut power) = request.power.clone() {
        let profile_j = request.device.as_ref().and_then(Profile::battery_j);
        power.metering.battery = power
            .metering
            .battery
            .or(profile_j.map(|joules| Capacity::Plain(wiretoll_units::Joules(joules))));
        let (energy, trace) =
            power.measure(&mut connections, &analysis.summary, &mut analysis.warnings)?;
        analysis.pictures =
            if request.wants_pictures { trace.pictures(&energy, &connections) } else { Vec::new() };
        analysis.energy = Some(energy);
    } else if let Some(profile) = &request.device {
        let energy = wiretoll_energy::price_capture(profile, &mut connections, others);
        analysis.pictures = if request.wants_pictures {
            wiretoll_energy::model_picture(profile, &energy, &connections, others)
        } else {
            Vec::new()
        };
        analysis.energy = Some(energy);
    }
    Ok((connections, analysis))
}

/// Every connection with its timeline, and no energy yet.
pub(crate) fn collect(request: &Request) -> Result<(Vec<Connection>, Analysis), Error> {
    let mut connections = Vec::new();
    let analysis = account(
        request,
        Options { timeline: true, ..request.options.clone() },
        &mut |connection| {
            connections.push(connection);
            ControlFlow::Continue(())
        },
    )?;
    Ok((connections, analysis))
}

fn account(
    request: &Request,
    options: Options,
    each: &mut dyn FnMut(Connection) -> ControlFlow<()>,
) -> Result<Analysis, Error> {
    let path = &request.capture;
    let mut warnings = Vec::new();
    let mut analyser = Analyser::new(options, keys(request, &mut warnings)?);
    let is_searched = std::fs::metadata(path)
        .is_ok_and(|file| file.is_file() && file.len() <= SEARCHED_FOR_KEYS)
        && path != Path::new("-");
    if is_searched {
        // A fault in the file shows again in the real pass.
        let _ = wiretoll_capture::read(open(path)?, |item| {
            if let Item::KeyLog(text) = item {
                analyser.key_log(text);
            }
            ControlFlow::Continue(())
        });
    }
    let (mut saw_frames, mut has_late_keys) = (false, false);
    let ending = wiretoll_capture::read(open(path)?, |item| {
        match item {
            Item::Frame(frame) => {
                saw_frames = true;
                analyser.frame(&frame);
            }
            Item::KeyLog(_) if is_searched => {}
            Item::KeyLog(text) => {
                has_late_keys |= saw_frames;
                analyser.key_log(text);
            }
        }
        analyser.take_finished().try_for_each(&mut *each)
    });
    let ending = ending.map_err(|error| Error::in_file(path, error))?;
    let mut flow =
        if ending == Ending::Stopped { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
    let summary = analyser.finish(|connection| {
        if flow.is_continue() {
            flow = each(connection);
        }
    });

    let whole = show::counted(summary.all.frames, "whole packet");
    let mut damage = None;
    match ending {
        Ending::CutShort { offset } => warnings
            .push(format!("the file is cut short at byte {offset}; its {whole} are accounted")),
        Ending::Damaged { offset, reason } => {
            let message = format!(
                "{}: damaged at byte {offset} ({reason}); only the {whole} before it are accounted; pcapfix may recover more",
                path.display()
            );
            warnings.push(message.clone());
            damage = Some(message);
        }
        Ending::Complete if !saw_frames => {
            warnings.push("the capture holds no packets; check its filter and interface".into())
        }
        Ending::Complete | Ending::Stopped => {}
    }
    if has_late_keys {
        warnings.push("some embedded secrets stand after packets, which they could not open; extract them with editcap and pass --keylog".into());
    }
    warnings.extend(summary.warnings());
    Ok(Analysis { summary, energy: None, pictures: Vec::new(), warnings, damage })
}

fn open(path: &Path) -> Result<Box<dyn Read>, Error> {
    if path == Path::new("-") {
        return Ok(Box::new(io::stdin().lock()));
    }
    Ok(Box::new(
        File::open(path)
            .map_err(|error| Error::in_file(path, format!("{error}; check the path")))?,
    ))
}

fn keys(request: &Request, warnings: &mut Vec<String>) -> Result<Keys, Error> {
    let (mut tls, mut esp) = (KeyLog::default(), EspKeys::default());
    for path in &request.key_logs {
        let errors = tls.add(&read_key_file(path)?);
        judge(path, &errors, tls.is_empty(), "give the file that SSLKEYLOGFILE named", warnings)?;
    }
    for path in &request.esp_keys {
        let errors = esp.add(&read_key_file(path)?);
        judge(
            path,
            &errors,
            esp.is_empty(),
            "give the esp_sa file from Wireshark's profile folder",
            warnings,
        )?;
    }
    Ok(Keys { tls: Arc::new(tls), esp: Arc::new(esp) })
}

fn read_key_file(path: &Path) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    match File::open(path)
        .and_then(|file| file.take(MAX_KEY_FILE_BYTES + 1).read_to_end(&mut bytes))
    {
        Ok(len) if len as u64 <= MAX_KEY_FILE_BYTES => Ok(bytes),
        Ok(_) => {
            Err(Error::in_file(path, "it is over 256 MB; keep only the lines for this capture"))
        }
        Err(error) => Err(Error::in_file(path, format!("{error}; check the path"))),
    }
}

/// A file with no usable line is the wrong file. A few bad lines, as when a log is still being written, only warn.
fn judge(
    path: &Path,
    errors: &[LineError],
    is_empty: bool,
    remedy: &str,
    warnings: &mut Vec<String>,
) -> Result<(), Error> {
    let describe =
        |error: &LineError| format!("{}, line {}: {}", path.display(), error.line, error.reason);
    match errors.first() {
        Some(first) if is_empty => {
            return Err(Error::Input(format!("{}; {remedy}", describe(first))));
        }
        None if is_empty => warnings.push(format!("{} holds no keys; {remedy}", path.display())),
        _ => warnings.extend(
            errors.iter().map(|error| format!("{}; that line is skipped", describe(error))),
        ),
    }
    Ok(())
}
