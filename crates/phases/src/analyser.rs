//! Sorts a capture's packets into flows, and keeps the totals that no connection holds.

use std::collections::BTreeMap;
use std::sync::Arc;

use wiretoll_capture::{
    Address, Decoder, Envelope, Frame, Nanos, Other, Packet, Sink, View, seconds,
};
use wiretoll_units::show;

use crate::bursts::Bursts;
use crate::flow::{Flow, Shared};
use crate::table::{FlowKey, Slot, Table};
use crate::udp::{CopyWatch, ike_initiator};
use crate::{BurstTally, Cause, Connection, Describer, Doubt, Ended, Keys, Options};

/// Frames go in one at a time, and [`Self::take_ended`] yields the flows that are over.
pub struct Analyser {
    decoder: Decoder,
    flows: Flows,
    /// The stamps of the first, the earliest, the latest and the previous frame.
    clock: Option<[Nanos; 4]>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tally {
    pub frames: u64,
    pub bytes: u64,
}

impl Tally {
    #[inline]
    pub(crate) fn add(&mut self, frames: u64, bytes: u64) {
        self.frames += frames;
        self.bytes += bytes;
    }
}

/// A frame that is in no connection.
#[derive(Clone, Copy, Debug)]
pub struct OtherFrame {
    pub at_s: f64,
    pub bytes: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Summary {
    pub all: Tally,
    pub duration_s: f64,
    /// The first packet's stamp, in nanoseconds since the Unix epoch.
    pub started: Option<Nanos>,
    pub other: BTreeMap<Other, Tally>,
    pub bursts: BTreeMap<Cause, BurstTally>,
    /// How many connections raised each doubt.
    pub doubts: BTreeMap<Doubt, u64>,
    /// With [`Options::timeline`]: the frames outside connections that were on the device's link.
    pub timeline: Vec<OtherFrame>,
    /// How often a frame was stamped over a second before the one ahead of it.
    pub steps_back: u64,
}

impl Summary {
    pub fn other_bytes(&self) -> u64 {
        self.other.values().map(|tally| tally.bytes).sum()
    }

    pub fn is_filtered(&self) -> bool {
        self.other.contains_key(&Other::Filtered)
    }

    pub fn warnings(&self) -> Vec<String> {
        let is_routine = |what: &Other| {
            matches!(what, Other::Arp | Other::Icmp | Other::LinkControl | Other::Filtered)
        };
        let unread =
            self.other.iter().filter(|(what, _)| !is_routine(what)).map(|(what, tally)| {
                format!(
                    "{} ({}) went to other_bytes: {what}",
                    show::counted(tally.frames, "frame"),
                    show::bytes(tally.bytes)
                )
            });
        let doubts = self.doubts.iter().map(|(doubt, count)| {
            format!("{} {}", show::counted(*count, "connection"), doubt.warning())
        });
        let clock = (self.steps_back > 0).then(|| {
            let times = show::counted(self.steps_back, "time");
            format!("the capture's clock stepped back by over a second {times}, so durations there are doubtful; if files were merged, sort them with reordercap")
        });
        unread.chain(doubts).chain(clock).collect()
    }
}

#[derive(Default)]
struct Flows {
    table: Table,
    shared: Shared,
    bursts: Bursts,
    copies: CopyWatch,
    summary: Summary,
    ended: Vec<Ended>,
}

impl Analyser {
    pub fn new(options: Options, keys: Keys) -> Self {
        let shared = Shared { options, keys, ..Shared::default() };
        Self {
            decoder: Decoder::default(),
            flows: Flows { shared, ..Flows::default() },
            clock: None,
        }
    }

    /// An analyser for what a tunnel among `outer`'s flows carries.
    pub(crate) fn inside(outer: &Shared) -> Self {
        let options = Options { idle_after: outer.options.idle_after, ..Options::default() };
        let mut analyser = Self::new(options, outer.keys.clone());
        analyser.flows.shared.depth = outer.depth + 1;
        analyser
    }

    /// Adds the secrets that a capture carries in itself.
    pub fn key_log(&mut self, text: &[u8]) {
        Arc::make_mut(&mut self.flows.shared.keys.tls).add(text);
    }

    #[inline]
    pub fn frame(&mut self, frame: &Frame) {
        let summary = &mut self.flows.summary;
        summary.all.add(1, frame.view.len as u64);
        if let Some(time) = frame.time {
            let [first, earliest, latest, previous] = self.clock.unwrap_or([time; 4]);
            summary.steps_back += u64::from(previous - time > 1_000_000_000);
            self.clock = Some([first, earliest.min(time), latest.max(time), time]);
        }
        let time = self.clock.map_or(0, |[first, .., previous]| previous - first);
        self.decoder.frame(frame, time, &mut self.flows);
    }

    /// Reads a tunnel's plaintext, showing each packet in it to `watch` as well.
    pub(crate) fn tunnelled(
        &mut self,
        envelope: Envelope,
        hosts: (Address, Address),
        protocol: u8,
        payload: View,
        watch: &mut dyn FnMut(&Packet),
    ) {
        struct Watched<'a>(&'a mut Flows, &'a mut dyn FnMut(&Packet));
        impl Sink for Watched<'_> {
            fn packet(&mut self, packet: &Packet) {
                self.1(packet);
                self.0.packet(packet);
            }

            fn other(&mut self, envelope: Envelope, what: Other) {
                self.0.other(envelope, what);
            }
        }
        self.decoder.tunnelled(
            envelope,
            wiretoll_capture::Hosts { source: hosts.0, destination: hosts.1 },
            protocol,
            payload,
            &mut Watched(&mut self.flows, watch),
        );
    }

