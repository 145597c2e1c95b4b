//! What the analyser says about one connection. It is a fact: only the analyser makes one, and
//! nothing edits it afterwards.

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wiretoll_capture::Endpoint;
use wiretoll_units::BasisMap;

use crate::named::named;
use crate::owner::Attachment;
use crate::{
    Application, CipherSuite, Doubt, Handshake, KeyGroup, PerPhase, PerSide, Phase, Protocol,
    ProtocolVersion, Security, Side, Waits,
};

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Connection {
    pub transport: TransportKind,
    pub client: Endpoint,
    pub server: Endpoint,
    pub security: Security,
    pub version: Option<ProtocolVersion>,
    pub cipher_suite: Option<CipherSuite>,
    pub group: Option<KeyGroup>,
    pub sni: Option<String>,
    /// The application's protocol, from ALPN or from cleartext.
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
    pub phases: PerPhase<Cost>,
    pub layers: Layers,
    /// What the same payload would have taken with no security: no handshake, no record overhead.
    pub cleartext_bytes: Option<u64>,
    /// Who was waited for during `connect`, `handshake` and `data`.
    pub waits: Option<Waits>,
    /// The longest that either end took to answer during the opening exchanges, if it stands out.
    pub opening_pause: Option<Pause>,
    pub handshake: Option<Handshake>,
    pub inner: Vec<Connection>,
    pub doubts: Vec<Doubt>,
    pub basis: BasisMap,
    /// The silences inside `data` that count as `idle`.
    pub silences: Vec<Silence>,
    /// Every packet, if [`crate::Options::timeline`] asked for them.
    pub timeline: Vec<Mark>,
    /// With [`crate::Options::overflow`]: the packets before those.
    pub shelved: crate::Shelved,
    pub records: RecordTally,
    /// With the timeline: when a record of at most two bytes came, as MQTT's pings are.
    pub tiny_records: Vec<f64>,
    /// With the timeline.
    pub refusals: Vec<crate::Refusal>,
    /// The IP fragments beyond each datagram's first.
    pub extra_fragments: u64,
    pub(crate) attachment: Attachment,
    /// The link sent its first packet to many stations.
    pub(crate) is_for_many: bool,
}

named!(
    #[derive(Default)]
    TransportKind {
        #[default]
        Tcp = "tcp",
        Udp = "udp",
        Esp = "esp",
        Rfcomm = "rfcomm",
        Att = "att",
    }
);

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Silence {
    pub from_s: f64,
    pub to_s: f64,
}

/// A stretch of time that one phase holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span {
    pub phase: Phase,
    pub from_s: f64,
    pub to_s: f64,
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
    /// Whether it is the network's own business, as DNS is, and not the application's.
    pub fn is_chatter(&self) -> bool {
        self.protocol.as_ref().is_some_and(Application::is_chatter)
    }

    pub fn bytes(&self) -> u64 {
        self.bytes_up + self.bytes_down
    }

    pub fn end_s(&self) -> f64 {
        self.start_s + self.duration_s
    }

    pub fn speaks(&self, protocols: &[Protocol]) -> bool {
        matches!(&self.protocol, Some(Application::Known(own)) if protocols.contains(own))
    }

    /// The server's name if the client gave one, or else its address and port.
    pub fn server_name(&self) -> Cow<'_, str> {
        match &self.sni {
            Some(name) => name.into(),
            None => self.server.to_string().into(),
        }
    }

    /// The stretches of time, in order and without gaps, that each phase holds.
    pub fn spans(&self) -> Vec<Span> {
        let starts_s = PerPhase::from_fn(|phase| self.phases[phase].start_s);
        spans_between(starts_s, &self.silences, self.end_s())
    }
}

/// The spans of phases that start at these times. Those that take no time are left out.
pub fn spans_between(starts_s: PerPhase<f64>, silences: &[Silence], end_s: f64) -> Vec<Span> {
    let mut spans = Vec::new();
    let mut add = |phase: Phase, from_s: f64, to_s: f64| {
        if to_s > from_s {
            spans.push(Span { phase, from_s, to_s });
        }
    };
    add(Phase::Connect, starts_s.connect, starts_s.handshake);
    add(Phase::Handshake, starts_s.handshake, starts_s.data);
    let mut data_from_s = starts_s.data;
    for silence in silences {
        add(Phase::Data, data_from_s, silence.from_s);
        add(Phase::Idle, silence.from_s, silence.to_s);
        data_from_s = silence.to_s;
    }
    add(Phase::Data, data_from_s, starts_s.idle);
    add(Phase::Idle, starts_s.idle, starts_s.close);
    add(Phase::Close, starts_s.close, end_s);
    spans
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cost {
    pub start_s: f64,
    pub duration_s: f64,
    pub bytes_up: u64,
    pub bytes_down: u64,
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

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Pause {
    pub by: Side,
    pub duration_s: f64,
}

/// One packet on the timeline, under the phase that its headers went to.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    pub at_s: f64,
    pub bytes: u32,
    /// Those of its bytes that are the link layer's.
    pub link_bytes: u32,
    pub from: Side,
    pub phase: Phase,
    /// False for a bare ACK, whatever the size of its headers.
    pub has_payload: bool,
    /// Some of its payload was seen before.
    pub is_copy: bool,
    /// In TCP: where its payload starts in the stream, or up to where a bare ACK acknowledges.
    pub offset: u32,
}
