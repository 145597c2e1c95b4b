//! `analyze`.

use std::io::{self, BufWriter, StdoutLock, Write};
use std::ops::ControlFlow;

use serde_json::json;

use wiretoll_engine::{Analysis, Error, Request};
use wiretoll_phases::{Connection, Filter, Options};
use wiretoll_report::capture::{CsvWriter, Overview};

use crate::arguments::{Analyze, CaptureFlags};
use crate::output::{Outcome, print, save, warn};

type Out = BufWriter<StdoutLock<'static>>;

/// Prints connections as they end. Nothing is printed before the first, so that a file which
/// cannot be read leaves no half of a document behind.
enum Stream {
    Silent,
    Json { out: Out, is_open: bool },
    Csv(Option<Box<CsvWriter<Out>>>),
}

const JSON_OPENING: &[u8] = br#"{"schema":1,"connections":["#;

fn stdout() -> Out {
    BufWriter::with_capacity(1 << 16, io::stdout().lock())
}

impl Stream {
    fn write(&mut self, connection: &Connection) -> io::Result<()> {
        match self {
            Self::Silent => Ok(()),
            Self::Json { out, is_open } => {
                out.write_all(if std::mem::replace(is_open, true) { b"," } else { JSON_OPENING })?;
                Ok(serde_json::to_writer(out, connection)?)
            }
            Self::Csv(Some(csv)) => csv.write(connection),
            Self::Csv(none) => none.insert(Box::new(CsvWriter::new(stdout())?)).write(connection),
        }
    }

    fn finish(self, analysis: &Analysis) -> io::Result<()> {
        match self {
            Self::Silent => Ok(()),
            Self::Csv(csv) => {
                csv.map_or_else(|| CsvWriter::new(stdout()), |csv| Ok(*csv))?.finish()
            }
            Self::Json { mut out, is_open } => {
                let summary = &analysis.summary;
                let other: Vec<_> = summary.other.iter().map(|(what, tally)| json!({ "what": what.to_string(), "packets": tally.frames, "bytes": tally.bytes })).collect();
                let capture = json!({
                    "packets": summary.all.frames,
                    "bytes": summary.all.bytes,
                    "duration_s": summary.duration_s,
                    "other_bytes": summary.other_bytes(),
                    "other": other,
                    "bursts": summary.bursts,
                });
                out.write_all(if is_open { b"" } else { JSON_OPENING })?;
                writeln!(
                    out,
                    r#"],"capture":{capture},"energy":{},"warnings":{}}}"#,
                    json!(analysis.energy),
                    json!(analysis.warnings)
                )?;
                out.flush()
            }
        }
    }
}

pub fn request(capture: &std::path::Path, arguments: &CaptureFlags) -> Result<Request, Error> {
    let nanos = |seconds: Option<f64>| seconds.map(|seconds| (seconds * 1e9).round() as i64);
    if arguments.idle_after.is_some_and(|time| time < 0.0) {
        return Err(Error::input("--idle-after cannot be negative; write it like 500ms"));
    }
    if arguments.from.zip(arguments.until).is_some_and(|(from, until)| from > until) {
        return Err(Error::input("--from is after --until; swap them"));
    }
    let filter = Filter {
        hosts: arguments.host.clone(),
        ports: arguments.port.clone(),
        from: nanos(arguments.from),
        until: nanos(arguments.until),
    };
    Ok(Request {
        capture: capture.into(),
        key_logs: arguments.keylog.clone(),
        esp_keys: arguments.esp_keys.clone(),
        options: Options {
            client: arguments.client.clone(),
            idle_after: nanos(arguments.idle_after),
            timeline: false,
            filter,
        },
        ..Request::default()
    })
}

pub fn run(arguments: &Analyze) -> Outcome {
    let mut stream = match (arguments.json, arguments.csv) {
        (true, _) => Stream::Json { out: stdout(), is_open: false },
        (_, true) => Stream::Csv(None),
        _ => Stream::Silent,
    };
    let is_for_people = matches!(stream, Stream::Silent);
    let mut overview =
        (is_for_people || arguments.report.is_some()).then(|| Overview::new(arguments.ladder));
    let (mut written, mut found) = (Ok(()), 0);
    let device = super::decide::device(&arguments.device)?;
    let power = super::power::request(&arguments.meter);
    if power.is_none() && arguments.meter.trace != Default::default() {
        return Err(Error::input("--voltage, --battery and the other trace flags describe a meter's trace; add --power TRACE").into());
    }
    let request = Request {
        device,
        power,
        wants_pictures: arguments.report.is_some(),
        ..request(&arguments.capture, &arguments.input)?
    };
    let mut analysis = wiretoll_engine::analyse(&request, |connection| {
        (written, found) = (stream.write(&connection), found + 1);
        if let Some(overview) = &mut overview {
            overview.add(connection);
        }
        if written.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    written?;
    if found == 0 && analysis.summary.is_filtered() {
        analysis.warnings.push("no connection matches --client and the filters; run without them to see what the capture holds".into());
    }
    stream.finish(&analysis)?;
    if let Some(overview) = overview {
        let name = request.capture.file_name().unwrap_or_default().to_string_lossy();
        let mut page =
            overview.page(&name, &analysis.summary, analysis.energy.as_ref(), &analysis.pictures);
        let text = page.to_text();
        if let Some(path) = &arguments.report {
            page.warnings(&analysis.warnings);
            save(path, page.to_html())?;
        }
        if is_for_people {
            print(&text)?;
        }
    }
    analysis.warnings.retain(|warning| Some(warning) != analysis.damage.as_ref());
    warn(&analysis.warnings);
    analysis.damage.map_or(Ok(()), |damage| Err(Error::Input(damage).into()))
}
