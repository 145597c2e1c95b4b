//! MQTT's pings without keys: two bytes from the client, which the server answers with two.

use std::ops::Range;

use wiretoll_capture::Nanos;

use super::record::Record;
use crate::ledger::Ledger;
use crate::time::SECOND;
use crate::{Dir, Phase, Side};

const PING_LEN: usize = 2;
/// The transport closes this soon after an exchange of alerts.
const CLOSES_WITHIN: Nanos = 2 * SECOND;

#[derive(Default)]
pub(super) struct SizedPings {
    /// It counts as a ping until something other than its answer follows.
    unanswered: Option<Request>,
    latest: Option<Exchange>,
    pub answered: u64,
}

struct Request {
    dir: Dir,
    bytes: Range<i64>,
}

struct Exchange {
    request: Request,
    answer_start: i64,
    time: Nanos,
}

impl SizedPings {
    /// Follows the entry of a record of data, with `len` bytes of content.
    pub fn record(&mut self, record: &Record, side: Side, len: usize, ledger: &mut Ledger) {
        let is_ping_sized = len == PING_LEN;
        match self.unanswered.take() {
            Some(request) if is_ping_sized && side == Side::Server => {
                ledger.label(record.dir, record.start, Phase::Idle);
                self.answered += 1;
                let Record { start: answer_start, time, .. } = *record;
                self.latest = Some(Exchange { request, answer_start, time });
            }
            Some(request) => request.withdraw(ledger),
            None => {}
        }
        if is_ping_sized && side == Side::Client {
            ledger.label(record.dir, record.start, Phase::Idle);
            self.unanswered = Some(Request { dir: record.dir, bytes: record.start..record.end() });
        }
    }

    pub fn finish(&mut self, ledger: &mut Ledger) {
        if let Some(request) = self.unanswered.take() {
            request.withdraw(ledger);
        }
    }

    /// TLS 1.3's alerts have the size of pings. Given where each direction's last record starts
    /// and when the transport closed, returns which of the two records are pings all the same.
    pub fn among_last(
        &mut self,
        last: [Option<i64>; 2],
        closed: Option<Nanos>,
        ledger: &mut Ledger,
    ) -> [bool; 2] {
        let mut is_ping = [false; 2];
        let Some(Exchange { request, answer_start, time }) = self.latest.take() else {
            return is_ping;
        };
        let client = request.dir;
        let is_last_answer = last[1 - client] == Some(answer_start);
        let looks_like_close = match closed {
            Some(closed) => closed - time < CLOSES_WITHIN,
            None => self.answered == 1,
        };
        if is_last_answer && looks_like_close {
            request.withdraw(ledger);
            return is_ping;
        }
        is_ping[client] = last[client] == Some(request.bytes.start);
        is_ping[1 - client] = is_last_answer;
        is_ping
    }
}

impl Request {
    fn withdraw(self, ledger: &mut Ledger) {
        ledger.relabel(self.dir, self.bytes.start, self.bytes.end, Phase::Data);
    }
}
