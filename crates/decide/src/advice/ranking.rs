//! Ranks a study's cases for a goal.

use std::cmp::Ordering;

use serde::Serialize;
use wiretoll_device::Profile;
use wiretoll_phases::Security;
use wiretoll_units::Basis;

use super::finding::{Finding, Who};
use super::needs::{Need, objection, tradeoff};
use super::outlook::{Outlook, Schedule, warn_of_gaps};
use super::saving::Saving;
use crate::metric::Metric;
use crate::study::{Row, Summary};

pub struct Wishes<'a> {
    /// By default energy, or without it bytes.
    pub goal: Option<Metric>,
    pub needs: &'a [Need],
    pub every_s: Option<f64>,
    pub profile: Option<&'a Profile>,
    /// The same trials, as priced on the profile at its worst and at its best.
    pub extremes: Option<[&'a Summary<'a>; 2]>,
}

#[derive(Serialize)]
pub struct Ranking {
    pub schema: u32,
    pub goal: String,
    pub findings: Vec<Finding>,
    pub ranking: Vec<Ranked>,
    pub warnings: Vec<String>,
    #[serde(skip)]
    pub metric: Metric,
}

#[derive(Serialize)]
pub struct Ranked {
    pub case: String,
    pub name: String,
    /// The swept values that it shares with those that it is ranked among.
    pub among: String,
    /// `None` for one that is ruled out.
    pub rank: Option<usize>,
    pub value: Option<f64>,
    pub basis: Option<Basis>,
    pub ruled_out: Option<&'static str>,
    pub within_noise_of_best: bool,
    pub outlook: Option<Outlook>,
}

/// One way of doing a job.
#[derive(Clone)]
struct Candidate<'a> {
    row: &'a Row<'a>,
    name: String,
    value: Option<f64>,
    ruled_out: Option<&'static str>,
}

struct Judge<'a> {
    summary: &'a Summary<'a>,
    wishes: &'a Wishes<'a>,
    metric: Metric,
}

impl Ranking {
    /// An error says which figure is missing.
    pub fn of<'a>(summary: &'a Summary<'a>, wishes: &'a Wishes<'a>) -> Result<Self, String> {
        let metric = match wishes.goal {
            Some(Metric::TIME) => Metric::Whole(summary.device_time()),
            Some(goal) => goal,
            None if summary.has(Metric::ENERGY) => Metric::ENERGY,
            None => Metric::BYTES,
        };
        let goal = metric.key();
        if !summary.has(metric) {
            return Err(format!(
                "its trials have no {goal}; add --device, or choose another --goal"
            ));
        }
        let judge = Judge { summary, wishes, metric };
        let mut warnings = summary.warnings();
        if wishes.every_s.is_some() {
            warn_of_gaps(judge.battery_j(), judge.idle_w(), &mut warnings);
        }
        let mut all =
            Self { schema: 1, goal, findings: Vec::new(), ranking: Vec::new(), warnings, metric };
        for rows in summary.alternatives() {
            judge.rank(&rows, &mut all);
        }
        Ok(all)
    }
}

impl<'a> Judge<'a> {
    /// Adds rows that do the same job to `all`, and a finding for the best of them.
    fn rank(&self, rows: &[&'a Row<'a>], all: &mut Ranking) {
        let names = self.summary.names(rows);
        let mut candidates: Vec<_> =
            rows.iter().zip(names.own).map(|(row, name)| self.candidate(row, name)).collect();
        let is_protected = |candidate: &&Candidate| {
            candidate.row.params.security != Security::None && candidate.value.is_some()
        };
        let first_protected = candidates.iter().find(is_protected).cloned();

        let order = |candidate: &Candidate| {
            let cost = candidate.value.map_or(f64::MAX, |value| self.metric.sign() * value);
            (candidate.ruled_out.is_some(), cost)
        };
        candidates.sort_by(|a, b| order(a).partial_cmp(&order(b)).unwrap_or(Ordering::Equal));
        let best = candidates.first().filter(|candidate| candidate.ruled_out.is_none());

        for (rank, candidate) in (1..).zip(&candidates) {
            let row = candidate.row;
            let is_near_best = best.is_some_and(|best| self.is_within_noise(row, best.row));
            all.ranking.push(Ranked {
                case: row.case.into(),
                name: candidate.name.clone(),
                among: names.shared.clone(),
                rank: if candidate.ruled_out.is_none() { Some(rank) } else { None },
                value: candidate.value,
                basis: row.basis(self.metric),
                ruled_out: candidate.ruled_out,
                within_noise_of_best: rank > 1 && is_near_best,
                outlook: self.outlook(row),
            });
        }
        if let (Some(best), Some(first)) = (best, first_protected) {
            all.findings.push(self.finding(best, &first, &names.shared));
        }
    }

