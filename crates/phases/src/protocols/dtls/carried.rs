//! CoAP inside DTLS. With keys, its content shows its pings and its resends. Without them, only
//! pings show, by their size and timing.

use std::collections::VecDeque;
use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::FixedState;
use wiretoll_capture::{Nanos, View};

use crate::ledger::Ledger;
use crate::protocols::coap::{Coap, EMPTY_LEN, EXCHANGE_LIFETIME, Pings};
use crate::protocols::datagram::Datagram;
use crate::time::SECOND;
use crate::{Dir, Phase};

/// A ping follows a silence.
const SHORTEST_SILENCE: Nanos = SECOND;
/// An empty acknowledgement has a ping's size too, but nothing of that size answers it so soon.
const ANSWERED_WITHIN: Nanos = 10 * SECOND;
const REMEMBERED: usize = 16;

#[derive(Default)]
pub(super) struct Carried {
    pub is_on_coap_port: bool,
    /// Opened records have shown it.
    pub is_coap: bool,
    pub has_guessed: bool,
    pings: Pings,
    recent: VecDeque<Sent>,
    /// The latest record, if it could not be opened and may be a ping.
    suspect: Option<Suspect>,
    latest_record: Nanos,
}

struct Sent {
    digest: u64,
    time: Nanos,
}

struct Suspect {
    dir: Dir,
    offsets: Range<i64>,
    time: Nanos,
}

pub(super) struct Verdict {
    pub phase: Phase,
    pub is_resend: bool,
}

impl Carried {
    /// Reads the content of a record of application data.
    pub fn opened(&mut self, record: Datagram, content: &[u8]) -> Verdict {
        let view = View::whole(content);
        let Some(message) = Coap::read(view).filter(Coap::is_well_formed) else {
            return Verdict { phase: Phase::Data, is_resend: false };
        };
        let is_keep_alive = self.pings.is_keep_alive(record.dir, view);
        self.is_coap |= self.is_on_coap_port
            || message.is_request_with_path()
            || (is_keep_alive && message.is_reply());
        let phase = if is_keep_alive { Phase::Idle } else { Phase::Data };
        Verdict { phase, is_resend: self.is_coap && self.was_sent(record, content) }
    }

    /// The phase of a record of application data that could not be opened. `len` is that of its
    /// content, unless padding hides it.
    pub fn sealed(&mut self, record: Datagram, len: Option<usize>, ledger: &mut Ledger) -> Phase {
        let Datagram { dir, time, .. } = record;
        let silence = time - self.latest_record;
        self.latest_record = time;
        let suspect = self.suspect.take();
        if len != Some(EMPTY_LEN) || !self.is_on_coap_port {
            return Phase::Data;
        }
        if let Some(ping) = suspect
            && ping.dir != dir
            && time - ping.time <= ANSWERED_WITHIN
        {
            ledger.relabel(ping.dir, ping.offsets.start, ping.offsets.end, Phase::Idle);
            self.has_guessed = true;
            return Phase::Idle;
        }
        if silence >= SHORTEST_SILENCE {
            self.suspect = Some(Suspect { dir, offsets: record.offsets(), time });
        }
        Phase::Data
    }

    /// Remembers the message, and returns whether it was sent a short while before.
    fn was_sent(&mut self, record: Datagram, content: &[u8]) -> bool {
        let digest = FixedState::default().hash_one((record.dir, content));
        let is_same =
            |sent: &Sent| sent.digest == digest && record.time - sent.time <= EXCHANGE_LIFETIME;
        let was_sent = self.recent.iter().any(is_same);
        self.recent.push_front(Sent { digest, time: record.time });
        self.recent.truncate(REMEMBERED);
        was_sent
    }
}
