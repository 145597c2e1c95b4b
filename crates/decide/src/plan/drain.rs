//! What a day takes from the battery, and so how long that lasts.

use std::collections::BTreeMap;

use wiretoll_device::Profile;
use wiretoll_energy::{Outlay, Range, Spread};
use wiretoll_study::{CAUSES, Life, Load, MONTH_S, Product};

const DAY_S: f64 = 86_400.0;

/// What the simulation gives for 30 days of one option.
pub struct Month {
    pub outlay: Outlay,
    /// The share of the messages that arrived.
    pub delivered: f64,
    /// Of the most frequent traffic. `None` if the client never learns that it has arrived.
    pub latency_s: Option<f64>,
    /// Its messages take longer than the time between them, so that they pile up.
    pub falls_behind: bool,
}

/// In joules a day.
pub(super) struct Drain {
    pub causes: BTreeMap<String, f64>,
    /// The radio's, the CPU's and the sleep's part. The rest is as the user has stated it.
    pub modelled: Spread<f64>,
    pub total: Range,
}

impl Drain {
    pub fn of(month: &Month, profile: &Profile, product: &Product) -> Self {
        let day = month.outlay.times(DAY_S / MONTH_S);
        let asleep = Spread::of(profile, |end| end.idle_w().unwrap_or(0.0) * DAY_S);
        let own = [
            asleep.estimate,
            day.wake_j,
            day.handshake_j,
            day.data_j,
            day.tail_j,
            profile.self_discharge_w() * DAY_S,
        ];
        let mut causes = BTreeMap::new();
        for (cause, joules) in CAUSES.into_iter().zip(own) {
            // A difference of two runs may leave a trace below zero.
            causes.insert(cause.to_string(), joules.max(0.0));
        }
        for load in &product.loads {
            causes.insert(load.name.clone(), mean_w(load, profile) * DAY_S);
        }
        let modelled = day.net_j.with(&asleep, |awake_j, asleep_j| awake_j + asleep_j);
        let estimate: f64 = causes.values().sum();
        let range = modelled.range();
        let low = estimate - (range.estimate - range.low);
        let high = estimate + (range.high - range.estimate);
        Self { causes, modelled, total: Range { low, estimate, high } }
    }

    pub fn life(&self, month: &Month, profile: &Profile) -> Life {
        let days = |joules_a_day: f64| {
            Some(profile.battery_j()? / joules_a_day).filter(|days| days.is_finite())
        };
        Life {
            battery_days: days(self.total.estimate),
            battery_days_low: days(self.total.high),
            battery_days_high: days(self.total.low),
            bytes_per_month: Some(month.outlay.ip_bytes.round() as u64),
        }
    }
}

fn mean_w(load: &Load, profile: &Profile) -> f64 {
    let volts = load.voltage_v.or(profile.voltage()).unwrap_or(0.0);
    let watts = load.power_w.unwrap_or(load.current_a.unwrap_or(0.0) * volts);
    match load.time_s.zip(load.every_s) {
        Some((time_s, every_s)) => watts * time_s / every_s,
        None => watts,
    }
}
