//! `analyze`.

use std::io::{self, BufWriter, Write};
use std::ops::ControlFlow;
use std::path::Path;

use serde_json::{Value, json};
use wiretoll_engine::{Analysis, Error, Request};
use wiretoll_files::{Kind, Outputs};
use wiretoll_phases::{Filter, Options};
use wiretoll_report::capture::{Form, Listing, Overview};

use crate::arguments::{Analyze, CaptureFlags};
use crate::output::{Outcome, Progress, print, warn};

pub const JSON_OPENING: &[u8] = br#"{"schema":1,"connections":["#;

pub fn request(capture: &Path, arguments: &CaptureFlags) -> Result<Request, Error> {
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

/// Writes outputs that spare the request's files and the profile.
pub fn outputs_of(request: &Request, device: &Option<String>) -> Outputs {
    Outputs::sparing(request.files().into_iter().chain(device.as_deref().map(Path::new)))
}

/// What the JSON says of a capture besides its connections.
pub fn totals(analysis: &Analysis) -> Value {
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
    json!({ "capture": capture, "energy": analysis.energy, "warnings": analysis.warnings })
}

pub fn run(arguments: &Analyze) -> Outcome {
    let form = [
        (arguments.json, Form::Json),
        (arguments.jsonl, Form::JsonLines),
        (arguments.csv, Form::Csv),
    ];
    let form = form.into_iter().find_map(|(is_asked, form)| is_asked.then_some(form));
    let mut power = super::power::request(&arguments.meter);
    power.iter_mut().for_each(|power| power.options.threads = arguments.threads);
    if power.is_none() && arguments.meter.trace != Default::default() {
        return Err(Error::input("--voltage, --battery and the other trace flags describe a meter's trace; add --power TRACE").into());
    }
    let mut files = super::many::files(&arguments.captures)?;
    let threads = wiretoll_files::parallel::threads(arguments.threads);
    if let Some(asked) = arguments.threads
        && asked.get() > threads
    {
        warn(&[format!(
            "--threads {asked} is more than the cores can use; going on with {threads}"
        )]);
    }
    let _progress = Progress::over(files.iter().chain(&arguments.meter.power));
    let is_one =
        arguments.rotated || (arguments.captures.len() == 1 && !arguments.captures[0].is_dir());
    if arguments.rotated {
        wiretoll_engine::sort_by_start(&mut files);
    }
    let (device, wants_pictures) =
        (super::decide::device(&arguments.device)?, arguments.report.is_some());
    let request =
        Request { device, power, wants_pictures, ..request(&files[0], &arguments.input)? };
    match is_one {
        true => one(&Request { continuations: files.split_off(1), has_spare_core: threads > 1, ..request }, form, arguments),
        false if wants_pictures || request.power.is_some() || arguments.ladder => {
            Err(Error::input("--power, --report and --ladder take one capture; for the parts of one, add --rotated").into())
        }
        false => super::many::run(&files, &request, form, threads),
    }
}

fn one(request: &Request, form: Option<Form>, arguments: &Analyze) -> Outcome {
    let outputs = outputs_of(request, &arguments.device);
    if let Some(path) = &arguments.report {
        outputs.check(path, Kind::Page)?;
    }
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    // Nothing is printed before the first connection, so that a file which cannot be read leaves no half of a document.
    let open = |form: Form, out: &mut dyn Write| {
        out.write_all(&if form == Form::Json { JSON_OPENING.into() } else { form.header(false) })
    };
    let mut listing = form.map(|form| Listing::new(form, None));
    let mut overview =
        (form.is_none() || arguments.report.is_some()).then(|| Overview::new(arguments.ladder));
    let (mut written, mut found) = (Ok(()), 0);
    let mut analysis = wiretoll_engine::analyse(request, |connection| {
        if let Some(overview) = &mut overview {
            overview.add(&connection);
        }
        if let Some((listing, form)) = listing.as_mut().zip(form) {
            written = if found == 0 { open(form, &mut out) } else { Ok(()) }
                .and_then(|()| out.write_all(listing.next(&connection.into())));
        }
        found += 1;

        if written.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    written?;
    if found == 0 && analysis.summary.is_filtered() {
        analysis.warnings.push("no connection matches --client and the filters; run without them to see what the capture holds".into());
    }
    form.filter(|_| found == 0).map(|form| open(form, &mut out)).transpose()?;
    if form == Some(Form::Json) {
        writeln!(out, "],{}", &totals(&analysis).to_string()[1..])?;
    }
    out.flush()?;
    if let Some(overview) = overview {
        let name = request.capture.file_name().unwrap_or_default().to_string_lossy();
        let mut page =
            overview.page(&name, &analysis.summary, analysis.energy.as_ref(), &analysis.pictures);
        let text = page.to_text();
        if let Some(path) = &arguments.report {
            page.warnings(&analysis.warnings);
            outputs.write(path, Kind::Page, page.to_html().as_bytes())?;
        }
        if form.is_none() {
            print(&text)?;
        }
    }
    analysis.warnings.retain(|warning| Some(warning) != analysis.damage.as_ref());
    warn(&analysis.warnings);
    analysis.damage.map_or(Ok(()), |damage| Err(Error::Input(damage).into()))
}
