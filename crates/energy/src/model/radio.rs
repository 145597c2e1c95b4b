//! The radio's state machine: idle, promotion, active while packets flow, then a tail.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wiretoll_phases::{OtherFrame, Phase, Side};

use super::phase_power;
use crate::account::Curve;
use crate::timeline::Timeline;
use wiretoll_device::Profile;

/// A phase's own power holds across a gap between its packets up to this long: the device is
/// computing or awaiting a reply. In a longer one the radio's timers take over.
const BUSY_GAP_S: f64 = 3.0;
/// Packets this close together fill a tail state's buffer as one burst.
const BURST_S: f64 = 0.02;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum RadioState {
    Idle,
    Tail,
    Promotion,
    Active,
}

#[derive(Clone, Copy)]
struct Step {
    from: f64,
    state: RadioState,
    watts: f64,
    /// The energy of all earlier steps.
    joules_before: f64,
}

/// Power as a step function. Each step lasts until the next, and the last is idle.
pub(super) struct Steps(Vec<Step>);

struct Stretch {
    from: f64,
    to: f64,
    state: RadioState,
    watts: f64,
}

#[derive(Clone, Copy)]
struct Event {
    time: f64,
    bytes: u64,
    from: Side,
    /// The last packet of its connection.
    is_last: bool,
}

impl Steps {
    pub fn new(profile: &Profile, connections: &[Timeline], others: &[OtherFrame]) -> Self {
        let own = connections.iter().flat_map(|connection| {
            let last = connection.marks.len().saturating_sub(1);
            let marks = connection.marks.iter().enumerate();
            marks.map(move |(index, mark)| Event {
                time: mark.at_s,
                bytes: mark.bytes.into(),
                from: mark.from,
                is_last: index == last,
            })
        });
        let other = others.iter().map(|frame| Event {
            time: frame.at_s,
            bytes: frame.bytes.into(),
            from: Side::Server,
            is_last: true,
        });
        let mut events: Vec<_> = own.chain(other).collect();
        events.sort_by(|a, b| a.time.total_cmp(&b.time));
        let mut stretches = radio_stretches(profile, &events);
        let mut measured = Vec::new();
        connections
            .iter()
            .for_each(|connection| phase_stretches(profile, connection, &mut measured));
        let first_measured = stretches.len();
        stretches.extend(measured);
        Self::flatten(&stretches, first_measured)
    }

    /// At each moment the highest state holds, and a measured phase power before the radio's.
    fn flatten(stretches: &[Stretch], first_measured: usize) -> Self {
        let lasting = stretches.iter().enumerate().filter(|(_, stretch)| stretch.to > stretch.from);
        let mut edges: Vec<_> = lasting
            .flat_map(|(index, stretch)| [(stretch.from, true, index), (stretch.to, false, index)])
            .collect();
        edges.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut current = std::collections::BTreeSet::new();
        let mut steps: Vec<Step> = Vec::new();
        for moment in edges.chunk_by(|a, b| a.0 == b.0) {
            for &(_, starts, index) in moment {
                // The bits of a positive float sort as the float does.
                let rank = (
                    index >= first_measured,
                    stretches[index].state,
                    stretches[index].watts.to_bits(),
                    index,
                );
                if starts {
                    current.insert(rank)
                } else {
                    current.remove(&rank)
                };
            }
            let (state, watts) = current
                .last()
                .map_or((RadioState::Idle, 0.0), |rank| (rank.1, stretches[rank.3].watts));
            let (from, before) = (moment[0].0, steps.last());
            if before.is_none_or(|before| (before.state, before.watts) != (state, watts)) {
                let joules_before = before.map_or(0.0, |before| {
                    before.joules_before + before.watts * (from - before.from)
                });
                steps.push(Step { from, state, watts, joules_before });
            }
        }
        Self(steps)
    }

    fn joules_until(&self, time: f64) -> f64 {
        let step = self.0[..self.0.partition_point(|step| step.from <= time)].last();
        step.map_or(0.0, |step| step.joules_before + step.watts * (time - step.from))
    }

    pub fn peak_w(&self, from: f64, to: f64) -> f64 {
        let steps = &self.0[self.0.partition_point(|step| step.from <= from).saturating_sub(1)..];
        steps.iter().take_while(|step| step.from < to).map(|step| step.watts).fold(0.0, f64::max)
    }

    pub fn time_in_states(&self, duration_s: f64) -> BTreeMap<RadioState, f64> {
        let mut times = BTreeMap::new();
        for pair in self.0.windows(2).filter(|pair| pair[0].state != RadioState::Idle) {
            *times.entry(pair[0].state).or_default() += pair[1].from - pair[0].from;
        }
        let awake: f64 = times.values().sum();
        times.insert(RadioState::Idle, (duration_s - awake).max(0.0));
        times
    }
}

