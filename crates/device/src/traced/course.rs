//! The radio's states over a trace. The trace gives their times, and the profile their draws.
//!
//! ```text
//! search or wake ─▶ connect ─▶ attach ─▶ active ⇄ DRX ─▶ release ─▶ paging
//! ```

use wiretoll_phases::{RadioEnding, RadioSource, Side};

use super::stay::Stay;
use crate::conditions::{Sleep, Stated};
use crate::profile::Profile;
use crate::radio::{Activity, BITS_PER_BYTE, Behaviour, Frame, RadioMachine, Stage, Stretch};

/// A packet up to this long before a request is what the modem asked for the connection for.
const QUEUED_S: f64 = 5.0;
/// A modem that finds no cell is assumed to search for no longer than this in all.
const LONGEST_SEARCH_S: f64 = 60.0;

/// In order, and without overlaps. Sending and receiving include what each byte adds.
pub fn stretches(profile: &Profile, stays: &[Stay], mut frames: &[Frame]) -> Vec<Stretch> {
    let mut course = Course { profile, stretches: Vec::new(), paged_until_s: f64::NEG_INFINITY };
    let mut take_before = |time_s: f64| {
        let count = frames.partition_point(|frame| frame.at_s < time_s);
        frames.split_off(..count).unwrap_or_default()
    };
    for stay in stays {
        let connection = &stay.connection;
        let unseen = take_before(connection.start_s - QUEUED_S);
        course.add_unseen(stay, unseen, connection.start_s);
        let own = match (connection.setup_s, connection.left_s()) {
            (None, _) => &[],
            (Some(_), Some(left_s)) => take_before(left_s.next_up()),
            (Some(_), None) => take_before(stay.next_s - QUEUED_S),
        };
        course.add_stay(stay, own);
    }
    if let Some(last) = stays.last() {
        course.add_unseen(last, take_before(f64::INFINITY), f64::INFINITY);
    }
    course.stretches
}

struct Course<'a> {
    profile: &'a Profile,
    stretches: Vec<Stretch>,
    /// Until then the modem needs no waking.
    paged_until_s: f64,
}

