//! A comparison for people.

use wiretoll_phases::Phase;
use wiretoll_units::Basis;
use wiretoll_units::show::{self, Dimension};

use super::{Comparison, Pair, Verdict};
use crate::study::{Measure, Metric};
use crate::{Cell, Page, Table};

const MEASURES: [Measure; 5] =
    [Measure::BytesUp, Measure::BytesDown, Measure::Time, Measure::ModelledTime, Measure::Energy];

fn signed(dimension: Dimension, change: f64) -> Cell {
    Cell::figure(
        format!("{}{}", if change < 0.0 { "-" } else { "+" }, dimension.show(change.abs())),
        change,
    )
}

impl Pair<'_> {
    /// A table's row, and whether the figure really changed.
    fn line(&self, metric: Metric) -> Option<(Vec<Cell>, bool)> {
        let (old, new) = (self.old.stats(metric)?, self.new.stats(metric)?);
        let (change, margin, dimension) =
            (new.mean - old.mean, new.margin_beside(&old, 1.0), metric.dimension());
        let is_real = change.abs() > margin.unwrap_or(0.0);
        let share = new.over(&old).filter(|_| change != 0.0).map(|ratio| {
            let margin = ratio
                .ratio_ci_high
                .map(|high| format!(" ±{:.1}%", 100.0 * (high - ratio.ratio)))
                .unwrap_or_default();
            Cell::figure(format!("{:+.1}%{margin}", 100.0 * (ratio.ratio - 1.0)), ratio.ratio)
        });
        let remark = match margin {
            _ if change == 0.0 => "the same",
            None if dimension != Dimension::Size => "no repeats, so the noise is unknown",
            _ if !is_real => "within the noise",
            _ => "",
        };
        let figure = |mean: f64, basis: Option<Basis>| Cell::of(dimension, mean).marked(basis);
        let cells = vec![
            metric.key().into(),
            figure(old.mean, self.old.basis(metric)),
            figure(new.mean, self.new.basis(metric)),
            if change == 0.0 { Cell::default() } else { signed(dimension, change) },
            share.unwrap_or_default(),
            remark.into(),
        ];
        Some((cells, is_real))
    }

    /// Returns whether a total changed.
    fn add_to(&self, page: &mut Page) -> bool {
        let failed =
            [("old", self.old), ("new", self.new)].into_iter().filter(|(_, row)| row.failed() > 0);
        let failed: String =
            failed.map(|(side, row)| format!("; {} {side} failed", row.failed())).collect();
        page.heading(format!(
            "{} ({} before, {} after{failed})",
            self.name,
            show::counted(self.old.ok.len() as u64, "repeat"),
            self.new.ok.len()
        ));
        let totals: Vec<_> = MEASURES
            .map(Metric::Whole)
            .into_iter()
            .chain([Metric::ClientCpu, Metric::Received])
            .filter_map(|metric| self.line(metric))
            .collect();
        let has_changed = totals.iter().any(|(_, is_real)| *is_real);
        let phases = Phase::ALL
            .into_iter()
            .flat_map(|phase| MEASURES.map(|measure| Metric::Of(phase, measure)))
            .chain([Metric::RoundTrips]);
        let mut table = Table::new(["figure", "old", "new", "change", "share", ""]);
        let changed = phases.filter_map(|metric| self.line(metric)).filter(|(_, is_real)| *is_real);
        totals.into_iter().chain(changed).for_each(|(cells, _)| table.row(cells));
        page.table(table);
        let mut messages = Table::new(["handshake message", "from", "old", "new", "change"]);
        for message in self.messages() {
            let size = |bytes: Option<f64>| {
                bytes.map_or("encrypted".into(), |bytes| Cell::of(Dimension::Size, bytes))
            };
            let change = message
                .new_bytes
                .zip(message.old_bytes)
                .map(|(new, old)| signed(Dimension::Size, new - old));
            messages.row([
                message.kind.into(),
                message.from.name().into(),
                size(message.old_bytes),
                size(message.new_bytes),
                change.unwrap_or_default(),
            ]);
        }
        page.table(messages);
        has_changed
    }
}

impl Comparison<'_> {
    pub fn page(&self, old: &str, new: &str) -> Page {
        let (mut page, mut details) = (Page::new(format!("{new} against {old}")), Page::default());
        let changed = self.pairs.iter().filter(|pair| pair.add_to(&mut details)).count();
        page.lead(match (self.count(Verdict::Fail), self.count(Verdict::Inconclusive)) {
            _ if self.checks.is_empty() && changed == 0 => {
                "Nothing changed by more than the noise.".into()
            }
            _ if self.checks.is_empty() => {
                format!("{changed} of {} changed.", show::counted(self.pairs.len() as u64, "case"))
            }
            (0, 0) => "Every budget holds.".into(),
            (0, open) => format!(
                "No budget is exceeded for sure; {open} of {} checks are inconclusive.",
                self.checks.len()
            ),
            (failed, _) => format!("{failed} of {} checks are over budget.", self.checks.len()),
        });
        let mut table = Table::new(["budget", "case", "old", "new", "verdict"]);
        for check in &self.checks {
            let verdict = match (check.verdict, check.repeats_needed) {
                (Verdict::Fail, _) => "over budget".into(),
                (_, Some(repeats)) => {
                    format!("inconclusive: needs about {}", show::counted(repeats, "repeat"))
                }
                _ => String::from("holds"),
            };
            let [old, new] = [check.old, Some(check.new)]
                .map(|mean| Cell::of(check.metric.dimension(), mean).marked(check.basis));
            table.row([(&check.budget).into(), (&check.case).into(), old, new, verdict.into()]);
        }
        page.table(table);
        page.append(details);
        page.note("± is the 95% interval. Phases are listed where they changed. * is modelled, ~ inferred and ^ emulated.");
        page
    }
}
