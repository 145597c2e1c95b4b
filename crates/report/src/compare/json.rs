//! A comparison for programs.

use serde_json::{Value, json};
use wiretoll_decide::Metric;
use wiretoll_decide::compare::{Comparison, Pair, Total, Wholes};

pub fn json(comparison: &Comparison) -> Value {
    let totals = match comparison.wholes {
        Wholes::Folders => Value::Null,
        _ => comparison.totals.iter().map(|total| (total.key.clone(), of_total(total))).collect(),
    };
    json!({
        "schema": 1,
        "pairs": comparison.pairs().iter().map(of_pair).collect::<Value>(),
        "totals": totals,
        "read_as": comparison.wholes.read_as().map(|[old, new]| json!({ "old": old, "new": new })),
        "budgets": comparison.checks,
        "faults": comparison.faults,
        "warnings": comparison.warnings,
    })
}

fn of_total(total: &Total) -> Value {
    json!({
        "old": total.old,
        "new": total.new,
        "change": total.new - total.old,
        // JSON has `null` for a ratio to zero.
        "ratio": total.new / total.old,
        "basis": total.basis,
    })
}

fn of_pair(pair: &Pair) -> Value {
    let figure = |metric: Metric| {
        let change = pair.change(metric)?;
        let mut figures = json!({
            "old": *change.old,
            "new": *change.new,
            "change": change.new.mean - change.old.mean,
            "change_margin": change.margin,
            "ratio": change.new.over(&change.old),
            "within_noise": change.is_within_noise(),
            "basis": pair.new.basis(metric),
        });
        for (side, row) in [("old", pair.old), ("new", pair.new)] {
            if let Some(range) = row.range(metric) {
                figures[side]["low"] = json!(range.low);
                figures[side]["high"] = json!(range.high);
            }
        }
        Some((metric.key(), figures))
    };
    json!({
        "case": pair.new.case,
        "name": pair.name,
        "metrics": Metric::all().filter_map(figure).collect::<Value>(),
        "messages": pair.messages(),
    })
}
