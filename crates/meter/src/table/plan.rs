//! Which cells of a row are read, and for what.

use super::columns::{self, Column};
use super::format::{Head, TextFormat};
use super::layout::Layout;
use super::load::Load;
use super::names::Quantity;
use crate::error::Problem;
use crate::options::{TraceOptions, digital_line};

/// The place of a column that the table lacks.
pub(super) const ABSENT: usize = usize::MAX;

/// Something for each part that a column can play.
#[derive(Clone, Copy, Default)]
pub(super) struct Roles<T> {
    pub time: T,
    pub microseconds: T,
    pub load: T,
    /// The voltage or the current that goes with the load.
    pub second: T,
    pub marker: T,
}

pub(super) struct Plan {
    /// Each role's column, or [`ABSENT`].
    pub places: Roles<usize>,
    /// How many cells of a row are needed.
    pub width: usize,
    pub time: Option<Column>,
    pub load: Load,
    /// Where the marker's column is PPK2's `D0-D7`, the line within it.
    pub marker_line: Option<usize>,
}

impl Plan {
    pub fn new(
        head: &Head,
        format: &TextFormat,
        options: &TraceOptions,
        warnings: &mut Vec<String>,
    ) -> Result<Self, Problem> {
        let layout = head.layout;
        let columns = columns::ranked(head, format, options)?;
        let time = time_column(layout, format, &columns).cloned();
        let load = Load::choose(layout, &columns, options, warnings)?;
        let marker = match &options.marker {
            Some(name) => Marker::find(layout, name)?,
            None => Marker { column: ABSENT, line: None },
        };
        let places = Roles {
            time: time.as_ref().map_or(ABSENT, |time| time.index),
            microseconds: format.microseconds_column.unwrap_or(ABSENT),
            load: load.column,
            second: load.second_column.unwrap_or(ABSENT),
            marker: marker.column,
        };
        let all = [places.time, places.microseconds, places.load, places.second, places.marker];
        let last = all.into_iter().filter(|place| *place != ABSENT).max().unwrap_or(0);
        Ok(Self { places, width: last + 1, time, load, marker_line: marker.line })
    }

    /// A role whose cell the row lacks gets an empty one.
    #[inline]
    pub fn pick<'a>(&self, cells: impl Iterator<Item = &'a [u8]>) -> Roles<&'a [u8]> {
        let mut picked = Roles::default();
        for (index, cell) in cells.take(self.width).enumerate() {
            if index == self.places.time {
                picked.time = cell;
            }
            if index == self.places.microseconds {
                picked.microseconds = cell;
            }
            if index == self.places.load {
                picked.load = cell;
            }
            if index == self.places.second {
                picked.second = cell;
            }
            if index == self.places.marker {
                picked.marker = cell;
            }
        }
        picked
    }
}

fn time_column<'a>(
    layout: &Layout,
    format: &TextFormat,
    columns: &'a [Column],
) -> Option<&'a Column> {
    let times = || columns.iter().filter(|column| column.holds(Quantity::Time));
    if format.microseconds_column.is_some() {
        return times().next();
    }
    // A date beside a time of day never changes within the first rows.
    let varies = |column: &Column| {
        layout.rows.iter().any(|row| row[column.index] != layout.rows[0][column.index])
    };
    times().find(|column| column.is_users || varies(column)).or(times().next())
}

struct Marker {
    column: usize,
    line: Option<usize>,
}

impl Marker {
    fn find(layout: &Layout, name: &str) -> Result<Self, String> {
        if let Some(column) = columns::find(&layout.names, name) {
            return Ok(Self { column, line: None });
        }
        if let Some(column) = columns::find(&layout.names, "D0-D7")
            && let Some(line) = digital_line(name)
        {
            return Ok(Self { column, line: Some(line) });
        }
        let names = layout.names.join(", ");
        Err(format!("--marker {name}: it has no such column; its columns are {names}"))
    }
}
