//! A comparison for people.

use wiretoll_phases::Phase;
use wiretoll_units::Basis;
use wiretoll_units::show::{self, Dimension};

use super::budget::ROUNDING;
use super::{Comparison, Pair, Total, Verdict, Wholes};
use crate::study::{Measure, Metric};
use crate::{Cell, Page, Table};

const MEASURES: [Measure; 5] =
    [Measure::BytesUp, Measure::BytesDown, Measure::Time, Measure::ModelledTime, Measure::Energy];

fn change(old: f64, new: f64) -> f64 {
    if (new - old).abs() <= ROUNDING * old.abs() { 0.0 } else { new - old }
}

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
        let change = change(old.mean, new.mean);
        let (margin, dimension) = (new.margin_beside(&old, 1.0), metric.dimension());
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
        let mut details = Page::default();
        let mut changed = 0;
        for pair in &self.pairing.pairs {
            if pair.add_to(&mut details) {
                changed += 1;
            }
        }
        let mut page = Page::new(format!("{new} against {old}"));
        page.lead(self.answer(changed));
        let mut faults = Table::new(["case", "what no longer works"]);
        for fault in &self.faults {
            faults.row([Cell::from(&fault.case), Cell::from(&fault.message)]);
        }
        page.table(faults);
        page.table(self.budget_table());
        self.add_totals(&mut page);
        page.append(details);
        page.note(
            "± is the 95% interval. Phases are listed where they changed. * is modelled, \
             ~ inferred and ^ emulated.",
        );
        page
    }

    /// `changed` is how many pairs did.
    fn answer(&self, changed: usize) -> String {
        let checks = self.checks.len();
        let failed = self.count(Verdict::Fail);
        let open = self.count(Verdict::Inconclusive);
        let faults = show::counted(self.faults.len() as u64, "fault");
        if failed > 0 && !self.faults.is_empty() {
            format!("{failed} of {checks} checks are over budget, and the new side has {faults}.")
        } else if failed > 0 {
            format!("{failed} of {checks} checks are over budget.")
        } else if !self.faults.is_empty() {
            format!("The new side has {faults} that the old one has not.")
        } else if open > 0 {
            format!("No budget is exceeded for sure; {open} of {checks} checks are inconclusive.")
        } else if checks > 0 {
            "Every budget holds.".into()
        } else if changed > 0 {
            format!(
                "{changed} of {} changed.",
                show::counted(self.pairing.pairs.len() as u64, "case")
            )
        } else if self.totals.iter().any(has_clearly_changed) {
            "No mean changed by more than the noise, but the totals differ.".into()
        } else {
            "Nothing changed by more than the noise.".into()
        }
    }

    fn budget_table(&self) -> Table {
        let mut table = Table::new(["budget", "case", "old", "new", "verdict"]);
        for check in &self.checks {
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

    fn add_totals(&self, page: &mut Page) {
        const OF_A_CAPTURE: [&str; 7] =
            ["bytes", "bytes_up", "bytes_down", "elapsed_s", "energy_j", "servers", "connections"];
        let is_shown = |total: &&Total| match self.wholes {
            Wholes::Captures(_) => OF_A_CAPTURE.contains(&total.key.as_str()),
            _ => true,
        };
        if self.totals.is_empty() {
            return;
        }
        let mut table = Table::new(["figure", "old", "new", "change", "share"]);
        for total in self.totals.iter().filter(is_shown) {
            let mut cells = vec![Cell::from(&total.key)];
            for value in [total.old, total.new] {
                cells.push(Cell::of(total.dimension, value).marked(total.basis));
            }
            let change = change(total.old, total.new);
            if change != 0.0 {
                cells.push(signed(total.dimension, change));
                if total.old > 0.0 {
                    let share = format!("{:+.1}%", 100.0 * change / total.old);
                    cells.push(Cell::figure(share, total.new / total.old));
                }
            }
            table.row(cells);
        }
        page.heading("The whole recordings");
        page.table(table);
    }
}

/// Times are left out, since a total does not show their noise.
fn has_clearly_changed(total: &Total) -> bool {
    const CLEAR_SHARE: f64 = 0.05;
    total.dimension != Dimension::Time
        && (total.new - total.old).abs() > CLEAR_SHARE * total.old.abs()
}
