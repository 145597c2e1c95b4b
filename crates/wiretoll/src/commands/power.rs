//! `power`.

use serde_json::json;
use wiretoll_engine::Error;
use wiretoll_files::{Kind, Outputs};
use wiretoll_meter::Trace;
use wiretoll_report::power::summary_page;

use crate::arguments::Power;
use crate::failure::Outcome;
use crate::output::{Progress, print, print_json, tell, warn};
use crate::requests;

pub fn run(arguments: &Power) -> Outcome {
    let outputs = Outputs::sparing([&arguments.file]);
    if let Some(path) = &arguments.report {
        outputs.check(path, Kind::Page)?;
    }
    let _progress = Progress::over([&arguments.file]);
    let options = requests::trace_settings(&arguments.trace).options;
    let trace = Trace::read(&arguments.file, &options, Trace::COARSE).map_err(Error::input)?;
    let mut summary = trace.summary();
    if let Some(battery) = arguments.trace.battery {
        summary
            .set_battery(battery, arguments.every)
            .map_err(|error| Error::in_file(&arguments.file, error))?;
    }
    let name = arguments.file.file_name().unwrap_or_default().to_string_lossy();
    if let Some(path) = &arguments.report {
        let mut page =
            summary_page(&name, &summary, &wiretoll_energy::wake_up_pictures(&trace, &summary));
        page.warnings(&summary.warnings);
        outputs.write(path, Kind::Page, page.to_html().as_bytes())?;
    }
    if arguments.json {
        print_json(&json!(summary))?;
    } else if arguments.csv {
        print(&wiretoll_report::power::wake_ups_csv(&summary))?;
        tell(&summary.read_as.to_string());
    } else {
        print(&summary_page(&name, &summary, &[]).to_text())?;
    }
    warn(&summary.warnings);
    Ok(())
}
