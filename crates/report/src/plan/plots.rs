//! The plots of a plan's page.

use wiretoll_decide::distinct;
use wiretoll_energy::Range;
use wiretoll_study::{CAUSES, Life, LifeCurve, PlanAnswer, PlanOption};
use wiretoll_units::Basis;
use wiretoll_units::show::{self, Dimension};

use super::figures::{days_cell, days_range};
use super::words::{cause, interval, is_load};
use crate::plot::{Axis, Bar, Curve, Part, Rows, Sample, Shade};

/// More colours could not be told apart, and so the smaller loads share one.
const MOST_LOADS: usize = 4;

fn part(name: &str, shade: Shade) -> Part {
    Part { name: name.into(), shade }
}

fn days_axis() -> Axis {
    Axis::new("battery life", Dimension::Days, Some(Basis::Modelled))
}

/// A bar that is all of the part `standing`. `None` without a life.
fn life_bar(label: &str, life: Life, standing: usize) -> Option<Bar> {
    let mut sizes = vec![0.0; standing];
    sizes.push(life.battery_days?);
    Some(Bar { label: label.into(), text: days_cell(life).text, sizes, range: days_range(life) })
}

/// Which of three parts a bar is: the one in question, another that will do, or one that will not.
fn standing(is_foremost: bool, ruled_out: Option<&str>) -> usize {
    match (is_foremost, ruled_out) {
        (true, _) => 0,
        (false, None) => 1,
        (false, Some(_)) => 2,
    }
}

fn standings(foremost: &str) -> Vec<Part> {
    vec![
        part(foremost, Shade::Strong),
        part("meets the needs", Shade::Pale),
        part("ruled out", Shade::Muted),
    ]
}

pub fn battery_rows(answer: &PlanAnswer) -> Rows {
    let bar = |option: &PlanOption| {
        let is_pick = answer.pick.as_ref() == Some(&option.name);
        life_bar(&option.name, option.life, standing(is_pick, option.ruled_out.as_deref()))
    };
    Rows {
        title: "Days of battery, with their range",
        axis: days_axis(),
        parts: standings("the pick"),
        bars: answer.options.iter().filter_map(bar).collect(),
    }
}

pub fn what_if_rows(answer: &PlanAnswer, option: &PlanOption) -> Rows {
    let mut bars = Vec::from_iter(life_bar("As planned", option.life, standing(true, None)));
    for what_if in &answer.what_if {
        let standing = standing(false, what_if.ruled_out.as_deref());
        bars.extend(life_bar(&what_if.condition, what_if.life, standing));
    }
    Rows {
        title: "Days in other conditions",
        axis: days_axis(),
        parts: standings("as planned"),
        bars,
    }
}

/// The loads come first: they are the same in every bar, so that the differences line up.
pub fn energy_rows(answer: &PlanAnswer) -> Rows {
    let mut options: Vec<_> = answer.options.iter().collect();
    options.retain(|option| !option.energy_j_per_day.is_empty());
    let mut named = loads_by_size(&options);
    let folded =
        if named.len() > MOST_LOADS { named.split_off(MOST_LOADS - 1) } else { Vec::new() };

    let mut parts = Vec::new();
    // For each part, the causes that it adds up.
    let mut sums: Vec<Vec<&str>> = Vec::new();
    for (index, load) in named.into_iter().enumerate() {
        parts.push(part(load, Shade::Load(index)));
        sums.push(vec![load]);
    }
    if !folded.is_empty() {
        let name = show::counted(folded.len() as u64, "other load");
        parts.push(part(&name, Shade::Load(MOST_LOADS - 1)));
        sums.push(folded);
    }
    for (index, key) in CAUSES.into_iter().enumerate() {
        parts.push(part(cause(key), Shade::Cause(index)));
        sums.push(vec![key]);
    }
    Rows {
        title: "A day's energy, by cause",
        axis: Axis::new("energy a day", Dimension::Energy, Some(Basis::Modelled)),
        parts,
        bars: options.iter().map(|option| energy_bar(option, &sums)).collect(),
    }
}

fn joules(option: &PlanOption, cause: &str) -> f64 {
    option.energy_j_per_day.get(cause).copied().unwrap_or(0.0)
}

fn loads_by_size<'a>(options: &[&'a PlanOption]) -> Vec<&'a str> {
    let keys = options.iter().flat_map(|option| option.energy_j_per_day.keys());
    let mut loads = distinct(keys.map(String::as_str).filter(|key| is_load(key)));
    let size = |load: &str| options.iter().map(|option| joules(option, load)).sum::<f64>();
    loads.sort_by(|a, b| size(b).total_cmp(&size(a)));
    loads
}

fn energy_bar(option: &PlanOption, sums: &[Vec<&str>]) -> Bar {
    let size = |causes: &Vec<&str>| causes.iter().map(|cause| joules(option, cause)).sum::<f64>();
    let all_j: f64 = option.energy_j_per_day.values().sum();
    let range = Range::of(option.drain_j_per_day_low, Some(all_j), option.drain_j_per_day_high);
    // Whiskers would hide the parts, and so the range is only written.
    let text = show::joules(all_j) + &crate::ranges::brackets(Dimension::Energy, range);
    Bar { label: option.name.clone(), text, sizes: sums.iter().map(size).collect(), range: None }
}

/// The favourite's comes first. Those without a point are left out.
pub fn curves(answer: &PlanAnswer) -> Vec<Curve> {
    let mut curves: Vec<_> = answer.by_interval.iter().map(curve).collect();
    curves.retain(|curve| !curve.samples.is_empty());
    let favourite = answer.favourite().map(|option| &option.name);
    curves.sort_by_key(|curve| Some(&curve.name) != favourite);
    curves
}

fn curve(stored: &LifeCurve) -> Curve {
    let mut samples = Vec::new();
    for point in stored.points.iter().filter(|point| point.every_s > 0.0) {
        if let Some(days) = point.life.battery_days {
            let label = interval(point.every_s);
            let range = days_range(point.life);
            samples.push(Sample { every_s: point.every_s, label, days, range });
        }
    }
    Curve { name: stored.option.clone(), samples }
}
