//! What the analyser says about one connection. These names are the JSON's.

use std::borrow::Cow;
use std::ops::{AddAssign, Index, IndexMut};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wiretoll_units::{Basis, BasisMap};

use crate::{Doubt, Handshake};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Connection {
    pub transport: TransportKind,
    pub client: String,
    pub server: String,
    pub security: Security,
    pub version: Option<Cow<'static, str>>,
    pub cipher_suite: Option<Cow<'static, str>>,
    pub group: Option<Cow<'static, str>>,
    pub sni: Option<String>,
    /// The application's protocol, from ALPN or from cleartext.
    pub protocol: Option<Cow<'static, str>>,
    pub resumed: Option<bool>,
    pub mutual: Option<bool>,
    pub start_s: f64,
    pub duration_s: f64,
    pub rtt_s: Option<f64>,
    pub packets_up: u64,
    pub packets_down: u64,
    pub bytes_up: u64,
    pub bytes_down: u64,
    pub phases: PerPhase<Cost>,
    pub layers: Layers,
    /// What the same payload would have taken with no security: no handshake, no record overhead.
    pub cleartext_bytes: Option<u64>,
    /// Who was waited for during `connect`, `handshake` and `data`.
    pub waits: Option<Waits>,
    /// The longest that either end took to answer during the opening exchanges, if it stands out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub opening_pause: Option<Pause>,
    pub handshake: Option<Handshake>,
    pub inner: Vec<Connection>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub doubts: Vec<Doubt>,
    pub basis: BasisMap,
    /// The silences inside `data` that count as `idle`, each as its start and end.
    #[serde(skip)]
    pub silences: Vec<(f64, f64)>,
    /// Every packet, if [`crate::Options::timeline`] asked for them.
    #[serde(skip)]
    pub timeline: Vec<Mark>,
    #[serde(skip)]
    pub records: RecordTally,
    /// With the timeline: when a record of at most two bytes came, as MQTT's pings are.
    #[serde(skip)]
    pub tiny_records: Vec<f64>,
    /// The IP fragments beyond each datagram's first.
    #[serde(skip)]
    pub extra_fragments: u64,
}

/// A TLS connection's records of application data.
#[derive(Clone, Copy, Debug, Default)]
pub struct RecordTally {
    pub count: u64,
    pub overhead: u64,
    /// Those that followed another at once, and would have fitted one packet with it.
    pub joinable: PerSide<u64>,
}

impl Connection {
    pub fn bytes(&self) -> u64 {
        self.bytes_up + self.bytes_down
    }

    pub fn energy_j(&self) -> Option<f64> {
        Phase::ALL.iter().map(|phase| self.phases[*phase].energy_j).sum()
    }

    pub fn end_s(&self) -> f64 {
        self.start_s + self.duration_s
    }

    /// From the first frame of any of them to the last.
    pub fn elapsed_s(connections: &[Self]) -> f64 {
        let start = connections.iter().map(|connection| connection.start_s).reduce(f64::min);
        let end = connections.iter().map(Self::end_s).reduce(f64::max);
        end.zip(start).map_or(0.0, |(end, start)| end - start)
    }

    /// Whether it is the network's own business, as DNS is, and not the application's.
    pub fn is_chatter(&self) -> bool {
        matches!(
            self.protocol.as_deref(),
            Some("dns" | "mdns" | "llmnr" | "dhcp" | "ntp" | "ssdp" | "netbios")
        )
    }

    /// The server's name if the client gave one, or else its address and port.
    pub fn server_name(&self) -> &str {
        self.sni.as_deref().unwrap_or(&self.server)
    }

    /// The stretches of time, in order and without gaps, that each phase holds.
    pub fn spans(&self) -> Vec<(Phase, f64, f64)> {
        let mut edges: Vec<(Phase, f64)> =
            Phase::ALL.map(|phase| (phase, self.phases[phase].start_s)).into();
        let pauses =
            self.silences.iter().flat_map(|&(from, to)| [(Phase::Idle, from), (Phase::Data, to)]);
        edges.splice(3..3, pauses);
        let ends = edges.iter().skip(1).map(|edge| edge.1).chain([self.end_s()]);
        edges
            .iter()
            .zip(ends)
            .map(|(&(phase, from), to)| (phase, from, to))
            .filter(|span| span.2 > span.1)
            .collect()
    }

