//! A capture file to connections, with their energy if a trace or a profile is given.

use std::fs::File;
use std::io::{self, Read};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};

use wiretoll_capture::{Ending, Item};
use wiretoll_device::Profile;
use wiretoll_energy::{Energy, Picture, Priced};
use wiretoll_files::progress::Counted;
use wiretoll_phases::{
    Analyser, Connection, Describer, Ended, EspKeys, KeyLog, Keys, LineError, Options, Summary,
};
use wiretoll_units::{Capacity, show};

use crate::{Error, Power};

/// A file up to this size is first searched for secrets that stand after the packets they open.
const SEARCHED_FOR_KEYS: u64 = 64 << 20;
const MAX_KEY_FILE_BYTES: u64 = 256 << 20;

#[derive(Clone, Default)]
pub struct Request {
    /// `-` is standard input.
    pub capture: PathBuf,
    /// Further files of the same capture, in order.
    pub continuations: Vec<PathBuf>,
    /// Whether the reading may go on in a thread of its own.
    pub has_spare_core: bool,
    pub key_logs: Vec<PathBuf>,
    pub esp_keys: Vec<PathBuf>,
    pub options: Options,
    pub device: Option<Profile>,
    /// With a trace, a profile only lends its battery.
    pub power: Option<Power>,
    pub wants_pictures: bool,
}

impl Request {
    /// The files that it reads, but for the profile's.
    pub fn files(&self) -> Vec<&Path> {
        let mut files = vec![&self.capture];
        files.extend(self.continuations.iter().chain(&self.key_logs).chain(&self.esp_keys));
        if let Some(power) = &self.power {
            files.push(&power.trace);
            files.extend(&power.idle_trace);
        }
        files.into_iter().map(PathBuf::as_path).collect()
    }
}

pub struct Analysis {
    pub summary: Summary,
    pub energy: Option<Energy>,
    /// With a trace: the draw in its deepest sleep.
    pub floor_w: Option<f64>,
    pub pictures: Vec<Picture>,
    pub warnings: Vec<String>,
    /// Where the file stopped making sense. Everything before that was accounted.
    pub damage: Option<String>,
}

/// Hands each connection to `each` as it ends, or with energy, once the whole capture is read.
pub fn analyse(
    request: &Request,
    mut each: impl FnMut(Priced) -> ControlFlow<()>,
) -> Result<Analysis, Error> {
    if request.device.is_none() && request.power.is_none() {
        return account(request, request.options.clone(), &mut |connection| {
            each(Priced::unpriced(connection))
        });
    }
    let (connections, analysis) = priced(request)?;
    let _ = connections.into_iter().try_for_each(each);
    Ok(analysis)
}

/// Every connection with its timeline, and with its energy if there is a trace or a profile.
pub fn priced(request: &Request) -> Result<(Vec<Priced>, Analysis), Error> {
    let (connections, mut analysis) = collect(request)?;
    let others = &analysis.summary.timeline;
    let price = if let Some(mut power) = request.power.clone() {
        let profile_j = request.device.as_ref().and_then(Profile::battery_j);
        power.metering.battery = power
            .metering
            .battery
            .or(profile_j.map(|joules| Capacity::Plain(wiretoll_units::Joules(joules))));
        let (price, trace) =
            power.measure(&connections, &analysis.summary, &mut analysis.warnings)?;
        if request.wants_pictures {
            analysis.pictures = wiretoll_energy::meter_pictures(&trace, &price, &connections);
        }
        analysis.floor_w = Some(trace.floor_w());
        price
    } else if let Some(profile) = &request.device {
        let price = wiretoll_energy::price_capture(profile, &connections, others);
        if request.wants_pictures {
            analysis.pictures =
                wiretoll_energy::capture_pictures(profile, &price, &connections, others);
        }
        price
    } else {
        return Ok((connections.into_iter().map(Priced::unpriced).collect(), analysis));
    };
    let (connections, energy) = price.beside(connections);
    analysis.energy = Some(energy);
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
    let mut describer = Describer::new(options.clone());
    let mut read_elsewhere = None;
    if request.has_spare_core {
        read_elsewhere = read_beside(request, options.clone(), &mut describer, each);
    }
    let mut analysis = match read_elsewhere {
        Some(analysis) => analysis?,
        None => read(request, options, &mut |ended| {
            describer.describe(ended).map_or(ControlFlow::Continue(()), &mut *each)
        })?,
    };
    describer.complete(&mut analysis.summary);
    analysis.warnings.extend(analysis.summary.warnings());
    Ok(analysis)
}

enum Batch {
    Ended(Vec<Ended>),
    Described(Vec<Connection>),
}