    #[inline]
    pub fn has_ended(&self) -> bool {
        !self.flows.ended.is_empty()
    }

    #[inline]
    pub fn take_ended(&mut self) -> impl Iterator<Item = Ended> {
        self.flows.ended.drain(..)
    }

    /// Ends and describes every flow that has not been taken.
    pub fn finish(self, mut each: impl FnMut(Connection)) -> Summary {
        let mut describer = Describer::new(self.flows.shared.options.clone());
        let mut summary =
            self.end_all(|ended| describer.describe(ended).into_iter().for_each(&mut each));
        describer.complete(&mut summary);
        summary
    }

    /// Ends every open flow, handing each to `each` in the order of their last frames. The summary
    /// awaits [`Describer::complete`].
    pub fn end_all(mut self, mut each: impl FnMut(Ended)) -> Summary {
        self.decoder.finish(&mut self.flows);
        self.take_ended().for_each(&mut each);
        for slot in self.flows.table.stalest_first() {
            let flow = self.flows.table.remove(slot);
            self.flows.end(flow);
            self.take_ended().for_each(&mut each);
        }
        let mut summary = self.flows.summary;
        summary.bursts = self.flows.bursts.finish();
        summary.started = self.clock.map(|[first, ..]| first);
        summary.duration_s =
            self.clock.map_or(0.0, |[_, earliest, latest, _]| seconds(latest - earliest));
        summary
    }
}

impl Flows {
    #[inline]
    fn slot_for(&mut self, packet: &Packet) -> Slot {
        let key = FlowKey::of(packet);
        let ike = ike_initiator(packet).map(FlowKey::ike);
        let mut known = self.table.find(&key);
        if let Some(slot) = known
            && self.table.flow(slot).is_some_and(|flow| flow.is_replaced_by(packet))
        {
            let replaced = self.table.remove(slot);
            self.end(replaced);
            known = None;
        }
        let slot = known.or_else(|| self.same_exchange(ike?, packet)).unwrap_or_else(|| {
            for slot in self.table.sweep(packet.envelope.time) {
                let flow = self.table.remove(slot);
                self.end(flow);
            }
            self.table.open(key, Box::new(Flow::new(packet, &self.shared.options)))
        });
        if let Some(ike) = ike {
            [key, FlowKey::esp_beside(packet), ike]
                .into_iter()
                .for_each(|key| self.table.alias(key, slot));
        }
        slot
    }

    /// The flow in which this IKE exchange began on other ports.
    fn same_exchange(&mut self, ike: FlowKey, packet: &Packet) -> Option<Slot> {
        let slot = self.table.find(&ike)?;
        let hosts = self.table.flow(slot)?.ends.map(|end| end.address);
        (hosts.contains(&packet.source.address) && hosts.contains(&packet.destination.address))
            .then_some(slot)
    }

    fn end(&mut self, flow: Option<Box<Flow>>) {
        let Some(mut flow) = flow else { return };
        flow.flush(&mut self.shared);
        self.ended.push(Ended(flow));
    }
}

impl Sink for Flows {
    #[inline]
    fn packet(&mut self, packet: &Packet) {
        let (envelope, options) = (packet.envelope, &self.shared.options);
        // A real packet can look like a copy by chance, but hardly the first of its flow.
        if self.copies.is_copy(packet) && self.table.find(&FlowKey::of(packet)).is_none() {
            return self.other(envelope, Other::DecryptedCopy);
        }
        if !options.filter.admits_time(envelope.time)
            || !options.admits([packet.source, packet.destination])
        {
            return self.other(envelope, Other::Filtered);
        }
        let slot = self.slot_for(packet);
        let Some(flow) = self.table.flow(slot) else { return };
        let cause = flow.packet(packet, &mut self.shared);
        self.bursts.frame(envelope.time, envelope.bytes, cause);
        if flow.is_ipsec() {
            self.copies.saw_tunnel(packet);
        } else if flow.is_closed() {
            self.table.linger(slot);
            while let lingered @ Some(_) = self.table.take_lingered() {
                self.end(lingered);
            }
        }
    }

    fn other(&mut self, envelope: Envelope, mut what: Other) {
        if !self.shared.options.filter.admits_time(envelope.time) {
            what = Other::Filtered;
        } else if what == Other::Icmp && self.copies.follows_tunnel(envelope) {
            what = Other::DecryptedCopy;
        }
        self.summary
            .other
            .entry(what)
            .or_default()
            .add(envelope.frames.into(), envelope.bytes.into());
        let cause = match what {
            Other::Filtered | Other::DecryptedCopy => return,
            Other::Arp => Cause::Arp,
            _ => Cause::Other,
        };
        self.bursts.frame(envelope.time, envelope.bytes, cause);
        if self.shared.options.timeline {
            self.summary
                .timeline
                .push(OtherFrame { at_s: seconds(envelope.time), bytes: envelope.bytes });
        }
    }
}
