//! Prices a lab trial, whose client ran on a faster CPU than the device's.

use wiretoll_device::Profile;
use wiretoll_phases::{Connection, Phase};
use wiretoll_units::Basis;

use super::computing::{Computing, Instructions};
use super::{capture, stretch};
use crate::picture::Picture;
use crate::price::Price;
use crate::timeline::{self, Timeline};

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
        capture::pictures(profile, &self.price, &self.stretched, &[])
    }
}

/// The client's computing is first stretched to the device's speed. A stream, which arrives over
/// `stream_s`, does not wait, and loses datagrams instead.
pub fn price_trial<'a>(
    profile: &Profile,
    connections: &'a [Connection],
    instructions: Option<Instructions>,
    stream_s: Option<f64>,
) -> PricedTrial<'a> {
    let mut computing = Computing::new(profile);
    if let Some(instructions) = instructions {
        computing.count(instructions, connections);
    }
    let share_taken = match stream_s {
        Some(span_s) if span_s > 0.0 => share_taken(profile, connections, &mut computing, span_s),
        _ => None,
    };
    computing.share_taken = share_taken.unwrap_or(1.0);
    let data_waits = stream_s.is_none();
    let stretched = stretch::to_device(connections, &mut computing, data_waits);

    let mut price = capture::price(profile, &stretched, &[], &mut computing);
    if computing.prices_handshakes() {
        let each_s = connections.iter().map(|connection| computing.handshake_s(connection));
        price.energy.handshake_cpu_s = Some(each_s.fold(0.0, |sum, time| sum + time));
    }
    price.energy.basis.insert("handshake_cpu_s".into(), Basis::Modelled);
    for (connection, timeline) in price.connections.iter_mut().flatten().zip(&stretched) {
        for phase in Phase::ALL {
            connection.phases[phase].modelled_duration_s = Some(timeline.phases_s[phase]);
        }
    }
    PricedTrial { price, elapsed_s: timeline::elapsed_s(&stretched), share_taken, stretched }
}

/// The share of the arriving datagrams that the device has time for, or `None` if the profile
/// gives no cost for them. A stream is steady, so that a buffer would only put the loss off.
fn share_taken(
    profile: &Profile,
    connections: &[Connection],
    computing: &mut Computing,
    span_s: f64,
) -> Option<f64> {
    if profile.receiver.is_none() && profile.cpu.is_none() {
        return None;
    }
    let mut busy_s = 0.0;
    for connection in connections {
        let Connection { packets_down, layers, security, .. } = *connection;
        let receiving_s = match &profile.receiver {
            Some(receiver) => receiver.busy_s(packets_down, layers.application, security),
            None => 0.0,
        };
        busy_s += computing.records_s(connection) + receiving_s;
    }
    Some((span_s / busy_s).min(1.0))
}
