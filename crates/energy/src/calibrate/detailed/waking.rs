//! What precedes a wake-up's first packet, as two stages with a draw each.

use std::ops::Range;

use wiretoll_device::{Activity, RadioState, Sleep};

use super::draft::{Draft, seconds, watts};
use super::scope::{Scope, mean};
use crate::current::Cause;

const SHORTEST_S: f64 = 0.005;
const LONGEST_S: f64 = 120.0;
/// The search first tries lengths that are this factor apart.
const COARSE_FACTOR: f64 = 1.15;
const FINEST_STEP_S: f64 = 2e-4;
/// The trace must rest for this long before a wake-up, or it may have begun earlier.
const LEAST_REST_S: f64 = 0.1;
/// Stages whose draws differ by a smaller factor cannot be told apart.
const DISTINCT_DRAWS: f64 = 1.25;
/// Each stage has at least this share of the time, and the whole this share of the active draw.
const LEAST_SHARE: f64 = 0.02;
pub(super) const WAKE_UP: &str = "the wake-up";

#[derive(Clone, Copy)]
struct Stage {
    time_s: f64,
    joules: f64,
}

impl Stage {
    fn watts(self) -> f64 {
        self.joules / self.time_s
    }

    fn mean_of(stages: impl Iterator<Item = Self>) -> Self {
        let (times, energies): (Vec<_>, Vec<_>) = stages.map(|it| (it.time_s, it.joules)).unzip();
        Self { time_s: mean(&times), joules: mean(&energies) }
    }
}

/// Returns when each wake-up began and ended in the trace.
pub(super) fn fit(scope: &Scope, draft: &mut Draft) -> Result<Vec<Range<f64>>, String> {
    let profile = draft.profile.clone();
    let sleep = profile.conditions().filled_in(&profile.radio).sleep;
    if matches!(sleep, Some(Sleep::Light | Sleep::Modem)) {
        draft.leave("booting and joining", "the device stays associated");
        return Ok(Vec::new());
    }
    let mut spans = Vec::new();
    let mut found = Vec::new();
    for room in rooms(scope, draft) {
        let [first, second] = stages(scope, &room);
        let time_s = first.time_s + second.time_s;
        let rises =
            first.joules + second.joules > LEAST_SHARE * profile.behaviour().active_w * time_s;
        if rises && room.end - time_s > room.start + LEAST_REST_S {
            spans.push(room.end - time_s..room.end);
            found.push([first, second]);
        }
    }
    if found.is_empty() {
        draft.leave(WAKE_UP, "no rise from rest precedes the packets");
        return Ok(spans);
    }
    let [first, second] = [0, 1].map(|index| Stage::mean_of(found.iter().map(|it| it[index])));
    let source = format!("the mean over the wake-ups, of which there are {}", found.len());
    match sleep {
        Some(Sleep::Deep) => fit_joining(draft, first, second, &source)?,
        _ => fit_modem(draft, sleep, first, second, &source)?,
    }
    Ok(spans)
}

/// For each wake-up from sleep, the time from the end of the one before to its first packet.
fn rooms(scope: &Scope, draft: &Draft) -> Vec<Range<f64>> {
    let first_activity = draft.profile.behaviour().wake.first().map(|stage| stage.activity);
    let mut rooms = Vec::new();
    let mut from_s = scope.first_s();
    let mut has_woken = false;
    for piece in scope.modelled(&draft.profile) {
        let Cause::Radio(activity) = piece.cause else { continue };
        if activity.state() == RadioState::Promotion && activity != Activity::Update {
            has_woken |= Some(activity) == first_activity;
            continue;
        }
        if has_woken && piece.from_s > from_s + LEAST_REST_S {
            rooms.push(from_s.max(piece.from_s - LONGEST_S)..piece.from_s);
        }
        has_woken = false;
        from_s = piece.to_s;
    }
    rooms
}

/// The two that leave the least squared error, with rest before them. For given times, each one's
/// best draw is its mean.
fn stages(scope: &Scope, room: &Range<f64>) -> [Stage; 2] {
    let between = |from_s: f64, to_s: f64| Stage {
        time_s: from_s - to_s,
        joules: scope.net_j(room.end - from_s..room.end - to_s),
    };
    // The edges count back from the first packet.
    let at = |[start_s, change_s]: [f64; 2]| [between(start_s, change_s), between(change_s, 0.0)];
    let explained = |edges: [f64; 2]| {
        let [start_s, change_s] = edges;
        if change_s <= 0.0 || start_s <= change_s || start_s > room.end - room.start {
            return f64::MIN;
        }
        at(edges).iter().map(|stage| stage.joules * stage.watts()).sum()
    };
    let lengths = std::iter::successors(Some(SHORTEST_S), |length| Some(length * COARSE_FACTOR));
    let lengths: Vec<f64> = lengths.take_while(|length| *length < room.end - room.start).collect();
    let mut best = [2.0 * SHORTEST_S, SHORTEST_S];
    let mut most = explained(best);
    let mut offer = |best: &mut [f64; 2], edges| {
        let gain = explained(edges);
        if gain > most {
            *best = edges;
            most = gain;
        }
    };
    for &first_s in &lengths {
        for &second_s in &lengths {
            offer(&mut best, [first_s + second_s, second_s]);
        }
    }
    let mut step_s = best[0] * (COARSE_FACTOR - 1.0);
    while step_s > FINEST_STEP_S {
        for edge in 0..2 {
            for steps in [-2.0, -1.0, 1.0, 2.0] {
                let mut edges = best;
                edges[edge] += steps * step_s;
                offer(&mut best, edges);
            }
        }
        step_s /= COARSE_FACTOR;
    }
    at(best)
}

