//! DTLS 1.0 to 1.3 (RFC 6347, RFC 9147), with connection ids (RFC 9146).

mod fragments;
mod header;
mod inner;
mod opener;
mod protected;

use std::ops::Range;

use fragments::Fragments;
pub(crate) use header::from_connection_id;
use header::{Framing, HelloStart, Unified, epoch, has_id, is_plaintext, starts_with_record};
use opener::Opener;
use protected::Protected;
use wiretoll_capture::{Packet, View};

use super::datagram::{Datagram, Reader};
use super::port;
use super::tls::{
    ALERT_LEN, CertificateCache, Flavour, FlightPart, MAX_FLIGHT_PARTS, Plaintext, Session,
    content, inner_plaintext, kind,
};
use crate::findings::Findings;
use crate::ledger::Ledger;
use crate::shared::Shared;
use crate::{Dir, Doubt, Keys, Phase};

/// Mbed TLS pads what is behind a connection id to a multiple of this.
const USUAL_PADDED_LEN: usize = 16;
/// Records match messages only in a flight too short to have needed fragments.
const LONGEST_ALIGNED_FLIGHT: usize = 4;

// An ACK is a length and a list of records, each as an epoch and a number of eight bytes.
const ACK_HEADER_LEN: usize = 2;
const ACK_ENTRY_LEN: usize = 16;
const FIRST_ACKED_EPOCH_AT: usize = 9;
const TOO_LONG_FOR_ACK: usize = 200;

pub(super) fn recognise(packet: &Packet, _: &Keys) -> Option<Box<dyn Reader>> {
    let is_unified = Unified::of(packet.payload.captured).is_some();
    if starts_with_record(packet.payload) || (is_unified && port::is_used(packet, port::COAPS)) {
        return Some(Box::new(Dtls { session: Session::new(Flavour::Dtls), ..Dtls::default() }));
    }
    None
}

#[derive(Default)]
struct Dtls {
    session: Session,
    halves: [Half; 2],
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
    /// Encrypted handshake records that could not be opened.
    flight: Vec<FlightPart>,
    /// The offsets of its latest record, if that has an alert's size and a hidden type.
    maybe_alert: Option<Range<i64>>,
    /// Its latest record was a ChangeCipherSpec.
    has_just_changed: bool,
    /// Behind a connection id, its Finished was longer than it needed to be.
    pads: bool,
    has_shown_id: bool,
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
    Overhead(Phase),
    Repeated,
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
        while let Some(framing) = Framing::of(rest.payload, self.id_len(dir)) {
            let record = rest.limit(framing.header_len + framing.body_len);
            self.halves[dir].maybe_alert = None;
            let reading = self.record(record, framing.header_len, ledger, shared);
            let bytes = record.payload.captured;
            self.halves[dir].has_just_changed = bytes.first() == Some(&content::CHANGE_CIPHER_SPEC);
            self.session.described.connection_id |= has_id(bytes);
            self.note_id(record, packet, shared);
            self.enter(record, reading, ledger);
            rest = rest.after(record.payload.len);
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
        for (dir, half) in self.halves.iter().enumerate() {
            if saw_data && self.session.finished[dir].is_none() {
                end_flight(&mut self.session, dir, &half.flight);
            }
            // Padding makes a short message look like an alert, unless the peer is seen to close.
            if let Some(alert) = &half.maybe_alert
                && (!half.pads || self.is_closed)
            {
                ledger.relabel(dir, alert.start, alert.end, Phase::Close);
                ledger.security(half.unpadded(half.alert_len()) as u64);
            }
        }
        self.session.report_end(ledger);
        if self.phases_inferred {
            found.inferred(&["phases"]);
        }
        if self.layers_inferred {
            found.inferred(&["layers.security", "layers.application"]);
        }
        if self.session.client.is_none() {
            ledger.doubts.raise(Doubt::JoinedMidStream);
        }
        self.session.describe(found);
        self.session.client
    }

