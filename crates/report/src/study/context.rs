//! What a reader needs to judge a study's figures: doubts about them, and what others have published.

use wiretoll_study::Published;
use wiretoll_units::show;

use super::view::{DEVICE_TIME, ENERGY, TIME};
use super::{Metric, Row, Summary, distinct};
use crate::{Cell, Page, Table};

impl Summary<'_> {
    /// Each with its remedy.
    pub fn warnings(&self) -> Vec<String> {
        let outliers = |row: &Row| {
            [TIME, DEVICE_TIME, ENERGY]
                .iter()
                .filter_map(|metric| Some(row.stats(*metric)?.outliers()))
                .max()
                .unwrap_or(0)
        };
        let rows: Vec<_> =
            self.rows.iter().filter(|row| row.params.loss == 0.0 && outliers(row) > 0).collect();
        let trials = || self.rows.iter().flat_map(|row| &row.ok);
        let (busy, all) = (trials().filter(|trial| trial.busy_machine).count(), trials().count());
        let mut warnings = Vec::new();
        if !rows.is_empty() {
            let (count, cases) = (
                rows.iter().map(|row| outliers(row) as u64).sum(),
                distinct(rows.iter().map(|row| row.case)),
            );
            warnings.push(format!("{} in the time or energy of {}, kept in the means; go by the medians in summary.csv, or raise repeats", show::counted(count, "outlier"), cases[..cases.len().min(3)].join(", ")));
        }
        if busy > 1 && 3 * busy > all {
            warnings.push(format!("other programs kept every core busy before {busy} of {all} trials, which inflates times; close them and run again"));
        }
        warnings
    }

    pub(super) fn published(&self, page: &mut Page, figures: &[Published]) {
        let ours = |figure: &Published| {
            let is_meant = |row: &&Row| {
                row.case == figure.case
                    && figure
                        .at
                        .split(',')
                        .filter_map(|pair| pair.split_once('='))
                        .all(|(key, value)| row.value(key.trim()) == value.trim())
            };
            let (row, metric) = (
                self.rows.iter().find(is_meant)?,
                Metric::by_key(figure.metric.trim_start_matches("ratio "))?,
            );
            let cell = match figure.metric.starts_with("ratio ") {
                true => self.ratio(row, metric).map(|ratio| {
                    Cell::figure(
                        format!(
                            "{:.*}×",
                            if (ratio.ratio - 1.0).abs() < 0.1 { 4 } else { 2 },
                            ratio.ratio
                        ),
                        ratio.ratio,
                    )
                })?,
                false => Cell::of(metric.dimension(), row.mean(metric)?),
            };
            Some([(&figure.what).into(), (&figure.theirs).into(), cell.marked(row.basis(metric))])
        };
        let mut table = Table::new(["figure", "the paper", "this run"]);
        figures.iter().filter_map(ours).for_each(|cells| table.row(cells));
        if !table.rows.is_empty() {
            page.heading("Beside the paper");
            page.table(table);
            page.note("Counts carry over between machines. Times and joules belong to the authors' hardware, and need not agree.");
        }
    }
}
