//! A modem listens for paging for a while after its release. That belongs to the wake-up.

use crate::excursions::Excursion;
use crate::trace::Span;

/// LTE pages at least every 10.24 s, unless it is in eDRX.
const LONGEST_CYCLE_S: f64 = 11.0;
const LONGEST_PAGING_S: f64 = 0.3;
/// Of the wake-up's energy, for one paging.
const LARGEST_SHARE: f64 = 0.05;
/// Of the wake-up's mean power. What draws less is no receiver, but a timer or noise.
const LEAST_POWER_SHARE: f64 = 0.05;
const FEWEST_PAGINGS: usize = 2;
/// A rhythm has stopped when so many of its cycles stay empty.
const QUIET_CYCLES: f64 = 2.5;

/// Lengthens each wake-up by the pagings that follow it. `all` has the blips too.
pub(crate) fn with_paging(wake_ups: &[Excursion], all: &[Excursion], trace: Span) -> Vec<Span> {
    let mut spans: Vec<Span> = Vec::new();
    for wake_up in wake_ups {
        if spans.last().is_none_or(|last| wake_up.span.from >= last.to) {
            let to = end_of_paging(wake_up, all, trace).unwrap_or(wake_up.span.to);
            spans.push(Span { to, ..wake_up.span });
        }
    }
    spans
}

/// `None` if none follows, or if the blips go on all the time, as beacons do.
fn end_of_paging(wake_up: &Excursion, all: &[Excursion], trace: Span) -> Option<f64> {
    let watts = |excursion: &Excursion| excursion.joules_above_floor / excursion.span.duration();
    let is_radio = |other: &&Excursion| watts(other) >= LEAST_POWER_SHARE * watts(wake_up);
    let earlier = &all[..all.partition_point(|other| other.span.from < wake_up.span.from)];
    let later = &all[all.partition_point(|other| other.span.from < wake_up.span.to)..];
    let mut end = wake_up.span.to;
    let mut next = trace.to;
    let mut cycle_s: f64 = 0.0;
    let mut count = 0;
    for Excursion { span, joules_above_floor } in later.iter().filter(is_radio) {
        let gap_s = span.from - end;
        let is_paging = span.duration() <= LONGEST_PAGING_S
            && *joules_above_floor < LARGEST_SHARE * wake_up.joules_above_floor;
        let has_stopped = count >= FEWEST_PAGINGS && gap_s > QUIET_CYCLES * cycle_s;
        if !is_paging || has_stopped || gap_s > LONGEST_CYCLE_S {
            next = span.from;
            break;
        }
        cycle_s = cycle_s.max(gap_s);
        end = span.to;
        count += 1;
    }
    if count < FEWEST_PAGINGS {
        return None;
    }
    let previous = earlier.iter().rfind(is_radio).map_or(trace.from, |other| other.span.to);
    let quiet_s = (wake_up.span.from - previous).max(next - end);
    if quiet_s > QUIET_CYCLES * cycle_s { Some(end) } else { None }
}
