//! The ledger of an open flow, as its protocol writes to it.

use std::sync::Arc;

use wiretoll_capture::{Nanos, Packet, seconds};

use super::entry::{Claim, Connected, Entry};
use super::labels::Labels;
use super::records::RecordCount;
use super::settled::{Pace, Settled};
use crate::facts::Doubts;
use crate::overflow::{MOST_KEPT_MARKS, Overflow};
use crate::prefetch::{prefetch, prefetch_end};
use crate::time::SECOND;
use crate::{Dir, Doubt, Layers, Mark, Options, Phase, Side};

/// The older half is settled when the log or the labels reach these lengths.
const MAX_WAITING_FRAMES: usize = 4096;
const MAX_LABELS: usize = 16_384;
/// Room for a short connection, which is made only once a flow is more than a probe.
const USUAL_FRAMES: usize = 24;
const PROBE_FRAMES: usize = 4;
/// By default a silence is idle once it is longer than a second and than this many round trips.
const IDLE_ROUND_TRIPS: Nanos = 4;
/// As long as one of MQTT's pings.
const TINY_RECORD: usize = 2;
const SHORTEST_IP_HEADER: u32 = 20;

#[derive(Default)]
pub(crate) struct Ledger {
    pub packets: [u64; 2],
    /// Headers as they come. Protocols move payload out of `application` as they explain it.
    pub layers: Layers,
    pub doubts: Doubts,
    pub first: Nanos,
    pub last: Nanos,
    pub connected: Option<Connected>,
    pub handshake_end: Option<Nanos>,
    /// The round trip from the capture point to the sender of each direction.
    pub legs: Option<[Nanos; 2]>,

    pub(super) waiting: Vec<Entry>,
    pub(super) settled: Settled,
    pub(super) first_closing: Option<Nanos>,
    pub(super) records: RecordCount,
    pub(super) tiny_records: Vec<f64>,
    pub(super) extra_fragments: u64,
    /// With the first direction as the client's.
    pub(super) refusals: Vec<crate::Refusal>,

    labels: [Labels; 2],
    /// Datagrams take consecutive offsets, as if they were a stream.
    next_datagram: [i64; 2],
    idle_after: Option<Nanos>,
    pub keeps_timeline: bool,
    overflow: Option<Arc<dyn Overflow>>,
    /// The numbers of what went there.
    pub(super) shelved: Vec<usize>,
}

impl Ledger {
    pub fn new(time: Nanos, options: &Options) -> Self {
        Self {
            first: time,
            last: time,
            idle_after: options.idle_after,
            keeps_timeline: options.timeline,
            overflow: options.overflow.clone(),
            ..Self::default()
        }
    }

    #[inline]
    pub fn prefetch(&self) {
        prefetch(&self.packets);
        prefetch(&self.layers);
        prefetch(&self.last);
        prefetch(&self.connected);
        prefetch_end(&self.waiting);
        for labels in &self.labels {
            labels.prefetch();
        }
    }

    #[inline]
    pub fn frame(&mut self, dir: Dir, packet: &Packet, claim: Claim) {
        let envelope = packet.envelope;
        // Header compression can make a packet longer than its frames; the frames decide.
        let payload = (packet.payload.len as u32).min(envelope.bytes);
        let transport = packet.transport_bytes.min(envelope.bytes - payload);
        let ip = envelope.ip_bytes.min(envelope.bytes - payload - transport);
        self.layers.application += u64::from(payload);
        self.layers.transport += u64::from(transport);
        self.layers.ip += u64::from(ip);
        let copied = envelope.copied_bytes.min(envelope.bytes - payload - transport - ip);
        if copied > 0 {
            self.layers.retransmitted += u64::from(copied);
            self.doubts.raise(Doubt::Duplicates);
        }
        let link_bytes = envelope.bytes - payload - transport - ip - copied;
        self.layers.link += u64::from(link_bytes);
        self.packets[dir] += u64::from(envelope.frames);
        self.first = self.first.min(envelope.time);
        self.last = self.last.max(envelope.time);
        if self.waiting.len() >= MAX_WAITING_FRAMES {
            self.settle(MAX_WAITING_FRAMES / 2);
        } else if self.waiting.len() == PROBE_FRAMES {
            self.waiting.reserve_exact(USUAL_FRAMES - PROBE_FRAMES);
        }
        self.waiting.push(Entry {
            time: envelope.time,
            claim,
            bytes: envelope.bytes,
            link_bytes,
            payload,
            dir: dir as u8,
            is_copy: false,
        });
    }

    pub fn refusal(&mut self, dir: Dir, time: Nanos, how: crate::Refused) {
        if self.keeps_details() {
            self.refusals.push(crate::Refusal { at_s: seconds(time), from: Side::of(dir, 0), how });
        }
    }

    /// What only advice needs is left out where memory must stay bounded.
    fn keeps_details(&self) -> bool {
        self.keeps_timeline && self.overflow.is_none()
    }

    pub fn application_record(&mut self, dir: Dir, time: Nanos, len: usize, overhead: usize) {
        self.records.add(dir, time, len, overhead);
        if self.keeps_details() && len <= TINY_RECORD {
            self.tiny_records.push(seconds(time));
        }
    }

    pub fn reclaim_latest(&mut self, phase: Phase) {
        if let Some(latest) = self.waiting.last_mut() {
            latest.claim = Claim::Fixed(phase);
        }
    }

