//! How near predictions come to what was measured on hardware.

use serde::Serialize;
use wiretoll_phases::Phase;
use wiretoll_study::{Observable, Observation, Status, Trial};
use wiretoll_units::Basis;

use crate::stats::median;

/// A prediction that is further off than this factor is a miss.
pub const MISS_FACTOR: f64 = 2.0;

pub struct Checked<'a> {
    pub row: &'a Observation,
    /// Or why there is none.
    pub prediction: Result<Prediction, String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Prediction {
    pub value: f64,
    pub range: Option<Range>,
    pub basis: Option<Basis>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Range {
    pub low: f64,
    pub high: f64,
}

/// Its medians and shares are over the rows that have a prediction, or a range.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Score {
    pub rows: usize,
    pub failed: usize,
    pub median_factor: Option<f64>,
    pub share_within_two: Option<f64>,
    pub rows_with_range: usize,
    pub share_in_range: Option<f64>,
    pub median_high_over_low: Option<f64>,
}

impl<'a> Checked<'a> {
    pub fn new(row: &'a Observation, trials: Result<Vec<Trial>, String>) -> Self {
        Self { row, prediction: trials.and_then(|trials| mean(row.observable, &trials)) }
    }

    pub fn predicted(&self) -> Option<Prediction> {
        self.prediction.as_ref().ok().copied()
    }

    /// The larger of predicted over measured, and its inverse.
    pub fn factor(&self) -> Option<f64> {
        let ratio = self.predicted()?.value / self.row.measured;
        Some(ratio.max(1.0 / ratio))
    }

    pub fn range(&self) -> Option<Range> {
        self.predicted()?.range
    }

    pub fn is_in_range(&self) -> Option<bool> {
        let Range { low, high } = self.range()?;
        Some((low..=high).contains(&self.row.measured))
    }
}

impl Score {
    pub fn of<'a>(rows: impl IntoIterator<Item = &'a Checked<'a>>) -> Self {
        let rows: Vec<_> = rows.into_iter().collect();
        let factors: Vec<f64> = rows.iter().filter_map(|row| row.factor()).collect();
        let ranges: Vec<Range> = rows.iter().filter_map(|row| row.range()).collect();
        let within_two = factors.iter().filter(|factor| **factor <= MISS_FACTOR).count();
        let in_range = rows.iter().filter(|row| row.is_in_range() == Some(true)).count();
        Self {
            rows: rows.len(),
            failed: rows.len() - factors.len(),
            share_within_two: share(within_two, factors.len()),
            median_factor: median(factors),
            rows_with_range: ranges.len(),
            share_in_range: share(in_range, ranges.len()),
            median_high_over_low: median(ranges.iter().map(|range| range.high / range.low)),
        }
    }

    /// In the order of the sources' first rows.
    pub fn by_source<'a>(rows: &'a [Checked<'a>]) -> Vec<(&'a str, Self)> {
        let sources = crate::distinct(rows.iter().filter_map(|it| it.row.source.as_deref()));
        let score =
            |source| Self::of(rows.iter().filter(|it| it.row.source.as_deref() == Some(source)));
        sources.into_iter().map(|source| (source, score(source))).collect()
    }
}

fn share(part: usize, whole: usize) -> Option<f64> {
    if whole == 0 { None } else { Some(part as f64 / whole as f64) }
}

/// One failed trial fails the row, since the mean of the others would flatter it.
fn mean(observable: Observable, trials: &[Trial]) -> Result<Prediction, String> {
    let mut each = Vec::new();
    for trial in trials {
        if trial.status != Status::Ok {
            return Err(trial.reason.clone().unwrap_or("a trial failed".into()));
        }
        each.push(of_trial(observable, trial).ok_or(remedy(observable))?);
    }
    let count = each.len() as f64;
    let value = each.iter().map(|one| one.value).sum::<f64>() / count;
    if !value.is_normal() || value < 0.0 {
        return Err(remedy(observable).into());
    }
    let ranges: Option<Vec<Range>> = each.iter().map(|one| one.range).collect();
    let range = ranges.map(|ranges| Range {
        low: ranges.iter().map(|range| range.low).sum::<f64>() / count,
        high: ranges.iter().map(|range| range.high).sum::<f64>() / count,
    });
    Ok(Prediction { value, range, basis: each[0].basis })
}

fn of_trial(observable: Observable, trial: &Trial) -> Option<Prediction> {
    let per_interval = |value: Option<f64>, low: Option<f64>, high: Option<f64>| {
        Some(Prediction {
            value: value?,
            range: low.zip(high).map(|(low, high)| Range { low, high }),
            basis: trial.basis.get(format!("per_interval.{}", observable.key()).as_str()).copied(),
        })
    };
    match observable {
        Observable::Energy => {
            let means = trial.per_interval.as_ref()?;
            per_interval(means.energy_j, means.energy_j_low, means.energy_j_high)
        }
        Observable::Charge => {
            let means = trial.per_interval.as_ref()?;
            per_interval(means.charge_c, means.charge_c_low, means.charge_c_high)
        }
        Observable::HandshakeTime => handshake_time(trial),
    }
}

fn handshake_time(trial: &Trial) -> Option<Prediction> {
    let secured = trial.connections.iter().rfind(|connection| connection.security.encrypts())?;
    let phase = &secured.phases[Phase::Handshake];
    let (value, basis) = match phase.modelled_duration_s {
        Some(on_device_s) => (on_device_s, Some(Basis::Modelled)),
        None => (phase.duration_s, trial.basis.get("elapsed_s").copied()),
    };
    Some(Prediction { value, range: None, basis })
}

fn remedy(observable: Observable) -> &'static str {
    match observable {
        Observable::Energy => {
            "its study gives no energy for a wake-up; set device, interval, and requests of 2 or \
             more"
        }
        Observable::Charge => {
            "its study gives no charge for a wake-up; set interval, requests of 2 or more, and a \
             device that has a voltage"
        }
        Observable::HandshakeTime => "its study has no handshake that takes time; set security",
    }
}
