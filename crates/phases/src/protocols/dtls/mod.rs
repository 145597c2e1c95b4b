//! DTLS 1.0 to 1.3 (RFC 6347, RFC 9147), with connection ids (RFC 9146).

mod fragments;
mod header;
mod inner;
mod opener;
mod pings;
mod protected;
mod sealed_flight;
mod strays;

use std::ops::Range;

use fragments::{Fragments, Whole};
pub(crate) use header::from_connection_id;
use header::{
    FIRST_PROTECTED, Framing, HelloStart, Unified, epoch, fitting_id_len, has_id,
    is_first_protected_epoch, is_one_unified_record, is_plaintext, record_number,
    starts_with_record,
};
use opener::Opener;
use pings::InnerPings;
use protected::Protected;
use sealed_flight::SealedFlight;
pub(crate) use strays::KnownSessions;
use strays::Likeness;
use wiretoll_capture::{Packet, View};

use super::coap::EMPTY_LEN;
use super::datagram::{Datagram, Reader};
use super::port;
use super::tls::{
    ALERT_LEN, CertificateCache, Flavour, FlightPart, Plaintext, Session, content, inner_plaintext,
    kind,
};
use crate::findings::Findings;
use crate::ledger::Ledger;
use crate::shared::Shared;
use crate::{Dir, Doubt, Keys, Message, Phase, Security};

/// Mbed TLS pads what is behind a connection id to a multiple of this.
const USUAL_PADDED_LEN: usize = 16;

// An ACK is a length and a list of records, each as an epoch and a number of eight bytes.
const ACK_HEADER_LEN: usize = 2;
const ACK_ENTRY_LEN: usize = 16;
const FIRST_ACKED_EPOCH_AT: usize = 9;
const TOO_LONG_FOR_ACK: usize = 200;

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
    pings: InnerPings,
    /// For a flow without a hello: who sent its first record, and what that had of earlier flows.
    stranger: Option<(Dir, Likeness)>,
    is_closed: bool,
    phases_inferred: bool,
    layers_inferred: bool,
}

#[derive(Default)]
struct Half {
    fragments: Fragments,
    protected: Protected,
    opener: Opener,
    sent_data: bool,
    /// The length of the record that held its Finished, to know that record when it is sent again.
    finished_record: Option<usize>,
    flight: SealedFlight,
    /// In DTLS 1.3, whose epochs then come round again.
    has_updated_keys: bool,
    /// The offsets of its latest record, if that has an alert's size and a hidden type.
    maybe_alert: Option<Range<i64>>,
    /// Its latest record was a ChangeCipherSpec.
    has_just_changed: bool,
    has_changed: bool,
    /// Behind a connection id, its Finished was longer than it needed to be.
    pads: bool,
    /// The connection id in its latest record with one.
    id: Option<Vec<u8>>,
}

impl Half {
    /// The length of an alert with its hidden type, and any padding.
    fn alert_len(&self) -> usize {
        if self.pads { USUAL_PADDED_LEN } else { ALERT_LEN + 1 }
    }

    /// The likely length of a content that is so long with its hidden type, and any padding.
    fn unpadded(&self, len: usize) -> usize {
        len.saturating_sub(if self.pads { USUAL_PADDED_LEN / 2 } else { 1 })
    }
}

