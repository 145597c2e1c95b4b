//! Two sets of trials side by side, and the budgets that the newer must keep to.

mod budget;
mod view;

use std::collections::BTreeMap;

pub use budget::{Budget, Verdict};
use serde::Serialize;
use serde_json::{Value, json};
use wiretoll_phases::Side;
use wiretoll_study::{Environment, Results};

use crate::study::{Metric, Row, Summary};

/// The same case and swept values, before and after.
pub struct Pair<'a> {
    pub name: String,
    pub old: &'a Row<'a>,
    pub new: &'a Row<'a>,
}

#[derive(Serialize)]
pub struct Check {
    pub budget: String,
    pub case: String,
    pub verdict: Verdict,
    pub old: Option<f64>,
    pub new: f64,
    pub repeats_needed: Option<u64>,
    #[serde(skip)]
    pub metric: Metric,
    pub basis: Option<wiretoll_units::Basis>,
}

pub struct Comparison<'a> {
    pub pairs: Vec<Pair<'a>>,
    pub checks: Vec<Check>,
    pub warnings: Vec<String>,
}

/// A handshake message's mean bytes in a trial.
#[derive(Serialize)]
pub struct MessageChange {
    #[serde(rename = "type")]
    pub kind: String,
    pub from: Side,
    /// `None` where encryption hides the size.
    pub old_bytes: Option<f64>,
    pub new_bytes: Option<f64>,
}

impl<'a> Comparison<'a> {
    /// An error says why the two cannot be compared, or a budget cannot be judged.
    pub fn new(
        sides: [(&Results, &'a Summary<'a>); 2],
        budgets: &[Budget],
    ) -> Result<Self, String> {
        let [(old_results, old), (new_results, new)] = sides;
        let keys: Vec<_> = crate::study::distinct(old.swept.iter().chain(&new.swept));
        let identity = |row: &Row| {
            [row.case.into(), row.describe(&keys)]
                .join(", ")
                .trim_end_matches([',', ' '])
                .to_string()
        };
        let mut olds: BTreeMap<_, _> = old.rows.iter().map(|row| (identity(row), row)).collect();
        let (mut pairs, mut warnings) =
            (Vec::new(), differences(&old_results.environment, &new_results.environment));
        for row in &new.rows {
            match olds.remove_entry(&identity(row)) {
                Some((name, old)) => pairs.push(Pair { name, old, new: row }),
                None => warnings.push(format!(
                    "{} is only in the new results, and is not compared",
                    identity(row)
                )),
            }
        }
        warnings.extend(
            olds.keys()
                .map(|name| format!("{name} is only in the old results, and is not compared")),
        );
        if pairs.is_empty() {
            return Err(
                "the two have no case in common; cases are paired by their name and swept values"
                    .into(),
            );
        }
        warnings.extend(
            old.warnings()
                .into_iter()
                .map(|warning| format!("old: {warning}"))
                .chain(new.warnings().into_iter().map(|warning| format!("new: {warning}"))),
        );
        let mut comparison = Self { pairs, checks: Vec::new(), warnings };
        let lab = |row: &Row| (row.params.lab, row.params.counts_instructions);
        if let Some(pair) = comparison.pairs.iter().find(|pair| {
            lab(pair.old) != lab(pair.new) && !pair.old.ok.is_empty() && !pair.new.ok.is_empty()
        }) {
            let message = format!(
                "{} ran in two kinds of lab, {} and {}, whose figures do not compare; rerun one with the other's lab",
                pair.name,
                pair.old.params.lab.name(),
                pair.new.params.lab.name()
            );
            if budgets.is_empty() {
                comparison.warnings.push(message)
            } else {
                return Err(message);
            }
        }
        budgets.iter().try_for_each(|budget| comparison.check(budget))?;
        Ok(comparison)
    }

