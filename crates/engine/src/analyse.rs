//! A capture to connections, with their energy if a trace or a profile is given.

use std::ops::ControlFlow;

use wiretoll_device::Profile;
use wiretoll_energy::{Price, Priced};
use wiretoll_phases::Connection;

use crate::account::{account, collect};
use crate::error::Error;
use crate::power::Power;
use crate::request::{Analysis, Request};

/// Hands each connection to `each` as it ends, or with energy, once the whole capture is read.
pub fn analyse(
    request: &Request,
    mut each: impl FnMut(Priced) -> ControlFlow<()>,
) -> Result<Analysis, Error> {
    if request.device.is_none() && request.power.is_none() {
        let options = request.options.clone();
        return account(request, options, &mut |connection| each(Priced::unpriced(connection)));
    }
    let (connections, analysis) = priced(request)?;
    for connection in connections {
        if each(connection).is_break() {
            break;
        }
    }
    Ok(analysis)
}

/// Every connection with its timeline, and with its energy if there is a trace or a profile.
pub fn priced(request: &Request) -> Result<(Vec<Priced>, Analysis), Error> {
    let (connections, mut analysis) = collect(request)?;
    let price = if let Some(power) = &request.power {
        by_meter(request, power, &connections, &mut analysis)?
    } else if let Some(profile) = &request.device {
        by_model(request, profile, &connections, &mut analysis)
    } else {
        return Ok((connections.into_iter().map(Priced::unpriced).collect(), analysis));
    };
    let (connections, energy) = price.beside(connections);
    analysis.energy = Some(energy);
    Ok((connections, analysis))
}

fn by_meter(
    request: &Request,
    power: &Power,
    connections: &[Connection],
    analysis: &mut Analysis,
) -> Result<Price, Error> {
    let power = power.clone().with_battery_of(request.device.as_ref());
    let (price, trace) = power.measure(connections, &analysis.summary, &mut analysis.warnings)?;
    if request.wants_pictures {
        analysis.pictures = wiretoll_energy::meter_pictures(&trace, &price, connections);
    }
    if request.wants_floor {
        analysis.floor_w = Some(trace.floor_w());
    }
    Ok(price)
}

fn by_model(
    request: &Request,
    profile: &Profile,
    connections: &[Connection],
    analysis: &mut Analysis,
) -> Price {
    let others = &analysis.summary.timeline;
    let mut price = wiretoll_energy::price_capture(profile, connections, others);
    wiretoll_energy::add_ranges(profile, &mut price, connections, others);
    if request.wants_pictures {
        analysis.pictures = wiretoll_energy::capture_pictures(profile, &price, connections, others);
    }
    price
}
