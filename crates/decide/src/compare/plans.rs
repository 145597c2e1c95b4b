//! Pairs two plans' options, and holds them to each budget.

use wiretoll_energy::Range;
use wiretoll_study::{PlanAnswer, PlanOption};
use wiretoll_units::{Basis, show};

use super::budget::{Budget, Check, Scope, Verdict};
use super::change::beyond_rounding;
use super::faults::{Fault, FaultKind};
use crate::metric::Metric;

/// An option before and after. The two picks are a pair too, whatever their names.
#[derive(Clone, Copy)]
pub struct OptionPair<'a> {
    pub old: &'a PlanOption,
    pub new: &'a PlanOption,
}

pub struct PlanComparison<'a> {
    pub old: &'a PlanAnswer,
    pub new: &'a PlanAnswer,
    /// `None` unless both have a pick.
    pub picks: Option<OptionPair<'a>>,
    /// In the new plan's order.
    pub pairs: Vec<OptionPair<'a>>,
    pub checks: Vec<Check>,
    pub faults: Vec<Fault>,
    pub warnings: Vec<String>,
}

impl Metric {
    /// Those that a plan's option has.
    pub const OF_PLANS: [Self; 2] = [Self::BatteryDays, Self::BytesPerMonth];

    pub fn of_option(self, option: &PlanOption) -> Option<f64> {
        match self {
            Self::BatteryDays => option.life.battery_days,
            Self::BytesPerMonth => Some(option.life.bytes_per_month? as f64),
            _ => None,
        }
    }

    pub fn range_of_option(self, option: &PlanOption) -> Option<Range> {
        let life = option.life;
        match self {
            Self::BatteryDays => {
                Range::of(life.battery_days_low, life.battery_days, life.battery_days_high)
            }
            _ => None,
        }
    }
}

impl OptionPair<'_> {
    /// `None` unless both have the figure.
    pub fn difference(self, metric: Metric) -> Option<f64> {
        Some(beyond_rounding(metric.of_option(self.old)?, metric.of_option(self.new)?))
    }

    pub fn has_changed(self) -> bool {
        let has_moved = |metric: Metric| match self.difference(metric) {
            Some(difference) => difference != 0.0,
            None => metric.of_option(self.old) != metric.of_option(self.new),
        };
        meets_needs(self.old) != meets_needs(self.new)
            || Metric::OF_PLANS.into_iter().any(has_moved)
    }

    /// Both names if they differ.
    pub fn name(self) -> String {
        if self.old.name == self.new.name {
            self.new.name.clone()
        } else {
            format!("{}, then {}", self.old.name, self.new.name)
        }
    }
}

impl<'a> PlanComparison<'a> {
    /// An error says why a budget cannot be judged.
    pub fn new(
        old: &'a PlanAnswer,
        new: &'a PlanAnswer,
        budgets: &[Budget],
    ) -> Result<Self, String> {
        let mut pairs = Vec::new();
        for option in &new.options {
            if let Some(before) = old.option(&option.name) {
                pairs.push(OptionPair { old: before, new: option });
            }
        }
        let picks = pick_of(old).zip(pick_of(new)).map(|(old, new)| OptionPair { old, new });
        let mut comparison = Self {
            old,
            new,
            picks,
            pairs,
            checks: Vec::new(),
            faults: faults(old, new),
            warnings: unpaired_warnings(old, new),
        };
        comparison.warnings.extend(picks.map(losses).unwrap_or_default());
        if old.wiretoll != new.wiretoll {
            comparison.warnings.push(format!(
                "the plans ran on two versions of wiretoll ({}, then {}), which may explain a \
                 change; run both with one",
                old.wiretoll, new.wiretoll
            ));
        }
        for (side, answer) in [("old", old), ("new", new)] {
            let warnings = answer.warnings.iter().map(|warning| format!("{side}: {warning}"));
            comparison.warnings.extend(warnings);
        }
        for budget in budgets {
            if !Metric::OF_PLANS.contains(&budget.metric) {
                return Err(format!(
                    "--budget {}: a plan has no {}; give a budget on battery_days or \
                     bytes_per_month",
                    budget.text,
                    budget.metric.key()
                ));
            }
            comparison.check_pick(budget)?;
            comparison.check_options(budget)?;
        }
        Ok(comparison)
    }

    pub fn basis(&self, metric: Metric) -> Option<Basis> {
        self.new.basis.get(metric.key().as_str()).copied()
    }

    fn check_pick(&mut self, budget: &Budget) -> Result<(), String> {
        // A new plan without a pick is a fault already.
        let Some(new) = pick_of(self.new) else { return Ok(()) };
        let old = pick_of(self.old);
        if old.is_none() && budget.limit.is_relative() {
            return Err(format!(
                "--budget {}: the old plan has no pick to hold the new one against; give an \
                 absolute limit, like battery_days=300d or bytes_per_month=1MB",
                budget.text
            ));
        }
        let name = self.picks.map_or(new.name.clone(), OptionPair::name);
        let check = self.check(budget, Scope::Pick, old, new)?;
        self.checks.push(Check { case: format!("the pick: {name}"), ..check });
        Ok(())
    }

