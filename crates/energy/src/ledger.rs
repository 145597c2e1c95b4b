//! What `account` gives all connections together, for many curves over the same connections.

use wiretoll_phases::{OtherFrame, PerPhase, Phase};

use crate::account::{Curve, Gaps};
use crate::timeline::Timeline;
use crate::totals::Energy;

pub(crate) struct Ledger {
    /// In order, and together all of time.
    slots: Vec<Slot>,
    gaps: Gaps,
}

/// A time in which no connection opens, closes or changes its phase.
struct Slot {
    from_s: f64,
    to_s: f64,
    /// How many connections are in each phase.
    open: PerPhase<i32>,
}

impl Ledger {
    pub fn new(timelines: &[Timeline], others: &[OtherFrame]) -> Self {
        let mut changes = Vec::new();
        for span in timelines.iter().flat_map(|timeline| &timeline.spans) {
            changes.push((span.from_s, span.phase, 1));
            changes.push((span.to_s, span.phase, -1));
        }
        // A connection of one frame takes no time, and still parts a start-up from a tail.
        changes.extend(timelines.iter().map(|timeline| (timeline.start_s, Phase::Connect, 0)));
        changes.sort_by(|a, b| a.0.total_cmp(&b.0));

        let mut slots = Vec::new();
        let mut from_s = f64::NEG_INFINITY;
        let mut open = PerPhase::<i32>::default();
        for (at_s, phase, change) in changes {
            if at_s > from_s {
                slots.push(Slot { from_s, to_s: at_s, open });
                from_s = at_s;
            }
            open[phase] += change;
        }
        slots.push(Slot { from_s, to_s: f64::INFINITY, open: PerPhase::default() });
        Self { slots, gaps: Gaps::new(others) }
    }

    /// The energy outside connections, and that of each phase.
    pub fn sums(&self, curve: &impl Curve) -> (Energy, PerPhase<f64>) {
        let mut gaps = self.gaps.clone();
        let mut phases_j = PerPhase::<f64>::default();
        for slot in &self.slots {
            let open: i32 = Phase::ALL.iter().map(|phase| slot.open[*phase]).sum();
            if open <= 0 {
                gaps.add(curve, slot.from_s, slot.to_s);
                continue;
            }
            let each_j = curve.net_j(slot.from_s, slot.to_s) / f64::from(open);
            for phase in Phase::ALL {
                phases_j[phase] += each_j * f64::from(slot.open[phase]);
            }
        }
        (gaps.totals(), phases_j)
    }
}
