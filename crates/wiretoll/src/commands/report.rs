//! `report`, and the files and summary with which `run` ends too.

use serde_json::json;
use wiretoll_energy::Profile;
use wiretoll_engine::Error;
use wiretoll_report::study::Summary;
use wiretoll_study::{Folder, Results};

use crate::arguments::Report;
use crate::output::{Failure, Outcome, print, print_json, save, tell, warn};

pub fn run(arguments: &Report) -> Outcome {
    let mut results = Results::read(&arguments.folder).map_err(Error::input)?;
    let mut priced = Vec::new();
    for name in &arguments.device {
        priced.extend(wiretoll_engine::reprice(
            &results,
            &Profile::load(name).map_err(Error::input)?,
        )?);
    }
    if !arguments.device.is_empty() {
        results.trials = priced;
    }
    if results.trials.is_empty() {
        return Err(Error::in_file(
            &results.path,
            "it holds no trials yet; finish it with `wiretoll run`",
        )
        .into());
    }
    if arguments.csv {
        return print(&String::from_utf8_lossy(&Summary::new(&results.trials).to_csv()));
    }
    publish(&results, arguments.json)
}

/// Writes the folder's tables and plots.
pub fn save_report(results: &Results) -> Result<Summary<'_>, Failure> {
    let summary = Summary::new(&results.trials);
    let (page, folder) =
        (summary.full_page(results, wiretoll_engine::pictures(results)), &results.path);
    save(&folder.join("summary.csv"), summary.to_csv())?;
    save(&folder.join("report.html"), page.to_html())?;
    let plots = page.plots().map(|(name, svg)| {
        (format!("plots/{}.svg", wiretoll_study::file_name(name)), svg.as_bytes().to_vec())
    });
    let tables = (1..).zip(page.tables()).flat_map(|(number, (heading, table))| {
        let words: Vec<_> =
            heading.split([':', ',']).next().unwrap_or("").split(' ').take(5).collect();
        let stem = format!(
            "tables/{number:02}-{}",
            wiretoll_study::file_name(&words.join("-").to_lowercase())
        );
        [
            (format!("{stem}.csv"), table.to_csv()),
            (format!("{stem}.md"), table.to_markdown().into()),
        ]
    });
    Folder::replace_figures(folder, plots.chain(tables)).map_err(Error::input)?;
    save(&folder.join("summary.md"), summary.short_page(results).to_markdown())?;
    warn(&summary.warnings());
    tell(&format!("Plots: {}", folder.join("report.html").display()));
    Ok(summary)
}

pub fn publish(results: &Results, as_json: bool) -> Outcome {
    let summary = save_report(results)?;
    match as_json {
        true => print_json(
            &json!({ "schema": 1, "study": results.name, "folder": results.path.to_string_lossy(), "summary": summary.to_json(), "warnings": summary.warnings() }),
        ),
        false => print(&summary.short_page(results).to_text()),
    }
}
