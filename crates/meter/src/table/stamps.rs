//! Reads a table's time, whatever its columns hold, as seconds.

use std::ops::Range;

use jiff::Timestamp;

use super::cells::Dialect;
use super::clock_times::ClockTimes;
use super::dates::{ClockTime, Dated, dated};
use super::format::{TextFormat, TimeAxis};
use super::layout::Layout;
use super::plan::Roles;
use super::time_columns::TimeColumns;
use crate::channels::{Column, Quantity, Unit};
use crate::error::Problem;
use crate::options::TraceOptions;
use crate::series::Series;
use crate::trace::WallClock;

/// The units in which moments since 1970 are written.
const EPOCH_UNITS: [(f64, &str); 4] =
    [(1.0, "seconds"), (1e-3, "milliseconds"), (1e-6, "microseconds"), (1e-9, "nanoseconds")];
/// From 2001 to 2096.
const LIKELY_EPOCH_S: Range<f64> = 1e9..4e9;
/// From 2015 to 2040.
const RECENT_EPOCH_S: Range<f64> = 1.42e9..2.21e9;
/// A spreadsheet counts its dates in days. These are from 2000 to 2100.
const SPREADSHEET_DAYS: Range<f64> = 36_526.0..73_051.0;
/// A spreadsheet keeps only the first digits of a number this large.
const ROUNDED_ABOVE: f64 = 1e11;

pub(super) struct Stamps {
    kind: Kind,
    /// The unit of the column that has the rest of each second.
    fraction_s: f64,
}

enum Kind {
    /// There is no time column, so the rows that have gone by tell the time.
    Counted {
        rate: f64,
        rows: u64,
    },
    /// A number less `origin`, times `scale`, plus `start`.
    Number {
        origin: f64,
        scale: f64,
        start: f64,
    },
    /// ISO 8601, counted from the first row.
    Dated(Timestamp),
    OfClock(ClockTimes),
}

impl Stamps {
    /// Also tells `series` how the times are read.
    pub fn new(
        layout: &Layout,
        format: &TextFormat,
        columns: Option<&TimeColumns>,
        options: &TraceOptions,
        series: &mut Series,
    ) -> Result<Self, Problem> {
        let Some(columns) = columns else {
            let message = "it has no time column; add the rate with --sample-rate HZ, or name the \
                           column and its unit with --column NAME=UNIT";
            let kind = Kind::counted(layout, options).ok_or(message)?;
            return Ok(Self { kind, fraction_s: 0.0 });
        };
        let kind = Kind::of_column(layout, format, columns, options, series)?;
        series.read_as.columns.splice(..0, kind.used(layout, columns));
        let fraction_s = columns.fraction.as_ref().and_then(|column| column.scale).unwrap_or(0.0);
        Ok(Self { kind, fraction_s })
    }

    /// Whether [`Self::convert`] applies.
    pub fn are_numbers(&self) -> bool {
        matches!(self.kind, Kind::Counted { .. } | Kind::Number { .. })
    }

    /// Turns what the next rows have in their time column, if there is one, into seconds.
    #[inline]
    pub fn convert<'a>(&mut self, numbers: impl IntoIterator<Item = &'a mut f64>) {
        match self.kind {
            Kind::Counted { rate, ref mut rows } => {
                for number in numbers {
                    *number = *rows as f64 / rate;
                    *rows += 1;
                }
            }
            Kind::Number { origin, scale, start } => {
                for number in numbers {
                    *number = (*number - origin) * scale + start;
                }
            }
            Kind::Dated(_) | Kind::OfClock(_) => {}
        }
    }

    /// `None` for a row that has no time.
    #[inline]
    pub fn read(&mut self, cells: &Roles<&[u8]>, dialect: Dialect) -> Result<Option<f64>, String> {
        let mut time = match &mut self.kind {
            Kind::Counted { .. } => Some(0.0),
            Kind::Number { .. } => dialect.number(cells.time),
            Kind::Dated(origin) => {
                dated(cells.time).map(|it| it.moment.duration_since(*origin).as_secs_f64())
            }
            Kind::OfClock(times) => match ClockTime::parse(cells.time) {
                Some(time) => Some(times.read(&time, &String::from_utf8_lossy(cells.date))?),
                None => None,
            },
        };
        self.convert(time.as_mut());
        let fraction =
            if cells.fraction.is_empty() { Some(0.0) } else { dialect.number(cells.fraction) };
        Ok(time.zip(fraction).map(|(time, fraction)| time + fraction * self.fraction_s))
    }
}

impl Kind {
    fn counted(layout: &Layout, options: &TraceOptions) -> Option<Self> {
        let rate = options.sample_rate.or(layout.declared_rate())?;
        Some(Self::Counted { rate, rows: 0 })
    }

