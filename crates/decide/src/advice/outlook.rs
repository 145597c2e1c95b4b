//! Days of battery and bytes a month, for a device that repeats something on a schedule.

use serde::Serialize;
use wiretoll_device::Profile;
use wiretoll_energy::{Spread, updates_j};
use wiretoll_study::Trial;
use wiretoll_units::show;

use super::evidence::Evidence;
use super::saving::Saving;
use crate::metric::Metric;
use crate::study::Row;

const DAY_S: f64 = 86_400.0;
const DAYS_IN_A_MONTH: f64 = 30.0;

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Outlook {
    /// IP bytes, over 30 days.
    pub bytes_per_month: f64,
    pub battery_days: Option<f64>,
    /// The range of days that a profile gave.
    pub battery_days_low: Option<f64>,
    pub battery_days_high: Option<f64>,
}

impl Outlook {
    /// At the pace of the trial's own intervals. `None` for a trial that has none.
    pub fn of_intervals(trial: &Trial, profile: Option<&Profile>) -> Option<Self> {
        trial.per_interval?;
        let row = Row::of_one(trial);
        let mut schedule = Schedule::of_row(&row, profile, None)?;
        // The traffic alone would give far too many days.
        if floor_w(&row, profile).is_none() {
            schedule.battery_j = None;
        }
        Some(schedule.after(Saving::default()))
    }
}

/// One period of a device's life.
pub struct Schedule {
    every_s: f64,
    /// IP bytes.
    bytes: f64,
    /// Above the floor.
    traffic_j: Option<Spread<f64>>,
    /// The floor, and the radio's periodic updates.
    rest_j: Spread<f64>,
    battery_j: Option<f64>,
    self_discharge_w: f64,
    is_modelled: bool,
}

impl Schedule {
    pub fn of_capture(evidence: &Evidence, mut every_s: f64, warnings: &mut Vec<String>) -> Self {
        if evidence.duration_s > every_s {
            warnings.push(format!(
                "the capture lasts {}, which is longer than --every, and is taken as one period",
                show::seconds(evidence.duration_s)
            ));
            every_s = evidence.duration_s;
        }
        let energy = evidence.energy;
        let idle_w = energy.and_then(|energy| energy.idle_w);
        let battery_j =
            energy.and_then(|energy| Some(100.0 * energy.net_j / energy.battery_percent?));
        warn_of_gaps(battery_j, idle_w, warnings);
        let modelled =
            energy.and_then(|energy| energy.spread(energy.net_j, |it| &it.net_j_at_ends));
        let pause = Pause { whole_s: every_s - evidence.duration_s, priced_s: 0.0 };
        Self {
            every_s,
            bytes: evidence.ip_bytes(),
            is_modelled: modelled.is_some(),
            traffic_j: modelled.or(evidence.active_j().map(certain)),
            rest_j: rest_j(evidence.model(), idle_w, every_s, pause),
            battery_j,
            self_discharge_w: evidence.profile.map_or(0.0, Profile::self_discharge_w),
        }
    }

    /// A trial with intervals repeats one of those, by default at its own pace, and any other
    /// repeats as a whole.
    pub fn of_row(row: &Row, profile: Option<&Profile>, every_s: Option<f64>) -> Option<Self> {
        let period_s = row.mean(Metric::Period);
        let every_s = every_s.or(period_s)?;
        let (bytes, energy, pause) = if let Some(period_s) = period_s {
            let priced_s = row.params.interval?;
            // Keep-alives leave the radio no silence for an update.
            let is_silent = row.params.keep_alive.is_none_or(|every_s| every_s > priced_s);
            let whole_s = if is_silent { priced_s + every_s - period_s } else { priced_s };
            (row.mean(Metric::IntervalBytes), Metric::IntervalEnergy, Pause { whole_s, priced_s })
        } else {
            let busy_s = row.mean(Metric::DEVICE_TIME).or(row.mean(Metric::TIME)).unwrap_or(0.0);
            (ip_bytes(row), Metric::ENERGY, Pause { whole_s: every_s - busy_s, priced_s: 0.0 })
        };
        let modelled = row.spread(energy);
        let model = if row.basis(energy).is_some() { profile } else { None };
        Some(Self {
            every_s,
            bytes: bytes?,
            is_modelled: modelled.is_some(),
            traffic_j: modelled.or(row.mean(energy).map(certain)),
            rest_j: rest_j(model, floor_w(row, profile), every_s, pause),
            battery_j: profile.and_then(Profile::battery_j),
            self_discharge_w: profile.map_or(0.0, Profile::self_discharge_w),
        })
    }

