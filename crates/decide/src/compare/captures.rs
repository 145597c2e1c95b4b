//! Judges two captures as wholes, so that more connections or a new server count too.

use std::collections::BTreeMap;

use wiretoll_study::ConnectionRecord;
use wiretoll_study::WholeCapture;
use wiretoll_units::Basis;

use super::budget::{Budget, Check, Scope};
use super::change::Total;
use crate::metric::{Measure, Metric};
use crate::stats::Stats;

const CASE: &str = "the whole capture";

/// Every figure that both captures have a total of.
pub fn totals([old, new]: [&WholeCapture; 2]) -> Vec<Total> {
    let total = |metric: Metric| {
        Some(Total {
            key: metric.key(),
            dimension: metric.dimension(),
            old: total_of(old, metric)?,
            new: total_of(new, metric)?,
            basis: metric.basis(&new.trial),
        })
    };
    Metric::all().filter_map(total).collect()
}

fn total_of(whole: &WholeCapture, metric: Metric) -> Option<f64> {
    let of_connections = metric.of(&whole.trial)?;
    Some(match metric {
        Metric::BYTES => of_connections + whole.outside.bytes as f64,
        Metric::Packets => of_connections + whole.outside.frames as f64,
        // From the first packet to the last would only say for how long somebody recorded.
        Metric::TIME => {
            whole.trial.connections.iter().map(|connection| connection.duration_s).sum()
        }
        Metric::RoundTrip => return None,
        _ => of_connections,
    })
}

/// Whether one connection says nothing about this figure, so that even an absolute limit means the
/// total.
pub fn is_only_a_total(metric: Metric) -> bool {
    matches!(
        metric,
        Metric::Connections
            | Metric::Servers
            | Metric::StartupEnergy
            | Metric::TailEnergy
            | Metric::Battery
    )
}

pub fn check(budget: &Budget, [old, new]: [&WholeCapture; 2]) -> Option<Check> {
    let metric = budget.metric;
    let basis = metric.basis(&new.trial);
    let margin = if metric.is_count() || basis == Some(Basis::Modelled) {
        0.0
    } else {
        time_margin(budget, old, new)
    };
    let judgement =
        budget.limit.judge(Some(total_of(old, metric)?), total_of(new, metric)?, margin);
    Some(Check { basis, ..budget.check(CASE, Scope::Total, judgement) })
}

/// A total time is each server's mean times its number of connections, and is as sure as those
/// means. A server's only connection shows no spread, so all of its time is in doubt.
fn time_margin(budget: &Budget, old: &WholeCapture, new: &WholeCapture) -> f64 {
    let mut means = Vec::new();
    let mut in_doubt = 0.0;
    for (whole, weight) in [(new, 1.0), (old, -budget.limit.factor)] {
        for stats in times_by_server(whole, budget.metric) {
            if stats.n == 1 {
                in_doubt += (weight * stats.mean).abs();
            } else {
                let weight = weight * stats.n as f64;
                means.push((stats, weight));
            }
        }
    }
    let terms: Vec<_> = means.iter().map(|(stats, weight)| (stats, *weight)).collect();
    in_doubt + Stats::margin_of_sum(&terms).unwrap_or(0.0)
}

fn times_by_server(whole: &WholeCapture, metric: Metric) -> Vec<Stats> {
    let time = |connection: &ConnectionRecord| match metric {
        Metric::Of(phase, Measure::Time) => connection.phases[phase].duration_s,
        _ => connection.duration_s,
    };
    let mut times: BTreeMap<&str, Vec<f64>> = BTreeMap::new();
    for connection in &whole.trial.connections {
        times.entry(connection.server_name()).or_default().push(time(connection));
    }
    times.values().filter_map(|times| Stats::of(times)).collect()
}

/// Says that traffic which only `bytes` and `packets` count has grown by a good share of the whole.
pub fn outside_warning([old, new]: [&WholeCapture; 2]) -> Option<String> {
    const NOTABLE_SHARE: f64 = 0.1;
    let growth = new.outside.bytes.saturating_sub(old.outside.bytes);
    if growth as f64 <= NOTABLE_SHARE * total_of(old, Metric::BYTES)? {
        return None;
    }
    Some(format!(
        "traffic outside any connection, such as ICMP, grew by {}; it has no direction or phase, \
         so only a budget on bytes, packets or energy sees it",
        wiretoll_units::show::bytes(growth)
    ))
}
