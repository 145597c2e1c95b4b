//! A meter's power over some stretch of time, thinned for a plot without losing its peaks.

use std::collections::BTreeMap;
use std::ops::Range;

use wiretoll_meter::{PowerSummary, Trace};
use wiretoll_phases::{Connection, Mark, Phase};

use crate::align::Alignment;
use crate::price::{ConnectionPrice, Price};
use crate::timeline::{self, Timeline};
use crate::totals::Energy;

const SLICES: usize = 1000;
/// Besides the whole, the costliest connections get a picture each if they are lost in it.
const CLOSE_UPS: usize = 3;
const MAX_SHADES: usize = 3000;

#[derive(Clone, Debug, Default)]
pub struct Picture {
    pub title: String,
    pub slices: Vec<Slice>,
    pub idle_w: Option<f64>,
    pub shades: Vec<Shade>,
    /// At most one for each slice and direction.
    pub packets: Vec<Mark>,
}

#[derive(Clone, Copy, Debug)]
pub struct Slice {
    pub at_s: f64,
    pub mean_w: f64,
    pub peak_w: f64,
}

#[derive(Clone, Copy, Debug)]
pub struct Shade {
    /// `None` for a wake-up.
    pub phase: Option<Phase>,
    pub from_s: f64,
    pub to_s: f64,
}

impl Shade {
    fn duration_s(&self) -> f64 {
        self.to_s - self.from_s
    }

    fn within(self, from: f64, to: f64) -> Option<Self> {
        let cut = Self { from_s: self.from_s.max(from), to_s: self.to_s.min(to), ..self };
        if cut.to_s > cut.from_s { Some(cut) } else { None }
    }
}

/// The power between two times.
struct Level {
    pub mean_w: f64,
    pub peak_w: f64,
}

type Power<'a> = &'a dyn Fn(f64, f64) -> Level;

/// The power over time behind what [`crate::measure`] returned.
pub fn meter_pictures(trace: &Trace, price: &Price, connections: &[Connection]) -> Vec<Picture> {
    let clock = price.energy.alignment.as_ref().map(Alignment::clock).unwrap_or_default();
    of_capture(price, &timeline::as_captured(connections), &|from, to| {
        level(trace, clock.trace_time(from), clock.trace_time(to))
    })
}

/// The whole trace with its wake-ups, and the largest of those if it is lost in the whole.
pub fn wake_up_pictures(trace: &Trace, summary: &PowerSummary) -> Vec<Picture> {
    let draw = |title: &str, from: f64, to: f64| {
        let shades = summary.events.iter().map(|event| Shade {
            phase: None,
            from_s: event.start_s,
            to_s: event.start_s + event.duration_s,
        });
        Picture {
            title: title.into(),
            slices: slices(from, to, &|from, to| level(trace, from, to)),
            idle_w: summary.idle_w,
            shades: shades.filter_map(|shade| shade.within(from, to)).take(MAX_SHADES).collect(),
            ..Picture::default()
        }
    };
    let mut pictures = vec![draw("The whole trace", trace.start(), trace.end())];
    if let Some(largest) = summary.events.iter().max_by(|a, b| a.energy_j.total_cmp(&b.energy_j))
        && largest.duration_s < summary.duration_s / 4.0
    {
        let from = largest.start_s - 0.1 * largest.duration_s;
        let to = largest.start_s + 1.1 * largest.duration_s;
        pictures.push(draw("The largest wake-up", from, to));
    }
    pictures
}

/// The whole capture, and its close-ups.
fn of_capture(price: &Price, timelines: &[Timeline], power: Power) -> Vec<Picture> {
    let energy = &price.energy;
    let draw = |title, start, end| draw(title, energy, timelines, power, start..end);
    let end_s = energy.start_s + energy.duration_s;
    let mut pictures = vec![draw("Power and phases".into(), energy.start_s, end_s)];
    for timeline in costliest_small(price, timelines) {
        let title = format!("Close-up: {}", timeline.connection.server_name());
        let from = timeline.start_s - 0.1 * timeline.duration_s;
        // More room after it shows the start of the tail.
        let to = timeline.end_s() + 0.4 * timeline.duration_s;
        pictures.push(draw(title, from, to));
    }
    pictures
}

