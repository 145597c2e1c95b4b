//! Tells a trace's sleep from its activity.

use crate::excursions::{Excursion, Windows};
use crate::paging::with_paging;
use crate::trace::{Span, Trace};

/// A blip this short is a beacon or a timer, and part of the floor, if something larger happens
/// too.
const BLIP_S: f64 = 0.02;
/// The shares of the largest excursion's energy below which another is part of the floor.
const BLIP_SHARE: f64 = 0.25;
const BLIP_SHARE_AMONG_BLIPS: f64 = 0.01;
const NEGLIGIBLE_SHARE: f64 = 0.001;

/// A pause does not end a wake-up if it is under this share of what surrounds it, within bounds.
const PAUSE_SHARE: f64 = 0.1;
const ALWAYS_A_PAUSE_S: f64 = 0.08;
const LONGEST_PAUSE_S: f64 = 1.0;

impl Trace {
    /// The draw in the deepest sleep, without beacons or paging.
    pub fn floor_w(&self) -> f64 {
        let floors = self.floors_w();
        floors.iter().sum::<f64>() / floors.len() as f64
    }

    /// The same in each of some equal parts of the sleep, whose spread tells how sure it is.
    pub fn floors_w(&self) -> Vec<f64> {
        match &self.detail {
            Some(detail) => detail.floors_w.clone(),
            None => Windows::of(&self.bins).floors_w(),
        }
    }

    /// The excursions that are too long to be beacons.
    pub fn long_excursions(&self) -> impl Iterator<Item = Span> {
        let spans = self.excursions().into_iter().map(|excursion| excursion.span);
        spans.filter(|span| span.duration() > BLIP_S)
    }

    /// The wake-ups, as the power alone shows them.
    pub fn active_spans(&self) -> Vec<Span> {
        let all = self.excursions();
        let mut wake_ups: Vec<Excursion> = Vec::new();
        for next in self.without_blips(all.clone()) {
            match wake_ups.last_mut() {
                Some(last) if is_only_a_pause(last.span, next.span) => {
                    last.span.to = next.span.to;
                    last.joules_above_floor += next.joules_above_floor;
                }
                _ => wake_ups.push(next),
            }
        }
        with_paging(&wake_ups, &all, Span { from: self.start(), to: self.end() })
    }

    fn without_blips(&self, mut excursions: Vec<Excursion>) -> Vec<Excursion> {
        let largest = excursions
            .iter()
            .copied()
            .max_by(|a, b| a.joules_above_floor.total_cmp(&b.joules_above_floor))
            .unwrap_or_default();
        // Where even the largest is brief, as on a Bluetooth tag, blips are all that the device
        // does.
        let is_largest_long = largest.span.duration() > 5.0 * BLIP_S;
        let blip_share = if is_largest_long { BLIP_SHARE } else { BLIP_SHARE_AMONG_BLIPS };
        let longest_blip = BLIP_S.max(2.0 * self.finest_step());
        let is_blip = |excursion: &Excursion| {
            let is_brief = excursion.span.duration() <= longest_blip;
            let share = if is_brief { blip_share } else { NEGLIGIBLE_SHARE };
            excursion.joules_above_floor < largest.joules_above_floor * share
        };
        excursions.retain(|excursion| !is_blip(excursion));
        excursions
    }

    fn excursions(&self) -> Vec<Excursion> {
        match &self.detail {
            Some(detail) => detail.excursions.clone(),
            None => Windows::of(&self.bins).excursions(),
        }
    }
}

fn is_only_a_pause(before: Span, after: Span) -> bool {
    let longer = before.duration().max(after.duration());
    after.from - before.to < (PAUSE_SHARE * longer).clamp(ALWAYS_A_PAUSE_S, LONGEST_PAUSE_S)
}
