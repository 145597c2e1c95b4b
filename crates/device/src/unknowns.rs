//! What a price depends on that nobody has stated, and how far each of those things may be off.

use crate::conditions::field::{ACTIVE_TIME_S, DTIM, EDRX_S, TAU_S};
use crate::conditions::{CellularNetwork, Conditions, Coverage, Join, Skew, Sleep, Stated};
use crate::profile::Profile;

/// Published wake-ups of one modem, and joins of one chip, differ by this much either way.
const WAKING_FACTOR: f64 = 2.0;
/// So do the builds of one library.
const COMPUTING_FACTOR: f64 = 1.5;
/// Identical runs on one board differ by up to 1.5 times, which is this much either way.
const DETAILED_ERROR: f64 = 1.25;
/// For a radio with only the four states.
const GENERIC_ERROR: f64 = 1.5;
/// A radio with only the four states has a tenth of its rates in poor coverage.
const POOR_COVERAGE: f64 = 0.1;
const TIMER_FACTOR: f64 = 2.0;

pub struct Unknown {
    /// The key that would settle it.
    pub key: &'static str,
    /// The same device with that one thing at an end of what is not rare. Either end may cost more.
    pub ends: Vec<Profile>,
}

impl Profile {
    /// The factor by which a price may be off either way even if nothing is unknown.
    pub fn model_error(&self) -> f64 {
        match self.error {
            Some(share) => 1.0 + share.0,
            None if self.radio.is_detailed() => DETAILED_ERROR,
            None => GENERIC_ERROR,
        }
    }

    pub fn unknowns(&self) -> Vec<Unknown> {
        let mut list = List { profile: self, unknowns: Vec::new() };
        if let Some(network) = self.conditions().cellular(&self.radio) {
            list.add_cellular(&network);
        } else if self.radio.wifi.is_some() {
            list.add_wifi();
        } else {
            list.add_generic();
        }
        // A profile that states its error has had its radio fitted to the user's own board.
        if self.error.is_none() && self.radio.is_detailed() {
            list.add_skew("profile.radio.promotion", WAKING_FACTOR, |skew| &mut skew.waking);
        }
        list.add_skew("profile.cpu", COMPUTING_FACTOR, |skew| &mut skew.computing);
        list.unknowns
    }
}

struct List<'a> {
    profile: &'a Profile,
    unknowns: Vec<Unknown>,
}

impl List<'_> {
    /// Adds the key unless it is stated.
    fn add<T: Copy>(
        &mut self,
        key: &'static str,
        ends: &[T],
        at: fn(&mut Stated) -> &mut Option<T>,
    ) {
        let mut conditions = self.profile.conditions().clone();
        if at(&mut conditions.stated).is_some() {
            return;
        }
        let mut profiles = Vec::new();
        for end in ends {
            *at(&mut conditions.stated) = Some(*end);
            profiles.push(self.profile.under(conditions.clone()));
        }
        profiles.retain(|profile| profile.behaviour() != self.profile.behaviour());
        if !profiles.is_empty() {
            self.unknowns.push(Unknown { key, ends: profiles });
        }
    }

    fn add_skew(&mut self, key: &'static str, factor: f64, at: fn(&mut Skew) -> &mut f64) {
        let skewed = |factor: f64| {
            let mut conditions: Conditions = self.profile.conditions().clone();
            *at(&mut conditions.skew) = factor;
            self.profile.under(conditions)
        };
        self.unknowns.push(Unknown { key, ends: vec![skewed(1.0 / factor), skewed(factor)] });
    }

    fn add_cellular(&mut self, network: &CellularNetwork) {
        let field = network.technology.field();
        let radio = &self.profile.radio;
        if radio.tail.time.is_none() {
            self.add("network.inactivity", &field.inactivity_s.ends, |it| &mut it.inactivity_s);
        }
        if radio.tail.power.is_none() {
            self.add("network.drx_cycle", &field.drx_cycle.ends, |it| &mut it.drx_cycle);
            self.add("network.drx_on", &field.drx_on_s.ends, |it| &mut it.drx_on_s);
        }
        if radio.hold.is_none() {
            let ends = &field.drx_inactivity_s.ends;
            self.add("network.drx_inactivity", ends, |it| &mut it.drx_inactivity_s);
        }
        // Firmware that asks for an early release needs a network that grants it.
        self.add("network.rai", &[false], |it| &mut it.rai);
        self.add("network.active_time", &ACTIVE_TIME_S.ends, |it| &mut it.active_time_s);
        self.add("network.tau", &TAU_S.ends, |it| &mut it.tau_s);
        self.add("network.edrx", &EDRX_S.ends, |it| &mut it.edrx_s);
        self.add_coverage(network);
        self.add("network.tx_power", &network.coverage.tx_power_dbm().ends, |it| {
            &mut it.tx_power_dbm
        });
    }

    /// Only its repetitions. The transmit power that goes with them is an unknown of its own.
    fn add_coverage(&mut self, network: &CellularNetwork) {
        let mut conditions = self.profile.conditions().clone();
        if conditions.stated.coverage.is_some() {
            return;
        }
        conditions.stated.coverage = Some(Coverage::Fair);
        conditions.stated.tx_power_dbm = Some(network.tx_power_dbm);
        let fair = self.profile.under(conditions);
        if fair.behaviour() != self.profile.behaviour() {
            self.unknowns.push(Unknown { key: "network.coverage", ends: vec![fair] });
        }
    }

    fn add_wifi(&mut self) {
        self.add("network.dtim", &DTIM.ends, |it| &mut it.dtim);
        if self.profile.conditions().wifi().sleep == Sleep::Deep {
            self.add("network.join", &[Join::Stored], |it| &mut it.join);
            self.add("network.dhcp", &[false], |it| &mut it.dhcp);
        }
    }

    /// Its timers are doubled and halved, if they are a network's or were assumed.
    fn add_generic(&mut self) {
        let profile = self.profile;
        let is_cellular = profile.radio.is_cellular();
        let is_assumed = profile.assumptions.keys().any(|key| key.starts_with("radio"));
        let is_stated = is_cellular && profile.conditions().stated.inactivity_s.is_some();
        if (is_cellular || is_assumed) && !is_stated {
            let with_timers = |factor: f64| {
                profile.with_radio(|radio| {
                    for timer in [&mut radio.hold, &mut radio.tail.time].into_iter().flatten() {
                        timer.0 *= factor;
                    }
                })
            };
            let key = if is_cellular { "network.inactivity" } else { "profile.radio.hold" };
            let ends = vec![with_timers(1.0 / TIMER_FACTOR), with_timers(TIMER_FACTOR)];
            self.unknowns.push(Unknown { key, ends });
        }
        if is_cellular {
            let in_poor_coverage = profile.with_radio(|radio| {
                let rates = [&mut radio.transmit.rate, &mut radio.receive.rate];
                for rate in rates.into_iter().flatten() {
                    rate.0 *= POOR_COVERAGE;
                }
            });
            let key = "profile.radio.transmit.rate";
            self.unknowns.push(Unknown { key, ends: vec![in_poor_coverage] });
        }
    }
}
