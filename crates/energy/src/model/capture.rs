//! Prices connections at the times that their timelines give.

use wiretoll_device::{CpuMachine, Job, Profile};
use wiretoll_phases::{Connection, OtherFrame, Phase, Work};
use wiretoll_units::Basis;

use super::computing::Computing;
use super::ends::Repricing;
use super::pieces::pieces;
use super::steps::Steps;
use super::usage::Usage;
use super::windows::Periods;
use crate::account::{Curve, account};
use crate::current::{Current, WakeUps};
use crate::price::{ConnectionPrice, Price, battery_percent};
use crate::slots::slots;
use crate::timeline::{self, Timeline};
use crate::totals::Energy;

const MODELLED_TOTALS: [&str; 7] =
    ["idle_w", "total_j", "net_j", "startup_j", "tail_j", "other_j", "battery_percent"];

/// Prices a capture that was taken on the device, so that its times stand. The connections need
/// their timelines.
pub fn price_capture<'a>(
    profile: &Profile,
    connections: impl IntoIterator<Item = &'a Connection>,
    others: &[OtherFrame],
) -> Price {
    price(profile, &timeline::as_captured(connections), others, &mut Computing::new(profile))
}

/// Gives what [`price_capture`] returned its ranges.
pub fn add_ranges(
    profile: &Profile,
    price: &mut Price,
    connections: &[Connection],
    others: &[OtherFrame],
) {
    let timelines = timeline::as_captured(connections);
    let computing = &mut Computing::new(profile);
    Repricing::new(profile, &timelines, others, computing, Periods::default()).add_ranges(price);
}

pub(super) fn price(
    profile: &Profile,
    timelines: &[Timeline],
    others: &[OtherFrame],
    computing: &mut Computing,
) -> Price {
    let steps = Steps::new(profile, timelines, others);
    let (sums, shares) = account(&steps, &slots(timelines, others), timelines);
    let battery_j = profile.battery_j();
    let mut energy = sums.totals();
    let mut connections = Vec::with_capacity(timelines.len());
    for (timeline, mut share) in timelines.iter().zip(shares) {
        let usage = Usage::of_phases(profile, timeline.connection, computing);
        for phase in Phase::ALL {
            let use_j = usage[phase].joules(profile);
            share.phases_j[phase] += use_j;
            energy.net_j += use_j;
        }
        let price = ConnectionPrice::new(share, timeline, battery_j, Some(Basis::Modelled));
        connections.push(Some(price));
    }
    let others_j = Usage::of_others(others, computing).joules(profile);
    Price { energy: modelled_totals(profile, energy, others_j, &steps, computing), connections }
}

/// `of_states` has the connections' airtime and computing in its `net_j` too. `others_j` is that of
/// the frames outside connections.
pub(super) fn modelled_totals(
    profile: &Profile,
    of_states: Energy,
    others_j: f64,
    steps: &Steps,
    computing: &Computing,
) -> Energy {
    let net_j = of_states.net_j + others_j;
    let idle_w = profile.idle_w();
    let assumptions = profile.assumptions.iter().map(|(key, why)| format!("{key}: {why}"));
    Energy {
        device: Some(profile.name.clone()),
        idle_w,
        total_j: idle_w.map(|idle_w| net_j + idle_w * of_states.duration_s),
        net_j,
        other_j: of_states.other_j + others_j,
        battery_percent: battery_percent(net_j, profile.battery_j()),
        radio_s: steps.time_in_states(of_states.duration_s),
        radio_observed: profile.follows_trace(),
        assumptions: assumptions.collect(),
        extrapolated: computing.extrapolated(),
        basis: MODELLED_TOTALS.map(|field| (field.into(), Basis::Modelled)).into(),
        ..of_states
    }
}

/// The joules that follow a handshake's bytes and its client's work, whatever time they take.
pub fn price_use(
    profile: &Profile,
    connection: &Connection,
    bytes_up: f64,
    bytes_down: f64,
    work: &[Work],
) -> f64 {
    if profile.phase_w(Phase::Handshake, connection.security).is_some() {
        return 0.0;
    }
    let mut cpu = CpuMachine::new(profile);
    // The bytes may be a saving, and so negative.
    let copying_s = (bytes_up + bytes_down) * cpu.time_for(Job::Frames { count: 0, bytes: 1 });
    profile.use_j(bytes_up, bytes_down, cpu.time_for(Job::PublicKey(work)) + copying_s)
}

/// What [`price_use`] leaves out: a modem stays active while these bytes are on the air.
pub fn price_airtime(profile: &Profile, bytes_up: f64, bytes_down: f64) -> f64 {
    let (marginal_j, byte_j) = (profile.behaviour().marginal_byte_j(), profile.behaviour().byte_j);
    bytes_up * (marginal_j.client - byte_j.client)
        + bytes_down * (marginal_j.server - byte_j.server)
}

/// The radio's states alone.
pub fn radio_j(profile: &Profile, timelines: &[Timeline], others: &[OtherFrame]) -> f64 {
    Steps::new(&profile.without_phase_powers(), timelines, others).net_j(f64::MIN, f64::MAX)
}

/// The draw over time behind what [`price_capture`] returned.
pub fn capture_currents(
    profile: &Profile,
    connections: &[Connection],
    others: &[OtherFrame],
) -> Vec<Current> {
    let timelines = timeline::as_captured(connections);
    let pieces = pieces(profile, &timelines, others, &mut Computing::new(profile));
    WakeUps::new(profile, pieces, &timelines).of_capture()
}
