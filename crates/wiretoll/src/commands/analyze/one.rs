//! `analyze` on one capture, which may come in several files.

use std::io::{self, Write};
use std::ops::ControlFlow;

use wiretoll_energy::Priced;
use wiretoll_engine::{Analysis, Request};
use wiretoll_files::Kind;
use wiretoll_report::capture::{Form, Overview};

use super::json::{opening, totals};
use crate::arguments::Analyze;
use crate::failure::{Failure, Outcome};
use crate::output::{buffered, print, tell, warn};
use crate::requests;

/// Prints connections as they end. Nothing is printed before the first, so that a file which cannot
/// be read leaves no half of a document.
struct Rows<W> {
    out: W,
    form: Form,
    is_open: bool,
}

impl<W: Write> Rows<W> {
    fn open(&mut self) -> io::Result<()> {
        if !self.is_open {
            self.is_open = true;
            self.out.write_all(&opening(self.form, false))?;
        }
        Ok(())
    }

    fn add(&mut self, text: &[u8]) -> io::Result<()> {
        let text = if self.is_open { text } else { self.form.as_first(text) };
        self.open()?;
        self.out.write_all(text)
    }

    fn close(mut self, analysis: &Analysis) -> io::Result<()> {
        self.open()?;
        if self.form == Form::Json {
            // The totals' fields join the object that the opening began.
            let totals = totals(analysis).to_string();
            writeln!(self.out, "],{}", &totals["{".len()..])?;
        }
        self.out.flush()
    }
}

/// Some connections, as the output needs them.
#[derive(Default)]
struct Batch {
    text: Vec<u8>,
    /// For the page.
    connections: Vec<Priced>,
}

impl Batch {
    /// Room for as many as a batch usually has, so that its text is not moved as it grows.
    const USUAL_BYTES: usize = 192 << 10;

    fn add(&mut self, connection: Priced, form: Option<Form>, needs_page: bool) {
        let Some(form) = form else { return self.connections.push(connection) };
        if needs_page {
            self.connections.push(connection.clone());
        }
        if self.text.is_empty() {
            self.text.reserve(Self::USUAL_BYTES);
        }
        form.write(&mut self.text, None, &connection.into());
    }
}

pub fn run(request: &Request, form: Option<Form>, arguments: &Analyze) -> Outcome {
    let outputs = requests::outputs(request, &arguments.device);
    if let Some(path) = &arguments.report {
        outputs.check(path, Kind::Page)?;
    }
    let mut rows = match form {
        Some(form) => Some(Rows { out: buffered()?, form, is_open: false }),
        None => None,
    };
    let needs_page = form.is_none() || arguments.report.is_some();
    let mut overview = if needs_page { Some(Overview::new(arguments.ladder)) } else { None };

    let mut written = Ok(());
    let mut has_connections = false;
    let add = |batch: &mut Batch, connection| batch.add(connection, form, needs_page);
    let mut analysis = wiretoll_engine::analyse_in_batches(request, add, |batch| {
        has_connections |= !batch.text.is_empty() || !batch.connections.is_empty();
        if let Some(overview) = &mut overview {
            for connection in &batch.connections {
                overview.add(connection);
            }
        }
        if let Some(rows) = &mut rows
            && !batch.text.is_empty()
        {
            written = rows.add(&batch.text);
        }
        if written.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    written?;
    if !has_connections && analysis.summary.is_filtered() {
        analysis.warnings.push(
            "no connection matches --client and the filters; run without them to see what the \
             capture holds"
                .into(),
        );
    }
    if let Some(rows) = rows {
        rows.close(&analysis)?;
    }

    // Rows leave no room for it.
    if matches!(form, Some(Form::Csv | Form::JsonLines))
        && let Some(read_as) = analysis.energy.as_ref().and_then(|energy| energy.read_as.as_ref())
    {
        tell(&read_as.to_string());
    }

    if let Some(overview) = overview {
        let name = request.capture.file_name().unwrap_or_default().to_string_lossy();
        let mut page = overview.page(
            &name,
            &analysis.summary,
            analysis.energy.as_ref(),
            &analysis.pictures,
            &analysis.currents,
        );
        let text = page.to_text();
        if let Some(path) = &arguments.report {
            page.warnings(&analysis.warnings);
            outputs.write(path, Kind::Page, page.to_html().as_bytes())?;
        }
        if form.is_none() {
            print(&text)?;
        }
    }
    // The damage is told last, as the error.
    analysis.warnings.retain(|warning| Some(warning) != analysis.damage.as_ref());
    warn(&analysis.warnings);
    analysis.check_whole().map_err(Failure::from)
}
