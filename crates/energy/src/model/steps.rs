//! A device's power over a capture: its radio's states, overlaid with any phases' own powers.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use wiretoll_device::{Frame, Profile, RadioState, Stretch};
use wiretoll_phases::OtherFrame;

use super::busy::BusyTimes;
use super::frames::frames_in_order;
use crate::account::Curve;
use crate::timeline::Timeline;

const ROUNDING_S: f64 = 1e-6;

#[derive(Clone, Copy)]
struct Step {
    from_s: f64,
    state: RadioState,
    watts: f64,
    /// The energy of all earlier steps.
    joules_before: f64,
}

impl Step {
    fn joules_until(&self, time_s: f64) -> f64 {
        self.joules_before + self.watts * (time_s - self.from_s)
    }
}

/// Power as a step function. Each step lasts until the next, and the last is idle.
#[derive(Default)]
pub(super) struct Steps {
    steps: Vec<Step>,
    /// The radio may then also connect where there is no frame.
    follows_trace: bool,
    /// The time in each state but idle, of the steps that are forgotten.
    earlier_s: BTreeMap<RadioState, f64>,
}

/// Where stretches overlap, the greatest holds: a measured phase power before the radio's, and
/// then the highest state and draw.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    is_measured: bool,
    state: RadioState,
    /// The bits of a positive float sort as the float does.
    watts_bits: u64,
    index: usize,
}

/// The start or the end of the stretch with this index.
struct Edge {
    at_s: f64,
    is_start: bool,
    index: usize,
}

impl Steps {
    pub fn new(profile: &Profile, timelines: &[Timeline], others: &[OtherFrame]) -> Self {
        Self::of_frames(profile, &frames_in_order(profile, timelines, others), timelines)
    }

    pub fn of_frames(profile: &Profile, frames: &[Frame], timelines: &[Timeline]) -> Self {
        let mut stretches = profile.radio_stretches(frames);
        let first_measured = stretches.len();
        for timeline in timelines {
            let mut busy_times = BusyTimes::new(profile, timeline.connection);
            for mark in timeline.marks.iter() {
                busy_times.see(mark);
            }
            stretches.extend(busy_times.stretches(&timeline.spans));
        }
        let mut steps = Self { follows_trace: profile.follows_trace(), ..Self::default() };
        steps.extend(&stretches, first_measured);
        steps
    }

    /// Adds stretches that follow all earlier ones. Those from `first_measured` on are phases' own.
    pub fn extend(&mut self, stretches: &[Stretch], first_measured: usize) {
        if stretches.array_windows().all(|[stretch, next]| stretch.to_s <= next.from_s) {
            return self.extend_in_a_row(stretches);
        }
        let mut edges = Vec::with_capacity(2 * stretches.len());
        for (index, stretch) in stretches.iter().enumerate() {
            edges.push(Edge { at_s: stretch.from_s, is_start: true, index });
            edges.push(Edge { at_s: stretch.to_s, is_start: false, index });
        }
        edges.sort_by(|a, b| a.at_s.total_cmp(&b.at_s));

        let rank = |index: usize| Rank {
            is_measured: index >= first_measured,
            state: stretches[index].state(),
            watts_bits: stretches[index].watts.to_bits(),
            index,
        };
        let mut current = BTreeSet::new();
        for moment in edges.chunk_by(|a, b| a.at_s == b.at_s) {
            for edge in moment {
                if edge.is_start {
                    current.insert(rank(edge.index));
                } else {
                    current.remove(&rank(edge.index));
                }
            }
            let at_s = moment[0].at_s;
            match current.last() {
                Some(top) => self.change(at_s, top.state, stretches[top.index].watts),
                None => self.change(at_s, RadioState::Idle, 0.0),
            }
        }
    }

    /// The usual case, and far quicker: no two stretches overlap.
    fn extend_in_a_row(&mut self, stretches: &[Stretch]) {
        self.steps.reserve(stretches.len());
        for (index, stretch) in stretches.iter().enumerate() {
            self.change(stretch.from_s, stretch.state(), stretch.watts);
            if stretches.get(index + 1).is_none_or(|next| next.from_s > stretch.to_s) {
                self.change(stretch.to_s, RadioState::Idle, 0.0);
            }
        }
    }