    /// Most plans list options that were never near an absolute limit, and that nobody ships. So
    /// such a limit holds only those that kept to it before.
    fn check_options(&mut self, budget: &Budget) -> Result<(), String> {
        let mut were_past = Vec::new();
        for &OptionPair { old, new } in &self.pairs {
            let is_both_picks = self
                .picks
                .is_some_and(|picks| picks.old.name == old.name && picks.new.name == new.name);
            if is_both_picks || !meets_needs(old) || !meets_needs(new) {
                continue;
            }
            let check = self.check(budget, Scope::Option, Some(old), new)?;
            let is_past = |value| budget.limit.judge(None, value, 0.0).verdict == Verdict::Fail;
            if !budget.limit.is_relative()
                && check.judgement.old.is_some_and(is_past)
                && is_past(check.judgement.new)
            {
                were_past.push(new.name.as_str());
            } else {
                self.checks.push(check);
            }
        }
        if !were_past.is_empty() {
            self.warnings.push(format!(
                "{} past {} in the old plan too, and not held to it: {}",
                show::counted(were_past.len() as u64, "option"),
                budget.text,
                were_past.join(", ")
            ));
        }
        Ok(())
    }

    /// A plan repeats exactly, so that its estimates are judged without a margin.
    fn check(
        &self,
        budget: &Budget,
        scope: Scope,
        old: Option<&PlanOption>,
        new: &PlanOption,
    ) -> Result<Check, String> {
        let metric = budget.metric;
        let missing = |side: &str| {
            format!(
                "--budget {}: the {side} plan has no {} to judge {} by; run that plan again, on \
                 a device with a battery",
                budget.text,
                metric.key(),
                new.name
            )
        };
        let new_value = metric.of_option(new).ok_or_else(|| missing("new"))?;
        let old_value = old.and_then(|old| metric.of_option(old));
        if old_value.is_none() && budget.limit.is_relative() {
            return Err(missing("old"));
        }
        let judgement = budget.limit.judge(old_value, new_value, 0.0);
        Ok(Check { basis: self.basis(metric), ..budget.check(&new.name, scope, judgement) })
    }
}

fn has_run(option: &PlanOption) -> bool {
    Metric::OF_PLANS.iter().any(|metric| metric.of_option(option).is_some())
}

fn meets_needs(option: &PlanOption) -> bool {
    option.ruled_out.is_none() && has_run(option)
}

fn pick_of(answer: &PlanAnswer) -> Option<&PlanOption> {
    answer.option(answer.pick.as_ref()?).filter(|option| meets_needs(option))
}

fn faults(old: &PlanAnswer, new: &PlanAnswer) -> Vec<Fault> {
    let mut faults = Vec::new();
    if pick_of(new).is_none() {
        let message = match pick_of(old) {
            Some(pick) => format!("no option meets the needs, and {} did before", pick.name),
            None => "no option meets the needs, and none did before".into(),
        };
        faults.push(Fault { kind: FaultKind::NoPick, case: "the pick".into(), message });
    }
    for before in old.options.iter().filter(|option| meets_needs(option)) {
        let now = new.option(&before.name);
        let why = now.and_then(|now| now.ruled_out.as_deref()).unwrap_or("it has no figures");
        let (kind, message) = match now {
            None => (FaultKind::NotRun, "it is no longer an option".into()),
            Some(now) if meets_needs(now) => continue,
            Some(now) if has_run(now) => (FaultKind::RuledOut, format!("it is ruled out: {why}")),
            Some(_) => (FaultKind::NotRun, format!("it no longer runs: {why}")),
        };
        faults.push(Fault { kind, case: before.name.clone(), message });
    }
    faults
}

fn unpaired_warnings(old: &PlanAnswer, new: &PlanAnswer) -> Vec<String> {
    let mut warnings = Vec::new();
    for (side, own, other) in [("new", new, old), ("old", old, new)] {
        for option in own.options.iter().filter(|option| other.option(&option.name).is_none()) {
            warnings.push(format!("{} is only in the {side} plan", option.name));
        }
    }
    warnings
}

/// A pick that does less often lasts longer, so that no budget would notice it.
fn losses(OptionPair { old, new }: OptionPair) -> Vec<String> {
    const NOTABLE_SHARE: f64 = 0.01;
    let protections = [
        ("forward secrecy", old.protects.forward_secrecy, new.protects.forward_secrecy),
        ("mutual authentication", old.protects.mutual, new.protects.mutual),
        ("post-quantum key exchange", old.protects.post_quantum, new.protects.post_quantum),
        ("way for the server to speak first", old.protects.reachable, new.protects.reachable),
    ];
    let mut warnings = Vec::new();
    for (what, had, has) in protections {
        if had && !has {
            warnings.push(format!(
                "the new pick has no {what}, which the old one had; if you need it, say so in \
                 the plan's require"
            ));
        }
    }
    if let (Some(before), Some(now)) = (old.delivered, new.delivered)
        && now < before - NOTABLE_SHARE
    {
        warnings.push(format!(
            "the new pick delivers {} of the messages, and the old one {}",
            show::share(now, 1.0),
            show::share(before, 1.0)
        ));
    }
    warnings
}
