//! DTLS 1.0 to 1.3 (RFC 6347, RFC 9147), with connection ids (RFC 9146).

use wiretoll_capture::{Nanos, View};

use super::Datagram;
use super::fragments::Fragments;
use super::quic::expand_number;
use crate::findings::Findings;
use crate::flow::Shared;
use crate::ledger::Ledger;
use crate::tls::{
    CertificateCache, Flavour, Labels, Legacy, Session, Stage, TrafficKey, content,
    inner_plaintext, kind,
};
use crate::{Dir, Doubt, Phase, Suite};

const COAPS_PORT: u16 = 5684;
const HEADER_LEN: usize = 13;
/// What an unknown suite is taken to add: the explicit nonce and the tag of CCM_8, which CoAP requires.
const USUAL_OVERHEAD: usize = 16;
const ALERT_LEN: usize = 2;
const MAX_FAILURES: u8 = 32;

#[derive(Default)]
struct Half {
    fragments: Fragments,
    legacy: Option<Legacy>,
    sent_data: bool,
    /// The length of the record that held its Finished, to know that record when it is sent again.
    finished_record: Option<usize>,
    /// For each value of the two epoch bits of DTLS 1.3: the key, and the next record number.
    keys: [Option<(TrafficKey, u64)>; 4],
    failures: u8,
    /// Encrypted handshake records that could not be opened: their content's length, and their time.
    flight: Vec<(usize, Nanos)>,
    /// The offsets of its latest record, if that has an alert's size and a hidden type.
    maybe_alert: Option<(i64, i64)>,
}

pub(crate) struct Dtls {
    session: Session,
    halves: [Half; 2],
    pub is_closed: bool,
    phases_inferred: bool,
    layers_inferred: bool,
}

/// What a record turned out to be.
enum Reading {
    /// With this many bytes of application data.
    Fresh(Phase, usize),
    Repeated,
}

impl Dtls {
    pub fn new() -> Self {
        let session = Session::new(Flavour::Dtls);
        Self {
            session,
            halves: Default::default(),
            is_closed: false,
            phases_inferred: false,
            layers_inferred: false,
        }
    }

    pub fn recognises(payload: View, ports: [u16; 2]) -> bool {
        match *payload.captured {
            [
                content::CHANGE_CIPHER_SPEC..=content::HEARTBEAT,
                0xfe,
                0xfd | 0xff,
                0,
                _,
                _,
                _,
                _,
                _,
                _,
                _,
                high,
                low,
                ..,
            ] => HEADER_LEN + usize::from(u16::from_be_bytes([high, low])) <= payload.len,
            [content::CONNECTION_ID, 0xfe, 0xfd, 0, ..] => true,
            [0x20..=0x3f, ..] => ports.contains(&COAPS_PORT),
            _ => false,
        }
    }

    /// The random of a ClientHello that starts this datagram.
    fn hello_random(payload: &[u8]) -> Option<&[u8]> {
        let starts_hello = matches!(payload, [content::HANDSHAKE, _, _, 0, 0, ..])
            && matches!(payload.get(13..22)?, [kind::CLIENT_HELLO, .., 0, 0, 0]);
        payload.get(27..59).filter(|_| starts_hello)
    }

    fn starts_over(&self, payload: &[u8]) -> bool {
        Self::hello_random(payload).is_some_and(|random| {
            self.session.offer.as_ref().is_some_and(|offer| offer.random != random)
        })
    }

    pub fn is_replaced_by(&self, payload: &[u8]) -> bool {
        self.session.choice.is_some() && self.starts_over(payload)
    }

    pub(super) fn datagram(
        &mut self,
        mut rest: Datagram,
        ledger: &mut Ledger,
        shared: &mut Shared,
    ) {
        if self.starts_over(rest.payload.captured)
            && rest.payload.captured.get(17..19) == Some(&[0, 0])
        {
            self.halves = Default::default();
        }
        let whole = rest.payload;
        while let Some((header_len, len)) = self.frame(rest) {
            let record = Datagram { payload: rest.payload.limit(header_len + len), ..rest };
            let len = record.payload.len;
            self.halves[rest.dir].maybe_alert = None;
            let (phase, security) = match self.record(record, header_len, ledger, shared) {
                Reading::Fresh(phase, application) => (phase, len.saturating_sub(application)),
                Reading::Repeated => {
                    ledger.retransmitted(len as u64);
                    (Phase::Handshake, 0)
                }
            };
            ledger.label(rest.dir, rest.start, phase);
            ledger.security(security as u64);
            self.is_closed |= phase == Phase::Close;
            rest = rest.after(len);
        }
        // Records that a snap length hid go with the one before.
        if rest.payload.len > 0 && !whole.is_whole() {
            (self.phases_inferred, self.layers_inferred) = (true, true);
            if ledger.phase_at(rest.dir, rest.start) == Phase::Handshake {
                ledger.security(rest.payload.len as u64);
            }
        }
        self.session.report_end(ledger);
    }

