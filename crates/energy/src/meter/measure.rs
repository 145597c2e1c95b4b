//! Prices a capture's connections by a trace.

use wiretoll_meter::Trace;
use wiretoll_phases::{Connection, OtherFrame};
use wiretoll_units::{Capacity, show};

use super::curve::Metered;
use super::spending::{self, Spending};
use super::{idle, work};
use crate::account::{Curve, account};
use crate::align::{Alignment, align};
use crate::fit::packet_runs;
use crate::price::{ConnectionPrice, Price, battery_percent};
use crate::timeline::{self, Window};
use crate::totals::{Energy, Source};

/// Less rest than this gives a doubtful idle draw.
const ENOUGH_REST_S: f64 = 1.0;
/// Samples further apart than this blur the short phases.
const FINE_STEP_S: f64 = 0.005;
/// An offset beyond this, which is the year 2001, is a time since 1970.
const EARLIEST_EPOCH_S: f64 = 1e9;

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
    /// The capture has all of the device's traffic, so that work without any can be told.
    pub finds_work: bool,
}

impl Metering {
    pub(crate) fn alignment(
        &self,
        trace: &Trace,
        connections: &[Connection],
        others: &[OtherFrame],
    ) -> Result<Alignment, String> {
        if let Some(given_s) = self.offset_s {
            // A trace that is stamped since 1970 may be given its offset in those terms.
            let offset_s = match trace.wall_clock {
                Some(clock) if given_s > EARLIEST_EPOCH_S => given_s - clock.epoch_s,
                _ => given_s,
            };
            return Ok(Alignment::at(offset_s, "given"));
        }
        if self.shares_clock
            && let Some(clock) = trace.wall_clock
            && let Some(epoch_s) = self.capture_epoch_s
        {
            return Ok(Alignment::at(epoch_s - clock.epoch_s, "wall_clock"));
        }
        let find = |trace: &Trace| align(trace, connections, others, self.capture_epoch_s);
        // Work without traffic may outweigh all that the packets explain.
        find(trace).or_else(|why| find(&trace.without_plateaus()).map_err(|_| why))
    }

    pub(crate) fn battery_j(&self, trace: &Trace) -> Result<Option<f64>, String> {
        let Some(battery) = self.battery else { return Ok(None) };
        match battery.joules(trace.mean_volts()) {
            Some(joules) => Ok(Some(joules)),
            None => Err("a battery in mAh needs a voltage; add --voltage, or give it in Wh".into()),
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
    let mut curve = Metered::new(trace, alignment.clock());
    let (covered, partial): (Vec<_>, Vec<_>) =
        connections.iter().partition(|connection| covers(&curve, connection));
    if covered.is_empty() {
        return Err(format!(
            "at offset {:.3} s it covers no connection whole, since it runs from {:.3} s to \
             {:.3} s; check --power-offset, or narrow the capture with --from and --until",
            alignment.offset_s,
            trace.start(),
            trace.end()
        ));
    }
    let others = other_traffic(&curve, others, &partial);
    let packets = packet_runs(covered.iter().copied(), &others);
    let mut rest_s = idle::settle(&mut curve, metering.idle_w, &packets)?;
    let bursts = work::bursts(&covered, &others);
    let work =
        if metering.finds_work { work::without_traffic(&curve, &bursts) } else { Vec::new() };
    if !work.is_empty() {
        curve.work = &work;
        rest_s = idle::settle(&mut curve, metering.idle_w, &packets)?;
    }
    let spending = Spending { bursts: spending::of_bursts(&curve, &bursts), work: work.clone() };
    let timelines = timeline::as_captured(covered);
    let (mut totals, shares) = account(&curve, &timelines, &others);
    if !work.is_empty() {
        let within_j = spending.work_j(totals.start_s, totals.start_s + totals.duration_s);
        totals.other_j += within_j;
        totals.net_j += within_j;
        totals.no_traffic_j = Some(work.iter().map(|spent| spent.joules).sum());
    }

    let battery_j = metering.battery_j(trace)?;
    let energy = Energy {
        source: Source::Meter,
        offset_s: Some(alignment.offset_s),
        alignment: Some(alignment),
        idle_w: Some(curve.idle_w),
        total_j: Some(totals.net_j + curve.idle_w * totals.duration_s),
        battery_percent: battery_percent(totals.net_j, battery_j),
        spending,
        ..totals
    };
    let mut of_covered = shares
        .into_iter()
        .zip(&timelines)
        .map(|(share, timeline)| ConnectionPrice::new(share, timeline, battery_j, None));
    let mut prices = Vec::new();
    for connection in connections {
        prices.push(if covers(&curve, connection) { of_covered.next() } else { None });
    }
    let warnings = warnings(&curve, metering, &energy, partial.len(), rest_s);
    Ok((Price { energy, connections: prices }, warnings))
}

/// The energy above idle in these stretches of a capture, for which [`measure`] gave `energy`.
pub fn metered_j(trace: &Trace, energy: &Energy, windows: &[Window]) -> Option<f64> {
    let clock = energy.alignment.as_ref()?.clock();
    let curve = Metered { idle_w: energy.idle_w?, ..Metered::new(trace, clock) };
    Some(windows.iter().map(|window| curve.net_j(window.after_s, window.until_s)).sum())
}

fn covers(curve: &Metered, connection: &Connection) -> bool {
    let step_s = curve.trace.step();
    connection.start_s >= curve.first_s - step_s && connection.end_s() <= curve.last_s + step_s
}

/// What the trace holds of a connection that it does not cover is still traffic, and no part of
/// the idle draw.
fn other_traffic(
    curve: &Metered,
    others: &[OtherFrame],
    partial: &[&Connection],
) -> Vec<OtherFrame> {
    let mut frames = others.to_vec();
    let marks = partial.iter().flat_map(|connection| &connection.timeline);
    frames.extend(marks.map(|mark| OtherFrame::new(mark.at_s, mark.bytes)));
    frames.retain(|frame| (curve.first_s..curve.last_s).contains(&frame.at_s));
    frames
}

fn warnings(
    curve: &Metered,
    metering: &Metering,
    energy: &Energy,
    left_out: usize,
    rest_s: f64,
) -> Vec<String> {
    let mut warnings = Vec::new();
    if left_out > 0 {
        warnings.push(format!(
            "the trace does not cover {} whole; their energy is null, and what it holds of them \
             is in other_j",
            show::counted(left_out as u64, "connection")
        ));
    }
    if metering.idle_w.is_none() && rest_s < ENOUGH_REST_S {
        warnings.push(format!(
            "the idle draw rests on only {} of the trace; record more rest around the traffic, \
             or give --idle-power or --idle-trace",
            show::seconds(rest_s)
        ));
    }
    if energy.start_s + energy.duration_s >= curve.last_s - 2.0 * curve.step_s() {
        let warning = "the trace ends before the draw is back at idle, so the tail is too small; \
                       record for longer";
        warnings.push(warning.into());
    }
    if let Some(joules) = energy.no_traffic_j {
        warnings.push(format!(
            "{} went to work without traffic, and count in no phase",
            show::joules(joules)
        ));
    }
    if curve.trace.step() > FINE_STEP_S {
        warnings.push(format!(
            "the trace resolves {}, so the energy of shorter phases is only an interpolation",
            show::seconds(curve.trace.step())
        ));
    }
    warnings
}
