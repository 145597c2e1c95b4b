//! `plan`.

use std::path::Path;

use indicatif::ProgressBar;
use wiretoll_engine::{Error, Planning, Step};
use wiretoll_files::{Kind, Outputs};
use wiretoll_study::{Plan, PlanAnswer};
use wiretoll_units::{printable, show};

use super::{lab, plan_output};
use crate::arguments;
use crate::failure::{Failure, Outcome};
use crate::output::{bar_style, tell, warn};

pub fn run(arguments: &arguments::Plan) -> Outcome {
    let plan = Plan::load(&arguments.plan, &arguments.set).map_err(Error::input)?;
    warn(&plan.warnings);
    let folder = match &arguments.output {
        Some(folder) => folder.clone(),
        None => plan.folder_under(Path::new("results")),
    };
    let outputs = Outputs::sparing(&plan.files);
    plan.check_folder(&folder, &outputs).map_err(Error::input)?;
    outputs.check(&folder.join("report.html"), Kind::Page)?;

    tell(&format!(
        "{} into {}",
        show::counted(plan.options.len() as u64, "option"),
        folder.display()
    ));
    let answer = with_progress(&plan)?;
    plan.save(&answer, &folder, &outputs).map_err(Error::input)?;
    plan_output::save(&answer, &folder, &outputs)?;
    let shown = plan_output::show(&answer, arguments.json);
    if answer.options.iter().all(|option| option.life.bytes_per_month.is_none()) {
        return Err(Failure::Check("no option could run; each one's reason says why".into()));
    }
    shown
}

fn with_progress(plan: &Plan) -> Result<PlanAnswer, Failure> {
    let style = bar_style("{bar:30} {pos}/{len} lives, {eta} left  {wide_msg}");
    let bar = ProgressBar::new(plan.options.len() as u64).with_style(style);
    bar.tick();
    let planning = Planning { plan, program: &lab::program()?, stop: lab::stop_flag() };
    let answer = planning.answer(|Step { option, done, total }| {
        bar.set_length(total as u64);
        bar.set_position(done as u64);
        bar.set_message(printable(option));
    });
    bar.finish_and_clear();
    answer?.ok_or(Failure::Interrupted("interrupted; nothing was written".into()))
}
