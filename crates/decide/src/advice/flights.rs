//! How a handshake crossed the wire.

use wiretoll_energy::Priced;
use wiretoll_phases::{
    Certificate, Connection, Handshake, Key, Mark, Message, Phase, Security, Side, TransportKind,
};

use super::sizes::AROUND_A_SIGNATURE;

/// A connection with a complete handshake.
#[derive(Clone, Copy)]
pub struct Flights<'a> {
    pub connection: &'a Priced,
    pub handshake: &'a Handshake,
}

/// What each of the connection's frames spends below its payload.
pub fn header_bytes(connection: &Connection) -> f64 {
    let layers = connection.layers;
    let frames = connection.packets_up + connection.packets_down;
    let mean = (layers.link + layers.ip + layers.transport) as f64 / frames.max(1) as f64;
    // A SYN's options raise the mean, and a bare ACK is the header alone. A closing RST has no
    // options at all.
    let open = connection.timeline.iter().filter(|mark| mark.phase != Phase::Close);
    open.map(|mark| f64::from(mark.bytes)).fold(mean, f64::min)
}

/// The part of that which is the link's.
pub fn link_bytes(connection: &Connection) -> f64 {
    connection.layers.link as f64 / (connection.packets_up + connection.packets_down).max(1) as f64
}

impl<'a> Flights<'a> {
    pub fn of(connection: &'a Priced) -> Option<Self> {
        let handshake = connection.handshake.as_ref()?;
        let is_known = handshake.complete && connection.resumed.is_some();
        if !is_known || connection.security == Security::Ipsec {
            return None;
        }
        Some(Self { connection, handshake })
    }

    pub fn is_full(self) -> bool {
        self.connection.resumed == Some(false)
    }

    pub fn is_13(self) -> bool {
        self.connection.version.is_some_and(|version| version.is_13())
    }

    pub fn messages(self, from: Side) -> impl Iterator<Item = &'a Message> {
        self.handshake.messages.iter().filter(move |message| message.from == from)
    }

    /// The size of the first such message, if it can be seen.
    pub fn message(self, from: Side, kind: &str) -> Option<f64> {
        self.messages(from).find(|message| message.kind == kind)?.bytes.map(f64::from)
    }

    /// The size of those of these messages that can be seen, each in a record of its own.
    pub fn in_records(self, from: Side, kinds: &[&str], record_bytes: f64) -> f64 {
        let sizes = kinds.iter().filter_map(|kind| self.message(from, kind));
        sizes.map(|bytes| bytes + record_bytes).sum()
    }

    pub fn chain(self, from: Side) -> impl Iterator<Item = &'a Certificate> {
        self.handshake.certificates.iter().filter(move |certificate| certificate.from == from)
    }

    /// The size of the signature in a side's CertificateVerify.
    pub fn signature_bytes(self, from: Side) -> Option<f64> {
        Some(self.message(from, "CertificateVerify")? - AROUND_A_SIGNATURE)
    }

    /// The size of the server's RSA modulus. Behind TLS 1.3's encryption, its signature's tells.
    pub fn rsa_bytes(self) -> Option<f64> {
        const USUAL_MODULI: [f64; 3] = [256.0, 384.0, 512.0];
        let Some(leaf) = self.chain(Side::Server).next() else {
            return self.signature_bytes(Side::Server).filter(|bytes| USUAL_MODULI.contains(bytes));
        };
        match leaf.key {
            Some(Key::Rsa(bits @ 2048..)) => Some(f64::from(bits / 8)),
            _ => None,
        }
    }

    fn frames(self, from: Side) -> impl Iterator<Item = &'a Mark> {
        let marks = self.connection.timeline.iter();
        marks.filter(move |mark| {
            mark.phase == Phase::Handshake && mark.from == from && !mark.is_copy
        })
    }

    pub fn payload(self, from: Side) -> f64 {
        let cost = self.connection.phases.handshake;
        let bytes = if from == Side::Client { cost.bytes_up } else { cost.bytes_down };
        let copies = self
            .connection
            .timeline
            .iter()
            .filter(|mark| mark.is_copy && mark.phase == Phase::Handshake && mark.from == from);
        let resent: f64 = copies.map(|mark| f64::from(mark.bytes)).sum();
        let headers = header_bytes(self.connection) * self.frames(from).count() as f64;
        (bytes as f64 - resent - headers).max(0.0)
    }

    /// The `removed` payload, the headers of the segments that it filled, and their ACKs.
    pub fn wire_bytes(self, from: Side, removed: f64) -> f64 {
        let header = header_bytes(self.connection);
        let payload = self.payload(from);
        let segment = self.segment_bytes(from, header, payload);
        let segments_before = (payload / segment).ceil();
        let segments_after = ((payload - removed) / segment).ceil().max(1.0);
        let acks = self.acks_per_segment(from, header);
        removed + (segments_before - segments_after) * header * (1.0 + acks)
    }

    /// The largest payload is a full segment only if it is large, and clearly more was sent.
    fn segment_bytes(self, from: Side, header: f64, payload: f64) -> f64 {
        const CLEARLY_MORE: f64 = 1.2;
        const SMALLEST_SEGMENT: f64 = 500.0;
        const ETHERNET_SEGMENT: f64 = 1448.0;
        let payloads = self.frames(from).map(|mark| f64::from(mark.bytes) - header);
        let largest = payloads.fold(0.0, f64::max);
        if payload > CLEARLY_MORE * largest && largest > SMALLEST_SEGMENT {
            largest
        } else {
            largest.max(ETHERNET_SEGMENT)
        }
    }

    fn acks_per_segment(self, from: Side, header: f64) -> f64 {
        const HEADER_SLACK: f64 = 4.0;
        if self.connection.transport != TransportKind::Tcp {
            return 0.0;
        }
        let is_bare = |mark: &Mark| f64::from(mark.bytes) <= header + HEADER_SLACK;
        let acks = self.frames(from.other()).filter(|mark| is_bare(mark)).count();
        let segments = self.frames(from).filter(|mark| !is_bare(mark)).count();
        (acks as f64 / segments.max(1) as f64).min(1.0)
    }

    pub fn rtt_s(self) -> f64 {
        self.connection.rtt_s.unwrap_or(0.0)
    }

    /// The network's time beyond the round trips, for each byte.
    pub fn byte_s(self) -> f64 {
        let round_trips_s = f64::from(self.handshake.round_trips) * self.rtt_s();
        let network_s = self.handshake.waits.unwrap_or_default().network_s;
        let bytes = self.connection.phases.handshake.bytes();
        (network_s - round_trips_s).max(0.0) / bytes.max(1) as f64
    }

    /// Whether the client sent data without waiting for the server's Finished (RFC 7918).
    pub fn starts_falsely(self) -> bool {
        let finished_s = self.messages(Side::Server).last().map_or(0.0, |message| message.at_s);
        self.connection.timeline.iter().any(|mark| {
            mark.from == Side::Client && mark.phase == Phase::Data && mark.at_s < finished_s
        })
    }
}