fn draw(
    title: String,
    energy: &Energy,
    timelines: &[Timeline],
    power: Power,
    time: Range<f64>,
) -> Picture {
    const MARGIN: f64 = 0.08;
    let from = time.start - MARGIN * (time.end - time.start);
    let to = time.end + MARGIN * (time.end - time.start);
    let visible: Vec<_> = timelines
        .iter()
        .filter(|timeline| timeline.end_s() >= from && timeline.start_s <= to)
        .collect();
    Picture {
        title,
        slices: slices(from, to, power),
        idle_w: energy.idle_w,
        shades: longest_phases(&visible, from, to),
        packets: thinned_packets(&visible, from, to),
    }
}

fn costliest_small<'a>(price: &Price, timelines: &'a [Timeline<'a>]) -> Vec<&'a Timeline<'a>> {
    let is_small = |index: &usize| {
        let duration_s = timelines[*index].duration_s;
        duration_s > 0.0 && duration_s < price.energy.duration_s / 10.0
    };
    let energy_j =
        |index: usize| price.connections[index].as_ref().map_or(0.0, ConnectionPrice::energy_j);
    let mut small: Vec<usize> = (0..timelines.len()).filter(is_small).collect();
    small.sort_by(|a, b| energy_j(*b).total_cmp(&energy_j(*a)));
    small.into_iter().take(CLOSE_UPS).map(|index| &timelines[index]).collect()
}

fn longest_phases(timelines: &[&Timeline], from: f64, to: f64) -> Vec<Shade> {
    let mut shades: Vec<_> = timelines
        .iter()
        .flat_map(|timeline| &timeline.spans)
        .map(|span| Shade { phase: Some(span.phase), from_s: span.from_s, to_s: span.to_s })
        .filter_map(|shade| shade.within(from, to))
        .collect();
    shades.sort_by(|a, b| b.duration_s().total_cmp(&a.duration_s()));
    if shades.len() > MAX_SHADES {
        // So many that are thinner than a line would only blur the picture.
        shades.retain(|shade| shade.duration_s() >= (to - from) / SLICES as f64);
    }
    shades.truncate(MAX_SHADES);
    shades
}

fn thinned_packets(timelines: &[&Timeline], from: f64, to: f64) -> Vec<Mark> {
    let mut by_slice_and_side = BTreeMap::new();
    for mark in timelines.iter().flat_map(|timeline| timeline.marks.iter()) {
        if (from..to).contains(&mark.at_s) {
            let slice = ((mark.at_s - from) / (to - from) * SLICES as f64) as i64;
            by_slice_and_side.insert((slice, mark.from), *mark);
        }
    }
    by_slice_and_side.into_values().collect()
}

fn slices(from: f64, to: f64, power: Power) -> Vec<Slice> {
    let step = (to - from) / SLICES as f64;
    let slice = |index: usize| {
        let Level { mean_w, peak_w } =
            power(from + step * index as f64, from + step * (index + 1) as f64);
        Slice { at_s: from + step * (index as f64 + 0.5), mean_w, peak_w: peak_w.max(mean_w) }
    };
    (0..SLICES).map(slice).filter(|slice| slice.mean_w.is_finite()).collect()
}

/// The mean is not a number outside the trace.
fn level(trace: &Trace, from: f64, to: f64) -> Level {
    let from = from.max(trace.start());
    let to = to.min(trace.end());
    let peaks = trace.between(from, to).iter().map(|bin| f64::from(bin.peak_w));
    Level {
        mean_w: if to > from { trace.joules(from, to) / (to - from) } else { f64::NAN },
        peak_w: peaks.fold(f64::MIN, f64::max),
    }
}
