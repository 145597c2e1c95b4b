//! An ended flow's ledger to its connection.

use std::ops::Range;

use wiretoll_capture::{Endpoint, Nanos, seconds};

use super::open::Ledger;
use crate::findings::Findings;
use crate::{Connection, Cost, Dir, Pause, PerPhase, Phase, Shelved, Side, Silence, Waits};

impl Ledger {
    /// Adds the figures to what was `found`, with `up` as the client's direction.
    pub fn close(&mut self, ends: [Endpoint; 2], up: Dir, mut found: Findings) -> Connection {
        self.settle(self.waiting.len());
        let stretches = self.stretches();
        let settled = std::mem::take(&mut self.settled);

        let silences = within(settled.silences, &stretches.data);
        let silent: Nanos = silences.iter().map(|silence| silence.end - silence.start).sum();
        let mut durations =
            PerPhase::from_fn(|phase| stretches[phase].end - stretches[phase].start);
        durations.data -= silent;
        durations.idle += silent;
        let phases = PerPhase::from_fn(|phase| Cost {
            start_s: seconds(stretches[phase].start),
            duration_s: seconds(durations[phase]),
            bytes_up: settled.bytes[phase][up],
            bytes_down: settled.bytes[phase][1 - up],
        });

        let mut all_waits = None;
        if self.legs.is_some() {
            let in_handshake = waits(settled.handshake_thinking, durations.handshake, up);
            let mut all = waits(settled.data_thinking, durations.data, up);
            all += in_handshake;
            all.network_s += seconds(durations.connect);
            all_waits = Some(all);
            found.inferred(&["waits"]);
            if let Some(handshake) = &mut found.handshake {
                handshake.waits = Some(in_handshake);
            }
        }
        let opening_pause = settled
            .opening_pause
            .map(|pause| Pause { by: Side::of(pause.by, up), duration_s: seconds(pause.duration) });
        let mut tiny_records = std::mem::take(&mut self.tiny_records);
        tiny_records.sort_by(f64::total_cmp);
        let mut refusals = std::mem::take(&mut self.refusals);
        for refusal in &mut refusals {
            refusal.from = Side::of(refusal.from as Dir, up);
        }
        let mut timeline = settled.timeline;
        for mark in &mut timeline {
            mark.from = Side::of(mark.from as Dir, up);
        }

        let bytes_up: u64 = Phase::ALL.iter().map(|&phase| phases[phase].bytes_up).sum();
        let bytes_down: u64 = Phase::ALL.iter().map(|&phase| phases[phase].bytes_down).sum();
        let cleartext_bytes = self.layers.security.map(|security| {
            (bytes_up + bytes_down).saturating_sub(security + settled.security_frames)
        });
        Connection {
            attachment: found.attachment,
            is_for_many: found.is_for_many,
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
            silences: silences.into_iter().map(in_seconds).collect(),
            timeline,
            shelved: Shelved {
                numbers: std::mem::take(&mut self.shelved),
                has_sides_swapped: up == 1,
            },
            records: self.records.tally(up),
            tiny_records,
            refusals,
            extra_fragments: self.extra_fragments,
        }
    }

    /// Divides the time from the first frame to the last among the phases, in their order.
    fn stretches(&self) -> PerPhase<Range<Nanos>> {
        let last_frame = &self.settled.last_frame;
        let from =
            |start: Nanos, end: Option<Nanos>| start..end.unwrap_or(start).clamp(start, self.last);
        let connected = self.connected.map(|connected| connected.time);
        let connect = from(self.first, connected.or(last_frame.connect));
        let handshake = from(connect.end, self.handshake_end.or(last_frame.handshake));
        let data = from(handshake.end, last_frame.data);
        let idle = from(data.end, self.first_closing.or(Some(self.last)));
        let close = idle.end..self.last;
        PerPhase { connect, handshake, data, idle, close }
    }
}

/// The parts of `silences` that lie in `stretch`.
fn within(mut silences: Vec<Range<Nanos>>, stretch: &Range<Nanos>) -> Vec<Range<Nanos>> {
    for silence in &mut silences {
        silence.start = silence.start.max(stretch.start);
        silence.end = silence.end.min(stretch.end);
    }
    silences.retain(|silence| !silence.is_empty());
    silences
}

fn in_seconds(silence: Range<Nanos>) -> Silence {
    Silence { from_s: seconds(silence.start), to_s: seconds(silence.end) }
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
