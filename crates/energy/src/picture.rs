//! Power over some stretch of time, thinned for a plot without losing its peaks.

use wiretoll_meter::Trace;
use wiretoll_phases::{Connection, Mark, Phase};

use crate::price::{ConnectionPrice, Price};
use crate::timeline::{self, Timeline};

const SLICES: usize = 1000;
/// Besides the whole, the costliest connections get a picture each if they are lost in it.
const CLOSE_UPS: usize = 3;
const MAX_SHADES: usize = 3000;

#[derive(Clone, Copy, Debug)]
pub struct Slice {
    pub at_s: f64,
    pub mean_w: f64,
    pub peak_w: f64,
}

#[derive(Clone, Debug, Default)]
pub struct Picture {
    pub title: String,
    pub is_modelled: bool,
    pub slices: Vec<Slice>,
    pub idle_w: Option<f64>,
    /// Phases, or without one wake-ups.
    pub shades: Vec<(Option<Phase>, f64, f64)>,
    /// At most one for each slice and direction.
    pub packets: Vec<Mark>,
}

/// `power` gives the mean and the peak between two times.
fn slices(from: f64, to: f64, power: &dyn Fn(f64, f64) -> (f64, f64)) -> Vec<Slice> {
    let step = (to - from) / SLICES as f64;
    let slice = |index: usize| {
        let (mean_w, peak_w) = power(from + step * index as f64, from + step * (index + 1) as f64);
        Slice { at_s: from + step * (index as f64 + 0.5), mean_w, peak_w: peak_w.max(mean_w) }
    };
    (0..SLICES).map(slice).filter(|slice| slice.mean_w.is_finite()).collect()
}

pub(crate) fn of_capture(
    price: &Price,
    connections: &[Timeline],
    power: &dyn Fn(f64, f64) -> (f64, f64),
) -> Vec<Picture> {
    let energy = &price.energy;
    let draw = |title: String, from: f64, to: f64| {
        let (from, to) = (from - 0.08 * (to - from), to + 0.08 * (to - from));
        let visible = || {
            connections
                .iter()
                .filter(|connection| connection.end_s() >= from && connection.start_s <= to)
        };
        let mut shades: Vec<_> = visible()
            .flat_map(|timeline| &timeline.spans)
            .map(|span| (Some(span.phase), span.from_s.max(from), span.to_s.min(to)))
            .filter(|shade| shade.2 > shade.1)
            .collect();
        shades.sort_by(|a, b| (b.2 - b.1).total_cmp(&(a.2 - a.1)));
        shades.truncate(MAX_SHADES);
        let place =
            |mark: &Mark| (((mark.at_s - from) / (to - from) * SLICES as f64) as i64, mark.from);
        let marks = visible()
            .flat_map(|timeline| timeline.marks.iter())
            .filter(|mark| (from..to).contains(&mark.at_s));
        let packets = marks
            .map(|mark| (place(mark), *mark))
            .collect::<std::collections::BTreeMap<_, _>>()
            .into_values()
            .collect();
        Picture {
            title,
            is_modelled: energy.source == crate::Source::Model,
            slices: slices(from, to, power),
            idle_w: energy.idle_w,
            shades,
            packets,
        }
    };
    let mut small: Vec<_> = connections
        .iter()
        .zip(
            price
                .connections
                .iter()
                .map(|price| price.as_ref().map_or(0.0, ConnectionPrice::energy_j)),
        )
        .filter(|(connection, _)| {
            connection.duration_s > 0.0 && connection.duration_s < energy.duration_s / 10.0
        })
        .collect();
    small.sort_by(|a, b| b.1.total_cmp(&a.1));
    let close_up = |(connection, _): &(&Timeline, f64)| {
        draw(
            format!("Close-up: {}", connection.connection.server_name()),
            connection.start_s - 0.1 * connection.duration_s,
            connection.end_s() + 0.4 * connection.duration_s,
        )
    };
    [draw("Power and phases".into(), energy.start_s, energy.start_s + energy.duration_s)]
        .into_iter()
        .chain(small.iter().take(CLOSE_UPS).map(close_up))
        .collect()
}

/// The mean is not a number outside the trace.
fn mean_and_peak(trace: &Trace, from: f64, to: f64) -> (f64, f64) {
    let (from, to) = (from.max(trace.start()), to.min(trace.end()));
    let mean = if to > from { trace.joules(from, to) / (to - from) } else { f64::NAN };
    (mean, trace.between(from, to).iter().map(|bin| f64::from(bin.peak_w)).fold(f64::MIN, f64::max))
}

pub fn meter_pictures(trace: &Trace, price: &Price, connections: &[Connection]) -> Vec<Picture> {
    let clock = price.energy.alignment.as_ref().map(crate::Alignment::shape).unwrap_or_default();
    of_capture(price, &timeline::as_captured(connections), &|from, to| {
        mean_and_peak(trace, clock.trace_time(from), clock.trace_time(to))
    })
}

/// The whole trace with its wake-ups, and the largest of those if it is lost in the whole.
pub fn wake_up_pictures(trace: &Trace, summary: &wiretoll_meter::PowerSummary) -> Vec<Picture> {
    let draw = |title: &str, from: f64, to: f64| {
        let shades = summary.events.iter().map(|event| {
            (None, event.start_s.max(from), (event.start_s + event.duration_s).min(to))
        });
        let (shades, slices) = (
            shades.filter(|shade| shade.2 > shade.1).take(MAX_SHADES).collect(),
            slices(from, to, &|from, to| mean_and_peak(trace, from, to)),
        );
        Picture {
            title: title.into(),
            slices,
            idle_w: summary.idle_w,
            shades,
            ..Picture::default()
        }
    };
    let largest = summary
        .events
        .iter()
        .max_by(|a, b| a.energy_j.total_cmp(&b.energy_j))
        .filter(|event| event.duration_s < summary.duration_s / 4.0);
    let close_up = largest.map(|event| {
        draw(
            "The largest wake-up",
            event.start_s - 0.1 * event.duration_s,
            event.start_s + 1.1 * event.duration_s,
        )
    });
    [draw("The whole trace", trace.start(), trace.end())].into_iter().chain(close_up).collect()
}
