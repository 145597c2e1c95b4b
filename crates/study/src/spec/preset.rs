//! The links that have a name. Each figure's source is in `docs/studies.md`.

use wiretoll_device::{Coverage, Technology};
use wiretoll_phases::PerSide;

/// The poor presets have about a tenth of the field's rates. The messages that schedule a frame are
/// repeated as often as the frame is, so the round trip grows alike.
const POOR_ROUND_TRIPS: f64 = 10.0;
/// What the modems of both technologies are given.
const MODEM_MTU: u32 = 1280;

pub struct Preset {
    pub name: &'static str,
    /// The `kind` of radio that it takes.
    pub radio: Option<&'static str>,
    /// Unless the study states another.
    pub coverage: Option<Coverage>,
    rates: PresetRates,
    pub rtt_s: f64,
    pub mtu: u32,
}

enum PresetRates {
    Fixed(PerSide<f64>),
    OfField(Technology),
}

pub const LINKS: &[Preset] = &[
    Preset { radio: None, ..even("ethernet", "", 100e6, 0.001, 1500) },
    Preset::WIFI,
    even("802.11b", "wifi", 6.1e6, 0.004, 1500),
    Preset::BLUETOOTH,
    even("ble", "bluetooth", 305e3, 0.060, 1280),
    Preset {
        rates: PresetRates::Fixed(PerSide { client: 768e3, server: 1.6e6 }),
        ..even("3g", "3g", 1.6e6, 0.300, 1500)
    },
    even("lte", "lte", 12e6, 0.070, 1500),
    of_field("lte-m", Technology::LteM),
    poor("lte-m-poor", Technology::LteM, 10e3),
    of_field("nb-iot", Technology::NbIot),
    poor("nb-iot-poor", Technology::NbIot, 2e3),
];

const fn even(name: &'static str, radio: &'static str, bps: f64, rtt_s: f64, mtu: u32) -> Preset {
    let rates = PresetRates::Fixed(PerSide { client: bps, server: bps });
    Preset { name, radio: Some(radio), coverage: None, rates, rtt_s, mtu }
}

const fn of_field(name: &'static str, technology: Technology) -> Preset {
    Preset {
        name,
        radio: Some(technology.name()),
        coverage: None,
        rates: PresetRates::OfField(technology),
        rtt_s: technology.round_trip_s(),
        mtu: MODEM_MTU,
    }
}

const fn poor(name: &'static str, technology: Technology, rate_bps: f64) -> Preset {
    let rtt_s = POOR_ROUND_TRIPS * technology.round_trip_s();
    let preset = even(name, technology.name(), rate_bps, rtt_s, MODEM_MTU);
    Preset { coverage: Some(Coverage::Edge), ..preset }
}

impl Preset {
    pub const WIFI: Self = even("wifi", "wifi", 2.6e6, 0.020, 1500);
    pub const BLUETOOTH: Self = even("bluetooth", "bluetooth", 1448.5e3, 0.040, 1500);

    pub fn is_bluetooth(name: Option<&str>) -> bool {
        matches!(name, Some("bluetooth" | "ble"))
    }

    /// By the sender.
    pub fn rates_bps(&self, coverage: Coverage) -> PerSide<f64> {
        match self.rates {
            PresetRates::Fixed(rates) => rates,
            PresetRates::OfField(technology) => technology.rates_bps(coverage),
        }
    }

    /// Whether its speed is what a radio of this kind has in the field anyway.
    pub fn is_field_of(&self, kind: &str) -> bool {
        matches!(self.rates, PresetRates::OfField(technology) if technology.name() == kind)
    }
}
