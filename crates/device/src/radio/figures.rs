//! A profile's `[radio]` table. The comments on its keys are the schema's too.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use wiretoll_units::{BitRate, Bytes, Capacity, Dbm, Draw, Either, Fraction, Seconds, Volts};

use crate::software::Count;

/// Every power but `idle` is what the state draws above `idle`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Radio {
    #[serde(default)]
    pub kind: String,
    /// The supply's voltage, for draws that are given as currents.
    pub voltage: Option<Volts>,
    pub idle: Option<Draw>,
    pub promotion: Option<State>,
    pub active: Draw,
    /// How long the radio stays active after each packet.
    pub hold: Option<Seconds>,
    #[serde(default)]
    pub transmit: Airtime,
    #[serde(default)]
    pub receive: Airtime,
    #[serde(default)]
    pub tail: Tail,
    /// The device tells the network when it is done, so that no tail follows a closed exchange.
    #[serde(default)]
    pub early_release: bool,
    /// The further states of an LTE-M or NB-IoT modem.
    pub cellular: Option<Cellular>,
    /// The further states of a Wi-Fi station.
    pub wifi: Option<Wifi>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct State {
    pub time: Seconds,
    pub power: Draw,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Tail {
    pub time: Option<Seconds>,
    pub power: Option<Draw>,
    /// As in 3G's FACH: bursts up to these sizes are sent without becoming active.
    pub carries_up: Option<Bytes>,
    pub carries_down: Option<Bytes>,
}

/// What sending or receiving at `rate` adds to the active draw.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Airtime {
    pub power: Option<Draw>,
    pub rate: Option<BitRate>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Cellular {
    /// The time from asking for a connection to the first packet, at the active draw.
    pub connect: Seconds,
    /// Finding a cell after being switched on.
    pub search: State,
    /// The time that attaching adds, at the active draw.
    pub attach: Seconds,
    /// The time that detaching takes, at the active draw.
    pub detach: Seconds,
    pub amplifier: Amplifier,
    pub drx: Drx,
    /// The energy or charge of listening for paging once.
    pub paging: Capacity,
    /// The energy or charge of a connection's release.
    pub release: Capacity,
    /// The draw while switched off, if that is not `idle`.
    pub off: Option<Draw>,
}

/// What the transmitter adds to the active draw while it is on.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Amplifier {
    pub power: Draw,
    /// The transmit power at which it draws that.
    pub at: Dbm,
    /// The share of the sending time for which it is on.
    pub duty: Fraction,
}

/// Discontinuous reception while connected.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Drx {
    /// The energy or charge of one cycle that listens for `on`.
    pub cycle: Capacity,
    pub on: Seconds,
    /// The draw that listening for longer adds.
    pub listening: Draw,
    /// The draw between two cycles.
    pub between: Draw,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Wifi {
    /// The whole draw in light sleep, by the number of beacons between wake-ups.
    pub light: BTreeMap<Count, Draw>,
    /// The same in modem sleep, where the CPU runs on.
    pub modem: BTreeMap<Count, Draw>,
    /// The whole draw in deep sleep.
    pub deep: Draw,
    /// Starting after deep sleep.
    pub boot: State,
    /// The draw while it joins a network.
    pub joining: Draw,
    /// The time to find an access point whose channel is not stored.
    pub scan: Seconds,
    /// The time to associate, with its keys.
    pub associate: Seconds,
    /// The time to get an address, and to check that nobody else has it.
    pub dhcp: Seconds,
}

/// Turns currents into powers, and charges into energies.
#[derive(Clone, Copy)]
pub struct Supply {
    pub volts: f64,
}

impl Supply {
    pub fn watts(self, draw: Draw) -> f64 {
        match draw {
            Either::Plain(watts) => watts.0,
            Either::Electric(amps) => amps.0 * self.volts,
        }
    }

    pub fn joules(self, amount: Capacity) -> f64 {
        amount.joules(Some(self.volts)).unwrap_or(0.0)
    }
}

impl Radio {
    /// Whether it has the states of its technology, and not only the four that all radios have.
    pub fn is_detailed(&self) -> bool {
        self.cellular.is_some() || self.wifi.is_some()
    }

    pub fn is_cellular(&self) -> bool {
        ["lte-m", "nb-iot", "lte", "3g"].contains(&self.kind.as_str())
    }

    /// Whether any figure needs a voltage.
    pub(crate) fn has_current(&self) -> bool {
        let mut draws = vec![self.idle, Some(self.active), self.promotion.map(|it| it.power)];
        draws.extend([self.tail.power, self.transmit.power, self.receive.power]);
        let mut amounts = Vec::new();
        if let Some(Cellular { search, amplifier, drx, paging, release, off, .. }) = &self.cellular
        {
            draws.extend([search.power, amplifier.power, drx.listening, drx.between].map(Some));
            draws.push(*off);
            amounts.extend([drx.cycle, *paging, *release]);
        }
        if let Some(Wifi { light, modem, deep, boot, joining, .. }) = &self.wifi {
            draws.extend(light.values().chain(modem.values()).copied().map(Some));
            draws.extend([*deep, boot.power, *joining].map(Some));
        }
        draws.iter().any(|draw| matches!(draw, Some(Either::Electric(_))))
            || amounts.iter().any(|amount| matches!(amount, Either::Electric(_)))
    }

    /// An error names the key, and starts like serde's own where one is missing.
    pub(crate) fn check(&self) -> Result<(), String> {
        let pairs = [
            ("transmit", "rate", self.transmit.rate.is_some(), self.transmit.power.is_some()),
            ("receive", "rate", self.receive.rate.is_some(), self.receive.power.is_some()),
            ("tail", "time", self.tail.time.is_some(), self.tail.power.is_some()),
        ];
        for (table, other, has_other, has_power) in pairs {
            // A modem's network gives whichever of the two is left out.
            if has_other != has_power && self.cellular.is_none() {
                let field = if has_power { other } else { "power" };
                return Err(format!("missing field `{field}` in radio.{table}"));
            }
        }
        if self.cellular.is_some() && !["lte-m", "nb-iot"].contains(&self.kind.as_str()) {
            return Err("radio.cellular is for kind = \"lte-m\" or \"nb-iot\"; set one".into());
        }
        if self.cellular.is_some() && self.wifi.is_some() {
            return Err("a radio is cellular or wifi; remove one of the two tables".into());
        }
        if self.cellular.as_ref().is_some_and(|cellular| cellular.amplifier.duty.0 > 1.0) {
            return Err("radio.cellular.amplifier.duty must be at most 100%".into());
        }
        if self.wifi.as_ref().is_some_and(|wifi| wifi.light.is_empty() || wifi.modem.is_empty()) {
            return Err("radio.wifi.light and modem each need a draw, like { 3 = \"2 mA\" }".into());
        }
        Ok(())
    }
}
