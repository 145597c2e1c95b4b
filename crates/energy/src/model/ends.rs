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
use crate::ledger::Ledger;
use crate::price::{Price, battery_percent};
use crate::range::{Range, Spread};
use crate::timeline::Timeline;
use crate::totals::{Energy, Uncertainty};

/// What stays the same at every end.
pub(super) struct Repricing<'a> {
    profile: &'a Profile,
    timelines: &'a [Timeline<'a>],
    frames: Vec<Frame>,
    ledger: Ledger,
    phases: PerPhase<Usage>,
    of_others: Usage,
    periods: Periods,
}

struct Totals {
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
        let mut phases = PerPhase::<Usage>::default();
        for timeline in timelines {
            let usage = Usage::of_phases(profile, timeline.connection, computing);
            for phase in Phase::ALL {
                phases[phase] += usage[phase];
            }
        }
        Self {
            profile,
            timelines,
            frames: frames_in_order(profile, timelines, others),
            ledger: Ledger::new(timelines, others),
            phases,
            of_others: Usage::of_others(others, computing),
            periods,
        }
    }

    /// Also returns the mean energy of the periods.
    pub fn add_ranges(&self, price: &mut Price) -> Range {
        let spread = Spread::of(self.profile, |end| self.totals(end));
        let battery_j = self.profile.battery_j();
        add_to_totals(&spread, battery_j, &mut price.energy);

        let count = price.connections.len();
        for phase in Phase::ALL {
            let of_all = part(&spread, |totals| totals.phases_j[phase]);
            for connection in price.connections.iter_mut().flatten() {
                let own = &mut connection.phases[phase];
                let range = of_all.of_part(own.energy_j, count);
                own.energy_j_range = Some((range.low, range.high));
                own.battery_percent_range = battery_percent(range.low, battery_j)
                    .zip(battery_percent(range.high, battery_j));
            }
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
        let (gaps, states_j) = self.ledger.sums(&steps);
        let phases_j =
            PerPhase::from_fn(|phase| states_j[phase] + self.phases[phase].joules(profile));
        let others_j = self.of_others.joules(profile);
        let connections_j: f64 = Phase::ALL.iter().map(|phase| phases_j[*phase]).sum();
        Totals {
            phases_j,
            startup_j: gaps.startup_j,
            tail_j: gaps.tail_j,
            other_j: gaps.other_j + others_j,
            net_j: gaps.net_j + others_j + connections_j,
            idle_w: profile.idle_w().unwrap_or(0.0),
            duration_s: gaps.duration_s,
            period_j: self.periods.mean_j(profile, self.timelines, &steps),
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
