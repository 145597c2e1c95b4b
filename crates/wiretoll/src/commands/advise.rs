//! `advise`.

use std::path::Path;

use serde_json::json;
use wiretoll_decide::advice::{Advice, Evidence, Ranking, Wishes};
use wiretoll_decide::study::Summary;
use wiretoll_device::Profile;
use wiretoll_engine::{Error, Request, reprice};
use wiretoll_files::{Kind, OutputError, Outputs};
use wiretoll_study::{Results, Study, Trial};
use wiretoll_units::shell_word;

use crate::arguments::Advise;
use crate::failure::{Failure, Outcome};
use crate::output::{Progress, print, print_json, tell, warn};
use crate::requests;

pub fn run(arguments: &Advise) -> Outcome {
    let device = requests::device(&arguments.device)?;
    if arguments.input.is_dir() { rank(arguments, device) } else { advise(arguments, device) }
}

fn advise(arguments: &Advise, device: Option<Profile>) -> Outcome {
    if arguments.goal.is_some() || !arguments.require.is_empty() {
        return Err(Failure::input(
            "--goal and --require rank a result folder's cases; leave them out for a capture",
        ));
    }
    let path = &arguments.input;
    let request = Request {
        device,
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
        request.device.as_ref(),
    );
    let advice = Advice::on(evidence, arguments.every, analysis.warnings);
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

fn save_studies(advice: &Advice, folder: &Path, outputs: &Outputs) -> Outcome {
    std::fs::create_dir_all(folder).map_err(OutputError::at(folder))?;
    for finding in &advice.findings {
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

fn rank(arguments: &Advise, device: Option<Profile>) -> Outcome {
    let mut results = Results::read(&arguments.input).map_err(Error::input)?;
    warn(&results.warnings);
    if let Some(profile) = &device {
        results.trials = reprice(&results, profile)?;
    }
    let device = device.or_else(|| own_device(&results));
    let extremes = match (&device, arguments.every) {
        (Some(profile), Some(_)) => priced_at_extremes(&results, profile)?,
        _ => None,
    };
    let extremes = extremes.as_ref().map(|both| both.each_ref().map(|trials| Summary::new(trials)));
    let wishes = Wishes {
        goal: arguments.goal,
        needs: &arguments.require,
        every_s: arguments.every,
        profile: device.as_ref(),
        extremes: extremes.as_ref().map(<[_; 2]>::each_ref),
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

/// The profile of the folder's first case.
fn own_device(results: &Results) -> Option<Profile> {
    let study = Study::parse(&results.study_text, "", Path::new(""), &[]).ok()?;
    study.variants.into_iter().next()?.profile
}

/// The trials on the profile at its worst and at its best, if it is the profile that priced them.
fn priced_at_extremes(
    results: &Results,
    profile: &Profile,
) -> Result<Option<[Vec<Trial>; 2]>, Error> {
    let is_modelled = results.trials.iter().any(|trial| trial.basis.contains_key("energy_j"));
    match profile.extremes() {
        Some([worst, best]) if is_modelled => {
            Ok(Some([reprice(results, &worst)?, reprice(results, &best)?]))
        }
        _ => Ok(None),
    }
}
