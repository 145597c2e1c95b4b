//! Ranks a study's cases for a goal.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use serde::Serialize;
use wiretoll_device::Profile;
use wiretoll_phases::Security;
use wiretoll_study::Need;
use wiretoll_units::Basis;

use super::finding::{Finding, Who};
use super::needs::{objection, tradeoff};
use super::outlook::{Outlook, Schedule, floor_w, warn_of_gaps};
use super::saving::Saving;
use crate::metric::Metric;
use crate::study::{Row, Summary};

pub struct Wishes<'a> {
    /// By default energy, or without it bytes.
    pub goal: Option<Metric>,
    pub needs: &'a [Need],
    pub every_s: Option<f64>,
    /// The device of each parameter set, under that set's conditions.
    pub profiles: &'a BTreeMap<usize, Profile>,
}

#[derive(Serialize)]
pub struct Ranking {
    pub schema: u32,
    pub goal: String,
    pub findings: Vec<Finding>,
    pub ranking: Vec<Ranked>,
    /// The key of the unknown that the energy depends on most.
    pub most_uncertain: Option<String>,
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
    /// The range of a modelled energy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value_low: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value_high: Option<f64>,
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
        judge.warn_of_schedule(&mut warnings);
        let most_uncertain = summary.most_uncertain().map(String::from);
        let mut all = Self {
            schema: 1,
            goal,
            findings: Vec::new(),
            ranking: Vec::new(),
            most_uncertain,
            warnings,
            metric,
        };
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
            let range = row.range(self.metric);
            all.ranking.push(Ranked {
                case: row.case.into(),
                name: candidate.name.clone(),
                among: names.shared.clone(),
                rank: if candidate.ruled_out.is_none() { Some(rank) } else { None },
                value: candidate.value,
                value_low: range.map(|range| range.low),
                value_high: range.map(|range| range.high),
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
        let (bytes, time_s) = (less(Metric::BYTES).unwrap_or(0.0), less(time).unwrap_or(0.0));
        // Much of what is unknown costs both cases alike, and so leaves the saving as it is.
        let spreads = first.row.spread(Metric::ENERGY).zip(best.row.spread(Metric::ENERGY));
        let range = spreads.map(|(first, best)| first.with(&best, |a, b| a - b).range());
        let saves = Saving::new(bytes, time_s, less(Metric::ENERGY), range);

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
        let schedule = Schedule::of_row(row, self.profile(row), self.wishes.every_s)?;
        Some(schedule.after(Saving::default()))
    }

    fn profile(&self, row: &Row) -> Option<&Profile> {
        self.wishes.profiles.get(&row.ok.first()?.variant)
    }

    fn warn_of_schedule(&self, warnings: &mut Vec<String>) {
        /// A period also holds its request's time, and so is longer than the interval.
        const OTHER_PACE: f64 = 0.1;
        let Some(every_s) = self.wishes.every_s else { return };
        let mut rows = self.summary.rows.iter().filter(|row| !row.ok.is_empty());
        if let Some(row) = rows.clone().next() {
            let profile = self.profile(row);
            warn_of_gaps(profile.and_then(Profile::battery_j), floor_w(row, profile), warnings);
        }
        let differs = |period_s: f64| (period_s / every_s - 1.0).abs() > OTHER_PACE;
        if rows.any(|row| row.mean(Metric::Period).is_some_and(differs)) {
            let warning = "the trials ran at another interval than --every, and keep-alives, \
                           tails and NAT timeouts count as they did there; run the study with \
                           that interval";
            warnings.push(warning.into());
        }
    }
}
