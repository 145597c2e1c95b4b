//! Gives each TLS record its phase, and splits it into security and application bytes.

use wiretoll_capture::{Nanos, View};

use super::certificate::CertificateCache;
use super::legacy::{Legacy, Plaintext};
use super::messages::MessageReader;
use super::opener::Opener;
use super::pings::SizedPings;
use super::record::{Reading, Record};
use super::sealed::Sealed;
use super::session::Session;
use super::traffic_key::inner_plaintext;
use super::unsealer::Unsealer;
use super::{content, kind};
use crate::findings::Findings;
use crate::keys::Stage;
use crate::ledger::Ledger;
use crate::protocols::dialogue::Dialogue;
use crate::shared::Shared;
use crate::{Application, Dir, Doubt, KeyLog, Phase, Protocol, Side};

/// What a record adds under an unknown suite: the least of the common ones, a tag and a type.
const USUAL_OVERHEAD: usize = 17;
/// No handshake is taken to go on, unreadable, past this offset.
const LONGEST_HANDSHAKE: i64 = 64 << 10;
/// A NextProtocol message is padded to this length.
const NEXT_PROTOCOL_LEN: usize = 36;
const MQTT_PORT: u16 = 8883;
/// SMTP, NNTP, FTP, IMAP and POP3 over TLS.
const GREETING_PORTS: [u16; 5] = [465, 563, 990, 993, 995];

/// What is known of a stream before its first record.
#[derive(Clone, Copy)]
pub(super) struct Service {
    pub ports: [u16; 2],
    /// Something was said in the clear first, as before STARTTLS.
    pub has_prelude: bool,
}

#[derive(Default)]
struct Half {
    messages: MessageReader,
    /// A ChangeCipherSpec of version 1.2 or below was sent.
    encrypts: bool,
    sent_data: bool,
    sent_next_protocol: bool,
    legacy: Option<Legacy>,
    unsealer: Option<Unsealer>,
    opener: Opener,
}

pub(super) struct Records {
    service: Service,
    session: Session,
    halves: [Half; 2],
    sealed: Sealed,
    /// Made for the first data that is decrypted.
    dialogue: Option<Box<Dialogue>>,
    pings: SizedPings,
    phases_inferred: bool,
    layers_inferred: bool,
}

impl Records {
    pub fn new(service: Service) -> Self {
        Self {
            service,
            session: Session::default(),
            halves: Default::default(),
            sealed: Sealed::default(),
            dialogue: None,
            pings: SizedPings::default(),
            phases_inferred: false,
            layers_inferred: false,
        }
    }

    pub fn needs_body(&self, dir: Dir, content: u8, keys: &KeyLog) -> bool {
        let half = &self.halves[dir];
        let may_open = !keys.is_empty() && !half.opener.has_given_up() && self.is_13();
        content != content::APPLICATION_DATA
            || may_open
            || half.legacy.as_ref().is_some_and(Legacy::needs_body)
            || (half.unsealer.is_some() && self.wants_content())
    }

    #[inline]
    fn wants_content(&self) -> bool {
        self.dialogue.as_ref().is_none_or(|dialogue| dialogue.wants_content())
    }

    /// Early data comes before the server has chosen a version.
    #[inline]
    fn is_13(&self) -> bool {
        self.session.is_13() || self.session.may_become_13()
    }

