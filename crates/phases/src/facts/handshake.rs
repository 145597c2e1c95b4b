//! What the analyser says about a handshake.

use std::borrow::Cow;
use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wiretoll_capture::{Nanos, seconds};

use crate::{Key, Operation, PerSide, Side, Waits};

pub type MessageType = Cow<'static, str>;

#[derive(Clone, Debug, Default)]
pub struct Handshake {
    /// Both ends finished it, as far as the capture shows.
    pub complete: bool,
    /// How often the client had to wait for the server.
    pub round_trips: u32,
    pub messages: Vec<Message>,
    pub operations: PerSide<BTreeMap<Operation, u32>>,
    /// The same operations, by key.
    pub work: PerSide<Vec<Work>>,
    /// Encryption or a gap hid the certificates, so that the operations lack or infer signatures.
    pub signatures_hidden: bool,
    /// The operations hold the hidden signatures, as far as the sizes of records tell.
    pub signatures_inferred: bool,
    pub certificates: Vec<Certificate>,
    /// The client asked to resume a session.
    pub session_offered: Option<bool>,
    pub offered_13: bool,
    /// The server gave a ticket or a session id to resume with.
    pub session_issued: Option<bool>,
    pub early_data: bool,
    /// Some of DTLS's records carried a connection id.
    pub connection_id: bool,
    /// The alert that ended a failed handshake.
    pub alert: Option<Cow<'static, str>>,
    pub waits: Option<Waits>,
}

impl Handshake {
    /// Whether another message may be listed. No real handshake comes near the limit.
    pub(crate) fn has_room(&self) -> bool {
        const MAX_MESSAGES: usize = 64;
        self.messages.len() < MAX_MESSAGES
    }

    pub(crate) fn count(&mut self, side: Side, operation: Operation, key: Option<Key>, count: u32) {
        *self.operations[side].entry(operation).or_default() += count;
        let is_same = |work: &&mut Work| work.operation == operation && work.key == key;
        match self.work[side].iter_mut().find(is_same) {
            Some(work) => work.count += count,
            None => self.work[side].push(Work { operation, key, count }),
        }
    }

    /// Counts the server's flights among the messages.
    pub(crate) fn count_round_trips(&mut self) {
        let flights = self.messages.chunk_by(|a, b| a.from == b.from);
        self.round_trips = flights.filter(|flight| flight[0].from == Side::Server).count() as u32;
    }

    /// For a device that answered the handshake, and is still reported as the client.
    pub(crate) fn swap_sides(&mut self) {
        std::mem::swap(&mut self.operations.client, &mut self.operations.server);
        std::mem::swap(&mut self.work.client, &mut self.work.server);
        for message in &mut self.messages {
            message.from = message.from.other();
        }
        for certificate in &mut self.certificates {
            certificate.from = certificate.from.other();
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Message {
    pub kind: MessageType,
    pub from: Side,
    /// The time of the frame that completed it.
    pub at_s: f64,
    /// With its own header. `None` where it shares an encrypted record with others.
    pub bytes: Option<u32>,
}

impl Message {
    pub(crate) fn new(kind: &'static str, from: Side, time: Nanos, bytes: Option<usize>) -> Self {
        Self {
            kind: kind.into(),
            from,
            at_s: seconds(time),
            bytes: bytes.map(|bytes| bytes as u32),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Work {
    pub operation: Operation,
    pub key: Option<Key>,
    pub count: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Certificate {
    pub from: Side,
    pub bytes: u32,
    pub key: Option<Key>,
    /// The issuer's key, as far as the signature shows it.
    pub signed_with: Option<Key>,
    pub self_signed: bool,
}
