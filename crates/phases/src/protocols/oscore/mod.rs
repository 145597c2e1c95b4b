//! OSCORE (RFC 8613), with EDHOC (RFC 9528) as its handshake. Both are CoAP messages, among which
//! others may go in the clear. Nothing is decrypted.

mod coap;
mod edhoc;
mod offer;

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};

use wiretoll_capture::{Nanos, Packet, Transport, View};

use super::datagram::{Datagram, Reader};
use crate::findings::Findings;
use crate::ledger::Ledger;
use crate::shared::Shared;
use crate::{Application, Dir, KeyGroup, Phase, Protocol, Security};
use coap::Coap;
use edhoc::{Edhoc, is_message_1};
use offer::{SHORT_TAG, item_len};

/// Besides the option and the tag, OSCORE adds the real code, and a marker before the ciphertext.
const CODE_AND_MARKER: usize = 2;
/// A repeat is looked for among so many of its sender's messages, and known by their starts.
const REMEMBERED: usize = 8;
const COMPARED_BYTES: usize = 96;

#[inline]
pub(super) fn recognise(packet: &Packet) -> Option<Box<dyn Reader>> {
    let message = Coap::read(packet.payload)?;
    let is_udp = matches!(packet.transport, Transport::Udp);
    if is_udp && (message.is_protected() || message.is_edhoc_request()) {
        Some(Box::new(Oscore::default()))
    } else {
        None
    }
}

#[derive(Default)]
struct Oscore {
    edhoc: Option<Edhoc>,
    /// Who sent the first request.
    client: Option<Dir>,
    last_handshake: Option<Nanos>,
    has_data: bool,
    /// The fingerprints of each direction's latest messages, and of message_1.
    recent: [VecDeque<u64>; 2],
    opening: Option<u64>,
}

impl Reader for Oscore {
    fn datagram(&mut self, datagram: Datagram, _: &Packet, ledger: &mut Ledger, _: &mut Shared) {
        let Datagram { dir, start, .. } = datagram;
        let Some(message) = Coap::read(datagram.payload) else { return };
        if message.is_request() {
            self.client.get_or_insert(dir);
        }
        let is_waiting = self.edhoc.as_ref().is_some_and(Edhoc::is_waiting);
        if message.is_protected() {
            self.protected(datagram, &message, ledger);
        } else if message.is_empty() && is_waiting {
            ledger.label(dir, start, Phase::Handshake);
            ledger.security(datagram.payload.len as u64);
        } else if message.is_keep_alive() {
            ledger.label(dir, start, Phase::Idle);
        } else {
            self.unprotected(datagram, &message, ledger);
        }
    }

    fn finish(self: Box<Self>, _: &mut Ledger, found: &mut Findings) -> Option<Dir> {
        found.security = Security::Oscore;
        found.protocol = Some(Application::Known(Protocol::Coap));
        // No message gives the length of its tag.
        if self.has_data {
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
        let datagram = View::whole(payload);
        let is_under_way = self.has_data || self.edhoc.as_ref().is_some_and(Edhoc::has_agreed_keys);
        is_under_way
            && Coap::read(datagram).is_some_and(|message| is_message_1(&message))
            && self.opening != Some(fingerprint(datagram))
    }
}

impl Oscore {
    fn protected(&mut self, datagram: Datagram, message: &Coap, ledger: &mut Ledger) {
        let Datagram { dir, start, time, payload } = datagram;
        let is_repeat = self.is_repeat(datagram);
        let mut overhead = message.oscore_bytes.unwrap_or(0);
        let mut sealed_bytes = message.payload.len;
        if let Some(option_bytes) = message.edhoc_bytes {
            let len = item_len(message.payload.captured).unwrap_or(0).min(sealed_bytes);
            let from = start + (payload.len - message.payload.len) as i64;
            ledger.label(dir, from, Phase::Handshake);
            ledger.label(dir, from + len as i64, Phase::Data);
            self.edhoc.get_or_insert_default().combined(dir, time, message.payload.limit(len));
            self.last_handshake = Some(time);
            overhead += option_bytes + len;
            sealed_bytes -= len;
        } else if let Some(edhoc) = &mut self.edhoc {
            edhoc.confirm();
        }
        if let Some(end) = self.last_handshake {
            ledger.handshake_end.get_or_insert(end);
        }
        self.has_data = true;
        if is_repeat {
            return ledger.retransmitted(payload.len as u64);
        }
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
        let is_edhoc = is_answer || message.is_edhoc_request();
        // Of the unprotected messages, only EDHOC's are remembered.
        if !is_edhoc && !self.recent[dir].contains(&fingerprint(payload)) {
            return;
        }
        ledger.label(dir, start, Phase::Handshake);
        if self.is_repeat(datagram) {
            return ledger.retransmitted(payload.len as u64);
        }
        ledger.security(payload.len as u64);
        self.last_handshake = Some(time);
        if is_message_1(message) {
            self.opening = Some(fingerprint(payload));
        }
        let edhoc = self.edhoc.get_or_insert_default();
        if is_answer {
            edhoc.answer(dir, time, message);
        } else {
            edhoc.request(dir, time, message);
        }
    }

    /// Remembers a message that is new.
    fn is_repeat(&mut self, datagram: Datagram) -> bool {
        let recent = &mut self.recent[datagram.dir];
        let fingerprint = fingerprint(datagram.payload);
        if recent.contains(&fingerprint) {
            return true;
        }
        if recent.len() == REMEMBERED {
            recent.pop_front();
        }
        recent.push_back(fingerprint);
        false
    }
}

/// A message's start holds its id, its token, and a nonce or a key.
fn fingerprint(datagram: View) -> u64 {
    let mut hasher = DefaultHasher::new();
    datagram.limit(COMPARED_BYTES).captured.hash(&mut hasher);
    hasher.finish()
}
