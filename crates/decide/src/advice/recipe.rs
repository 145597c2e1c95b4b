//! Writes the study that checks a finding: a connection like the captured one, before and after.

use std::collections::BTreeMap;

use wiretoll_device::{Profile, Setting};
use wiretoll_phases::Connection;
use wiretoll_study::{LINKS, Settings};
use wiretoll_units::show;

use super::likeness::{Keys, is_a_study};
use super::saving::Saving;

/// A longer habit shows nothing more.
pub const MOST_OCCURRENCES: usize = 24;
const SHORTEST_RTT_MS: f64 = 10.0;
const LONGEST_RTT_MS: f64 = 2000.0;
/// Prices a study of energy for a user who named no device.
const USUAL_DEVICE: &str = "nrf9160";
/// The captured keys that are given up, more each time, until the change can be run.
const GIVEN_UP: [&[&str]; 4] = [
    &[],
    &["cipher_suite"],
    &["cipher_suite", "group"],
    &["cipher_suite", "group", "certificate", "issuer", "version", "protocol"],
];

/// The device as the user named it.
pub struct Board {
    /// A built-in profile, or the whole path of a file.
    pub name: String,
    pub settings: Settings,
}

/// The figure in which a study shows its saving.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shown {
    Bytes,
    BytesAndEnergy,
    Time,
    Energy,
    /// The energy with the sleep floor.
    TotalEnergy,
}

#[derive(Debug)]
pub struct Recipe {
    /// Lines of TOML for both cases, of which the later ones hold.
    captured: String,
    before: String,
    /// Lines of TOML for the second.
    after: String,
    rtt_s: Option<f64>,
    shown: Shown,
    /// How many occurrences the first case has.
    pub count: usize,
}

impl Recipe {
    pub fn new(like: &Connection, before: &str, after: &str) -> Self {
        Self {
            captured: Keys::like(like).toml,
            before: before.into(),
            after: after.into(),
            rtt_s: like.rtt_s,
            shown: Shown::Bytes,
            count: 1,
        }
    }

    /// For a drain that does not depend on the traffic.
    pub fn of_floor(period_s: f64, before_w: f64, after_w: f64) -> Self {
        let idle = |watts: f64| format!("profile.radio.idle = \"{:.3} uW\"", watts * 1e6);
        Self {
            captured: "protocol = \"coap\"\nworkload = \"post\"\nsize = \"100 B\"".into(),
            before: format!("requests = 2\ninterval = \"{period_s:.1} s\"\n{}", idle(before_w)),
            after: idle(after_w),
            rtt_s: None,
            shown: Shown::TotalEnergy,
            count: 1,
        }
    }

    pub fn with_count(self, count: usize) -> Self {
        Self { count, ..self }
    }

    pub fn shown_in(self, shown: Shown) -> Self {
        Self { shown, ..self }
    }

    /// What the study should save, if it has this `part` of the finding.
    pub fn estimate(&self, saves: Saving, part: f64) -> String {
        let energy = saves.energy_j.map(|joules| show::joules(part * joules));
        let bytes = format!("{:.0} bytes", part * saves.bytes);
        match (self.shown, energy) {
            (Shown::Time, _) => show::seconds(part * saves.time_s),
            (Shown::Energy, Some(energy)) => energy,
            (Shown::Energy, None) => "energy, which advise prices with --device".into(),
            (Shown::TotalEnergy, Some(energy)) => format!("{energy} of the trial's energy.total_j"),
            (Shown::BytesAndEnergy, Some(energy)) => format!("{bytes} and {energy}"),
            _ => bytes,
        }
    }

    /// `None` if the lab cannot run it.
    pub fn study(
        &self,
        name: &str,
        estimate: &str,
        board: Option<&Board>,
        profile: Option<&Profile>,
    ) -> Option<String> {
        let place = self.link(profile) + &self.device(board);
        let lines = self.captured.lines().chain(place.lines()).chain(self.before.lines());
        let keys: BTreeMap<&str, &str> = lines.filter_map(|line| line.split_once(" = ")).collect();
        for given_up in GIVEN_UP {
            let kept = keys.iter().filter(|(key, _)| !given_up.contains(key));
            let shared: String = kept.map(|(key, value)| format!("{key} = {value}\n")).collect();
            let text = format!(
                "# By the estimate, the second case saves {estimate}.\n\
                 format = 1\n\
                 name = \"{name}\"\n\
                 lab = \"sim\"\n\
                 repeats = 1\n\n\
                 {shared}\n\
                 [[case]]\nname = \"before\"\n\n\
                 [[case]]\nname = \"after\"\n{}\n",
                self.after
            );
            if is_a_study(&text) {
                return Some(text);
            }
        }
        None
    }

    /// A modem gets the link on which the capture was priced.
    fn link(&self, profile: Option<&Profile>) -> String {
        if let Some(profile) = profile
            && profile.radio.is_cellular()
            && LINKS.iter().any(|link| link.name == profile.radio.kind)
        {
            return format!("link = \"{}\"\n{}", profile.radio.kind, network_keys(profile));
        }
        let rtt_ms = (self.rtt_s.unwrap_or(0.0) * 1e3).clamp(SHORTEST_RTT_MS, LONGEST_RTT_MS);
        format!("rate = \"10 Mbit/s\"\nrtt = \"{rtt_ms:.0} ms\"\n")
    }

    fn device(&self, board: Option<&Board>) -> String {
        let Some(board) = board else {
            let needs_one = matches!(self.shown, Shown::Energy | Shown::TotalEnergy);
            return if needs_one { format!("device = {USUAL_DEVICE:?}\n") } else { String::new() };
        };
        let mut lines = format!("device = {:?}\n", board.name);
        for (key, value) in board.settings.iter() {
            lines += &format!("{key} = {value:?}\n");
        }
        lines
    }
}

/// What the user has stated, or a modem's trace has shown.
fn network_keys(profile: &Profile) -> String {
    let mut lines = String::new();
    for (key, setting) in profile.conditions().stated.settings() {
        let value = match setting {
            Setting::Seconds(time_s) => format!("{time_s:.3} s"),
            Setting::Dbm(power) => format!("{power} dBm"),
            Setting::Count(count) => count.to_string(),
            Setting::Flag(flag) => flag.to_string(),
            Setting::Word(word) => word.into(),
        };
        let line = format!("{key} = \"{value}\"\n");
        if is_a_study(&format!("device = {USUAL_DEVICE:?}\n{line}")) {
            lines += &line;
        }
    }
    lines
}