    /// Enters a datagram as `data`, and returns the offset under which to label its parts.
    pub fn datagram(&mut self, dir: Dir, packet: &Packet) -> i64 {
        let is_first_reply = self.packets[dir] == 0 && self.packets[1 - dir] > 0;
        if self.legs.is_none() && is_first_reply {
            self.set_round_trip(dir, packet.envelope.time - self.last);
        }
        let start = self.next_datagram[dir];
        self.next_datagram[dir] += packet.payload.len as i64 + 1;
        self.count_fragments(packet);
        self.frame(dir, packet, Claim::Payload { start, repeat: false });
        self.label(dir, start, Phase::Data);
        start
    }

    /// Enters a datagram that has the same bytes, and so the same phases, as the one at `start`.
    pub fn repeated_datagram(&mut self, dir: Dir, packet: &Packet, start: i64) {
        self.count_fragments(packet);
        self.frame(dir, packet, Claim::Payload { start, repeat: true });
    }

    /// Notes that the latest frame held nothing new, so that a timer sent it.
    pub fn mark_latest_as_repeat(&mut self) {
        if let Some(Entry { claim: Claim::Payload { repeat, .. }, .. }) = self.waiting.last_mut() {
            *repeat = true;
        }
    }

    /// The offset that the next datagram of this direction gets.
    pub fn next_offset(&self, dir: Dir) -> i64 {
        self.next_datagram[dir]
    }

    /// Over UDP only the round trip to the end that answers first is known.
    pub fn set_round_trip(&mut self, answerer: Dir, round_trip: Nanos) {
        let mut legs = [0; 2];
        legs[answerer] = round_trip.max(0);
        self.legs = Some(legs);
    }

    fn count_fragments(&mut self, packet: &Packet) {
        // Only IP's own fragments each have an IP header.
        if packet.envelope.ip_bytes >= SHORTEST_IP_HEADER * packet.envelope.frames {
            self.extra_fragments += u64::from(packet.envelope.frames.saturating_sub(1));
        }
    }

    /// Gives `phase` to the payload from `offset` on.
    #[inline]
    pub fn label(&mut self, dir: Dir, offset: i64, phase: Phase) {
        if self.labels[dir].set(offset, phase) && self.labels[dir].len() >= MAX_LABELS {
            self.settle(self.waiting.len() / 2);
            self.labels[dir].forget_oldest(MAX_LABELS / 2);
        }
    }

    /// Changes the phase of `start..end` and leaves later labels as they are.
    pub fn relabel(&mut self, dir: Dir, start: i64, end: i64, phase: Phase) {
        self.labels[dir].replace(start, end, phase);
    }

    #[inline]
    pub fn phase_at(&self, dir: Dir, offset: i64) -> Phase {
        self.labels[dir].phase_at(offset)
    }

    /// Notes a closing frame. A warning alert in the middle of a handshake closes nothing.
    pub fn closing(&mut self, time: Nanos) {
        if self.handshake_end.is_none_or(|end| time >= end) {
            self.first_closing = Some(self.first_closing.map_or(time, |first| first.min(time)));
        }
    }

    /// Takes up to `count` bytes out of `application`, for the caller to add to another layer.
    pub fn explain(&mut self, count: u64) -> u64 {
        let count = count.min(self.layers.application);
        self.layers.application -= count;
        count
    }

    pub fn security(&mut self, count: u64) {
        let count = self.explain(count);
        *self.layers.security.get_or_insert(0) += count;
    }

    pub fn transport(&mut self, count: u64) {
        self.layers.transport += self.explain(count);
    }

    pub fn retransmitted(&mut self, count: u64) {
        self.layers.retransmitted += self.explain(count);
        if count > 0
            && let Some(latest) = self.waiting.last_mut()
        {
            latest.is_copy = true;
        }
    }

    /// How many frames its log has room for.
    pub fn room(&self) -> usize {
        self.waiting.capacity()
    }

    pub fn rtt(&self) -> Option<Nanos> {
        self.legs.map(|[a, b]| a.saturating_add(b))
    }

    /// Makes the phases of the oldest `count` frames final.
    pub(super) fn settle(&mut self, count: usize) {
        let round_trips = self.rtt().unwrap_or(0).saturating_mul(IDLE_ROUND_TRIPS);
        let idle_after = self.idle_after.unwrap_or(SECOND.max(round_trips));
        let pace =
            Pace { first: self.first, connected: self.connected, legs: self.legs, idle_after };
        for index in 0..count {
            let entry = self.waiting[index];
            let verdict = self.settled.add_bytes(entry, &self.labels);
            if verdict.closes {
                self.closing(entry.time);
            }
            self.settled.add_time(entry, verdict.phase, &pace);
            if self.keeps_timeline {
                self.settled.timeline.push(Mark {
                    at_s: seconds(entry.time),
                    bytes: entry.bytes,
                    link_bytes: entry.link_bytes,
                    from: Side::of(entry.dir.into(), 0),
                    phase: verdict.phase,
                    has_payload: entry.payload > 0,
                    is_copy: entry.is_copy,
                    offset: entry.claim.offset(),
                });
            }
        }
        self.waiting.drain(..count);
        if let Some(overflow) = &self.overflow
            && self.settled.timeline.len() >= MOST_KEPT_MARKS
        {
            self.shelved.push(overflow.put_marks(&std::mem::take(&mut self.settled.timeline)));
        }
    }
}
