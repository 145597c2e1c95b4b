//! Gives each TLS record its phase, and splits it into security and application bytes.

use wiretoll_capture::{Nanos, View};

use super::sealed::Sealed;
use super::{
    Labels, Legacy, MessageReader, Session, Stage, TrafficKey, content, inner_plaintext, kind,
};
use crate::findings::Findings;
use crate::flow::Shared;
use crate::ledger::Ledger;
use crate::{Dir, Doubt, KeyLog, Phase, Side};

/// What a record adds under an unknown suite: the least of the common ones, a tag and a type.
const USUAL_OVERHEAD: usize = 17;
/// No handshake is taken to go on, unreadable, past this offset.
const LONGEST_HANDSHAKE: i64 = 64 << 10;
/// How many record numbers are tried after bytes were lost, and how many failures end the trying.
const SEARCHED_NUMBERS: u64 = 64;
const MAX_FAILURES: u8 = 32;
/// A NextProtocol message is padded to this length.
const NEXT_PROTOCOL_LEN: usize = 36;

pub(super) struct Record<'a> {
    pub dir: Dir,
    pub header: [u8; 5],
    pub start: i64,
    pub body: View<'a>,
    /// How much of the body is in the capture's counts.
    pub seen: usize,
    pub time: Nanos,
}

impl Record<'_> {
    /// Enters the record, of which `application` bytes are the application's.
    pub fn enter(&self, phase: Phase, application: usize, ledger: &mut Ledger) {
        ledger.label(self.dir, self.start, phase);
        let overhead = 5 + self.seen - application.min(self.seen);
        ledger.security(overhead as u64);
        if application > 0 && phase == Phase::Data {
            ledger.application_record(self.dir, self.time, application, overhead);
        }
    }
}

#[derive(Default)]
struct Half {
    messages: MessageReader,
    /// A ChangeCipherSpec of version 1.2 or below was sent.
    encrypts: bool,
    sent_data: bool,
    sent_next_protocol: bool,
    legacy: Option<Legacy>,
    key: Option<(Stage, TrafficKey)>,
    number: u64,
    after_gap: bool,
    failures: u8,
}

#[derive(Default)]
pub(super) struct Records {
    session: Session,
    halves: [Half; 2],
    sealed: Sealed,
    phases_inferred: bool,
    layers_inferred: bool,
}

impl Records {
    pub fn needs_body(&self, dir: Dir, content: u8, keys: &KeyLog) -> bool {
        let half = &self.halves[dir];
        let may_open = !keys.is_empty()
            && half.failures < MAX_FAILURES
            && (self.session.is_13() || self.session.may_become_13());
        content != content::APPLICATION_DATA
            || may_open
            || half.legacy.as_ref().is_some_and(Legacy::needs_body)
    }

    pub fn record(&mut self, record: &Record, ledger: &mut Ledger, shared: &mut Shared) {
        let (dir, content) = (record.dir, record.header[0]);
        let is_13 = self.session.is_13() || self.session.may_become_13();
        let (phase, application) = match content {
            content::APPLICATION_DATA if is_13 => return self.protected_13(record, ledger, shared),
            content::CHANGE_CIPHER_SPEC => {
                if !is_13 && !self.halves[dir].encrypts {
                    self.start_encrypting(dir, ledger, shared);
                }
                (self.unfinished_phase(dir), 0)
            }
            _ if self.halves[dir].encrypts || content == content::APPLICATION_DATA => {
                self.protected_12(record, ledger, shared)
            }
            0x80.. => {
                self.session.ssl2_client_hello(dir, record.body, record.time);
                (Phase::Handshake, 0)
            }
            _ => self.plaintext(dir, content, record.body, record.time, &mut shared.certificates),
        };
        record.enter(phase, application, ledger);
        self.session.report_end(ledger);
    }

    /// Handshake records that follow a side's Finished are renegotiation or tickets: `data`.
    fn unfinished_phase(&self, dir: Dir) -> Phase {
        let joined_late = self.session.client.is_none() && self.halves[1 - dir].sent_data;
        if self.session.finished[dir].is_some() || self.halves[dir].sent_data || joined_late {
            Phase::Data
        } else {
            Phase::Handshake
        }
    }

