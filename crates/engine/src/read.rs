//! Feeds a capture's files to the analyser, and hands on each flow as it ends.

use std::fs::File;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use wiretoll_capture::{Ending, Item, Nanos};
use wiretoll_files::progress::Counted;
use wiretoll_phases::{Analyser, Ended, Options};
use wiretoll_units::show;

use crate::error::Error;
use crate::input::{Input, Source};
use crate::request::{Analysis, Request};

/// A file up to this size is first searched for secrets that stand after the packets they open.
const SEARCHED_FOR_KEYS: u64 = 64 << 20;
/// A smaller file is not worth a thread.
const READ_AHEAD_FROM: u64 = 1 << 20;

type EachFlow<'a> = dyn FnMut(Ended) -> ControlFlow<()> + 'a;

struct FileRead {
    ending: Ending,
    frames: u64,
    has_late_keys: bool,
}

pub(crate) fn read(
    input: &Input,
    options: Options,
    each: &mut EachFlow,
) -> Result<Analysis, Error> {
    let mut analysis = Analysis { warnings: input.warnings.clone(), ..Analysis::default() };
    let mut analyser = Analyser::new(options, input.keys.clone());
    let mut is_wanted = true;
    for source in &input.files {
        let file = read_file(source, input.request.threads > 1, &mut analyser, each)?;
        note_faults(&mut analysis, input.request, source.path, &file);
        if file.ending == Ending::Stopped {
            is_wanted = false;
            break;
        }
    }
    analysis.summary = analyser.end_all(|ended| {
        if is_wanted {
            is_wanted = each(ended).is_continue();
        }
    });
    Ok(analysis)
}

fn read_file(
    source: &Source,
    has_spare_core: bool,
    analyser: &mut Analyser,
    each: &mut EachFlow,
) -> Result<FileRead, Error> {
    let is_searched = source.size().is_some_and(|size| size <= SEARCHED_FOR_KEYS);
    if is_searched {
        search_for_keys(source, analyser)?;
    }
    let mut frames = 0;
    let mut has_late_keys = false;
    let visit = |item: Item| {
        match item {
            Item::Frame(ref frame) => {
                frames += 1;
                analyser.frame(frame);
            }
            Item::KeyLog(_) if is_searched => {}
            Item::KeyLog(text) => {
                has_late_keys |= frames > 0;
                analyser.key_log(text);
            }
        }
        if analyser.has_ended() {
            for ended in analyser.take_ended() {
                each(ended)?;
            }
        }
        ControlFlow::Continue(())
    };
    let file = Counted(source.open()?);
    let ending = if has_spare_core && source.size().is_some_and(|size| size > READ_AHEAD_FROM) {
        wiretoll_capture::read_ahead(file, visit)
    } else {
        wiretoll_capture::read(file, visit)
    };
    let ending = ending.map_err(|error| Error::in_file(source.path, error))?;
    Ok(FileRead { ending, frames, has_late_keys })
}

fn search_for_keys(source: &Source, analyser: &mut Analyser) -> Result<(), Error> {
    // A fault in the file shows again in the real pass.
    let _ = wiretoll_capture::read(source.open()?, |item| {
        if let Item::KeyLog(text) = item {
            analyser.key_log(text);
        }
        ControlFlow::Continue(())
    });
    Ok(())
}

fn note_faults(analysis: &mut Analysis, request: &Request, path: &Path, file: &FileRead) {
    let warnings = &mut analysis.warnings;
    if file.has_late_keys {
        warnings.push(
            "some embedded secrets stand after packets, which they could not open; extract them \
             with editcap and pass --keylog"
                .into(),
        );
    }
    let whole = show::counted(file.frames, "whole packet");
    match &file.ending {
        Ending::CutShort { offset } => {
            let is_the_only_file = request.continuations.is_empty();
            let name = if is_the_only_file { "the file".into() } else { path.to_string_lossy() };
            warnings
                .push(format!("{name} is cut short at byte {offset}; its {whole} are accounted"));
        }
        Ending::Damaged { offset, reason } => {
            let damage = format!(
                "{}: damaged at byte {offset} ({reason}); only the {whole} before it are \
                 accounted; pcapfix may recover more",
                path.display()
            );
            warnings.push(damage.clone());
            analysis.damage = Some(damage);
        }
        Ending::Complete if file.frames == 0 => {
            warnings.push("the capture holds no packets; check its filter and interface".into());
        }
        Ending::Complete | Ending::Stopped => {}
    }
}

/// Orders rotated files by their first packets, since a ring of them reuses its names.
pub fn sort_by_start(files: &mut [PathBuf]) {
    files.sort_by_cached_key(|path| first_time(path));
}

fn first_time(path: &Path) -> Option<Nanos> {
    // A pipe can be read only once.
    if !path.is_file() {
        return None;
    }
    let mut time = None;
    let read = wiretoll_capture::read(File::open(path).ok()?, |item| {
        let Item::Frame(frame) = item else { return ControlFlow::Continue(()) };
        time = frame.time;
        ControlFlow::Break(())
    });
    read.ok().and(time)
}