    pub(crate) fn inferred(&mut self, fields: &[&'static str]) {
        self.basis.extend(fields.iter().map(|field| (Cow::Borrowed(*field), Basis::Inferred)));
    }
}

/// Declares an enum whose variants have one name in JSON, tables and CSV.
macro_rules! named {
    ($(#[$doc:meta])* $name:ident { $($(#[$attribute:meta])* $variant:ident = $text:literal),+ $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        pub enum $name {
            $($(#[$attribute])* #[serde(rename = $text)] $variant),+
        }

        impl $name {
            pub const ALL: [Self; [$($text),+].len()] = [$(Self::$variant),+];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $text),+
                }
            }
        }
    };
}
pub(crate) use named;

named!(
    #[derive(Default)]
    TransportKind { #[default] Tcp = "tcp", Udp = "udp", Esp = "esp", Rfcomm = "rfcomm", Att = "att" }
);
named!(
    #[derive(Default)]
    Security {
        None = "none", Tls = "tls", Dtls = "dtls", Quic = "quic", Ipsec = "ipsec", Wireguard = "wireguard",
        #[default] Unknown = "unknown",
    }
);
named!(Phase { Connect = "connect", Handshake = "handshake", Data = "data", Idle = "idle", Close = "close" });
named!(Side { Client = "client", Server = "server" });

impl Side {
    pub fn other(self) -> Self {
        match self {
            Self::Client => Self::Server,
            Self::Server => Self::Client,
        }
    }
}

/// Declares a struct with one field for each variant of an enum, and indexed by it.
macro_rules! keyed_by {
    ($name:ident, $key:ident { $($field:ident: $variant:ident),+ }) => {
        #[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
        pub struct $name<T> {
            $(pub $field: T),+
        }

        impl<T> $name<T> {
            pub fn from_fn(mut value: impl FnMut($key) -> T) -> Self {
                Self { $($field: value($key::$variant)),+ }
            }
        }

        impl<T> Index<$key> for $name<T> {
            type Output = T;

            #[inline]
            fn index(&self, key: $key) -> &T {
                match key {
                    $($key::$variant => &self.$field),+
                }
            }
        }

        impl<T> IndexMut<$key> for $name<T> {
            #[inline]
            fn index_mut(&mut self, key: $key) -> &mut T {
                match key {
                    $($key::$variant => &mut self.$field),+
                }
            }
        }
    };
}

keyed_by!(
    PerPhase,
    Phase { connect: Connect, handshake: Handshake, data: Data, idle: Idle, close: Close }
);
keyed_by!(PerSide, Side { client: Client, server: Server });

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Cost {
    pub start_s: f64,
    pub duration_s: f64,
    pub bytes_up: u64,
    pub bytes_down: u64,
    pub energy_j: Option<f64>,
    /// Above the idle draw, like the energy.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mean_power_w: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub battery_percent: Option<f64>,
    /// For a lab trial: the time that the phase would take on the profile's device.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub modelled_duration_s: Option<f64>,
}

impl Cost {
    pub fn bytes(&self) -> u64 {
        self.bytes_up + self.bytes_down
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Layers {
    pub link: u64,
    pub ip: u64,
    pub transport: u64,
    /// `None` for a protocol that we do not know; its whole payload is then `application`.
    pub security: Option<u64>,
    pub application: u64,
    pub retransmitted: u64,
}

impl Layers {
    pub fn total(&self) -> u64 {
        self.link
            + self.ip
            + self.transport
            + self.security.unwrap_or(0)
            + self.application
            + self.retransmitted
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Waits {
    pub client_s: f64,
    pub server_s: f64,
    pub network_s: f64,
}

impl AddAssign for Waits {
    fn add_assign(&mut self, other: Self) {
        self.client_s += other.client_s;
        self.server_s += other.server_s;
        self.network_s += other.network_s;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Pause {
    pub by: Side,
    pub duration_s: f64,
}

/// One packet on the timeline, under the phase that its headers went to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mark {
    pub at_s: f64,
    pub bytes: u32,
    pub from: Side,
    pub phase: Phase,
    /// False for a bare ACK, whatever the size of its headers.
    pub has_payload: bool,
}