    fn plaintext(
        &mut self,
        dir: Dir,
        content: u8,
        body: View,
        time: Nanos,
        certificates: &mut super::CertificateCache,
    ) -> (Phase, usize) {
        match content {
            content::APPLICATION_DATA => (Phase::Data, body.len),
            content::ALERT => {
                self.session.alert(body.captured);
                (Phase::Close, 0)
            }
            content::HEARTBEAT => (Phase::Idle, 0),
            _ => {
                let phase = self.unfinished_phase(dir);
                let (session, Half { messages, key, number, .. }) =
                    (&mut self.session, &mut self.halves[dir]);
                let is_framed = messages.feed(body, |kind, body| {
                    session.message(dir, kind, body, time, certificates);
                    if kind == kind::KEY_UPDATE
                        && let Some((stage, old)) = key
                    {
                        (*key, *number) = (old.next().map(|next| (*stage, next)), 0);
                    }
                });
                self.session.is_inferred |= !is_framed && phase == Phase::Handshake;
                (phase, 0)
            }
        }
    }

    fn start_encrypting(&mut self, dir: Dir, ledger: &mut Ledger, shared: &Shared) {
        let legacy = self.session.side(dir).and_then(|side| {
            Legacy::new(&self.session, side, &shared.keys.tls, &mut ledger.doubts)
        });
        (self.halves[dir].encrypts, self.halves[dir].legacy) = (true, legacy);
    }

    fn protected_12(
        &mut self,
        record: &Record,
        ledger: &mut Ledger,
        shared: &mut Shared,
    ) -> (Phase, usize) {
        let dir = record.dir;
        if !self.halves[dir].encrypts {
            // The ChangeCipherSpec was missed, and with it the end of the handshake.
            self.phases_inferred |= self.session.client.is_some();
            self.start_encrypting(dir, ledger, shared);
        }
        let phase = self.unfinished_phase(dir);
        let half = &mut self.halves[dir];
        let (len, is_exact) = match &mut half.legacy {
            Some(legacy) => {
                legacy.plaintext_len(record.body, &mut shared.scratch, &mut ledger.doubts)
            }
            None => (record.body.len.saturating_sub(USUAL_OVERHEAD), false),
        };
        match record.header[0] {
            content::APPLICATION_DATA => {
                half.sent_data = true;
                self.layers_inferred |= !is_exact;
                (
                    Phase::Data,
                    len.min(
                        record
                            .seen
                            .saturating_sub(half.legacy.as_ref().map_or(0, |legacy| legacy.prefix)),
                    ),
                )
            }
            content::ALERT => (Phase::Close, 0),
            content::HEARTBEAT => (Phase::Idle, 0),
            _ if phase == Phase::Handshake => {
                self.sealed_finished(record);
                (phase, 0)
            }
            _ => {
                // A renegotiation changes the keys, and the key log does not say to what.
                if half.legacy.as_ref().is_some_and(Legacy::needs_body) {
                    half.legacy = self.session.side(dir).and_then(|side| {
                        Legacy::new(&self.session, side, &KeyLog::default(), &mut ledger.doubts)
                    });
                }
                (phase, 0)
            }
        }
    }

    /// The first encrypted handshake record is the Finished, unless NPN puts its message first.
    fn sealed_finished(&mut self, record: &Record) {
        let (dir, finished_len) = (record.dir, self.session.finished_len());
        let half = &mut self.halves[dir];
        let uses_npn = self.session.choice.as_ref().is_some_and(|choice| choice.next_protocol);
        let room = half.legacy.as_ref().map_or(0, |legacy| legacy.most_plaintext(record.body.len));
        if uses_npn
            && self.session.side(dir) == Some(Side::Client)
            && !half.sent_next_protocol
            && room >= NEXT_PROTOCOL_LEN
        {
            half.sent_next_protocol = true;
            self.session.sealed_message(
                dir,
                kind::NEXT_PROTOCOL,
                Some(NEXT_PROTOCOL_LEN),
                record.time,
            );
            if room < NEXT_PROTOCOL_LEN + finished_len {
                return;
            }
        }
        self.session.sealed_message(dir, kind::FINISHED, Some(finished_len), record.time);
    }