/// What a record turned out to be.
enum Reading {
    /// With this many bytes of application data.
    Data(usize),
    /// Application data of a ping's size, with its bytes if it was opened.
    Tiny(Option<[u8; EMPTY_LEN]>),
    Overhead(Phase),
    Repeated(Phase),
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
        let mut rest = datagram;
        while let Some(framing) = Framing::of(rest.payload, self.id_len(rest)) {
            let record = rest.limit(framing.header_len + framing.body_len);
            self.halves[dir].maybe_alert = None;
            let reading = self.record(record, framing.header_len, ledger, shared);
            let bytes = record.payload.captured;
            self.halves[dir].has_just_changed = bytes.first() == Some(&content::CHANGE_CIPHER_SPEC);
            self.session.described.connection_id |= has_id(bytes);
            self.note_id(record, packet, shared);
            self.note_session(record, packet, shared);
            self.enter(record, reading, port::is_used(packet, port::COAPS), ledger);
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
        if self.phases_inferred || self.pings.has_guessed {
            found.inferred(&["phases"]);
        }
        if self.layers_inferred {
            found.inferred(&["layers.security", "layers.application"]);
        }
        self.session.describe(found);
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

    fn flush_messages(&mut self, dir: Dir, certificates: &mut CertificateCache) {
        let session = &mut self.session;
        self.halves[dir].fragments.flush(|whole| pass_on(whole, dir, session, certificates));
    }

    fn enter(
        &mut self,
        record: Datagram,
        reading: Reading,
        is_on_coap_port: bool,
        ledger: &mut Ledger,
    ) {
        let len = record.payload.len;
        let phase = match reading {
            Reading::Data(application) => {
                ledger.security(len.saturating_sub(application) as u64);
                self.pings.pass(record.time);
                Phase::Data
            }
            Reading::Tiny(content) => {
                ledger.security(len.saturating_sub(EMPTY_LEN) as u64);
                self.pings.phase(record, content, is_on_coap_port, ledger)
            }
            Reading::Overhead(phase) => {
                ledger.security(len as u64);
                phase
            }
            Reading::Repeated(phase) => {
                ledger.retransmitted(len as u64);
                phase
            }
        };
        ledger.label(record.dir, record.start, phase);
        self.is_closed |= phase == Phase::Close;
    }

    fn record(
        &mut self,
        record: Datagram,
        header_len: usize,
        ledger: &mut Ledger,
        shared: &mut Shared,
    ) -> Reading {
        let bytes = record.payload.captured;
        let body = record.payload.skip(header_len).unwrap_or_default();
        if let Some(unified) = Unified::of(bytes) {
            self.halves[record.dir].has_updated_keys |= unified.epoch() == epoch::UPDATED;
            let opener = &mut self.halves[record.dir].opener;
            let opened = opener.open(record, header_len, &self.session, &mut ledger.doubts, shared);
            if let Some(len) = opened
                && let Some((content, body)) = inner_plaintext(&shared.scratch[..len])
            {
                return self.plaintext(
                    record,
                    content,
                    View::whole(body),
                    &mut shared.certificates,
                );
            }
            return self.sealed_13(record, unified.epoch(), body.len);
        }
        let Some(&content) = bytes.first() else { return Reading::Data(0) };
        if is_plaintext(bytes) {
            self.plaintext(record, content, body, &mut shared.certificates)
        } else {
            self.protected_12(record, header_len, ledger, shared)
        }
    }

    fn plaintext(
        &mut self,
        record: Datagram,
        content: u8,
        body: View,
        certificates: &mut CertificateCache,
    ) -> Reading {
        let dir = record.dir;
        match content {
            content::APPLICATION_DATA => {
                self.halves[dir].sent_data = true;
                match body.captured.try_into() {
                    Ok(content) if body.is_whole() => Reading::Tiny(Some(content)),
                    _ => Reading::Data(body.len),
                }
            }
            content::ALERT => {
                self.session.alert(body.captured);
                Reading::Overhead(Phase::Close)
            }
            content::HEARTBEAT => Reading::Overhead(Phase::Idle),
            content::HANDSHAKE => self.handshake(record, body, certificates),
            // An ACK goes with the records that it lists.
            content::ACK => match body.captured.get(FIRST_ACKED_EPOCH_AT) {
                Some(epoch::DATA..) => Reading::Overhead(Phase::Data),
                _ => Reading::Overhead(Phase::Handshake),
            },
            content::CHANGE_CIPHER_SPEC if self.halves[dir].has_changed => {
                Reading::Repeated(Phase::Handshake)
            }
            _ => {
                self.halves[dir].has_changed |= content == content::CHANGE_CIPHER_SPEC;
                Reading::Overhead(Phase::Handshake)
            }
        }
    }

    fn handshake(
        &mut self,
        record: Datagram,
        body: View,
        certificates: &mut CertificateCache,
    ) -> Reading {
        let Datagram { dir, time, payload, .. } = record;
        let is_handshake = Unified::of(payload.captured)
            .is_none_or(|unified| self.is_handshake_epoch(dir, unified.epoch()));
        let phase = if is_handshake { Phase::Handshake } else { Phase::Data };
        let mut messages = Vec::new();
        let is_new = self.halves[dir].fragments.feed(body, time, |whole| messages.push(whole));
        // The peer's flight has arrived whole, even if the capture has missed a part of it.
        if is_handshake && !messages.is_empty() {
            self.flush_messages(1 - dir, certificates);
        }
        for whole in messages {
            pass_on(whole, dir, &mut self.session, certificates);
        }
        if is_new { Reading::Overhead(phase) } else { Reading::Repeated(phase) }
    }

    /// A header has only the epoch's two lowest bits, which come round again with key updates.
    fn is_handshake_epoch(&self, dir: Dir, epoch: u8) -> bool {
        let half = &self.halves[dir];
        let may_be_later =
            half.has_updated_keys || (self.session.client.is_none() && half.sent_data);
        epoch == epoch::HANDSHAKE && !may_be_later
    }

    fn protected_12(
        &mut self,
        record: Datagram,
        header_len: usize,
        ledger: &mut Ledger,
        shared: &mut Shared,
    ) -> Reading {
        let dir = record.dir;
        let session = &mut self.session;
        let half = &mut self.halves[dir];
        let body_len = record.payload.len.saturating_sub(header_len);
        let read = half.protected.content(record, header_len, session, &mut ledger.doubts, shared);
        let mut plaintext = read.plaintext;
        let bytes = record.payload.captured;
        let awaits_finished = session.client.is_some()
            && session.finished[dir].is_none()
            && is_first_protected_epoch(bytes);
        // Data may overtake the Finished. One that is sent again has a higher number, as data has.
        let has_its_size = plaintext.len.abs_diff(session.finished_len()) <= USUAL_PADDED_LEN;
        let seems_finished = record_number(bytes) == Some(FIRST_PROTECTED)
            || (half.has_just_changed && has_its_size);
        let is_finished_sized = half.finished_record == Some(body_len);
        self.phases_inferred |= read.kind.is_none();
        let is_unpadded = plaintext.is_exact && !half.pads;
        let content = match read.kind {
            Some(kind) => kind,
            None if awaits_finished && seems_finished => {
                half.pads = plaintext.is_exact && plaintext.len > session.finished_len() + 1;
                content::HANDSHAKE
            }
            None if is_finished_sized && half.has_just_changed => content::HANDSHAKE,
            None => {
                if plaintext.len == half.alert_len() {
                    half.maybe_alert = Some(record.offsets());
                }
                plaintext = Plaintext::estimated(half.unpadded(plaintext.len));
                content::APPLICATION_DATA
            }
        };
        match content {
            content::APPLICATION_DATA => {
                half.sent_data = true;
                self.layers_inferred |= !plaintext.is_exact;
                let has_ping_size =
                    plaintext.len == EMPTY_LEN && (plaintext.is_exact || is_unpadded);
                if has_ping_size { Reading::Tiny(read.tiny) } else { Reading::Data(plaintext.len) }
            }
            content::ALERT => Reading::Overhead(Phase::Close),
            content::HEARTBEAT => Reading::Overhead(Phase::Idle),
            content::HANDSHAKE if awaits_finished => {
                half.finished_record = Some(body_len);
                session.sealed_message(
                    dir,
                    kind::FINISHED,
                    Some(session.finished_len()),
                    record.time,
                );
                Reading::Overhead(Phase::Handshake)
            }
            _ if is_finished_sized => Reading::Repeated(Phase::Handshake),
            _ => Reading::Overhead(Phase::Data),
        }
    }

    /// Without keys, the epoch tells the phase.
    fn sealed_13(&mut self, record: Datagram, epoch: u8, len: usize) -> Reading {
        self.phases_inferred = true;
        self.layers_inferred = true;
        let dir = record.dir;
        let is_handshake_epoch = self.is_handshake_epoch(dir, epoch);
        let session = &mut self.session;
        let half = &mut self.halves[dir];
        let content = session.unpadded_content(len);
        let is_server = session.client == Some(1 - dir);
        let acks_finished = is_server && content == ACK_HEADER_LEN + ACK_ENTRY_LEN;
        let is_handshake = is_handshake_epoch || (acks_finished && !half.sent_data);
        if !is_handshake {
            half.sent_data |= epoch != epoch::EARLY_DATA;
            if content == ALERT_LEN {
                half.maybe_alert = Some(record.offsets());
            }
            return if content == EMPTY_LEN { Reading::Tiny(None) } else { Reading::Data(content) };
        }
        let is_ack_sized = content % ACK_ENTRY_LEN == ACK_HEADER_LEN && content < TOO_LONG_FOR_ACK;
        let part = FlightPart { len: content, time: record.time };
        if is_ack_sized || half.flight.add(part, session.finished_len()) {
            Reading::Overhead(Phase::Handshake)
        } else {
            Reading::Repeated(Phase::Handshake)
        }
    }
}

/// Gives a message to the session. Up to DTLS 1.2 the Finished is encrypted, so that it is not put
/// in order with the others: a message that it has overtaken goes before it.
fn pass_on(whole: Whole, dir: Dir, session: &mut Session, certificates: &mut CertificateCache) {
    let overtaken_at = if session.is_13() { None } else { session.finished[dir].take() };
    let listed = session.described.messages.len();
    session.message(dir, whole.kind, whole.body(), whole.time, certificates);
    let Some(finished_at) = overtaken_at else { return };
    session.finished[dir] = Some(finished_at.max(whole.time));
    let side = session.side(dir);
    let messages = &mut session.described.messages;
    let is_its_finished = |message: &Message| {
        Some(message.from) == side && Some(&*message.kind) == kind::name(kind::FINISHED)
    };
    if messages.len() > listed
        && let Some(at) = messages[..listed].iter().position(is_its_finished)
    {
        messages[at..].rotate_right(1);
    }
}
