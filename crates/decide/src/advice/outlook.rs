//! Days of battery and bytes a month, for a device that repeats something on a schedule.

use serde::Serialize;
use wiretoll_device::Profile;
use wiretoll_units::show;

use super::evidence::Evidence;
use super::saving::Saving;

const DAY_S: f64 = 86_400.0;
const DAYS_IN_A_MONTH: f64 = 30.0;

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Outlook {
    /// Over 30 days.
    pub bytes_per_month: f64,
    pub battery_days: Option<f64>,
    /// With the profile's assumptions, and for a cellular radio its coverage, at their worst and
    /// best.
    pub battery_days_low: Option<f64>,
    pub battery_days_high: Option<f64>,
}

pub struct Schedule {
    pub every_s: f64,
    pub bytes: f64,
    pub net_j: Option<f64>,
    pub idle_w: f64,
    pub battery_j: Option<f64>,
    /// The energy at its worst and best, as multiples.
    pub extremes: Option<[f64; 2]>,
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
        Self {
            every_s,
            bytes: evidence.bytes() as f64,
            net_j: energy.map(|energy| energy.net_j),
            idle_w: idle_w.unwrap_or(0.0),
            battery_j,
            extremes: extremes(evidence),
        }
    }

    pub fn after(&self, saving: Saving) -> Outlook {
        let mut outlook = Outlook {
            bytes_per_month: (self.bytes - saving.bytes) * DAYS_IN_A_MONTH * DAY_S / self.every_s,
            battery_days: self.battery_days(saving, 1.0),
            battery_days_low: None,
            battery_days_high: None,
        };
        if let Some([worst, best]) = self.extremes {
            outlook.battery_days_low = self.battery_days(saving, worst);
            outlook.battery_days_high = self.battery_days(saving, best);
        }
        outlook
    }

    fn battery_days(&self, saving: Saving, multiple: f64) -> Option<f64> {
        let period_j = multiple * (self.net_j? - saving.energy_j.unwrap_or(0.0)).max(0.0);
        let days = self.battery_j? / (period_j / self.every_s + self.idle_w) / DAY_S;
        if days.is_finite() { Some(days) } else { None }
    }
}

fn extremes(evidence: &Evidence) -> Option<[f64; 2]> {
    let net_j = evidence.energy?.net_j;
    let multiple = |profile: Profile| {
        let connections = evidence.connections.iter().map(|priced| &priced.connection);
        wiretoll_energy::price_capture(&profile, connections, evidence.others).energy.net_j / net_j
    };
    Some(evidence.model()?.extremes()?.map(multiple))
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
