//! DTLS 1.0 to 1.3 (RFC 6347, RFC 9147), with connection ids (RFC 9146).

mod carried;
mod fragments;
mod half;
mod header;
mod inner;
mod opener;
mod protected;
mod records;
mod sealed_flight;
mod strays;

use carried::Carried;
use half::Half;
pub(crate) use header::from_connection_id;
use header::{
    Framing, HelloStart, Unified, fitting_id_len, has_id, is_one_unified_record, is_plaintext,
    record_number, starts_with_record,
};
pub(crate) use strays::KnownSessions;
use strays::Likeness;
use wiretoll_capture::Packet;

use super::coap::EMPTY_LEN;
use super::datagram::{Datagram, Reader};
use super::port;
use super::tls::{Flavour, Session, content};
use crate::findings::Findings;
use crate::ledger::Ledger;
use crate::shared::Shared;
use crate::{Application, Dir, Doubt, Keys, Phase, Protocol, Security};

pub(super) fn recognise(packet: &Packet, _: &Keys) -> Option<Box<dyn Reader>> {
    reader_if(starts_with_record(packet.payload))
}

/// DTLS 1.3 after its hellos, whose header has only three fixed bits and perhaps a length.
pub(super) fn recognise_unified(packet: &Packet, _: &Keys) -> Option<Box<dyn Reader>> {
    reader_if(is_one_unified_record(packet.payload))
}

pub(super) fn recognise_by_port(packet: &Packet, _: &Keys) -> Option<Box<dyn Reader>> {
    let is_unified = Unified::of(packet.payload.captured).is_some();
    reader_if(is_unified && packet.payload.len > EMPTY_LEN && port::is_used(packet, port::COAPS))
}

fn reader_if(is_dtls: bool) -> Option<Box<dyn Reader>> {
    if !is_dtls {
        return None;
    }
    Some(Box::new(Dtls { session: Session::new(Flavour::Dtls), ..Dtls::default() }))
}

#[derive(Default)]
struct Dtls {
    session: Session,
    halves: [Half; 2],
    carried: Carried,
    /// For a flow without a hello: who sent its first record, and what that had of earlier flows.
    stranger: Option<(Dir, Likeness)>,
    is_closed: bool,
    phases_inferred: bool,
    layers_inferred: bool,
}

impl Reader for Dtls {
    fn datagram(
        &mut self,
        datagram: Datagram,
        packet: &Packet,
        ledger: &mut Ledger,
        shared: &mut Shared,
    ) {
        let dir = datagram.dir;
        if self
            .other_hello(datagram.payload.captured)
            .is_some_and(|hello| hello.message_number == 0)
        {
            self.halves = Default::default();
        }
        self.carried.is_on_coap_port = port::is_used(packet, port::COAPS);
        let mut rest = datagram;
        while let Some(framing) = Framing::of(rest.payload, self.id_len(rest)) {
            let record = rest.limit(framing.header_len + framing.body_len);
            self.halves[dir].maybe_alert = None;
            self.enter(record, framing.header_len, ledger, shared);
            let bytes = record.payload.captured;
            self.halves[dir].has_just_changed = bytes.first() == Some(&content::CHANGE_CIPHER_SPEC);
            self.session.described.connection_id |= has_id(bytes);
            self.note_id(record, packet, shared);
            self.note_session(record, packet, shared);
            rest = rest.after(record.payload.len);
        }
        // What is too short for any record is a keep-alive beside them.
        if rest.start == datagram.start && datagram.payload.len <= EMPTY_LEN {
            ledger.label(dir, datagram.start, Phase::Idle);
        }
        // Records that a snap length hid go with the one before.
        if rest.payload.len > 0 && !datagram.payload.is_whole() {
            self.phases_inferred = true;
            self.layers_inferred = true;
            if ledger.phase_at(dir, rest.start) == Phase::Handshake {
                ledger.security(rest.payload.len as u64);
            }
        }
        self.session.report_end(ledger);
    }

