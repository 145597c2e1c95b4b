//! OSCORE (RFC 8613), with EDHOC (RFC 9528) as its handshake. Both are CoAP messages, among which
//! others may go in the clear. Nothing is decrypted.

mod edhoc;
mod offer;

use wiretoll_capture::{Nanos, Packet, View};

use super::coap::{Coap, Pings};
use super::datagram::{Datagram, Reader};
use crate::findings::Findings;
use crate::ledger::Ledger;
use crate::shared::Shared;
use crate::{Application, Dir, KeyGroup, Keys, Phase, Protocol, Security};
use edhoc::{Edhoc, is_message_1};
use offer::{SHORT_TAG, item_len};

/// Besides the option and the tag, OSCORE adds the real code, and a marker before the ciphertext.
const CODE_AND_MARKER: usize = 2;
/// So many requests may be lost between the last from an old port and the first from a new one.
const LONGEST_GAP: u64 = 64;

pub(super) fn recognise(packet: &Packet, _: &Keys) -> Option<Box<dyn Reader>> {
    let message = Coap::read(packet.payload)?;
    if message.is_protected() || message.is_edhoc_request() {
        Some(Box::new(Oscore::default()))
    } else {
        None
    }
}

/// The key id of a protected request.
pub(crate) fn key_id(datagram: View<'_>) -> Option<&[u8]> {
    Some(Coap::read(datagram)?.sender()?.key_id)
}

#[derive(Default)]
struct Oscore {
    edhoc: Option<Edhoc>,
    /// Who sent the first request.
    client: Option<Dir>,
    last_handshake: Option<Nanos>,
    has_data: bool,
    pings: Pings,
    /// The payload of message_1.
    opening: Vec<u8>,
    /// The id of each direction's latest message of EDHOC, to know its empty acknowledgement.
    edhoc_ids: [Option<u16>; 2],
    /// The highest number among the client's protected requests, once EDHOC has made their key.
    latest_number: Option<u64>,
}

impl Reader for Oscore {
    fn datagram(
        &mut self,
        datagram: Datagram,
        packet: &Packet,
        ledger: &mut Ledger,
        shared: &mut Shared,
    ) {
        let Datagram { dir, start, payload, .. } = datagram;
        let Some(message) = Coap::read(payload) else { return };
        if message.is_request() {
            self.client.get_or_insert(dir);
        }
        if message.is_protected() {
            self.protected(datagram, &message, ledger);
            self.note_sender(dir, &message, packet, shared);
        } else if self.pings.is_keep_alive(dir, payload) {
            ledger.label(dir, start, Phase::Idle);
        } else if message.is_empty() && self.edhoc_ids[1 - dir] == Some(message.id) {
            ledger.label(dir, start, Phase::Handshake);
            ledger.security(payload.len as u64);
        } else {
            self.unprotected(datagram, &message, ledger);
        }
    }

    fn finish(self: Box<Self>, ledger: &mut Ledger, found: &mut Findings) -> Option<Dir> {
        found.security = Security::Oscore;
        found.protocol = Some(Application::Known(Protocol::Coap));
        if self.has_data {
            ledger.handshake_end = self.last_handshake;
            // No message gives the length of its tag.
            found.inferred(&["layers.security", "layers.application"]);
        }
        let Some(Edhoc { mut handshake, initiator, offer, .. }) = self.edhoc else {
            return self.client;
        };
        if initiator.is_some() && initiator != self.client {
            handshake.swap_sides();
        }
        found.group = offer.map(|offer| KeyGroup::of_key(offer.exchange));
        found.resumed = Some(false);
        found.mutual = Some(true);
        found.handshake = Some(handshake);
        found.inferred(&["handshake.operations"]);
        self.client
    }

    fn is_replaced_by(&self, payload: &[u8]) -> bool {
        let is_under_way = self.has_data || self.edhoc.as_ref().is_some_and(Edhoc::has_agreed_keys);
        let is_new =
            |message: Coap| is_message_1(&message) && message.payload.captured != self.opening;
        is_under_way && Coap::read(View::whole(payload)).is_some_and(is_new)
    }

    /// A server may give the key id to another device later, whose numbers then start anew.
    fn may_move_with(&self, payload: View) -> bool {
        let Some(message) = Coap::read(payload) else { return false };
        match (self.latest_number, message.sender()) {
            (Some(latest), Some(sender)) if message.edhoc_bytes.is_none() => {
                (latest + 1..=latest + LONGEST_GAP).contains(&sender.number)
            }
            _ => false,
        }
    }
}

impl Oscore {
    /// Lets the flow be found by its key id. Only one that the server chose in EDHOC is sure to be
    /// unique: devices with standing secrets often share theirs.
    fn note_sender(&mut self, dir: Dir, request: &Coap, packet: &Packet, shared: &mut Shared) {
        if self.edhoc.is_none() || self.client != Some(dir) {
            return;
        }
        let Some(sender) = request.sender() else { return };
        if self.latest_number.is_none() {
            shared.connection_ids.note(Security::Oscore, packet.destination, sender.key_id);
        }
        self.latest_number = self.latest_number.max(Some(sender.number));
    }

    fn protected(&mut self, datagram: Datagram, message: &Coap, ledger: &mut Ledger) {
        let Datagram { dir, start, time, payload } = datagram;
        let mut overhead = message.oscore_bytes.unwrap_or(0);
        let mut sealed_bytes = message.payload.len;
        if let Some(option_bytes) = message.edhoc_bytes {
            let len = item_len(message.payload.captured).unwrap_or(0).min(sealed_bytes);
            let from = start + (payload.len - message.payload.len) as i64;
            ledger.label(dir, from, Phase::Handshake);
            ledger.label(dir, from + len as i64, Phase::Data);
            if self.edhoc.get_or_insert_default().combined(dir, time, message.payload.limit(len)) {
                self.last_handshake = Some(time);
            }
            overhead += option_bytes + len;
            sealed_bytes -= len;
        } else if let Some(edhoc) = &mut self.edhoc {
            edhoc.confirm();
        }
        self.has_data = true;
        let offer = self.edhoc.as_ref().and_then(|edhoc| edhoc.offer);
        let tag_bytes = offer.map_or(SHORT_TAG, |offer| offer.tag_bytes);
        // Only the first of a message's outer blocks has its code, and only one its tag.
        if !message.is_later_block {
            overhead += (CODE_AND_MARKER + tag_bytes).min(1 + sealed_bytes);
        }
        ledger.security(overhead as u64);
    }

    /// What is not EDHOC's stays the application's.
    fn unprotected(&mut self, datagram: Datagram, message: &Coap, ledger: &mut Ledger) {
        let Datagram { dir, start, time, payload } = datagram;
        let is_answer = self.edhoc.as_ref().is_some_and(|edhoc| edhoc.is_answered_by(dir, message));
        if !is_answer && !message.is_edhoc_request() {
            return;
        }
        ledger.label(dir, start, Phase::Handshake);
        ledger.security(payload.len as u64);
        self.last_handshake = Some(time);
        if !message.is_reply() {
            self.edhoc_ids[dir] = Some(message.id);
        }
        if is_message_1(message) {
            self.opening = message.payload.captured.into();
        }
        let edhoc = self.edhoc.get_or_insert_default();
        if is_answer {
            edhoc.answer(dir, time, message);
        } else {
            edhoc.request(dir, time, message);
        }
    }
}