    fn check(&mut self, budget: &Budget) -> Result<(), String> {
        let (metric, before) = (budget.metric, self.checks.len());
        let missing = |place: &str| {
            format!(
                "--budget {}: {place} has no {}; energy needs a device or a meter, and a case needs a trial that succeeded",
                budget.text,
                metric.key()
            )
        };
        for Pair { name, old, new } in &self.pairs {
            let (old_stats, new_stats) = match (old.stats(metric), new.stats(metric)) {
                // A figure that does not apply to this case, such as a plain one's handshake CPU.
                (None, None) if new.failed() == 0 || !new.ok.is_empty() => continue,
                (_, None) => return Err(missing(&format!("the new {name}"))),
                (None, _) if budget.needs_old() => return Err(missing(&format!("the old {name}"))),
                (old, Some(new)) => (old, new),
            };
            let is_modelled =
                |row: &Row| row.basis(metric) == Some(wiretoll_units::Basis::Modelled);
            if budget.needs_old()
                && metric.dimension() == wiretoll_units::show::Dimension::Energy
                && is_modelled(old) != is_modelled(new)
            {
                return Err(format!(
                    "--budget {}: one side is measured and the other modelled; get both the same way",
                    budget.text
                ));
            }
            let (verdict, repeats_needed) = budget.judge(old_stats.as_deref(), &new_stats);
            let (old, basis) = (old_stats.map(|old| old.mean), new.basis(metric));
            self.checks.push(Check {
                budget: budget.text.clone(),
                case: name.clone(),
                verdict,
                old,
                new: new_stats.mean,
                repeats_needed,
                metric,
                basis,
            });
        }
        if self.checks.len() == before { Err(missing("every case")) } else { Ok(()) }
    }

    pub fn count(&self, verdict: Verdict) -> u64 {
        self.checks.iter().filter(|check| check.verdict == verdict).count() as u64
    }

    pub fn to_json(&self) -> Value {
        let describe = |pair: &Pair| {
            let figure = |metric: Metric| {
                let (old, new) = (pair.old.stats(metric)?, pair.new.stats(metric)?);
                let (change, margin) = (new.mean - old.mean, new.margin_beside(&old, 1.0));
                let within_noise = margin.map(|margin| change.abs() <= margin);
                let figures = json!({ "old": *old, "new": *new, "change": change, "change_margin": margin, "ratio": new.over(&old), "within_noise": within_noise, "basis": pair.new.basis(metric) });
                Some((metric.key(), figures))
            };
            json!({ "case": pair.new.case, "name": pair.name, "metrics": Metric::all().filter_map(figure).collect::<Value>(), "messages": pair.messages() })
        };
        json!({ "schema": 1, "pairs": self.pairs.iter().map(describe).collect::<Value>(), "budgets": self.checks, "warnings": self.warnings })
    }
}

impl Pair<'_> {
    /// The messages whose size changed by more than a signature's length varies.
    pub fn messages(&self) -> Vec<MessageChange> {
        let mut all: Vec<MessageChange> = Vec::new();
        for (row, is_new) in [(self.old, false), (self.new, true)] {
            let handshakes = row
                .ok
                .iter()
                .flat_map(|trial| &trial.connections)
                .filter_map(|connection| connection.handshake.as_ref());
            for message in handshakes.flat_map(|handshake| &handshake.messages) {
                let index = all
                    .iter()
                    .position(|known| known.kind == message.kind && known.from == message.from)
                    .unwrap_or_else(|| {
                        all.push(MessageChange {
                            kind: message.kind.to_string(),
                            from: message.from,
                            old_bytes: Some(0.0),
                            new_bytes: Some(0.0),
                        });
                        all.len() - 1
                    });
                let sum =
                    if is_new { &mut all[index].new_bytes } else { &mut all[index].old_bytes };
                *sum = sum
                    .zip(message.bytes)
                    .map(|(sum, bytes)| sum + f64::from(bytes) / row.ok.len() as f64);
            }
        }
        all.retain(|change| {
            change
                .old_bytes
                .zip(change.new_bytes)
                .map_or(change.old_bytes != change.new_bytes, |(old, new)| (new - old).abs() > 2.5)
        });
        all
    }
}

fn differences(old: &Environment, new: &Environment) -> Vec<String> {
    let parts = |of: &Environment| {
        let stacks = of
            .stacks
            .iter()
            .filter(|stack| old.stacks.contains_key(stack.0) && new.stacks.contains_key(stack.0));
        let stacks = stacks.map(|stack| &stack.1[..]).collect::<Vec<_>>().join(", ");
        [
            ("wiretoll", of.wiretoll.clone()),
            ("kernel", of.kernel.clone()),
            ("CPU", of.cpu.clone()),
            ("number of cores", of.cores.to_string()),
            ("TLS library", stacks),
        ]
    };
    let changed = parts(old).into_iter().zip(parts(new)).filter(|(old, new)| old != new);
    changed.map(|((what, old), (_, new))| format!("the environments differ in their {what} ({old}, then {new}), which may explain a change; run both on one machine")).collect()
}
