//! `power` and `calibrate`.

use serde_json::json;
use wiretoll_energy::Metering;
use wiretoll_engine::{Error, Power, Request};
use wiretoll_files::{Kind, Outputs};
use wiretoll_meter::{Trace, TraceOptions};
use wiretoll_report::power::{calibration_page, summary_page};

use crate::arguments::{self, Calibrate, MeterFlags, TraceFlags};
use crate::output::{Outcome, print, print_json, warn};

fn options(flags: &TraceFlags) -> TraceOptions {
    TraceOptions {
        voltage: flags.voltage,
        shunt: flags.shunt,
        sample_rate: flags.sample_rate,
        columns: flags.column.clone(),
        decimal_comma: flags.decimal.as_deref().map(|sign| sign == ","),
        marker: flags.marker.clone(),
        threads: None,
    }
}

/// How to read traces that are named elsewhere.
pub fn trace_settings(flags: &TraceFlags) -> Power {
    Power {
        options: options(flags),
        metering: Metering { battery: flags.battery, ..Metering::default() },
        ..Power::default()
    }
}

pub fn request(flags: &MeterFlags) -> Option<Power> {
    let metering = Metering {
        offset_s: flags.power_offset,
        idle_w: flags.idle_power,
        battery: flags.trace.battery,
        ..Metering::default()
    };
    Some(Power {
        trace: flags.power.clone()?,
        options: options(&flags.trace),
        metering,
        idle_trace: flags.idle_trace.clone(),
    })
}

pub fn run(arguments: &arguments::Power) -> Outcome {
    let outputs = Outputs::sparing([&arguments.file]);
    if let Some(path) = &arguments.report {
        outputs.check(path, Kind::Page)?;
    }
    let _progress = crate::output::Progress::over([&arguments.file]);
    let trace = Trace::read(&arguments.file, &options(&arguments.trace), Trace::COARSE)
        .map_err(Error::input)?;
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
        print_json(&json!(summary))
    } else if arguments.csv {
        print(&wiretoll_report::power::wake_ups_csv(&summary))
    } else {
        print(&summary_page(&name, &summary, &[]).to_text())
    }?;
    warn(&summary.warnings);
    Ok(())
}

pub fn calibrate(arguments: &Calibrate) -> Outcome {
    let power = request(&arguments.meter)
        .ok_or(Error::input("calibrate needs the meter's trace; add --power TRACE"))?;
    let name = arguments.output.file_stem().unwrap_or_default().to_string_lossy();
    let request = Request {
        power: Some(power.clone()),
        ..super::analyze::request(&arguments.capture, &arguments.input)?
    };
    let outputs = Outputs::sparing(request.files());
    outputs.check(&arguments.output, Kind::Profile)?;
    let fitted = wiretoll_engine::calibrate(&request, &power, &name)?;
    outputs.write(&arguments.output, Kind::Profile, fitted.toml.as_bytes())?;
    let mut json = json!(fitted);
    json["schema"] = 1.into();
    if arguments.json {
        print_json(&json)
    } else {
        print(&calibration_page(&arguments.output.to_string_lossy(), &fitted).to_text())
    }?;
    warn(&fitted.warnings);
    Ok(())
}
