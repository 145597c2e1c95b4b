//! What a security protocol over UDP is given, and what it must do.

use std::ops::Range;

use wiretoll_capture::{Nanos, Packet, View};

use crate::findings::Findings;
use crate::ledger::Ledger;
use crate::shared::Shared;
use crate::{Dir, Keys};

/// Makes a protocol's reader, if this packet is one of its own.
pub(crate) type Recogniser = fn(&Packet, &Keys) -> Option<Box<dyn Reader>>;

/// Follows one flow, from the packet that was recognised on.
pub(crate) trait Reader: Send {
    /// Labels the parts of `datagram` with their phases, and moves its overhead to other layers.
    fn datagram(
        &mut self,
        datagram: Datagram,
        packet: &Packet,
        ledger: &mut Ledger,
        shared: &mut Shared,
    );

    /// Says what was found. Returns the client's direction, if a handshake shows it.
    fn finish(self: Box<Self>, ledger: &mut Ledger, found: &mut Findings) -> Option<Dir>;

    /// Whether `payload` opens another connection between the same ends.
    fn is_replaced_by(&self, _payload: &[u8]) -> bool {
        false
    }

    /// Whether `payload` has another connection id than this direction had so far.
    fn has_other_id(&self, _dir: Dir, _payload: &[u8]) -> bool {
        false
    }

    /// Whether `payload`, which has one of its ids, may be its next datagram from another port.
    fn may_move_with(&self, _payload: View) -> bool {
        true
    }

    /// Reads what still waits for a datagram that never came.
    fn flush(&mut self, _shared: &mut Shared) {}

    /// Whether a keep-alive of one byte is part of this protocol, and so `security`.
    fn owns_fillers(&self) -> bool {
        false
    }

    /// Whether it knows which of its packets an answer belongs to, and tells the ledger itself.
    fn times_round_trip(&self) -> bool {
        false
    }

    fn is_closed(&self) -> bool {
        false
    }

    /// Whether a capture may show its packets a second time, decrypted.
    fn leaves_copies(&self) -> bool {
        false
    }
}

/// A datagram that is already in the ledger, as application data until a protocol says otherwise.
#[derive(Clone, Copy)]
pub(crate) struct Datagram<'a> {
    pub dir: Dir,
    /// The ledger's offset of the payload's first byte.
    pub start: i64,
    pub time: Nanos,
    pub payload: View<'a>,
}

impl Datagram<'_> {
    /// Its first `count` bytes at most.
    pub fn limit(self, count: usize) -> Self {
        Self { payload: self.payload.limit(count), ..self }
    }

    /// What follows its first `count` bytes.
    pub fn after(self, count: usize) -> Self {
        Self {
            start: self.start + count as i64,
            payload: self.payload.skip(count).unwrap_or_default(),
            ..self
        }
    }

    /// The offsets that it takes in the ledger.
    pub fn offsets(self) -> Range<i64> {
        self.start..self.start + self.payload.len as i64
    }
}
