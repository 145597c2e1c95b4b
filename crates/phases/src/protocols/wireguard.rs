//! WireGuard, whose four messages each have a fixed overhead.

use wiretoll_capture::{Nanos, Packet};

use super::datagram::{Datagram, Reader};
use crate::findings::Findings;
use crate::ledger::Ledger;
use crate::shared::Shared;
use crate::{Dir, Handshake, Key, KeyGroup, Keys, Message, Operation, Phase, Security, Side};

// Message types, each followed by three zeros.
const INITIATION: u8 = 1;
const RESPONSE: u8 = 2;
const COOKIE_REPLY: u8 = 3;
const DATA: u8 = 4;

const INITIATION_LEN: usize = 148;
const RESPONSE_LEN: usize = 92;
const COOKIE_REPLY_LEN: usize = 64;
/// A 16-byte header and a 16-byte tag; alone, they are a keep-alive.
const DATA_OVERHEAD: usize = 32;
/// An ephemeral key and three Diffie-Hellman results; that of the two static keys is kept.
const SCALAR_MULTS: u32 = 4;

pub(super) fn recognise(packet: &Packet, _: &Keys) -> Option<Box<dyn Reader>> {
    match (packet.payload.captured, packet.payload.len) {
        ([INITIATION, 0, 0, 0, ..], INITIATION_LEN)
        | ([RESPONSE, 0, 0, 0, ..], RESPONSE_LEN)
        | ([COOKIE_REPLY, 0, 0, 0, ..], COOKIE_REPLY_LEN) => {}
        // The upper half of the counter is zero in any real session.
        ([DATA, 0, 0, 0, _, _, _, _, _, _, _, _, 0, 0, 0, 0, ..], DATA_OVERHEAD..) => {}
        _ => return None,
    }
    Some(Box::new(Wireguard::default()))
}

#[derive(Default)]
struct Wireguard {
    initiator: Option<Dir>,
    handshake: Handshake,
    last_handshake: Option<Nanos>,
}

impl Reader for Wireguard {
    fn datagram(&mut self, datagram: Datagram, _: &Packet, ledger: &mut Ledger, _: &mut Shared) {
        match datagram.payload.captured.first().copied() {
            Some(INITIATION) => self.message("HandshakeInitiation", Side::Client, datagram, ledger),
            Some(RESPONSE) => {
                self.message("HandshakeResponse", Side::Server, datagram, ledger);
                self.handshake.complete = true;
                for side in Side::ALL {
                    self.handshake.count(
                        side,
                        Operation::ScalarMult,
                        Some(Key::X25519),
                        SCALAR_MULTS,
                    );
                }
            }
            Some(COOKIE_REPLY) => self.message("CookieReply", Side::Server, datagram, ledger),
            _ => self.data(datagram, ledger),
        }
    }

    fn finish(mut self: Box<Self>, _: &mut Ledger, found: &mut Findings) -> Option<Dir> {
        found.security = Security::Wireguard;
        found.group = Some(KeyGroup::of_key(Key::X25519));
        found.resumed = Some(false);
        found.mutual = Some(true);
        // The inner packets' headers and padding are hidden among the application's bytes.
        found.inferred(&["layers.security", "layers.application"]);
        if self.initiator.is_some() {
            self.handshake.count_round_trips();
            found.handshake = Some(self.handshake);
            found.inferred(&["handshake.operations"]);
        }
        self.initiator
    }
}

impl Wireguard {
    /// `role` is the sender's in this handshake. Either end may start a later one.
    fn message(&mut self, name: &'static str, role: Side, datagram: Datagram, ledger: &mut Ledger) {
        const ONE_EXCHANGE: usize = 2;
        let Datagram { dir, start, time, payload } = datagram;
        ledger.label(dir, start, Phase::Handshake);
        ledger.security(payload.len as u64);
        let initiator =
            *self.initiator.get_or_insert(if role == Side::Client { dir } else { 1 - dir });
        let is_first =
            ledger.handshake_end.is_none() || self.handshake.messages.len() < ONE_EXCHANGE;
        if is_first && self.handshake.has_room() {
            self.last_handshake = Some(time);
            let from = Side::of(dir, initiator);
            self.handshake.messages.push(Message::new(name, from, time, Some(payload.len)));
        }
    }

    fn data(&self, datagram: Datagram, ledger: &mut Ledger) {
        let len = datagram.payload.len;
        ledger.handshake_end.get_or_insert(self.last_handshake.unwrap_or(ledger.first));
        let phase = if len == DATA_OVERHEAD { Phase::Idle } else { Phase::Data };
        ledger.label(datagram.dir, datagram.start, phase);
        ledger.security(DATA_OVERHEAD.min(len) as u64);
    }
}