    fn protected_13(&mut self, record: &Record, ledger: &mut Ledger, shared: &mut Shared) {
        let opened = self.open(record, ledger, shared);
        match opened.and_then(|len| inner_plaintext(&shared.scratch[..len])) {
            Some((content, body)) => {
                let (phase, application) = self.plaintext(
                    record.dir,
                    content,
                    View::whole(body),
                    record.time,
                    &mut shared.certificates,
                );
                self.session.described.early_data |=
                    matches!(self.halves[record.dir].key, Some((Stage::Early, _)))
                        && application > 0;
                self.sealed.was_opened(record.dir);
                record.enter(phase, application, ledger);
            }
            None => {
                (self.phases_inferred, self.layers_inferred) = (true, true);
                self.sealed.record(record, &mut self.session, ledger);
            }
        }
        self.session.report_end(ledger);
    }

    /// Tries the key in use, then those of the later stages.
    fn open(&mut self, record: &Record, ledger: &mut Ledger, shared: &mut Shared) -> Option<usize> {
        let half = &mut self.halves[record.dir];
        let number = half.number;
        half.number += 1;
        if shared.keys.tls.is_empty() || half.failures >= MAX_FAILURES || !record.body.is_whole() {
            return None;
        }
        let tried = if std::mem::take(&mut half.after_gap) { SEARCHED_NUMBERS } else { 1 };
        let mut search = |key: &mut TrafficKey, first: u64| {
            (first..first + tried).find_map(|number| {
                Some((
                    number,
                    key.open(number, &record.header, record.body.captured, &mut shared.scratch)?,
                ))
            })
        };
        let mut found = half.key.as_mut().and_then(|(_, key)| search(key, number));
        let (random, side) = (&self.session.offer.as_ref()?.random, self.session.side(record.dir)?);
        let mut has_secret = half.key.is_some();
        for stage in [Stage::Early, Stage::Handshake, Stage::Application] {
            if found.is_some() || half.key.as_ref().is_some_and(|key| key.0 >= stage) {
                continue;
            }
            let Some(secret) = shared.keys.tls.traffic(random, side, stage) else { continue };
            has_secret = true;
            for mut key in TrafficKey::candidates(self.session.suite, secret, &Labels::TLS) {
                if let Some(opened) = search(&mut key, 0) {
                    (found, half.key) = (Some(opened), Some((stage, key)));
                    break;
                }
            }
        }
        let Some((number, len)) = found else {
            // Early data needs a secret that many libraries do not log.
            if self.session.choice.is_some() {
                half.failures = if has_secret { half.failures + 1 } else { MAX_FAILURES };
                ledger.doubts.raise(if has_secret { Doubt::KeysWrong } else { Doubt::KeysMissing });
            }
            return None;
        };
        (half.number, half.failures) = (number + 1, 0);
        Some(len)
    }

    /// Bytes between records, whose header the capture lacks.
    pub fn unframed(&mut self, dir: Dir, start: i64, count: usize, ledger: &mut Ledger) {
        let half = &mut self.halves[dir];
        (half.after_gap, half.messages) = (true, MessageReader::default());
        self.layers_inferred = true;
        let in_handshake = self.session.client.is_some()
            && start < LONGEST_HANDSHAKE
            && self.unfinished_phase(dir) == Phase::Handshake;
        if in_handshake {
            (
                self.phases_inferred,
                self.session.is_inferred,
                self.session.described.signatures_hidden,
            ) = (true, true, true);
            ledger.security(count as u64);
        }
        ledger.label(dir, start, if in_handshake { Phase::Handshake } else { Phase::Data });
    }

    /// Returns the direction of the ClientHello.
    pub fn finish(&mut self, ledger: &mut Ledger, found: &mut Findings) -> Option<Dir> {
        self.sealed.finish(&mut self.session, ledger);
        self.session.report_end(ledger);
        // Joined late, nothing tells a TLS 1.3 alert or ticket from data.
        if self.phases_inferred
            || self.session.choice.is_none() && self.halves.iter().any(|half| half.sent_data)
        {
            found.inferred(&["phases"]);
        }
        if self.layers_inferred || ledger.doubts.has(Doubt::LostSegments) {
            found.inferred(&["layers.security", "layers.application"]);
        }
        let client = self.session.client;
        self.session.describe(found);
        client
    }
}
