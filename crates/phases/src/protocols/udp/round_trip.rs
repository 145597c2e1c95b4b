//! The round trip of a flow whose first request was sent again. Its answer may then belong to any
//! of the copies (RFC 6298, section 3), so a later exchange is timed in its place.

use wiretoll_capture::Nanos;

use crate::Dir;

/// Past the handshake, what follows a datagram is less and less likely to be its answer.
const MOST_EXCHANGES: u8 = 4;
/// The direction of a flow's first datagram.
const ASKER: Dir = 0;

#[derive(Default)]
pub(super) struct RoundTrip {
    waiting: Option<Request>,
    /// The first exchange, if its request was sent again.
    first: Option<Exchange>,
    exchanges: u8,
    is_settled: bool,
}

#[derive(Clone, Copy)]
struct Request {
    sent: Nanos,
    /// The time of its latest copy.
    resent: Option<Nanos>,
}

#[derive(Clone, Copy)]
struct Exchange {
    resent: Nanos,
    /// From the latest copy to the answer, and from the first.
    shortest: Nanos,
    longest: Nanos,
}

impl RoundTrip {
    #[inline]
    pub fn is_settled(&self) -> bool {
        self.is_settled
    }

    /// Returns a better round trip to this datagram's sender than the time to its first answer.
    pub fn datagram(&mut self, dir: Dir, time: Nanos, is_resend: bool) -> Option<Nanos> {
        if dir == ASKER {
            if !is_resend {
                self.waiting = Some(Request { sent: time, resent: None });
            } else if let Some(request) = &mut self.waiting {
                request.resent = Some(time);
            }
            return None;
        }
        if is_resend {
            if self.exchanges != 1 {
                return None;
            }
            // Each copy got an answer, so that the latest answer is that of the latest copy.
            let first = self.first?;
            return Some(first.bound(time - first.resent));
        }
        let request = self.waiting.take()?;
        self.exchanges += 1;
        self.is_settled = request.resent.is_none() || self.exchanges == MOST_EXCHANGES;
        match (self.first, request.resent) {
            (Some(first), None) => Some(first.bound(time - request.sent)),
            (None, Some(resent)) => {
                let shortest = (time - resent).max(0);
                self.first = Some(Exchange { resent, shortest, longest: time - request.sent });
                None
            }
            _ => None,
        }
    }
}

impl Exchange {
    fn bound(self, round_trip: Nanos) -> Nanos {
        round_trip.min(self.longest).max(self.shortest)
    }
}
