//! Energy from a meter's trace: the idle draw is subtracted, and the rest goes to the phases.

use wiretoll_meter::Trace;
use wiretoll_phases::{Connection, OtherFrame, PerPhase};
use wiretoll_units::{Capacity, show};

use crate::account::{Curve, account};
use crate::align::shape::{Shape, packet_runs};
use crate::align::{Alignment, align};
use crate::price::{ConnectionPrice, PhasePrice, Price, battery_percent};
use crate::{Source, timeline};

/// The least rest from which an idle draw is estimated.
const LEAST_IDLE_S: f64 = 0.05;
/// Activity has ended when it has not gone on for this long. LTE pages every 1.28 s in its tail.
const TAIL_PATIENCE_S: f64 = 1.5;
const STARTUP_PATIENCE_S: f64 = 0.2;

/// What the user knows about a measurement.
#[derive(Clone, Copy, Debug, Default)]
pub struct Metering {
    pub offset_s: Option<f64>,
    pub idle_w: Option<f64>,
    pub battery: Option<Capacity>,
    /// The capture's first packet, in seconds since 1970.
    pub capture_epoch_s: Option<f64>,
    /// One machine stamped both the trace and the capture.
    pub shares_clock: bool,
}

struct Metered<'a> {
    trace: &'a Trace,
    clock: Shape,
    idle_w: f64,
    /// Power counts as activity while it is this far above idle on average.
    threshold_w: f64,
}

impl Metered<'_> {
    fn covered(&self) -> (f64, f64) {
        let capture_time = |time: f64| (time - self.clock.offset) / (1.0 + self.clock.drift);
        (capture_time(self.trace.start()), capture_time(self.trace.end()))
    }

    /// Walks from `time` towards `limit`, to where the energy above the threshold is greatest.
    fn edge(&self, time: f64, limit: f64, patience: f64) -> f64 {
        let (first, last) = self.covered();
        let (reach, step) = (limit.clamp(first, last) - time, self.trace.step().max(0.001));
        let (mut best, mut most, mut distance) = (0.0, 0.0, 0.0);
        while distance < reach.abs() && distance - best < patience && reach * (limit - time) > 0.0 {
            distance = (distance + step.max(distance / 2000.0)).min(reach.abs());
            let gain = reach.signum() * self.net_j(time, time + distance.copysign(reach))
                - self.threshold_w * distance;
            if gain > most {
                (best, most) = (distance, gain);
            }
        }
        time + best.copysign(reach)
    }
}

impl Curve for Metered<'_> {
    fn net_j(&self, from: f64, to: f64) -> f64 {
        let (first, last) = self.covered();
        let (from, to) = (from.clamp(first, last), to.clamp(first, last));
        self.trace.joules(self.clock.trace_time(from), self.clock.trace_time(to))
            / (1.0 + self.clock.drift)
            - self.idle_w * (to - from)
    }

    fn resolves_steps(&self) -> bool {
        true
    }

    fn rise_before(&self, time: f64, limit: f64) -> f64 {
        self.edge(time, limit, STARTUP_PATIENCE_S)
    }

    fn rest_after(&self, time: f64, limit: f64) -> f64 {
        self.edge(time, limit, TAIL_PATIENCE_S)
    }
}

impl Metering {
    pub(crate) fn alignment(
        &self,
        trace: &Trace,
        connections: &[Connection],
        others: &[OtherFrame],
    ) -> Result<Alignment, String> {
        let by_clock = |epoch_s: f64| trace.wall_clock.map(|clock| epoch_s - clock.epoch_s);
        match (self.offset_s, self.capture_epoch_s.and_then(by_clock)) {
            // A trace that is stamped since 1970 may be given its offset in those terms.
            (Some(offset), _) => {
                Ok(Alignment::given(by_clock(offset).filter(|_| offset > 1e9).unwrap_or(offset)))
            }
            (None, Some(offset_s)) if self.shares_clock => {
                Ok(Alignment { method: "wall_clock".into(), offset_s, ..Alignment::default() })
            }
            _ => align(trace, connections, others, self.capture_epoch_s),
        }
    }
}

