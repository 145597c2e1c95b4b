//! A plan's answer: a short page for the terminal, and a full one for `report.html`.

use wiretoll_study::PlanAnswer;
use wiretoll_units::show::Dimension;

use crate::page::{Cell, Page, Table};

pub fn short_page(answer: &PlanAnswer) -> Page {
    let mut page = Page::new(&answer.name);
    match &answer.pick {
        Some(pick) => page.lead(format!("Ship {pick}.")),
        None => page.lead("No option meets the needs."),
    }
    let mut table = Table::new(["option", "days*", "a month", "ruled out"]);
    for option in &answer.options {
        table.row([
            Cell::from(&option.name),
            Cell::of(Dimension::Count, option.life.battery_days),
            Cell::of(Dimension::Size, option.life.bytes_per_month.map(|bytes| bytes as f64)),
            option.ruled_out.clone().unwrap_or_default().into(),
        ]);
    }
    page.table(table);
    page
}

pub fn full_page(answer: &PlanAnswer) -> Page {
    let mut page = short_page(answer);
    page.warnings(&answer.warnings);
    page
}
