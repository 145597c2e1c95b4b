//! The plots that fit what a study varied.

use wiretoll_phases::Phase;
use wiretoll_study::Params;
use wiretoll_units::show::Dimension;

use super::view::{BYTES, DEVICE_TIME, ENERGY, TIME};
use super::{Measure, Metric, Row, Summary, distinct};
use crate::Page;
use crate::plot::{self, Axis, Lines, Point, Stacks};

const MAX_FIGURES: usize = 24;
const MAX_SERIES: usize = 8;

impl Summary<'_> {
    fn plotted(&self) -> Vec<(&'static str, Metric)> {
        let all = [
            ("bytes", BYTES),
            ("time here", TIME),
            ("time on the device", DEVICE_TIME),
            ("energy", ENERGY),
        ];
        let is_vpn = self.rows.iter().any(|row| row.params.is_tunnelled());
        let more = [
            ("round trip", Metric::RoundTrip, self.has_pages()),
            ("client's CPU", Metric::ClientCpu, is_vpn),
            ("datagrams received", Metric::Received, true),
        ];
        let more = more
            .into_iter()
            .filter(|(.., is_wanted)| *is_wanted)
            .map(|(title, metric, _)| (title, metric));
        let is_shown =
            |metric: Metric| self.has(metric) && (metric != TIME || !self.has(DEVICE_TIME));
        all.into_iter().chain(more).filter(|(_, metric)| is_shown(*metric)).collect()
    }

    pub(super) fn phase_plots(&self, page: &mut Page) {
        let parts: Vec<_> =
            Phase::ALL.map(Phase::name).into_iter().chain(["start-up", "radio tail"]).collect();
        for (index, rows) in self.groups().into_iter().take(MAX_FIGURES).enumerate() {
            let (shared, names) = self.names(&rows);
            let panel = |(title, metric): (&str, Metric)| {
                let Metric::Whole(measure) = metric else { return None };
                let around = [Metric::StartupEnergy, Metric::TailEnergy]
                    .into_iter()
                    .filter(|_| measure == Measure::Energy);
                let metrics: Vec<_> = Phase::ALL
                    .map(|phase| Metric::Of(phase, measure))
                    .into_iter()
                    .chain(around)
                    .collect();
                let bars = rows
                    .iter()
                    .map(|row| metrics.iter().map_while(|metric| row.mean(*metric)).collect())
                    .collect();
                let has_several = rows.iter().any(|row| row.mean(Metric::Connections) > Some(1.0));
                let title = if has_several && metric.dimension() == Dimension::Time {
                    "connections' time, summed"
                } else {
                    title
                };
                Some(Stacks {
                    axis: Axis::new(title, metric.dimension(), self.basis(metrics[0])),
                    bars,
                })
            };
            let panels: Vec<_> = self.plotted().into_iter().filter_map(panel).collect();
            let title = if shared.is_empty() {
                "Phases of each case".into()
            } else {
                format!("Phases at {shared}")
            };
            page.plot(
                format!("phases-{}", index + 1),
                plot::stacked(&title, &names, &parts, &panels),
            );
        }
    }

    /// Ratios against each swept number; with nothing to compare to, the figures themselves.
    pub(super) fn ratio_plots(&self, page: &mut Page) {
        let has_ratios =
            self.rows.iter().any(|row| row.baseline.is_some() && !self.is_baseline(row));
        for key in self.swept.iter().filter(|key| *key != "seed") {
            let rows: Vec<&Row> = self
                .rows
                .iter()
                .filter(|row| {
                    row.params.number(key).is_some() && (!has_ratios || !self.is_baseline(row))
                })
                .collect();
            let others: Vec<_> = self.swept.iter().filter(|other| *other != key).collect();
            let name = |row: &Row| {
                format!("{}, {}", row.case, row.describe(&others))
                    .trim_end_matches([',', ' '])
                    .to_string()
            };
            let (factor, dimension) = if key == "loss" {
                (100.0, Dimension::Percent)
            } else if key == "mtu" {
                (1.0, Dimension::Size)
            } else {
                (1.0, Params::dimension(key).unwrap_or(Dimension::Count))
            };
            let point = |row: &Row, metric| {
                let x = factor * row.params.number(key)?;
                if has_ratios {
                    self.ratio(row, metric).map(|ratio| Point {
                        x,
                        y: ratio.ratio,
                        interval: ratio.ratio_ci_low.zip(ratio.ratio_ci_high),
                    })
                } else {
                    row.stats(metric).map(|stats| Point {
                        x,
                        y: stats.mean,
                        interval: stats.ci_low.zip(stats.ci_high),
                    })
                }
            };
            let mut names = distinct(rows.iter().map(|row| name(row)));
            names.retain(|wanted| rows.iter().filter(|row| name(row) == *wanted).count() > 1);
            for (index, names) in names.chunks(MAX_SERIES).take(MAX_FIGURES).enumerate() {
                let panel = |(title, metric): (&str, Metric)| {
                    let series = names.iter().map(|wanted| {
                        let mut points: Vec<_> = rows
                            .iter()
                            .filter(|row| name(row) == *wanted)
                            .filter_map(|row| point(row, metric))
                            .collect();
                        points.sort_by(|a, b| a.x.total_cmp(&b.x));
                        points
                    });
                    let (title, dimension) = if has_ratios {
                        (format!("{title}: ratio"), Dimension::Count)
                    } else {
                        (title.into(), metric.dimension())
                    };
                    Lines {
                        axis: Axis::new(title, dimension, self.basis(metric)),
                        series: series.collect(),
                    }
                };
                let panels: Vec<_> = self.plotted().into_iter().map(panel).collect();
                let subject = if has_ratios {
                    if self.rows.iter().any(|row| row.params.baseline.is_some()) {
                        "Ratio to each case's baseline".into()
                    } else {
                        format!("Ratio to {}", self.rows[0].case)
                    }
                } else {
                    "Cost".into()
                };
                let svg = plot::lines(
                    &format!("{subject} against {key}, with 95% intervals"),
                    names,
                    &Axis::new(key, dimension, None),
                    &panels,
                );
                page.plot(format!("by-{key}-{}", index + 1), svg);
            }
        }
    }
}
