//! `advise`.

use std::path::Path;

use serde_json::json;
use wiretoll_decide::advice::{Advice, Board, Evidence, Ranking, Wishes};
use wiretoll_decide::study::Summary;
use wiretoll_device::BUILT_IN;
use wiretoll_engine::{Error, Request, lend_ranges, profiles_of, reprice};
use wiretoll_files::{Kind, OutputError, Outputs};
use wiretoll_study::{PlanAnswer, Results};
use wiretoll_units::shell_word;

use crate::arguments::Advise;
use crate::failure::{Failure, Outcome};
use crate::output::{Progress, print, print_json, tell, warn};
use crate::requests;

pub fn run(arguments: &Advise) -> Outcome {
    if PlanAnswer::is_in(&arguments.input) {
        let folder = shell_word(&arguments.input.to_string_lossy());
        let remedy = format!(
            "this is a plan's folder, whose options are ranked already; `wiretoll report \
             {folder}` shows them. For other needs, change the plan's require and run it again"
        );
        return Err(Error::in_file(&arguments.input, remedy).into());
    }
    if arguments.input.is_dir() { rank(arguments) } else { advise(arguments) }
}

fn advise(arguments: &Advise) -> Outcome {
    if arguments.goal.is_some() || !arguments.require.is_empty() {
        return Err(Failure::input(
            "--goal and --require rank a result folder's cases; leave them out for a capture",
        ));
    }
    let path = &arguments.input;
    let set = requests::settings_beside(&arguments.device, &arguments.set, &arguments.meter);
    let fitted = requests::device(&arguments.device, &set)?;
    let request = Request {
        device: fitted.as_ref().map(|fitted| fitted.profile.clone()),
        power: requests::power(&arguments.meter),
        ..requests::capture(path, &arguments.capture)?
    };
    let _progress = Progress::over([path].into_iter().chain(&arguments.meter.power));
    let (connections, analysis) = wiretoll_engine::priced(&request)?;
    analysis.check_whole()?;
    let evidence = Evidence::new(
        &connections,
        &analysis.summary,
        analysis.energy.as_ref(),
        analysis.device.as_ref().or(request.device.as_ref()),
    );
    let mut board = None;
    if let (Some(typed), Some(fitted)) = (&arguments.device, fitted) {
        let mut settings = fitted.settings;
        // A study runs on the network that a modem's trace shows.
        if let Some(traced) = &analysis.device {
            for (key, value) in traced.conditions().stated.as_typed() {
                settings = settings.with(key, &value);
            }
        }
        board = Some(Board { name: name_from_anywhere(typed), settings });
    }
    let advice = Advice::on(evidence, arguments.every, board.as_ref(), analysis.warnings);
    if let Some(folder) = &arguments.studies {
        save_studies(&advice, folder, &requests::outputs(&request, &arguments.device))?;
    }
    if arguments.json {
        print_json(&json!(advice))?;
    } else {
        print(&wiretoll_report::advice::page(&advice, &path.to_string_lossy()).to_text())?;
    }
    warn(&advice.warnings);
    Ok(())
}

/// A study looks for a profile's file from its own folder, which may be another.
fn name_from_anywhere(typed: &str) -> String {
    if BUILT_IN.iter().any(|(name, _)| *name == typed) {
        return typed.into();
    }
    std::path::absolute(typed).map_or(typed.into(), |path| path.to_string_lossy().into())
}

fn save_studies(advice: &Advice, folder: &Path, outputs: &Outputs) -> Outcome {
    std::fs::create_dir_all(folder).map_err(OutputError::at(folder))?;
    for finding in advice.findings.iter().chain(&advice.offers) {
        let Some(study) = &finding.study else { continue };
        let file = folder.join(finding.file_stem() + ".toml");
        outputs.write(&file, Kind::Study, study.as_bytes())?;
        let mut name = file.to_string_lossy().into_owned();
        if name.starts_with('-') {
            name.insert_str(0, "./");
        }
        tell(&format!("To check {}: wiretoll run {}", finding.file_stem(), shell_word(&name)));
    }
    Ok(())
}

fn rank(arguments: &Advise) -> Outcome {
    let set = requests::with_battery(&arguments.set, arguments.meter.trace.battery);
    let repricing = requests::repricing(arguments.device.as_deref(), &set)?;
    let mut results = Results::read(&arguments.input).map_err(Error::input)?;
    warn(&results.warnings);
    if !repricing.changes_nothing() {
        let repriced = reprice(&results, &repricing)?;
        warn(&repriced.warnings);
        results.trials = repriced.trials;
    }
    let profiles = profiles_of(&results);
    if arguments.every.is_some() {
        lend_ranges(&mut results, &profiles)?;
    }
    let wishes = Wishes {
        goal: arguments.goal,
        needs: &arguments.require,
        every_s: arguments.every,
        profiles: &profiles,
    };
    let ranking = Ranking::of(&Summary::new(&results.trials), &wishes)
        .map_err(|why| Error::in_file(&results.path, why))?;
    if arguments.json {
        print_json(&json!(ranking))?;
    } else {
        print(&wiretoll_report::advice::ranking_page(&ranking, &results.name).to_text())?;
    }
    warn(&ranking.warnings);
    Ok(())
}
