//! Which cells of a row are read, and for what.

use super::cells::Decimal;
use super::columns;
use super::format::{Head, TextFormat};
use super::layout::Layout;
use super::time_columns::TimeColumns;
use crate::channels::{Column, Load, Name, Quantity, find_name};
use crate::error::Problem;
use crate::options::{TraceOptions, digital_line};
use crate::series::{Sampling, Series};

/// The place of a column that the table lacks.
pub(super) const ABSENT: usize = usize::MAX;

/// What Linux and Android say of a battery that is on its charger.
const ON_CHARGER: [&str; 3] = ["charging", "not charging", "full"];
const OFF_CHARGER: &str = "discharging";
/// Parts of the names under which they give a battery's current.
const GAUGE_FIELDS: [&str; 5] =
    ["current_now", "currentnow", "current now", "batt.current", "batt_current"];
/// The titles of a column that says what each row's value is.
const KINDS: [&str; 10] = [
    "name",
    "metric",
    "counter",
    "field",
    "measurement",
    "sensor",
    "channel",
    "signal",
    "quantity",
    "variable",
];
const VALUES: [&str; 2] = ["value", "reading"];

/// Something for each part that a column can play.
#[derive(Clone, Copy, Default)]
pub(super) struct Roles<T> {
    pub time: T,
    pub date: T,
    pub fraction: T,
    pub load: T,
    pub load_unit: T,
    /// The voltage or the current that goes with the load.
    pub second: T,
    pub second_unit: T,
    pub marker: T,
    /// Of a battery.
    pub status: T,
}

impl Roles<usize> {
    /// Those that only the general way of reading knows.
    pub fn rare(&self) -> [usize; 6] {
        [self.date, self.fraction, self.load_unit, self.second_unit, self.marker, self.status]
    }
}

pub(super) struct Plan {
    /// Each role's column, or [`ABSENT`].
    pub places: Roles<usize>,
    /// How many cells of a row are needed.
    pub width: usize,
    /// No number has shown a point, so that a cell past the header's may be a decimal comma's.
    pub ends_at_width: bool,
    pub time: Option<TimeColumns>,
    pub load: Load,
    /// Where the marker's column is PPK2's `D0-D7`, the line within it.
    pub marker_line: Option<usize>,
}

impl Plan {
    /// Also tells `series` how the file is read.
    pub fn new(
        head: &Head,
        format: &TextFormat,
        options: &TraceOptions,
        series: &mut Series,
    ) -> Result<Self, Problem> {
        let layout = head.layout;
        let columns = columns::all(head, format, options)?;
        let time = TimeColumns::find(layout, format, &columns);
        if time.is_none()
            && options.sample_rate.is_none()
            && layout.declared_rate().is_none()
            && let Some(message) = columns::with_text(layout, &[Quantity::Time])
        {
            return Err(message.into());
        }
        let load = Load::choose(&columns, options, series).map_err(|message| {
            columns::with_text(layout, &[Quantity::Current, Quantity::Power]).unwrap_or(message)
        })?;
        check_one_kind(layout, &load.column)?;
        series.sampling = sampling(head, format, &load.column, time.as_ref(), options);
        series.doubts.range_a = format.range_a;
        series.doubts.is_gauge = GAUGE_FIELDS.iter().any(|field| head.has_part(field));

        let marker = match &options.marker {
            Some(name) => Marker::find(layout, name)?,
            None => Marker { column: ABSENT, line: None },
        };
        let place = |column: Option<&Column>| column.map_or(ABSENT, |column| column.index);
        let places = Roles {
            time: place(time.as_ref().map(|it| &it.time)),
            date: time.as_ref().and_then(|it| it.date).unwrap_or(ABSENT),
            fraction: place(time.as_ref().and_then(|it| it.fraction.as_ref())),
            load: load.column.index,
            load_unit: load.column.unit_column.unwrap_or(ABSENT),
            second: place(load.second.as_ref()),
            second_unit: load.second.as_ref().and_then(|it| it.unit_column).unwrap_or(ABSENT),
            marker: marker.column,
            status: status_column(layout).unwrap_or(ABSENT),
        };
        let all = [places.time, places.load, places.second].into_iter().chain(places.rare());
        let mut width = all.filter(|place| *place != ABSENT).max().unwrap_or(0) + 1;
        let ends_at_width = layout.dialect.separator == b','
            && layout.dialect.decimal == Decimal::Open
            && layout.named_cells() >= width;
        if ends_at_width {
            width = layout.named_cells();
        }
        Ok(Self { places, width, ends_at_width, time, load, marker_line: marker.line })
    }

