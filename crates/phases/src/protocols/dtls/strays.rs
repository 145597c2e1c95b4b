//! Tells a session that goes on from a new port, without a connection id, from one that began
//! before the capture. Neither shows a handshake.

use foldhash::HashMap;
use wiretoll_capture::{Address, Endpoint, Packet};

const MAX_SESSIONS: usize = 1 << 16;
/// So many records may be lost between the last from the old port and the first from the new.
const LONGEST_GAP: u64 = 16;

/// The sessions whose start is in the capture, by their server.
#[derive(Default)]
pub(crate) struct KnownSessions {
    /// The epoch and number of the latest record from each host, and under `None` from any host.
    /// DTLS 1.3 hides its numbers.
    latest: HashMap<(Endpoint, Option<Address>), Option<u64>>,
}

/// What speaks for a flow being the rest of a known session.
#[derive(Clone, Copy, Default)]
pub(super) struct Likeness {
    has_same_host: bool,
    numbers_go_on: bool,
}

impl KnownSessions {
    /// Notes a client's protected record.
    pub(super) fn note(&mut self, packet: &Packet, number: Option<u64>) {
        if self.latest.len() >= MAX_SESSIONS {
            self.latest.clear();
        }
        for host in [Some(packet.source.address), None] {
            self.latest.insert((packet.destination, host), number);
        }
    }

    pub(super) fn likeness(&self, packet: &Packet, number: Option<u64>) -> Likeness {
        let of_host = self.latest.get(&(packet.destination, Some(packet.source.address)));
        let latest = of_host.or_else(|| self.latest.get(&(packet.destination, None)));
        let numbers_go_on = match (latest, number) {
            (Some(&Some(latest)), Some(next)) => next > latest && next - latest <= LONGEST_GAP,
            _ => false,
        };
        Likeness { has_same_host: of_host.is_some(), numbers_go_on }
    }
}

impl Likeness {
    /// A server cannot read records from a port that it does not know, so that its silence is a
    /// third sign. Two of the three decide.
    pub fn is_stray(self, is_answered: bool) -> bool {
        let signs = [self.has_same_host, self.numbers_go_on, !is_answered];
        signs.into_iter().filter(|sign| *sign).count() >= 2
    }
}
