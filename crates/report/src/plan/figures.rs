//! An option's figures, as cells and in sentences.

use wiretoll_energy::Range;
use wiretoll_study::{Life, PlanAnswer};
use wiretoll_units::show::{self, Dimension};

use crate::page::{Cell, mark};
use crate::ranges::brackets;

pub fn days_range(life: Life) -> Option<Range> {
    Range::of(life.battery_days_low, life.battery_days, life.battery_days_high)
}

/// Such as `290 (240–330)`, under a title that names the unit.
pub fn days_cell(life: Life) -> Cell {
    let Some(days) = life.battery_days else { return Cell::default() };
    Cell::figure(show::significant(days), days).ranged(Dimension::Days, days_range(life))
}

pub fn bytes_cell(life: Life) -> Cell {
    Cell::of(Dimension::Size, life.bytes_per_month.map(|bytes| bytes as f64))
}

/// The sign of the basis of an option's field.
pub fn mark_of(answer: &PlanAnswer, field: &str) -> String {
    mark(answer.basis.get(field).copied())
}

/// Such as `lasts 290 days* (240–330) and uses 860 kB of data a month`.
pub fn life_phrase(answer: &PlanAnswer, life: Life) -> Option<String> {
    const YEAR: f64 = 365.25;
    const WORTH_YEARS: f64 = 2.0 * YEAR;
    let mut parts = Vec::new();
    if let Some(days) = life.battery_days {
        let range = brackets(Dimension::Days, days_range(life));
        let mut part = format!("lasts {}*{range}", Dimension::Days.show(days));
        if days >= WORTH_YEARS {
            part += &format!(", or {:.1} years,", days / YEAR);
        }
        parts.push(part);
    }
    if let Some(bytes) = life.bytes_per_month {
        let mark = mark_of(answer, "bytes_per_month");
        parts.push(format!("uses {}{mark} of data a month", show::bytes(bytes)));
    }
    if parts.is_empty() { None } else { Some(parts.join(" and ").trim_end_matches(',').into()) }
}

/// Such as `-12.5%`. Empty where nothing changed, or from zero.
pub fn change_cell(old: Option<f64>, new: Option<f64>) -> Cell {
    let (Some(old), Some(new)) = (old, new) else { return Cell::default() };
    if old <= 0.0 || old == new {
        return Cell::default();
    }
    let percent = 100.0 * (new / old - 1.0);
    let decimals = if percent.abs() < 1.0 { 2 } else { 1 };
    Cell::figure(format!("{percent:+.decimals$}%"), percent)
}
