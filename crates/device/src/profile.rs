//! A device profile: the TOML file that says what a device's radio and CPU draw. The comments
//! on its tables and keys are the schema's too.

use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use wiretoll_phases::{Phase, Security};
use wiretoll_units::{ByteRate, Capacity, Draw, Fraction, Seconds, Volts};

use crate::conditions::Conditions;
use crate::cpu::Cpu;
use crate::radio::{Behaviour, Frame, Radio, RadioMachine, Stretch, Supply};
use crate::software::{Library, Tcp};
use crate::traced::{self, Stay};

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Profile {
    #[serde(default, rename = "format")]
    _format: u32,
    /// The profile that gives all that this one leaves out: a built-in one, or a file.
    #[serde(default, rename = "base")]
    _base: String,
    #[serde(default)]
    pub name: String,
    #[serde(default)]
    pub description: String,
    /// The TLS library that the simulated lab runs, unless a study names another.
    pub stack: Option<Library>,
    pub battery: Option<Battery>,
    pub radio: Radio,
    /// By their kind, the radios that a link may pick. Each gives what `radio` leaves out.
    #[serde(default, rename = "radios")]
    #[schemars(with = "BTreeMap<String, BTreeMap<String, serde_json::Value>>")]
    _radios: BTreeMap<String, toml::Table>,
    /// A second radio, for a relay or a Bluetooth link.
    pub bluetooth: Option<Radio>,
    #[serde(default)]
    pub phases: PhasePowers,
    pub cpu: Option<Cpu>,
    pub receiver: Option<Receiver>,
    #[serde(default)]
    pub tcp: Tcp,
    /// The share by which a price may be off either way, where it was checked on the board itself.
    pub error: Option<Fraction>,
    /// From a figure's dotted key, or its table's, to where it was published or measured.
    #[serde(default)]
    pub sources: BTreeMap<String, String>,
    /// Likewise for figures that nobody measured. The output repeats these.
    #[serde(default)]
    pub assumptions: BTreeMap<String, String>,
    /// Every figure as it was typed, in a fixed order. Two files with the same price alike.
    #[serde(skip)]
    pub figures: String,
    /// What it was read from, with its base's figures and all of its radios.
    #[serde(skip)]
    pub(crate) table: Arc<toml::Table>,
    #[serde(skip)]
    conditions: Conditions,
    #[serde(skip)]
    behaviour: Behaviour,
    /// The radio's connections, where a modem's trace shows them.
    #[serde(skip)]
    pub(crate) stays: Option<Arc<[Stay]>>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Battery {
    capacity: Capacity,
    voltage: Option<Volts>,
    /// The share of the capacity that the device can draw.
    pub usable: Option<Fraction>,
    /// The share of the capacity that it loses each year by itself.
    pub self_discharge: Option<Fraction>,
}

/// The whole device's draw during a phase, where a study measured just that.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PhasePowers {
    pub connect: Option<Draw>,
    pub handshake: Option<Draw>,
    pub data: Option<Draw>,
    pub secure_data: Option<Draw>,
    pub close: Option<Draw>,
}

/// What taking in a stream costs besides its cryptography.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Receiver {
    #[serde(default)]
    pub packet: Seconds,
    /// Added for each packet in a tunnel.
    #[serde(default)]
    pub secure_packet: Seconds,
    pub rate: Option<ByteRate>,
}

impl Profile {
    /// The same device under these conditions. Keys that its radio does not have are dropped.
    pub fn under(&self, conditions: Conditions) -> Self {
        let stated = conditions.stated.for_radio(&self.radio);
        let conditions = Conditions { stated, ..conditions };
        let behaviour = Behaviour::of(&self.radio, &conditions, self.voltage().unwrap_or(0.0));
        Self { conditions, behaviour, ..self.clone() }
    }

    pub fn conditions(&self) -> &Conditions {
        &self.conditions
    }

    /// What its radio does under its conditions.
    pub fn behaviour(&self) -> &Behaviour {
        &self.behaviour
    }

    /// Whether its radio keeps to the connections of a modem's trace.
    pub fn follows_trace(&self) -> bool {
        self.stays.is_some()
    }

