//! One handshake, message by message: what was negotiated, and who finished when.

use wiretoll_capture::{Nanos, View};

use super::certificate::CertificateCache;
use super::hello::{Hello, encrypted_alpn};
use super::record::SSL_2_BODY_IN_HEADER;
use super::work::Tally;
use super::{alert, kind, messages};
use crate::algorithms::version::SSL_3_0;
use crate::ledger::Ledger;
use crate::{Authentication, Dir, Exchange, Handshake, Message, PerSide, Side, Suite};

const USUAL_MESSAGES: usize = 10;
const DTLS_MESSAGE_HEADER_LEN: usize = 12;
/// A Certificate message up to this length holds none.
const LONGEST_EMPTY_CHAIN: usize = 64;
/// Those of a TLS 1.3 suite that we do not know.
const USUAL_TAG_LEN: usize = 16;
const USUAL_HASH_LEN: usize = 32;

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
    pub(super) retry: Option<Hello>,
    pub suite: Option<&'static Suite>,
    /// When each direction's handshake ended.
    pub finished: [Option<Nanos>; 2],
    /// Some messages are listed from the sizes of encrypted records.
    pub is_inferred: bool,
    pub described: Handshake,
    pub(super) tally: Tally,
    /// It had a message that a resumed handshake lacks.
    pub(super) is_full: bool,
    pub(super) mutual: bool,
    pub(super) alpn: Option<String>,
    /// A bit for each message type that a side has sent.
    sent: PerSide<u32>,
    /// In DTLS a ServerKeyExchange may come before the messages that say how to read it.
    held_key_exchange: Option<Vec<u8>>,
}

impl Session {
    pub fn new(flavour: Flavour) -> Self {
        Self { flavour, ..Self::default() }
    }

