//! Opens one direction's DTLS 1.3 records, whose numbers are masked like a QUIC packet's.

use super::header::{Unified, epoch};
use crate::Doubt;
use crate::facts::Doubts;
use crate::keys::Stage;
use crate::protocols::datagram::Datagram;
use crate::protocols::tls::{KeyLabels, Session, TrafficKey, expand_number, xor};
use crate::shared::Shared;

const MAX_FAILURES: u8 = 32;
/// A header has two bits for the epoch.
const EPOCHS: usize = 4;

#[derive(Default)]
pub(super) struct Opener {
    epochs: [Option<Epoch>; EPOCHS],
    failures: u8,
}

struct Epoch {
    key: TrafficKey,
    next_number: u64,
}

impl Opener {
    /// Leaves the plaintext in the scratch buffer, and returns its length.
    pub fn open(
        &mut self,
        record: Datagram,
        header_len: usize,
        session: &Session,
        doubts: &mut Doubts,
        shared: &mut Shared,
    ) -> Option<usize> {
        if shared.keys.tls.is_empty() || self.failures >= MAX_FAILURES || !record.payload.is_whole()
        {
            return None;
        }
        let (header, sealed) = record.payload.captured.split_at_checked(header_len)?;
        let unified = Unified::of(header)?;
        let index = usize::from(unified.epoch());
        if let Some(epoch) = &mut self.epochs[index]
            && let Some(len) = epoch.open(unified, header, sealed, &mut shared.scratch)
        {
            return Some(len);
        }

        let stage = match unified.epoch() {
            epoch::EARLY_DATA => Stage::Early,
            epoch::HANDSHAKE => Stage::Handshake,
            _ => Stage::Application,
        };
        let random = &session.offer.as_ref()?.random;
        let secret = shared.keys.tls.traffic(random, session.side(record.dir)?, stage);
        let logged = secret
            .into_iter()
            .flat_map(|secret| TrafficKey::candidates(session.suite, secret, &KeyLabels::DTLS));
        let previous = self.epochs[(index + EPOCHS - 1) % EPOCHS].as_ref();
        let updated = previous.and_then(|previous| previous.key.next());
        for key in logged.chain(updated) {
            let mut epoch = Epoch { key, next_number: 0 };
            if let Some(len) = epoch.open(unified, header, sealed, &mut shared.scratch) {
                self.epochs[index] = Some(epoch);
                return Some(len);
            }
        }
        self.failures += 1;
        doubts.raise(Doubt::about_keys(secret.is_some()));
        None
    }
}

impl Epoch {
    fn open(
        &mut self,
        unified: Unified,
        header: &[u8],
        sealed: &[u8],
        scratch: &mut Vec<u8>,
    ) -> Option<usize> {
        let mask = self.key.mask.as_mut()?.mask(sealed.first_chunk()?)?;
        let mut header = header.to_vec();
        let number_end = header.len() - unified.length_len();
        let field = header.get_mut(number_end.checked_sub(unified.number_len())?..number_end)?;
        xor(field, &mask);
        let number = expand_number(field, self.next_number);
        let len = self.key.open(number, &header, sealed, scratch)?;
        self.next_number = self.next_number.max(number + 1);
        Some(len)
    }
}