    /// A role whose cell the row lacks gets an empty one.
    #[inline]
    pub fn pick<'a>(&self, cells: impl Iterator<Item = &'a [u8]>) -> Roles<&'a [u8]> {
        let mut picked = Roles::default();
        let places = &self.places;
        for (index, cell) in cells.take(self.width).enumerate() {
            if index == places.marker {
                picked.marker = cell;
            }
            match index {
                _ if index == places.time => picked.time = cell,
                _ if index == places.load => picked.load = cell,
                _ if index == places.second => picked.second = cell,
                _ if index == places.date => picked.date = cell,
                _ if index == places.fraction => picked.fraction = cell,
                _ if index == places.load_unit => picked.load_unit = cell,
                _ if index == places.second_unit => picked.second_unit = cell,
                _ if index == places.status => picked.status = cell,
                _ => {}
            }
        }
        picked
    }
}

pub(super) fn is_on_charger(status: &[u8]) -> bool {
    ON_CHARGER.iter().any(|word| word.as_bytes().eq_ignore_ascii_case(status))
}

fn status_column(layout: &Layout) -> Option<usize> {
    let has_statuses = |index: &usize| {
        let is_titled =
            layout.names.get(*index).is_some_and(|it| Name::parse(it).has_any(&["status"]));
        let is_status = |cell: &str| {
            cell.eq_ignore_ascii_case(OFF_CHARGER)
                || cell.eq_ignore_ascii_case(ON_CHARGER[0])
                || (is_titled && is_on_charger(cell.as_bytes()))
        };
        layout.cells(*index).any(is_status)
    };
    (0..layout.rows[0].len()).find(has_statuses)
}

fn sampling(
    head: &Head,
    format: &TextFormat,
    load: &Column,
    time: Option<&TimeColumns>,
    options: &TraceOptions,
) -> Sampling {
    const ROUNDING: f64 = 0.01;
    let by_format = (format.sampling)(head);
    // A log that began at time 0 has its first mean one interval later.
    let starts_late = match time.map(|it| &it.time.first[..]) {
        Some([first, second, ..]) => (second / first - 2.0).abs() < ROUNDING,
        _ => false,
    };
    if by_format == Sampling::Points && (options.means || (load.name.is_of_means() && starts_late))
    {
        Sampling::Means { counts_first: true }
    } else {
        by_format
    }
}

/// Refuses a table in which the rows of several counters take turns.
fn check_one_kind(layout: &Layout, load: &Column) -> Result<(), String> {
    if !load.name.has_any(&VALUES) {
        return Ok(());
    }
    for (index, title) in layout.names.iter().enumerate() {
        let mut cells = layout.cells(index);
        if Name::parse(title).has_any(&KINDS)
            && let Some(first) = cells.next()
            && let Some(other) = cells.find(|cell| *cell != first)
        {
            return Err(format!(
                "by column {title}, its rows hold different things, such as {first} and {other}; \
                 keep only the rows of the device's current or power"
            ));
        }
    }
    Ok(())
}

struct Marker {
    column: usize,
    line: Option<usize>,
}

impl Marker {
    fn find(layout: &Layout, name: &str) -> Result<Self, String> {
        if let Some(column) = find_name(&layout.names, name) {
            return Ok(Self { column, line: None });
        }
        if let Some(column) = find_name(&layout.names, "D0-D7")
            && let Some(line) = digital_line(name)
        {
            return Ok(Self { column, line: Some(line) });
        }
        let names = layout.names.join(", ");
        Err(format!("--marker {name}: it has no such column; its columns are {names}"))
    }
}
