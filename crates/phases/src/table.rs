//! The open flows, and the decision of when each one is over.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;

use foldhash::HashMap;
use wiretoll_capture::{Address, Endpoint, Nanos, Packet, Transport};

use crate::flow::Flow;
use crate::{Doubt, TransportKind};

/// How many closed flows are kept for their stragglers: the last ACK, a repeated FIN.
const LINGERING: usize = 4096;
/// Long flows go sooner, once their logs hold this many frames: about 20 MB.
const LINGERING_FRAMES: usize = 1 << 19;
/// Below this many flows none is given up for its silence, however long.
const FIRST_SWEEP: usize = 16_384;
const MAX_OPEN: usize = 100_000;

/// Flat words, since one is compared or hashed for every packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct FlowKey {
    lower: u128,
    higher: u128,
    /// The transport, the link, and each end's port and kind of address.
    rest: u128,
}

impl FlowKey {
    #[inline]
    pub fn of(packet: &Packet) -> Self {
        let (kind, link) = match packet.transport {
            Transport::Tcp(_) => (TransportKind::Tcp, 0),
            Transport::Udp => (TransportKind::Udp, 0),
            Transport::Esp => (TransportKind::Esp, 0),
            Transport::Rfcomm { link, .. } => (TransportKind::Rfcomm, link),
            Transport::Att { link } => (TransportKind::Att, link),
        };
        Self::between(kind, link, packet.source, packet.destination)
    }

    /// An IKE initiator's SPI, which stays when the exchange moves to port 4500.
    pub fn ike(spi: u64) -> Self {
        Self { lower: spi.into(), higher: 0, rest: u128::MAX }
    }

    /// The key under which bare ESP between a packet's hosts arrives.
    pub fn esp_beside(packet: &Packet) -> Self {
        let [a, b] = [packet.source, packet.destination].map(|end| Endpoint { port: 0, ..end });
        Self::between(TransportKind::Esp, 0, a, b)
    }

    #[inline]
    fn between(kind: TransportKind, link: u32, a: Endpoint, b: Endpoint) -> Self {
        let flat = |end: Endpoint| {
            let (family, bits) = match end.address {
                Address::V4(bits) => (0, bits.into()),
                Address::V6(bits) => (1, bits),
                Address::BluetoothHost => (2, 0),
                Address::BluetoothPeer(bytes) => {
                    (3, bytes.iter().fold(0, |bits, byte| bits << 8 | u128::from(*byte)))
                }
                Address::BluetoothHandle(handle) => (4, handle.into()),
            };
            (bits, family << 16 | u32::from(end.port))
        };
        let (a, b) = (flat(a), flat(b));
        let (lower, higher) = if a <= b { (a, b) } else { (b, a) };
        let rest = [kind as u32, link, lower.1, higher.1]
            .into_iter()
            .fold(0, |rest, part| rest << 32 | u128::from(part));
        Self { lower: lower.0, higher: higher.0, rest }
    }
}

/// A flow's place in the table.
pub(crate) type Slot = usize;

struct Held {
    flow: Box<Flow>,
    key: FlowKey,
    aliases: Vec<FlowKey>,
    /// Counts flows as they open, to tell this one from the slot's later tenants.
    serial: u64,
    lingers: bool,
}

#[derive(Default)]
pub(crate) struct Table {
    by_key: HashMap<FlowKey, Slot>,
    slots: Vec<Option<Held>>,
    free: Vec<Slot>,
    /// Each with its serial and the room in its log, and then the sum of that room.
    lingering: VecDeque<(Slot, u64, usize)>,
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
        self.slots[slot].as_mut().map(|held| &mut *held.flow)
    }

    pub fn open(&mut self, key: FlowKey, flow: Box<Flow>) -> Slot {
        self.opened += 1;
        let slot = self.free.pop().unwrap_or_else(|| {
            self.slots.push(None);
            self.slots.len() - 1
        });
        self.slots[slot] =
            Some(Held { flow, key, aliases: Vec::new(), serial: self.opened, lingers: false });
        self.by_key.insert(key, slot);
        self.latest = Some((key, slot));
        slot
    }

    /// Makes `key` lead to the flow in `slot`.
    pub fn alias(&mut self, key: FlowKey, slot: Slot) {
        const MAX_ALIASES: usize = 63;
        if let Some(held) = &mut self.slots[slot]
            && held.aliases.len() < MAX_ALIASES
        {
            self.latest = None;
            self.by_key.insert(key, slot);
            if key != held.key && !held.aliases.contains(&key) {
                held.aliases.push(key);
            }
        }
    }

    pub fn remove(&mut self, slot: Slot) -> Option<Box<Flow>> {
        let held = self.slots[slot].take()?;
        for key in [held.key].into_iter().chain(held.aliases) {
            if let Entry::Occupied(entry) = self.by_key.entry(key)
                && *entry.get() == slot
            {
                entry.remove();
            }
        }
        self.latest = None;
        self.free.push(slot);
        Some(held.flow)
    }

    /// Notes that a flow has closed.
    pub fn linger(&mut self, slot: Slot) {
        let Some(held) = self.slots[slot].as_mut().filter(|held| !held.lingers) else { return };
        held.lingers = true;
        self.lingering.push_back((slot, held.serial, held.flow.ledger.room()));
        self.lingering_frames += held.flow.ledger.room();
    }

    /// The next closed flow that has lingered long enough.
    pub fn take_lingered(&mut self) -> Option<Box<Flow>> {
        while self.lingering.len() > LINGERING || self.lingering_frames > LINGERING_FRAMES {
            let (oldest, serial, frames) = self.lingering.pop_front()?;
            self.lingering_frames -= frames;
            if self.slots[oldest].as_ref().is_some_and(|held| held.serial == serial) {
                return self.remove(oldest);
            }
        }
        None
    }

    /// The flows to give up: those that have fallen silent, once there are many, and the stalest at the limit.
    pub fn sweep(&mut self, now: Nanos) -> Vec<Slot> {
        let open = self.slots.len() - self.free.len();
        if open < self.next_sweep.max(FIRST_SWEEP) {
            return Vec::new();
        }
        let mut ended = Vec::new();
        for slot in self.stalest_first() {
            let Some(flow) = self.flow(slot) else { continue };
            let timed_out = now - flow.ledger.last > flow.timeout();
            let crowded = open >= MAX_OPEN && open - ended.len() > MAX_OPEN * 3 / 4;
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
        let held =
            self.slots.iter().enumerate().filter_map(|(slot, held)| Some((slot, held.as_ref()?)));
        let mut order: Vec<_> =
            held.map(|(slot, held)| (held.flow.ledger.last, held.serial, slot)).collect();
        order.sort_unstable();
        order.into_iter().map(|(_, _, slot)| slot).collect()
    }
}
