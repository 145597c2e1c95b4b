//! Energy from a device profile: a radio's states over the packets' times, plus the CPU's work.

mod cpu;
mod radio;
mod receiver;
mod stretch;

use cpu::Pricer;
pub use radio::RadioState;
use radio::Steps;
use wiretoll_phases::{Connection, OtherFrame, PerPhase, Phase, Security, Side};
use wiretoll_units::Basis;

use crate::Picture;
use crate::account::{Curve, account};
use crate::price::{ConnectionPrice, PhasePrice, Price, battery_percent};
use crate::timeline::{self, Timeline};
use wiretoll_device::Airtime;
use wiretoll_device::Profile;

/// Prices a capture that was taken on the device, so that its times stand.
/// The connections need their timelines.
pub fn price_capture<'a>(
    profile: &Profile,
    connections: impl IntoIterator<Item = &'a Connection>,
    others: &[OtherFrame],
) -> Price {
    price(profile, &timeline::as_captured(connections), others, &mut Pricer::new(profile))
}

fn price(
    profile: &Profile,
    timelines: &[Timeline],
    others: &[OtherFrame],
    pricer: &mut Pricer,
) -> Price {
    let steps = Steps::new(profile, timelines, others);
    let (mut energy, shares) = account(&steps, timelines, others);
    let (up_j, down_j, cpu_w) = rates(profile);
    let battery_j = profile.battery_j();
    let mut connections = Vec::new();
    for (timeline, share) in timelines.iter().zip(shares) {
        let connection = timeline.connection;
        let mut phases_j = share.phases_j;
        for phase in Phase::ALL {
            // A power that was measured for the whole phase holds the airtime and the CPU already.
            if phase_power(profile, connection, phase).is_some() {
                continue;
            }
            let computing_s = match phase {
                Phase::Handshake => pricer.handshake_s(connection, Side::Client),
                Phase::Data => pricer.records_s(connection),
                _ => 0.0,
            };
            let cost = connection.phases[phase];
            let extra =
                cost.bytes_up as f64 * up_j + cost.bytes_down as f64 * down_j + computing_s * cpu_w;
            phases_j[phase] += extra;
            energy.net_j += extra;
        }
        let phases = PerPhase::from_fn(|phase| {
            PhasePrice::new(phases_j[phase], timeline.phases_s[phase], battery_j)
        });
        connections.push(Some(ConnectionPrice {
            phases,
            messages_j: Vec::new(),
            basis: Some(Basis::Modelled),
        }));
    }
    // Their direction is unknown, and most of them are broadcasts.
    let others_j = others.iter().map(|frame| f64::from(frame.bytes) * down_j).sum::<f64>();
    energy.other_j += others_j;
    energy.net_j += others_j;

    energy.device = Some(profile.name.clone());
    energy.idle_w = profile.idle_w();
    energy.total_j = energy.idle_w.map(|idle| energy.net_j + idle * energy.duration_s);
    energy.battery_percent = battery_percent(energy.net_j, battery_j);
    energy.radio_s = steps.time_in_states(energy.duration_s);
    energy.assumptions =
        profile.assumptions.iter().map(|(key, why)| format!("{key}: {why}")).collect();
    energy.extrapolated = pricer.extrapolated();
    let fields =
        ["idle_w", "total_j", "net_j", "startup_j", "tail_j", "other_j", "battery_percent"];
    energy.basis = fields.map(|field| (field.into(), Basis::Modelled)).into();
    Price { energy, connections }
}

/// The joules that follow a handshake's bytes and its client's work, whatever time they take.
pub fn price_use(
    profile: &Profile,
    connection: &Connection,
    up: f64,
    down: f64,
    work: &[wiretoll_phases::Work],
) -> f64 {
    if phase_power(profile, connection, Phase::Handshake).is_some() {
        return 0.0;
    }
    let (mut pricer, (up_j, down_j, cpu_w)) = (Pricer::new(profile), rates(profile));
    up * up_j + down * down_j + cpu_w * pricer.work_s(work)
}

/// The radio's states alone, over the connections' timelines.
pub fn radio_j(profile: &Profile, connections: &[Timeline], others: &[OtherFrame]) -> f64 {
    let mut radio = profile.clone();
    radio.phases = Default::default();
    Steps::new(&radio, connections, others).net_j(f64::MIN, f64::MAX)
}

