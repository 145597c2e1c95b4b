//! Two plans side by side, for people and for programs.

use serde_json::{Value, json};
use wiretoll_decide::compare::{OptionPair, PlanComparison};
use wiretoll_decide::{Metric, distinct};
use wiretoll_study::{PlanAnswer, PlanOption};
use wiretoll_units::show;

use super::gate::{budget_table, fault_table, gate_sentence};
use crate::page::{Cell, Page, Table};
use crate::plan::assumed::{Fact, assumptions};
use crate::plan::figures::{bytes_cell, change_cell, days_cell, life_phrase};

pub fn plans_page(comparison: &PlanComparison, old: &str, new: &str) -> Page {
    let mut changed = comparison.pairs.clone();
    changed.retain(|pair| pair.has_changed());
    let mut page = Page::new(format!("{new} against {old}"));
    let options = show::counted(comparison.pairs.len() as u64, "option");
    page.lead(match gate_sentence(&comparison.checks, &comparison.faults) {
        Some(sentence) => sentence,
        None => format!("{} of {options} in both plans changed.", changed.len()),
    });
    page.note(pick_sentence("old", comparison.old));
    page.note(pick_sentence("new", comparison.new));
    page.table(wrapping(fault_table(&comparison.faults), &[0, 1]));
    page.table(wrapping(budget_table(&comparison.checks), &[1]));

    let sections = [
        ("Assumptions that changed", assumptions_table(comparison)),
        ("Options that changed", options_table(&changed)),
        ("Standings that changed", standings_table(&changed)),
    ];
    for (heading, table) in sections {
        if !table.rows.is_empty() {
            page.heading(heading);
            page.table(table);
        }
    }
    page.note("* is modelled, with its range in brackets. A budget judges the estimate.");
    page
}

/// An option's name and the reason against it may be of any length.
fn wrapping(mut table: Table, columns: &[usize]) -> Table {
    for row in &mut table.rows {
        for column in columns {
            row[*column].wraps = true;
        }
    }
    table
}

fn pick_sentence(side: &str, answer: &PlanAnswer) -> String {
    let Some(pick) = answer.pick.as_ref().and_then(|name| answer.option(name)) else {
        return format!("The {side} plan has no pick.");
    };
    match life_phrase(answer, pick.life) {
        Some(life) => format!("The {side} pick is {}, which {life}.", pick.name),
        None => format!("The {side} pick is {}.", pick.name),
    }
}

fn assumptions_table(comparison: &PlanComparison) -> Table {
    let (old, new) = (assumptions(comparison.old), assumptions(comparison.new));
    let text_in = |facts: &[Fact], subject: &str| {
        let found = facts.iter().find(|fact| fact.subject == subject);
        found.map_or("not stated".into(), |fact| fact.text.clone())
    };
    let mut table = Table::new(["part", "old", "new"]);
    for subject in distinct(new.iter().chain(&old).map(|fact| fact.subject.as_str())) {
        let (before, now) = (text_in(&old, subject), text_in(&new, subject));
        if before != now {
            table.row([Cell::prose(subject), Cell::prose(before), Cell::prose(now)]);
        }
    }
    table
}

fn options_table(pairs: &[OptionPair]) -> Table {
    let mut table = Table::new([
        "option",
        "old days*",
        "new days*",
        "change*",
        "old month",
        "new month",
        "change",
    ]);
    for &OptionPair { old, new } in pairs {
        let change = |metric: Metric| change_cell(metric.of_option(old), metric.of_option(new));
        table.row([
            Cell::prose(&new.name),
            days_cell(old.life),
            days_cell(new.life),
            change(Metric::BatteryDays),
            bytes_cell(old.life),
            bytes_cell(new.life),
            change(Metric::BytesPerMonth),
        ]);
    }
    table
}

fn standings_table(pairs: &[OptionPair]) -> Table {
    let standing = |option: &PlanOption| match &option.ruled_out {
        Some(why) => Cell::prose(format!("ruled out: {why}")),
        None => Cell::prose("meets the needs"),
    };
    let mut table = Table::new(["option", "old", "new"]);
    for &OptionPair { old, new } in pairs {
        if old.ruled_out.is_some() != new.ruled_out.is_some() {
            table.row([Cell::prose(&new.name), standing(old), standing(new)]);
        }
    }
    table
}

pub fn plans_json(comparison: &PlanComparison) -> Value {
    let of_pair = |pair: &OptionPair| {
        json!({
            "case": pair.new.name,
            "name": pair.new.name,
            "metrics": metrics(comparison, *pair),
            "messages": [],
            "ruled_out": { "old": pair.old.ruled_out, "new": pair.new.ruled_out },
        })
    };
    json!({
        "schema": 1,
        "pick": {
            "old": comparison.old.pick,
            "new": comparison.new.pick,
            "metrics": comparison.picks.map_or(json!({}), |picks| metrics(comparison, picks)),
        },
        "pairs": comparison.pairs.iter().map(of_pair).collect::<Value>(),
        "totals": null,
        "budgets": comparison.checks,
        "faults": comparison.faults,
        "warnings": comparison.warnings,
    })
}

/// Those that both sides have. A figure is called `mean`, as it is for two result folders.
fn metrics(comparison: &PlanComparison, pair: OptionPair) -> Value {
    let figure = |metric: Metric| {
        let (old, new) = (metric.of_option(pair.old)?, metric.of_option(pair.new)?);
        let mut figures = json!({
            "old": { "mean": old },
            "new": { "mean": new },
            "change": new - old,
            "ratio": { "ratio": new / old },
            "basis": comparison.basis(metric),
        });
        for (side, option) in [("old", pair.old), ("new", pair.new)] {
            if let Some(range) = metric.range_of_option(option) {
                figures[side]["low"] = json!(range.low);
                figures[side]["high"] = json!(range.high);
            }
        }
        Some((metric.key(), figures))
    };
    Metric::OF_PLANS.into_iter().filter_map(figure).collect()
}
