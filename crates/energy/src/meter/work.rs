//! Finds work without traffic in a trace, such as a satellite fix. `docs/energy.md` has the method.

use std::ops::Range;

use wiretoll_phases::BURST_GAP_S;

use super::curve::Metered;
use super::spending::Spent;
use crate::account::Curve;
use crate::median::median;

/// The trace is judged by its means over this long. A paging or a beacon fills at most two.
const SLOT_S: f64 = 0.05;
const MOST_SLOTS: f64 = 2e6;
const FEWEST_SLOTS: usize = 3;
/// A radio may be searching and attaching for this long before its first packet.
const LEAD_S: f64 = 6.0;
/// Networks release a modem at most 20 s after its last packet.
const TAIL_S: f64 = 21.0;
/// So many tails show what the radio's usual one draws.
const FEWEST_TAILS: usize = 3;
/// Tails differ a little. Within one, work must draw this many times more, and for this long.
const ABOVE_A_TAIL: f64 = 3.0;
const SHORTEST_IN_A_TAIL_S: f64 = 3.0;
const TAILS_SHIFT_S: f64 = 1.0;
/// Work draws at least this share of what the traffic does.
const LEAST_OF_BUSY: f64 = 0.01;
/// Below this share, what goes on since a burst is a long tail in DRX.
const LONG_TAIL_OF_BUSY: f64 = 0.1;
/// Work goes on beneath the traffic while the draw keeps this share of its level.
const SAME_LEVEL: f64 = 0.8;
const LONGEST_DIP_S: f64 = 0.5;
/// Further from the capture's packets, the trace may hold traffic that nobody captured.
const BEYOND_CAPTURE_S: f64 = 120.0;
/// So may what is nearer, unless this share of it has one level.
const STEADY_SHARE: f64 = 0.9;

#[derive(Clone, Copy, PartialEq)]
enum Place {
    /// In a burst, or in the time that leads up to one.
    Traffic,
    /// So many slots after a burst.
    Tail(usize),
    Far,
}

struct Slots<'a> {
    bursts: &'a [Range<f64>],
    from_s: f64,
    length_s: f64,
    watts: Vec<f64>,
    places: Vec<Place>,
    /// What a tail usually draws at each age, as far as enough of them reach it.
    usual_tail_w: Vec<f64>,
}

/// In the order of their times.
pub(super) fn without_traffic(curve: &Metered, bursts: &[Range<f64>]) -> Vec<Spent> {
    let Some(slots) = Slots::new(curve, bursts) else { return Vec::new() };
    let in_burst = |burst: &Range<f64>| curve.net_j(burst.start, burst.start + SLOT_S) / SLOT_S;
    let busy_w = median(bursts.iter().map(in_burst).collect()).unwrap_or(0.0);
    let least_w = curve.idle_w.abs().max(LEAST_OF_BUSY * busy_w);

    let mut found = Vec::new();
    let mut free_from = 0;
    let mut at = 0;
    while at < slots.watts.len() {
        let length =
            (at..slots.watts.len()).take_while(|it| slots.stands_out(*it, least_w)).count();
        let core = at..at + length;
        at = core.end + 1;
        if slots.is_long_enough(&core)
            && let Some((whole, level_w)) = slots.grown(core, free_from, busy_w)
        {
            found.push(slots.spent(&whole, level_w));
            free_from = whole.end;
            at = at.max(whole.end);
        }
    }
    found
}

impl<'a> Slots<'a> {
    fn new(curve: &Metered, bursts: &'a [Range<f64>]) -> Option<Self> {
        let from_s = curve.first_s.max(bursts.first()?.start - BEYOND_CAPTURE_S);
        let whole_s = curve.last_s.min(bursts.last()?.end + BEYOND_CAPTURE_S) - from_s;
        let length_s = SLOT_S.max(curve.step_s()).max(whole_s / MOST_SLOTS);
        let mut slots = Self {
            bursts,
            from_s,
            length_s,
            watts: Vec::new(),
            places: Vec::new(),
            usual_tail_w: Vec::new(),
        };
        let mut tails_w = vec![Vec::new(); slots.count_in(TAIL_S) + 1];
        for index in 0..slots.count_in(whole_s) {
            let start_s = slots.time_s(index);
            let watts = curve.net_j(start_s, start_s + length_s) / length_s;
            let place = slots.place_at(start_s);
            if let Place::Tail(age) = place {
                tails_w[age].push(watts);
            }
            slots.watts.push(watts);
            slots.places.push(place);
        }
        let known = tails_w.into_iter().take_while(|watts| watts.len() >= FEWEST_TAILS);
        slots.usual_tail_w = known.map(|watts| median(watts).unwrap_or(0.0)).collect();
        Some(slots)
    }

    fn count_in(&self, time_s: f64) -> usize {
        (time_s / self.length_s) as usize
    }

