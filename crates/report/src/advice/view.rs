//! A capture's advice for people.

use wiretoll_units::show::{self, Dimension};

use super::{Advice, Saving};
use crate::{Cell, Page, Table};

pub(super) fn amounts(saving: Saving) -> String {
    let parts = [
        (Dimension::Size, Some(saving.bytes)),
        (Dimension::Time, Some(saving.time_s)),
        (Dimension::Energy, saving.energy_j),
    ];
    parts
        .into_iter()
        .filter_map(|(dimension, value)| {
            Some(dimension.show(value.filter(|value| *value != 0.0)?) + "*")
        })
        .collect::<Vec<_>>()
        .join(", ")
}

pub(super) fn saving_cells(saving: Saving) -> [Cell; 3] {
    [
        Cell::of(Dimension::Size, saving.bytes),
        Cell::of(Dimension::Time, saving.time_s),
        Cell::of(Dimension::Energy, saving.energy_j),
    ]
}

impl Advice {
    pub fn page(&self, name: &str) -> Page {
        let mut page = Page::new(name);
        page.lead(match self.findings.len() {
            0 => "Nothing to change.".into(),
            count => {
                format!("{}, the largest saving first.", show::counted(count as u64, "finding"))
            }
        });
        let mut table =
            Table::new(["finding", "who can act", "saves*", "time*", "energy*", "then*"]);
        for finding in &self.findings {
            let after = finding.after.map(|after| after.sentence()).unwrap_or_default();
            table.row(
                [finding.file_stem().into(), finding.who.into()]
                    .into_iter()
                    .chain(saving_cells(finding.saves))
                    .chain([after.into()]),
            );
        }
        page.table(table);
        if let Some(before) = self.before {
            page.paragraph(format!("As it is*: {}.", before.sentence()));
        }
        for finding in &self.findings {
            page.heading(finding.file_stem());
            page.paragraph(&finding.message);
            page.note(format!("Trade-off: {}", finding.tradeoff));
        }
        if !self.post_quantum.is_empty() {
            page.heading("When post-quantum comes");
            self.post_quantum.iter().for_each(|forecast| page.note(forecast.sentence()));
        }
        if !self.findings.is_empty() {
            page.paragraph("* Estimated from this capture's own messages. Savings overlap, and a negative one is a cost. --studies DIR writes a study that checks each.");
        } else if !self.post_quantum.is_empty() || self.before.is_some() {
            page.paragraph("* Estimated from this capture's own messages.");
        }
        page
    }
}
