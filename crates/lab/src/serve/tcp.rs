//! What one TCP connection's segments say of its delivery. A socket cannot tell: it takes an answer
//! long before the client has it, and ignores the acknowledgement that a reset carries.

use smoltcp::wire::{TcpPacket, TcpSeqNumber};
use wiretoll_phases::Side;

pub type Segment<'a> = TcpPacket<&'a [u8]>;

#[derive(Default)]
pub struct Tcp {
    /// The first of the server's sequence numbers that the client has not acknowledged.
    unacknowledged: Option<TcpSeqNumber>,
    /// How many it has, of which the SYN takes one.
    acknowledged: u64,
    after_server_fin: Option<TcpSeqNumber>,
    has_client_fin: bool,
    pub is_reset: bool,
    /// A keep-alive probe of the server's awaits its answer.
    pub is_probing: bool,
    pub answered_probes: u64,
}

impl Tcp {
    /// Whether this is the server's keep-alive probe, or what follows from one. Those are
    /// wiretoll's doing, and no cost of the device's.
    pub fn is_probe(&mut self, segment: &Segment, from: Side, has_been_idle: bool) -> bool {
        let is_bare = segment.payload().is_empty() && !segment.syn() && !segment.fin();
        if from == Side::Client {
            let is_answer = std::mem::take(&mut self.is_probing) && is_bare;
            self.answered_probes += u64::from(is_answer);
            self.is_reset |= is_answer && segment.rst();
            return is_answer;
        }
        // RFC 9293, 3.8.4: a probe bears the last number that was acknowledged.
        let repeats = Some(segment.seq_number() + 1) == self.unacknowledged;
        self.is_probing |= is_bare && repeats && has_been_idle;
        self.is_probing && is_bare
    }

    /// Returns whether the client has got further.
    pub fn follow(&mut self, segment: &Segment, from: Side) -> bool {
        self.is_reset |= segment.rst();
        if from == Side::Server {
            if segment.syn() && !self.is_established() {
                self.unacknowledged = Some(segment.seq_number());
            }
            if segment.fin() {
                self.after_server_fin = Some(segment.seq_number() + segment.segment_len());
            }
            return false;
        }
        self.has_client_fin |= segment.fin();
        if let Some(before) = self.unacknowledged
            && segment.ack()
            && segment.ack_number() > before
        {
            self.acknowledged += (segment.ack_number() - before) as u64;
            self.unacknowledged = Some(segment.ack_number());
            return true;
        }
        // A client's own keep-alive may repeat one byte.
        segment.payload().len() > 1 || (segment.psh() && !segment.payload().is_empty())
    }

    pub fn is_established(&self) -> bool {
        self.acknowledged > 0
    }

    pub fn delivered_bytes(&self) -> u64 {
        self.acknowledged.saturating_sub(1)
    }

    pub fn is_closed(&self) -> bool {
        let is_fin_acknowledged =
            self.after_server_fin.is_some() && self.after_server_fin == self.unacknowledged;
        self.is_reset || (self.has_client_fin && is_fin_acknowledged)
    }
}
