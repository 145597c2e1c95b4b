//! Prices the same frames again at each end of each unknown, and gives a price its ranges.
//!
//! Only the totals are priced again. Each connection's phase is taken to be as uncertain as that
//! phase of all connections together.

use wiretoll_device::{Frame, Profile};
use wiretoll_phases::{OtherFrame, PerPhase, Phase};

use super::computing::Computing;
use super::frames::frames_in_order;
use super::steps::Steps;
use super::usage::Usage;
use super::windows::Periods;
use crate::account::Sums;
use crate::price::{ConnectionPrice, Price, battery_percent};
use crate::range::{Range, Spread};
use crate::slots::{Slot, slots};
use crate::timeline::Timeline;
use crate::totals::{Energy, Uncertainty};

/// What stays the same at every end.
pub(super) struct Repricing<'a> {
    profile: &'a Profile,
    timelines: &'a [Timeline<'a>],
    frames: Vec<Frame>,
    slots: Vec<Slot>,
    used: Used,
    periods: Periods,
}

/// What all frames send, receive and compute.
#[derive(Default)]
pub(super) struct Used {
    pub phases: PerPhase<Usage>,
    pub of_others: Usage,
}

/// The range of each phase of all connections together.
pub(super) struct Ranges {
    phases: PerPhase<Range>,
    connections: usize,
    battery_j: Option<f64>,
}

pub(super) struct Totals {
    phases_j: PerPhase<f64>,
    startup_j: f64,
    tail_j: f64,
    other_j: f64,
    net_j: f64,
    idle_w: f64,
    duration_s: f64,
    period_j: f64,
}

impl<'a> Repricing<'a> {
    pub fn new(
        profile: &'a Profile,
        timelines: &'a [Timeline],
        others: &[OtherFrame],
        computing: &mut Computing,
        periods: Periods,
    ) -> Self {
        let mut used = Used::default();
        for timeline in timelines {
            used.add(Usage::of_phases(profile, timeline.connection, computing));
        }
        used.of_others = Usage::of_others(others, computing);
        let frames = frames_in_order(profile, timelines, others);
        Self { profile, timelines, frames, slots: slots(timelines, others), used, periods }
    }

    /// Also returns the mean energy of the periods.
    pub fn add_ranges(&self, price: &mut Price) -> Range {
        let spread = Spread::of(self.profile, |end| self.totals(end));
        let battery_j = self.profile.battery_j();
        let ranges = Ranges::add_to(&mut price.energy, &spread, battery_j, price.connections.len());
        for connection in price.connections.iter_mut().flatten() {
            ranges.add_to_connection(connection);
        }
        let period = spread.figure(|totals| totals.period_j);
        if self.periods.count > 0 {
            for unknown in &mut price.energy.unknowns {
                unknown.per_interval_j_at_ends = period.at_ends(&unknown.key).to_vec();
            }
        }
        period.range()
    }

    fn totals(&self, profile: &Profile) -> Totals {
        let steps = Steps::of_frames(profile, &self.frames, self.timelines);
        let period_j = self.periods.mean_j(profile, self.timelines, &steps);
        Totals { period_j, ..self.used.totals(profile, &Sums::of(&steps, &self.slots)) }
    }
}

impl Used {
    pub fn add(&mut self, connection: PerPhase<Usage>) {
        for phase in Phase::ALL {
            self.phases[phase] += connection[phase];
        }
    }

    /// `sums` are those of the radio's states on that profile.
    pub fn totals(&self, profile: &Profile, sums: &Sums) -> Totals {
        let of_states = sums.totals();
        let use_j = PerPhase::from_fn(|phase| self.phases[phase].joules(profile));
        let others_j = self.of_others.joules(profile);
        let all_use_j: f64 = Phase::ALL.iter().map(|phase| use_j[*phase]).sum();
        Totals {
            phases_j: PerPhase::from_fn(|phase| sums.phases_j[phase] + use_j[phase]),
            startup_j: of_states.startup_j,
            tail_j: of_states.tail_j,
            other_j: of_states.other_j + others_j,
            net_j: of_states.net_j + others_j + all_use_j,
            idle_w: profile.idle_w().unwrap_or(0.0),
            duration_s: of_states.duration_s,
            period_j: 0.0,
        }
    }
}

impl Ranges {
    /// Gives the totals their ranges, and returns those for so many connections.
    pub fn add_to(
        energy: &mut Energy,
        spread: &Spread<Totals>,
        battery_j: Option<f64>,
        connections: usize,
    ) -> Self {
        add_to_totals(spread, battery_j, energy);
        let phases = PerPhase::from_fn(|phase| part(spread, |totals| totals.phases_j[phase]));
        Self { phases, connections, battery_j }
    }

    pub fn add_to_connection(&self, price: &mut ConnectionPrice) {
        let percent = |joules| battery_percent(joules, self.battery_j);
        for phase in Phase::ALL {
            let own = &mut price.phases[phase];
            let range = self.phases[phase].of_part(own.energy_j, self.connections);
            own.energy_j_range = Some((range.low, range.high));
            own.battery_percent_range = percent(range.low).zip(percent(range.high));
        }
    }
}

/// Ratios overstate a small part that several unknowns raise. It cannot exceed the whole.
fn part(spread: &Spread<Totals>, figure: impl Fn(&Totals) -> f64) -> Range {
    let whole = spread.figure(|totals| totals.net_j).range();
    let range = spread.figure(figure).range();
    Range { high: range.high.min(whole.high), ..range }
}

fn add_to_totals(spread: &Spread<Totals>, battery_j: Option<f64>, energy: &mut Energy) {
    // The price was summed in another order, and so may differ in its last digit.
    let around = |estimate: Option<f64>, range: Range| match estimate {
        Some(estimate) => (Some(range.low.min(estimate)), Some(range.high.max(estimate))),
        None => (None, None),
    };
    let net = spread.figure(|totals| totals.net_j);
    let total = spread.figure(|totals| totals.net_j + totals.idle_w * totals.duration_s);
    let idle = spread.figure(|totals| totals.idle_w);
    (energy.net_j_low, energy.net_j_high) = around(Some(energy.net_j), net.range());
    (energy.total_j_low, energy.total_j_high) = around(energy.total_j, total.range());
    (energy.idle_w_low, energy.idle_w_high) = around(energy.idle_w, idle.range());
    (energy.startup_j_low, energy.startup_j_high) =
        around(Some(energy.startup_j), part(spread, |totals| totals.startup_j));
    (energy.tail_j_low, energy.tail_j_high) =
        around(Some(energy.tail_j), part(spread, |totals| totals.tail_j));
    (energy.other_j_low, energy.other_j_high) =
        around(Some(energy.other_j), part(spread, |totals| totals.other_j));
    let percent = |joules: Option<f64>| battery_percent(joules?, battery_j);
    energy.battery_percent_low = percent(energy.net_j_low);
    energy.battery_percent_high = percent(energy.net_j_high);

    energy.model_error = Some(net.model_error);
    for ends in net.by_weight() {
        let (key, net_j_at_ends) = (ends.key, ends.values);
        energy.unknowns.push(Uncertainty { key, net_j_at_ends, ..Uncertainty::default() });
    }
    energy.most_uncertain = energy.unknowns.first().map(|unknown| unknown.key.clone());
}