/// Reads in another thread, so that `each` costs the reading nothing. Flows are described here,
/// or there whenever this thread falls behind. The order stays the same. `None` if no thread can be made.
fn read_beside(
    request: &Request,
    options: Options,
    describer: &mut Describer,
    each: &mut dyn FnMut(Connection) -> ControlFlow<()>,
) -> Option<Result<Analysis, Error>> {
    const BATCH: usize = 64;
    let (batches, received) = mpsc::sync_channel(16);
    let reader = move || {
        let (mut batch, mut describer) = (Vec::new(), Describer::new(options.clone()));
        let mut send = |batch| match batches.try_send(Batch::Ended(batch)) {
            Err(mpsc::TrySendError::Full(Batch::Ended(batch))) => {
                let described = batch.into_iter().filter_map(|ended| describer.describe(ended));
                batches.send(Batch::Described(described.collect())).is_ok()
            }
            sent => sent.is_ok(),
        };
        let mut analysis = read(request, options, &mut |ended| {
            batch.push(ended);
            let is_wanted = batch.len() < BATCH || send(std::mem::take(&mut batch));
            if is_wanted { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        send(batch);
        describer.complete(&mut analysis.summary);
        Ok(analysis)
    };
    std::thread::scope(|scope| {
        let reader = std::thread::Builder::new().spawn_scoped(scope, reader).ok()?;
        let _ = received.into_iter().try_for_each(|batch| match batch {
            Batch::Ended(batch) => batch
                .into_iter()
                .filter_map(|ended| describer.describe(ended))
                .try_for_each(&mut *each),
            Batch::Described(batch) => batch.into_iter().try_for_each(&mut *each),
        });
        Some(reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

fn read(
    request: &Request,
    options: Options,
    each: &mut dyn FnMut(Ended) -> ControlFlow<()>,
) -> Result<Analysis, Error> {
    let (mut warnings, mut damage, mut flow) = (Vec::new(), None, ControlFlow::Continue(()));
    let mut analyser = Analyser::new(options, keys(request, &mut warnings)?);
    for path in [&request.capture].into_iter().chain(&request.continuations) {
        let (ending, frames) = read_file(path, &mut analyser, each, &mut warnings)?;
        let whole = show::counted(frames, "whole packet");
        let file = if request.continuations.is_empty() {
            "the file".into()
        } else {
            path.to_string_lossy()
        };
        match ending {
            Ending::CutShort { offset } => warnings
                .push(format!("{file} is cut short at byte {offset}; its {whole} are accounted")),
            Ending::Damaged { offset, reason } => {
                let message = format!(
                    "{}: damaged at byte {offset} ({reason}); only the {whole} before it are accounted; pcapfix may recover more",
                    path.display()
                );
                warnings.push(damage.insert(message).clone());
            }
            Ending::Complete if frames == 0 => {
                warnings.push("the capture holds no packets; check its filter and interface".into())
            }
            Ending::Complete => {}
            Ending::Stopped => {
                flow = ControlFlow::Break(());
                break;
            }
        }
    }
    let summary = analyser.end_all(|ended| {
        if flow.is_continue() {
            flow = each(ended);
        }
    });
    Ok(Analysis { summary, energy: None, floor_w: None, pictures: Vec::new(), warnings, damage })
}

/// Returns how the file ended, and how many frames it had.
fn read_file(
    path: &Path,
    analyser: &mut Analyser,
    each: &mut dyn FnMut(Ended) -> ControlFlow<()>,
    warnings: &mut Vec<String>,
) -> Result<(Ending, u64), Error> {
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
    let (mut frames, mut has_late_keys) = (0, false);
    let ending = wiretoll_capture::read(Counted(open(path)?), |item| {
        match item {
            Item::Frame(frame) => {
                frames += 1;
                analyser.frame(&frame);
            }
            Item::KeyLog(_) if is_searched => {}
            Item::KeyLog(text) => {
                has_late_keys |= frames > 0;
                analyser.key_log(text);
            }
        }
        if analyser.has_ended() {
            analyser.take_ended().try_for_each(&mut *each)
        } else {
            ControlFlow::Continue(())
        }
    });
    if has_late_keys {
        warnings.push("some embedded secrets stand after packets, which they could not open; extract them with editcap and pass --keylog".into());
    }
    Ok((ending.map_err(|error| Error::in_file(path, error))?, frames))
}

/// Orders rotated files by their first packets, since a ring of them reuses its names.
pub fn sort_by_start(files: &mut [PathBuf]) {
    files.sort_by_cached_key(|path| {
        let mut start = None;
        let first = |item: Item| {
            let Item::Frame(frame) = item else { return ControlFlow::Continue(()) };
            start = frame.time;
            ControlFlow::Break(())
        };
        File::open(path)
            .ok()
            .filter(|_| path.is_file())
            .map(|file| wiretoll_capture::read(file, first));
        start
    });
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
