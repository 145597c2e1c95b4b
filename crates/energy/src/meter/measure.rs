//! Prices a capture's connections by a trace.

use std::io;
use std::ops::Range;

use wiretoll_meter::Trace;
use wiretoll_phases::{Connection, OtherFrame};
use wiretoll_units::show;

use super::bursts::Bursts;
use super::curve::Metered;
use super::metering::Metering;
use super::spending::{self, Spending};
use super::{idle, work};
use crate::account::{Curve, Sums};
use crate::align::Alignment;
use crate::fit::{Outline, Runs};
use crate::model::Placed;
use crate::price::{ConnectionPrice, Price, battery_percent};
use crate::slots::Slicer;
use crate::stream::{Event, Events, Marks, Shares, SharesWriter};
use crate::timeline::{Timeline, Window};
use crate::totals::{Energy, Source};

/// Less rest than this gives a doubtful idle draw.
const ENOUGH_REST_S: f64 = 1.0;
/// Samples further apart than this blur the short phases.
const FINE_STEP_S: f64 = 0.005;

/// Prices each phase and handshake message. The connections need their timelines.
/// Returns warnings too. An error is about the trace, and has its remedy.
pub fn measure(
    trace: &Trace,
    metering: &Metering,
    connections: &[Connection],
    others: &[OtherFrame],
) -> Result<(Price, Vec<String>), String> {
    let mut measuring = Measuring::new(trace, metering, Outline::of(connections, others))?;
    for connection in connections {
        measuring.add(Marks { connection, shelf: None }).map_err(no_room)?;
    }
    for frame in others {
        measuring.add_other(frame).map_err(no_room)?;
    }
    let Measured { energy, mut prices, warnings } = measuring.finish()?;
    let prices: io::Result<_> = connections.iter().map(|it| prices.of_next(it)).collect();
    Ok((Price { energy, connections: prices.map_err(no_room)? }, warnings))
}

/// The same in bounded memory. The connections come twice: to be added up, and then for their own
/// prices.
pub struct Measuring<'a> {
    metering: &'a Metering,
    alignment: Alignment,
    curve: Metered<'a>,
    packets: Runs,
    bursts: Bursts,
    events: Events,
    /// The connections that the trace does not cover whole.
    left_out: u64,
}

pub struct Measured {
    pub energy: Energy,
    pub prices: MeasuredPrices,
    pub warnings: Vec<String>,
}

pub struct MeasuredPrices {
    shares: Shares,
    covered: Range<f64>,
    battery_j: Option<f64>,
}

impl<'a> Measuring<'a> {
    pub fn new(trace: &'a Trace, metering: &'a Metering, outline: Outline) -> Result<Self, String> {
        let alignment = metering.alignment(trace, outline)?;
        Ok(Self {
            metering,
            curve: Metered::new(trace, alignment.clock()),
            alignment,
            packets: Runs::default(),
            bursts: Bursts::default(),
            events: Events::default(),
            left_out: 0,
        })
    }

    pub fn add(&mut self, marks: Marks) -> io::Result<()> {
        // What the trace holds of a connection that it does not cover is still traffic, and no
        // part of the idle draw.
        if !lies_within(marks.connection, &self.covered()) {
            self.left_out += 1;
            return marks.for_each(|mark| self.add_other(&OtherFrame::new(mark.at_s, mark.bytes)));
        }
        self.events.add_connection(&Timeline::as_captured(marks.connection), true)?;
        self.bursts.add_handshake(marks.connection);
        marks.for_each(|mark| {
            self.add_packet(mark.at_s);
            Ok(())
        })
    }

    pub fn add_other(&mut self, frame: &OtherFrame) -> io::Result<()> {
        if !(self.curve.first_s..self.curve.last_s).contains(&frame.at_s) {
            return Ok(());
        }
        self.add_packet(frame.at_s);
        self.events.add(Event::OtherFrame(Placed::outside_connections(frame)))
    }

    fn add_packet(&mut self, at_s: f64) {
        self.packets.add_packet(at_s);
        self.bursts.add(at_s..at_s);
    }

    fn covered(&self) -> Range<f64> {
        let step_s = self.curve.trace.step();
        self.curve.first_s - step_s..self.curve.last_s + step_s
    }

