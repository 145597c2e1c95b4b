//! WireGuard, whose four messages each have a fixed overhead.

use wiretoll_capture::{Nanos, View};

use super::Datagram;
use crate::findings::Findings;
use crate::ledger::Ledger;
use crate::{Dir, Handshake, Key, KeyGroup, Message, Operation, Phase, Security, Side};

/// A 16-byte header and a 16-byte tag; alone, they are a keep-alive.
const DATA_OVERHEAD: usize = 32;
/// An ephemeral key and three Diffie-Hellman results; that of the two static keys is kept.
const SCALAR_MULTS: u32 = 4;

#[derive(Default)]
pub(crate) struct Wireguard {
    initiator: Option<Dir>,
    handshake: Handshake,
    last_handshake: Option<Nanos>,
}

impl Wireguard {
    pub fn recognises(payload: View) -> bool {
        match (payload.captured, payload.len) {
            ([1, 0, 0, 0, ..], 148) | ([2, 0, 0, 0, ..], 92) | ([3, 0, 0, 0, ..], 64) => true,
            // The upper half of the counter is zero in any real session.
            ([4, 0, 0, 0, _, _, _, _, _, _, _, _, 0, 0, 0, 0, ..], DATA_OVERHEAD..) => true,
            _ => false,
        }
    }

    pub(super) fn datagram(&mut self, datagram: Datagram, ledger: &mut Ledger) {
        let (dir, len) = (datagram.dir, datagram.payload.len);
        let (name, from) = match datagram.payload.captured.first() {
            Some(1) => ("HandshakeInitiation", Side::Client),
            Some(2) => ("HandshakeResponse", Side::Server),
            Some(3) => ("CookieReply", Side::Server),
            _ => {
                ledger.handshake_end.get_or_insert(self.last_handshake.unwrap_or(ledger.first));
                ledger.label(
                    dir,
                    datagram.start,
                    if len == DATA_OVERHEAD { Phase::Idle } else { Phase::Data },
                );
                return ledger.security(DATA_OVERHEAD.min(len) as u64);
            }
        };
        ledger.label(dir, datagram.start, Phase::Handshake);
        ledger.security(len as u64);
        let initiator =
            *self.initiator.get_or_insert(if from == Side::Client { dir } else { 1 - dir });
        if name == "HandshakeResponse" {
            self.handshake.complete = true;
            Side::ALL.into_iter().for_each(|side| {
                self.handshake.count(side, Operation::ScalarMult, Some(Key::X25519), SCALAR_MULTS)
            });
        }
        if (ledger.handshake_end.is_none() || self.handshake.messages.len() < 2)
            && self.handshake.messages.len() < 64
        {
            self.last_handshake = Some(datagram.time);
            let from = if dir == initiator { Side::Client } else { Side::Server };
            self.handshake.messages.push(Message::new(name, from, datagram.time, Some(len)));
        }
    }

    pub fn finish(mut self, _: &mut Ledger, found: &mut Findings) -> Option<Dir> {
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