    /// Every time that these frames, in order, keep the radio from being idle.
    pub fn radio_stretches(&self, frames: &[Frame]) -> Vec<Stretch> {
        if let Some(stays) = &self.stays {
            return traced::stretches(self, stays, frames);
        }
        let mut radio = RadioMachine::new(&self.behaviour);
        for frame in frames {
            radio.frame(*frame);
        }
        radio.finish()
    }

    /// The same device with other figures for its radio.
    pub fn with_radio(&self, change: impl FnOnce(&mut Radio)) -> Self {
        let mut changed = self.clone();
        change(&mut changed.radio);
        changed.under(self.conditions.clone())
    }

    /// The same device with its Bluetooth radio, if it has one.
    pub fn on_bluetooth(&self) -> Option<Self> {
        if let Some(bluetooth) = &self.bluetooth {
            Some(self.without_phase_powers().with_radio(|radio| *radio = bluetooth.clone()))
        } else if ["bluetooth", "ble"].contains(&self.radio.kind.as_str()) {
            Some(self.clone())
        } else {
            None
        }
    }

    /// The same device, with its radio and CPU pricing every phase.
    pub fn without_phase_powers(&self) -> Self {
        Self { phases: PhasePowers::default(), ..self.clone() }
    }

    pub fn voltage(&self) -> Option<f64> {
        let of_battery = self.battery.as_ref().and_then(|battery| battery.voltage);
        self.radio.voltage.or(of_battery).map(|volts| volts.0)
    }

    pub fn watts(&self, draw: Draw) -> f64 {
        Supply { volts: self.voltage().unwrap_or(0.0) }.watts(draw)
    }

    pub fn idle_w(&self) -> Option<f64> {
        self.behaviour.idle_w
    }

    /// Whether the network's frames reach it while it sleeps, if only after a wait.
    pub fn listens_asleep(&self) -> bool {
        self.behaviour.listens.asleep.wait_s(0.0).is_some()
    }

    /// The whole device's draw during that phase, if somebody measured just that.
    pub fn phase_w(&self, phase: Phase, security: Security) -> Option<f64> {
        let powers = &self.phases;
        let draw = match phase {
            Phase::Connect => powers.connect,
            Phase::Handshake => powers.handshake,
            Phase::Data if security.encrypts() => powers.secure_data.or(powers.data),
            Phase::Data => powers.data,
            Phase::Idle => None,
            Phase::Close => powers.close,
        };
        draw.map(|draw| self.watts(draw))
    }

    /// What sending and receiving so many bytes, and computing for so long, add to the radio's
    /// states.
    pub fn use_j(&self, bytes_up: f64, bytes_down: f64, computing_s: f64) -> f64 {
        let computing = self.cpu.as_ref().and_then(|cpu| cpu.power);
        let computing_w =
            computing.map_or(0.0, |draw| self.watts(draw) + self.behaviour.awake_cpu_w);
        let computing_j = computing_s * computing_w * self.conditions.skew.computing;
        // There a byte's cost differs between connections, and is part of the radio's states.
        if self.follows_trace() {
            return computing_j;
        }
        bytes_up * self.behaviour.byte_j.client
            + bytes_down * self.behaviour.byte_j.server
            + computing_j
    }

    /// What the device can draw from it.
    pub fn battery_j(&self) -> Option<f64> {
        let usable = self.battery.as_ref()?.usable.map_or(1.0, |share| share.0);
        Some(usable * self.capacity_j()?)
    }

    /// What the battery loses by itself.
    pub fn self_discharge_w(&self) -> f64 {
        const YEAR_S: f64 = 365.25 * 86_400.0;
        let share = self.battery.as_ref().and_then(|battery| battery.self_discharge);
        share.map_or(0.0, |share| share.0) * self.capacity_j().unwrap_or(0.0) / YEAR_S
    }

    fn capacity_j(&self) -> Option<f64> {
        let battery = self.battery.as_ref()?;
        battery.capacity.joules(battery.voltage.map(|volts| volts.0))
    }
}

impl Receiver {
    /// The time to take in so many packets, with so many bytes of payload in all.
    pub fn busy_s(&self, packets: u64, payload_bytes: u64, security: Security) -> f64 {
        let secure_s = if security.encrypts() { self.secure_packet.0 } else { 0.0 };
        let copying_s = self.rate.map_or(0.0, |rate| payload_bytes as f64 / rate.0);
        packets as f64 * (self.packet.0 + secure_s) + copying_s
    }
}
