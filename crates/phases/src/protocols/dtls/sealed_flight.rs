//! One direction's DTLS 1.3 handshake records that could not be opened. Their numbers are hidden
//! too, so only their sizes tell the Finished, and what is sent again.

use crate::protocols::tls::{FlightPart, MAX_FLIGHT_PARTS, Session};
use crate::{Dir, Side};

/// Records match messages only in a flight too short to have needed fragments.
const LONGEST_ALIGNED_FLIGHT: usize = 4;

#[derive(Default)]
pub(super) struct SealedFlight {
    parts: Vec<FlightPart>,
    /// It is kept apart, since it may overtake the others.
    finished: Option<FlightPart>,
    is_sent_again: bool,
}

impl SealedFlight {
    /// Returns whether the record is new.
    pub fn add(&mut self, part: FlightPart, finished_len: usize) -> bool {
        if part.len == finished_len {
            let is_new = self.finished.is_none();
            self.finished.get_or_insert(part);
            return is_new;
        }
        // The fragments of one message follow each other with the same size.
        let may_be_next_fragment = self.finished.is_none()
            && !self.is_sent_again
            && self.parts.last().is_some_and(|last| last.len == part.len);
        if !may_be_next_fragment && self.parts.iter().any(|known| known.len == part.len) {
            self.is_sent_again = true;
            return false;
        }
        if self.parts.len() < MAX_FLIGHT_PARTS {
            self.parts.push(part);
        }
        true
    }

    /// Three records from a server are its extensions, its certificate and its signature. They may
    /// come in any order, but the first is the smallest and the second the largest.
    fn order_by_size(&mut self) {
        let [extensions, certificate, signature] = &mut self.parts[..] else { return };
        let mut lens = [extensions.len, certificate.len, signature.len];
        lens.sort_unstable();
        let [smallest, middle, largest] = lens;
        extensions.len = smallest;
        certificate.len = largest;
        signature.len = middle;
    }

    /// Lists its messages, if it is seen to end or data shows that it did.
    pub fn end(&mut self, dir: Dir, saw_data: bool, session: &mut Session) {
        if let Some(finished) = self.finished {
            if session.side(dir) == Some(Side::Server) {
                self.order_by_size();
            }
            let time = self.parts.iter().map(|part| part.time).fold(finished.time, Ord::max);
            self.parts.push(FlightPart { time, ..finished });
        } else if !saw_data {
            return;
        }
        if session.finished[dir].is_none() {
            session.sealed_flight(dir, &self.parts, self.parts.len() <= LONGEST_ALIGNED_FLIGHT);
        }
    }
}
