//! One handshake, message by message: what was negotiated, and who finished when.

use std::borrow::Cow;

use wiretoll_capture::{Nanos, View};

use super::hello::{self, Hello};
use super::work::Tally;
use super::{CertificateCache, kind};
use crate::findings::Findings;
use crate::ledger::Ledger;
use crate::{
    Application, CipherSuite, Dir, Exchange, Handshake, KeyGroup, Message, PerSide,
    ProtocolVersion, Security, Side, Suite,
};

const MAX_MESSAGES: usize = 64;
const USUAL_MESSAGES: usize = 10;
/// More than an empty Certificate, an EndOfEarlyData and a client's settings take together.
const SMALLEST_CLIENT_AUTHENTICATION: usize = 150;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Flavour {
    #[default]
    Tls,
    Dtls,
    Quic,
}

#[derive(Default)]
pub(crate) struct Session {
    pub flavour: Flavour,
    /// The direction of the ClientHello.
    pub client: Option<Dir>,
    pub offer: Option<Hello>,
    pub choice: Option<Hello>,
    /// A HelloRetryRequest, which names the version and the suite before the ServerHello does.
    retry: Option<Hello>,
    pub suite: Option<&'static Suite>,
    /// When each direction's handshake ended.
    pub finished: [Option<Nanos>; 2],
    /// Some messages are listed from the sizes of encrypted records.
    pub is_inferred: bool,
    pub described: Handshake,
    tally: Tally,
    is_full: bool,
    mutual: bool,
    alpn: Option<String>,
    /// A bit for each message type that a side has sent.
    sent: PerSide<u32>,
}

impl Session {
    pub fn new(flavour: Flavour) -> Self {
        Self { flavour, ..Self::default() }
    }

    #[inline]
    pub fn side(&self, dir: Dir) -> Option<Side> {
        self.client.map(|client| if client == dir { Side::Client } else { Side::Server })
    }

    #[inline]
    pub fn is_13(&self) -> bool {
        let by_suite = self.suite.is_some_and(|suite| suite.exchange == Exchange::Tls13);
        by_suite || self.choice.as_ref().is_some_and(Hello::is_13)
    }

    /// The client offered TLS 1.3 and the server has yet to choose.
    pub fn may_become_13(&self) -> bool {
        self.choice.is_none() && self.offer.as_ref().is_some_and(Hello::is_13)
    }

    pub fn psk_accepted(&self) -> bool {
        self.choice.as_ref().is_some_and(|choice| choice.psk)
    }

    pub fn header_len(&self) -> usize {
        if self.flavour == Flavour::Dtls { 12 } else { 4 }
    }

    /// The length of a Finished with its header.
    pub fn finished_len(&self) -> usize {
        let verify_data = match self.choice.as_ref().map(|choice| choice.version) {
            _ if self.is_13() => self.suite.map_or(32, |suite| suite.hash.output_len()),
            Some(0x0300) => 36,
            _ => 12,
        };
        self.header_len() + verify_data
    }

    pub fn message(
        &mut self,
        dir: Dir,
        kind: u8,
        body: View,
        time: Nanos,
        certificates: &mut CertificateCache,
    ) {
        if self.finished[dir].is_some() {
            if kind == kind::NEW_SESSION_TICKET {
                self.described.session_issued = Some(true);
            }
            return;
        }
        match kind {
            kind::CLIENT_HELLO => self.client = self.client.or(Some(dir)),
            kind::SERVER_HELLO | kind::HELLO_VERIFY_REQUEST => {
                self.client = self.client.or(Some(1 - dir))
            }
            _ => {}
        }
        let Some(side) = self.side(dir).filter(|_| self.described.messages.len() < MAX_MESSAGES)
        else {
            return;
        };
        self.list(side, kind, Some(self.header_len() + body.len), time);
        let (bytes, out) = (body.captured, &mut self.described);
        match (side, kind) {
            (Side::Client, kind::CLIENT_HELLO) => {
                self.client_hello(Hello::of_client(bytes, self.flavour == Flavour::Dtls))
            }
            (Side::Server, kind::SERVER_HELLO) => self.server_hello(Hello::of_server(bytes)),
            (Side::Server, kind::ENCRYPTED_EXTENSIONS) => self.alpn = hello::encrypted_alpn(bytes),
            (Side::Server, kind::NEW_SESSION_TICKET) => out.session_issued = Some(true),
            (Side::Server, kind::SERVER_KEY_EXCHANGE) => {
                self.tally.server_key_exchange(bytes, self.suite, out)
            }
            (Side::Client, kind::CLIENT_KEY_EXCHANGE) => {
                self.tally.client_key_exchange(body.len, self.suite, out)
            }
            (_, kind::CERTIFICATE) => {
                let (chain, is_whole) = certificates.chain(bytes, self.is_13(), side);
                self.described.signatures_hidden |= !is_whole;
                self.tally.certificates(side, chain, &mut self.described);
            }
            (_, kind::COMPRESSED_CERTIFICATE) => out.signatures_hidden = true,
            (_, kind::CERTIFICATE_VERIFY) => self.tally.certificate_verify(side, bytes, out),
            (_, kind::FINISHED) => self.finished[dir] = Some(time),
            _ => {}
        }
        self.is_full |= matches!(
            kind,
            kind::CERTIFICATE
                | kind::SERVER_KEY_EXCHANGE
                | kind::SERVER_HELLO_DONE
                | kind::CLIENT_KEY_EXCHANGE
        );
        self.mutual |= side == Side::Client
            && (kind == kind::CERTIFICATE_VERIFY || (kind == kind::CERTIFICATE && body.len > 64));
    }