/// Joules for each byte up and down, and the watts of computing.
fn rates(profile: &Profile) -> (f64, f64, f64) {
    let per_byte = |airtime: &Option<Airtime>| {
        airtime.as_ref().map_or(0.0, |air| profile.watts(air.power) * 8.0 / air.rate.0)
    };
    let cpu_w =
        profile.cpu.as_ref().and_then(|cpu| cpu.power).map_or(0.0, |draw| profile.watts(draw));
    (per_byte(&profile.radio.transmit), per_byte(&profile.radio.receive), cpu_w)
}

/// The radio's and the phases' powers over time. Airtime and computing are not drawn, so that there
/// is no picture where they take much of the energy.
pub fn capture_pictures(
    profile: &Profile,
    price: &Price,
    connections: &[Connection],
    others: &[OtherFrame],
) -> Vec<Picture> {
    pictures(profile, price, &timeline::as_captured(connections), others)
}

fn pictures(
    profile: &Profile,
    price: &Price,
    connections: &[Timeline],
    others: &[OtherFrame],
) -> Vec<Picture> {
    let energy = &price.energy;
    let (steps, idle_w) = (Steps::new(profile, connections, others), energy.idle_w.unwrap_or(0.0));
    let drawn_j = steps.net_j(energy.start_s, energy.start_s + energy.duration_s);
    if drawn_j <= 0.75 * energy.net_j {
        return Vec::new();
    }
    crate::picture::of_capture(price, connections, &|from, to| {
        (idle_w + steps.net_j(from, to) / (to - from), idle_w + steps.peak_w(from, to))
    })
}

/// What a guest counted for the client.
#[derive(Clone, Copy)]
pub struct Instructions {
    pub all: f64,
    pub in_handshakes: Option<f64>,
}

pub struct PricedTrial<'a> {
    pub price: Price,
    /// The trial's length on the device.
    pub elapsed_s: f64,
    /// For a stream: the share of what arrived that the device has time for.
    pub share_taken: Option<f64>,
    /// The connections in the device's time.
    stretched: Vec<Timeline<'a>>,
}

impl PricedTrial<'_> {
    pub fn pictures(&self, profile: &Profile) -> Vec<Picture> {
        pictures(profile, &self.price, &self.stretched, &[])
    }
}

/// Prices a lab trial, whose client ran on a faster CPU: its computing is first stretched to the
/// device's speed. A stream, which arrives over `stream_s`, does not wait, and loses datagrams instead.
pub fn price_trial<'a>(
    profile: &Profile,
    connections: &'a [Connection],
    instructions: Option<Instructions>,
    stream_s: Option<f64>,
) -> PricedTrial<'a> {
    let mut pricer = Pricer::new(profile);
    instructions.into_iter().for_each(|instructions| pricer.count(instructions, connections));
    let share_taken = stream_s
        .filter(|span| *span > 0.0)
        .and_then(|span| receiver::share_taken(profile, connections, &mut pricer, span));
    pricer.share_taken = share_taken.unwrap_or(1.0);
    let stretched = stretch::to_device(connections, &mut pricer, stream_s.is_none());
    let mut price = price(profile, &stretched, &[], &mut pricer);
    let energy = &mut price.energy;
    let computing_s = connections
        .iter()
        .fold(0.0, |sum, connection| sum + pricer.handshake_s(connection, Side::Client));
    energy.handshake_cpu_s = pricer.prices_handshakes().then_some(computing_s);
    energy.basis.insert("handshake_cpu_s".into(), Basis::Modelled);
    energy.extrapolated = pricer.extrapolated();
    for (price, timeline) in price.connections.iter_mut().flatten().zip(&stretched) {
        for phase in Phase::ALL {
            price.phases[phase].modelled_duration_s = Some(timeline.phases_s[phase]);
        }
    }
    PricedTrial { price, elapsed_s: timeline::elapsed_s(&stretched), share_taken, stretched }
}

fn phase_power(profile: &Profile, connection: &Connection, phase: Phase) -> Option<f64> {
    let powers = &profile.phases;
    let draw = match phase {
        Phase::Connect => powers.connect,
        Phase::Handshake => powers.handshake,
        Phase::Data if matches!(connection.security, Security::None | Security::Unknown) => {
            powers.data
        }
        Phase::Data => powers.secure_data.or(powers.data),
        Phase::Idle => None,
        Phase::Close => powers.close,
    };
    draw.map(|draw| profile.watts(draw))
}