    fn change(&mut self, from_s: f64, state: RadioState, watts: f64) {
        // Earlier stretches ended in idle, which the next may leave no time for.
        self.steps.pop_if(|last| last.from_s >= from_s && last.state == RadioState::Idle);
        let before = self.steps.last();
        if before.is_some_and(|before| before.state == state && before.watts == watts) {
            return;
        }
        let joules_before = before.map_or(0.0, |before| before.joules_until(from_s));
        self.steps.push(Step { from_s, state, watts, joules_before });
    }

    fn joules_until(&self, time: f64) -> f64 {
        let begun = self.steps.partition_point(|step| step.from_s <= time);
        self.steps[..begun].last().map_or(0.0, |step| step.joules_until(time))
    }

    /// The step that holds at `time`, and all later ones.
    fn since(&self, time: f64) -> &[Step] {
        let begun = self.steps.partition_point(|step| step.from_s <= time);
        &self.steps[begun.saturating_sub(1)..]
    }

    pub fn changes_s(&self) -> impl Iterator<Item = f64> {
        self.steps.iter().map(|step| step.from_s)
    }

    pub fn watts_at(&self, time: f64) -> f64 {
        self.since(time).first().filter(|step| step.from_s <= time).map_or(0.0, |step| step.watts)
    }

    /// Keeps the step that holds at `time`, and all later ones.
    pub fn forget_before(&mut self, time: f64) {
        let forgotten = self.steps.len() - self.since(time).len();
        add_times(&mut self.earlier_s, &self.steps[..self.steps.len().min(forgotten + 1)]);
        self.steps.drain(..forgotten);
        self.steps.shrink_to_fit();
    }

    pub fn time_in_states(&self, duration_s: f64) -> BTreeMap<RadioState, f64> {
        let mut times = self.earlier_s.clone();
        add_times(&mut times, &self.steps);
        let awake_s: f64 = times.values().sum();
        times.insert(RadioState::Idle, (duration_s - awake_s).max(0.0));
        times
    }
}

fn add_times(times: &mut BTreeMap<RadioState, f64>, steps: &[Step]) {
    for [step, next] in steps.array_windows() {
        if step.state != RadioState::Idle {
            *times.entry(step.state).or_default() += next.from_s - step.from_s;
        }
    }
}

impl Curve for Steps {
    fn net_j(&self, from: f64, to: f64) -> f64 {
        self.joules_until(to) - self.joules_until(from)
    }

    fn known_span(&self) -> Option<Range<f64>> {
        if !self.follows_trace {
            return None;
        }
        Some(self.steps.first()?.from_s..self.steps.last()?.from_s)
    }

    fn rise_before(&self, time: f64, limit: f64) -> f64 {
        // All since the last rest led up to it: attaching, waiting, and connections that failed.
        if let Some(span) = self.known_span() {
            let rest_s = if limit.is_finite() { self.rest_after(limit, time) } else { span.start };
            return rest_s.min(time);
        }
        // A wake-up may have several stages, whose sum may be rounded to just before its frame.
        let begun = self.steps.partition_point(|step| step.from_s < time - ROUNDING_S);
        let mut earlier = &self.steps[..begun];
        // A received frame was on the air before its time.
        if let [before @ .., last] = earlier
            && last.state == RadioState::Active
            && last.from_s > limit
        {
            earlier = before;
        }
        let waking = earlier.iter().rev().take_while(|step| step.state == RadioState::Promotion);
        waking.last().map_or(time, |step| step.from_s.max(limit))
    }

    fn rest_after(&self, time: f64, limit: f64) -> f64 {
        if let Some(span) = self.known_span()
            && limit.is_infinite()
        {
            return span.end.max(time);
        }
        // A connection's end is a sum, and may be rounded to just before its last frame. If that
        // frame woke the radio, its promotion would then seem to be the next one.
        let rest = self.since(time + ROUNDING_S).iter().find(|step| {
            step.from_s >= limit || matches!(step.state, RadioState::Idle | RadioState::Promotion)
        });
        rest.map_or(time, |step| step.from_s.clamp(time, limit))
    }
}
