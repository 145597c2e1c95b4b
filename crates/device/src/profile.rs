//! A device profile: the TOML file that says what a device's radio and CPU draw. The comments
//! on its tables and keys are the schema's too.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use wiretoll_phases::{Key, Operation, Phase, Security};
use wiretoll_units::{BitRate, ByteRate, Bytes, Capacity, Draw, Either, Hertz, Seconds, Volts};

use crate::software::{Count, Library, Tcp};

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Profile {
    #[serde(default, rename = "format")]
    _format: u32,
    #[serde(default)]
    pub name: String,
    #[serde(default)]
    pub description: String,
    /// The TLS library that the simulated lab runs, unless a study names another.
    pub stack: Option<Library>,
    pub battery: Option<Battery>,
    pub radio: Radio,
    /// A second radio, for a relay or a Bluetooth link.
    pub bluetooth: Option<Radio>,
    #[serde(default)]
    pub phases: PhasePowers,
    pub cpu: Option<Cpu>,
    pub receiver: Option<Receiver>,
    #[serde(default)]
    pub tcp: Tcp,
    /// From a figure's dotted key, or its table's, to where it was published or measured.
    #[serde(default)]
    pub sources: BTreeMap<String, String>,
    /// Likewise for figures that nobody measured. The output repeats these.
    #[serde(default)]
    pub assumptions: BTreeMap<String, String>,
    /// Every figure as it was typed, in a fixed order. Two files with the same price alike.
    #[serde(skip)]
    pub figures: String,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Battery {
    capacity: Capacity,
    voltage: Option<Volts>,
}

/// Every power but `idle` is what the state draws above `idle`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Radio {
    #[serde(default)]
    pub kind: String,
    /// The supply's voltage, for draws that are given as currents.
    voltage: Option<Volts>,
    pub idle: Option<Draw>,
    pub promotion: Option<State>,
    pub active: Draw,
    /// How long the radio stays active after each packet.
    #[serde(default)]
    pub hold: Seconds,
    pub transmit: Option<Airtime>,
    pub receive: Option<Airtime>,
    pub tail: Option<Tail>,
    /// The device tells the network when it is done, so that no tail follows a closed exchange.
    #[serde(default)]
    pub early_release: bool,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct State {
    pub time: Seconds,
    pub power: Draw,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Tail {
    pub time: Seconds,
    pub power: Draw,
    /// As in 3G's FACH: bursts up to these sizes are sent without becoming active.
    pub carries_up: Option<Bytes>,
    pub carries_down: Option<Bytes>,
}

/// What sending or receiving at `rate` adds to the active draw.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Airtime {
    pub power: Draw,
    pub rate: BitRate,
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

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Cpu {
    /// The code that the figures were measured with; another may differ seventyfold.
    pub library: String,
    /// Added while computing, in phases that have no power of their own.
    pub power: Option<Draw>,
    /// Turns a guest's count of instructions into time, at one for each cycle.
    pub clock: Option<Hertz>,
    /// How many connections can compute at once.
    pub cores: Option<Count>,
    /// The network stack's time for each frame that is sent or received.
    #[serde(default)]
    pub packet: Seconds,
    /// The network stack's speed at copying and checksumming a frame's bytes.
    pub copy: Option<ByteRate>,
    /// No frame moves while it encrypts or decrypts. This suits a cipher's speed that was derived
    /// from how much longer whole transfers took.
    #[serde(default)]
    pub stalls_link: bool,
    #[serde(default)]
    pub operations: BTreeMap<Operation, BTreeMap<Key, Seconds>>,
    #[serde(default)]
    pub ciphers: BTreeMap<CipherFamily, ByteRate>,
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum CipherFamily {
    AesCbc,
    AesGcm,
    AesCcm,
    Chacha20,
    Rc4,
    #[serde(rename = "3des")]
    TripleDes,
}

impl Profile {
    /// The same device with its Bluetooth radio, if it has one.
    pub fn on_bluetooth(&self) -> Option<Self> {
        if let Some(radio) = &self.bluetooth {
            Some(Self { radio: radio.clone(), ..self.without_phase_powers() })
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

    /// The profile at its worst and at its best, if coverage or an assumption about its radio
    /// matters. The radio's timers are doubled and halved, and poor coverage has a tenth of the
    /// rate.
    pub fn extremes(&self) -> Option<[Self; 2]> {
        const POOR_COVERAGE: f64 = 0.1;
        let is_cellular = ["lte-m", "nb-iot", "lte", "3g"].contains(&self.radio.kind.as_str());
        let is_assumed = self.assumptions.keys().any(|key| key.starts_with("radio"));
        if !is_cellular && !is_assumed {
            return None;
        }
        let mut worst = self.clone();
        worst.radio.scale_timers(2.0);
        if is_cellular {
            worst.radio.scale_rates(POOR_COVERAGE);
        }
        let mut best = self.clone();
        best.radio.scale_timers(0.5);
        Some([worst, best])
    }

    pub fn voltage(&self) -> Option<f64> {
        let of_battery = self.battery.as_ref().and_then(|battery| battery.voltage);
        self.radio.voltage.or(of_battery).map(|volts| volts.0)
    }

    pub fn watts(&self, draw: Draw) -> f64 {
        match draw {
            Either::Plain(watts) => watts.0,
            Either::Electric(amps) => amps.0 * self.voltage().unwrap_or(0.0),
        }
    }

    pub fn idle_w(&self) -> Option<f64> {
        self.radio.idle.map(|draw| self.watts(draw))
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
        let computing_w = computing.map_or(0.0, |draw| self.watts(draw));
        bytes_up * self.byte_j(&self.radio.transmit)
            + bytes_down * self.byte_j(&self.radio.receive)
            + computing_s * computing_w
    }

    fn byte_j(&self, airtime: &Option<Airtime>) -> f64 {
        airtime.as_ref().map_or(0.0, |airtime| self.watts(airtime.power) * 8.0 / airtime.rate.0)
    }

    pub fn battery_j(&self) -> Option<f64> {
        let battery = self.battery.as_ref()?;
        battery.capacity.joules(battery.voltage.map(|volts| volts.0))
    }
}

impl Radio {
    fn scale_timers(&mut self, factor: f64) {
        self.hold.0 *= factor;
        if let Some(tail) = &mut self.tail {
            tail.time.0 *= factor;
        }
    }

    fn scale_rates(&mut self, factor: f64) {
        for airtime in [&mut self.transmit, &mut self.receive].into_iter().flatten() {
            airtime.rate.0 *= factor;
        }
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
