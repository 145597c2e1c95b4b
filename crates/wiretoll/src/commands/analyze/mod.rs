//! `analyze`.

mod files;
mod json;
mod many;
mod one;

use std::num::NonZeroUsize;

use wiretoll_engine::Request;
use wiretoll_report::capture::Form;

use crate::arguments::{Analyze, TraceFlags};
use crate::failure::{Failure, Outcome};
use crate::output::{Progress, warn};
use crate::requests;

pub fn run(arguments: &Analyze) -> Outcome {
    let mut power = requests::power(&arguments.meter);
    let battery = arguments.device.as_ref().and(arguments.meter.trace.battery);
    if let Some(power) = &mut power {
        power.options.threads = arguments.threads;
    } else if arguments.meter.trace != (TraceFlags { battery, ..TraceFlags::default() }) {
        return Err(Failure::input(
            "--voltage, --battery and the other trace flags describe a meter's trace; add --power \
             TRACE",
        ));
    }
    let mut files = files::captures_in(&arguments.captures)?;
    let threads = threads(arguments.threads);
    let has_price = power.is_some() || arguments.device.is_some();
    let passes = wiretoll_engine::passes(has_price, arguments.report.is_some());
    let readings = std::iter::repeat_n(&files, passes).flatten();
    let _progress = Progress::over(readings.chain(&arguments.meter.power));
    if arguments.rotated {
        wiretoll_engine::sort_by_start(&mut files);
    }
    let set = requests::settings_beside(&arguments.device, &arguments.set, &arguments.meter);
    let mut request = Request {
        device: requests::profile(&arguments.device, &set)?,
        power,
        wants_pictures: arguments.report.is_some(),
        ..requests::capture(&files[0], &arguments.input)?
    };

    let is_one_file = matches!(&arguments.captures[..], [only] if !only.is_dir());
    if is_one_file || arguments.rotated {
        request.continuations = files.split_off(1);
        request.threads = threads;
        return one::run(&request, form(arguments), arguments);
    }
    if arguments.report.is_some() || request.power.is_some() || arguments.ladder {
        return Err(Failure::input(
            "--power, --report and --ladder take one capture; for the parts of one, add --rotated",
        ));
    }
    many::run(&files, &request, form(arguments), threads)
}

/// `None` is the text for people.
fn form(arguments: &Analyze) -> Option<Form> {
    if arguments.json {
        Some(Form::Json)
    } else if arguments.jsonl {
        Some(Form::JsonLines)
    } else if arguments.csv {
        Some(Form::Csv)
    } else {
        None
    }
}

fn threads(asked: Option<NonZeroUsize>) -> usize {
    let threads = wiretoll_files::parallel::threads(asked);
    if let Some(asked) = asked
        && asked.get() > threads
    {
        warn(&[format!(
            "--threads {asked} is more than the cores can use; going on with {threads}"
        )]);
    }
    threads
}
