//! Without keys, tells PINGs and their ACKs by their size and timing.

use wiretoll_capture::Nanos;

use crate::Dir;
use crate::time::SECOND;

const SHORTEST_SILENCE: Nanos = SECOND;
/// A packet number, a PING, and the short ACK that some stacks add to it.
const LONGEST_PING: usize = 12;
/// A packet number and an ACK with the counts of ECN.
const LONGEST_ACK: usize = 20;

#[derive(Default)]
pub(super) struct SealedPings {
    latest: Option<Latest>,
}

#[derive(Clone, Copy)]
struct Latest {
    dir: Dir,
    time: Nanos,
    is_ping: bool,
    /// It holds more than an ACK, so that one will follow, however slow the link is.
    awaits_ack: bool,
}

impl SealedPings {
    /// `len` is that of a 1-RTT packet's number and frames.
    pub fn is_keep_alive(&mut self, dir: Dir, time: Nanos, len: usize) -> bool {
        let mut is_ping = false;
        let mut answers_ping = false;
        if let Some(latest) = self.latest {
            let is_reply = latest.dir != dir;
            let is_ack = is_reply && (latest.awaits_ack || latest.is_ping);
            is_ping = len <= LONGEST_PING && !is_ack && time - latest.time >= SHORTEST_SILENCE;
            answers_ping = len <= LONGEST_ACK && is_reply && latest.is_ping;
        }
        self.latest = Some(Latest { dir, time, is_ping, awaits_ack: len > LONGEST_ACK });
        is_ping || answers_ping
    }
}
