//! `compare`.

use std::path::{Path, PathBuf};

use wiretoll_decide::compare::{Check, Comparison, Fault, Per, PlanComparison, Verdict};
use wiretoll_decide::study::Summary;
use wiretoll_engine::{Error, Request};
use wiretoll_files::{Kind, Outputs};
use wiretoll_report::Page;
use wiretoll_study::{PlanAnswer, Results};
use wiretoll_units::show;

use crate::arguments::{self, Compare};
use crate::failure::{Failure, Outcome};
use crate::output::{print, print_json, warn};
use crate::requests;

pub fn run(arguments: &Compare) -> Outcome {
    if wiretoll_engine::is_plan(&arguments.old) || wiretoll_engine::is_plan(&arguments.new) {
        return run_on_plans(arguments);
    }
    let mut request = requests::capture(Path::new(""), &arguments.capture)?;
    let set = requests::settings(&arguments.device, &arguments.set, &arguments.trace);
    let repricing = requests::repricing(arguments.device.as_deref(), &set)?;
    if !arguments.old.is_dir() && !arguments.new.is_dir() {
        request.device = requests::profile(&arguments.device, &set)?;
    }
    let outputs = Outputs::sparing(inputs(arguments, &request));
    if let Some(path) = markdown_file(arguments) {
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

    let [old, new] = paths.map(Path::to_string_lossy);
    let page = wiretoll_report::compare::page(&comparison, &old, &new);
    let json = || wiretoll_report::compare::json(&comparison);
    let shown = present(page, json, &comparison.warnings, arguments, &outputs);
    conclude(shown, &comparison.checks, &comparison.faults, arguments)
}

fn run_on_plans(arguments: &Compare) -> Outcome {
    if arguments.device.is_some() || !arguments.set.is_empty() {
        return Err(Failure::input(
            "--device and --set cannot price a plan again; run both plans with `wiretoll plan \
             FILE --set KEY=VALUE`, and compare their folders",
        ));
    }
    let paths = [arguments.old.as_path(), &arguments.new];
    let outputs = Outputs::sparing(paths.map(|folder| folder.join(PlanAnswer::FILE)));
    let [old, new] = wiretoll_engine::comparable_plans(paths)?;
    let comparison = PlanComparison::new(&old, &new, &arguments.budget).map_err(Error::Input)?;

    let [old, new] = paths.map(Path::to_string_lossy);
    let page = wiretoll_report::compare::plans_page(&comparison, &old, &new);
    let json = || wiretoll_report::compare::plans_json(&comparison);
    let shown = present(page, json, &comparison.warnings, arguments, &outputs);
    conclude(shown, &comparison.checks, &comparison.faults, arguments)
}

fn markdown_file(arguments: &Compare) -> Option<&Path> {
    arguments.markdown.as_deref().filter(|path| *path != Path::new("-"))
}

/// Prints the comparison in the form that was asked for, and writes its Markdown.
fn present(
    mut page: Page,
    json: impl FnOnce() -> serde_json::Value,
    warnings: &[String],
    arguments: &Compare,
    outputs: &Outputs,
) -> Outcome {
    let text = page.to_text();
    page.warnings(warnings);
    let markdown_file = markdown_file(arguments);
    if let Some(path) = markdown_file {
        outputs.write(path, Kind::Markdown, page.to_markdown().as_bytes())?;
    }
    let shown = if arguments.json {
        print_json(&json())
    } else if arguments.markdown.is_some() && markdown_file.is_none() {
        print(&page.to_markdown())
    } else {
        print(&text)
    };
    warn(warnings);
    shown
}

/// A closed pipe must not hide the verdict.
fn conclude(shown: Outcome, checks: &[Check], faults: &[Fault], arguments: &Compare) -> Outcome {
    if let Ok(()) | Err(Failure::ClosedPipe) = shown {
        gate(checks, faults, arguments)?;
    }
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
fn gate(checks: &[Check], faults: &[Fault], arguments: &Compare) -> Outcome {
    if arguments.budget.is_empty() {
        return Ok(());
    }
    let mut reasons: Vec<String> =
        faults.iter().map(|fault| format!("{}: {}", fault.case, fault.message)).collect();
    let failed = Verdict::Fail.count_in(checks);
    let open = Verdict::Inconclusive.count_in(checks);
    if failed > 0 {
        reasons.insert(0, format!("{} over budget", show::counted(failed, "check")));
    } else if open > 0 && arguments.fail_inconclusive {
        reasons.push(format!("{} inconclusive; raise repeats", show::counted(open, "check")));
    }
    if reasons.is_empty() { Ok(()) } else { Err(Failure::Check(reasons.join("; "))) }
}
