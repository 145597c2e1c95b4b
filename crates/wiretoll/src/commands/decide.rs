//! `advise`.

use std::path::Path;

use serde_json::json;
use wiretoll_decide::advice::{Advice, Evidence, Ranking, Wishes};
use wiretoll_decide::study::Summary;
use wiretoll_device::Profile;
use wiretoll_engine::{Error, Request};
use wiretoll_files::{Kind, OutputError, Outputs};
use wiretoll_study::{Results, Study};
use wiretoll_units::shell_word;

use crate::arguments::Advise;
use crate::output::{Outcome, print, print_json, tell, warn};

pub fn device(name: &Option<String>) -> Result<Option<Profile>, Error> {
    name.as_deref().map(Profile::load).transpose().map_err(Error::input)
}

pub fn advise(arguments: &Advise) -> Outcome {
    let (path, device) = (&arguments.input, device(&arguments.device)?);
    if path.is_dir() {
        return rank(arguments, device);
    }
    if arguments.goal.is_some() || !arguments.require.is_empty() {
        return Err(Error::input(
            "--goal and --require rank a result folder's cases; leave them out for a capture",
        )
        .into());
    }
    let request = Request {
        device,
        power: super::power::request(&arguments.meter),
        ..super::analyze::request(path, &arguments.capture)?
    };
    let _progress = crate::output::Progress::over([path].into_iter().chain(&arguments.meter.power));
    let (connections, analysis) = wiretoll_engine::priced(&request)?;
    analysis.damage.map_or(Ok(()), |damage| Err(Error::Input(damage)))?;
    let evidence = Evidence::new(
        &connections,
        &analysis.summary,
        analysis.energy.as_ref(),
        request.device.as_ref(),
    );
    let advice = Advice::on(evidence, arguments.every, analysis.warnings);
    if let Some(folder) = &arguments.studies {
        save_studies(&advice, folder, &super::analyze::outputs_of(&request, &arguments.device))?;
    }
    if arguments.json {
        print_json(&json!(advice))
    } else {
        print(&wiretoll_report::advice::page(&advice, &path.to_string_lossy()).to_text())
    }?;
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
        results.trials = wiretoll_engine::reprice(&results, profile)?;
    }
    let device = device.or_else(|| {
        Study::parse(&results.study_text, "", Path::new(""), &[])
            .ok()?
            .variants
            .swap_remove(0)
            .profile
    });
    let is_modelled = results.trials.iter().any(|trial| trial.basis.contains_key("energy_j"));
    let extremes = device
        .as_ref()
        .filter(|_| arguments.every.is_some() && is_modelled)
        .and_then(Profile::extremes);
    let extremes = extremes
        .iter()
        .flatten()
        .map(|profile| wiretoll_engine::reprice(&results, profile))
        .collect::<Result<Vec<_>, _>>()?;
    let extremes: Vec<_> = extremes.iter().map(|trials| Summary::new(trials)).collect();
    let wishes = Wishes {
        goal: arguments.goal,
        needs: &arguments.require,
        every_s: arguments.every,
        profile: device.as_ref(),
        extremes: extremes.first_chunk().map(<[_; 2]>::each_ref),
    };
    let ranking = Ranking::of(&Summary::new(&results.trials), &wishes)
        .map_err(|why| Error::in_file(&results.path, why))?;
    if arguments.json {
        print_json(&json!(ranking))
    } else {
        print(&wiretoll_report::advice::ranking_page(&ranking, &results.name).to_text())
    }?;
    warn(&ranking.warnings);
    Ok(())
}
