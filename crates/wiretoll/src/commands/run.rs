//! `run`.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use indicatif::{ProgressBar, ProgressStyle};
use serde_json::json;
use wiretoll_engine::{Error, Lab, Progress, RunEnd};
use wiretoll_report::{Cell, Page, Table};
use wiretoll_study::{Folder, Results, Status, Study};
use wiretoll_units::{printable, show};

use crate::arguments::Run;
use crate::output::{Failure, Outcome, print, print_json, tell, warn};

static STOP: AtomicBool = AtomicBool::new(false);

/// Set by Ctrl-C from here on. Without the handler that still loses nothing, and only ends less politely.
pub fn stop_flag() -> &'static AtomicBool {
    ctrlc::set_handler(|| STOP.store(true, Ordering::Relaxed)).ok();
    &STOP
}

pub fn lab() -> Result<Lab, Error> {
    std::env::current_exe().map(Lab::new).map_err(|error| {
        Error::Lacking(format!("wiretoll cannot find its own executable ({error}); mount /proc"))
    })
}

pub fn run(arguments: &Run) -> Outcome {
    let study = Study::load(&arguments.study, &arguments.set).map_err(Error::input)?;
    warn(&study.warnings);
    let mut lab = lab()?;
    let obstacles = wiretoll_engine::unsupported(&study, &mut lab);
    let mut warnings: Vec<_> = study
        .variants
        .iter()
        .zip(&obstacles)
        .filter_map(|(variant, why)| {
            Some(format!("{} is unsupported: {}", variant.case, why.as_ref()?))
        })
        .collect();
    warnings.dedup();
    warn(&warnings);
    if arguments.dry_run {
        return dry_run(&study, &obstacles, arguments.json);
    }
    let folder = match &arguments.output {
        Some(path) => Folder::open(path, &study),
        None => Folder::under(Path::new("results"), &study, arguments.retry_failed),
    };
    let mut folder = folder.map_err(Error::input)?;
    warn(&folder.warnings);
    let end = with_progress(&study, &mut folder, &mut lab, arguments.retry_failed)?;
    drop(lab);
    folder.drop_superseded_lines().map_err(Error::input)?;

    let mut results = Results::read(&folder.path).map_err(Error::input)?;
    warn(&results.warnings);
    results.warnings.extend_from_slice(&study.warnings);
    let count =
        |status| results.trials.iter().filter(|trial| trial.status == status).count() as u64;
    if end == RunEnd::Interrupted {
        let kept = show::counted(results.trials.len() as u64, "finished trial");
        return Err(Failure::Interrupted(format!(
            "interrupted; {} keeps {kept}, and the same command resumes",
            folder.path.display()
        )));
    }
    if let RunEnd::Stranded(reason) = end {
        return Err(Failure::Check(format!(
            "{reason}; {} keeps its finished trials, and the same command resumes",
            folder.path.display()
        )));
    }
    if count(Status::Unsupported) == results.trials.len() as u64 {
        return Err(Error::Lacking(
            "nothing in this study can run on this machine; the warnings above say what is missing"
                .into(),
        )
        .into());
    }
    super::report::save(&results, &folder.outputs)?;
    match (super::report::show(&results, arguments.json), count(Status::Failed)) {
        (Ok(()) | Err(Failure::ClosedPipe), failed @ 1..) => Err(Failure::Check(format!(
            "{} failed; each reason is in {}, and --retry-failed runs them again",
            show::counted(failed, "trial"),
            folder.path.join("trials.jsonl").display()
        ))),
        (published, _) => published,
    }
}

fn with_progress(
    study: &Study,
    folder: &mut Folder,
    lab: &mut Lab,
    retries: bool,
) -> Result<RunEnd, Error> {
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} trials, {eta} left  {wide_msg}")
        .unwrap_or(ProgressStyle::default_bar());
    let bar = ProgressBar::no_length().with_style(style);
    let path = folder.path.clone();
    let end =
        wiretoll_engine::run(study, folder, lab, retries, stop_flag(), |progress| match progress {
            Progress::Began { total, done } => {
                let resumed =
                    if done > 0 { format!(", of which {done} are done") } else { String::new() };
                tell(&format!(
                    "{} into {}{resumed}",
                    show::counted(total as u64, "trial"),
                    path.display()
                ));
                bar.set_length(total as u64);
                bar.set_position(done as u64);
                bar.reset_eta();
            }
            Progress::Note(note) => bar.suspend(|| tell(&note)),
            Progress::Starting(case) => bar.set_message(printable(case)),
            Progress::Ended(trial) => {
                if trial.status == Status::Failed {
                    bar.suspend(|| {
                        tell(&format!(
                            "warning: a trial of {} failed: {}",
                            trial.case,
                            trial.reason.as_deref().unwrap_or("")
                        ))
                    });
                }
                bar.inc(1);
            }
        });
    bar.finish_and_clear();
    end
}

fn dry_run(study: &Study, obstacles: &[Option<String>], as_json: bool) -> Outcome {
    let trials = study.order().len();
    if as_json {
        let cases = study.variants.iter().zip(obstacles).map(|(variant, why)| {
            json!({ "case": variant.case, "params": variant.params, "unsupported": why })
        });
        return print_json(&json!({
            "schema": 1,
            "study": study.name,
            "trials": trials,
            "cases": cases.collect::<Vec<_>>(),
            "warnings": study.warnings,
        }));
    }
    let shown: Vec<_> = study.variants.iter().map(|variant| variant.params.shown()).collect();
    let is_shared = |pair: &&(String, String)| shown.iter().all(|pairs| pairs.contains(pair));
    let join = |pairs: Vec<&(String, String)>| {
        pairs
            .into_iter()
            .map(|(key, value)| format!("{key}={value}"))
            .collect::<Vec<_>>()
            .join(", ")
    };
    let shared: Vec<_> = shown.first().into_iter().flatten().filter(is_shared).collect();
    let mut table = Table::new(["case", "its own settings"]);
    for (variant, pairs) in study.variants.iter().zip(&shown) {
        table.row([
            Cell::from(&variant.case),
            join(
                pairs.iter().filter(|pair| !shared.contains(pair) && pair.0 != "timeout").collect(),
            )
            .into(),
        ]);
    }
    let mut page =
        Page::new(format!("{} would run {}", study.name, show::counted(trials as u64, "trial")));
    page.paragraph(format!("In all of them: {}", join(shared)));
    page.table(table);
    print(&page.to_text())
}
