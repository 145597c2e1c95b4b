//! Opens one direction's TLS 1.3 records, finding out as it goes which key is in use.

use super::record::Record;
use super::session::Session;
use super::traffic_key::{KeyLabels, TrafficKey};
use crate::Doubt;
use crate::facts::Doubts;
use crate::keys::Stage;
use crate::shared::Shared;

/// How many record numbers are tried after bytes were lost, and how many failures end the trying.
const SEARCHED_NUMBERS: u64 = 64;
const MAX_FAILURES: u8 = 32;

#[derive(Default)]
pub(super) struct Opener {
    current: Option<StagedKey>,
    next_number: u64,
    after_gap: bool,
    failures: u8,
}

struct StagedKey {
    stage: Stage,
    key: TrafficKey,
}

struct Opened {
    number: u64,
    len: usize,
}

impl Opener {
    pub fn has_given_up(&self) -> bool {
        self.failures >= MAX_FAILURES
    }

    pub fn stage(&self) -> Option<Stage> {
        self.current.as_ref().map(|current| current.stage)
    }

    /// Notes that an unknown number of records went by.
    pub fn missed_records(&mut self) {
        self.after_gap = true;
    }

    /// Follows a KeyUpdate.
    pub fn update(&mut self) {
        if let Some(StagedKey { stage, key }) = self.current.take() {
            self.current = key.next().map(|key| StagedKey { stage, key });
            self.next_number = 0;
        }
    }

    /// Tries the key in use, then those of the later stages. Leaves the plaintext in the scratch
    /// buffer, and returns its length.
    #[inline]
    pub fn open(
        &mut self,
        record: &Record,
        session: &Session,
        doubts: &mut Doubts,
        shared: &mut Shared,
    ) -> Option<usize> {
        let expected = self.next_number;
        self.next_number += 1;
        if shared.keys.tls.is_empty() || self.has_given_up() || !record.body.is_whole() {
            return None;
        }
        let tries = if std::mem::take(&mut self.after_gap) { SEARCHED_NUMBERS } else { 1 };
        let mut search = |key: &mut TrafficKey, first: u64| {
            (first..first + tries).find_map(|number| {
                let len =
                    key.open(number, &record.header, record.body.captured, &mut shared.scratch)?;
                Some(Opened { number, len })
            })
        };
        let random = &session.offer.as_ref()?.random;
        let side = session.side(record.dir)?;
        if let Some(current) = &mut self.current
            && let Some(opened) = search(&mut current.key, expected)
        {
            return Some(self.accept(opened));
        }
        let mut has_secret = self.current.is_some();
        for stage in [Stage::Early, Stage::Handshake, Stage::Application] {
            if self.stage() >= Some(stage) {
                continue;
            }
            let Some(secret) = shared.keys.tls.traffic(random, side, stage) else { continue };
            has_secret = true;
            for mut key in TrafficKey::candidates(session.suite, secret, &KeyLabels::TLS) {
                if let Some(opened) = search(&mut key, 0) {
                    self.current = Some(StagedKey { stage, key });
                    return Some(self.accept(opened));
                }
            }
        }
        // Early data needs a secret that many libraries do not log.
        if session.choice.is_some() {
            self.failures = if has_secret { self.failures + 1 } else { MAX_FAILURES };
            doubts.raise(Doubt::about_keys(has_secret));
        }
        None
    }

    fn accept(&mut self, opened: Opened) -> usize {
        self.next_number = opened.number + 1;
        self.failures = 0;
        opened.len
    }
}