    fn candidate(&self, row: &'a Row<'a>, name: String) -> Candidate<'a> {
        let value = row.mean(self.metric);
        let mut ruled_out = objection(row.params, self.wishes.needs);
        if ruled_out.is_none() && value.is_none() {
            ruled_out = Some("no trial has the figure");
        }
        Candidate { row, name, value, ruled_out }
    }

    fn is_within_noise(&self, row: &Row, other: &Row) -> bool {
        let (Some(own), Some(others)) = (row.stats(self.metric), other.stats(self.metric)) else {
            return false;
        };
        own.over(&others).is_some_and(|ratio| ratio.is_noise())
    }

    /// The saving is against `first`.
    fn finding(&self, best: &Candidate, first: &Candidate, among: &str) -> Finding {
        let time = Metric::Whole(self.summary.device_time());
        let less = |metric| Some(first.row.mean(metric)? - best.row.mean(metric)?);
        let saves = Saving {
            bytes: less(Metric::BYTES).unwrap_or(0.0),
            time_s: less(time).unwrap_or(0.0),
            energy_j: less(Metric::ENERGY),
        };

        let extreme = if self.metric.sign() < 0.0 { "most" } else { "least" };
        let place = if among.is_empty() { String::new() } else { format!(" at {among}") };
        let goal = self.metric.key();
        let mut message = format!("For the {extreme} {goal}{place}, pick {}.", best.name);
        if best.name != first.name {
            message += &format!(" Its saving is against {}, the first protected case.", first.name);
        }

        let mut finding =
            Finding::new("best-case", Who::Both, message, tradeoff(best.row.params), &[saves]);
        finding.after = self.outlook(best.row);
        finding.basis.clear();
        for (field, metric) in [("saves.time_s", time), ("saves.energy_j", Metric::ENERGY)] {
            if let Some(basis) = best.row.basis(metric) {
                finding.basis.insert(field.into(), basis);
            }
        }
        finding
    }

    fn outlook(&self, row: &Row) -> Option<Outlook> {
        let schedule = Schedule {
            every_s: self.wishes.every_s?,
            bytes: row.mean(Metric::BYTES)?,
            net_j: row.mean(Metric::ENERGY),
            idle_w: self.idle_w().unwrap_or(0.0),
            battery_j: self.battery_j(),
            extremes: self.extremes(row),
        };
        Some(schedule.after(Saving::default()))
    }

    /// The row's energy at its worst and best, as multiples.
    fn extremes(&self, row: &Row) -> Option<[f64; 2]> {
        let [worst, best] = self.wishes.extremes?;
        let index = self.summary.rows.iter().position(|other| std::ptr::eq(other, row))?;
        let energy_j = row.mean(Metric::ENERGY)?;
        let multiple =
            |extreme: &Summary| Some(extreme.rows.get(index)?.mean(Metric::ENERGY)? / energy_j);
        Some([multiple(worst)?, multiple(best)?])
    }

    fn battery_j(&self) -> Option<f64> {
        self.wishes.profile?.battery_j()
    }

    fn idle_w(&self) -> Option<f64> {
        self.wishes.profile?.idle_w()
    }
}