impl Curve for Steps {
    fn net_j(&self, from: f64, to: f64) -> f64 {
        self.joules_until(to) - self.joules_until(from)
    }

    fn resolves_steps(&self) -> bool {
        false
    }

    fn rise_before(&self, time: f64, limit: f64) -> f64 {
        let step = self.0[..self.0.partition_point(|step| step.from < time)].last();
        step.filter(|step| step.state == RadioState::Promotion)
            .map_or(time, |step| step.from.max(limit))
    }

    fn rest_after(&self, time: f64, limit: f64) -> f64 {
        let later = &self.0[self.0.partition_point(|step| step.from <= time).saturating_sub(1)..];
        let rests = |step: &&Step| {
            step.from >= limit || matches!(step.state, RadioState::Idle | RadioState::Promotion)
        };
        later.iter().find(rests).map_or(time, |step| step.from.clamp(time, limit))
    }
}

fn radio_stretches(profile: &Profile, events: &[Event]) -> Vec<Stretch> {
    let radio = &profile.radio;
    let (hold_s, active_w) = (radio.hold.0, profile.watts(radio.active));
    let (tail_s, tail_w) =
        radio.tail.as_ref().map_or((0.0, 0.0), |tail| (tail.time.0, profile.watts(tail.power)));
    let carries =
        radio.tail.as_ref().map_or([None; 2], |tail| [tail.carries_up, tail.carries_down]);
    let mut stretches = Vec::new();
    let (mut active_until, mut awake_until) = (f64::NEG_INFINITY, f64::NEG_INFINITY);
    let mut bursts = [(f64::NEG_INFINITY, 0); 2];
    for (index, event) in events.iter().enumerate() {
        let time = event.time;
        if let Some(promotion) = radio.promotion.as_ref().filter(|_| time > awake_until) {
            let from = (time - promotion.time.0).max(awake_until);
            stretches.push(Stretch {
                from,
                to: time,
                state: RadioState::Promotion,
                watts: profile.watts(promotion.power),
            });
        }
        let burst = &mut bursts[event.from as usize];
        *burst = (time, event.bytes + if time - burst.0 <= BURST_S { burst.1 } else { 0 });
        let fits_tail = time > active_until
            && carries[event.from as usize].is_some_and(|limit| burst.1 <= limit.0);
        if !fits_tail {
            active_until = time + hold_s;
        }
        let tail_from = active_until.max(time);
        let next = events.get(index + 1).map_or(f64::INFINITY, |next| next.time);
        let is_released = radio.early_release && (event.is_last || next > tail_from + tail_s);
        awake_until = tail_from + if is_released { 0.0 } else { tail_s };
        stretches.push(Stretch {
            from: time,
            to: active_until.min(next),
            state: RadioState::Active,
            watts: active_w,
        });
        stretches.push(Stretch {
            from: tail_from,
            to: awake_until.min(next),
            state: RadioState::Tail,
            watts: tail_w,
        });
        merge_last(&mut stretches);
    }
    stretches
}

/// Keeps the list short during a bulk transfer, where each packet only prolongs the active state.
fn merge_last(stretches: &mut Vec<Stretch>) {
    stretches.pop_if(|last| last.to <= last.from);
    if let [.., before, last] = &mut stretches[..]
        && (before.state, before.to) == (last.state, last.from)
    {
        before.to = last.to;
        stretches.pop();
    }
}

fn phase_stretches(profile: &Profile, connection: &Timeline, out: &mut Vec<Stretch>) {
    let mut times: Vec<f64> = connection
        .marks
        .iter()
        .filter(|mark| mark.phase != Phase::Idle)
        .map(|mark| mark.at_s)
        .collect();
    times.sort_by(f64::total_cmp);
    for &wiretoll_phases::Span { phase, from_s: from, to_s: to } in &connection.spans {
        let Some(watts) = phase_power(profile, connection.connection, phase) else { continue };
        let inside = &times
            [times.partition_point(|time| *time <= from)..times.partition_point(|time| *time < to)];
        let moments: Vec<f64> =
            [from].into_iter().chain(inside.iter().copied()).chain([to]).collect();
        for run in moments.chunk_by(|a, b| b - a <= BUSY_GAP_S) {
            out.push(Stretch {
                from: run[0],
                to: run[run.len() - 1],
                state: RadioState::Active,
                watts,
            });
        }
    }
}
