//! Days of battery and megabytes a month, for a device that repeats something on a schedule.

use serde::Serialize;
use wiretoll_device::Profile;
use wiretoll_units::show;

use super::{Evidence, Saving};

const DAY_S: f64 = 86_400.0;

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Outlook {
    /// Over 30 days.
    pub bytes_per_month: f64,
    pub battery_days: Option<f64>,
    /// With the profile's assumptions, and for a cellular radio its coverage, at their worst and best.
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
    pub fn of_capture(evidence: Evidence, mut every_s: f64, warnings: &mut Vec<String>) -> Self {
        if evidence.duration_s > every_s {
            warnings.push(format!(
                "the capture lasts {}, which is longer than --every, and is taken as one period",
                show::seconds(evidence.duration_s)
            ));
            every_s = evidence.duration_s;
        }
        let (net_j, idle_w) = (
            evidence.energy.map(|energy| energy.net_j),
            evidence.energy.and_then(|energy| energy.idle_w),
        );
        let battery_j =
            evidence.energy.and_then(|energy| Some(100.0 * energy.net_j / energy.battery_percent?));
        Self::warn_of_gaps(battery_j, idle_w, warnings);
        let price = |profile: Profile| {
            wiretoll_energy::price_capture(
                &profile,
                evidence.connections.iter().map(|priced| &priced.connection),
                evidence.others,
            )
            .energy
            .net_j
        };
        let extremes = evidence
            .model()
            .and_then(Profile::extremes)
            .zip(net_j)
            .map(|(profiles, net_j)| profiles.map(|profile| price(profile) / net_j));
        Self {
            every_s,
            bytes: evidence.bytes as f64,
            net_j,
            idle_w: idle_w.unwrap_or(0.0),
            battery_j,
            extremes,
        }
    }

    pub fn warn_of_gaps(battery_j: Option<f64>, idle_w: Option<f64>, warnings: &mut Vec<String>) {
        match (battery_j, idle_w) {
            (None, _) => warnings.push("days of battery need a --device that has one, or a trace with --battery".into()),
            (_, None) => warnings.push("the profile has no idle draw, so that its days of battery count this traffic alone and are far too many".into()),
            _ => {}
        }
    }

    pub fn after(&self, saving: Saving) -> Outlook {
        let days = |factor: f64| {
            let joules = factor * (self.net_j? - saving.energy_j.unwrap_or(0.0)).max(0.0);
            Some(self.battery_j? / (joules / self.every_s + self.idle_w) / DAY_S)
                .filter(|days| days.is_finite())
        };
        let [battery_days_low, battery_days_high] = [0, 1].map(|index| days(self.extremes?[index]));
        Outlook {
            bytes_per_month: (self.bytes - saving.bytes) * 30.0 * DAY_S / self.every_s,
            battery_days: days(1.0),
            battery_days_low,
            battery_days_high,
        }
    }
}

impl Outlook {
    pub fn sentence(&self) -> String {
        let range = self.battery_days_low.zip(self.battery_days_high).map(|(low, high)| {
            format!(" ({} to {})", show::significant(low), show::significant(high))
        });
        let days = self.battery_days.map(|days| {
            format!("{} days of battery{}, ", show::significant(days), range.unwrap_or_default())
        });
        format!(
            "{}{} MB a month",
            days.unwrap_or_default(),
            show::significant(self.bytes_per_month / 1e6)
        )
    }
}
