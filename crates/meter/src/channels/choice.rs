//! Picks one column among those that hold a quantity, or asks which is meant.

use super::column::Column;
use super::unit::Quantity;

/// A Monsoon's and an Otii's inputs beside the one that powers the device.
const SIDE_INPUTS: [&str; 3] = ["usb", "aux", "adc"];
const MONSOON_CHANNELS: [&str; 3] = ["main", "usb", "aux"];
/// Columns whose first readings differ by less than this share say the same.
const SAME: f64 = 0.01;
/// A longer word makes `current` an adjective, as in `current_state`.
const LONGEST_LABEL: usize = 3;

/// The columns that may be readings of this quantity in a known unit. The user's rule out others.
pub(super) fn candidates(columns: &[Column], quantity: Quantity) -> Vec<&Column> {
    let mut found: Vec<&Column> =
        columns.iter().filter(|column| column.holds(quantity) && column.scale.is_some()).collect();
    if found.iter().any(|column| column.is_users) {
        found.retain(|column| column.is_users);
    } else {
        found.retain(|column| !column.name.is_about_readings());
    }
    found
}

/// `None` if no column holds the quantity in a known unit.
pub(super) fn the_one<'a>(
    columns: &'a [Column],
    quantity: Quantity,
    warnings: &mut Vec<String>,
) -> Result<Option<&'a Column>, String> {
    let mut all = candidates(columns, quantity);
    all.sort_by_key(|column| column.name.has_any(&SIDE_INPUTS));
    let Some(&first) = all.first() else { return Ok(None) };
    if first.is_users {
        return Ok(Some(first));
    }
    all.extend(columns.iter().filter(|column| is_unitless(column, quantity)));
    let mut others = all.split_off(1);
    others.retain(|other| other.name.channel() != first.name.channel() || !agree(first, other));
    if others.is_empty() {
        return Ok(Some(first));
    }
    let is_lesser_side_input = |other: &&Column| {
        other.name.has_any(&SIDE_INPUTS) && other.scale.is_some() && other.level() <= first.level()
    };
    if !first.name.has_any(&SIDE_INPUTS) && others.iter().all(is_lesser_side_input) {
        warnings.push(format!(
            "it has more than one {}, and only column {} is read; for another, add {}",
            quantity.name(),
            first.handle(),
            choosing_flags(&others)
        ));
        return Ok(Some(first));
    }
    others.insert(0, first);
    Err(which(&others, &format!("the device's {}", quantity.name())))
}

/// The column of this quantity that was measured at the same place as `load`, if just one may be.
pub(super) fn companion<'a>(
    columns: &'a [Column],
    load: &Column,
    quantity: Quantity,
) -> Option<&'a Column> {
    let mut all = candidates(columns, quantity);
    all.retain(|column| column.is_users || !is_of_another_channel(column, load, columns));
    match all[..] {
        [only] => Some(only),
        _ => all.into_iter().find(|column| column.name.channel() == load.name.channel()),
    }
}

pub(super) fn is_of_another_channel(column: &Column, load: &Column, columns: &[Column]) -> bool {
    let channel = column.name.channel();
    if channel == load.name.channel() || channel.is_empty() {
        return false;
    }
    let has_own_load = columns.iter().any(|other| {
        other.quantity == load.quantity
            && !other.name.is_about_readings()
            && other.name.channel() == channel
    });
    let input =
        |column: &Column| MONSOON_CHANNELS.into_iter().find(|it| column.name.has_any(&[it]));
    let is_other_input = input(column).zip(input(load)).is_some_and(|(own, loads)| own != loads);
    has_own_load || is_other_input
}

/// Whether they say the same, as one reading in two units does.
pub(super) fn agree(first: &Column, second: &Column) -> bool {
    let pairs = first.first_values().zip(second.first_values());
    let difference: f64 = pairs.map(|(own, other)| (own - other).abs()).sum();
    second.scale.is_some() && difference <= SAME * first.level() * first.first.len() as f64
}

/// The message that asks.
pub(super) fn which(columns: &[&Column], what: &str) -> String {
    let handles: Vec<String> = columns.iter().map(|column| column.handle()).collect();
    format!(
        "it is ambiguous which column is {what}: {}; say which with {}",
        handles.join(" or "),
        choosing_flags(columns)
    )
}

fn choosing_flags(columns: &[&Column]) -> String {
    let flags: Vec<String> = columns.iter().map(|column| column.choosing_flag()).collect();
    flags.join(" or ")
}

/// As `Current` and `Current B` are.
pub(super) fn is_unitless(column: &Column, quantity: Quantity) -> bool {
    column.holds(quantity)
        && column.scale.is_none()
        && !column.name.is_about_readings()
        && column.name.channel().iter().all(|word| word.len() <= LONGEST_LABEL)
}