    pub fn ssl2_client_hello(&mut self, dir: Dir, body: View, time: Nanos) {
        self.client = Some(dir);
        self.list(Side::Client, kind::CLIENT_HELLO, Some(3 + body.len), time);
        self.client_hello(Hello::of_ssl2_client(body.captured));
    }

    /// Lists a message of which only the type and size are known.
    pub fn sealed_message(&mut self, dir: Dir, kind: u8, bytes: Option<usize>, time: Nanos) {
        if let Some(side) = self.side(dir)
            && self.sent[side] & bit(kind) == 0
        {
            self.list(side, kind, bytes, time);
        }
        if kind == kind::FINISHED {
            self.finished[dir].get_or_insert(time);
        }
    }

    /// Names the messages of an encrypted TLS 1.3 flight from the plaintext size and time of its
    /// parts. `aligned` says that a part may be exactly one message, as a TLS record often is.
    pub fn sealed_flight(&mut self, dir: Dir, parts: &[(usize, Nanos)], aligned: bool) {
        let (Some(side), Some(&(last_len, end))) = (self.side(dir), parts.last()) else { return };
        let finished_len = self.finished_len();
        let total: usize = parts.iter().map(|part| part.0).sum();
        let has_certificate = !self.psk_accepted()
            && (side == Side::Server || total > finished_len + SMALLEST_CLIENT_AUTHENTICATION);
        let mut kinds = match side {
            Side::Server if has_certificate && parts.len() == 5 && aligned => {
                vec![kind::ENCRYPTED_EXTENSIONS, kind::CERTIFICATE_REQUEST]
            }
            Side::Server => vec![kind::ENCRYPTED_EXTENSIONS],
            Side::Client if aligned && parts[0].0 == 4 => vec![kind::END_OF_EARLY_DATA],
            Side::Client if aligned && parts[0].0 == 8 => vec![kind::CERTIFICATE],
            Side::Client => Vec::new(),
        };
        if has_certificate {
            kinds.extend([kind::CERTIFICATE, kind::CERTIFICATE_VERIFY]);
            self.described.signatures_hidden = true;
            self.mutual |= side == Side::Client;
        }
        self.is_inferred = true;
        let one_each = aligned && last_len == finished_len && parts.len() == kinds.len() + 1;
        let only_other = (kinds.len() == 1 && aligned).then(|| total.saturating_sub(finished_len));
        for (index, kind) in kinds.into_iter().enumerate() {
            let (len, time) =
                if one_each { (Some(parts[index].0), parts[index].1) } else { (only_other, end) };
            self.sealed_message(dir, kind, len, time);
        }
        self.sealed_message(dir, kind::FINISHED, Some(finished_len), end);
    }

    /// Lists something that belongs to the handshake but is no TLS message, such as QUIC's Retry.
    pub fn note(&mut self, from: Side, name: &'static str, bytes: Option<usize>, time: Nanos) {
        if self.described.messages.is_empty() {
            self.described.messages.reserve_exact(USUAL_MESSAGES);
        }
        if self.described.messages.len() < MAX_MESSAGES {
            self.described.messages.push(Message::new(name, from, time, bytes));
        }
    }

    /// Notes a readable alert, which explains a handshake that never completes.
    pub fn alert(&mut self, body: &[u8]) {
        if let [2, description] = *body
            && self.finished.contains(&None)
        {
            self.described.alert.get_or_insert_with(|| alert_name(description));
        }
    }

    fn list(&mut self, side: Side, kind: u8, bytes: Option<usize>, time: Nanos) {
        self.sent[side] |= bit(kind);
        self.note(side, kind::name(kind).unwrap_or("Unknown"), bytes, time);
    }

    fn client_hello(&mut self, hello: Hello) {
        // A cookie exchange repeats the hello, with the same key shares.
        if self.offer.as_ref().is_none_or(|earlier| earlier.shares != hello.shares) {
            Tally::client_shares(&hello.shares, &mut self.described);
        }
        self.offer = Some(hello);
    }

