//! What a study of handshakes adds: their cost on the link, and each side's public-key work.

use wiretoll_phases::{Operation, Phase, Side, Work};
use wiretoll_study::{Timing, Workload};
use wiretoll_units::Basis;
use wiretoll_units::show::{self, Dimension};

use super::{Measure, Metric, Row, Summary, distinct};
use crate::plot::{self, Axis, Stacks};
use crate::{Cell, Page, Table};

const MAX_BARS: usize = 60;

/// A side's operations in one trial. Every trial of a row has the same.
fn work<'a>(row: &Row<'a>, side: Side) -> impl Iterator<Item = &'a Work> {
    let handshakes = row
        .ok
        .first()
        .copied()
        .into_iter()
        .flat_map(|trial| &trial.connections)
        .filter_map(|connection| connection.handshake.as_ref());
    handshakes.flat_map(move |handshake| &handshake.work[side])
}

/// The timings are OpenSSL's, and say nothing of another library's arithmetic.
fn runs_openssl(row: &Row) -> bool {
    !matches!(row.params.stack.as_deref(), Some("rustls" | "mbedtls"))
}

fn cost(work: &Work, timings: &[Timing]) -> Option<f64> {
    Some(
        f64::from(work.count)
            * timings
                .iter()
                .find(|timing| (timing.operation, Some(timing.key)) == (work.operation, work.key))?
                .cpu_s,
    )
}

/// Koschuch et al. count in RSA public operations. Of several sizes the smallest is taken.
fn unit(timings: &[Timing]) -> Option<&Timing> {
    timings
        .iter()
        .filter(|timing| timing.operation == Operation::RsaPublic)
        .min_by_key(|timing| timing.key)
}

impl Summary<'_> {
    pub(super) fn is_about_handshakes(&self) -> bool {
        self.rows.iter().all(|row| row.params.workload == Workload::Handshake)
    }

    pub(super) fn handshake_tables(&self, page: &mut Page, timings: &[Timing]) {
        page.heading("The handshake on the link");
        page.table(
            self.keyed_table(
                ["up", "down", "packets in all", "round trips", "median time", "95th percentile"]
                    .map(String::from),
                |row| {
                    let time = row.stats(Metric::Of(Phase::Handshake, Measure::Time));
                    let means = [
                        Metric::Of(Phase::Handshake, Measure::BytesUp),
                        Metric::Of(Phase::Handshake, Measure::BytesDown),
                        Metric::Packets,
                        Metric::RoundTrips,
                    ];
                    let times = [time.as_ref().map(|time| time.median), time.map(|time| time.p95)]
                        .map(|time| Cell::of(Dimension::Time, time));
                    means
                        .map(|metric| Cell::of(metric.dimension(), row.mean(metric)))
                        .into_iter()
                        .chain(times)
                        .collect()
                },
            ),
        );
        page.heading("The handshake's computing");
        let header =
            ["client CPU", "keys~", "units~", "server CPU", "keys~", "units~", "on device*"]
                .map(String::from);
        page.table(self.keyed_table(header, |row| {
            let side = |(side, metric)| {
                let keys = work(row, side)
                    .map(|work| cost(work, timings))
                    .sum::<Option<f64>>()
                    .filter(|time| *time > 0.0 && runs_openssl(row));
                let units = keys.zip(unit(timings)).map(|(time, unit)| (time / unit.cpu_s).round());
                [
                    Cell::of(Dimension::Time, row.stats(metric).map(|stats| stats.median)),
                    Cell::of(Dimension::Time, keys),
                    Cell::of(Dimension::Count, units),
                ]
            };
            let sides = [
                (Side::Client, Metric::ClientHandshakeCpu),
                (Side::Server, Metric::ServerHandshakeCpu),
            ]
            .into_iter()
            .flat_map(side);
            sides.chain([Cell::of(Dimension::Time, row.mean(Metric::DeviceHandshakeCpu))]).collect()
        }));
        if let Some(unit) = unit(timings) {
            let (key, time) = (unit.key, show::seconds(unit.cpu_s));
            page.note(format!("CPU is the measured median. ~ Inferred: keys is the counted public-key operations at their cost in the built-in OpenSSL here, and units is that in {key} public operations of {time}."));
        }
    }

    pub(super) fn operation_details(&self, page: &mut Page, timings: &[Timing]) {
        // The link does not change the operations, so rows that differ only in it share a bar.
        let mut rows: Vec<&Row> = Vec::new();
        for row in self
            .rows
            .iter()
            .filter(|row| work(row, Side::Client).chain(work(row, Side::Server)).next().is_some())
        {
            let is_alike = |other: &&Row| {
                other.case == row.case
                    && Side::ALL.into_iter().all(|side| work(other, side).eq(work(row, side)))
            };
            if rows.len() < MAX_BARS && runs_openssl(row) && !rows.iter().any(is_alike) {
                rows.push(row);
            }
        }
        let operations = distinct(
            rows.iter()
                .flat_map(|row| Side::ALL.map(|side| work(row, side)))
                .flatten()
                .map(|work| work.operation),
        );
        let (parts, names) = (
            operations.iter().map(|operation| operation.name()).collect::<Vec<_>>(),
            self.names(&rows).1,
        );
        let panel = |side: Side| {
            let part = |row: &Row, operation| {
                work(row, side)
                    .filter(|work| work.operation == operation)
                    .filter_map(|work| cost(work, timings))
                    .fold(0.0, |sum, time| sum + time)
            };
            let bars = rows
                .iter()
                .map(|row| operations.iter().map(|operation| part(row, *operation)).collect())
                .collect();
            Stacks {
                axis: Axis::new(
                    format!("{}'s CPU", side.name()),
                    Dimension::Time,
                    Some(Basis::Inferred),
                ),
                bars,
            }
        };
        page.plot(
            "operations",
            plot::stacked("Public-key work of each side", &names, &parts, &Side::ALL.map(panel)),
        );

        let mut counts = Table::new(["case", "client~", "server~"]);
        for (row, name) in rows.iter().zip(names) {
            let listed = |side| {
                work(row, side)
                    .map(|work| format!("{} {}", work.count, work.operation.name()))
                    .collect::<Vec<_>>()
                    .join(", ")
            };
            counts.row([name, listed(Side::Client), listed(Side::Server)].map(Cell::from));
        }
        page.table(counts);
        let mut costs = Table::new(["operation", "key", "CPU here", "units"]);
        for timing in timings {
            let units =
                Cell::of(Dimension::Count, unit(timings).map(|unit| timing.cpu_s / unit.cpu_s));
            costs.row([
                timing.operation.name().into(),
                timing.key.to_string().into(),
                Cell::of(Dimension::Time, timing.cpu_s),
                units,
            ]);
        }
        page.table(costs);
    }
}
