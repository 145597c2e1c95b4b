//! Puts each byte and each moment of one connection into exactly one phase.
//!
//! A frame's phase is often known only later: its record is incomplete, a segment before it is
//! missing, or it turns out to be the last. So frames wait in a bounded log, protocols label
//! offsets in each direction's payload, and the two meet when a frame is settled.

use wiretoll_capture::{Endpoint, Nanos, Packet, seconds};

use crate::doubt::Doubts;
use crate::findings::Findings;
use crate::{
    Connection, Cost, Dir, Layers, Mark, Options, Pause, PerPhase, Phase, RecordTally, Side,
    Silence, Waits,
};

/// The older half is settled when the log or the labels reach these lengths.
const MAX_WAITING_FRAMES: usize = 4096;
/// Room for a short connection, which is made only once a flow is more than a probe.
const USUAL_FRAMES: usize = 24;
const MAX_LABELS: usize = 16_384;
const SECOND: Nanos = 1_000_000_000;
/// A sender that fills its packets this far is taken to be limited by the network.
const FULL_PAYLOAD: u32 = 1000;
const OPENING_TURNS: u32 = 6;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Claim {
    Fixed(Phase),
    /// The frame's payload starts at this offset.
    Payload {
        start: i64,
        repeat: bool,
    },
    /// The frame goes with the byte at this offset of the other direction.
    Acknowledges(i64),
}

#[derive(Clone, Copy)]
struct Entry {
    time: Nanos,
    claim: Claim,
    bytes: u32,
    payload: u32,
    dir: u8,
}

#[derive(Default)]
pub(crate) struct Ledger {
    waiting: Vec<Entry>,
    /// Each label holds from its offset to the next. Before the first, payload is `data`.
    labels: [Vec<(i64, Phase)>; 2],
    /// Datagrams take consecutive offsets, as if they were a stream.
    next_datagram: [i64; 2],
    idle_after: Option<Nanos>,
    keeps_timeline: bool,

    pub packets: [u64; 2],
    /// Headers as they come. Protocols move payload out of `application` as they explain it.
    pub layers: Layers,
    pub doubts: Doubts,
    pub first: Nanos,
    pub last: Nanos,
    /// When the transport's own set-up ended, and who ended it.
    pub connected: Option<(Nanos, Dir)>,
    pub handshake_end: Option<Nanos>,
    /// The round trip from the capture point to the sender of each direction.
    pub legs: Option<[Nanos; 2]>,
    first_closing: Option<Nanos>,
    settled: Settled,
    /// With the client as the first direction.
    records: RecordTally,
    /// The direction, time and joined length of the latest records.
    record_run: (Dir, Nanos, usize),
    tiny_records: Vec<f64>,
    extra_fragments: u64,
}

#[derive(Default)]
struct Settled {
    bytes: PerPhase<[u64; 2]>,
    last_frame: PerPhase<Option<Nanos>>,
    last_active: Option<Nanos>,
    silences: Vec<(Nanos, Nanos)>,
    last_payload: Option<Entry>,
    turns: u32,
    /// Time spent waiting for each direction's sender: in the handshake, and afterwards.
    thinking: [[Nanos; 2]; 2],
    opening_pause: Option<(Nanos, Dir)>,
    /// Header bytes of the frames that only a secured connection sends.
    security_frames: u64,
    timeline: Vec<Mark>,
}

