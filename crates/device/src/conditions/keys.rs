//! The keys `sleep` and `network.*`, as users type them and as they are shown.

use std::ops::RangeInclusive;

use wiretoll_units::{Dbm, Seconds, did_you_mean, show};

use super::settled::Conditions;
use super::stated::{Coverage, DrxCycle, Join, Sleep, Stated};
use crate::radio::Radio;

pub struct Key {
    pub name: &'static str,
    pub meaning: &'static str,
}

const fn key(name: &'static str, meaning: &'static str) -> Key {
    Key { name, meaning }
}

pub const KEYS: &[Key] = &[
    key("sleep", "between requests: psm, edrx or off; on Wi-Fi light, modem or deep"),
    key("network.inactivity", "the time from the last packet to the release"),
    key("network.rai", "whether the device may ask for its release at once"),
    key("network.drx_cycle", "of discontinuous reception while connected, or none"),
    key("network.drx_on", "how long the device listens in each cycle"),
    key("network.drx_inactivity", "the time from a packet to discontinuous reception"),
    key("network.active_time", "T3324: how long it listens for paging before it sleeps"),
    key("network.tau", "T3412: the time between tracking area updates"),
    key("network.edrx", "the time between pagings in eDRX"),
    key("network.coverage", "good, fair or edge"),
    key("network.tx_power", "the transmit power, like 20 dBm"),
    key("network.join", "after deep sleep: scan, or stored for a remembered channel"),
    key("network.dhcp", "whether it asks for an address after deep sleep"),
    key("network.dtim", "beacons between wake-ups"),
];

const SLEEPS: [(&str, Sleep); 6] = [
    ("psm", Sleep::Psm),
    ("edrx", Sleep::Edrx),
    ("off", Sleep::Off),
    ("light", Sleep::Light),
    ("modem", Sleep::Modem),
    ("deep", Sleep::Deep),
];
const COVERAGES: [(&str, Coverage); 3] =
    [("good", Coverage::Good), ("fair", Coverage::Fair), ("edge", Coverage::Edge)];
const JOINS: [(&str, Join); 2] = [("scan", Join::Scan), ("stored", Join::Stored)];
const FLAGS: [(&str, bool); 4] = [("true", true), ("false", false), ("yes", true), ("no", false)];

const HOUR_S: f64 = 3600.0;
const TIMERS_S: RangeInclusive<f64> = 0.0..=HOUR_S;
const DRX_CYCLES_S: RangeInclusive<f64> = 0.01..=60.0;
/// The most of these three is what 3GPP TS 24.008 can encode.
const ACTIVE_TIMES_S: RangeInclusive<f64> = 0.0..=186.0 * 60.0;
const TAUS_S: RangeInclusive<f64> = 60.0..=9920.0 * HOUR_S;
const EDRX_CYCLES_S: RangeInclusive<f64> = 0.32..=10_485.76;
const TX_POWERS_DBM: RangeInclusive<f64> = -50.0..=26.0;
const DTIMS: RangeInclusive<u32> = 1..=255;

/// The value that a key has.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Setting {
    Seconds(f64),
    Dbm(f64),
    Count(u32),
    Flag(bool),
    Word(&'static str),
}

impl Stated {
    /// `key` is one of [`KEYS`]. An error says what the value should be, without naming the key.
    pub fn set(&mut self, key: &str, text: &str) -> Result<(), String> {
        let text = text.trim();
        match key {
            "sleep" => self.sleep = Some(word(text, &SLEEPS)?),
            "network.inactivity" => self.inactivity_s = Some(time(text, TIMERS_S)?),
            "network.rai" => self.rai = Some(word(text, &FLAGS)?),
            "network.drx_cycle" => self.drx_cycle = Some(drx_cycle(text)?),
            "network.drx_on" => self.drx_on_s = Some(time(text, 0.0..=*DRX_CYCLES_S.end())?),
            "network.drx_inactivity" => self.drx_inactivity_s = Some(time(text, TIMERS_S)?),
            "network.active_time" => self.active_time_s = Some(time(text, ACTIVE_TIMES_S)?),
            "network.tau" => self.tau_s = Some(time(text, TAUS_S)?),
            "network.edrx" => self.edrx_s = Some(time(text, EDRX_CYCLES_S)?),
            "network.coverage" => self.coverage = Some(word(text, &COVERAGES)?),
            "network.tx_power" => self.tx_power_dbm = Some(tx_power(text)?),
            "network.join" => self.join = Some(word(text, &JOINS)?),
            "network.dhcp" => self.dhcp = Some(word(text, &FLAGS)?),
            "network.dtim" => self.dtim = Some(dtim(text)?),
            _ => {
                let names: Vec<_> = KEYS.iter().map(|key| key.name).collect();
                return Err(format!("the key is not known; {}", did_you_mean(key, &names)));
            }
        }
        Ok(())
    }