    fn time_s(&self, index: usize) -> f64 {
        self.from_s + index as f64 * self.length_s
    }

    fn place_at(&self, time_s: f64) -> Place {
        let next = self.bursts.partition_point(|burst| burst.end < time_s);
        let is_near = |burst: &Range<f64>| burst.start - time_s < LEAD_S + self.length_s;
        if self.bursts.get(next).is_some_and(is_near) {
            return Place::Traffic;
        }
        match self.bursts[..next].last().map(|burst| time_s - burst.end) {
            Some(age_s) if age_s < TAIL_S => Place::Tail(self.count_in(age_s)),
            _ => Place::Far,
        }
    }

    /// Whether the traffic cannot explain its draw.
    fn stands_out(&self, index: usize, least_w: f64) -> bool {
        let watts = self.watts[index];
        match self.places[index] {
            _ if watts <= least_w => false,
            Place::Far => true,
            Place::Tail(age) if age < self.usual_tail_w.len() => {
                let shift = self.count_in(TAILS_SHIFT_S);
                let near =
                    self.usual_tail_w.iter().take(age + shift + 1).skip(age.saturating_sub(shift));
                watts > ABOVE_A_TAIL * median(near.copied().collect()).unwrap_or(0.0)
            }
            Place::Tail(_) | Place::Traffic => false,
        }
    }

    fn is_long_enough(&self, core: &Range<usize>) -> bool {
        let far = self.places[core.clone()].iter().filter(|place| **place == Place::Far).count();
        far >= FEWEST_SLOTS || core.len() >= FEWEST_SLOTS.max(self.count_in(SHORTEST_IN_A_TAIL_S))
    }

    fn above_tail_w(&self, index: usize) -> f64 {
        let Place::Tail(age) = self.places[index] else { return self.watts[index] };
        self.watts[index] - self.usual_tail_w.get(age).unwrap_or(&0.0)
    }

    /// The whole of the work that shows in `core`, and its level. `None` if it may be the radio's.
    fn grown(
        &self,
        core: Range<usize>,
        free_from: usize,
        busy_w: f64,
    ) -> Option<(Range<usize>, f64)> {
        let level_w =
            median(core.clone().map(|index| self.above_tail_w(index)).collect()).unwrap_or(0.0);
        let mut whole = core.start - self.reach((free_from..core.start).rev(), level_w)
            ..core.end + self.reach(core.end..self.watts.len(), level_w);

        let began_s = self.time_s(whole.start);
        let next = self.bursts.partition_point(|burst| burst.end + BURST_GAP_S < began_s);
        let is_own = |burst: &Range<f64>| {
            burst.start - began_s < LEAD_S && burst.end <= self.time_s(core.start)
        };
        if self.bursts.get(next).is_some_and(is_own) {
            // It began with a burst, so that all within the radio's reach may be the radio's.
            if level_w < LONG_TAIL_OF_BUSY * busy_w {
                return None;
            }
            whole.start = core.start;
        }

        let is_beyond = self.time_s(core.end) < self.bursts.first()?.start
            || self.time_s(core.start) > self.bursts.last()?.end;
        let is_level = |watts: &&f64| (SAME_LEVEL..1.0 / SAME_LEVEL).contains(&(**watts / level_w));
        let level_slots = self.watts[core.clone()].iter().filter(is_level).count();
        let is_steady = (level_slots + FEWEST_SLOTS - 1) as f64 >= STEADY_SHARE * core.len() as f64;
        if is_beyond && !is_steady { None } else { Some((whole, level_w)) }
    }

    /// For how many of these slots the draw keeps that level.
    fn reach(&self, indices: impl Iterator<Item = usize>, level_w: f64) -> usize {
        let mut reach = 0;
        let mut in_a_row = FEWEST_SLOTS;
        for (passed, index) in (1..).zip(indices) {
            let keeps_level = self.above_tail_w(index) >= SAME_LEVEL * level_w;
            in_a_row = if keeps_level { in_a_row + 1 } else { 0 };
            if in_a_row >= FEWEST_SLOTS {
                reach = passed;
            } else if passed - reach > FEWEST_SLOTS + self.count_in(LONGEST_DIP_S) {
                break;
            }
        }
        reach
    }

    /// Beneath the traffic, the work is taken to keep its level.
    fn spent(&self, whole: &Range<usize>, level_w: f64) -> Spent {
        let own_w = |index: usize| match self.places[index] {
            Place::Far => self.watts[index],
            Place::Tail(_) | Place::Traffic => level_w,
        };
        Spent {
            from_s: self.time_s(whole.start),
            to_s: self.time_s(whole.end),
            joules: whole.clone().map(own_w).sum::<f64>() * self.length_s,
            around_j: 0.0,
        }
    }
}