fn are_distinct(first: Stage, second: Stage) -> bool {
    let ratio = first.watts() / second.watts();
    let shorter_s = first.time_s.min(second.time_s);
    ratio.max(1.0 / ratio) > DISTINCT_DRAWS
        && shorter_s > LEAST_SHARE * (first.time_s + second.time_s)
}

/// What the draft has for those stages of a wake-up that `is_meant`.
fn drafted(draft: &Draft, is_meant: impl Fn(Activity) -> bool) -> Stage {
    let stages = || draft.profile.behaviour().wake.iter().filter(|it| is_meant(it.activity));
    Stage {
        time_s: stages().map(|stage| stage.time_s).sum(),
        joules: stages().map(|stage| stage.time_s * stage.watts).sum(),
    }
}

/// Signalling has no draw of its own in a profile, so that the first stage gets the rest of the
/// energy.
fn fit_modem(
    draft: &mut Draft,
    sleep: Option<Sleep>,
    first: Stage,
    second: Stage,
    source: &str,
) -> Result<(), String> {
    let Some(modem) = draft.profile.radio.cellular.clone() else { return Ok(()) };
    let is_signalling = |activity| matches!(activity, Activity::Connect | Activity::Attach);
    let signalling = drafted(draft, is_signalling);
    let all_j = first.joules + second.joules;
    if sleep == Some(Sleep::Edrx) {
        let time_s =
            modem.connect.0 + (all_j - signalling.joules) / draft.profile.behaviour().active_w;
        if time_s <= 0.0 {
            draft.leave(WAKE_UP, "it costs less than the base's signalling");
            return Ok(());
        }
        return draft.set("cellular.connect", seconds(time_s), source);
    }
    let (first_key, second_key, usual_s) = if sleep == Some(Sleep::Off) {
        draft.leave("connecting", "attaching follows it at the same draw");
        ("cellular.search", "cellular.attach", modem.attach.0)
    } else {
        ("promotion", "cellular.connect", modem.connect.0)
    };
    let second_s = usual_s + second.time_s - signalling.time_s;
    if are_distinct(first, second) && second_s > 0.0 {
        draft.set(second_key, seconds(second_s), source)?;
    } else {
        draft.leave("the signalling's time", "its draw does not differ from the waking's");
    }
    let signalling = drafted(draft, is_signalling);
    let time_s = first.time_s + second.time_s - signalling.time_s;
    if time_s < SHORTEST_S || all_j <= signalling.joules {
        draft.leave(WAKE_UP, "it is less than the signalling alone");
        return Ok(());
    }
    let power = watts((all_j - signalling.joules) / time_s);
    draft.set_state(first_key, seconds(time_s), power, source)
}

fn fit_joining(
    draft: &mut Draft,
    mut boot: Stage,
    mut joining: Stage,
    source: &str,
) -> Result<(), String> {
    if are_distinct(boot, joining) {
        draft.set_state("wifi.boot", seconds(boot.time_s), watts(boot.watts()), source)?;
    } else {
        draft.leave("booting", "its draw does not differ from the joining's");
        joining.time_s += boot.time_s;
        joining.joules += boot.joules;
        boot = drafted(draft, |activity| activity == Activity::Boot);
        joining.time_s -= boot.time_s;
        joining.joules -= boot.joules;
    }
    let usual_s = drafted(draft, |activity| activity != Activity::Boot).time_s;
    if joining.time_s <= 0.0 || joining.joules <= 0.0 || usual_s <= 0.0 {
        draft.leave(WAKE_UP, "it is less than the base's boot alone");
        return Ok(());
    }
    draft.set("wifi.joining", watts(joining.watts()), source)?;
    draft.leave("the shares of scan, association and DHCP", "only their sum shows");
    let source = format!("the base's share of the time to join, which is {source}");
    for stage in draft.profile.behaviour().wake.clone() {
        let key = match stage.activity {
            Activity::Search => "wifi.scan",
            Activity::Connect => "wifi.associate",
            Activity::Dhcp => "wifi.dhcp",
            _ => continue,
        };
        draft.set(key, seconds(stage.time_s * joining.time_s / usual_s), &source)?;
    }
    Ok(())
}
