//! The open flows, and the decision of when each one is over.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;

use foldhash::HashMap;
use wiretoll_capture::Nanos;

use crate::Doubt;
use crate::flow::Flow;
use crate::flow_key::FlowKey;
use crate::time::SECOND;

/// How many closed flows are kept for their stragglers: the last ACK, a repeated FIN.
const LINGERING: usize = 4096;
/// Long flows go sooner, once their logs hold this many frames: about 20 MB.
const LINGERING_FRAMES: usize = 1 << 19;
/// Most stragglers have come after this long, and less room is kept for the rest.
const USUAL_WAIT: Nanos = SECOND;
const OLD_LINGERING_FRAMES: usize = 1 << 17;
/// Below this many flows none is given up for its silence, however long.
const FIRST_SWEEP: usize = 16_384;
const MAX_OPEN: usize = 100_000;
/// What is left after the stalest flows have been given up at the limit.
const OPEN_AFTER_EVICTION: usize = MAX_OPEN * 3 / 4;

/// A flow's place in the table.
pub(crate) type Slot = usize;

/// What the table knows of a flow.
struct Held {
    key: FlowKey,
    aliases: Vec<FlowKey>,
    /// Its key before its latest move, for the answers that were under way.
    former_key: Option<Box<FlowKey>>,
    /// Counts flows as they open, to tell this one from the slot's later tenants.
    serial: u64,
    lingers: bool,
}

/// A flow that has closed. Its slot may since have gone to another.
struct Lingering {
    slot: Slot,
    serial: u64,
    /// The room in its log.
    frames: usize,
    since: Nanos,
}

#[derive(Default)]
pub(crate) struct Table {
    by_key: HashMap<FlowKey, Slot>,
    /// Apart from the rest, so that this list, which each packet needs, stays in the cache.
    flows: Vec<Option<Box<Flow>>>,
    slots: Vec<Option<Held>>,
    free: Vec<Slot>,
    lingering: VecDeque<Lingering>,
    lingering_frames: usize,
    /// Packets come in runs, and comparing a key is cheaper than hashing it.
    latest: Option<(FlowKey, Slot)>,
    opened: u64,
    next_sweep: usize,
}

impl Table {
    #[inline]
    pub fn find(&mut self, key: &FlowKey) -> Option<Slot> {
        if let Some((latest, slot)) = &self.latest
            && latest == key
        {
            return Some(*slot);
        }
        let slot = *self.by_key.get(key)?;
        self.latest = Some((*key, slot));
        Some(slot)
    }

    #[inline]
    pub fn flow(&mut self, slot: Slot) -> Option<&mut Flow> {
        self.flows[slot].as_deref_mut()
    }

    pub fn open(&mut self, key: FlowKey, flow: Box<Flow>) -> Slot {
        self.opened += 1;
        let slot = self.free.pop().unwrap_or_else(|| {
            self.slots.push(None);
            self.flows.push(None);
            self.slots.len() - 1
        });
        self.flows[slot] = Some(flow);
        self.slots[slot] = Some(Held {
            key,
            aliases: Vec::new(),
            former_key: None,
            serial: self.opened,
            lingers: false,
        });
        self.by_key.insert(key, slot);
        self.latest = Some((key, slot));
        slot
    }

    /// Makes `key` lead to the flow in `slot`. A flow with many aliases loses its oldest.
    pub fn alias(&mut self, key: FlowKey, slot: Slot) {
        const MAX_ALIASES: usize = 63;
        let Some(held) = &mut self.slots[slot] else { return };
        self.latest = None;
        self.by_key.insert(key, slot);
        if key == held.key {
            return;
        }
        held.aliases.retain(|alias| *alias != key);
        held.aliases.push(key);
        if held.aliases.len() > MAX_ALIASES {
            let oldest = held.aliases.remove(0);
            self.forget(oldest, slot);
        }
    }

    pub fn remove(&mut self, slot: Slot) -> Option<Box<Flow>> {
        let held = self.slots[slot].take()?;
        let former_key = held.former_key.map(|key| *key);
        for key in [held.key].into_iter().chain(held.aliases).chain(former_key) {
            self.forget(key, slot);
        }
        self.free.push(slot);
        self.flows[slot].take()
    }

    /// Gives the flow in `slot` the key of its new address.
    pub fn rekey(&mut self, key: FlowKey, slot: Slot) {
        let Some(held) = &mut self.slots[slot] else { return };
        let former_key = std::mem::replace(&mut held.key, key);
        if let Some(oldest) = held.former_key.replace(former_key.into()) {
            self.forget(*oldest, slot);
        }
        self.latest = None;
        self.by_key.insert(key, slot);
    }

    /// Unless the key has since gone to another flow.
    fn forget(&mut self, key: FlowKey, slot: Slot) {
        if let Entry::Occupied(entry) = self.by_key.entry(key)
            && *entry.get() == slot
        {
            entry.remove();
        }
        self.latest = None;
    }

    /// Notes that a flow has closed.
    pub fn linger(&mut self, slot: Slot) {
        if let Some(held) = &mut self.slots[slot]
            && let Some(flow) = &self.flows[slot]
            && !held.lingers
        {
            held.lingers = true;
            let frames = flow.ledger.room();
            let since = flow.ledger.last;
            self.lingering.push_back(Lingering { slot, serial: held.serial, frames, since });
            self.lingering_frames += frames;
        }
    }

    /// The next closed flow that has lingered long enough.
    pub fn next_lingered(&mut self, now: Nanos) -> Option<Slot> {
        while self.has_too_many_lingering(now) {
            let oldest = self.lingering.pop_front()?;
            self.lingering_frames -= oldest.frames;
            if self.slots[oldest.slot].as_ref().is_some_and(|held| held.serial == oldest.serial) {
                return Some(oldest.slot);
            }
        }
        None
    }

    fn has_too_many_lingering(&self, now: Nanos) -> bool {
        let is_old = self.lingering.front().is_some_and(|oldest| now - oldest.since > USUAL_WAIT);
        let most_frames = if is_old { OLD_LINGERING_FRAMES } else { LINGERING_FRAMES };
        self.lingering.len() > LINGERING || self.lingering_frames > most_frames
    }

    /// The flows to give up: those that have fallen silent, once there are many, and the stalest at
    /// the limit.
    pub fn sweep(&mut self, now: Nanos) -> Vec<Slot> {
        let open = self.slots.len() - self.free.len();
        if open < self.next_sweep.max(FIRST_SWEEP) {
            return Vec::new();
        }
        let mut ended = Vec::new();
        for slot in self.stalest_first() {
            let Some(flow) = self.flow(slot) else { continue };
            let timed_out = now - flow.ledger.last > flow.timeout();
            let crowded = open >= MAX_OPEN && open - ended.len() > OPEN_AFTER_EVICTION;
            if crowded && !timed_out && !flow.is_closed() {
                flow.ledger.doubts.raise(Doubt::Evicted);
            }
            if timed_out || crowded {
                ended.push(slot);
            }
        }
        self.next_sweep = ((open - ended.len()) * 2).min(MAX_OPEN);
        ended
    }

    pub fn stalest_first(&self) -> Vec<Slot> {
        let mut order = Vec::new();
        for (slot, (held, flow)) in self.slots.iter().zip(&self.flows).enumerate() {
            if let (Some(held), Some(flow)) = (held, flow) {
                order.push((flow.ledger.last, held.serial, slot));
            }
        }
        order.sort_unstable();
        order.into_iter().map(|(_, _, slot)| slot).collect()
    }
}
