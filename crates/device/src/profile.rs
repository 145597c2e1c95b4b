//! A device profile: the TOML file that says what a device's radio and CPU draw.

use std::collections::BTreeMap;
use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;
use wiretoll_files::read_text;
use wiretoll_phases::{Key, Operation};
use wiretoll_units::{
    BitRate, ByteRate, Bytes, Capacity, Draw, Either, Hertz, Seconds, Volts, did_you_mean,
};

const FORMAT: u32 = 1;

macro_rules! built_in {
    ($($name:literal),+) => { &[$(($name, include_str!(concat!("../devices/", $name, ".toml")))),+] };
}

/// Each built-in profile's name and text.
pub const BUILT_IN: &[(&str, &str)] = built_in!(
    "lg-g-watch-r",
    "ipaq-5550",
    "esp32",
    "nrf9160",
    "nrf9160-nb-iot",
    "cortex-m4",
    "wifi-phone",
    "lte-phone",
    "3g-phone"
);

#[derive(Debug, thiserror::Error)]
#[error("{file}{}: {message}", line.map(|line| format!(", line {line}")).unwrap_or_default())]
pub struct ProfileError {
    pub file: String,
    pub line: Option<usize>,
    pub message: String,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Profile {
    #[serde(default, rename = "format")]
    _format: u32,
    #[serde(default)]
    pub name: String,
    #[serde(default)]
    pub description: String,
    pub battery: Option<Battery>,
    pub radio: Radio,
    /// A second radio, for a relay or a Bluetooth link.
    pub bluetooth: Option<Radio>,
    #[serde(default)]
    pub phases: PhasePowers,
    pub cpu: Option<Cpu>,
    pub receiver: Option<Receiver>,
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
    /// The text of a built-in profile or of a file, which is looked for from `folder`.
    pub fn find(name: &str, folder: &Path) -> Result<String, ProfileError> {
        if let Some((_, text)) = BUILT_IN.iter().find(|(known, _)| known.eq_ignore_ascii_case(name))
        {
            return Ok((*text).into());
        }
        read_text(&folder.join(name)).map_err(|error| {
            let names: Vec<_> = BUILT_IN.iter().map(|(name, _)| *name).collect();
            let message = format!(
                "it is no built-in device, and as a file it cannot be read ({error}); {}",
                did_you_mean(name, &names)
            );
            ProfileError { file: name.into(), line: None, message }
        })
    }

    pub fn load(name: &str) -> Result<Self, ProfileError> {
        Self::parse(&Self::find(name, Path::new(""))?, name)
    }

    pub fn parse(text: &str, file: &str) -> Result<Self, ProfileError> {
        let fail = |line, message: String| ProfileError { file: file.into(), line, message };
        let located = |error: toml::de::Error| {
            let line = error.span().map(|span| {
                text.bytes().take(span.start).filter(|byte| *byte == b'\n').count() + 1
            });
            fail(
                line,
                format!(
                    "{}; `wiretoll devices lg-g-watch-r` prints an example",
                    error.message().trim_end()
                ),
            )
        };
        let table: toml::Table = toml::from_str(text).map_err(located)?;
        if let Some(format) = table
            .get("format")
            .and_then(toml::Value::as_integer)
            .filter(|format| *format > FORMAT.into())
        {
            return Err(fail(
                None,
                format!(
                    "it has format {format}, and this wiretoll reads up to {FORMAT}; install a newer wiretoll"
                ),
            ));
        }
        let mut profile: Self = toml::from_str(text).map_err(located)?;
        profile.figures = list_figures(&table);
        if profile.name.is_empty() {
            profile.name = Path::new(file).file_stem().unwrap_or_default().to_string_lossy().into();
        }
        [Some(&profile), profile.on_bluetooth().as_ref()]
            .into_iter()
            .flatten()
            .try_for_each(Self::check)
            .map_err(|message| fail(None, message.into()))?;
        Ok(profile)
    }

    /// `text` with the figure at a dotted key, such as `radio.tail.time`, set to `value`.
    pub fn with_figure(text: &str, key: &str, value: &str) -> Result<String, String> {
        let mut root: toml::Table =
            toml::from_str(text).map_err(|error| error.message().to_string())?;
        let (tables, last) = key.rsplit_once('.').unwrap_or(("", key));
        let mut table = &mut root;
        for name in tables.split('.').filter(|name| !name.is_empty()) {
            let entry = table.entry(name).or_insert_with(|| toml::Table::new().into());
            table = entry
                .as_table_mut()
                .ok_or_else(|| format!("{name} is a figure, and has no parts"))?;
        }
        table.insert(last.into(), value.parse::<bool>().map_or_else(|_| value.into(), Into::into));
        if let Some(assumptions) = root.get_mut("assumptions").and_then(toml::Value::as_table_mut) {
            assumptions.remove(key);
        }
        Ok(root.to_string())
    }

    /// The same device with its Bluetooth radio, if it has one.
    pub fn on_bluetooth(&self) -> Option<Self> {
        match &self.bluetooth {
            Some(radio) => {
                Some(Self { radio: radio.clone(), phases: PhasePowers::default(), ..self.clone() })
            }
            None => ["bluetooth", "ble"].contains(&self.radio.kind.as_str()).then(|| self.clone()),
        }
    }

    /// The profile at its worst and at its best, if coverage or an assumption about its radio matters.
    /// The radio's timers are doubled and halved, and poor coverage has a tenth of the rate.
    pub fn extremes(&self) -> Option<[Self; 2]> {
        let is_cellular = ["lte-m", "nb-iot", "lte", "3g"].contains(&self.radio.kind.as_str());
        let vary = |(timers, rate): (f64, f64)| {
            let mut varied = self.clone();
            let Radio { hold, tail, transmit, receive, .. } = &mut varied.radio;
            [hold]
                .into_iter()
                .chain(tail.as_mut().map(|tail| &mut tail.time))
                .for_each(|time| time.0 *= timers);
            [transmit, receive]
                .into_iter()
                .flatten()
                .filter(|_| is_cellular)
                .for_each(|airtime| airtime.rate.0 *= rate);
            varied
        };
        (is_cellular || self.assumptions.keys().any(|key| key.starts_with("radio")))
            .then(|| [(2.0, 0.1), (0.5, 1.0)].map(vary))
    }

    fn check(&self) -> Result<(), &'static str> {
        let Self { radio, phases, .. } = self;
        let airtimes = [&radio.transmit, &radio.receive].into_iter().flatten();
        let states = [
            radio.idle,
            Some(radio.active),
            radio.promotion.as_ref().map(|state| state.power),
            radio.tail.as_ref().map(|tail| tail.power),
        ];
        let others = [
            phases.connect,
            phases.handshake,
            phases.data,
            phases.secure_data,
            phases.close,
            self.cpu.as_ref().and_then(|cpu| cpu.power),
        ];
        let mut draws = states
            .into_iter()
            .chain(others)
            .flatten()
            .chain(airtimes.clone().map(|airtime| airtime.power));
        if self.voltage().is_none() && draws.any(|draw| matches!(draw, Either::Electric(_))) {
            return Err(
                "a draw is given as a current, but no voltage is; add voltage = \"3.7 V\" under [radio]",
            );
        }
        if self.battery.is_some() && self.battery_j().is_none_or(|joules| joules <= 0.0) {
            return Err(
                "the battery needs a capacity above zero, and with mAh its voltage; add voltage = \"3.7 V\" under [battery]",
            );
        }
        let rates = airtimes
            .map(|airtime| airtime.rate.0)
            .chain(self.cpu.iter().flat_map(|cpu| cpu.ciphers.values().map(|rate| rate.0)))
            .chain(self.cpu.iter().filter_map(|cpu| Some(cpu.clock?.0)))
            .chain(self.receiver.iter().filter_map(|receiver| Some(receiver.rate?.0)));
        if { rates }.any(|rate| rate <= 0.0) {
            return Err("a rate is zero; give the real one or leave the entry out");
        }
        Ok(())
    }

    fn voltage(&self) -> Option<f64> {
        self.radio
            .voltage
            .or(self.battery.as_ref().and_then(|battery| battery.voltage))
            .map(|volts| volts.0)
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

    pub fn battery_j(&self) -> Option<f64> {
        let battery = self.battery.as_ref()?;
        battery.capacity.joules(battery.voltage.map(|volts| volts.0))
    }
}

/// A sorted line for each figure, without the profile's prose.
fn list_figures(profile: &toml::Table) -> String {
    const PROSE: [&str; 5] = ["format", "name", "description", "sources", "assumptions"];
    fn add(key: &str, value: &toml::Value, lines: &mut Vec<String>) {
        match value {
            toml::Value::Table(parts) => {
                for (name, part) in parts {
                    add(&format!("{key}.{name}"), part, lines);
                }
            }
            toml::Value::String(text) => lines.push(format!("{key}={}\n", text.replace(' ', ""))),
            other => lines.push(format!("{key}={other}\n")),
        }
    }
    let mut lines = Vec::new();
    for (key, value) in profile {
        if !PROSE.contains(&key.as_str()) {
            add(key, value, &mut lines);
        }
    }
    lines.sort();
    lines.concat()
}
