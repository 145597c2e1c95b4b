//! A connection as `analyze --json` prints it and `trials.jsonl` stores it: a fact and its price,
//! in one object. The names are the JSON's, and the fields' comments are the schema's.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wiretoll_energy::{ConnectionPrice, PhasePrice, Priced};
use wiretoll_phases::{
    Application, Certificate, CipherSuite, Connection, Cost, Doubt, Endpoint, Handshake, KeyGroup,
    Layers, MessageType, Operation, Pause, PerPhase, PerSide, Phase, ProtocolVersion, Security,
    Side, TransportKind, Waits, Work,
};
use wiretoll_units::{Basis, BasisMap};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename = "Connection", expecting = "struct Connection")]
pub struct ConnectionRecord {
    pub transport: TransportKind,
    pub client: String,
    pub server: String,
    pub security: Security,
    pub version: Option<Cow<'static, str>>,
    pub cipher_suite: Option<Cow<'static, str>>,
    pub group: Option<Cow<'static, str>>,
    pub sni: Option<String>,
    /// The application's protocol, from ALPN or from cleartext.
    #[schemars(with = "Option<String>")]
    pub protocol: Option<Application>,
    pub resumed: Option<bool>,
    pub mutual: Option<bool>,
    pub start_s: f64,
    pub duration_s: f64,
    pub rtt_s: Option<f64>,
    pub packets_up: u64,
    pub packets_down: u64,
    pub bytes_up: u64,
    pub bytes_down: u64,
    pub phases: PerPhase<CostRecord>,
    pub layers: Layers,
    /// What the same payload would have taken with no security: no handshake, no record overhead.
    pub cleartext_bytes: Option<u64>,
    /// Who was waited for during `connect`, `handshake` and `data`.
    pub waits: Option<Waits>,
    /// The longest that either end took to answer during the opening exchanges, if it stands out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub opening_pause: Option<Pause>,
    pub handshake: Option<HandshakeRecord>,
    pub inner: Vec<ConnectionRecord>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub doubts: Vec<Doubt>,
    // A month has thousands of connections, and nearly all have the same.
    #[serde(with = "shared")]
    #[schemars(with = "BasisMap")]
    pub basis: Arc<BasisMap>,
}

mod shared {
    use std::sync::Arc;

    use serde::{Deserialize, Deserializer, Serialize, Serializer};
    use wiretoll_units::BasisMap;

    pub fn serialize<S: Serializer>(basis: &Arc<BasisMap>, to: S) -> Result<S::Ok, S::Error> {
        BasisMap::serialize(basis, to)
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Arc<BasisMap>, D::Error> {
        BasisMap::deserialize(from).map(Arc::new)
    }
}

impl From<Priced> for ConnectionRecord {
    fn from(priced: Priced) -> Self {
        Self::new(priced.connection, priced.price.as_ref())
    }
}

impl ConnectionRecord {
    pub fn new(connection: Connection, price: Option<&ConnectionPrice>) -> Self {
        let mut basis = connection.basis;
        if let Some(price) = price {
            add_price_basis(&mut basis, price);
        }
        let phases = PerPhase::from_fn(|phase| {
            CostRecord::new(connection.phases[phase], price.map(|price| price.phases[phase]))
        });
        let messages_j = price.map_or(&[][..], |price| &price.messages_j);
        Self {
            transport: connection.transport,
            client: printed(connection.client),
            server: printed(connection.server),
            security: connection.security,
            version: connection.version.map(ProtocolVersion::name),
            cipher_suite: connection.cipher_suite.map(CipherSuite::name),
            group: connection.group.map(KeyGroup::name),
            sni: connection.sni,
            protocol: connection.protocol,
            resumed: connection.resumed,
            mutual: connection.mutual,
            start_s: connection.start_s,
            duration_s: connection.duration_s,
            rtt_s: connection.rtt_s,
            packets_up: connection.packets_up,
            packets_down: connection.packets_down,
            bytes_up: connection.bytes_up,
            bytes_down: connection.bytes_down,
            phases,
            layers: connection.layers,
            cleartext_bytes: connection.cleartext_bytes,
            waits: connection.waits,
            opening_pause: connection.opening_pause,
            handshake: connection.handshake.map(|seen| HandshakeRecord::new(seen, messages_j)),
            inner: connection.inner.into_iter().map(|inner| Self::new(inner, None)).collect(),
            doubts: connection.doubts,
            basis: basis.into(),
        }
    }

    /// The same, with its times marked as those of an emulated CPU or of a virtual clock.
    pub fn timed_as(self, times: Basis) -> Self {
        let mut basis = Arc::unwrap_or_clone(self.basis);
        for field in ["duration_s", "rtt_s", "waits"] {
            basis.insert(field.into(), times);
        }
        for phase in Phase::ALL {
            basis.insert(phase_field(phase, "duration_s"), times);
        }
        let inner = self.inner.into_iter().map(|inner| inner.timed_as(times)).collect();
        Self { basis: basis.into(), inner, ..self }
    }

    pub fn end_s(&self) -> f64 {
        self.start_s + self.duration_s
    }

