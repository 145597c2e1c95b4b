//! Prices a capture without holding its packets, by reading it three times: to learn whose traffic
//! it is or where it lies in the trace, to add that traffic up, and to hand each connection on.

use std::io;
use std::ops::ControlFlow;
use std::sync::Arc;

use wiretoll_device::Profile;
use wiretoll_energy::{ConnectionPrice, MarkShelf, Marks, Measuring, Modelling, Outline, Priced};
use wiretoll_meter::Trace;
use wiretoll_phases::{Connection, Options, Owners};

use crate::account::account;
use crate::error::{Error, about_file};
use crate::input::Input;
use crate::ownership;
use crate::power::Power;
use crate::request::Analysis;

pub(crate) type EachPriced<'a> = dyn FnMut(Priced) -> ControlFlow<()> + 'a;

/// `None` for a modem's trace, whose radio needs all frames at once.
pub(crate) fn by_model(
    input: &Input,
    profile: &Profile,
    each: &mut EachPriced,
) -> Result<Option<Analysis>, Error> {
    let no_room = |error| Error::no_room(&input.request.capture, &error);
    let mut owners = Owners::new(&input.request.options.client);
    let mut analysis = pass(input, None, |connection| {
        owners.add(&connection);
        Ok(ControlFlow::Continue(()))
    })?;
    if analysis.summary.radio.is_some() {
        return Ok(None);
    }
    let owner = Arc::new(owners.finish());

    let (chooser, is_cellular) = (owner.clone(), profile.radio.is_cellular());
    let shelf =
        Arc::new(MarkShelf::new(move |frame| ownership::own_frame(&chooser, is_cellular, frame)));
    let mut modelling = Modelling::new(profile);
    let mut foreign = 0;
    let second = pass(input, Some(&shelf), |connection| {
        if owner.has(&connection) {
            modelling.add(Marks { connection: &connection, shelf: Some(&shelf) })?;
        } else {
            foreign += 1;
        }
        Ok(ControlFlow::Continue(()))
    })?;
    check_unchanged(input, &analysis, &second)?;
    shelf.for_each_other(|frame| modelling.add_other(&frame)).map_err(no_room)?;
    drop(shelf);
    let (energy, mut prices) = modelling.finish().map_err(no_room)?;
    analysis.energy = Some(energy);
    let is_named = !input.request.options.client.is_empty();
    analysis.warnings.extend(ownership::warnings(&owner, is_named, foreign));

    hand_on(input, &analysis, each, |connection| {
        if owner.has(connection) { prices.of_next(connection).map(Some) } else { Ok(None) }
    })?;
    Ok(Some(analysis))
}

pub(crate) fn by_meter(
    input: &Input,
    power: &Power,
    each: &mut EachPriced,
) -> Result<Analysis, Error> {
    let no_room = |error| Error::no_room(&input.request.capture, &error);
    let about_trace = |message| Error::in_file(&power.trace, message);
    let mut outline = Outline::default();
    let shelf = Arc::new(MarkShelf::new(Some));
    let mut analysis = pass(input, Some(&shelf), |connection| {
        outline.add(Marks { connection: &connection, shelf: Some(&shelf) })?;
        Ok(ControlFlow::Continue(()))
    })?;
    let added = shelf.for_each_other(|frame| {
        outline.add_packet(frame.at_s);
        Ok(())
    });
    added.map_err(no_room)?;
    let power = power.clone().for_capture(input.request.device.as_ref(), &analysis.summary);
    let trace = power.read(Trace::FINE)?;
    let metering = power.metering(&analysis.summary)?;
    let mut measuring = Measuring::new(&trace, &metering, outline).map_err(about_trace)?;

    let shelf = Arc::new(MarkShelf::new(Some));
    let second = pass(input, Some(&shelf), |connection| {
        measuring.add(Marks { connection: &connection, shelf: Some(&shelf) })?;
        Ok(ControlFlow::Continue(()))
    })?;
    check_unchanged(input, &analysis, &second)?;
    shelf.for_each_other(|frame| measuring.add_other(&frame)).map_err(no_room)?;
    let mut measured = measuring.finish().map_err(about_trace)?;
    analysis.warnings.extend(about_file(&power.trace, &trace.warnings));
    analysis.warnings.extend(about_file(&power.trace, &measured.warnings));
    if input.request.wants_floor {
        analysis.floor_w = Some(trace.floor_w());
    }

    hand_on(input, &analysis, each, |connection| measured.prices.of_next(connection))?;
    Ok(Analysis { energy: Some(measured.energy), ..analysis })
}

fn hand_on(
    input: &Input,
    first: &Analysis,
    each: &mut EachPriced,
    mut price: impl FnMut(&Connection) -> io::Result<Option<ConnectionPrice>>,
) -> Result<(), Error> {
    let mut is_wanted = true;
    let last = pass(input, None, |connection| {
        let flow = each(Priced { price: price(&connection)?, connection });
        is_wanted = flow.is_continue();
        Ok(flow)
    })?;
    if is_wanted { check_unchanged(input, first, &last) } else { Ok(()) }
}

/// Reads the capture once. With a shelf, the connections have their packets.
fn pass(
    input: &Input,
    shelf: Option<&Arc<MarkShelf>>,
    mut each: impl FnMut(Connection) -> io::Result<ControlFlow<()>>,
) -> Result<Analysis, Error> {
    let mut options = Options { timeline: shelf.is_some(), ..input.request.options.clone() };
    if let Some(shelf) = shelf {
        options.overflow = Some(shelf.clone());
    }
    let mut failure = None;
    let analysis = account(input, options, &mut |connection| {
        each(connection).unwrap_or_else(|error| {
            failure = Some(error);
            ControlFlow::Break(())
        })
    })?;
    match failure {
        Some(error) => Err(Error::no_room(&input.request.capture, &error)),
        None => Ok(analysis),
    }
}

fn check_unchanged(input: &Input, first: &Analysis, later: &Analysis) -> Result<(), Error> {
    if first.summary.all == later.summary.all && first.summary.started == later.summary.started {
        return Ok(());
    }
    Err(Error::in_file(
        &input.request.capture,
        "it was rewritten while it was read; analyse a copy",
    ))
}
