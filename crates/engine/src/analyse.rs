//! A capture to connections, with their energy if a trace or a profile is given.

use std::ops::ControlFlow;

use wiretoll_device::{Profile, Traced};
use wiretoll_energy::{Price, Priced};
use wiretoll_phases::{Connection, Owner};
use wiretoll_units::show;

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
        let profile = as_traced(profile, &mut analysis);
        let connections = own_by_model(request, &profile, connections, &mut analysis);
        return Ok((connections, analysis));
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
    let mut power = power.clone().with_battery_of(request.device.as_ref());
    power.metering.finds_work = !analysis.summary.is_filtered();
    let (price, trace) = power.measure(connections, &analysis.summary, &mut analysis.warnings)?;
    if request.wants_pictures {
        analysis.pictures = wiretoll_energy::meter_pictures(&trace, &price, connections);
    }
    if request.wants_floor {
        analysis.floor_w = Some(trace.floor_w());
    }
    Ok(price)
}

/// The profile under what a modem's trace shows of its radio.
fn as_traced(profile: &Profile, analysis: &mut Analysis) -> Profile {
    let Some(radio) = &analysis.summary.radio else { return profile.clone() };
    let Traced { as_recorded, on_network, warnings } = profile.as_traced(radio);
    analysis.warnings.extend(warnings);
    analysis.device = Some(on_network.clone());
    // The radio's connections also served the traffic that a filter leaves out.
    if analysis.summary.is_filtered() { on_network } else { as_recorded }
}

/// Prices the device's own frames, and leaves other hosts' connections without a price.
fn own_by_model(
    request: &Request,
    profile: &Profile,
    connections: Vec<Connection>,
    analysis: &mut Analysis,
) -> Vec<Priced> {
    let mut addresses = request.options.client.clone();
    // All of a modem's traffic is its own, though each attach may give it another address.
    if addresses.is_empty() && analysis.summary.radio.is_some() {
        addresses.extend(connections.iter().filter_map(|it| it.client.address.ip()));
    }
    let owner = Owner::of(&connections, &addresses);
    if addresses.is_empty() && owner.is_in_doubt() {
        let warning = "several addresses opened connections, and all are priced as one device; \
                       if some are other hosts, name the device with --client";
        analysis.warnings.push(warning.into());
    }
    let mut frames = owner.frames_among(&analysis.summary.timeline);
    if profile.radio.is_cellular() {
        frames.retain(|frame| !frame.stays_on_link);
    }
    analysis.summary.timeline = frames;

    let are_own: Vec<bool> = connections.iter().map(|connection| owner.has(connection)).collect();
    let (own, foreign): (Vec<_>, Vec<_>) = connections.into_iter().partition(|it| owner.has(it));
    if !foreign.is_empty() {
        analysis.warnings.push(format!(
            "the price leaves out {} of other hosts; to price all of the device's, name each of \
             its addresses with --client",
            show::counted(foreign.len() as u64, "connection")
        ));
    }
    let (own, energy) = by_model(request, profile, &own, analysis).beside(own);
    analysis.energy = Some(energy);

    let mut own = own.into_iter();
    let mut foreign = foreign.into_iter().map(Priced::unpriced);
    let next = |is_own| if is_own { own.next() } else { foreign.next() };
    are_own.into_iter().filter_map(next).collect()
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
        analysis.currents = wiretoll_energy::capture_currents(profile, connections, others);
    }
    price
}
