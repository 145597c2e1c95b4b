//! What a study found.

use wiretoll_units::Basis;

use super::row::Row;
use super::summary::Summary;
use crate::metric::Metric;
use crate::stats::{Line, Ratio};

/// The dearest and the cheapest row against their baselines, by the figure that matters most.
pub struct Answer<'a> {
    pub metric: Metric,
    pub worst: Standing<'a>,
    /// `None` if only one row is compared.
    pub best: Option<Standing<'a>>,
}

#[derive(Clone, Copy)]
pub struct Standing<'a> {
    pub row: &'a Row<'a>,
    pub ratio: Ratio,
}

/// For web pages: how the energy ratio follows the time ratio.
pub struct EnergyOnTime {
    /// Each row's time ratio and energy ratio.
    pub points: Vec<(f64, f64)>,
    pub line: Line,
    pub time_basis: Option<Basis>,
    pub energy_basis: Option<Basis>,
}

impl<'a> Answer<'a> {
    pub fn of(summary: &'a Summary<'a>) -> Option<Self> {
        let metric = if summary.has(Metric::ENERGY) {
            Metric::ENERGY
        } else if summary.has_tunnels() && summary.has(Metric::ClientCpu) {
            Metric::ClientCpu
        } else {
            Metric::BYTES
        };
        let mut standings = Vec::new();
        for row in summary.rows.iter().filter(|row| !summary.is_baseline(row)) {
            if let Some(ratio) = summary.ratio(row, metric) {
                standings.push(Standing { row, ratio });
            }
        }
        let by_ratio = |a: &&Standing, b: &&Standing| a.ratio.ratio.total_cmp(&b.ratio.ratio);
        let worst = *standings.iter().max_by(by_ratio)?;
        let best = *standings.iter().min_by(by_ratio)?;
        let best = if standings.len() > 1 { Some(best) } else { None };
        Some(Self { metric, worst, best })
    }
}

impl EnergyOnTime {
    pub fn of(summary: &Summary) -> Option<Self> {
        if !summary.has_pages() {
            return None;
        }
        let time = Metric::Whole(summary.device_time());
        let point = |row: &Row| {
            Some((summary.ratio(row, time)?.ratio, summary.ratio(row, Metric::ENERGY)?.ratio))
        };
        let compared = summary.rows.iter().filter(|row| !summary.is_baseline(row));
        let points: Vec<_> = compared.filter_map(point).collect();
        Some(Self {
            line: Line::fit(&points)?,
            points,
            time_basis: summary.basis(time),
            energy_basis: summary.basis(Metric::ENERGY),
        })
    }
}