    /// Whether it is the network's own business, as DNS is, and not the application's.
    pub fn is_chatter(&self) -> bool {
        self.protocol.as_ref().is_some_and(Application::is_chatter)
    }

    /// The server's name if the client gave one, or else its address and port.
    pub fn server_name(&self) -> &str {
        self.sni.as_deref().unwrap_or(&self.server)
    }

    /// The server without its port. A stored record may hold any text there.
    pub fn server_host(&self) -> Option<&str> {
        self.server.rsplit_once(':').map(|(host, _port)| host)
    }
}

fn printed(endpoint: Endpoint) -> String {
    // With room for any IPv4 endpoint, the text seldom has to grow.
    let mut text = String::with_capacity("255.255.255.255:65535".len());
    write!(text, "{endpoint}").expect("writing to a string cannot fail");
    text
}

fn phase_field(phase: Phase, field: &str) -> Cow<'static, str> {
    format!("phases.{}.{field}", phase.name()).into()
}

fn add_price_basis(all: &mut BasisMap, price: &ConnectionPrice) {
    let Some(basis) = price.basis else { return };
    for phase in Phase::ALL {
        for field in ["energy_j", "mean_power_w", "battery_percent"] {
            all.insert(phase_field(phase, field), basis);
        }
        if price.phases[phase].modelled_duration_s.is_some() {
            all.insert(phase_field(phase, "modelled_duration_s"), basis);
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename = "Cost", expecting = "struct Cost")]
pub struct CostRecord {
    pub start_s: f64,
    pub duration_s: f64,
    pub bytes_up: u64,
    pub bytes_down: u64,
    pub energy_j: Option<f64>,
    /// The range of a modelled `energy_j`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub energy_j_low: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub energy_j_high: Option<f64>,
    /// Above the idle draw, like the energy.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mean_power_w: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub battery_percent: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub battery_percent_low: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub battery_percent_high: Option<f64>,
    /// For a lab trial: the time that the phase would take on the profile's device.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub modelled_duration_s: Option<f64>,
}

impl CostRecord {
    fn new(cost: Cost, price: Option<PhasePrice>) -> Self {
        let (energy_j_low, energy_j_high) = price.and_then(|price| price.energy_j_range).unzip();
        let (battery_percent_low, battery_percent_high) =
            price.and_then(|price| price.battery_percent_range).unzip();
        Self {
            start_s: cost.start_s,
            duration_s: cost.duration_s,
            bytes_up: cost.bytes_up,
            bytes_down: cost.bytes_down,
            energy_j: price.map(|price| price.energy_j),
            energy_j_low,
            energy_j_high,
            mean_power_w: price.and_then(|price| price.mean_power_w),
            battery_percent: price.and_then(|price| price.battery_percent),
            battery_percent_low,
            battery_percent_high,
            modelled_duration_s: price.and_then(|price| price.modelled_duration_s),
        }
    }

    pub fn bytes(&self) -> u64 {
        self.bytes_up + self.bytes_down
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename = "Handshake", expecting = "struct Handshake")]
pub struct HandshakeRecord {
    /// Both ends finished it, as far as the capture shows.
    pub complete: bool,
    /// How often the client had to wait for the server.
    pub round_trips: u32,
    pub messages: Vec<MessageRecord>,
    pub operations: PerSide<BTreeMap<Operation, u32>>,
    /// The same operations, by key.
    pub work: PerSide<Vec<Work>>,
    /// Encryption or a gap hid the certificates, so that the operations lack the signatures.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub signatures_hidden: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub certificates: Vec<Certificate>,
    /// The client asked to resume a session.
    pub session_offered: Option<bool>,
    /// The server gave a ticket or a session id to resume with.
    pub session_issued: Option<bool>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub early_data: bool,
    /// Some of DTLS's records carried a connection id.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub connection_id: bool,
    /// The alert that ended a failed handshake.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub alert: Option<Cow<'static, str>>,
    pub waits: Option<Waits>,
}

impl HandshakeRecord {
    fn new(handshake: Handshake, messages_j: &[f64]) -> Self {
        let messages = handshake.messages.into_iter().enumerate();
        let messages = messages.map(|(index, message)| MessageRecord {
            kind: message.kind,
            from: message.from,
            at_s: message.at_s,
            bytes: message.bytes,
            energy_j: messages_j.get(index).copied(),
        });
        Self {
            complete: handshake.complete,
            round_trips: handshake.round_trips,
            messages: messages.collect(),
            operations: handshake.operations,
            work: handshake.work,
            signatures_hidden: handshake.signatures_hidden,
            certificates: handshake.certificates,
            session_offered: handshake.session_offered,
            session_issued: handshake.session_issued,
            early_data: handshake.early_data,
            connection_id: handshake.connection_id,
            alert: handshake.alert,
            waits: handshake.waits,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename = "Message", expecting = "struct Message")]
pub struct MessageRecord {
    #[serde(rename = "type")]
    pub kind: MessageType,
    pub from: Side,
    /// The time of the frame that completed it.
    pub at_s: f64,
    /// With its own header. `None` where it shares an encrypted record with others.
    pub bytes: Option<u32>,
    /// With a meter: the energy since the message before.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub energy_j: Option<f64>,
}
