//! TLS 1.3 without keys: tells session tickets from the server's first data.

use std::ops::RangeInclusive;

use wiretoll_capture::Nanos;

use super::record::{HEADER_LEN, Reading, Record};
use crate::ledger::Ledger;
use crate::time::MILLISECOND;
use crate::{Dir, Phase, Side};

/// A message with a 32-byte id and nothing else has 49 bytes or more.
const SHORTEST: usize = 49;
/// A lone record below this is more likely a greeting, or HTTP/2's settings.
const SHORTEST_LONE: usize = 100;
/// A ticket may hold the client's certificates besides.
const LONGEST: usize = 900;
/// OpenSSL sends two tickets, and rustls up to four.
const IN_A_RUN: RangeInclusive<usize> = 2..=4;
/// Tickets are encrypted in blocks, so that two of a kind may differ by one.
const BLOCK: usize = 16;
const BACK_TO_BACK: Nanos = 500 * MILLISECOND;

/// The server's first records wait here until it is known what they are.
#[derive(Default)]
pub(super) struct Tickets {
    /// The client asked for tickets, and the service is not one whose server speaks first.
    pub expects_lone: bool,
    pub client_flight_len: usize,
    /// Where the client's first data starts.
    request: Option<i64>,
    run: Option<Run>,
    /// The length of the tickets that the server's latest record was one of.
    accepted_len: Option<usize>,
    is_over: bool,
}

/// Records of about one length.
struct Run {
    dir: Dir,
    /// The first one's.
    len: usize,
    total_len: usize,
    overhead: usize,
    count: usize,
    latest: Nanos,
    /// The server sent them before it had any request.
    is_unprompted: bool,
}

impl Tickets {
    /// Enters a record that follows its side's Finished, and has `len` bytes of content.
    #[inline]
    pub fn record(&mut self, record: &Record, side: Side, len: usize, ledger: &mut Ledger) {
        if self.is_over {
            return record.enter(Reading::data(len), ledger);
        }
        if side == Side::Client {
            self.request.get_or_insert(record.start);
            self.end_run(ledger);
            return record.enter(Reading::data(len), ledger);
        }
        if self.accepted_len.is_some_and(|accepted| are_alike(len, accepted)) {
            // A request has come between two tickets.
            self.is_over = true;
            return record.enter(Reading::overhead(Phase::Data), ledger);
        }
        if !self.joins_run(record, len) {
            self.end_run(ledger);
            self.is_over = true;
            return record.enter(Reading::data(len), ledger);
        }
        ledger.label(record.dir, record.start, Phase::Data);
        ledger.security((HEADER_LEN + record.seen - len) as u64);
    }

    fn joins_run(&mut self, record: &Record, len: usize) -> bool {
        let fits = (SHORTEST..=LONGEST + self.client_flight_len).contains(&len);
        if !fits || record.seen < record.body.len || self.accepted_len.is_some() {
            return false;
        }
        let Some(run) = &mut self.run else {
            let had_not_heard = |request| record.heard.is_some_and(|heard| heard <= request);
            self.run = Some(Run {
                dir: record.dir,
                len,
                total_len: len,
                overhead: HEADER_LEN + record.seen - len,
                count: 1,
                latest: record.time,
                is_unprompted: self.request.is_none_or(had_not_heard),
            });
            return true;
        };
        let joins = are_alike(len, run.len)
            && record.time - run.latest < BACK_TO_BACK
            && run.count <= *IN_A_RUN.end();
        if joins {
            run.count += 1;
            run.total_len += len;
            run.latest = record.time;
        }
        joins
    }

    pub fn end_run(&mut self, ledger: &mut Ledger) {
        let Some(run) = self.run.take() else { return };
        let are_tickets = match run.count {
            1 => run.is_unprompted && self.expects_lone && run.len >= SHORTEST_LONE,
            2 => true,
            count => run.is_unprompted && IN_A_RUN.contains(&count),
        };
        if are_tickets {
            ledger.security(run.total_len as u64);
            self.accepted_len = Some(run.len);
            return;
        }
        self.is_over = true;
        for _ in 0..run.count {
            ledger.application_record(run.dir, run.latest, run.len, run.overhead);
        }
    }
}

fn are_alike(len: usize, other_len: usize) -> bool {
    matches!(len.abs_diff(other_len), 0 | BLOCK)
}