    /// The length of the connection id in records of this direction, which the receiver chose.
    fn id_len(&self, dir: Dir) -> Option<usize> {
        let receiver =
            if self.session.client? == dir { &self.session.choice } else { &self.session.offer };
        receiver.as_ref()?.connection_id
    }

    /// The lengths of the next record's header and body.
    fn frame(&self, rest: Datagram) -> Option<(usize, usize)> {
        let first = *rest.payload.captured.first()?;
        let length_before =
            |end: usize| Some((end, rest.payload.skip(end - 2)?.cursor().u16()?.into()));
        let whole_rest =
            |header_len: usize| Some((header_len, rest.payload.len.checked_sub(header_len)?));
        match (first, self.id_len(rest.dir)) {
            (content::CONNECTION_ID, Some(id_len)) => length_before(HEADER_LEN + id_len),
            (content::CONNECTION_ID, None) => whole_rest(HEADER_LEN),
            (content::CHANGE_CIPHER_SPEC..=content::ACK, _) => length_before(HEADER_LEN),
            (0x20..=0x3f, id_len) => {
                let has_id = first & 0x10 != 0;
                let number_end = 1
                    + if has_id { id_len.unwrap_or(0) } else { 0 }
                    + if first & 0x08 == 0 { 1 } else { 2 };
                if first & 0x04 == 0 || (has_id && id_len.is_none()) {
                    whole_rest(number_end)
                } else {
                    length_before(number_end + 2)
                }
            }
            _ => None,
        }
    }

    fn record(
        &mut self,
        record: Datagram,
        header_len: usize,
        ledger: &mut Ledger,
        shared: &mut Shared,
    ) -> Reading {
        let body = record.payload.skip(header_len).unwrap_or_default();
        match *record.payload.captured {
            [first @ 0x20..=0x3f, ..] => match self
                .open(record, header_len, ledger, shared)
                .and_then(|len| inner_plaintext(&shared.scratch[..len]))
            {
                Some((content, body)) => {
                    self.plaintext(record, content, View::whole(body), &mut shared.certificates)
                }
                None => self.sealed_13(record, first & 3, body.len),
            },
            [content, _, _, 0, 0, ..] => {
                self.plaintext(record, content, body, &mut shared.certificates)
            }
            [content, ..] => self.protected_12(record, content, body, ledger, shared),
            [] => Reading::Fresh(Phase::Data, 0),
        }
    }

    fn plaintext(
        &mut self,
        record: Datagram,
        content: u8,
        body: View,
        certificates: &mut CertificateCache,
    ) -> Reading {
        let (dir, session) = (record.dir, &mut self.session);
        let is_finished = session.finished[dir].is_some();
        let phase = match content {
            content::APPLICATION_DATA => {
                self.halves[dir].sent_data = true;
                return Reading::Fresh(Phase::Data, body.len);
            }
            content::ALERT => {
                session.alert(body.captured);
                Phase::Close
            }
            content::HEARTBEAT => Phase::Idle,
            content::HANDSHAKE => {
                if !self.halves[dir].fragments.feed(body, |kind, body| {
                    session.message(dir, kind, body, record.time, certificates)
                }) {
                    return Reading::Repeated;
                }
                if is_finished { Phase::Data } else { Phase::Handshake }
            }
            // An ACK goes with the records that it lists, whose epoch comes first.
            content::ACK if body.captured.get(9).is_some_and(|epoch| *epoch >= 3) => Phase::Data,
            content::CHANGE_CIPHER_SPEC if is_finished => return Reading::Repeated,
            _ => Phase::Handshake,
        };
        Reading::Fresh(phase, 0)
    }

    fn protected_12(
        &mut self,
        record: Datagram,
        content: u8,
        body: View,
        ledger: &mut Ledger,
        shared: &mut Shared,
    ) -> Reading {
        let (dir, session) = (record.dir, &mut self.session);
        let half = &mut self.halves[dir];
        if half.legacy.is_none() {
            half.legacy = session
                .side(dir)
                .and_then(|side| Legacy::new(session, side, &shared.keys.tls, &mut ledger.doubts));
        }
        let (mut len, mut is_exact) = match &mut half.legacy {
            Some(legacy) => legacy.plaintext_len(body, &mut shared.scratch, &mut ledger.doubts),
            None => (body.len.saturating_sub(USUAL_OVERHEAD), false),
        };
        let awaits_finished =
            session.choice.is_some() && session.finished[dir].is_none() && !half.sent_data;
        let is_repeat = !half.sent_data && half.finished_record == Some(body.len);
        let mut content = content;
        if content == content::CONNECTION_ID {
            // The real type is encrypted with the content, and may be padded.
            (len, is_exact, self.phases_inferred) = (len.saturating_sub(1), false, true);
            content = if awaits_finished || is_repeat {
                content::HANDSHAKE
            } else {
                content::APPLICATION_DATA
            };
            half.maybe_alert = (len == ALERT_LEN)
                .then_some((record.start, record.start + record.payload.len as i64));
        }
        match content {
            content::APPLICATION_DATA => {
                half.sent_data = true;
                self.layers_inferred |= !is_exact;
                Reading::Fresh(Phase::Data, len)
            }
            content::ALERT => Reading::Fresh(Phase::Close, 0),
            content::HEARTBEAT => Reading::Fresh(Phase::Idle, 0),
            _ if awaits_finished => {
                half.finished_record = Some(body.len);
                session.sealed_message(
                    dir,
                    kind::FINISHED,
                    Some(session.finished_len()),
                    record.time,
                );
                Reading::Fresh(Phase::Handshake, 0)
            }
            _ if half.finished_record == Some(body.len) => Reading::Repeated,
            _ => Reading::Fresh(Phase::Data, 0),
        }
    }