/// Prices each phase and handshake message. The connections need their timelines.
/// Returns warnings too. An error is about the trace, and has its remedy.
pub fn measure(
    trace: &Trace,
    metering: &Metering,
    connections: &[Connection],
    others: &[OtherFrame],
) -> Result<(Price, Vec<String>), String> {
    let alignment = metering.alignment(trace, connections, others)?;
    let mut curve = Metered { trace, clock: alignment.shape(), idle_w: 0.0, threshold_w: 0.0 };
    let (first, last) = curve.covered();
    let mut warnings = Vec::new();
    let is_covered = |connection: &Connection| {
        connection.start_s >= first - trace.step() && connection.end_s() <= last + trace.step()
    };
    let covered: Vec<_> = connections.iter().filter(|connection| is_covered(connection)).collect();
    if covered.is_empty() {
        return Err(format!(
            "at offset {:.3} s it covers no connection whole, since it runs from {:.3} s to {:.3} s; check --power-offset, or narrow the capture with --from and --until",
            alignment.offset_s,
            trace.start(),
            trace.end()
        ));
    }
    // What the trace holds of the others is still traffic, and no part of the idle draw.
    let partial = connections
        .iter()
        .filter(|connection| !is_covered(connection))
        .flat_map(|connection| &connection.timeline);
    let others: Vec<_> = others
        .iter()
        .copied()
        .chain(partial.map(|mark| OtherFrame { at_s: mark.at_s, bytes: mark.bytes }))
        .filter(|frame| (first..last).contains(&frame.at_s))
        .collect();
    if covered.len() < connections.len() {
        let left_out = show::counted((connections.len() - covered.len()) as u64, "connection");
        warnings.push(format!("the trace does not cover {left_out} whole; their energy is null, and what it holds of them is in other_j"));
    }

    let idle_s = settle_idle(&mut curve, metering.idle_w, &covered, &others)?;
    if metering.idle_w.is_none() && idle_s < 1.0 {
        warnings.push(format!("the idle draw rests on only {} of the trace; record more rest around the traffic, or give --idle-power or --idle-trace", show::seconds(idle_s)));
    }
    let (mut energy, shares) = account(&curve, &timeline::as_captured(covered), &others);
    if energy.start_s + energy.duration_s >= last - 2.0 * trace.step().max(0.001) {
        warnings.push("the trace ends before the draw is back at idle, so the tail is too small; record for longer".into());
    }
    if trace.step() > 0.005 {
        warnings.push(format!(
            "the trace resolves {}, so the energy of shorter phases is only an interpolation",
            show::seconds(trace.step())
        ));
    }
    energy.source = Source::Meter;
    (energy.offset_s, energy.idle_w, energy.total_j) = (
        Some(alignment.offset_s),
        Some(curve.idle_w),
        Some(energy.net_j + curve.idle_w * energy.duration_s),
    );
    energy.alignment = Some(alignment);
    let battery_j = metering.battery.map(|battery| {
        battery
            .joules(trace.mean_volts())
            .ok_or("a battery in mAh needs a voltage; add --voltage, or give it in Wh")
    });
    let battery_j = battery_j.transpose()?;
    energy.battery_percent = battery_percent(energy.net_j, battery_j);
    let mut shares = shares.into_iter();
    let price = |connection: &Connection| {
        if !is_covered(connection) {
            return None;
        }
        let share = shares.next()?;
        let phases = PerPhase::from_fn(|phase| {
            PhasePrice::new(share.phases_j[phase], connection.phases[phase].duration_s, battery_j)
        });
        Some(ConnectionPrice { phases, messages_j: share.messages_j, basis: None })
    };
    Ok((Price { energy, connections: connections.iter().map(price).collect() }, warnings))
}

/// Sets the curve's idle draw and threshold, and returns how much rest they come from.
///
/// The idle draw is a mean, so that beacons are in it; a median would leave them out. Rest is what
/// lies outside both the traffic, with its start-ups and tails, and the trace's other wake-ups.
fn settle_idle(
    curve: &mut Metered,
    given_w: Option<f64>,
    connections: &[&Connection],
    others: &[OtherFrame],
) -> Result<f64, String> {
    let (first, last) = curve.covered();
    let runs = packet_runs(connections.iter().copied(), others);
    let bursts: Vec<_> = runs
        .chunk_by(|a, b| b.from - a.to < 0.25)
        .map(|burst| (burst[0].from, burst[burst.len() - 1].to))
        .collect();
    let busy_w = bursts.iter().map(|(from, to)| curve.net_j(*from, *to)).sum::<f64>()
        / bursts.iter().map(|(from, to)| to - from).sum::<f64>();
    let to_capture = |time: f64| (time - curve.clock.offset) / (1.0 + curve.clock.drift);
    let wake_ups: Vec<_> = curve
        .trace
        .long_excursions()
        .map(|span| (to_capture(span.from), to_capture(span.to)))
        .collect();
    let (mut active, mut idle_s) = (bursts.clone(), 0.0);
    // The edges of activity and the idle draw depend on each other, and settle within a few rounds.
    for _ in 0..3 {
        active.extend(&wake_ups);
        active.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (mut excess_j, mut from) = (0.0, first);
        idle_s = 0.0;
        for (start, end) in active.into_iter().chain([(last, last)]) {
            if start > from {
                (excess_j, idle_s) = (excess_j + curve.net_j(from, start), idle_s + start - from);
            }
            from = from.max(end);
        }
        if given_w.is_none() && idle_s < LEAST_IDLE_S {
            return Err("it has no rest from which to take the idle draw; give --idle-power, or a recording at rest with --idle-trace".into());
        }
        curve.idle_w = given_w.unwrap_or(curve.idle_w + excess_j / idle_s);
        curve.threshold_w = (0.03 * (busy_w - curve.idle_w).abs()).max(0.005 * curve.idle_w.abs());
        let widen = |(index, &(from, to)): (usize, &(f64, f64))| {
            let before = index.checked_sub(1).map_or(first, |index| bursts[index].1);
            (
                curve.rise_before(from, before),
                curve.rest_after(to, bursts.get(index + 1).map_or(last, |next| next.0)),
            )
        };
        active = bursts.iter().enumerate().map(widen).collect();
    }
    Ok(idle_s)
}