    fn server_hello(&mut self, hello: Hello) {
        self.suite = hello.suite.and_then(Suite::by_id);
        if hello.is_retry() {
            if let Some(message) = self.described.messages.last_mut() {
                message.kind = "HelloRetryRequest".into();
            }
            self.retry = Some(hello);
            return;
        }
        if let Some(&(group, _)) = hello.shares.first() {
            self.tally.server_share(group, &mut self.described);
        }
        self.alpn.clone_from(&hello.alpn);
        self.choice = Some(hello);
    }

    /// Tells the ledger when the last Finished came, once both have.
    #[inline]
    pub fn report_end(&self, ledger: &mut Ledger) {
        if let [Some(first), Some(second)] = self.finished {
            ledger.handshake_end.get_or_insert(first.max(second));
        }
    }

    fn resumed(&self) -> Option<bool> {
        let choice = self.choice.as_ref()?;
        if self.is_13() {
            let is_external = self.offer.as_ref().is_some_and(|offer| offer.psk_is_external);
            return (choice.psk || choice.is_whole).then_some(choice.psk && !is_external);
        }
        let echoes = self
            .offer
            .as_ref()
            .map(|offer| !offer.session_id.is_empty() && offer.session_id == choice.session_id);
        let offered_ticket = self.offer.as_ref().is_none_or(|offer| offer.ticket > Some(0));
        let server_finished = self.client.is_some_and(|client| self.finished[1 - client].is_some());
        match echoes {
            _ if self.is_full => Some(false),
            Some(true) => Some(true),
            _ if offered_ticket => server_finished.then_some(true),
            _ => Some(false),
        }
    }

    pub fn describe(&mut self, found: &mut Findings) {
        found.security = match self.flavour {
            Flavour::Tls => Security::Tls,
            Flavour::Dtls => Security::Dtls,
            Flavour::Quic => Security::Quic,
        };
        if self.client.is_none() {
            return;
        }
        let (is_13, resumed) = (self.is_13(), self.resumed());
        let mut handshake = std::mem::take(&mut self.described);
        handshake.complete = !self.finished.contains(&None);
        handshake.count_round_trips();
        if let Some(choice) =
            self.choice.as_ref().or(self.retry.as_ref()).filter(|choice| choice.version != 0)
        {
            // The version hides in an extension that a snap length may have cut off.
            let hidden_13 =
                if self.flavour == Flavour::Dtls { hello::DTLS_1_3 } else { hello::TLS_1_3 };
            found.version = Some(ProtocolVersion::of_hello(if is_13 && !choice.is_13() {
                hidden_13
            } else {
                choice.version
            }));
            found.cipher_suite = choice.suite.map(CipherSuite::Tls);
            if !is_13 {
                handshake.session_issued = handshake
                    .session_issued
                    .or(Some(!choice.session_id.is_empty() || choice.ticket.is_some()));
            } else if !self.is_inferred && handshake.complete {
                handshake.session_issued.get_or_insert(false);
            }
        }
        if let Some(offer) = &mut self.offer {
            // A client that speaks TLS 1.3 sends a session id that means nothing.
            let has_id = !offer.session_id.is_empty() && !offer.is_13();
            let offered = resumed == Some(true)
                || has_id
                || offer.ticket > Some(0)
                || (offer.psk && !offer.psk_is_external);
            handshake.session_offered = (offered || offer.is_whole).then_some(offered);
            handshake.offered_13 = offer.is_13();
            found.sni = offer.sni.take();
        }
        found.group = self.tally.group.take().or(self
            .retry
            .as_ref()
            .and_then(|retry| Some(KeyGroup::Named(retry.shares.first()?.0))));
        found.protocol = self.alpn.take().map(Application::named);
        found.resumed = resumed;
        let client_is_done = self.client.is_some_and(|client| self.finished[client].is_some());
        found.mutual = (self.mutual || client_is_done).then_some(self.mutual);
        found.handshake = Some(handshake);
        found.inferred(&["handshake.operations"]);
        if self.is_inferred {
            found.inferred(&["handshake.messages", "mutual"]);
        }
    }
}

/// Types from 31 up are rare, and share a bit.
fn bit(kind: u8) -> u32 {
    1 << kind.min(31)
}

fn alert_name(description: u8) -> Cow<'static, str> {
    Cow::Borrowed(match description {
        10 => "unexpected_message",
        20 => "bad_record_mac",
        40 => "handshake_failure",
        42 => "bad_certificate",
        45 => "certificate_expired",
        46 => "certificate_unknown",
        47 => "illegal_parameter",
        48 => "unknown_ca",
        50 => "decode_error",
        51 => "decrypt_error",
        70 => "protocol_version",
        71 => "insufficient_security",
        80 => "internal_error",
        112 => "unrecognized_name",
        115 => "unknown_psk_identity",
        116 => "certificate_required",
        120 => "no_application_protocol",
        other => return format!("alert {other}").into(),
    })
}
