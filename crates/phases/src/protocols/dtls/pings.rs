//! CoAP's pings inside DTLS: by their content with keys, and else by their size and timing.

use std::ops::Range;

use wiretoll_capture::{Nanos, View};

use crate::ledger::Ledger;
use crate::protocols::coap::{EMPTY_LEN, Pings};
use crate::protocols::datagram::Datagram;
use crate::time::SECOND;
use crate::{Dir, Phase};

/// A ping follows a silence.
const SHORTEST_SILENCE: Nanos = SECOND;
/// An empty acknowledgement has a ping's size too, but nothing of that size answers it so soon.
const ANSWERED_WITHIN: Nanos = 10 * SECOND;

#[derive(Default)]
pub(super) struct InnerPings {
    opened: Pings,
    /// The latest record, if it could not be opened and may be a ping.
    suspect: Option<Suspect>,
    latest_record: Nanos,
    pub has_guessed: bool,
}

struct Suspect {
    dir: Dir,
    offsets: Range<i64>,
    time: Nanos,
}

impl InnerPings {
    /// Notes a record of application data that has another size than a ping.
    pub fn pass(&mut self, time: Nanos) {
        self.latest_record = time;
        self.suspect = None;
    }

    /// The phase of a record that has a ping's size. Its `content` is there if it was opened.
    pub fn phase(
        &mut self,
        record: Datagram,
        content: Option<[u8; EMPTY_LEN]>,
        is_on_coap_port: bool,
        ledger: &mut Ledger,
    ) -> Phase {
        let Datagram { dir, time, .. } = record;
        let silence = time - std::mem::replace(&mut self.latest_record, time);
        let suspect = self.suspect.take();
        if let Some(content) = content {
            let is_keep_alive = self.opened.is_keep_alive(dir, View::whole(&content));
            return if is_keep_alive { Phase::Idle } else { Phase::Data };
        }
        if let Some(ping) = suspect
            && ping.dir != dir
            && time - ping.time <= ANSWERED_WITHIN
        {
            ledger.relabel(ping.dir, ping.offsets.start, ping.offsets.end, Phase::Idle);
            self.has_guessed = true;
            return Phase::Idle;
        }
        if is_on_coap_port && silence >= SHORTEST_SILENCE {
            self.suspect = Some(Suspect { dir, offsets: record.offsets(), time });
        }
        Phase::Data
    }
}
