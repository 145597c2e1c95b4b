//! One direction's protected records up to DTLS 1.2: the type of each, and how much it holds.

use super::header::is_first_protected_epoch;
use super::inner::InnerOpener;
use crate::Doubt;
use crate::facts::Doubts;
use crate::protocols::datagram::Datagram;
use crate::protocols::tls::{Legacy, Plaintext, Session, content, inner_plaintext};
use crate::shared::Shared;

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

pub(super) struct Content<'a> {
    /// `None` behind a connection id, without keys.
    pub kind: Option<u8>,
    /// With a hidden type, this counts the type and any padding too.
    pub plaintext: Plaintext,
    pub opened: Option<&'a [u8]>,
}

impl Protected {
    pub fn content<'a>(
        &mut self,
        record: Datagram<'a>,
        header_len: usize,
        session: &Session,
        doubts: &mut Doubts,
        shared: &'a mut Shared,
    ) -> Content<'a> {
        if self.legacy.is_none() {
            self.legacy = Legacy::new(session, record.dir, &shared.keys.tls, doubts);
        }
        let outer = record.payload.captured.first().copied();
        let has_id = outer == Some(content::CONNECTION_ID);
        let body = record.payload.skip(header_len).unwrap_or_default();
        let plaintext = match &mut self.legacy {
            Some(legacy) => legacy.plaintext(body, &mut shared.scratch, doubts),
            None => Plaintext::estimated(body.len.saturating_sub(USUAL_OVERHEAD)),
        };
        if has_id {
            let inner = self.open(record, header_len, session, doubts, shared);
            let Some((kind, content)) = inner.and_then(inner_plaintext) else {
                return Content { kind: None, plaintext, opened: None };
            };
            let plaintext = Plaintext { len: content.len(), is_exact: true };
            return Content { kind: Some(kind), plaintext, opened: Some(content) };
        }
        let mut opened = None;
        if outer == Some(content::APPLICATION_DATA) {
            // Its type and size are known without opening it, so that a failure is no doubt.
            opened = self.open(record, header_len, session, &mut Doubts::default(), shared);
        }
        Content { kind: outer, plaintext, opened }
    }

    fn open<'a>(
        &mut self,
        record: Datagram<'a>,
        header_len: usize,
        session: &Session,
        doubts: &mut Doubts,
        shared: &'a mut Shared,
    ) -> Option<&'a [u8]> {
        let Datagram { dir, payload, .. } = record;
        // A renegotiation's hellos are encrypted, so that its keys cannot be looked up.
        let has_known_keys = is_first_protected_epoch(payload.captured);
        if !payload.is_whole() || !has_known_keys || self.failures >= MAX_FAILURES {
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
        let (header, body) = payload.captured.split_at_checked(header_len)?;
        let opened = opener.open(header, body, &mut shared.scratch);
        if opened.is_some() {
            self.failures = 0;
        } else {
            self.failures += 1;
            doubts.raise(Doubt::KeysWrong);
        }
        opened
    }
}