    /// Without the keys that this radio does not have.
    pub fn for_radio(&self, radio: &Radio) -> Self {
        let Self { sleep, inactivity_s, rai, join, dhcp, dtim, .. } = *self;
        if radio.cellular.is_some() {
            let sleep = sleep.filter(|sleep| sleep.is_cellular());
            Self { sleep, join: None, dhcp: None, dtim: None, ..self.clone() }
        } else if radio.wifi.is_some() {
            let sleep = sleep.filter(|sleep| !sleep.is_cellular());
            Self { sleep, join, dhcp, dtim, ..Self::default() }
        } else if radio.is_cellular() {
            Self { inactivity_s, rai, ..Self::default() }
        } else {
            Self::default()
        }
    }

    /// The keys that have a value, in the order of [`KEYS`].
    pub fn settings(&self) -> Vec<(&'static str, Setting)> {
        let values = [
            self.sleep.map(|sleep| name(sleep, &SLEEPS)),
            self.inactivity_s.map(Setting::Seconds),
            self.rai.map(Setting::Flag),
            self.drx_cycle.map(|cycle| match cycle {
                DrxCycle::None => Setting::Word("none"),
                DrxCycle::Seconds(cycle_s) => Setting::Seconds(cycle_s),
            }),
            self.drx_on_s.map(Setting::Seconds),
            self.drx_inactivity_s.map(Setting::Seconds),
            self.active_time_s.map(Setting::Seconds),
            self.tau_s.map(Setting::Seconds),
            self.edrx_s.map(Setting::Seconds),
            self.coverage.map(|coverage| name(coverage, &COVERAGES)),
            self.tx_power_dbm.map(Setting::Dbm),
            self.join.map(|join| name(join, &JOINS)),
            self.dhcp.map(Setting::Flag),
            self.dtim.map(Setting::Count),
        ];
        KEYS.iter().zip(values).filter_map(|(key, value)| Some((key.name, value?))).collect()
    }
}

impl Conditions {
    /// What holds for this radio, as if the user had stated it all.
    pub fn filled_in(&self, radio: &Radio) -> Stated {
        if let Some(network) = self.cellular(radio) {
            return Stated {
                sleep: Some(network.sleep),
                inactivity_s: Some(network.inactivity_s),
                rai: Some(network.rai),
                drx_cycle: Some(network.drx_cycle_s.map_or(DrxCycle::None, DrxCycle::Seconds)),
                drx_on_s: Some(network.drx_on_s),
                drx_inactivity_s: Some(network.drx_inactivity_s),
                active_time_s: Some(network.active_time_s),
                tau_s: Some(network.tau_s),
                edrx_s: Some(network.edrx_s),
                coverage: Some(network.coverage),
                tx_power_dbm: Some(network.tx_power_dbm),
                ..Stated::default()
            };
        }
        if radio.wifi.is_none() {
            return self.stated.for_radio(radio);
        }
        let network = self.wifi();
        Stated {
            sleep: Some(network.sleep),
            join: Some(network.join),
            dhcp: Some(network.dhcp),
            dtim: Some(network.dtim),
            ..Stated::default()
        }
    }
}

fn word<T: Copy>(text: &str, words: &[(&str, T)]) -> Result<T, String> {
    match words.iter().find(|(word, _)| word.eq_ignore_ascii_case(text)) {
        Some((_, value)) => Ok(*value),
        None => {
            let names: Vec<_> = words.iter().map(|(word, _)| *word).collect();
            Err(format!("\"{text}\" is not known; {}", did_you_mean(text, &names)))
        }
    }
}

fn name<T: PartialEq>(value: T, words: &[(&'static str, T)]) -> Setting {
    Setting::Word(words.iter().find(|(_, known)| *known == value).map_or("", |(word, _)| word))
}

fn time(text: &str, range: RangeInclusive<f64>) -> Result<f64, String> {
    let Seconds(time_s) = text.parse::<Seconds>().map_err(|error| error.to_string())?;
    if !range.contains(&time_s) {
        let [least, most] = [range.start(), range.end()].map(|end_s| show::seconds(*end_s));
        return Err(format!("{text} is out of range; give {least} to {most}"));
    }
    Ok(time_s)
}

fn drx_cycle(text: &str) -> Result<DrxCycle, String> {
    if ["none", "off"].iter().any(|word| word.eq_ignore_ascii_case(text)) {
        return Ok(DrxCycle::None);
    }
    time(text, DRX_CYCLES_S).map(DrxCycle::Seconds).map_err(|why| format!("{why}, or \"none\""))
}

fn tx_power(text: &str) -> Result<f64, String> {
    let Dbm(dbm) = text.parse()?;
    if !TX_POWERS_DBM.contains(&dbm) {
        let (least, most) = TX_POWERS_DBM.into_inner();
        return Err(format!("{text} is out of range; give {least} to {most} dBm"));
    }
    Ok(dbm)
}

fn dtim(text: &str) -> Result<u32, String> {
    match text.parse() {
        Ok(beacons) if DTIMS.contains(&beacons) => Ok(beacons),
        _ => Err(format!("\"{text}\" is no whole number from 1 to {}", DTIMS.end())),
    }
}