    /// An error is about the trace, and has its remedy.
    pub fn finish(self) -> Result<Measured, String> {
        let covered = self.covered();
        let Self { metering, alignment, curve, packets, bursts, events, left_out } = self;
        // It will borrow what is found below.
        let mut curve: Metered = curve;
        let trace = curve.trace;
        if events.connections() == 0 {
            return Err(format!(
                "at offset {:.3} s it covers no connection whole, since it runs from {:.3} s to \
                 {:.3} s; check --power-offset, or narrow the capture with --from and --until",
                alignment.offset_s,
                trace.start(),
                trace.end()
            ));
        }
        let (packets, bursts) = (packets.finish(), bursts.finish());
        let mut rest_s = idle::settle(&mut curve, metering.idle_w, &packets)?;
        let work =
            if metering.finds_work { work::without_traffic(&curve, &bursts) } else { Vec::new() };
        if !work.is_empty() {
            curve.work = &work;
            rest_s = idle::settle(&mut curve, metering.idle_w, &packets)?;
        }
        let spending =
            Spending { bursts: spending::of_bursts(&curve, &bursts), work: work.clone() };
        let (mut totals, shares) = sweep(&curve, events).map_err(no_room)?;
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
            read_as: Some(trace.read_as.clone()),
            idle_w: Some(curve.idle_w),
            total_j: Some(totals.net_j + curve.idle_w * totals.duration_s),
            battery_percent: battery_percent(totals.net_j, battery_j),
            spending,
            ..totals
        };
        let warnings = warnings(&curve, metering, &energy, left_out, rest_s);
        Ok(Measured { energy, prices: MeasuredPrices { shares, covered, battery_j }, warnings })
    }
}

impl MeasuredPrices {
    /// The connections must come as they were added. `None` for one that the trace does not cover.
    pub fn of_next(&mut self, connection: &Connection) -> io::Result<Option<ConnectionPrice>> {
        if !lies_within(connection, &self.covered) {
            return Ok(None);
        }
        let timeline = Timeline::as_captured(connection);
        let share = self.shares.of_next(&timeline)?;
        Ok(Some(ConnectionPrice::new(share, &timeline, self.battery_j, None)))
    }
}

fn sweep(curve: &Metered, events: Events) -> io::Result<(Energy, Shares)> {
    let mut events = events.in_order()?;
    let mut slicer = Slicer::default();
    let mut sums = Sums::default();
    let mut shares = SharesWriter::default();
    while let Some(event) = events.take()? {
        let ended = match event {
            Event::Change(change, _) => slicer.change(change),
            _ => slicer.other_frame(event.at_s()),
        };
        if let Some(slot) = ended {
            sums.add(curve, &slot);
        }
        if let Event::Change(change, connection) = event {
            shares.add(connection, change.at_s, sums.each_j)?;
        }
    }
    sums.add(curve, &slicer.finish());
    Ok((sums.totals(), shares.finish(true)?))
}

fn no_room(error: io::Error) -> String {
    format!("{} ({error})", wiretoll_files::NO_ROOM)
}

/// The energy above idle in these stretches of a capture, for which [`measure`] gave `energy`.
pub fn metered_j(trace: &Trace, energy: &Energy, windows: &[Window]) -> Option<f64> {
    let clock = energy.alignment.as_ref()?.clock();
    let curve = Metered { idle_w: energy.idle_w?, ..Metered::new(trace, clock) };
    Some(windows.iter().map(|window| curve.net_j(window.after_s, window.until_s)).sum())
}

fn lies_within(connection: &Connection, time: &Range<f64>) -> bool {
    connection.start_s >= time.start && connection.end_s() <= time.end
}

fn warnings(
    curve: &Metered,
    metering: &Metering,
    energy: &Energy,
    left_out: u64,
    rest_s: f64,
) -> Vec<String> {
    let mut warnings = Vec::from_iter(energy.alignment.as_ref().and_then(|it| it.doubt.clone()));
    if left_out > 0 {
        warnings.push(format!(
            "the trace does not cover {} whole; their energy is null, and what it holds of them \
             is in other_j",
            show::counted(left_out, "connection")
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
