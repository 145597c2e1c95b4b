//! What each column holds, by its header, its format and the user's word.

use super::dates::is_clock_time;
use super::format::{Head, Place, TextFormat};
use super::layout::Layout;
use crate::channels::{Column, Name, Quantity, Unit, follow_user};
use crate::error::Problem;
use crate::options::TraceOptions;

const SHUNTS: [&str; 4] = ["shunt", "vshunt", "vsh", "drop"];
const UNIT_TITLES: [&str; 4] = ["unit", "units", "einheit", "uom"];

/// The columns of numbers and of times, in their order.
pub(super) fn all(
    head: &Head,
    format: &TextFormat,
    options: &TraceOptions,
) -> Result<Vec<Column>, Problem> {
    let mut columns = Vec::new();
    for index in head.layout.numeric.indices() {
        columns.push(column(head, format, index, columns.is_empty()));
    }
    follow_user(&mut columns, options)?;
    if let Some(marker) = &options.marker {
        columns.retain(|column| column.is_users || !column.title.eq_ignore_ascii_case(marker));
    }
    Ok(columns)
}

fn column(head: &Head, format: &TextFormat, index: usize, is_first: bool) -> Column {
    let layout = head.layout;
    let mut title = String::new();
    let mut in_units_line = None;
    if (format.has_names)(layout) {
        title = layout.names.get(index).cloned().unwrap_or_default();
        in_units_line = layout.units.get(index).and_then(|cell| Unit::parse(cell));
    }
    let name = Name::parse(&title);
    let lower = title.to_lowercase();
    let by_format = (format.quantity)(head, &Place { index, is_first, name: &lower })
        .map(|quantity| Unit { quantity, scale: 1.0 });
    let unit = in_units_line.or(name.unit).or(by_format);
    let named = Quantity::named_in(&title);
    let mut column = Column {
        index,
        title,
        name,
        quantity: unit.map(|unit| unit.quantity).or(named),
        scale: unit.map(|unit| unit.scale),
        first: layout.values(index).collect(),
        ..Column::default()
    };

    if is_clock_time(layout.rows[0][index].as_bytes()) {
        column.quantity = Some(Quantity::Time);
    } else if in_units_line.is_none() && column.name.unit.is_none() {
        take_units_from_rows(&mut column, layout);
    }
    // A current in volts is a shunt's or a probe's.
    let is_across_shunt = column.name.has_any(&SHUNTS) || named == Some(Quantity::Current);
    if column.holds(Quantity::Voltage) && is_across_shunt {
        column.quantity = Some(Quantity::Drop);
    }
    column
}

/// Multimeters write each reading's unit beside it, and change it with their range.
fn take_units_from_rows(column: &mut Column, layout: &Layout) {
    let Some(at) = unit_column(layout, column.index) else { return };
    let units: Vec<Option<Unit>> = layout.cells(at).map(Unit::parse).collect();
    // Under the title of units, a cell that is none is an error in its row.
    if units.iter().any(Option::is_none) && !has_unit_title(layout, at) {
        return;
    }
    let units: Vec<Unit> = units.into_iter().flatten().collect();
    let Some(first) = units.first() else { return };
    column.quantity = Some(first.quantity);
    if first.quantity == Quantity::Time {
        if units.iter().all(|unit| unit.scale == first.scale) {
            column.scale = Some(first.scale);
        }
        return;
    }
    for (reading, unit) in column.first.iter_mut().zip(&units) {
        *reading *= unit.scale;
    }
    column.scale = Some(1.0);
    column.unit_column = Some(at);
    column.has_certain_unit = true;
}

fn has_unit_title(layout: &Layout, index: usize) -> bool {
    layout.names.get(index).is_some_and(|title| Name::parse(title).has_any(&UNIT_TITLES))
}

/// Why a column that its title would call for is of no use: it has more than numbers in it.
pub(super) fn with_text(layout: &Layout, wanted: &[Quantity]) -> Option<String> {
    let is_wanted = |title: &str| {
        let quantity =
            Name::parse(title).unit.map(|unit| unit.quantity).or(Quantity::named_in(title));
        quantity.is_some_and(|quantity| wanted.contains(&quantity))
    };
    layout.names.iter().enumerate().find_map(|(index, title)| {
        if layout.numeric.contains(index) || !is_wanted(title) {
            return None;
        }
        let cell = layout.cells(index).find(|cell| cell.contains(|c: char| c.is_ascii_digit()))?;
        Some(format!(
            "column {title} holds \"{cell}\", which is neither a plain number nor a time that is \
             understood; leave only numbers in it, with their unit in the header"
        ))
    })
}

/// The column of text that may hold the units of this one.
fn unit_column(layout: &Layout, index: usize) -> Option<usize> {
    let is_titled = |at: usize| has_unit_title(layout, at);
    let after = index + 1;
    let is_untitled = layout.names.get(after).is_none_or(String::is_empty);
    // Under another title, an `A` may be a channel or a grade.
    let is_unmistakable = layout.cells(after).any(|cell| cell.chars().count() > 1);
    if !layout.numeric.contains(after) && (is_titled(after) || is_untitled || is_unmistakable) {
        let has_units = layout.cells(after).any(|cell| Unit::parse(cell).is_some());
        if has_units {
            return Some(after);
        }
    }
    // One that stands before its readings may belong to those before it, unless they are times.
    let before = index.checked_sub(1)?;
    let follows_readings = before > 1 && layout.numeric.contains(before - 1);
    if is_titled(before) && !follows_readings { Some(before) } else { None }
}
