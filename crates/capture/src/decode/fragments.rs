//! Puts IP and 6LoWPAN fragments together, within fixed limits.

use std::collections::BTreeMap;

use super::sink::Sink;
use crate::{Ends, Envelope, Hosts, Nanos, Other, View};

const MAX_PENDING_PACKETS: usize = 1024;
const MAX_PACKET_BYTES: usize = 1 << 17;
/// Offsets count in units of this many bytes.
pub(super) const OFFSET_UNIT: usize = 8;
const MAX_FRAGMENTS: usize = MAX_PACKET_BYTES / OFFSET_UNIT;
/// Identifiers are reused, so an old fragment must not join a new packet (RFC 8200, 4.5).
const TIMEOUT: Nanos = 60_000_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum FragmentKey {
    Ip { hosts: Hosts, protocol: u8, id: u32 },
    Sixlowpan { link: Ends<u64>, tag: u16, size: u16 },
}

pub(super) struct Piece<'a> {
    pub offset: usize,
    /// How much of the packet this stands for: more than its own length if it is compressed.
    pub covers: usize,
    /// The packet's length, if this fragment tells it.
    pub total: Option<usize>,
    pub view: View<'a>,
}

pub(super) struct Whole {
    pub envelope: Envelope,
    /// The packet as far as it was captured without a break.
    pub captured: Vec<u8>,
    pub len: usize,
}

struct Held {
    covers: usize,
    len: usize,
    captured: Vec<u8>,
}

#[derive(Default)]
struct Pending {
    serial: u64,
    envelope: Envelope,
    total: Option<usize>,
    covered: usize,
    pieces: BTreeMap<usize, Held>,
}

#[derive(Default)]
pub(super) struct Fragments {
    pending: BTreeMap<FragmentKey, Pending>,
    by_age: BTreeMap<u64, FragmentKey>,
    next_serial: u64,
}

impl Fragments {
    /// Holds a fragment, and returns its packet if that is now whole.
    pub fn add(
        &mut self,
        key: FragmentKey,
        envelope: Envelope,
        piece: Piece,
        sink: &mut dyn Sink,
    ) -> Option<Whole> {
        self.expire(envelope.time, sink);
        let pending = self.pending.entry(key).or_insert_with(|| {
            self.next_serial += 1;
            self.by_age.insert(self.next_serial, key);
            Pending { serial: self.next_serial, ..Pending::default() }
        });
        pending.envelope.absorb(envelope);
        let covered = pending.covered;
        let len = piece.view.len as u32;
        pending.hold(piece);
        // 6LoWPAN's link sends fragments again, but IP never does.
        if pending.covered == covered && matches!(key, FragmentKey::Ip { .. }) {
            pending.envelope.copied_bytes = pending.envelope.copied_bytes.saturating_add(len);
        }
        let serial = pending.serial;
        if pending.envelope.frames as usize > MAX_FRAGMENTS {
            sink.other(self.remove(serial)?.envelope, Other::LoneFragment);
            return None;
        }
        if pending.total != Some(pending.covered) {
            return None;
        }
        self.remove(serial).map(Pending::join)
    }

    pub fn abandon_all(&mut self, sink: &mut dyn Sink) {
        self.expire(Nanos::MAX, sink);
    }

    fn expire(&mut self, now: Nanos, sink: &mut dyn Sink) {
        while let Some((&serial, key)) = self.by_age.first_key_value() {
            let is_fresh =
                self.pending.get(key).is_some_and(|oldest| now - oldest.envelope.time <= TIMEOUT);
            if is_fresh && self.pending.len() < MAX_PENDING_PACKETS {
                break;
            }
            if let Some(abandoned) = self.remove(serial) {
                sink.other(abandoned.envelope, Other::LoneFragment);
            }
        }
    }

    fn remove(&mut self, serial: u64) -> Option<Pending> {
        self.pending.remove(&self.by_age.remove(&serial)?)
    }
}

impl Pending {
    /// Keeps the part of `piece` that no earlier one covers.
    fn hold(&mut self, piece: Piece) {
        self.total = self.total.or(piece.total);
        let before = self.pieces.range(..=piece.offset).next_back();
        let start = before.map_or(0, |(offset, held)| offset + held.covers).max(piece.offset);
        let after =
            self.pieces.range(start..).next().map_or(MAX_PACKET_BYTES, |(offset, _)| *offset);
        let end = after.min(piece.offset + piece.covers);
        if start >= end {
            return;
        }
        let covers = end - start;
        let mut view = piece.view.skip(start - piece.offset).unwrap_or_default();
        if covers != piece.covers {
            view = view.limit(covers);
        }
        self.covered += covers;
        self.pieces.insert(start, Held { covers, len: view.len, captured: view.captured.to_vec() });
    }

    fn join(self) -> Whole {
        let mut whole = Whole { envelope: self.envelope, captured: Vec::new(), len: 0 };
        for held in self.pieces.into_values() {
            if whole.captured.len() == whole.len {
                whole.captured.extend(held.captured);
            }
            whole.len += held.len;
        }
        whole
    }
}
