//! For web pages: how the energy ratio follows the time ratio.

use wiretoll_study::Workload;
use wiretoll_units::Basis;
use wiretoll_units::show::Dimension;

use super::view::ENERGY;
use super::{Metric, Summary};
use crate::Page;
use crate::plot::{self, Axis};
use crate::stats::Line;

pub(super) struct EnergyOnTime {
    points: Vec<(f64, f64)>,
    line: Line,
    basis: Option<Basis>,
}

impl EnergyOnTime {
    pub fn sentence(&self) -> String {
        let (Line { slope, intercept, r_squared }, mark) =
            (self.line, self.basis.map(|basis| format!(" ({})", basis.name())).unwrap_or_default());
        format!(
            "Fitted line{mark}: energy ratio = {slope:.2} × time ratio {intercept:+.2}, with R² = {r_squared:.2}."
        )
    }
}

impl Summary<'_> {
    pub(super) fn has_pages(&self) -> bool {
        self.rows.iter().any(|row| row.params.workload == Workload::Page)
    }

    pub(super) fn energy_on_time(&self) -> Option<EnergyOnTime> {
        let (rows, time) = (
            self.rows.iter().filter(|row| self.has_pages() && !self.is_baseline(row)),
            Metric::Whole(self.device_time()),
        );
        let points: Vec<_> = rows
            .filter_map(|row| Some((self.ratio(row, time)?.ratio, self.ratio(row, ENERGY)?.ratio)))
            .collect();
        Some(EnergyOnTime { line: Line::fit(&points)?, points, basis: self.basis(ENERGY) })
    }

    pub(super) fn energy_on_time_plot(&self, page: &mut Page) {
        let Some(fit) = self.energy_on_time() else { return };
        let axes = [
            ("time: ratio", self.basis(Metric::Whole(self.device_time()))),
            ("energy: ratio", fit.basis),
        ];
        let axes = axes.map(|(title, basis)| Axis::new(title, Dimension::Count, basis));
        page.plot("energy-on-time", plot::scatter(&fit.sentence(), &axes, &fit.points, fit.line));
    }
}
