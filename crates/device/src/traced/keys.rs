//! From what a trace shows to the keys that a user could have stated.

use wiretoll_phases::{Drx, DrxState, Grant, RadioConnection};
use wiretoll_units::show::Dimension;

use crate::conditions::{Coverage, DrxCycle, Setting, Sleep, Stated, Technology};
use crate::profile::Profile;

pub fn technology(connection: &RadioConnection) -> Option<Technology> {
    Technology::named(connection.technology?.name())
}

/// `period_s` is the PDCCH period of NB-IoT.
pub fn of_drx(drx: &Drx, period_s: Option<f64>) -> Stated {
    let drx_cycle = match drx.state {
        DrxState::On => drx.cycle_s.map(DrxCycle::Seconds),
        DrxState::Off => Some(DrxCycle::None),
        DrxState::Unknown => None,
    };
    within_limits(&Stated {
        drx_cycle,
        drx_on_s: drx.listening_s(period_s),
        drx_inactivity_s: drx.inactivity_s(period_s),
        ..Stated::default()
    })
}

pub fn of_grant(grant: &Grant) -> Stated {
    within_limits(&Stated {
        active_time_s: grant.t3324_s.map(f64::from),
        tau_s: grant.t3412_s.map(f64::from),
        edrx_s: grant.edrx_s,
        ..Stated::default()
    })
}

pub fn of_coverage(connection: &RadioConnection) -> Stated {
    let coverage = connection.coverage_level.map(|level| match level {
        0 => Coverage::Good,
        1 => Coverage::Fair,
        _ => Coverage::Edge,
    });
    Stated { coverage, tx_power_dbm: connection.tx_power_dbm, ..Stated::default() }
}

/// How a modem rests while it stays registered. With neither PSM nor eDRX it listens for every
/// paging, which the model knows as eDRX with the paging's cycle.
pub fn rest(grant: &Grant, profile: &Profile) -> Stated {
    let mut stated = of_grant(grant);
    match grant.psm {
        Some(true) => stated.sleep = Some(Sleep::Psm),
        Some(false) if profile.conditions().stated.sleep.is_none() => {
            let technology = Technology::named(&profile.radio.kind);
            stated.sleep = Some(Sleep::Edrx);
            stated.edrx_s = stated.edrx_s.or(technology.map(|it| it.field().paging_cycle_s));
        }
        Some(false) | None => {}
    }
    stated
}

/// Without the values that a key does not take, such as a T3412 of zero.
pub fn within_limits(stated: &Stated) -> Stated {
    let mut kept = Stated::default();
    for (key, value) in stated.as_typed() {
        kept.set(key, &value).ok();
    }
    kept
}

impl Stated {
    /// Each key that has a value, as `--set` takes it.
    pub fn as_typed(&self) -> Vec<(&'static str, String)> {
        self.settings().into_iter().map(|(key, setting)| (key, typed(setting))).collect()
    }
}

/// A value as a user would type it.
pub fn typed(setting: Setting) -> String {
    match setting {
        Setting::Seconds(time_s) => typed_time(time_s),
        Setting::Dbm(dbm) => format!("{dbm} dBm"),
        Setting::Count(count) => count.to_string(),
        Setting::Flag(flag) => flag.to_string(),
        Setting::Word(word) => word.into(),
    }
}

/// In the largest unit that keeps it exact.
pub fn typed_time(time_s: f64) -> String {
    const MINUTE_S: f64 = 60.0;
    const HOUR_S: f64 = 3600.0;
    if time_s < MINUTE_S {
        Dimension::Time.exact(time_s)
    } else if time_s % HOUR_S == 0.0 {
        format!("{} h", time_s / HOUR_S)
    } else if time_s % MINUTE_S == 0.0 {
        format!("{} min", time_s / MINUTE_S)
    } else {
        format!("{time_s} s")
    }
}
