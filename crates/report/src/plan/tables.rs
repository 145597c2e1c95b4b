//! The options, why some are ruled out, where the pick's energy goes, and how it fares.

use wiretoll_decide::distinct;
use wiretoll_study::{PlanAnswer, PlanOption};
use wiretoll_units::shell_word;
use wiretoll_units::show::{self, Dimension};

use super::figures::{bytes_cell, change_cell, days_cell, mark_of};
use super::words::{cause, protects};
use crate::page::{Cell, Page, Table};

pub fn add_options(page: &mut Page, answer: &PlanAnswer) {
    let (sound, ruled_out): (Vec<_>, Vec<_>) =
        answer.options.iter().partition(|option| option.ruled_out.is_none());
    if !sound.is_empty() {
        page.heading("Options that meet the needs");
        page.table(options_table(answer, &sound));
    }
    let mut with_figures = ruled_out.clone();
    with_figures.retain(|option| option.life != Default::default());
    if !with_figures.is_empty() {
        page.heading("Options that are ruled out");
        page.table(options_table(answer, &with_figures));
    }
    if !ruled_out.is_empty() {
        page.heading("Why they are ruled out");
        page.table(reasons_table(&ruled_out));
    }
}

fn options_table(answer: &PlanAnswer, options: &[&PlanOption]) -> Table {
    let marked = |title: &str, field: &str| format!("{title}{}", mark_of(answer, field));
    let mut table = Table::new([
        "option".into(),
        "days*".into(),
        marked("a month", "bytes_per_month"),
        "delay*".into(),
        marked("delivered", "delivered"),
        "protects".into(),
    ]);
    for option in options {
        table.row([
            Cell::prose(&option.name),
            days_cell(option.life),
            bytes_cell(option.life),
            Cell::of(Dimension::Time, option.latency_s),
            delivered_cell(option.delivered),
            Cell::prose(protects(option.protects)),
        ]);
    }
    table
}

/// Empty if all arrived. It is rounded down, so that a loss never shows as 100%.
fn delivered_cell(share: Option<f64>) -> Cell {
    const ROUNDING: f64 = 1e-9;
    let Some(share) = share.filter(|share| *share < 1.0 - ROUNDING) else { return Cell::default() };
    let per_mille = (1000.0 * share + ROUNDING).floor();
    Cell::figure(format!("{:.1}%", per_mille / 10.0), share)
}

/// Options with the same reason share a row.
fn reasons_table(options: &[&PlanOption]) -> Table {
    let mut table = Table::new(["option", "why"]);
    for why in distinct(options.iter().filter_map(|option| option.ruled_out.as_deref())) {
        let alike = options.iter().filter(|option| option.ruled_out.as_deref() == Some(why));
        let names: Vec<_> = alike.map(|option| option.name.as_str()).collect();
        table.row([Cell::prose(names.join(", ")), Cell::prose(why)]);
    }
    table
}

/// The largest cause first.
pub fn causes_table(option: &PlanOption) -> Table {
    let mut causes: Vec<_> = option.energy_j_per_day.iter().collect();
    causes.retain(|(_, joules)| **joules > 0.0);
    causes.sort_by(|a, b| b.1.total_cmp(a.1));
    let all_j: f64 = option.energy_j_per_day.values().sum();
    let mut table = Table::new(["cause", "a day*", "share*"]);
    for (key, joules) in causes {
        table.row([
            Cell::prose(cause(key)),
            Cell::of(Dimension::Energy, *joules),
            Cell::figure(show::share(*joules, all_j), *joules),
        ]);
    }
    table
}

pub fn what_if_table(answer: &PlanAnswer, option: &PlanOption) -> Table {
    let data = format!("a month{}", mark_of(answer, "bytes_per_month"));
    let mut table = Table::new(["condition", "days*", "change*", &data, "ruled out"]);
    table.row([
        Cell::prose("As planned"),
        days_cell(option.life),
        Cell::default(),
        bytes_cell(option.life),
        Cell::prose(option.ruled_out.clone().unwrap_or_default()),
    ]);
    for what_if in &answer.what_if {
        let mut change = change_cell(option.life.battery_days, what_if.life.battery_days);
        if what_if.life.battery_days == option.life.battery_days {
            change = Cell::figure("0%", 0.0);
        }
        table.row([
            Cell::prose(&what_if.condition),
            days_cell(what_if.life),
            change,
            bytes_cell(what_if.life),
            Cell::prose(what_if.ruled_out.clone().unwrap_or_default()),
        ]);
    }
    table
}

/// Such as `--set link=nb-iot --set 'rtt=1 s'`.
pub fn set_flags(settings: &[String]) -> String {
    let flags: Vec<_> = settings.iter().map(|it| format!("--set {}", shell_word(it))).collect();
    flags.join(" ")
}