    fn finish(mut self: Box<Self>, ledger: &mut Ledger, found: &mut Findings) -> Option<Dir> {
        let saw_data = self.halves.iter().any(|half| half.sent_data);
        let client = self.session.client.unwrap_or(0);
        for dir in [1 - client, client] {
            let half = &mut self.halves[dir];
            half.flight.end(dir, saw_data, &mut self.session);
            // Padding makes a short message look like an alert, unless the peer is seen to close.
            if let Some(alert) = &half.maybe_alert
                && (!half.pads || self.is_closed)
            {
                ledger.relabel(dir, alert.start, alert.end, Phase::Close);
                ledger.security(half.unpadded(half.alert_len()) as u64);
            }
        }
        // A message that was overtaken may have ended the handshake later than it seemed to.
        ledger.handshake_end = None;
        self.session.report_end(ledger);
        if self.phases_inferred || self.carried.has_guessed {
            found.inferred(&["phases"]);
        }
        if self.layers_inferred {
            found.inferred(&["layers.security", "layers.application"]);
        }
        self.session.describe(found);
        if self.carried.is_coap {
            found.protocol.get_or_insert(Application::Known(Protocol::Coap));
        }
        if self.session.client.is_some() {
            return self.session.client;
        }
        let stray = self.stray();
        ledger.doubts.raise(if stray.is_some() { Doubt::NewPort } else { Doubt::JoinedMidStream });
        stray
    }

    fn flush(&mut self, shared: &mut Shared) {
        for dir in 0..2 {
            self.flush_messages(dir, &mut shared.certificates);
        }
    }

    fn is_replaced_by(&self, payload: &[u8]) -> bool {
        if self.session.client.is_none() {
            return self.halves.iter().any(|half| half.sent_data)
                && HelloStart::of(payload).is_some();
        }
        self.session.choice.is_some() && self.other_hello(payload).is_some()
    }

    fn has_other_id(&self, dir: Dir, payload: &[u8]) -> bool {
        let Some(from_id) = from_connection_id(payload) else { return false };
        self.halves[dir].id.as_ref().is_none_or(|id| !from_id.starts_with(id))
    }

    fn is_closed(&self) -> bool {
        self.is_closed
    }
}

impl Dtls {
    /// A ClientHello that starts this datagram, with another random than the one before.
    fn other_hello<'a>(&self, payload: &'a [u8]) -> Option<HelloStart<'a>> {
        let offer = self.session.offer.as_ref()?;
        HelloStart::of(payload).filter(|hello| hello.random != offer.random)
    }

    /// The length of the connection id in these records. Their receiver chose it in its hello, but
    /// a capture may lack that.
    fn id_len(&self, records: Datagram) -> Option<usize> {
        let is_from_client = self.session.client == Some(records.dir);
        let hello = if is_from_client { &self.session.choice } else { &self.session.offer };
        if let Some(hello) = hello {
            return hello.connection_id;
        }
        let known = self.halves[records.dir].id.as_ref().map(Vec::len);
        known.or_else(|| fitting_id_len(records.payload))
    }

    /// Lets the flow be found by each id that it uses.
    fn note_id(&mut self, record: Datagram, packet: &Packet, shared: &mut Shared) {
        if let Some(from_id) = from_connection_id(record.payload.captured)
            && let Some(len) = self.id_len(record)
            && let Some(id) = from_id.get(..len)
            && self.halves[record.dir].id.as_deref() != Some(id)
        {
            self.halves[record.dir].id = Some(id.into());
            shared.connection_ids.note(Security::Dtls, packet.destination, id);
        }
    }

    /// Keeps what is needed to know a session without ids again, should its port change.
    fn note_session(&mut self, record: Datagram, packet: &Packet, shared: &mut Shared) {
        let bytes = record.payload.captured;
        if has_id(bytes) || (Unified::of(bytes).is_none() && is_plaintext(bytes)) {
            return;
        }
        let number = record_number(bytes);
        if self.session.client.is_none() && self.stranger.is_none() {
            self.stranger = Some((record.dir, shared.dtls_sessions.likeness(packet, number)));
        }
        if self.session.client.or_else(|| self.stray()) == Some(record.dir) {
            shared.dtls_sessions.note(packet, number);
        }
    }

    /// The client's direction, if this flow is the rest of an earlier one from a new port.
    fn stray(&self) -> Option<Dir> {
        let (dir, likeness) = self.stranger?;
        if likeness.is_stray(self.halves[1 - dir].sent_data) { Some(dir) } else { None }
    }
}
