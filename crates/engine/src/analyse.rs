//! A capture to connections, with their energy if a trace or a profile is given.

use std::ops::ControlFlow;

use wiretoll_device::{Profile, Traced};
use wiretoll_energy::{Price, Priced};
use wiretoll_phases::{Connection, Owner};

use crate::account::{FLOWS_IN_A_BATCH, account, collect_from, in_batches};
use crate::error::Error;
use crate::input::Input;
use crate::power::Power;
use crate::request::{Analysis, Request};
use crate::{ownership, streamed};

/// How often [`analyse`] reads the capture.
pub fn passes(has_price: bool, wants_pictures: bool) -> usize {
    if has_price && !wants_pictures { 3 } else { 1 }
}

/// Hands each connection to `each` as it ends, or with energy, once the whole capture is priced.
/// Only pictures and a modem's trace need every packet in memory.
pub fn analyse(
    request: &Request,
    mut each: impl FnMut(Priced) -> ControlFlow<()>,
) -> Result<Analysis, Error> {
    let input = match (&request.power, &request.device) {
        (None, None) => {
            let (input, options) = (Input::for_one_pass(request)?, request.options.clone());
            return account(&input, options, &mut |connection| each(Priced::unpriced(connection)));
        }
        _ if request.wants_pictures => Input::for_one_pass(request)?,
        (Some(power), _) => {
            return streamed::by_meter(&Input::for_several_passes(request)?, power, &mut each);
        }
        (None, Some(profile)) => {
            let input = Input::for_several_passes(request)?;
            if let Some(analysis) = streamed::by_model(&input, profile, &mut each)? {
                return Ok(analysis);
            }
            input
        }
    };
    let (connections, analysis) = priced_from(&input)?;
    for connection in connections {
        if each(connection).is_break() {
            break;
        }
    }
    Ok(analysis)
}

/// The same in batches. `add` puts connections into one, on any thread, so that several cores can
/// share the work that the caller has with them.
pub fn analyse_in_batches<Batch: Default + Send>(
    request: &Request,
    add: impl Fn(&mut Batch, Priced) + Sync,
    mut each: impl FnMut(Batch) -> ControlFlow<()>,
) -> Result<Analysis, Error> {
    if request.device.is_none() && request.power.is_none() {
        let input = Input::for_one_pass(request)?;
        let add = |batch: &mut Batch, connection| add(batch, Priced::unpriced(connection));
        return in_batches(&input, request.options.clone(), add, each);
    }
    let mut batch = Batch::default();
    let mut count = 0;
    let analysis = analyse(request, |connection| {
        add(&mut batch, connection);
        count += 1;
        if count % FLOWS_IN_A_BATCH > 0 {
            ControlFlow::Continue(())
        } else {
            each(std::mem::take(&mut batch))
        }
    })?;
    if count % FLOWS_IN_A_BATCH > 0 {
        let _ = each(batch);
    }
    Ok(analysis)
}

/// Every connection with its timeline, and with its energy if there is a trace or a profile.
pub fn priced(request: &Request) -> Result<(Vec<Priced>, Analysis), Error> {
    priced_from(&Input::for_one_pass(request)?)
}

fn priced_from(input: &Input) -> Result<(Vec<Priced>, Analysis), Error> {
    let request = input.request;
    let (connections, mut analysis) = collect_from(input)?;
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
    let power = power.clone().for_capture(request.device.as_ref(), &analysis.summary);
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
    let is_cellular = profile.radio.is_cellular();
    let frames = analysis.summary.timeline.iter();
    analysis.summary.timeline =
        frames.filter_map(|frame| ownership::own_frame(&owner, is_cellular, *frame)).collect();

    let are_own: Vec<bool> = connections.iter().map(|connection| owner.has(connection)).collect();
    let (own, foreign): (Vec<_>, Vec<_>) = connections.into_iter().partition(|it| owner.has(it));
    analysis.warnings.extend(ownership::warnings(
        &owner,
        !addresses.is_empty(),
        foreign.len() as u64,
    ));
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
