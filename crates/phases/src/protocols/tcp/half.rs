//! What one end of a TCP connection has sent.

use wiretoll_capture::{Nanos, TcpHeader};

use super::reassembly::Reassembly;
use crate::time::MILLISECOND;

/// No retransmission timer is this quick.
const DUPLICATE_WITHIN: Nanos = MILLISECOND;

/// Offsets count from its first payload byte, so that its SYN is at -1.
#[derive(Default)]
pub(super) struct Half {
    /// The sequence number of offset 0.
    pub base: Option<u32>,
    /// The offset after the last byte sent.
    pub sent: i64,
    /// The offset up to which the other end has acknowledged.
    pub acked: Option<i64>,
    /// When its latest SYN went out.
    pub syn: Option<Nanos>,
    pub fin: Option<i64>,
    pub mss: Option<u16>,
    pub awaits_keep_alive_reply: bool,
    pub reassembly: Reassembly,
    previous: Fingerprint,
    previous_time: Nanos,
}

#[derive(Default, PartialEq)]
struct Fingerprint {
    seq: u32,
    checksum: u16,
    len: usize,
}

impl Half {
    /// Undoes the wrap of sequence numbers.
    #[inline]
    pub fn offset(&self, seq: u32) -> Option<i64> {
        let near = self.base?.wrapping_add(self.sent as u32);
        Some(self.sent + i64::from(seq.wrapping_sub(near) as i32))
    }

    /// Notes a segment, and returns whether it is the previous one captured again.
    #[inline]
    pub fn remember(&mut self, header: &TcpHeader, len: usize, time: Nanos) -> bool {
        let segment = Fingerprint { seq: header.seq, checksum: header.checksum, len };
        let is_duplicate = segment == self.previous && time - self.previous_time < DUPLICATE_WITHIN;
        self.previous = segment;
        self.previous_time = time;
        is_duplicate
    }
}
