//! The path from a trial's client to its server.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Route {
    /// The device's own hop.
    pub link: Link,
    /// The silence after which the path forgets a flow.
    pub nat_timeout_s: Option<f64>,
    pub way: Way,
    pub tcp: TcpChoice,
}

/// `None` is the lab's default, or the profile's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TcpChoice {
    /// The first congestion window, in segments, at both ends.
    pub initial_window: Option<u32>,
    /// The client's largest segment, in bytes.
    pub mss: Option<u32>,
    /// The client's receive window, in bytes.
    pub window: Option<u32>,
}

/// Of frames, toward the server and from it. `None` is unlimited.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rates {
    pub up_bps: Option<f64>,
    pub down_bps: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Link {
    /// The name of the preset that it started from.
    pub preset: Option<String>,
    /// Of frames, in each direction. `None` is unlimited.
    pub rate_bps: Option<f64>,
    /// These take the place of `rate_bps`, if the study sets either or the preset's differ.
    pub own_rates: Option<Rates>,
    pub rtt_s: f64,
    /// The most by which a frame's delay differs from half of `rtt_s`.
    pub jitter_s: f64,
    /// The share of frames that is lost in each direction.
    pub loss: f64,
    /// The mean number of frames that are lost in a row. At 1, each is lost by its own chance.
    pub loss_burst: f64,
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
    pub own_rates: Option<Rates>,
    pub rtt_s: f64,
    pub jitter_s: f64,
}

impl Default for Link {
    fn default() -> Self {
        Self {
            preset: None,
            rate_bps: None,
            own_rates: None,
            rtt_s: 0.0,
            jitter_s: 0.0,
            loss: 0.0,
            loss_burst: 1.0,
            mtu: 1500,
            queue: 1000,
        }
    }
}

impl Link {
    pub fn rates(&self) -> Rates {
        self.own_rates.unwrap_or(Rates::both(self.rate_bps))
    }

    /// Without the frames' airtime.
    pub fn longest_rtt_s(&self) -> f64 {
        self.rtt_s + 2.0 * self.jitter_s
    }
}

impl Relay {
    pub fn rates(&self) -> Rates {
        self.own_rates.unwrap_or(Rates::both(self.rate_bps))
    }
}

impl Rates {
    fn both(rate_bps: Option<f64>) -> Self {
        Self { up_bps: rate_bps, down_bps: rate_bps }
    }
}

impl Route {
    pub fn relay(&self) -> Option<&Relay> {
        match &self.way {
            Way::Relay(relay) => Some(relay),
            Way::Unstated | Way::Direct => None,
        }
    }

    /// A keep-alive must come before the path forgets, with room for a late timer. `None` if the
    /// path remembers a flow through this silence.
    pub fn needed_keep_alive_s(&self, silence_s: f64) -> Option<f64> {
        const SHARE_OF_TIMEOUT: f64 = 0.8;
        let timeout_s = self.nat_timeout_s?;
        if timeout_s > silence_s + self.link.longest_rtt_s() {
            return None;
        }
        Some(SHARE_OF_TIMEOUT * timeout_s)
    }

    /// Of any hop, in either direction. `None` is unlimited.
    pub fn slowest_bps(&self) -> Option<f64> {
        let hops = [Some(self.link.rates()), self.relay().map(Relay::rates)];
        let rates = hops.into_iter().flatten().flat_map(|hop| [hop.up_bps, hop.down_bps]);
        rates.flatten().reduce(f64::min)
    }

    /// The jitter of the one hop that may have some.
    pub fn jitter_s(&self) -> f64 {
        self.link.jitter_s + self.relay().map_or(0.0, |relay| relay.jitter_s)
    }

    /// The rates of the one hop that may have its own for each direction.
    pub fn own_rates(&self) -> Option<Rates> {
        self.link.own_rates.or(self.relay().and_then(|relay| relay.own_rates))
    }

    /// The same without any rate, delay or loss.
    pub fn unshaped(&self) -> Self {
        let mut route = self.clone();
        route.link = Link { mtu: self.link.mtu, queue: self.link.queue, ..Link::default() };
        if let Way::Relay(relay) = &mut route.way {
            relay.rate_bps = None;
            relay.own_rates = None;
            relay.rtt_s = 0.0;
            relay.jitter_s = 0.0;
        }
        route
    }

    pub fn is_shaped(&self) -> bool {
        *self != self.unshaped()
    }
}
