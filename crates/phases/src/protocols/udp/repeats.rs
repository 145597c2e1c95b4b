//! Finds a datagram that the capture has shown before, and tells who repeated it: its sender, or
//! the capture, as one on a mirror port or on several interfaces does.

use std::collections::VecDeque;
use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use wiretoll_capture::{Nanos, Packet};

use crate::Dir;
use crate::time::MILLISECOND;

const REMEMBERED: usize = 24;
/// A message's number is near its start, and its tag at its end.
const COMPARED_START: usize = 64;
const COMPARED_END: usize = 32;
/// With less of it in the capture, two datagrams may look the same and still differ.
const LEAST_TO_COMPARE: usize = 32;
/// No timer is this quick.
const MIRRORED_WITHIN: Nanos = MILLISECOND;
/// The same IP id is further proof, so that the copy may have waited in a router's queue.
const MIRRORED_WITH_ID_WITHIN: Nanos = 20 * MILLISECOND;
/// No capture shows one frame more often than this.
const MOST_SIGHTINGS: u8 = 4;

pub(super) struct Repeat {
    pub cause: Cause,
    /// The ledger's offset of the first datagram with these bytes.
    pub start: i64,
}

pub(super) enum Cause {
    Mirror,
    /// So long after it last sent them.
    Sender {
        after: Nanos,
    },
}

#[derive(Default)]
pub(super) struct Repeats {
    recent: VecDeque<Seen>,
    is_monotonous: bool,
}

struct Seen {
    digest: u64,
    start: i64,
    /// Of its latest sighting.
    time: Nanos,
    ip_id: u16,
    /// How many sightings in a row had that IP id.
    sightings: u8,
}

impl Repeats {
    /// `start` is the offset that the datagram gets if it is new.
    #[inline]
    pub fn note(&mut self, dir: Dir, packet: &Packet, start: i64) -> Option<Repeat> {
        let digest = digest(dir, packet)?;
        let time = packet.envelope.time;
        let ip_id = packet.envelope.ip_id;
        let Some(seen) = self.recent.iter_mut().find(|seen| seen.digest == digest) else {
            if self.recent.len() == REMEMBERED {
                self.recent.pop_front();
            }
            self.recent.push_back(Seen { digest, start, time, ip_id, sightings: 1 });
            return None;
        };
        let after = time.saturating_sub(seen.time).saturating_abs();
        let within = if ip_id == 0 { MIRRORED_WITHIN } else { MIRRORED_WITH_ID_WITHIN };
        let has_same_id = ip_id == seen.ip_id;
        seen.time = time;
        seen.ip_id = ip_id;
        seen.sightings = if has_same_id { seen.sightings.saturating_add(1) } else { 1 };
        self.is_monotonous |= seen.sightings > MOST_SIGHTINGS;
        let cause =
            if has_same_id && after < within { Cause::Mirror } else { Cause::Sender { after } };
        Some(Repeat { cause, start: seen.start })
    }

    /// A sender repeats one datagram again and again, with no IP id to tell them apart. What
    /// looked like the capture's copies may then be its own.
    pub fn is_monotonous(&self) -> bool {
        self.is_monotonous
    }
}

#[inline]
fn digest(dir: Dir, packet: &Packet) -> Option<u64> {
    let bytes = packet.payload.captured;
    if !packet.payload.is_whole() && bytes.len() < LEAST_TO_COMPARE {
        return None;
    }
    let (start, rest) = bytes.split_at(bytes.len().min(COMPARED_START));
    let end = &rest[rest.len().saturating_sub(COMPARED_END)..];
    Some(FixedState::default().hash_one((dir, packet.payload.len, start, end)))
}
