//! TLS 1.3 without keys: phases from the sizes and the order of encrypted records.

use wiretoll_capture::Nanos;

use super::Session;
use super::records::Record;
use crate::ledger::Ledger;
use crate::{Dir, Phase, Side, Suite};

const ALERT_LEN: usize = 2;
const END_OF_EARLY_DATA_LEN: usize = 4;
const FULL_RECORD: usize = 16_384;
/// With one message in each record, a Finished comes within this many.
const LONGEST_FLIGHT: [usize; 2] = [5, 12];
/// EncryptedExtensions alone is shorter than this, and a whole flight with a certificate longer.
const LONE_MESSAGE: usize = 200;

#[derive(Clone, Copy)]
struct Sized {
    start: i64,
    end: i64,
    /// The content's length, if the record has no padding.
    content: usize,
    /// How much of that is in the capture's counts.
    seen: usize,
    time: Nanos,
}

#[derive(Default)]
pub(super) struct Sealed {
    /// Records that count as handshake until it is known where the flight ends.
    flights: [Vec<Sized>; 2],
    last: [Option<Sized>; 2],
}

impl Sealed {
    pub fn was_opened(&mut self, dir: Dir) {
        self.last[dir] = None;
    }

    pub fn record(&mut self, record: &Record, session: &mut Session, ledger: &mut Ledger) {
        let (dir, start) = (record.dir, record.start);
        let content = record.body.len.saturating_sub(1 + session.suite.map_or(16, Suite::tag_len));
        let sized = Sized {
            start,
            end: start + 5 + record.body.len as i64,
            content,
            seen: content.min(record.seen),
            time: record.time,
        };
        self.last[dir] = Some(sized);
        let side = session.side(dir).filter(|_| session.finished[dir].is_none());
        let is_early = side == Some(Side::Client) && is_early_data(content, session, dir);
        // The content of a flight is entered when the flight ends.
        let Some(side) = side.filter(|_| !is_early) else {
            session.described.early_data |=
                is_early && session.offer.as_ref().is_some_and(|offer| offer.early_data);
            return record.enter(Phase::Data, content, ledger);
        };
        record.enter(Phase::Handshake, content, ledger);
        if side == Side::Client && session.finished[1 - dir].is_none() {
            self.end_flight(1 - dir, self.flights[1 - dir].len(), session, ledger);
            session.finished[1 - dir].get_or_insert(record.time);
        }
        self.flights[dir].push(sized);
        if content == session.finished_len() {
            self.end_flight(dir, self.flights[dir].len(), session, ledger);
        } else if self.flights[dir].len() > LONGEST_FLIGHT[side as usize] {
            self.end_flight(dir, self.coalesced_len(dir), session, ledger);
        }
    }

    /// How many records a flight takes when its messages share them.
    fn coalesced_len(&self, dir: Dir) -> usize {
        let flight = &self.flights[dir];
        let is_unfinished =
            |sized: &&Sized| sized.content >= FULL_RECORD || sized.content == END_OF_EARLY_DATA_LEN;
        (flight.iter().take_while(is_unfinished).count() + 1).min(flight.len())
    }

    /// The first `count` records are the handshake, and the rest data after all.
    fn end_flight(&mut self, dir: Dir, count: usize, session: &mut Session, ledger: &mut Ledger) {
        let flight = std::mem::take(&mut self.flights[dir]);
        let parts: Vec<_> =
            flight[..count].iter().map(|sized| (sized.content, sized.time)).collect();
        session.sealed_flight(dir, &parts, true);
        ledger.security(flight[..count].iter().map(|sized| sized.seen as u64).sum());
        if let Some(data) = flight.get(count) {
            ledger.label(dir, data.start, Phase::Data);
        }
    }

    pub fn finish(&mut self, session: &mut Session, ledger: &mut Ledger) {
        for dir in 0..2 {
            let alert = self.last[dir].filter(|last| last.content == ALERT_LEN);
            self.flights[dir].pop_if(|_| alert.is_some());
            let is_server = session.side(dir) == Some(Side::Server);
            match self.flights[dir].first() {
                Some(first)
                    if is_server && first.content < LONE_MESSAGE && !session.psk_accepted() =>
                {
                    // The capture or the connection ended within the server's flight.
                    ledger.security(self.flights[dir].iter().map(|sized| sized.seen as u64).sum());
                    (session.is_inferred, session.described.signatures_hidden) = (true, true);
                }
                Some(_) => self.end_flight(dir, self.coalesced_len(dir), session, ledger),
                None => {}
            }
            if let Some(alert) = alert {
                ledger.relabel(dir, alert.start, alert.end, Phase::Close);
                ledger.security(alert.seen as u64);
            }
        }
    }
}

/// Early data may still be on its way when the ServerHello passes the capture point.
fn is_early_data(content: usize, session: &Session, client: Dir) -> bool {
    let offered = session.offer.as_ref().is_some_and(|offer| offer.early_data);
    let finished_len = session.finished_len();
    let is_handshake_sized = [END_OF_EARLY_DATA_LEN, finished_len, ALERT_LEN].contains(&content);
    session.choice.is_none()
        || (offered
            && !is_handshake_sized
            && (session.psk_accepted() || session.finished[1 - client].is_none()))
}
