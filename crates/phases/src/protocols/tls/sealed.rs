//! TLS 1.3 without keys: phases from the sizes and the order of encrypted records.

use wiretoll_capture::Nanos;

use super::alert::ALERT_LEN;
use super::flight::{END_OF_EARLY_DATA_LEN, FlightPart};
use super::record::{MAX_PLAINTEXT, Reading, Record};
use super::session::Session;
use super::tickets::Tickets;
use crate::ledger::Ledger;
use crate::{Dir, PerSide, Phase, Side};

/// With one message in each record, a Finished comes within this many.
const LONGEST_FLIGHT: PerSide<usize> = PerSide { client: 5, server: 12 };
/// EncryptedExtensions alone is shorter than this, and a whole flight with a certificate longer.
const LONE_MESSAGE: usize = 200;

#[derive(Clone, Copy)]
struct Unopened {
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
    flights: [Vec<Unopened>; 2],
    last: [Option<Unopened>; 2],
    pub tickets: Tickets,
}

impl Sealed {
    pub fn was_opened(&mut self, dir: Dir) {
        self.last[dir] = None;
    }

    /// Where each direction's last record starts, if it was not opened.
    pub fn last_starts(&self) -> [Option<i64>; 2] {
        self.last.map(|last| last.map(|last| last.start))
    }

    pub fn record(&mut self, record: &Record, session: &mut Session, ledger: &mut Ledger) {
        let dir = record.dir;
        let content = session.unpadded_content(record.body.len);
        let unopened = Unopened {
            start: record.start,
            end: record.end(),
            content,
            seen: content.min(record.seen),
            time: record.time,
        };
        self.last[dir] = Some(unopened);
        let side = match session.side(dir) {
            Some(side) if session.finished[dir].is_none() => side,
            Some(side) => return self.tickets.record(record, side, content, ledger),
            None => return record.enter(Reading::data(content), ledger),
        };
        if side == Side::Client && is_early_data(content, session, dir) {
            session.described.early_data |= session.offered_early_data();
            return self.tickets.record(record, side, content, ledger);
        }
        // The content of a flight is entered when the flight ends.
        record.enter(Reading { phase: Phase::Handshake, application: content }, ledger);
        if side == Side::Client && session.finished[1 - dir].is_none() {
            self.end_flight(1 - dir, self.flights[1 - dir].len(), session, ledger);
            session.finished[1 - dir].get_or_insert(record.time);
        }
        self.flights[dir].push(unopened);
        if content == session.finished_len() {
            self.end_flight(dir, self.flights[dir].len(), session, ledger);
        } else if self.flights[dir].len() > LONGEST_FLIGHT[side] {
            self.end_flight(dir, self.coalesced_len(dir), session, ledger);
        }
    }

    /// How many records a flight takes when its messages share them.
    fn coalesced_len(&self, dir: Dir) -> usize {
        let flight = &self.flights[dir];
        let is_unfinished = |unopened: &&Unopened| {
            unopened.content >= MAX_PLAINTEXT || unopened.content == END_OF_EARLY_DATA_LEN
        };
        (flight.iter().take_while(is_unfinished).count() + 1).min(flight.len())
    }

    /// The first `count` records are the handshake, and the rest data after all.
    fn end_flight(&mut self, dir: Dir, count: usize, session: &mut Session, ledger: &mut Ledger) {
        let flight = std::mem::take(&mut self.flights[dir]);
        let parts: Vec<_> = flight[..count]
            .iter()
            .map(|unopened| FlightPart { len: unopened.content, time: unopened.time })
            .collect();
        session.sealed_flight(dir, &parts, true);
        if session.side(dir) == Some(Side::Client) {
            self.tickets.client_flight_len = parts.iter().map(|part| part.len).sum();
        }
        ledger.security(seen_bytes(&flight[..count]));
        if let Some(data) = flight.get(count) {
            ledger.label(dir, data.start, Phase::Data);
        }
    }

    /// `ends_in_ping` tells for each direction that its last record is known to be no alert.
    pub fn finish(&mut self, ends_in_ping: [bool; 2], session: &mut Session, ledger: &mut Ledger) {
        self.tickets.end_run(ledger);
        for (dir, is_ping) in ends_in_ping.into_iter().enumerate() {
            let alert = self.last[dir].filter(|last| last.content == ALERT_LEN && !is_ping);
            if alert.is_some() {
                self.flights[dir].pop();
            }
            let is_server = session.side(dir) == Some(Side::Server);
            match self.flights[dir].first() {
                Some(first)
                    if is_server && first.content < LONE_MESSAGE && !session.psk_accepted() =>
                {
                    // The capture or the connection ended within the server's flight.
                    ledger.security(seen_bytes(&self.flights[dir]));
                    session.is_inferred = true;
                    session.described.signatures_hidden = true;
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

fn seen_bytes(records: &[Unopened]) -> u64 {
    records.iter().map(|unopened| unopened.seen as u64).sum()
}

/// Early data may still be on its way when the ServerHello passes the capture point.
fn is_early_data(content: usize, session: &Session, client: Dir) -> bool {
    if session.choice.is_none() {
        return true;
    }
    let is_handshake_sized =
        [END_OF_EARLY_DATA_LEN, session.finished_len(), ALERT_LEN].contains(&content);
    let may_go_on = session.psk_accepted() || session.finished[1 - client].is_none();
    session.offered_early_data() && !is_handshake_sized && may_go_on
}
