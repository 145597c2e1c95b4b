//! `compare`.

use std::path::{Path, PathBuf};

use wiretoll_decide::compare::{Comparison, Per, Verdict};
use wiretoll_decide::study::Summary;
use wiretoll_engine::{Error, Request};
use wiretoll_files::{Kind, Outputs};
use wiretoll_study::Results;
use wiretoll_units::show;

use crate::arguments::{self, Compare};
use crate::failure::{Failure, Outcome};
use crate::output::{print, print_json, warn};
use crate::requests;

pub fn run(arguments: &Compare) -> Outcome {
    let mut request = requests::capture(Path::new(""), &arguments.capture)?;
    let repricing = requests::repricing(arguments.device.as_deref(), &arguments.set)?;
    if !arguments.old.is_dir() && !arguments.new.is_dir() {
        request.device = requests::profile(&arguments.device, &arguments.set)?;
    }
    let outputs = Outputs::sparing(inputs(arguments, &request));
    let markdown_file = arguments.markdown.as_ref().filter(|path| *path != Path::new("-"));
    if let Some(path) = markdown_file {
        outputs.check(path, Kind::Markdown)?;
    }

    let paths = [arguments.old.as_path(), &arguments.new];
    let power = requests::trace_settings(&arguments.trace);
    let sides = wiretoll_engine::comparable(paths, &request, &power, &repricing)?;
    let summaries = sides.each_ref().map(|side| Summary::new(&side.results.trials));
    let per = match arguments.per {
        arguments::Per::Recording => Per::Recording,
        arguments::Per::Connection => Per::Connection,
    };
    let mut comparison =
        Comparison::new(&sides, &summaries, &arguments.budget, per).map_err(Error::Input)?;
    for side in &sides {
        comparison.warnings.extend_from_slice(&side.results.warnings);
    }

    let mut page = wiretoll_report::compare::page(
        &comparison,
        &paths[0].to_string_lossy(),
        &paths[1].to_string_lossy(),
    );
    let text = page.to_text();
    page.warnings(&comparison.warnings);
    if let Some(path) = markdown_file {
        outputs.write(path, Kind::Markdown, page.to_markdown().as_bytes())?;
    }
    let shown = if arguments.json {
        print_json(&wiretoll_report::compare::json(&comparison))
    } else if arguments.markdown.is_some() && markdown_file.is_none() {
        print(&page.to_markdown())
    } else {
        print(&text)
    };
    warn(&comparison.warnings);
    // A closed pipe must not hide the verdict.
    gate(&comparison, arguments)?;
    shown
}

fn inputs(arguments: &Compare, request: &Request) -> Vec<PathBuf> {
    let mut inputs: Vec<PathBuf> = request.files().into_iter().map(Into::into).collect();
    inputs.extend(requests::profile_files(&arguments.device));
    for side in [&arguments.old, &arguments.new] {
        inputs.push(side.clone());
        inputs.extend(Results::files_in(side));
    }
    inputs
}

/// Without a budget, `compare` only describes.
fn gate(comparison: &Comparison, arguments: &Compare) -> Outcome {
    if arguments.budget.is_empty() {
        return Ok(());
    }
    let mut reasons: Vec<String> = comparison
        .faults
        .iter()
        .map(|fault| format!("{}: {}", fault.case, fault.message))
        .collect();
    let failed = comparison.count(Verdict::Fail);
    let open = comparison.count(Verdict::Inconclusive);
    if failed > 0 {
        reasons.insert(0, format!("{} over budget", show::counted(failed, "check")));
    } else if open > 0 && arguments.fail_inconclusive {
        reasons.push(format!("{} inconclusive; raise repeats", show::counted(open, "check")));
    }
    if reasons.is_empty() { Ok(()) } else { Err(Failure::Check(reasons.join("; "))) }
}
