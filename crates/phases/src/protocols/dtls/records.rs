//! Gives each DTLS record its phase, and splits it into security and application bytes.

use wiretoll_capture::View;

use super::Dtls;
use super::carried::Verdict;
use super::fragments::Whole;
use super::half::USUAL_PADDED_LEN;
use super::header::{
    FIRST_PROTECTED, Unified, epoch, is_first_protected_epoch, is_plaintext, record_number,
};
use crate::ledger::Ledger;
use crate::protocols::datagram::Datagram;
use crate::protocols::tls::{
    ALERT_LEN, CertificateCache, FlightPart, Plaintext, Session, content, inner_plaintext, kind,
};
use crate::shared::Shared;
use crate::{Dir, Message, Phase};

// An ACK is a length and a list of records, each as an epoch and a number of eight bytes.
const ACK_HEADER_LEN: usize = 2;
const ACK_ENTRY_LEN: usize = 16;
const FIRST_ACKED_EPOCH_AT: usize = 9;
const TOO_LONG_FOR_ACK: usize = 200;

/// What a record turned out to be.
enum Reading {
    /// With this many bytes of application data.
    Data(Phase, usize),
    Overhead(Phase),
    Repeated(Phase),
}

impl Reading {
    fn of_opened(verdict: Verdict, len: usize) -> Self {
        if verdict.is_resend {
            Self::Repeated(verdict.phase)
        } else {
            Self::Data(verdict.phase, len)
        }
    }
}

impl Dtls {
    pub(super) fn flush_messages(&mut self, dir: Dir, certificates: &mut CertificateCache) {
        let session = &mut self.session;
        self.halves[dir].fragments.flush(|whole| pass_on(whole, dir, session, certificates));
    }

    pub(super) fn enter(
        &mut self,
        record: Datagram,
        header_len: usize,
        ledger: &mut Ledger,
        shared: &mut Shared,
    ) {
        let len = record.payload.len;
        let phase = match self.record(record, header_len, ledger, shared) {
            Reading::Data(phase, application) => {
                ledger.security(len.saturating_sub(application) as u64);
                phase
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
            return self.sealed_13(record, unified.epoch(), body.len, ledger);
        }
        let Some(&content) = bytes.first() else { return Reading::Data(Phase::Data, 0) };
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
                Reading::of_opened(self.carried.opened(record, body.captured), body.len)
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
                if let Some(content) = read.opened {
                    return Reading::of_opened(self.carried.opened(record, content), plaintext.len);
                }
                let len = if is_unpadded { Some(plaintext.len) } else { None };
                Reading::Data(self.carried.sealed(record, len, ledger), plaintext.len)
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
    fn sealed_13(
        &mut self,
        record: Datagram,
        epoch: u8,
        len: usize,
        ledger: &mut Ledger,
    ) -> Reading {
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
            return Reading::Data(self.carried.sealed(record, Some(content), ledger), content);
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
