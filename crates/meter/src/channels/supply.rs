//! Which columns of volts are the supply and the shunt.

use super::choice::{agree, candidates, is_of_another_channel, the_one, which};
use super::column::Column;
use super::unit::Quantity;
use crate::doubts::SUPPLY_VOLTS;
use crate::error::NEEDS_VOLTAGE;
use crate::options::TraceOptions;

/// A voltage with one of these in its name powers nothing.
const SIGNALS: [&str; 6] = ["adc", "gpi", "gpio", "marker", "sync", "trigger"];

/// The column with the voltage of `load`'s own channel. `None` leaves it to `--voltage`.
pub(super) fn of_load<'a>(
    columns: &'a [Column],
    load: &Column,
    options: &TraceOptions,
    warnings: &mut Vec<String>,
) -> Result<Option<&'a Column>, String> {
    let is_own = |column: &Column| column.name.channel() == load.name.channel();
    let mut all = candidates(columns, Quantity::Voltage);
    if !all.iter().any(|column| column.is_users) {
        all.retain(|column| is_own(column) || !column.name.has_any(&SIGNALS));
        all.retain(|column| !is_of_another_channel(column, load, columns));
        let is_on = |column: &Column| column.first_values().any(|volts| volts > SUPPLY_VOLTS.start);
        if options.voltage.is_some() || all.iter().any(|column| is_on(column)) {
            all.retain(|column| is_on(column));
        } else {
            // The supply may be switched on after the recording began.
            all.retain(|column| is_own(column));
        }
        if all.iter().any(|column| is_own(column)) {
            all.retain(|column| is_own(column));
        }
    }
    let Some(&measured) = all.first() else { return Ok(None) };
    if !measured.is_users && !all.iter().all(|other| agree(measured, other)) {
        if options.voltage.is_some() {
            return Ok(None);
        }
        return Err(which(&all, &format!("the supply's voltage for {}", load.handle())));
    }
    if options.voltage.is_some() {
        warnings.push(format!(
            "--voltage is not used, since column {} has the measured one; {} changes that",
            measured.handle(),
            measured.flag("ignore")
        ));
    }
    Ok(Some(measured))
}

/// The message for a current that has no voltage.
pub(super) fn missing(columns: &[Column], load: &Column) -> String {
    let mut voltages = columns.iter().filter(|column| column.holds(Quantity::Voltage));
    match voltages.clone().find(|column| column.scale.is_none()).or(voltages.next()) {
        Some(column) if column.scale.is_none() => format!(
            "column {} has no unit; add the one that it is in, with {}, or give --voltage VOLTS",
            column.handle(),
            column.unit_flags(Quantity::Voltage)
        ),
        Some(column) => format!(
            "column {} does not seem to be the supply for {}; add that with --voltage VOLTS",
            column.handle(),
            load.handle()
        ),
        None => NEEDS_VOLTAGE.into(),
    }
}

/// The column across the shunt.
pub(super) fn shunt<'a>(
    columns: &'a [Column],
    options: &TraceOptions,
    warnings: &mut Vec<String>,
) -> Result<&'a Column, String> {
    if let Some(named) = the_one(columns, Quantity::Drop, warnings)? {
        return Ok(named);
    }
    let voltages = all_voltages(columns);
    // Of two channels, the one with the small voltage is across the shunt.
    let smallest = voltages.iter().min_by(|a, b| a.level().total_cmp(&b.level()));
    let not_supply = voltages.iter().find(|column| !is_steady_supply(column));
    let chosen = if options.voltage.is_some() { not_supply.or(smallest) } else { smallest };
    let Some(&chosen) = chosen else { return Err(no_shunt(columns)) };
    if voltages.len() > 1 {
        warnings.push(format!(
            "column {} is taken to be across the shunt; --column NAME=shunt picks another",
            chosen.handle()
        ));
    }
    Ok(chosen)
}

/// The supply's channel beside a shunt's. Any other channel may show anything.
pub(super) fn beside_shunt<'a>(
    columns: &'a [Column],
    shunt: &Column,
    options: &TraceOptions,
) -> Result<Option<&'a Column>, String> {
    let mut all = all_voltages(columns);
    all.retain(|column| column.index != shunt.index && is_steady_supply(column));
    match all[..] {
        _ if options.voltage.is_some() => Ok(None),
        [first, ..] if first.is_users || all.iter().all(|other| agree(first, other)) => {
            Ok(Some(first))
        }
        [] => Ok(None),
        _ => Err(which(&all, "the supply's voltage")),
    }
}

/// With the user's first.
fn all_voltages(columns: &[Column]) -> Vec<&Column> {
    let mut all: Vec<&Column> = columns.iter().collect();
    all.retain(|column| column.holds(Quantity::Voltage) && column.scale.is_some());
    all.retain(|column| column.is_users || !column.name.is_about_readings());
    all.sort_by_key(|column| !column.is_users);
    all
}

fn is_steady_supply(column: &Column) -> bool {
    column.first_values().all(|volts| volts > SUPPLY_VOLTS.start)
}

fn no_shunt(columns: &[Column]) -> String {
    let is_in_volts =
        |column: &&Column| column.holds(Quantity::Drop) || column.holds(Quantity::Voltage);
    match columns.iter().find(is_in_volts) {
        Some(column) => format!(
            "column {} has no unit; add the one that it is in, with {}",
            column.handle(),
            column.unit_flags(Quantity::Voltage)
        ),
        None => {
            "--shunt needs a column of volts, and it has none; leave the flag out, or name the \
                 column and its unit with --column NAME=V or --column NAME=mV"
                .into()
        }
    }
}
