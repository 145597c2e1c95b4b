//! `compare`, `advise` and `import`.

use std::path::Path;

use serde_json::json;
use wiretoll_energy::Profile;
use wiretoll_engine::{Error, Request};
use wiretoll_report::advice::ranking::{Ranking, Wishes};
use wiretoll_report::advice::{Advice, Evidence};
use wiretoll_report::compare::{Comparison, Verdict};
use wiretoll_report::study::Summary;
use wiretoll_study::{Results, Study};
use wiretoll_units::show;

use super::power::trace_settings;
use crate::arguments::{Advise, Compare, Import};
use crate::output::{Failure, Outcome, print, print_json, save, tell, warn};

pub fn device(name: &Option<String>) -> Result<Option<Profile>, Error> {
    name.as_deref().map(Profile::load).transpose().map_err(Error::input)
}

pub fn compare(arguments: &Compare) -> Outcome {
    let request = Request {
        device: device(&arguments.device)?,
        ..super::analyze::request(Path::new(""), &arguments.capture)?
    };
    let mut warnings = Vec::new();
    let [old, new] = wiretoll_engine::comparable(
        [&arguments.old, &arguments.new],
        &request,
        &trace_settings(&arguments.trace),
        &mut warnings,
    )?;
    let summaries = [&old, &new].map(|results| Summary::new(&results.trials));
    let mut comparison =
        Comparison::new([(&old, &summaries[0]), (&new, &summaries[1])], &arguments.budget)
            .map_err(Error::Input)?;
    comparison.warnings.extend(warnings);
    let mut page =
        comparison.page(&arguments.old.to_string_lossy(), &arguments.new.to_string_lossy());
    let text = page.to_text();
    page.warnings(&comparison.warnings);
    let file = arguments.markdown.as_ref().filter(|path| *path != Path::new("-"));
    file.map(|path| save(path, page.to_markdown())).transpose()?;
    let shown = match (arguments.json, &arguments.markdown) {
        (true, _) => print_json(&comparison.to_json()),
        (_, Some(_)) if file.is_none() => print(&page.to_markdown()),
        _ => print(&text),
    };
    warn(&comparison.warnings);
    // A closed pipe must not hide the verdict.
    match (comparison.count(Verdict::Fail), comparison.count(Verdict::Inconclusive)) {
        (failed @ 1.., _) => {
            Err(Failure::Check(format!("{} over budget", show::counted(failed, "check"))))
        }
        (_, open @ 1..) if arguments.fail_inconclusive => Err(Failure::Check(format!(
            "{} inconclusive; raise repeats",
            show::counted(open, "check")
        ))),
        _ => shown,
    }
}

pub fn import(arguments: &Import) -> Outcome {
    let request = Request { device: device(&arguments.device)?, ..Request::default() };
    wiretoll_engine::import(
        &arguments.list,
        &arguments.output,
        &request,
        &trace_settings(&arguments.trace),
    )?;
    super::report::publish(&Results::read(&arguments.output).map_err(Error::input)?, arguments.json)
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
        std::fs::create_dir_all(folder).map_err(|error| {
            Error::in_file(folder, format!("{error}; give a folder that you may write to"))
        })?;
        for (finding, study) in
            advice.findings.iter().filter_map(|finding| Some((finding, finding.study.as_ref()?)))
        {
            let file = folder.join(finding.file_stem() + ".toml");
            save(&file, study)?;
            tell(&format!("To check {}: wiretoll run {}", finding.file_stem(), file.display()));
        }
    }
    if arguments.json {
        print_json(&json!(advice))
    } else {
        print(&advice.page(&path.to_string_lossy()).to_text())
    }?;
    warn(&advice.warnings);
    Ok(())
}

fn rank(arguments: &Advise, device: Option<Profile>) -> Outcome {
    let mut results = Results::read(&arguments.input).map_err(Error::input)?;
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
    let device = device
        .as_ref()
        .map(|profile| (profile, extremes.first_chunk::<2>().map(<[_; 2]>::each_ref)));
    let wishes = Wishes {
        goal: arguments.goal,
        needs: &arguments.require,
        every_s: arguments.every,
        device,
    };
    let ranking = Ranking::of(&Summary::new(&results.trials), &wishes)
        .map_err(|why| Error::in_file(&results.path, why))?;
    if arguments.json {
        print_json(&json!(ranking))
    } else {
        print(&ranking.page(&results.name).to_text())
    }?;
    warn(&ranking.warnings);
    Ok(())
}
