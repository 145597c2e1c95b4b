//! DTLS 1.0 to 1.3 (RFC 6347, RFC 9147), with connection ids (RFC 9146).

mod fragments;
mod header;
mod opener;

use std::ops::Range;

use fragments::Fragments;
use header::{Framing, HelloStart, Unified, epoch, is_plaintext, starts_with_record};
use opener::Opener;
use wiretoll_capture::{Packet, View};

use super::datagram::{Datagram, Reader};
use super::port;
use super::tls::{
    ALERT_LEN, CertificateCache, Flavour, FlightPart, Legacy, MAX_FLIGHT_PARTS, Plaintext, Session,
    content, inner_plaintext, kind,
};
use crate::findings::Findings;
use crate::ledger::Ledger;
use crate::shared::Shared;
use crate::{Dir, Doubt, Keys, Phase};

/// What an unknown suite is taken to add: the explicit nonce and tag of CCM_8, which CoAP requires.
const USUAL_OVERHEAD: usize = 16;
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
    legacy: Option<Legacy>,
    opener: Opener,
    sent_data: bool,
    /// The length of the record that held its Finished, to know that record when it is sent again.
    finished_record: Option<usize>,
    /// Encrypted handshake records that could not be opened.
    flight: Vec<FlightPart>,
    /// The offsets of its latest record, if that has an alert's size and a hidden type.
    maybe_alert: Option<Range<i64>>,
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
        _: &Packet,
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
            if let Some(alert) = &half.maybe_alert {
                ledger.relabel(dir, alert.start, alert.end, Phase::Close);
                ledger.security(ALERT_LEN as u64);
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
            self.protected_12(record, content, body, ledger, shared)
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
        mut content: u8,
        body: View,
        ledger: &mut Ledger,
        shared: &mut Shared,
    ) -> Reading {
        let dir = record.dir;
        let session = &mut self.session;
        let half = &mut self.halves[dir];
        if half.legacy.is_none() {
            half.legacy = Legacy::new(session, dir, &shared.keys.tls, &mut ledger.doubts);
        }
        let mut plaintext = match &mut half.legacy {
            Some(legacy) => legacy.plaintext(body, &mut shared.scratch, &mut ledger.doubts),
            None => Plaintext::estimated(body.len.saturating_sub(USUAL_OVERHEAD)),
        };
        let awaits_finished =
            session.choice.is_some() && session.finished[dir].is_none() && !half.sent_data;
        let is_finished_sized = half.finished_record == Some(body.len);
        if content == content::CONNECTION_ID {
            // The real type is encrypted with the content, and may be padded.
            plaintext = Plaintext::estimated(plaintext.len.saturating_sub(1));
            self.phases_inferred = true;
            let is_finished = awaits_finished || (is_finished_sized && !half.sent_data);
            content = if is_finished { content::HANDSHAKE } else { content::APPLICATION_DATA };
            if plaintext.len == ALERT_LEN {
                half.maybe_alert = Some(record.offsets());
            }
        }
        match content {
            content::APPLICATION_DATA => {
                half.sent_data = true;
                self.layers_inferred |= !plaintext.is_exact;
                Reading::Data(plaintext.len)
            }
            content::ALERT => Reading::Overhead(Phase::Close),
            content::HEARTBEAT => Reading::Overhead(Phase::Idle),
            _ if awaits_finished => {
                half.finished_record = Some(body.len);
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
