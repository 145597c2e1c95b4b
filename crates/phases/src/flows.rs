//! Sorts a capture's packets into flows, and keeps the totals that no connection holds.

use wiretoll_capture::{Envelope, Hosts, Other, Packet, Sink, seconds};

use crate::bursts::Bursts;
use crate::clock::Recent;
use crate::flow::Flow;
use crate::flow_key::FlowKey;
use crate::protocols::{CopyWatch, ike_initiator};
use crate::shared::Shared;
use crate::table::{Slot, Table};
use crate::{Cause, Ended, OtherFrame, Summary};

pub(crate) struct Flows {
    pub shared: Shared,
    pub summary: Summary,
    pub ended: Vec<Ended>,
    pub recent: Recent,
    table: Table,
    bursts: Bursts,
    copies: CopyWatch,
}

impl Flows {
    pub fn new(shared: Shared) -> Self {
        Self {
            shared,
            summary: Summary::default(),
            ended: Vec::new(),
            recent: Recent::default(),
            table: Table::default(),
            bursts: Bursts::default(),
            copies: CopyWatch::default(),
        }
    }

    pub fn end_all(mut self, mut each: impl FnMut(Ended)) -> Summary {
        for ended in self.ended.drain(..) {
            each(ended);
        }
        for slot in self.table.stalest_first() {
            if let Some(flow) = self.table.remove(slot) {
                each(Ended::new(flow, &mut self.shared));
            }
        }
        self.summary.bursts = self.bursts.finish();
        self.summary
    }

    #[inline]
    fn slot_for(&mut self, packet: &Packet) -> Slot {
        let key = FlowKey::of(packet);
        let mut known = self.table.find(&key);
        if let Some(flow) = known.and_then(|slot| self.table.flow(slot)) {
            flow.prefetch();
        }
        let is_foreign = known
            .is_none_or(|slot| self.table.flow(slot).is_some_and(|flow| flow.has_other_id(packet)));
        // The ports go first, as some servers give every session the same id.
        if is_foreign && let Some(slot) = self.moved_session(packet) {
            if known != Some(slot) {
                self.follow(slot, key, packet);
            }
            return slot;
        }
        if let Some(slot) = known
            && let Some(flow) = self.table.flow(slot)
            && flow.is_replaced_by(packet)
        {
            // A NAT may have given the port to another device, while the first lives on by its id.
            if !flow.has_ids || flow.is_closed() {
                self.end(slot);
            }
            known = None;
        }
        let Some(spi) = ike_initiator(packet) else {
            return known.unwrap_or_else(|| self.open(key, packet));
        };
        let exchange = FlowKey::ike(spi);
        let known = known.or_else(|| self.same_exchange(exchange, packet));
        let slot = known.unwrap_or_else(|| self.open(key, packet));
        for alias in [key, FlowKey::esp_beside(packet), exchange] {
            self.table.alias(alias, slot);
        }
        slot
    }

    fn open(&mut self, key: FlowKey, packet: &Packet) -> Slot {
        for stale in self.table.sweep(packet.envelope.time) {
            self.end(stale);
        }
        self.table.open(key, Box::new(Flow::new(packet, &self.shared.options)))
    }

    /// The flow that an id in this packet belongs to.
    #[inline]
    fn moved_session(&mut self, packet: &Packet) -> Option<Slot> {
        self.shared.connection_ids.find(packet, |id| {
            let slot = self.table.find(&id)?;
            if self.table.flow(slot)?.may_move_with(packet) { Some(slot) } else { None }
        })
    }

    fn follow(&mut self, slot: Slot, key: FlowKey, packet: &Packet) {
        self.table.rekey(key, slot);
        if let Some(flow) = self.table.flow(slot) {
            flow.follow(packet);
        }
    }

    /// The flow in which this IKE exchange began on other ports.
    fn same_exchange(&mut self, exchange: FlowKey, packet: &Packet) -> Option<Slot> {
        let slot = self.table.find(&exchange)?;
        let hosts = self.table.flow(slot)?.ends.map(|end| end.address);
        let has_same_hosts =
            hosts.contains(&packet.source.address) && hosts.contains(&packet.destination.address);
        if has_same_hosts { Some(slot) } else { None }
    }

    fn end(&mut self, slot: Slot) {
        if let Some(flow) = self.table.remove(slot) {
            self.ended.push(Ended::new(flow, &mut self.shared));
        }
    }

    fn count_other(&mut self, envelope: Envelope, mut what: Other, hosts: Option<Hosts>) {
        if !self.shared.options.filter.admits_time(envelope.time) {
            what = Other::Filtered;
        } else if what == Other::Icmp && self.copies.follows_tunnel(envelope) {
            what = Other::DecryptedCopy;
        }
        let tally = self.summary.other.entry(what).or_default();
        tally.add(envelope.frames.into(), envelope.bytes.into());
        let cause = match what {
            Other::Filtered | Other::DecryptedCopy => return,
            Other::Signalling | Other::ExportedPayload => return,
            Other::Arp => Cause::Arp,
            _ => Cause::Other,
        };
        self.bursts.frame(envelope.time, envelope.bytes, cause);
        if self.shared.options.timeline {
            let stays_on_link =
                matches!(what, Other::Arp | Other::LinkControl | Other::EtherType(_));
            let frame = OtherFrame::new(seconds(envelope.time), envelope.bytes);
            let frame = OtherFrame { stays_on_link, envelope, hosts, ..frame };
            match &self.shared.options.overflow {
                Some(overflow) => overflow.put_other(frame),
                None => self.summary.timeline.push(frame),
            }
        }
    }
}

impl Sink for Flows {
    #[inline]
    fn packet(&mut self, packet: &Packet) {
        self.recent.note(packet);
        let envelope = packet.envelope;
        // A real packet can look like a copy by chance, but hardly the first of its flow.
        if self.copies.is_copy(packet) && self.table.find(&FlowKey::of(packet)).is_none() {
            return self.other(envelope, Other::DecryptedCopy);
        }
        let options = &self.shared.options;
        if !options.filter.admits_time(envelope.time)
            || !options.admits([&packet.source, &packet.destination])
        {
            return self.other(envelope, Other::Filtered);
        }
        let slot = self.slot_for(packet);
        let Some(flow) = self.table.flow(slot) else { return };
        let cause = flow.packet(packet, &mut self.shared);
        self.bursts.frame(envelope.time, envelope.bytes, cause);
        if flow.leaves_copies() {
            self.copies.saw_tunnel(packet);
        } else if flow.is_closed() {
            self.table.linger(slot);
            while let Some(lingered) = self.table.next_lingered(envelope.time) {
                self.end(lingered);
            }
        }
        while let Some(id) = self.shared.connection_ids.take_new() {
            self.table.alias(id, slot);
            if let Some(flow) = self.table.flow(slot) {
                flow.has_ids = true;
            }
        }
    }

    fn other(&mut self, envelope: Envelope, what: Other) {
        self.count_other(envelope, what, None);
    }

    fn other_between(&mut self, envelope: Envelope, what: Other, hosts: Hosts) {
        self.count_other(envelope, what, Some(hosts));
    }
}