    pub fn record(&mut self, record: &Record, ledger: &mut Ledger, shared: &mut Shared) {
        let dir = record.dir;
        let content = record.content_type();
        let reading = match content {
            content::APPLICATION_DATA if self.is_13() => {
                return self.protected_13(record, ledger, shared);
            }
            content::APPLICATION_DATA => return self.data_12(record, ledger, shared),
            content::CHANGE_CIPHER_SPEC => {
                if !self.is_13() && !self.halves[dir].encrypts {
                    self.start_encrypting(dir, ledger, shared);
                }
                Reading::overhead(self.unfinished_phase(dir))
            }
            _ if self.halves[dir].encrypts => {
                if let Some(unsealer) = &mut self.halves[dir].unsealer {
                    unsealer.skip(record);
                }
                self.protected_12(record, ledger, shared)
            }
            content::SSL_2.. => {
                self.session.ssl2_client_hello(dir, record.body, record.time);
                Reading::overhead(Phase::Handshake)
            }
            _ => self.plaintext(record, content, record.body, &mut shared.certificates),
        };
        record.enter(reading, ledger);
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

    /// Reads a record's own content, or what opening it has shown.
    fn plaintext(
        &mut self,
        record: &Record,
        content: u8,
        body: View,
        certificates: &mut CertificateCache,
    ) -> Reading {
        match content {
            content::APPLICATION_DATA => Reading::data(body.len),
            content::ALERT => {
                self.session.alert(body.captured);
                Reading::overhead(Phase::Close)
            }
            content::HEARTBEAT => Reading::overhead(Phase::Idle),
            _ => {
                let phase = self.unfinished_phase(record.dir);
                let half = &mut self.halves[record.dir];
                let is_framed = half.messages.feed(body, |kind, body| {
                    self.session.message(record.dir, kind, body, record.time, certificates);
                    if kind == kind::KEY_UPDATE {
                        half.opener.update();
                    }
                });
                self.session.is_inferred |= !is_framed && phase == Phase::Handshake;
                Reading::overhead(phase)
            }
        }
    }

    fn start_encrypting(&mut self, dir: Dir, ledger: &mut Ledger, shared: &Shared) {
        let half = &mut self.halves[dir];
        half.encrypts = true;
        half.legacy = Legacy::new(&self.session, dir, &shared.keys.tls, &mut ledger.doubts);
        if let Some(legacy) = &half.legacy {
            half.unsealer = Unsealer::new(&self.session, dir, &shared.keys.tls, legacy.mac);
        }
    }

    fn data_12(&mut self, record: &Record, ledger: &mut Ledger, shared: &mut Shared) {
        let reading = self.protected_12(record, ledger, shared);
        record.enter(reading, ledger);
        self.session.report_end(ledger);
        if !self.wants_content() {
            return;
        }
        let len = reading.application;
        let half = &mut self.halves[record.dir];
        let is_open =
            half.unsealer.as_mut().is_some_and(|it| it.open(record, len, &mut shared.scratch));
        // CBC's padding is what shows that its key is right.
        let is_exact = half.legacy.as_ref().is_some_and(Legacy::knows_sizes);
        if is_open && is_exact {
            self.read_data(record, &shared.scratch[..len], ledger);
        } else {
            self.unread_data(record, if is_exact { Some(len) } else { None }, ledger);
        }
    }

    /// Follows the entry of a record of data that was decrypted.
    fn read_data(&mut self, record: &Record, content: &[u8], ledger: &mut Ledger) {
        let ports = self.service.ports;
        let dialogue = self.dialogue.get_or_insert_with(|| Box::new(Dialogue::new(ports, true)));
        if !content.is_empty() && dialogue.feed(record.dir, View::whole(content)) {
            ledger.label(record.dir, record.start, Phase::Idle);
        }
    }

    /// The same for one that was not. `len` is its content's length, if that is known.
    #[inline]
    fn unread_data(&mut self, record: &Record, len: Option<usize>, ledger: &mut Ledger) {
        if let Some(dialogue) = &mut self.dialogue {
            return dialogue.lose(record.dir);
        }
        let is_mqtt = match &self.session.alpn {
            Some(name) => name.contains("mqtt"),
            None => self.service.ports.contains(&MQTT_PORT),
        };
        if is_mqtt
            && let Some(len) = len
            && let Some(side) = self.session.side(record.dir)
        {
            self.pings.record(record, side, len, ledger);
        }
    }

    fn protected_12(
        &mut self,
        record: &Record,
        ledger: &mut Ledger,
        shared: &mut Shared,
    ) -> Reading {
        let dir = record.dir;
        if !self.halves[dir].encrypts {
            // The ChangeCipherSpec was missed, and with it the end of the handshake.
            self.phases_inferred |= self.session.client.is_some();
            self.start_encrypting(dir, ledger, shared);
        }
        let phase = self.unfinished_phase(dir);
        let half = &mut self.halves[dir];
        let plaintext = match &mut half.legacy {
            Some(legacy) => legacy.plaintext(record.body, &mut shared.scratch, &mut ledger.doubts),
            None => Plaintext::estimated(record.body.len.saturating_sub(USUAL_OVERHEAD)),
        };
        match record.content_type() {
            content::APPLICATION_DATA => {
                half.sent_data = true;
                self.layers_inferred |= !plaintext.is_exact;
                let prefix = half.legacy.as_ref().map_or(0, |legacy| legacy.prefix);
                Reading::data(plaintext.len.min(record.seen.saturating_sub(prefix)))
            }
            content::ALERT => Reading::overhead(Phase::Close),
            content::HEARTBEAT => Reading::overhead(Phase::Idle),
            _ if phase == Phase::Handshake => {
                self.sealed_finished(record);
                Reading::overhead(phase)
            }
            _ => {
                // A renegotiation changes the keys, and the key log does not say to what.
                half.unsealer = None;
                if half.legacy.as_ref().is_some_and(Legacy::needs_body) {
                    let no_keys = KeyLog::default();
                    half.legacy = Legacy::new(&self.session, dir, &no_keys, &mut ledger.doubts);
                }
                Reading::overhead(phase)
            }
        }
    }

    /// The first encrypted handshake record is the Finished, unless NPN puts its message first.
    fn sealed_finished(&mut self, record: &Record) {
        let dir = record.dir;
        let finished_len = self.session.finished_len();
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
        let opener = &mut self.halves[record.dir].opener;
        let opened = opener.open(record, &self.session, &mut ledger.doubts, shared);
        if let Some(len) = opened
            && let Some((content, body)) = inner_plaintext(&shared.scratch[..len])
        {
            let is_early = opener.stage() == Some(Stage::Early);
            let reading =
                self.plaintext(record, content, View::whole(body), &mut shared.certificates);
            self.session.described.early_data |= is_early && reading.application > 0;
            self.sealed.was_opened(record.dir);
            record.enter(reading, ledger);
            if content == content::APPLICATION_DATA {
                self.read_data(record, body, ledger);
            }
        } else {
            self.phases_inferred = true;
            self.layers_inferred = true;
            let is_data = self.session.finished[record.dir].is_some();
            if !is_data {
                self.sealed.tickets.expects_lone = self.expects_lone_ticket();
            }
            self.sealed.record(record, &mut self.session, ledger);
            if is_data {
                let len = self.session.unpadded_content(record.body.len);
                self.unread_data(record, Some(len), ledger);
            }
        }
        self.session.report_end(ledger);
    }

    fn expects_lone_ticket(&self) -> bool {
        let Service { ports, has_prelude } = self.service;
        let may_greet = has_prelude || ports.iter().any(|port| GREETING_PORTS.contains(port));
        !may_greet && self.session.offer.as_ref().is_some_and(|offer| offer.takes_tickets)
    }

    /// Bytes between records, whose header the capture lacks.
    pub fn unframed(&mut self, dir: Dir, start: i64, count: usize, ledger: &mut Ledger) {
        let half = &mut self.halves[dir];
        half.opener.missed_records();
        if let Some(unsealer) = &mut half.unsealer {
            unsealer.missed_records();
        }
        if let Some(dialogue) = &mut self.dialogue {
            dialogue.lose(dir);
        }
        half.messages = MessageReader::default();
        self.layers_inferred = true;
        let in_handshake = self.session.client.is_some()
            && start < LONGEST_HANDSHAKE
            && self.unfinished_phase(dir) == Phase::Handshake;
        if in_handshake {
            self.phases_inferred = true;
            self.session.is_inferred = true;
            self.session.described.signatures_hidden = true;
            ledger.security(count as u64);
        }
        ledger.label(dir, start, if in_handshake { Phase::Handshake } else { Phase::Data });
    }

    /// Returns the direction of the ClientHello. `closed` is when the transport began to close.
    pub fn finish(
        &mut self,
        closed: Option<Nanos>,
        ledger: &mut Ledger,
        found: &mut Findings,
    ) -> Option<Dir> {
        self.pings.finish(ledger);
        self.phases_inferred |= self.pings.answered > 0;
        let ends_in_ping = self.pings.among_last(self.sealed.last_starts(), closed, ledger);
        self.sealed.finish(ends_in_ping, &mut self.session, ledger);
        self.session.report_end(ledger);
        // Joined late, nothing tells a TLS 1.3 alert or ticket from data.
        let joined_late =
            self.session.choice.is_none() && self.halves.iter().any(|half| half.sent_data);
        if self.phases_inferred || joined_late {
            found.inferred(&["phases"]);
        }
        if self.layers_inferred || ledger.doubts.has(Doubt::LostSegments) {
            found.inferred(&["layers.security", "layers.application"]);
        }
        self.session.describe(found);
        if found.protocol.is_none()
            && let Some(protocol) = self.dialogue.as_ref().and_then(|it| it.protocol())
        {
            found.protocol = Some(match protocol {
                // Inside TLS, HTTP/2 has the name that ALPN gives it.
                Protocol::H2c => Application::Other("h2".into()),
                _ => Application::Known(protocol),
            });
        }
        self.session.client
    }
}
