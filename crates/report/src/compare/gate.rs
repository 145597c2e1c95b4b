//! A comparison's budgets and faults, for people.

use wiretoll_decide::compare::{Check, Fault, Verdict};
use wiretoll_units::show;

use crate::page::{Cell, Table};

/// `None` without a check or a fault.
pub fn gate_sentence(checks: &[Check], faults: &[Fault]) -> Option<String> {
    let all = checks.len();
    let failed = Verdict::Fail.count_in(checks);
    let open = Verdict::Inconclusive.count_in(checks);
    let some_faults = show::counted(faults.len() as u64, "fault");
    let sentence = if failed > 0 && !faults.is_empty() {
        format!("{failed} of {all} checks are over budget, and the new side has {some_faults}.")
    } else if failed > 0 {
        format!("{failed} of {all} checks are over budget.")
    } else if !faults.is_empty() {
        format!("The new side has {some_faults} that the old one has not.")
    } else if open > 0 {
        format!("No budget is exceeded for sure; {open} of {all} checks are inconclusive.")
    } else if all > 0 {
        "Every budget holds.".into()
    } else {
        return None;
    };
    Some(sentence)
}

pub fn fault_table(faults: &[Fault]) -> Table {
    let mut table = Table::new(["case", "what no longer works"]);
    for fault in faults {
        table.row([Cell::from(&fault.case), Cell::from(&fault.message)]);
    }
    table
}

pub fn budget_table(checks: &[Check]) -> Table {
    let mut table = Table::new(["budget", "case", "old", "new", "verdict"]);
    for check in checks {
        let judgement = check.judgement;
        let verdict = match (judgement.verdict, judgement.repeats_needed) {
            (Verdict::Pass, _) => "holds".into(),
            (Verdict::Fail, _) => "over budget".into(),
            (Verdict::Inconclusive, None) => "inconclusive: record for longer".into(),
            (Verdict::Inconclusive, Some(repeats)) => {
                format!("inconclusive: needs about {}", show::counted(repeats, "repeat"))
            }
        };
        let [old, new] = [judgement.old, Some(judgement.new)]
            .map(|mean| Cell::of(check.dimension, mean).marked(check.basis));
        table.row([(&check.budget).into(), (&check.case).into(), old, new, verdict.into()]);
    }
    table
}