    fn of_column(
        layout: &Layout,
        format: &TextFormat,
        columns: &TimeColumns,
        options: &TraceOptions,
        series: &mut Series,
    ) -> Result<Self, Problem> {
        let time = &columns.time;
        let first = layout.rows[0][time.index].as_bytes();
        if let Some(Dated { moment, is_local }) = dated(first) {
            let is_local = is_local && !time.handle().contains("UTC");
            series.wall_clock = WallClock::plausible(moment.as_duration().as_secs_f64(), is_local);
            return Ok(Self::Dated(moment));
        }
        if ClockTime::parse(first).is_some() {
            let times: Vec<_> = layout
                .cells(time.index)
                .filter_map(|cell| ClockTime::parse(cell.as_bytes()))
                .collect();
            let date =
                columns.date.and_then(|index| layout.cells(index).next()).unwrap_or_default();
            return Ok(Self::OfClock(ClockTimes::new(&times, date, time)?));
        }
        if let Some(TimeAxis { start, step }) = (format.time_axis)(layout)? {
            return Ok(Self::Number { origin: 0.0, scale: step, start });
        }
        Self::of_numbers(layout, format, columns, options, series)
    }

    fn of_numbers(
        layout: &Layout,
        format: &TextFormat,
        TimeColumns { time, fraction, .. }: &TimeColumns,
        options: &TraceOptions,
        series: &mut Series,
    ) -> Result<Self, Problem> {
        let name = time.handle();
        let (Some(&first), Some(&last)) = (time.first.first(), time.first.last()) else {
            return Err("its time column holds no numbers; check --decimal".into());
        };
        let is_rounded = first == last && first > ROUNDED_ABOVE && time.first.len() > 2;
        if is_rounded
            && fraction.is_none()
            && let Some(counted) = Self::counted(layout, options)
        {
            series.warnings.push(format!(
                "column {name} never changes, so the times are rebuilt from the sample rate"
            ));
            return Ok(counted);
        }

        let is_misstated = !time.is_users && (format.misstates_time)(&time.title.to_lowercase());
        let stated = if is_misstated { None } else { time.scale };
        if let Some((scale, unit)) = epoch_unit(first, stated, time, &mut series.warnings) {
            if time.scale != Some(scale) {
                series.warnings.push(format!("column {name} is read as {unit} since 1970"));
            }
            let fraction = fraction.as_ref().and_then(|it| it.first_values().next()).unwrap_or(0.0);
            series.wall_clock = WallClock::plausible(first * scale + fraction, false);
            return Ok(Self::Number { origin: first, scale, start: -fraction });
        }
        if is_misstated {
            series.warnings.push(format!(
                "column {name} is read as seconds, which is what this meter's program writes \
                 there; if you have converted it, add {}",
                time.choosing_flag()
            ));
            return Ok(Self::Number { origin: 0.0, scale: 1.0, start: 0.0 });
        }
        let Some(scale) = stated else {
            let mut flags = time.unit_flags(Quantity::Time);
            if SPREADSHEET_DAYS.contains(&first) {
                flags += &format!(", or for a spreadsheet's dates {}", time.flag("d"));
            }
            return Err(format!(
                "column {name} has no unit; add the one that it is in, with {flags}"
            )
            .into());
        };
        Ok(Self::Number { origin: 0.0, scale, start: 0.0 })
    }

    fn used(&self, layout: &Layout, columns: &TimeColumns) -> Vec<crate::read_as::UsedColumn> {
        let unit = match self {
            Self::Counted { .. } => return Vec::new(),
            Self::Number { scale, .. } => Unit { quantity: Quantity::Time, scale: *scale }.symbol(),
            Self::Dated(_) => String::new(),
            Self::OfClock(times) => times.unit().into(),
        };
        let mut used = vec![columns.time.used_as("time", unit)];
        if let Some(index) = columns.date {
            let date = Column { index, title: layout.names[index].clone(), ..Column::default() };
            used.push(date.used_as("date", String::new()));
        }
        if let Some(fraction) = &columns.fraction {
            used.push(fraction.used_as("fraction", fraction.used().unit));
        }
        used
    }
}

/// The size and name of the unit in which the first stamp is a likely moment since 1970. A stated
/// unit stands, unless it puts that stamp centuries ahead.
fn epoch_unit(
    first: f64,
    stated: Option<f64>,
    time: &Column,
    warnings: &mut Vec<String>,
) -> Option<(f64, &'static str)> {
    let (scale, name) =
        EPOCH_UNITS.into_iter().find(|(scale, _)| LIKELY_EPOCH_S.contains(&(first * scale)))?;
    let Some(stated) = stated else { return Some((scale, name)) };
    if stated == scale || (stated > scale && !time.is_users) {
        return Some((scale, name));
    }
    if !time.is_users && RECENT_EPOCH_S.contains(&(first * scale)) {
        warnings.push(format!(
            "column {} is read in the unit that it states, though its numbers would also fit \
             {name} since 1970; if they are that, add {}",
            time.handle(),
            time.flag(&Unit { quantity: Quantity::Time, scale }.symbol())
        ));
    }
    None
}