    /// Without keys the epoch tells the phase: 1 is early data, 2 the handshake, and 3 data.
    fn sealed_13(&mut self, record: Datagram, epoch: u8, len: usize) -> Reading {
        (self.phases_inferred, self.layers_inferred) = (true, true);
        let (dir, session) = (record.dir, &mut self.session);
        let half = &mut self.halves[dir];
        let content = len.saturating_sub(1 + session.suite.map_or(16, Suite::tag_len));
        // An ACK lists records in 16 bytes each, behind a 2-byte length.
        let is_ack_sized = content % 16 == 2 && content < 200;
        let acks_finished = content == 18 && !half.sent_data && session.client == Some(1 - dir);
        if (epoch != 2 || half.sent_data) && !acks_finished {
            half.sent_data |= epoch != 1;
            half.maybe_alert = (content == ALERT_LEN)
                .then_some((record.start, record.start + record.payload.len as i64));
            return Reading::Fresh(Phase::Data, content);
        }
        if session.finished[dir].is_none() && !is_ack_sized && half.flight.len() < 256 {
            half.flight.push((content, record.time));
            if content == session.finished_len() {
                end_flight(session, dir, &half.flight);
            }
        }
        Reading::Fresh(Phase::Handshake, 0)
    }

    /// Opens a DTLS 1.3 record, whose number is masked like a QUIC packet's.
    fn open(
        &mut self,
        record: Datagram,
        header_len: usize,
        ledger: &mut Ledger,
        shared: &mut Shared,
    ) -> Option<usize> {
        let half = &mut self.halves[record.dir];
        if shared.keys.tls.is_empty() || half.failures >= MAX_FAILURES || !record.payload.is_whole()
        {
            return None;
        }
        let (header, sealed) = record.payload.captured.split_at_checked(header_len)?;
        let epoch = usize::from(header[0] & 3);
        let mut attempt = |key: &mut TrafficKey, expected: u64| {
            let mask = key.mask.as_mut()?.mask(sealed.first_chunk()?)?;
            let mut header = header.to_vec();
            let (width, end) = (
                if header[0] & 0x08 == 0 { 1 } else { 2 },
                header_len - if header[0] & 0x04 == 0 { 0 } else { 2 },
            );
            let field = header.get_mut(end.checked_sub(width)?..end)?;
            field.iter_mut().zip(mask).for_each(|(byte, mask)| *byte ^= mask);
            let number = expand_number(field, expected);
            Some((key.open(number, &header, sealed, &mut shared.scratch)?, number + 1))
        };
        if let Some((key, next)) = &mut half.keys[epoch]
            && let Some((len, after)) = attempt(key, *next)
        {
            *next = after.max(*next);
            return Some(len);
        }
        let stage = [Stage::Application, Stage::Early, Stage::Handshake, Stage::Application][epoch];
        let secret = shared.keys.tls.traffic(
            &self.session.offer.as_ref()?.random,
            self.session.side(record.dir)?,
            stage,
        );
        let updated = half.keys[(epoch + 3) % 4].as_ref().and_then(|(key, _)| key.next());
        let fresh = secret
            .into_iter()
            .flat_map(|secret| TrafficKey::candidates(self.session.suite, secret, &Labels::DTLS));
        for mut key in fresh.chain(updated) {
            if let Some((len, next)) = attempt(&mut key, 0) {
                half.keys[epoch] = Some((key, next));
                return Some(len);
            }
        }
        half.failures += 1;
        ledger.doubts.raise(if secret.is_some() { Doubt::KeysWrong } else { Doubt::KeysMissing });
        None
    }

    pub fn finish(mut self, ledger: &mut Ledger, found: &mut Findings) -> Option<Dir> {
        for (dir, half) in self.halves.iter().enumerate() {
            if self.session.finished[dir].is_none() && self.halves.iter().any(|half| half.sent_data)
            {
                end_flight(&mut self.session, dir, &half.flight);
            }
            if let Some((start, end)) = half.maybe_alert {
                ledger.relabel(dir, start, end, Phase::Close);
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
        let client = self.session.client;
        if client.is_none() {
            ledger.doubts.raise(Doubt::JoinedMidStream);
        }
        self.session.describe(found);
        client
    }
}

/// Records match messages only in a flight too short to have needed fragments.
fn end_flight(session: &mut Session, dir: Dir, flight: &[(usize, Nanos)]) {
    session.sealed_flight(dir, flight, flight.len() <= 4);
}
