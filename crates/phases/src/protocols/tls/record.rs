//! One TLS record, and its entry in the ledger.

use wiretoll_capture::{Nanos, View};

use crate::ledger::Ledger;
use crate::{Dir, Phase};

pub(super) const HEADER_LEN: usize = 5;
pub(super) const MAX_PLAINTEXT: usize = 16_384;
/// What is read as the header of an SSL 2.0 hello already holds its type and version.
pub(super) const SSL_2_BODY_IN_HEADER: usize = 3;

pub(super) type Header = [u8; HEADER_LEN];

pub(super) struct Record<'a> {
    pub dir: Dir,
    pub header: Header,
    pub start: i64,
    pub body: View<'a>,
    /// How much of the body is in the capture's counts.
    pub seen: usize,
    pub time: Nanos,
    /// How much of the other direction its sender had received, where the transport tells.
    pub heard: Option<i64>,
}

/// What a record turned out to be.
#[derive(Clone, Copy)]
pub(super) struct Reading {
    pub phase: Phase,
    /// How many of its bytes are the application's.
    pub application: usize,
}

impl Reading {
    pub fn overhead(phase: Phase) -> Self {
        Self { phase, application: 0 }
    }

    pub fn data(application: usize) -> Self {
        Self { phase: Phase::Data, application }
    }
}

impl Record<'_> {
    pub fn content_type(&self) -> u8 {
        self.header[0]
    }

    pub fn end(&self) -> i64 {
        self.start + (HEADER_LEN + self.body.len) as i64
    }

    pub fn enter(&self, Reading { phase, application }: Reading, ledger: &mut Ledger) {
        ledger.label(self.dir, self.start, phase);
        let overhead = HEADER_LEN + self.seen - application.min(self.seen);
        ledger.security(overhead as u64);
        if application > 0 && phase == Phase::Data {
            ledger.application_record(self.dir, self.time, application, overhead);
        }
    }
}