    pub fn after(&self, saving: Saving) -> Outlook {
        let period = self.period_j(saving).map(|period| period.range());
        let range = if self.is_modelled { period } else { None };
        let bytes = (self.bytes - saving.bytes + saving.link_bytes).max(0.0);
        Outlook {
            bytes_per_month: bytes * DAYS_IN_A_MONTH * DAY_S / self.every_s,
            battery_days: period.and_then(|period| self.battery_days(period.estimate)),
            battery_days_low: range.and_then(|period| self.battery_days(period.high)),
            battery_days_high: range.and_then(|period| self.battery_days(period.low)),
        }
    }

    /// The key of the unknown that the days depend on most.
    pub fn most_uncertain(&self) -> Option<String> {
        Some(self.period_j(Saving::default())?.by_weight().into_iter().next()?.key)
    }

    /// A saving is taken to be the same share of the traffic's energy at every end.
    fn period_j(&self, saving: Saving) -> Option<Spread<f64>> {
        let traffic = self.traffic_j.as_ref()?;
        let saved_j = saving.energy_j.unwrap_or(0.0) - saving.floor_j;
        let left = if traffic.estimate > 0.0 { 1.0 - saved_j / traffic.estimate } else { 0.0 };
        let traffic = traffic.figure(|joules| joules * left.max(0.0));
        let rest = self.rest_j.figure(|joules| (joules - saving.floor_j).max(0.0));
        Some(traffic.with(&rest, |traffic_j, rest_j| traffic_j + rest_j))
    }

    fn battery_days(&self, period_j: f64) -> Option<f64> {
        let days = self.battery_j? / (period_j / self.every_s + self.self_discharge_w) / DAY_S;
        if days.is_finite() { Some(days) } else { None }
    }
}

/// The mean of the row's trials.
fn ip_bytes(row: &Row) -> Option<f64> {
    let connections = row.ok.iter().flat_map(|trial| &trial.connections);
    let link_bytes: u64 = connections.map(|connection| connection.layers.link).sum();
    Some(row.mean(Metric::BYTES)? - link_bytes as f64 / row.ok.len() as f64)
}

/// The silence in each period.
struct Pause {
    whole_s: f64,
    /// The length of one whose updates the traffic's energy holds already.
    priced_s: f64,
}

fn certain(estimate: f64) -> Spread<f64> {
    Spread { estimate, unknowns: Vec::new(), model_error: 1.0 }
}

/// `model` is the profile, unless a meter gave the energy.
fn rest_j(model: Option<&Profile>, idle_w: Option<f64>, every_s: f64, pause: Pause) -> Spread<f64> {
    let idle_w = idle_w.unwrap_or(0.0);
    let Some(model) = model else { return certain(idle_w * every_s) };
    Spread::of(model, |end| {
        let higher_w = end.idle_w().unwrap_or(0.0) - model.idle_w().unwrap_or(0.0);
        let further_j = updates_j(end, pause.whole_s) - updates_j(end, pause.priced_s);
        (idle_w + higher_w) * every_s + further_j
    })
}

/// The trials' own, or else the profile's.
pub fn floor_w(row: &Row, profile: Option<&Profile>) -> Option<f64> {
    let own_w = row.ok.first().and_then(|trial| trial.energy.as_ref()?.idle_w);
    own_w.or(profile.and_then(Profile::idle_w))
}

pub fn warn_of_gaps(battery_j: Option<f64>, idle_w: Option<f64>, warnings: &mut Vec<String>) {
    if battery_j.is_none() {
        let warning = "days of battery need a --device that has one, or a trace with --battery";
        warnings.push(warning.into());
    } else if idle_w.is_none() {
        let warning = "the profile has no idle draw, so that its days of battery count this \
                       traffic alone and are far too many";
        warnings.push(warning.into());
    }
}