impl Ledger {
    pub fn new(time: Nanos, options: &Options) -> Self {
        Self {
            first: time,
            last: time,
            idle_after: options.idle_after,
            keeps_timeline: options.timeline,
            ..Self::default()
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
        self.layers.link += u64::from(envelope.bytes - payload - transport - ip);
        self.packets[dir] += u64::from(envelope.frames);
        self.first = self.first.min(envelope.time);
        self.last = self.last.max(envelope.time);
        if self.waiting.len() >= MAX_WAITING_FRAMES {
            self.settle(MAX_WAITING_FRAMES / 2);
        } else if self.waiting.len() == 4 {
            self.waiting.reserve_exact(USUAL_FRAMES - 4);
        }
        self.waiting.push(Entry {
            time: envelope.time,
            claim,
            bytes: envelope.bytes,
            payload,
            dir: dir as u8,
        });
    }

    pub fn application_record(&mut self, dir: Dir, time: Nanos, len: usize, overhead: usize) {
        const AT_ONCE: Nanos = SECOND / 50;
        const ONE_PACKET: usize = 1400;
        let (sender, latest, joined) = self.record_run;
        let joins =
            joined > 0 && sender == dir && time - latest < AT_ONCE && joined + len <= ONE_PACKET;
        self.record_run = (dir, time, if joins { joined + len } else { len });
        self.records.joinable[Side::ALL[dir]] += u64::from(joins);
        self.records.count += 1;
        self.records.overhead += overhead as u64;
        if self.keeps_timeline && len <= 2 {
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
        if self.legs.is_none() && self.packets[dir] == 0 && self.packets[1 - dir] > 0 {
            let mut legs = [0; 2];
            legs[dir] = (packet.envelope.time - self.last).max(0);
            self.legs = Some(legs);
        }
        if packet.envelope.ip_bytes >= 20 * packet.envelope.frames {
            self.extra_fragments += u64::from(packet.envelope.frames.saturating_sub(1));
        }
        let start = self.next_datagram[dir];
        self.next_datagram[dir] += packet.payload.len as i64 + 1;
        self.frame(dir, packet, Claim::Payload { start, repeat: false });
        self.label(dir, start, Phase::Data);
        start
    }

    /// Gives `phase` to the payload from `offset` on.
    #[inline]
    pub fn label(&mut self, dir: Dir, offset: i64, phase: Phase) {
        let labels = &mut self.labels[dir];
        while labels.pop_if(|label| label.0 >= offset).is_some() {}
        if labels.last().map_or(Phase::Data, |label| label.1) != phase {
            labels.push((offset, phase));
            if labels.len() >= MAX_LABELS {
                self.settle(self.waiting.len() / 2);
                self.labels[dir].drain(..MAX_LABELS / 2);
            }
        }
    }

    /// Changes the phase of `start..end` and leaves later labels as they are.
    pub fn relabel(&mut self, dir: Dir, start: i64, end: i64, phase: Phase) {
        let after = self.phase_at(dir, end);
        let labels = &mut self.labels[dir];
        let replaced = labels.partition_point(|label| label.0 < start)
            ..labels.partition_point(|label| label.0 <= end);
        labels.splice(replaced, [(start, phase), (end, after)]);
    }

    #[inline]
    pub fn phase_at(&self, dir: Dir, offset: i64) -> Phase {
        let labels = &self.labels[dir];
        labels[..labels.partition_point(|label| label.0 <= offset)]
            .last()
            .map_or(Phase::Data, |label| label.1)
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
    }

    /// How many frames its log has room for.
    pub fn room(&self) -> usize {
        self.waiting.capacity()
    }

    fn rtt(&self) -> Option<Nanos> {
        self.legs.map(|[a, b]| a.saturating_add(b))
    }

    fn settle(&mut self, count: usize) {
        let idle_after =
            self.idle_after.unwrap_or(SECOND.max(self.rtt().unwrap_or(0).saturating_mul(4)));
        for index in 0..count {
            let entry = self.waiting[index];
            let phase = self.settle_bytes(entry);
            self.settle_time(entry, phase, idle_after);
        }
        self.waiting.drain(..count);
    }

    /// Returns the phase of the frame's headers.
    fn settle_bytes(&mut self, entry: Entry) -> Phase {
        let dir = usize::from(entry.dir);
        let (phase, start) = match entry.claim {
            Claim::Fixed(phase) => (phase, None),
            Claim::Acknowledges(offset) => (self.phase_at(1 - dir, offset), None),
            Claim::Payload { start, .. } => (self.phase_at(dir, start), Some(start)),
        };
        let Some(mut from) = start else {
            self.settled.bytes[phase][dir] += u64::from(entry.bytes);
            match (entry.claim, phase) {
                (Claim::Fixed(_), Phase::Connect) => {
                    self.settled.last_frame.connect = Some(entry.time)
                }
                (Claim::Fixed(_), Phase::Close) => self.closing(entry.time),
                (Claim::Acknowledges(_), Phase::Handshake) => {
                    self.settled.security_frames += u64::from(entry.bytes)
                }
                _ => {}
            }
            return phase;
        };
        let headers = u64::from(entry.bytes - entry.payload);
        self.settled.bytes[phase][dir] += headers;
        let end = from + i64::from(entry.payload);
        let (mut current, mut carries_data, mut closes) = (phase, false, false);
        let labels = &self.labels[dir];
        let inside = labels[labels.partition_point(|label| label.0 <= from)..]
            .iter()
            .take_while(|label| label.0 < end);
        for &(until, next) in inside.chain(&[(end, phase)]) {
            self.settled.bytes[current][dir] += (until - from) as u64;
            self.settled.last_frame[current] =
                self.settled.last_frame[current].max(Some(entry.time));
            carries_data |= matches!(current, Phase::Data | Phase::Idle);
            closes |= current == Phase::Close;
            (from, current) = (until, next);
        }
        if closes {
            self.closing(entry.time);
        }
        if !carries_data {
            self.settled.security_frames += headers;
        }
        phase
    }

    fn settle_time(&mut self, entry: Entry, phase: Phase, idle_after: Nanos) {
        let settled = &mut self.settled;
        if self.keeps_timeline {
            let from = Side::ALL[usize::from(entry.dir)];
            settled.timeline.push(Mark {
                at_s: seconds(entry.time),
                bytes: entry.bytes,
                from,
                phase,
                has_payload: entry.payload > 0,
            });
        }
        if phase == Phase::Idle {
            return;
        }
        let last = settled.last_active.unwrap_or(self.first);
        if entry.time - last > idle_after {
            settled.silences.push((last, entry.time));
        }
        settled.last_active = settled.last_active.max(Some(entry.time));

        let (Claim::Payload { repeat, .. }, Phase::Handshake | Phase::Data) = (entry.claim, phase)
        else {
            return;
        };
        let opening =
            self.connected.map(|(time, dir)| Entry { time, dir: dir as u8, payload: 0, ..entry });
        let Some(before) = settled.last_payload.replace(entry).or(opening) else { return };
        let (dir, gap) = (usize::from(entry.dir), entry.time - before.time);
        let is_turn = before.dir != entry.dir;
        let thinking = match self.legs {
            Some(legs) if !repeat && is_turn => gap.saturating_sub(legs[dir]).max(0),
            Some(_) if !repeat && before.payload < FULL_PAYLOAD => gap.max(0),
            _ => 0,
        };
        settled.turns += u32::from(is_turn);
        if settled.turns <= OPENING_TURNS
            && (SECOND / 2..10 * SECOND).contains(&thinking)
            && self.connected.is_some()
        {
            settled.opening_pause = settled.opening_pause.max(Some((thinking, dir)));
        }
        if phase == Phase::Handshake || gap <= idle_after {
            let total = &mut settled.thinking[usize::from(phase == Phase::Data)][dir];
            *total = total.saturating_add(thinking);
        }
    }

    /// Adds the figures to what was `found`, with `up` as the client's direction.
    pub fn close(&mut self, ends: [Endpoint; 2], up: Dir, mut found: Findings) -> Connection {
        self.settle(self.waiting.len());
        let settled = std::mem::take(&mut self.settled);
        let not_before =
            |earlier: Nanos, time: Option<Nanos>| time.unwrap_or(earlier).clamp(earlier, self.last);
        let connect_end =
            not_before(self.first, self.connected.map(|end| end.0).or(settled.last_frame.connect));
        let handshake_end =
            not_before(connect_end, self.handshake_end.or(settled.last_frame.handshake));
        let data_end = not_before(handshake_end, settled.last_frame.data);
        let idle_end = not_before(data_end, self.first_closing.or(Some(self.last)));
        let edges = [self.first, connect_end, handshake_end, data_end, idle_end, self.last];

        let silences =
            settled.silences.iter().map(|&(from, to)| (from.max(handshake_end), to.min(data_end)));
        let silences: Vec<_> = silences.filter(|(from, to)| to > from).collect();
        let silent: Nanos = silences.iter().map(|(from, to)| to - from).sum();
        let mut durations =
            PerPhase::from_fn(|phase| edges[phase as usize + 1] - edges[phase as usize]);
        durations.data -= silent;
        durations.idle += silent;
        let phases = PerPhase::from_fn(|phase| Cost {
            start_s: seconds(edges[phase as usize]),
            duration_s: seconds(durations[phase]),
            bytes_up: settled.bytes[phase][up],
            bytes_down: settled.bytes[phase][1 - up],
        });
        let silences = silences
            .into_iter()
            .map(|(from, to)| Silence { from_s: seconds(from), to_s: seconds(to) })
            .collect();

        let mut all_waits = None;
        if self.legs.is_some() {
            let handshake = waits(settled.thinking[0], durations.handshake, up);
            let mut all = waits(settled.thinking[1], durations.data, up);
            all += handshake;
            all.network_s += seconds(durations.connect);
            all_waits = Some(all);
            found.inferred(&["waits"]);
            if let Some(described) = &mut found.handshake {
                described.waits = Some(handshake);
            }
        }
        let side = |dir: Dir| if dir == up { Side::Client } else { Side::Server };
        let opening_pause = settled
            .opening_pause
            .map(|(time, dir)| Pause { by: side(dir), duration_s: seconds(time) });
        let joinable = crate::PerSide::from_fn(|of| self.records.joinable[side(of as Dir)]);
        let mut tiny_records = std::mem::take(&mut self.tiny_records);
        tiny_records.sort_by(f64::total_cmp);
        let mut timeline = settled.timeline;
        for mark in &mut timeline {
            mark.from = side(mark.from as Dir);
        }

        let bytes_up: u64 = Phase::ALL.iter().map(|&phase| phases[phase].bytes_up).sum();
        let bytes_down: u64 = Phase::ALL.iter().map(|&phase| phases[phase].bytes_down).sum();
        let cleartext_bytes = self.layers.security.map(|security| {
            (bytes_up + bytes_down).saturating_sub(security + settled.security_frames)
        });
        Connection {
            transport: found.transport,
            client: ends[up],
            server: ends[1 - up],
            security: found.security,
            version: found.version,
            cipher_suite: found.cipher_suite,
            group: found.group,
            sni: found.sni,
            protocol: found.protocol,
            resumed: found.resumed,
            mutual: found.mutual,
            start_s: seconds(self.first),
            duration_s: seconds(self.last - self.first),
            rtt_s: self.rtt().map(seconds),
            packets_up: self.packets[up],
            packets_down: self.packets[1 - up],
            bytes_up,
            bytes_down,
            phases,
            layers: self.layers,
            cleartext_bytes,
            waits: all_waits,
            opening_pause,
            handshake: found.handshake,
            inner: found.inner,
            doubts: self.doubts.list(),
            basis: found.basis,
            silences,
            timeline,
            records: RecordTally { joinable, ..self.records },
            tiny_records,
            extra_fragments: self.extra_fragments,
        }
    }
}

/// Whatever part of `total` neither end spent thinking was the network's.
fn waits(thinking: [Nanos; 2], total: Nanos, up: Dir) -> Waits {
    let client = thinking[up].min(total);
    let server = thinking[1 - up].min(total - client);
    Waits {
        client_s: seconds(client),
        server_s: seconds(server),
        network_s: seconds(total - client - server),
    }
}