impl Course<'_> {
    /// It may cut the paging before it short, and else starts once the last stretch has ended.
    fn add(&mut self, activity: Activity, from_s: f64, to_s: f64, watts: f64) {
        if to_s <= from_s {
            return;
        }
        if let Some(last) = self.stretches.last_mut()
            && last.activity == Activity::Paging
        {
            last.to_s = last.to_s.min(from_s);
            if last.to_s <= last.from_s {
                self.stretches.pop();
            }
        }
        let from_s = self.stretches.last().map_or(from_s, |last| last.to_s.max(from_s));
        if to_s > from_s && watts > 0.0 {
            self.stretches.push(Stretch { from_s, to_s, activity, watts });
        }
    }

    fn behaviour(&self, stay: &Stay, known: &Stated) -> Behaviour {
        stay.behaviour(known, self.profile.conditions())
    }

    /// Frames whose connection is not in the trace are modelled as in any capture, on the network
    /// of the nearest one that is.
    fn add_unseen(&mut self, nearest: &Stay, frames: &[Frame], until_s: f64) {
        if frames.is_empty() {
            return;
        }
        let behaviour = self.behaviour(nearest, &nearest.known);
        for stretch in run(&behaviour, frames.iter().copied()) {
            self.add(stretch.activity, stretch.from_s, stretch.to_s.min(until_s), stretch.watts);
        }
    }

    fn add_stay(&mut self, stay: &Stay, frames: &[Frame]) {
        let mut behaviour = self.behaviour(stay, &stay.known);
        let Some(ready_s) = self.add_opening(stay, &behaviour) else { return };
        let connection = &stay.connection;
        let rests_until_s = connection.switched_off_s.unwrap_or(f64::INFINITY).min(stay.next_s);
        behaviour.paging = self.paging(stay, &behaviour, ready_s);
        behaviour.update_every_s = None;

        let left_s;
        if stay.is_end_stated && !frames.is_empty() {
            let until_s = match connection.left_s() {
                Some(left_s) if connection.ending == RadioEnding::Detach => left_s,
                _ => rests_until_s.max(frames[frames.len() - 1].at_s),
            };
            self.add_connected(stay, &behaviour, frames, ready_s, until_s);
            let last_awake = self.stretches.iter().rfind(|it| it.activity != Activity::Paging);
            left_s = last_awake.map_or(ready_s, |stretch| stretch.to_s);
        } else {
            let latest_s = frames.last().map_or(ready_s, |frame| frame.at_s.max(ready_s));
            let modelled_s = (latest_s + waiting_s(&behaviour)).min(rests_until_s).max(latest_s);
            left_s = connection.left_s().unwrap_or(modelled_s).min(stay.next_s);
            let mut never_released = behaviour.clone();
            never_released.tail.time_s = f64::INFINITY;
            never_released.leaves_early = false;
            self.add_connected(stay, &never_released, frames, ready_s, left_s);
            self.add_rest(&behaviour, left_s, stay.next_s, rests_until_s);
        }
        self.paged_until_s = match stay.known.sleep {
            Some(Sleep::Edrx) => f64::INFINITY,
            _ => left_s + behaviour.paging.map_or(0.0, |paging| paging.time_s),
        };
    }

    /// Returns when the connection could carry packets, or `None` if it was never set up.
    fn add_opening(&mut self, stay: &Stay, behaviour: &Behaviour) -> Option<f64> {
        let connection = &stay.connection;
        let cold = self.behaviour(stay, &Stated { sleep: Some(Sleep::Off), ..stay.known.clone() });
        let connect = stage(&cold, Activity::Connect)?;
        let attaches = connection.attach || stay.known.sleep == Some(Sleep::Off);
        let request_s = match connection.source {
            RadioSource::Rrc => connection.start_s,
            // The AT line comes only with the set-up.
            RadioSource::At => connection.start_s - connect.time_s,
        };

        let mut waking = None;
        if attaches {
            waking = stage(&cold, Activity::Search);
        } else if request_s > self.paged_until_s {
            waking = stage(behaviour, Activity::Wake);
        }
        if let Some(Stage { activity, time_s, watts }) = waking {
            let searched_s = connection.switched_on_s.map(|on_s| request_s - on_s);
            let time_s = searched_s.map_or(time_s, |time_s| time_s.min(LONGEST_SEARCH_S));
            let watts = watts * self.profile.conditions().skew.waking;
            self.add(activity, request_s - time_s, request_s, watts);
        }

        let given_up_s = connection.left_s().unwrap_or(request_s + connect.time_s);
        let answered_s = connection.setup_s.unwrap_or(given_up_s).min(stay.next_s);
        self.add(Activity::Connect, request_s, answered_s, connect.watts);
        let setup_s = connection.setup_s?;
        if !attaches {
            return Some(setup_s);
        }
        let Some(attach) = stage(&cold, Activity::Attach) else {
            return Some(setup_s);
        };
        // What an attach takes beyond its usual time is spent waiting, in DRX if there is any.
        let accepted_s = if connection.attach { connection.attached_s } else { None };
        let over_s = accepted_s.or(connection.left_s()).unwrap_or(stay.next_s);
        let ready_s = (setup_s + attach.time_s).min(over_s).max(setup_s);
        self.add(Activity::Attach, setup_s, ready_s, attach.watts);
        Some(ready_s)
    }

    /// The set-up starts the radio's timers as a frame does, and queued frames wait for it.
    fn add_connected(
        &mut self,
        stay: &Stay,
        behaviour: &Behaviour,
        frames: &[Frame],
        ready_s: f64,
        until_s: f64,
    ) {
        let setup = Frame { at_s: ready_s, bytes: 0, from: Side::Server, is_last: false };
        let delayed = frames.iter().map(|frame| Frame { at_s: frame.at_s.max(ready_s), ..*frame });
        let tails_w: Vec<f64> =
            stay.drx.iter().map(|period| self.behaviour(stay, &period.known).tail.watts).collect();
        for stretch in run(behaviour, [setup].into_iter().chain(delayed)) {
            let mut from_s = stretch.from_s.max(ready_s);
            let to_s = stretch.to_s.min(until_s);
            let mut watts = stretch.watts;
            if stretch.activity == Activity::Tail {
                for (period, tail_w) in stay.drx.iter().zip(&tails_w) {
                    self.add(Activity::Tail, from_s, period.from_s.min(to_s), watts);
                    from_s = from_s.max(period.from_s);
                    watts = *tail_w;
                }
            }
            self.add(stretch.activity, from_s, to_s, watts);
        }
    }

    fn add_rest(&mut self, behaviour: &Behaviour, mut from_s: f64, next_s: f64, off_s: f64) {
        for Stage { activity, time_s, watts } in behaviour.release.iter().copied() {
            self.add(activity, from_s, (from_s + time_s).min(next_s), watts);
            from_s += time_s;
        }
        if let Some(Stage { activity, time_s, watts }) = behaviour.paging {
            self.add(activity, from_s, (from_s + time_s).min(off_s), watts);
        }
    }

    /// Without PSM the paging goes on. The profile's idle draw may hold it already.
    fn paging(&self, stay: &Stay, behaviour: &Behaviour, ready_s: f64) -> Option<Stage> {
        if stay.known.sleep != Some(Sleep::Edrx) {
            return behaviour.paging;
        }
        let watts = behaviour.idle_w? - self.profile.idle_w().unwrap_or(0.0);
        Some(Stage { activity: Activity::Paging, time_s: stay.trace_end_s - ready_s, watts })
    }
}

fn stage(behaviour: &Behaviour, activity: Activity) -> Option<Stage> {
    behaviour.wake.iter().copied().find(|stage| stage.activity == activity)
}

/// From the last frame to a release that the trace does not have.
fn waiting_s(behaviour: &Behaviour) -> f64 {
    let rest_s =
        if behaviour.leaves_early { behaviour.round_trip_s } else { behaviour.tail.time_s };
    behaviour.hold_s + rest_s
}

fn run(behaviour: &Behaviour, frames: impl Iterator<Item = Frame>) -> Vec<Stretch> {
    let mut machine = RadioMachine::new(behaviour);
    for frame in frames {
        machine.frame(frame);
    }
    let mut stretches = machine.finish();
    for stretch in &mut stretches {
        let from = match stretch.activity {
            Activity::Send => Side::Client,
            Activity::Receive => Side::Server,
            _ => continue,
        };
        let rate_bps = behaviour.rates_bps[from].unwrap_or(0.0);
        stretch.watts += behaviour.byte_j[from] * rate_bps / BITS_PER_BYTE;
    }
    stretches
}
