//! Pairs the two sides, and holds them to each budget.

use wiretoll_meter::ReadAs;
use wiretoll_study::{Compared, Environment, Recording, WholeCapture, WholeTrace};

use super::budget::{Budget, Check, Per};
use super::change::Total;
use super::faults::{self, Fault, FaultKind};
use super::pairs::{self, Pair, Pairing};
use super::{captures, traces};
use crate::metric::Metric;
use crate::study::Summary;

/// What is compared: the old one, then the new.
#[derive(Clone, Copy)]
pub enum Wholes<'a> {
    Folders,
    Captures([&'a WholeCapture; 2]),
    Traces([&'a WholeTrace; 2]),
}

pub struct Comparison<'a> {
    pairing: Pairing<'a>,
    pub wholes: Wholes<'a>,
    /// Empty for result folders.
    pub totals: Vec<Total>,
    pub checks: Vec<Check>,
    pub faults: Vec<Fault>,
    pub warnings: Vec<String>,
}

impl<'a> Wholes<'a> {
    /// How each side's trace was read, if they are traces.
    pub fn read_as(self) -> Option<[&'a ReadAs; 2]> {
        let Self::Traces(traces) = self else { return None };
        Some(traces.map(|trace| &trace.summary.read_as))
    }
}

impl<'a> Comparison<'a> {
    /// An error says why the two cannot be compared, or a budget cannot be judged.
    pub fn new(
        [old, new]: &'a [Compared; 2],
        [old_summary, new_summary]: &'a [Summary<'a>; 2],
        budgets: &[Budget],
        per: Per,
    ) -> Result<Self, String> {
        let wholes = match (&old.recording, &new.recording) {
            (Some(Recording::Capture(old)), Some(Recording::Capture(new))) => {
                Wholes::Captures([old, new])
            }
            (Some(Recording::Trace(old)), Some(Recording::Trace(new))) => {
                Wholes::Traces([old, new])
            }
            _ => Wholes::Folders,
        };
        let mut comparison = Self {
            pairing: Pairing::of(old_summary, new_summary),
            wholes,
            totals: Vec::new(),
            checks: Vec::new(),
            faults: Vec::new(),
            warnings: differences(&old.results.environment, &new.results.environment),
        };
        comparison.survey(per)?;
        for (side, summary) in [("old", old_summary), ("new", new_summary)] {
            let warnings = summary.warnings();
            comparison.warnings.extend(warnings.iter().map(|warning| format!("{side}: {warning}")));
        }
        if let Some(message) = comparison.pairing.mixed_labs() {
            if !budgets.is_empty() {
                return Err(message);
            }
            comparison.warnings.push(message);
        }
        for budget in budgets {
            let checks = comparison.checks_of(budget, per)?;
            if checks.is_empty() && comparison.faults.is_empty() {
                return Err(pairs::missing(budget, "every case"));
            }
            comparison.checks.extend(checks);
        }
        Ok(comparison)
    }

    /// Finds the totals, the faults and the cases without a counterpart, whatever the budgets are.
    fn survey(&mut self, per: Per) -> Result<(), String> {
        let pairing = &self.pairing;
        let fate = match self.wholes {
            Wholes::Folders => "is not compared",
            Wholes::Captures(_) | Wholes::Traces(_) => "counts only in the totals",
        };
        for (side, rows) in [("new", &pairing.only_new), ("old", &pairing.only_old)] {
            for row in rows {
                self.warnings
                    .push(format!("{} is only in the {side} results, and {fate}", row.name));
            }
        }
        match self.wholes {
            Wholes::Folders if pairing.pairs.is_empty() => {
                return Err("the two have no case in common; cases are paired by their name and \
                            swept values"
                    .into());
            }
            Wholes::Folders => self.faults = faults::of_folders(pairing),
            Wholes::Captures(wholes) => {
                self.totals = captures::totals(wholes);
                self.faults = faults::of_captures(pairing, wholes, per);
                self.warnings.extend(faults::suspicions(wholes));
                self.warnings.extend(captures::outside_warning(wholes));
            }
            Wholes::Traces(wholes) => {
                self.totals = traces::totals(wholes);
                self.faults.extend(pairing.only_old.iter().map(|old| Fault {
                    kind: FaultKind::NotRun,
                    case: old.name.clone(),
                    message:
                        "the new trace has none: the device never wakes, or never sleeps".into(),
                }));
            }
        }
        Ok(())
    }

    fn checks_of(&self, budget: &Budget, per: Per) -> Result<Vec<Check>, String> {
        let is_relative = budget.limit.is_relative();
        let mut checks = Vec::new();
        match self.wholes {
            Wholes::Folders => {
                checks.extend(self.pairing.checks(budget, true)?);
                if is_relative && budget.metric == Metric::ENERGY {
                    checks.extend(self.pairing.floor_checks(budget));
                }
            }
            Wholes::Captures(wholes) => {
                checks.extend(self.pairing.checks(budget, false)?);
                if per == Per::Recording
                    && (is_relative || captures::is_only_a_total(budget.metric))
                {
                    checks.extend(captures::check(budget, wholes));
                }
            }
            Wholes::Traces(wholes) => {
                checks.extend(self.pairing.checks(budget, false)?);
                if per == Per::Recording || budget.metric == Metric::Floor {
                    checks.extend(traces::checks(budget, wholes));
                }
            }
        }
        Ok(checks)
    }

    pub fn pairs(&self) -> &[Pair<'a>] {
        &self.pairing.pairs
    }
}

fn differences(old: &Environment, new: &Environment) -> Vec<String> {
    let parts = |of: &Environment| {
        let mut stacks = of.stacks.clone();
        stacks.retain(|name, _| old.stacks.contains_key(name) && new.stacks.contains_key(name));
        [
            ("wiretoll", of.wiretoll.clone()),
            ("kernel", of.kernel.clone()),
            ("CPU", of.cpu.clone()),
            ("number of cores", of.cores.to_string()),
            ("TLS library", stacks.into_values().collect::<Vec<_>>().join(", ")),
        ]
    };
    let mut warnings = Vec::new();
    for ((what, old), (_, new)) in parts(old).into_iter().zip(parts(new)) {
        if old != new {
            warnings.push(format!(
                "the environments differ in their {what} ({old}, then {new}), which may explain a \
                 change; run both on one machine"
            ));
        }
    }
    warnings
}
