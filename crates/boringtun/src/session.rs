//! One handshake, and the data under its keys.

use std::time::Duration;

use x25519_dalek::{PublicKey, StaticSecret};

use crate::noise::{Packet, Tunn, TunnResult};
use crate::supplied::supply;

/// A data message's header and tag.
pub const DATA_OVERHEAD: usize = 32;
/// The longer of a handshake's two messages.
const INITIATION_LEN: usize = 148;
/// BoringTun keeps the lowest bits of an index for itself.
const RESERVED_INDEX_BITS: u32 = 8;

/// Of X25519.
pub type Key = [u8; 32];

pub fn public_key(private: Key) -> Key {
    PublicKey::from(&StaticSecret::from(private)).to_bytes()
}

#[derive(Clone, Copy)]
pub struct StaticKeys {
    pub private: Key,
    pub peer_public: Key,
}

/// What must be new in each handshake.
#[derive(Clone, Copy)]
pub struct Fresh {
    pub ephemeral_private: Key,
    pub since_epoch: Duration,
    /// The peer's messages name the session by this. Only its lowest 24 bits count.
    pub number: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Message {
    Initiation,
    Response,
    Data,
}

impl Message {
    pub fn of(datagram: &[u8]) -> Option<Self> {
        match Tunn::parse_incoming_packet(datagram).ok()? {
            Packet::HandshakeInit(_) => Some(Self::Initiation),
            Packet::HandshakeResponse(_) => Some(Self::Response),
            Packet::PacketData(_) => Some(Self::Data),
            Packet::PacketCookieReply(_) => None,
        }
    }
}

/// Each method gives `None` or false for a message that is not authentic, or not this session's.
pub struct Session {
    tunn: Box<Tunn>,
}

impl Session {
    fn new(keys: StaticKeys, fresh: Fresh) -> Self {
        supply(fresh.ephemeral_private, fresh.since_epoch);
        let index = fresh.number & (u32::MAX >> RESERVED_INDEX_BITS);
        let tunn = Tunn::new(keys.private.into(), keys.peer_public.into(), None, None, index, None);
        Self { tunn: Box::new(tunn) }
    }

    /// Also returns the initiation.
    pub fn initiate(keys: StaticKeys, fresh: Fresh) -> Option<(Self, Vec<u8>)> {
        let mut session = Self::new(keys, fresh);
        let room = &mut [0; INITIATION_LEN];
        let initiation = to_send(session.tunn.format_handshake_initiation(room, false))?;
        Some((session, initiation))
    }

    /// Also returns the response. The session can seal only once it has opened a message.
    pub fn respond(keys: StaticKeys, fresh: Fresh, initiation: &[u8]) -> Option<(Self, Vec<u8>)> {
        let mut session = Self::new(keys, fresh);
        let response = session.answer(Message::Initiation, initiation)?;
        Some((session, response))
    }

    pub fn take_response(&mut self, response: &[u8]) -> bool {
        // BoringTun answers with a keep-alive, which is not needed where data is waiting.
        self.answer(Message::Response, response).is_some()
    }

    fn answer(&mut self, expected: Message, datagram: &[u8]) -> Option<Vec<u8>> {
        if Message::of(datagram) != Some(expected) {
            return None;
        }
        to_send(self.tunn.decapsulate(None, datagram, &mut [0; INITIATION_LEN]))
    }

    /// The caller pads the packet, as BoringTun does not. An empty one is a keep-alive.
    pub fn seal(&mut self, packet: &[u8]) -> Option<Vec<u8>> {
        // Without keys, BoringTun would begin a handshake of its own.
        self.tunn.time_since_last_handshake()?;
        to_send(self.tunn.encapsulate(packet, &mut vec![0; packet.len() + DATA_OVERHEAD]))
    }

    /// The IPv4 packet without its padding. It is empty for a keep-alive.
    pub fn open(&mut self, datagram: &[u8]) -> Option<Vec<u8>> {
        if Message::of(datagram) != Some(Message::Data) {
            return None;
        }
        match self.tunn.decapsulate(None, datagram, &mut vec![0; datagram.len()]) {
            TunnResult::WriteToTunnelV4(packet, _) => Some(packet.to_vec()),
            TunnResult::Done => Some(Vec::new()),
            _ => None,
        }
    }
}

fn to_send(result: TunnResult) -> Option<Vec<u8>> {
    match result {
        TunnResult::WriteToNetwork(datagram) => Some(datagram.to_vec()),
        _ => None,
    }
}