    #[inline]
    pub fn side(&self, dir: Dir) -> Option<Side> {
        self.client.map(|client| Side::of(dir, client))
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

    pub fn offered_early_data(&self) -> bool {
        self.offer.as_ref().is_some_and(|offer| offer.early_data)
    }

    /// The content of a version 1.3 record with a body of `len` bytes, if it has no padding.
    #[inline]
    pub fn unpadded_content(&self, len: usize) -> usize {
        const CONTENT_TYPE_LEN: usize = 1;
        len.saturating_sub(CONTENT_TYPE_LEN + self.suite.map_or(USUAL_TAG_LEN, Suite::tag_len))
    }

    pub fn psk_accepted(&self) -> bool {
        self.choice.as_ref().is_some_and(|choice| choice.psk)
    }

    pub fn header_len(&self) -> usize {
        if self.flavour == Flavour::Dtls { DTLS_MESSAGE_HEADER_LEN } else { messages::HEADER_LEN }
    }

    /// The length of a Finished with its header.
    pub fn finished_len(&self) -> usize {
        const SSL_3_VERIFY_LEN: usize = 36;
        const TLS_VERIFY_LEN: usize = 12;
        let verify_data = match self.choice.as_ref().map(|choice| choice.version) {
            _ if self.is_13() => self.suite.map_or(USUAL_HASH_LEN, |suite| suite.hash.output_len()),
            Some(SSL_3_0) => SSL_3_VERIFY_LEN,
            _ => TLS_VERIFY_LEN,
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
        let Some(side) = self.side(dir) else { return };
        if !self.described.has_room() {
            return;
        }
        self.list(side, kind, Some(self.header_len() + body.len), time);
        let bytes = body.captured;
        if kind == kind::CLIENT_KEY_EXCHANGE {
            self.read_held_key_exchange();
        }
        let out = &mut self.described;
        match (side, kind) {
            (Side::Client, kind::CLIENT_HELLO) => {
                self.client_hello(Hello::of_client(bytes, self.flavour == Flavour::Dtls))
            }
            (Side::Server, kind::SERVER_HELLO) => self.server_hello(Hello::of_server(bytes)),
            (Side::Server, kind::ENCRYPTED_EXTENSIONS) => self.alpn = encrypted_alpn(bytes),
            (Side::Server, kind::NEW_SESSION_TICKET) => out.session_issued = Some(true),
            (Side::Server, kind::SERVER_KEY_EXCHANGE) if self.flavour == Flavour::Dtls => {
                self.held_key_exchange = Some(bytes.to_vec())
            }
            (Side::Server, kind::SERVER_KEY_EXCHANGE) => {
                self.tally.server_key_exchange(bytes, self.suite, out)
            }
            (Side::Client, kind::CLIENT_KEY_EXCHANGE) => {
                self.tally.client_key_exchange(body.len, self.suite, out)
            }
            (_, kind::CERTIFICATE) => {
                let chain = certificates.chain(bytes, self.is_13(), side);
                self.described.signatures_hidden |= !chain.is_whole;
                self.tally.certificates(side, chain.certificates, &mut self.described);
            }
            (_, kind::COMPRESSED_CERTIFICATE) => out.signatures_hidden = true,
            (_, kind::CERTIFICATE_VERIFY) => self.tally.certificate_verify(side, bytes, out),
            (_, kind::FINISHED) => self.finished[dir] = Some(time),
            _ => {}
        }
        if self.knows_suite_and_signer() {
            self.read_held_key_exchange();
        }
        self.is_full |= matches!(
            kind,
            kind::CERTIFICATE
                | kind::SERVER_KEY_EXCHANGE
                | kind::SERVER_HELLO_DONE
                | kind::CLIENT_KEY_EXCHANGE
        );
        let has_chain = kind == kind::CERTIFICATE && body.len > LONGEST_EMPTY_CHAIN;
        self.mutual |= side == Side::Client && (has_chain || kind == kind::CERTIFICATE_VERIFY);
    }

    fn knows_suite_and_signer(&self) -> bool {
        let Some(suite) = self.suite else { return false };
        matches!(suite.authentication, Authentication::Psk | Authentication::Anonymous)
            || self.has_sent(Side::Server, kind::CERTIFICATE)
    }

    pub(super) fn has_sent(&self, side: Side, kind: u8) -> bool {
        self.sent[side] & bit(kind) != 0
    }

    fn read_held_key_exchange(&mut self) {
        if let Some(body) = self.held_key_exchange.take() {
            self.tally.server_key_exchange(&body, self.suite, &mut self.described);
        }
    }

    pub fn ssl2_client_hello(&mut self, dir: Dir, body: View, time: Nanos) {
        self.client = Some(dir);
        self.list(Side::Client, kind::CLIENT_HELLO, Some(SSL_2_BODY_IN_HEADER + body.len), time);
        self.client_hello(Hello::of_ssl2_client(body.captured));
    }

    /// Lists a message of which only the type and size are known.
    pub fn sealed_message(&mut self, dir: Dir, kind: u8, bytes: Option<usize>, time: Nanos) {
        if let Some(side) = self.side(dir)
            && !self.has_sent(side, kind)
        {
            self.list(side, kind, bytes, time);
        }
        if kind == kind::FINISHED {
            self.finished[dir].get_or_insert(time);
        }
    }

    /// Lists something that belongs to the handshake but is no TLS message, such as QUIC's Retry.
    pub fn note(&mut self, from: Side, name: &'static str, bytes: Option<usize>, time: Nanos) {
        if self.described.messages.is_empty() {
            self.described.messages.reserve_exact(USUAL_MESSAGES);
        }
        if self.described.has_room() {
            self.described.messages.push(Message::new(name, from, time, bytes));
        }
    }

    /// Notes a readable alert, which explains a handshake that never completes.
    pub fn alert(&mut self, body: &[u8]) {
        if let [alert::FATAL, description] = *body
            && self.finished.contains(&None)
        {
            self.described.alert.get_or_insert_with(|| alert::name(description));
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
        if let Some(share) = hello.shares.first() {
            self.tally.server_share(share.group, &mut self.described);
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
}

/// Types from 31 up are rare, and share a bit.
fn bit(kind: u8) -> u32 {
    1 << kind.min(31)
}
