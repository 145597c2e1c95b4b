//! Cuts a capture's time into slots, in each of which the same connections are in the same phases.

use serde::{Deserialize, Serialize};
use wiretoll_phases::{Connection, OtherFrame, PerPhase, Phase};

use crate::timeline::Timeline;

/// A connection enters a phase or leaves it. With `by` zero, only a slot ends there.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Change {
    pub at_s: f64,
    phase: Phase,
    by: i8,
}

/// Every moment at which a connection's share must be known.
pub(crate) fn changes(timeline: &Timeline, with_messages: bool) -> Vec<Change> {
    let moment = |at_s| Change { at_s, phase: Phase::Connect, by: 0 };
    let mut changes = Vec::with_capacity(2 * timeline.spans.len());
    for span in &timeline.spans {
        changes.push(Change { at_s: span.from_s, phase: span.phase, by: 1 });
        changes.push(Change { at_s: span.to_s, phase: span.phase, by: -1 });
    }
    // A connection of one frame takes no time, and still parts a start-up from a tail.
    if changes.is_empty() {
        changes.push(moment(timeline.start_s));
    }
    if with_messages && timeline.connection.handshake.is_some() {
        changes.extend(message_edges(timeline.connection).into_iter().map(moment));
    }
    changes
}

/// The start of the handshake phase, and each message's end within it. A message's time lasts from
/// the one before to itself.
pub(crate) fn message_edges(connection: &Connection) -> Vec<f64> {
    let mut latest_s = connection.phases.handshake.start_s;
    let mut edges = vec![latest_s];
    for message in connection.handshake.iter().flat_map(|handshake| &handshake.messages) {
        latest_s = message.at_s.min(connection.phases.data.start_s).max(latest_s);
        edges.push(latest_s);
    }
    edges
}

/// What a slot without connections begins or ends with.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Bound {
    /// It reaches to infinity.
    Nothing,
    Connection,
    /// A frame outside connections.
    Other,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Slot {
    pub from_s: f64,
    pub to_s: f64,
    /// How many connections are in each phase.
    pub open: PerPhase<i32>,
    pub after: Bound,
    pub before: Bound,
}

impl Slot {
    #[inline]
    pub fn connections(&self) -> i32 {
        Phase::ALL.iter().map(|phase| self.open[*phase]).sum()
    }
}

/// Is told of what happens in the order of its times, with the changes of a moment before its
/// frames. Each call returns the slot that it ends.
pub(crate) struct Slicer {
    /// Its end is not yet known.
    current: Slot,
}

impl Default for Slicer {
    fn default() -> Self {
        let current = Slot {
            from_s: f64::NEG_INFINITY,
            to_s: f64::INFINITY,
            open: PerPhase::default(),
            after: Bound::Nothing,
            before: Bound::Nothing,
        };
        Self { current }
    }
}

impl Slicer {
    pub fn change(&mut self, change: Change) -> Option<Slot> {
        let ended = self.cut(change.at_s, Bound::Connection);
        self.current.open[change.phase] += i32::from(change.by);
        ended
    }

    pub fn other_frame(&mut self, at_s: f64) -> Option<Slot> {
        if self.current.connections() > 0 { None } else { self.cut(at_s, Bound::Other) }
    }

    /// So that a long connection need not be priced in one piece.
    pub fn cut_if_open(&mut self, at_s: f64) -> Option<Slot> {
        if self.current.connections() > 0 { self.cut(at_s, Bound::Connection) } else { None }
    }

    pub fn finish(self) -> Slot {
        self.current
    }

    fn cut(&mut self, at_s: f64, bound: Bound) -> Option<Slot> {
        if at_s <= self.current.from_s {
            return None;
        }
        let ended = Slot { to_s: at_s, before: bound, ..self.current };
        self.current.from_s = at_s;
        self.current.after = bound;
        Some(ended)
    }
}

/// In order, and together all of time.
pub(crate) fn slots(timelines: &[Timeline], others: &[OtherFrame]) -> Vec<Slot> {
    let mut all: Vec<Change> = timelines.iter().flat_map(|it| changes(it, false)).collect();
    all.sort_by(|a, b| a.at_s.total_cmp(&b.at_s));
    let mut others_s: Vec<f64> = others.iter().map(|frame| frame.at_s).collect();
    others_s.sort_by(f64::total_cmp);

    let mut slicer = Slicer::default();
    let mut slots = Vec::new();
    let mut others_s = others_s.into_iter().peekable();
    for change in all {
        while let Some(at_s) = others_s.next_if(|at_s| *at_s < change.at_s) {
            slots.extend(slicer.other_frame(at_s));
        }
        slots.extend(slicer.change(change));
    }
    slots.extend(others_s.filter_map(|at_s| slicer.other_frame(at_s)));
    slots.push(slicer.finish());
    slots
}
