//! The path from a trial's client to its server.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Route {
    /// The device's own hop.
    pub link: Link,
    /// The silence after which the path forgets a flow.
    pub nat_timeout_s: Option<f64>,
    pub way: Way,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Link {
    /// The name of the preset that it started from.
    pub preset: Option<String>,
    /// Of frames, in each direction. `None` is unlimited.
    pub rate_bps: Option<f64>,
    pub rtt_s: f64,
    /// The share of frames that is lost in each direction.
    pub loss: f64,
    pub mtu: u32,
    /// How many frames may wait.
    pub queue: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Way {
    /// Direct, in a study that has no `via` to show.
    Unstated,
    Direct,
    Relay(Relay),
}

/// A phone between the device and the server, and its own hop to the server.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Relay {
    /// The name of its profile.
    pub phone: String,
    pub rate_bps: Option<f64>,
    pub rtt_s: f64,
}

pub struct Preset {
    pub name: &'static str,
    pub rate_bps: f64,
    pub rtt_s: f64,
    pub mtu: u32,
}

const fn preset(name: &'static str, rate_bps: f64, rtt_s: f64, mtu: u32) -> Preset {
    Preset { name, rate_bps, rtt_s, mtu }
}

/// Each figure's source is in `docs/studies.md`.
pub const LINKS: &[Preset] = &[
    preset("ethernet", 100e6, 0.001, 1500),
    Preset::WIFI,
    preset("802.11b", 6.1e6, 0.004, 1500),
    Preset::BLUETOOTH,
    preset("ble", 305e3, 0.060, 1280),
    preset("3g", 1.6e6, 0.300, 1500),
    preset("lte", 12e6, 0.070, 1500),
    preset("lte-m", 180e3, 0.2, 1280),
    preset("lte-m-poor", 10e3, 2.0, 1280),
    preset("nb-iot", 26e3, 1.6, 1280),
    preset("nb-iot-poor", 2e3, 5.0, 1280),
];

impl Preset {
    pub const WIFI: Self = preset("wifi", 2.6e6, 0.020, 1500);
    pub const BLUETOOTH: Self = preset("bluetooth", 1448.5e3, 0.040, 1500);

    pub fn is_bluetooth(name: Option<&str>) -> bool {
        matches!(name, Some("bluetooth" | "ble"))
    }
}

impl Default for Link {
    fn default() -> Self {
        Self { preset: None, rate_bps: None, rtt_s: 0.0, loss: 0.0, mtu: 1500, queue: 1000 }
    }
}

impl Route {
    pub fn relay(&self) -> Option<&Relay> {
        match &self.way {
            Way::Relay(relay) => Some(relay),
            Way::Unstated | Way::Direct => None,
        }
    }

    /// The same without any rate, delay or loss.
    pub fn unshaped(&self) -> Self {
        let mut route = self.clone();
        route.link = Link { mtu: self.link.mtu, queue: self.link.queue, ..Link::default() };
        if let Way::Relay(relay) = &mut route.way {
            relay.rate_bps = None;
            relay.rtt_s = 0.0;
        }
        route
    }

    pub fn is_shaped(&self) -> bool {
        *self != self.unshaped()
    }
}
