//! Prices a change to a handshake's messages, from how that handshake crossed the wire.

use wiretoll_energy::Priced;
use wiretoll_phases::{Connection, Handshake, Mark, PerSide, Phase, Side, TransportKind, Work};

use super::{Evidence, Saving};

#[derive(Default)]
pub struct Change {
    /// Payload bytes that each side no longer sends.
    pub removed: PerSide<f64>,
    /// Bytes outside the flights, such as whole frames.
    pub other_bytes: f64,
    pub round_trips: f64,
    /// The client's public-key work afterwards, if it changes.
    pub work: Option<Vec<Work>>,
}

/// A connection with a complete handshake.
#[derive(Clone, Copy)]
pub struct Flights<'a> {
    pub connection: &'a Priced,
    pub handshake: &'a Handshake,
}

/// What each of the connection's frames spends below its payload.
pub fn header_bytes(connection: &Connection) -> f64 {
    let (layers, frames) = (connection.layers, connection.packets_up + connection.packets_down);
    let mean = (layers.link + layers.ip + layers.transport) as f64 / frames.max(1) as f64;
    // A SYN's options raise the mean, and a bare ACK is the header alone. A closing RST has no options at all.
    let open = connection.timeline.iter().filter(|mark| mark.phase != Phase::Close);
    open.map(|mark| f64::from(mark.bytes)).fold(mean, f64::min)
}

impl<'a> Flights<'a> {
    pub fn of(connection: &'a Priced) -> Option<Self> {
        let handshake = connection
            .handshake
            .as_ref()
            .filter(|handshake| handshake.complete && connection.resumed.is_some())?;
        Some(Self { connection, handshake })
            .filter(|_| connection.security != wiretoll_phases::Security::Ipsec)
    }

    pub fn is_full(&self) -> bool {
        self.connection.resumed == Some(false)
    }

    pub fn is_13(&self) -> bool {
        self.connection.version.is_some_and(|version| version.is_13())
    }

    /// The size of the first such message, if it can be seen.
    pub fn message(&self, from: Side, kind: &str) -> Option<f64> {
        self.handshake
            .messages
            .iter()
            .find(|message| message.from == from && message.kind == kind)?
            .bytes
            .map(f64::from)
    }

    fn frames(&self, from: Side) -> impl Iterator<Item = &Mark> {
        self.connection
            .timeline
            .iter()
            .filter(move |mark| mark.phase == Phase::Handshake && mark.from == from)
    }

    pub fn payload(&self, from: Side) -> f64 {
        let cost = self.connection.phases.handshake;
        let bytes = if from == Side::Client { cost.bytes_up } else { cost.bytes_down };
        (bytes as f64 - header_bytes(self.connection) * self.frames(from).count() as f64).max(0.0)
    }

    /// The payload, the headers of the segments that it filled, and their ACKs.
    fn wire_bytes(&self, from: Side, removed: f64) -> f64 {
        let (header, payload) = (header_bytes(self.connection), self.payload(from));
        let segment =
            self.frames(from).map(|mark| f64::from(mark.bytes) - header).fold(0.0, f64::max);
        let segment =
            if payload > 1.2 * segment && segment > 500.0 { segment } else { segment.max(1448.0) };
        let segments = (payload / segment).ceil() - ((payload - removed) / segment).ceil().max(1.0);
        let is_bare = |mark: &&Mark| f64::from(mark.bytes) <= header + 4.0;
        let acks = self.frames(from.other()).filter(is_bare).count() as f64
            / self.frames(from).filter(|mark| !is_bare(mark)).count().max(1) as f64;
        let acks =
            if self.connection.transport == TransportKind::Tcp { acks.min(1.0) } else { 0.0 };
        removed + segments * header * (1.0 + acks)
    }

    /// The network's time beyond the round trips, for each byte.
    pub fn byte_s(&self) -> f64 {
        let round_trips_s =
            f64::from(self.handshake.round_trips) * self.connection.rtt_s.unwrap_or(0.0);
        (self.handshake.waits.unwrap_or_default().network_s - round_trips_s).max(0.0)
            / self.connection.phases.handshake.bytes().max(1) as f64
    }

    /// Whether the client sent data without waiting for the server's Finished (RFC 7918).
    pub fn starts_falsely(&self) -> bool {
        let finished = self
            .handshake
            .messages
            .iter()
            .rfind(|message| message.from == Side::Server)
            .map_or(0.0, |message| message.at_s);
        self.connection.timeline.iter().any(|mark| {
            mark.from == Side::Client && mark.phase == Phase::Data && mark.at_s < finished
        })
    }

    pub fn price(&self, change: &Change, evidence: Evidence) -> Saving {
        let (cost, rtt_s) =
            (self.connection.phases.handshake, self.connection.rtt_s.unwrap_or(0.0));
        let wire = PerSide::from_fn(|side| self.wire_bytes(side, change.removed[side]));
        let (bytes, waits) = (
            wire.client + wire.server + change.other_bytes,
            self.handshake.waits.unwrap_or_default(),
        );
        // Only work that goes altogether is known to save its time.
        let computing_s = if change.work.as_ref().is_some_and(Vec::is_empty) {
            waits.client_s + waits.server_s
        } else {
            0.0
        };
        let time_s =
            (change.round_trips * rtt_s + bytes * self.byte_s().min(evidence.byte_s) + computing_s)
                .min(cost.duration_s);
        let time_share = if cost.duration_s > 0.0 { time_s / cost.duration_s } else { 0.0 };
        // A model's joules for airtime and computing follow the bytes and the work. The rest follow the time.
        let (by_use, by_time) = match evidence.model() {
            Some(profile) => {
                let joules = |up: f64, down: f64, work: &[Work]| {
                    wiretoll_energy::price_use(profile, self.connection, up, down, work)
                };
                let before = &self.handshake.work.client;
                let saved = joules(
                    wire.client + change.other_bytes / 2.0,
                    wire.server + change.other_bytes / 2.0,
                    before,
                ) - joules(0.0, 0.0, change.work.as_ref().unwrap_or(before));
                (
                    saved,
                    self.connection.phase_j(Phase::Handshake).map(|all| {
                        (all - joules(cost.bytes_up as f64, cost.bytes_down as f64, before))
                            .max(0.0)
                    }),
                )
            }
            None => (0.0, self.connection.phase_j(Phase::Handshake)),
        };
        Saving { bytes, time_s, energy_j: by_time.map(|joules| by_use + joules * time_share) }
    }
}
