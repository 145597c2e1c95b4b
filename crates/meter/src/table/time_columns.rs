//! Which columns make up a row's time.

use super::dates::ClockTime;
use super::format::TextFormat;
use super::layout::Layout;
use crate::channels::{Column, Name, Quantity, Unit};

const MICROSECOND: f64 = 1e-6;
const DATES: [&str; 3] = ["date", "datum", "day"];
const FRACTIONS: [&str; 3] = ["fraction", "fractional", "frac"];

pub(super) struct TimeColumns {
    pub time: Column,
    /// Beside a time of day.
    pub date: Option<usize>,
    /// Where `time` has only whole seconds, the rest.
    pub fraction: Option<Column>,
}

impl TimeColumns {
    pub fn find(layout: &Layout, format: &TextFormat, columns: &[Column]) -> Option<Self> {
        let mut times: Vec<&Column> =
            columns.iter().filter(|it| it.holds(Quantity::Time)).collect();
        if let Some(index) = format.microseconds_column {
            let mut fraction = columns.iter().find(|column| column.index == index)?.clone();
            fraction.quantity = Some(Quantity::Time);
            fraction.scale = Some(MICROSECOND);
            return Some(Self {
                time: (*times.first()?).clone(),
                date: None,
                fraction: Some(fraction),
            });
        }
        times.retain(|time| {
            !columns.iter().any(|other| as_fraction_of(time, other, layout).is_some())
        });
        let time = times.into_iter().min_by_key(|column| unsuitability(column, layout))?;
        let is_date = |(index, title): &(usize, &String)| {
            *index != time.index && Name::parse(title).has_any(&DATES)
        };
        let mut date = None;
        if clock_time(time, layout).is_some_and(|time| time.date.is_empty()) {
            date = layout.names.iter().enumerate().find(is_date).map(|(index, _)| index);
        }
        let fraction = columns.iter().find_map(|column| as_fraction_of(column, time, layout));
        Some(Self { time: time.clone(), date, fraction })
    }
}

fn clock_time<'a>(column: &Column, layout: &'a Layout) -> Option<ClockTime<'a>> {
    ClockTime::parse(layout.rows[0][column.index].as_bytes())
}

/// The least is the best. A date stays the same in the first rows, and a duration goes up and down.
fn unsuitability(column: &Column, layout: &Layout) -> [bool; 5] {
    let first = &layout.rows[0][column.index];
    let stays = layout.cells(column.index).all(|cell| cell == first);
    let falls = !column.first.is_sorted();
    let is_number = !column.first.is_empty();
    [!column.is_users, stays, falls, column.scale.is_none(), is_number]
}

/// `column` with its unit, if it has what the time of day before it lacks of a second.
fn as_fraction_of(column: &Column, time: &Column, layout: &Layout) -> Option<Column> {
    let clock = clock_time(time, layout)?;
    if column.index != time.index + 1 || clock.has_fraction || clock.hours.is_none() {
        return None;
    }
    let scale = match Unit::parse(&column.title) {
        Some(unit) if unit.quantity == Quantity::Time => unit.scale,
        _ if column.name.has_any(&FRACTIONS) => column.scale.unwrap_or(1.0),
        _ => return None,
    };
    let fraction = Column { quantity: Some(Quantity::Time), scale: Some(scale), ..column.clone() };
    let is_within_second = fraction.first_values().all(|seconds| (0.0..1.0).contains(&seconds));
    if is_within_second && !column.is_users { Some(fraction) } else { None }
}
