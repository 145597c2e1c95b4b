//! One direction's protected records up to DTLS 1.2: the type of each, and how much it holds.

use wiretoll_capture::View;

use super::header::is_first_protected_epoch;
use super::inner::InnerOpener;
use crate::facts::Doubts;
use crate::protocols::coap::EMPTY_LEN;
use crate::protocols::datagram::Datagram;
use crate::protocols::tls::{Legacy, Plaintext, Session, content, inner_plaintext};
use crate::shared::Shared;
use crate::{Dir, Doubt};

/// What an unknown suite is taken to add: the explicit nonce and tag of CCM_8, which CoAP requires.
const USUAL_OVERHEAD: usize = 16;
const MAX_FAILURES: u8 = 32;

#[derive(Default)]
pub(super) struct Protected {
    legacy: Option<Legacy>,
    opener: Option<InnerOpener>,
    /// In a row.
    failures: u8,
}

pub(super) struct Content {
    /// `None` behind a connection id, without keys.
    pub kind: Option<u8>,
    /// With a hidden type, this counts the type and any padding too.
    pub plaintext: Plaintext,
    /// Its content, if it was opened and has the size of a CoAP ping.
    pub tiny: Option<[u8; EMPTY_LEN]>,
}

impl Protected {
    pub fn content(
        &mut self,
        record: Datagram,
        header_len: usize,
        session: &Session,
        doubts: &mut Doubts,
        shared: &mut Shared,
    ) -> Content {
        if self.legacy.is_none() {
            self.legacy = Legacy::new(session, record.dir, &shared.keys.tls, doubts);
        }
        let outer = record.payload.captured.first().copied();
        let has_id = outer == Some(content::CONNECTION_ID);
        if has_id
            && let Some(content) =
                self.open(record.payload, header_len, record.dir, session, doubts, shared)
        {
            return content;
        }
        let body = record.payload.skip(header_len).unwrap_or_default();
        let plaintext = match &mut self.legacy {
            Some(legacy) => legacy.plaintext(body, &mut shared.scratch, doubts),
            None => Plaintext::estimated(body.len.saturating_sub(USUAL_OVERHEAD)),
        };
        // Without an id, only a record that may be a ping has anything to show.
        if outer == Some(content::APPLICATION_DATA) && plaintext.len == EMPTY_LEN {
            // Its figures hold without keys, so that their lack is no doubt.
            let doubts = &mut Doubts::default();
            let opened = self.open(record.payload, header_len, record.dir, session, doubts, shared);
            return Content { kind: outer, plaintext, tiny: opened.and_then(|it| it.tiny) };
        }
        Content { kind: if has_id { None } else { outer }, plaintext, tiny: None }
    }

    fn open(
        &mut self,
        record: View,
        header_len: usize,
        dir: Dir,
        session: &Session,
        doubts: &mut Doubts,
        shared: &mut Shared,
    ) -> Option<Content> {
        // A renegotiation's hellos are encrypted, so that its keys cannot be looked up.
        let has_known_keys = is_first_protected_epoch(record.captured);
        if !record.is_whole() || !has_known_keys || self.failures >= MAX_FAILURES {
            return None;
        }
        if self.opener.is_none() {
            let mac_len = self.legacy.as_ref()?.mac;
            self.opener = InnerOpener::new(session, dir, &shared.keys.tls, mac_len);
        }
        let Some(opener) = &mut self.opener else {
            if !shared.keys.tls.is_empty() {
                doubts.raise(Doubt::KeysMissing);
            }
            return None;
        };
        let (header, body) = record.captured.split_at_checked(header_len)?;
        let opened = match (*header.first()?, opener.open(header, body, &mut shared.scratch)) {
            (content::CONNECTION_ID, Some(inner)) => inner_plaintext(inner),
            (kind, Some(content)) => Some((kind, content)),
            (_, None) => None,
        };
        let Some((kind, content)) = opened else {
            self.failures += 1;
            doubts.raise(Doubt::KeysWrong);
            return None;
        };
        self.failures = 0;
        let plaintext = Plaintext { len: content.len(), is_exact: true };
        Some(Content { kind: Some(kind), plaintext, tiny: content.try_into().ok() })
    }
}
