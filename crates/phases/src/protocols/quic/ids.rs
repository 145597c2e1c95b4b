//! The connection ids under which one end receives (RFC 9000, section 5.1).

use std::collections::VecDeque;

use wiretoll_capture::Endpoint;

use super::header::IS_LONG;
use crate::Security;
use crate::moves::ConnectionIds;

/// An end keeps only a handful in use.
const REMEMBERED: usize = 32;

/// A short header's bytes from its connection id on.
#[inline]
pub(crate) fn from_connection_id(packet: &[u8]) -> Option<&[u8]> {
    let (first, rest) = packet.split_first()?;
    if first & IS_LONG == 0 { Some(rest) } else { None }
}

#[derive(Default)]
pub(super) struct Ids {
    /// The newest first.
    known: VecDeque<Vec<u8>>,
    /// How many of those the flow cannot yet be found by.
    unannounced: usize,
}

impl Ids {
    pub fn add(&mut self, id: &[u8]) {
        if !self.known.iter().any(|known| known == id) {
            self.known.push_front(id.into());
            self.known.truncate(REMEMBERED);
            self.unannounced += 1;
        }
    }

    /// The length of the id that `bytes` start with, if it is a known one.
    #[inline]
    pub fn len_in(&self, bytes: &[u8]) -> Option<usize> {
        self.known.iter().find(|id| bytes.starts_with(id)).map(Vec::len)
    }

    /// The same for any id. Without keys, a new one shows only when it is used, and is taken to be
    /// as long as the one before.
    #[inline]
    pub fn learn(&mut self, bytes: &[u8]) -> usize {
        if let Some(len) = self.len_in(bytes) {
            return len;
        }
        let Some(len) = self.known.front().map(Vec::len) else { return 0 };
        if let Some(id) = bytes.get(..len) {
            self.add(id);
        }
        len
    }

    /// Lets the flow be found by the ids that are new.
    #[inline]
    pub fn announce(&mut self, receiver: Endpoint, all: &mut ConnectionIds) {
        for id in self.known.iter().take(std::mem::take(&mut self.unannounced)) {
            all.note(Security::Quic, receiver, id);
        }
    }
}
