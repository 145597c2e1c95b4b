//! `analyze` on several captures at once, with one table in the order of the files.

use std::io::{self, BufWriter, Read, Seek, Write};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use serde_json::json;
use tempfile::SpooledTempFile;
use wiretoll_engine::{Analysis, Error, Request};
use wiretoll_files::parallel::in_order;
use wiretoll_report::capture::{FileTotals, Form, Listing};
use wiretoll_units::show;

use super::analyze::{JSON_OPENING, totals};
use crate::output::{Outcome, print, tell};

/// A file's rows wait for their turn in memory up to this size, and then on disk.
const SPOOL_BYTES: usize = 4 << 20;

/// A folder stands for the captures in it and below it, by their names or their first bytes.
pub fn files(given: &[PathBuf]) -> Result<Vec<PathBuf>, Error> {
    let is_capture = |path: &PathBuf| {
        let (name, mut start) =
            (path.file_name().unwrap_or_default().to_string_lossy().to_lowercase(), [0; 4]);
        let has_magic =
            std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
                && matches!(
                    start,
                    [0x0a, 0x0d, 0x0d, 0x0a]
                        | [0xa1, 0xb2, ..]
                        | [_, _, 0xb2, 0xa1]
                        | [b'b', b't', b's', b'n']
                );
        !name.starts_with('.')
            && (has_magic
                || name.split('.').skip(1).any(|part| part.starts_with("pcap") || part == "cap")
                    && !name.ends_with("log"))
    };
    let mut files = Vec::new();
    for path in given {
        let inside = walkdir::WalkDir::new(path)
            .follow_links(true)
            .sort_by_file_name()
            .into_iter()
            .flatten()
            .filter(|entry| entry.file_type().is_file());
        let found = if path.is_dir() {
            inside.map(walkdir::DirEntry::into_path).filter(is_capture).collect()
        } else {
            vec![path.clone()]
        };
        if found.is_empty() {
            return Err(Error::in_file(path, "it holds no captures; check the path"));
        }
        files.extend(found);
    }
    Ok(files)
}

struct Done {
    rows: SpooledTempFile,
    totals: FileTotals,
    analysis: Result<Analysis, Error>,
}

fn analyse(file: &Path, request: &Request, form: Option<Form>) -> Done {
    let (mut rows, mut totals, mut written) =
        (tempfile::spooled_tempfile(SPOOL_BYTES), FileTotals::new(file), Ok(()));
    let mut listing = form.map(|form| Listing::new(form, Some(&file.to_string_lossy())));
    let analysis = wiretoll_engine::analyse(
        &Request { capture: file.into(), ..request.clone() },
        |connection| {
            totals.add(&connection);
            written = listing
                .as_mut()
                .map_or(Ok(()), |listing| rows.write_all(listing.next(&connection.into())));
            if written.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        },
    );
    let analysis = written
        .map_err(|error| {
            Error::in_file(file, format!("{error}; free some space for temporary files"))
        })
        .and(analysis);
    Done { rows, totals, analysis }
}

pub fn run(files: &[PathBuf], request: &Request, form: Option<Form>, threads: usize) -> Outcome {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    out.write_all(
        &form
            .map(|form| if form == Form::Json { JSON_OPENING.into() } else { form.header(true) })
            .unwrap_or_default(),
    )?;
    let (mut described, mut all_totals, mut has_rows, mut bad) = (Vec::new(), Vec::new(), false, 0);
    in_order(
        files,
        threads,
        |file| (file, analyse(file, request, form)),
        |(file, Done { mut rows, totals: mut sums, analysis })| -> Outcome {
            if rows.stream_position()? > 0
                && std::mem::replace(&mut has_rows, true)
                && form == Some(Form::Json)
            {
                out.write_all(b",")?;
            }
            rows.rewind().and_then(|()| io::copy(&mut rows, &mut out))?;
            let problem = analysis
                .as_ref()
                .map_or_else(|error| Some(error.to_string()), |analysis| analysis.damage.clone());
            let doubts = analysis
                .iter()
                .flat_map(|analysis| &analysis.warnings)
                .filter(|warning| Some(*warning) != problem.as_ref());
            doubts.for_each(|warning| tell(&format!("warning: {}: {warning}", file.display())));
            problem.iter().for_each(|problem| tell(&format!("error: {problem}")));
            (bad, sums.is_bad) = (bad + u64::from(problem.is_some()), problem.is_some());
            let mut entry = analysis.as_ref().map_or(json!({}), totals);
            (entry["file"], entry["error"]) = (json!(file.to_string_lossy()), json!(problem));
            described.extend((form == Some(Form::Json)).then_some(entry));
            all_totals.extend(form.is_none().then_some(sums));
            Ok(())
        },
    )?;
    match form {
        Some(Form::Json) => writeln!(out, r#"],"files":{}}}"#, json!(described))?,
        None => print(&FileTotals::page(&all_totals).to_text())?,
        _ => {}
    }
    out.flush()?;
    if bad > 0 {
        Err(Error::input(format!(
            "{bad} of {} could not be read whole",
            show::counted(files.len() as u64, "file")
        ))
        .into())
    } else {
        Ok(())
    }
}
