//! Finds a trace's idle draw.
//!
//! It is a mean, so that beacons are in it; a median would leave them out. Rest is what lies
//! outside both the traffic, with its start-ups and tails, and the trace's other wake-ups.

use std::ops::Range;

use super::curve::Metered;
use crate::account::Curve;
use crate::fit::{Run, bursts};

/// The least rest from which an idle draw is estimated.
const LEAST_REST_S: f64 = 0.05;
/// A wake-up this long may be a modem's, whose paging is then no part of the rest.
const PAGED_S: f64 = 2.0;
/// The edges of activity and the idle draw depend on each other, and settle within a few rounds.
const ROUNDS: usize = 3;
/// Activity is at least this share of the traffic's draw, and of the idle draw, above idle.
const THRESHOLD_OF_BUSY: f64 = 0.03;
const THRESHOLD_OF_IDLE: f64 = 0.005;

/// Sets the curve's idle draw and threshold, and returns how much rest they come from.
pub(super) fn settle(
    curve: &mut Metered,
    given_w: Option<f64>,
    packets: &[Run],
) -> Result<f64, String> {
    let traffic: Vec<_> =
        bursts(packets).map(|burst| burst[0].from..burst[burst.len() - 1].to).collect();
    let busy_j: f64 = traffic.iter().map(|burst| curve.net_j(burst.start, burst.end)).sum();
    let busy_s: f64 = traffic.iter().map(|burst| burst.end - burst.start).sum();
    let busy_w = busy_j / busy_s;
    let clock = curve.clock;
    let wake_ups: Vec<_> = curve
        .trace
        .long_excursions()
        .chain(curve.trace.active_spans().into_iter().filter(|span| span.duration() > PAGED_S))
        .map(|span| clock.capture_time(span.from)..clock.capture_time(span.to))
        .collect();

    let mut active = traffic.clone();
    let mut rest_s = 0.0;
    for _ in 0..ROUNDS {
        active.extend_from_slice(&wake_ups);
        let rest = rest_outside(curve, active);
        rest_s = rest.duration_s;
        curve.idle_w = match given_w {
            Some(given_w) => given_w,
            None if rest_s < LEAST_REST_S => {
                return Err("it has no rest from which to take the idle draw; give --idle-power, \
                            or a recording at rest with --idle-trace"
                    .into());
            }
            None => curve.idle_w + rest.excess_j / rest_s,
        };
        curve.threshold_w = f64::max(
            THRESHOLD_OF_BUSY * (busy_w - curve.idle_w).abs(),
            THRESHOLD_OF_IDLE * curve.idle_w.abs(),
        );
        active = widened(curve, &traffic);
    }
    Ok(rest_s)
}

struct Rest {
    duration_s: f64,
    /// Above the idle draw as it is known so far.
    excess_j: f64,
}

fn rest_outside(curve: &Metered, mut active: Vec<Range<f64>>) -> Rest {
    active.sort_by(|a, b| a.start.total_cmp(&b.start));
    active.push(curve.last_s..curve.last_s);
    let mut rest = Rest { duration_s: 0.0, excess_j: 0.0 };
    let mut from = curve.first_s;
    for Range { start, end } in active {
        if start > from {
            rest.excess_j += curve.net_j(from, start);
            rest.duration_s = rest.duration_s + start - from;
        }
        from = from.max(end);
    }
    rest
}

/// Each burst with its start-up and its tail.
fn widened(curve: &Metered, traffic: &[Range<f64>]) -> Vec<Range<f64>> {
    let widen = |(index, burst): (usize, &Range<f64>)| {
        let earliest = traffic[..index].last().map_or(curve.first_s, |before| before.end);
        let latest = traffic.get(index + 1).map_or(curve.last_s, |next| next.start);
        curve.rise_before(burst.start, earliest)..curve.rest_after(burst.end, latest)
    };
    traffic.iter().enumerate().map(widen).collect()
}
