//! `analyze` on several captures at once, with one table in the order of the files.

use std::io::{self, Seek, Write};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tempfile::SpooledTempFile;
use wiretoll_engine::{Analysis, Error, Request};
use wiretoll_files::parallel::in_order;
use wiretoll_report::capture::{FileTotals, Form};
use wiretoll_units::show;

use super::json::{opening, totals};
use crate::failure::{Failure, Outcome};
use crate::output::{buffered, print, tell};

/// A file's rows wait for their turn in memory up to this size, and then on disk.
const SPOOL_BYTES: usize = 4 << 20;

/// One file, analysed.
struct Done<'a> {
    file: &'a Path,
    rows: SpooledTempFile,
    totals: FileTotals,
    analysis: Result<Analysis, Error>,
}

/// Takes the files in their order.
struct Collector<W> {
    out: W,
    form: Option<Form>,
    has_rows: bool,
    bad_files: u64,
    /// For the JSON.
    described: Vec<Value>,
    /// For the text.
    totals: Vec<FileTotals>,
}

pub fn run(files: &[PathBuf], request: &Request, form: Option<Form>, threads: usize) -> Outcome {
    let mut all = Collector {
        out: buffered()?,
        form,
        has_rows: false,
        bad_files: 0,
        described: Vec::new(),
        totals: Vec::new(),
    };
    if let Some(form) = form {
        all.out.write_all(&opening(form, true))?;
    }
    in_order(files, threads, |file| analyse(file, request, form), |done| all.add(done))?;
    match form {
        Some(Form::Json) => writeln!(all.out, r#"],"files":{}}}"#, json!(all.described))?,
        Some(_) => {}
        None => print(&FileTotals::page(&all.totals).to_text())?,
    }
    all.out.flush()?;
    if all.bad_files > 0 {
        let files = show::counted(files.len() as u64, "file");
        return Err(Failure::input(format!(
            "{} of {files} could not be read whole",
            all.bad_files
        )));
    }
    Ok(())
}

fn analyse<'a>(file: &'a Path, request: &Request, form: Option<Form>) -> Done<'a> {
    let mut rows = tempfile::spooled_tempfile(SPOOL_BYTES);
    let mut totals = FileTotals::new(file);
    let name = file.to_string_lossy();
    let mut text = Vec::new();
    let mut written = Ok(());
    let request = Request { capture: file.into(), ..request.clone() };
    let mut analysis = wiretoll_engine::analyse(&request, |connection| {
        totals.add(&connection);
        if let Some(form) = form {
            let is_first = text.is_empty();
            text.clear();
            form.write(&mut text, Some(&name), &connection.into());
            written = rows.write_all(if is_first { form.as_first(&text) } else { &text });
        }
        if written.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    if let Err(error) = written {
        analysis =
            Err(Error::in_file(file, format!("{error}; free some space for temporary files")));
    }
    Done { file, rows, totals, analysis }
}

impl<W: Write> Collector<W> {
    fn add(&mut self, mut done: Done) -> io::Result<()> {
        self.print_rows(&mut done.rows)?;
        let problem = tell_faults(done.file, &done.analysis);
        if problem.is_some() {
            self.bad_files += 1;
            done.totals.is_bad = true;
        }
        match self.form {
            Some(Form::Json) => {
                let mut entry = done.analysis.as_ref().map_or(json!({}), totals);
                entry["file"] = json!(done.file.to_string_lossy());
                entry["error"] = json!(problem);
                self.described.push(entry);
            }
            Some(_) => {}
            None => self.totals.push(done.totals),
        }
        Ok(())
    }

    fn print_rows(&mut self, rows: &mut SpooledTempFile) -> io::Result<()> {
        if rows.stream_position()? == 0 {
            return Ok(());
        }
        if self.has_rows && self.form == Some(Form::Json) {
            self.out.write_all(b",")?;
        }
        self.has_rows = true;
        rows.rewind()?;
        io::copy(rows, &mut self.out)?;
        Ok(())
    }
}

/// Returns why the file could not be read whole.
fn tell_faults(file: &Path, analysis: &Result<Analysis, Error>) -> Option<String> {
    let problem = match analysis {
        Ok(analysis) => {
            for warning in &analysis.warnings {
                if Some(warning) != analysis.damage.as_ref() {
                    tell(&format!("warning: {}: {warning}", file.display()));
                }
            }
            analysis.damage.clone()?
        }
        Err(error) => error.to_string(),
    };
    tell(&format!("error: {problem}"));
    Some(problem)
}