    fn is_replaced_by(&self, payload: &[u8]) -> bool {
        self.session.choice.is_some() && self.other_hello(payload).is_some()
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

    /// The length of the connection id in records of this direction, which the receiver chose.
    fn id_len(&self, dir: Dir) -> Option<usize> {
        let receiver =
            if self.session.client? == dir { &self.session.choice } else { &self.session.offer };
        receiver.as_ref()?.connection_id
    }

    /// Lets the flow be found by the first id in each direction.
    fn note_id(&mut self, record: Datagram, packet: &Packet, shared: &mut Shared) {
        if !self.halves[record.dir].has_shown_id
            && let Some(from_id) = from_connection_id(record.payload.captured)
            && let Some(len @ 1..) = self.id_len(record.dir)
            && let Some(id) = from_id.get(..len)
        {
            self.halves[record.dir].has_shown_id = true;
            shared.connection_ids.note(packet, id);
        }
    }

    fn enter(&mut self, record: Datagram, reading: Reading, ledger: &mut Ledger) {
        let len = record.payload.len;
        let phase = match reading {
            Reading::Data(application) => {
                ledger.security(len.saturating_sub(application) as u64);
                Phase::Data
            }
            Reading::Overhead(phase) => {
                ledger.security(len as u64);
                phase
            }
            Reading::Repeated => {
                ledger.retransmitted(len as u64);
                Phase::Handshake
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
        let half = &mut self.halves[record.dir];
        let was_finished = self.session.finished[record.dir].is_some();
        match content {
            content::APPLICATION_DATA => {
                half.sent_data = true;
                Reading::Data(body.len)
            }
            content::ALERT => {
                self.session.alert(body.captured);
                Reading::Overhead(Phase::Close)
            }
            content::HEARTBEAT => Reading::Overhead(Phase::Idle),
            content::HANDSHAKE => {
                let is_new = half.fragments.feed(body, |kind, body| {
                    self.session.message(record.dir, kind, body, record.time, certificates);
                });
                if !is_new {
                    return Reading::Repeated;
                }
                Reading::Overhead(if was_finished { Phase::Data } else { Phase::Handshake })
            }
            // An ACK goes with the records that it lists.
            content::ACK => match body.captured.get(FIRST_ACKED_EPOCH_AT) {
                Some(epoch::DATA..) => Reading::Overhead(Phase::Data),
                _ => Reading::Overhead(Phase::Handshake),
            },
            content::CHANGE_CIPHER_SPEC if was_finished => Reading::Repeated,
            _ => Reading::Overhead(Phase::Handshake),
        }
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
        let awaits_finished =
            session.choice.is_some() && session.finished[dir].is_none() && !half.sent_data;
        let is_finished_sized = half.finished_record == Some(body_len);
        self.phases_inferred |= read.kind.is_none();
        let content = match read.kind {
            Some(kind) => kind,
            None if awaits_finished => {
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
                Reading::Data(plaintext.len)
            }
            content::ALERT => Reading::Overhead(Phase::Close),
            content::HEARTBEAT => Reading::Overhead(Phase::Idle),
            _ if awaits_finished => {
                half.finished_record = Some(body_len);
                session.sealed_message(
                    dir,
                    kind::FINISHED,
                    Some(session.finished_len()),
                    record.time,
                );
                Reading::Overhead(Phase::Handshake)
            }
            _ if is_finished_sized => Reading::Repeated,
            _ => Reading::Overhead(Phase::Data),
        }
    }

    /// Without keys, the epoch tells the phase.
    fn sealed_13(&mut self, record: Datagram, epoch: u8, len: usize) -> Reading {
        self.phases_inferred = true;
        self.layers_inferred = true;
        let dir = record.dir;
        let session = &mut self.session;
        let half = &mut self.halves[dir];
        let content = session.unpadded_content(len);
        let is_server = session.client == Some(1 - dir);
        let acks_finished = is_server && content == ACK_HEADER_LEN + ACK_ENTRY_LEN;
        let is_handshake = !half.sent_data && (epoch == epoch::HANDSHAKE || acks_finished);
        if !is_handshake {
            half.sent_data |= epoch != epoch::EARLY_DATA;
            if content == ALERT_LEN {
                half.maybe_alert = Some(record.offsets());
            }
            return Reading::Data(content);
        }
        let is_ack_sized = content % ACK_ENTRY_LEN == ACK_HEADER_LEN && content < TOO_LONG_FOR_ACK;
        if session.finished[dir].is_none() && !is_ack_sized && half.flight.len() < MAX_FLIGHT_PARTS
        {
            half.flight.push(FlightPart { len: content, time: record.time });
            if content == session.finished_len() {
                end_flight(session, dir, &half.flight);
            }
        }
        Reading::Overhead(Phase::Handshake)
    }
}

fn end_flight(session: &mut Session, dir: Dir, flight: &[FlightPart]) {
    session.sealed_flight(dir, flight, flight.len() <= LONGEST_ALIGNED_FLIGHT);
}
