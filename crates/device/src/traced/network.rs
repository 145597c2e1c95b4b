//! The keys of a plan that a trace shows, for each technology in it.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;
use wiretoll_phases::{DrxState, RadioConnection, RadioLog, RadioSource, RadioTechnology};
use wiretoll_units::{Basis, BasisMap};

use super::keys;
use crate::conditions::{Setting, Stated, Technology};

/// No operator's inactivity timer is known to be under 5 s, so that a release after less silence
/// than this had another cause.
const SHORTEST_TIMER_S: f64 = 2.0;
/// These are worked out from times, and the others are what the network or the modem said.
const INFERRED_KEYS: [&str; 3] = ["rtt", "network.inactivity", "network.rai"];

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct ShownNetwork {
    #[serde(skip)]
    pub technology: Technology,
    #[serde(skip)]
    pub(super) stated: Stated,
    /// Each key with its value, as `--set` takes it.
    pub keys: BTreeMap<&'static str, String>,
    /// The same as lines for a plan or a study.
    pub toml: String,
    /// The keys that are inferred.
    pub basis: BasisMap,
}

impl ShownNetwork {
    /// LTE-M's before NB-IoT's.
    pub fn all(log: &RadioLog) -> Vec<Self> {
        let technologies = [Technology::LteM, Technology::NbIot].into_iter();
        technologies.filter_map(|technology| Self::of(log, technology)).collect()
    }

    fn of(log: &RadioLog, technology: Technology) -> Option<Self> {
        let is_own = |it: &&RadioConnection| keys::technology(it) == Some(technology);
        let own: Vec<_> = log.connections.iter().filter(is_own).collect();
        let last = own.last()?;
        let mut stated = releases(&own);
        // A connection without traffic is often released before it is given its DRX.
        let has_drx =
            |it: &&&RadioConnection| it.ip_packets > 0 && it.drx.state != DrxState::Unknown;
        if let Some(connection) = own.iter().rfind(has_drx) {
            stated = stated.or(&keys::of_drx(&connection.drx, connection.pdcch_period_s));
        }
        let grant = own.iter().rfind(|it| it.grant.psm.is_some()).unwrap_or(last).grant;
        stated = stated.or(&keys::of_grant(&grant));
        for connection in own.iter().rev() {
            stated = stated.or(&keys::of_coverage(connection));
        }

        let mut settings = vec![("link", Setting::Word(technology.name()))];
        if let Some(rtt_s) = shortest_round_trip_s(log, technology) {
            settings.push(("rtt", Setting::Seconds(rtt_s)));
        }
        settings.extend(stated.settings());
        let mut toml: String = settings.iter().map(|(key, value)| line(key, *value)).collect();
        if stated.rai != Some(true) && own.iter().any(|connection| connection.rai) {
            toml += "# The network allows an early release. If you ask for it, set network.rai.\n";
        }
        if grant.psm == Some(false) {
            toml += "# The modem had no PSM here. A plan assumes PSM, unless you set sleep.\n";
        }
        let inferred = settings.iter().filter(|(key, _)| INFERRED_KEYS.contains(key));
        Some(Self {
            technology,
            stated,
            basis: inferred.map(|(key, _)| ((*key).into(), Basis::Inferred)).collect(),
            keys: settings.iter().map(|(key, value)| (*key, keys::typed(*value))).collect(),
            toml,
        })
    }
}

fn line(key: &str, setting: Setting) -> String {
    let assignment = match setting {
        Setting::Flag(flag) => format!("{key} = {flag}"),
        _ => format!("{key} = \"{}\"", keys::typed(setting)),
    };
    if INFERRED_KEYS.contains(&key) {
        format!("{assignment:<34}# inferred\n")
    } else {
        assignment + "\n"
    }
}

/// The inactivity timer, and whether the device was spared it.
fn releases(connections: &[&RadioConnection]) -> Stated {
    let mut timers_s = Vec::new();
    let mut rai = None;
    for connection in connections.iter().filter(|connection| connection.ip_packets > 0) {
        match silence_s(connection) {
            Some(silence_s) if silence_s >= SHORTEST_TIMER_S => timers_s.push(silence_s),
            Some(_) if connection.rai => rai = Some(true),
            _ => {}
        }
    }
    if timers_s.is_empty() {
        return Stated { rai, ..Stated::default() };
    }
    timers_s.sort_by(f64::total_cmp);
    let median_s = timers_s[timers_s.len() / 2];
    let inactivity_s = Some((10.0 * median_s).round() / 10.0);
    keys::within_limits(&Stated { inactivity_s, rai: Some(false), ..Stated::default() })
}

/// Before the network's release. An AT line tells only when the modem has obeyed it.
fn silence_s(connection: &RadioConnection) -> Option<f64> {
    /// TS 36.331, 5.3.8.3.
    const LEAVING_LTE_M_S: f64 = 1.25;
    let silence_s = connection.inactivity_s?;
    match (connection.source, connection.technology) {
        (RadioSource::At, Some(RadioTechnology::LteM)) => Some(silence_s - LEAVING_LTE_M_S),
        _ => Some(silence_s),
    }
}

/// A longer one has also waited for a DRX cycle or a server, which a plan adds by itself.
fn shortest_round_trip_s(log: &RadioLog, technology: Technology) -> Option<f64> {
    /// No radio answers sooner, and a later answer has waited for the radio.
    const PLAUSIBLE_S: std::ops::Range<f64> = 0.01..1.0;
    let mut shortest_s = None;
    for trip in log.round_trips.iter().filter(|trip| PLAUSIBLE_S.contains(&trip.time_s)) {
        let begun = log.connections.partition_point(|it| it.start_s <= trip.at_s + trip.time_s);
        let during = log.connections[..begun].last();
        if during.and_then(keys::technology) == Some(technology) {
            shortest_s = Some(trip.time_s.min(shortest_s.unwrap_or(f64::INFINITY)));
        }
    }
    Some((1000.0 * shortest_s?).round() / 1000.0)
}
