//! Reads a table's time column, whatever it holds, as seconds.

use std::ops::Range;

use jiff::Timestamp;

use super::cells::Dialect;
use super::columns::Column;
use super::dates::{Dated, dated, time_of_day};
use super::format::{TextFormat, TimeAxis};
use super::layout::Layout;
use crate::error::Problem;
use crate::options::TraceOptions;
use crate::series::Series;
use crate::trace::{DAY_S, WallClock};

const MILLISECOND: f64 = 1e-3;
const MICROSECOND: f64 = 1e-6;
/// The units in which moments since 1970 are written.
const EPOCH_UNITS: [(f64, &str); 4] = [
    (1.0, "seconds"),
    (MILLISECOND, "milliseconds"),
    (MICROSECOND, "microseconds"),
    (1e-9, "nanoseconds"),
];
/// From 2001 to 2096.
const LIKELY_EPOCH_S: Range<f64> = 1e9..4e9;
/// No trace starts this long after its own time 0.
const LATEST_START_S: f64 = 1e6;
/// A spreadsheet keeps only the first digits of a number this large.
const ROUNDED_ABOVE: f64 = 1e11;
/// A time of day that falls by this much has passed midnight.
const MIDNIGHT_DROP_S: f64 = 0.9 * DAY_S;

pub(super) enum Stamps {
    /// There is no time column, so the rows that have gone by tell the time.
    Counted { rate: f64, rows: u64 },
    /// A number less `origin`, times `scale`, plus `start`.
    Number { origin: f64, scale: f64, start: f64 },
    /// ISO 8601, counted from the first row.
    Dated(Timestamp),
    /// Only the time of day is read, since 03/04 may be either day. Midnights are counted.
    OfDay { origin: f64, latest: f64, days: f64 },
}

impl Stamps {
    pub fn new(
        layout: &Layout,
        format: &TextFormat,
        time: Option<&Column>,
        options: &TraceOptions,
        series: &mut Series,
    ) -> Result<Self, Problem> {
        let Some(time) = time else {
            let message = "it has no time column; add the rate, like --sample-rate 5000, or name \
                           the column, like --column 1=s";
            return Self::counted(layout, options).ok_or(message.into());
        };
        let first = layout.rows[0][time.index].as_bytes();
        if let Some(Dated { moment, is_local }) = dated(first) {
            let is_local = is_local && !time.handle().contains("UTC");
            series.wall_clock = WallClock::plausible(moment.as_duration().as_secs_f64(), is_local);
            return Ok(Self::Dated(moment));
        }
        if let Some(origin) = time_of_day(first) {
            return Ok(Self::OfDay { origin, latest: origin, days: 0.0 });
        }
        if let Some(TimeAxis { start, step }) = (format.time_axis)(layout)? {
            return Ok(Self::Number { origin: 0.0, scale: step, start });
        }
        Self::of_numbers(layout, format, time, options, series)
    }

    fn counted(layout: &Layout, options: &TraceOptions) -> Option<Self> {
        let rate = options.sample_rate.or(layout.declared_rate())?;
        Some(Self::Counted { rate, rows: 0 })
    }

    fn of_numbers(
        layout: &Layout,
        format: &TextFormat,
        time: &Column,
        options: &TraceOptions,
        series: &mut Series,
    ) -> Result<Self, Problem> {
        let name = time.handle();
        let values: Vec<f64> = layout.values(time.index).collect();
        let (Some(&first), Some(&last)) = (values.first(), values.last()) else {
            return Err("its time column holds no numbers; check --decimal".into());
        };
        let is_rounded = first == last && first > ROUNDED_ABOVE && values.len() > 2;
        if is_rounded
            && format.microseconds_column.is_none()
            && let Some(counted) = Self::counted(layout, options)
        {
            series.warnings.push(format!(
                "column {name} never changes, so the times are rebuilt from the sample rate"
            ));
            return Ok(counted);
        }

        if let Some((scale, unit)) = epoch_unit(first, time) {
            if time.scale != Some(scale) {
                series.warnings.push(format!("column {name} is read as {unit} since 1970"));
            }
            let micros = format.microseconds_column.and_then(|column| layout.values(column).next());
            let fraction = micros.unwrap_or(0.0) * MICROSECOND;
            series.wall_clock = WallClock::plausible(first * scale + fraction, false);
            return Ok(Self::Number { origin: first, scale, start: -fraction });
        }

        let Some(mut scale) = time.scale else {
            let flags = format!("{} or {}", time.flag("s"), time.flag("ms"));
            return Err(format!("column {name} has no unit; add it, like {flags}").into());
        };
        let rate = (values.len() - 1) as f64 / ((last - first) * scale);
        let may_be_mislabelled = scale == MILLISECOND && !time.is_users && options.shunt.is_none();
        if may_be_mislabelled && rate > format.fastest_hz {
            series.warnings.push(format!(
                "column {name} is read as seconds, since in milliseconds it would be faster than \
                 the meter; {} overrides that",
                time.flag("ms")
            ));
            scale = 1.0;
        }
        Ok(Self::Number { origin: 0.0, scale, start: 0.0 })
    }

    /// Whether [`Self::convert`] applies.
    pub fn are_numbers(&self) -> bool {
        matches!(self, Self::Counted { .. } | Self::Number { .. })
    }

    /// Turns what the next rows have in their time column, if there is one, into seconds.
    #[inline]
    pub fn convert<'a>(&mut self, numbers: impl IntoIterator<Item = &'a mut f64>) {
        match *self {
            Self::Counted { rate, ref mut rows } => {
                for number in numbers {
                    *number = *rows as f64 / rate;
                    *rows += 1;
                }
            }
            Self::Number { origin, scale, start } => {
                for number in numbers {
                    *number = (*number - origin) * scale + start;
                }
            }
            Self::Dated(_) | Self::OfDay { .. } => {}
        }
    }

    /// `micros` is a second column's cell, or empty.
    #[inline]
    pub fn read(&mut self, cell: &[u8], micros: &[u8], dialect: Dialect) -> Option<f64> {
        match self {
            Self::Counted { .. } => {
                let mut time = 0.0;
                self.convert([&mut time]);
                Some(time)
            }
            Self::Number { .. } => {
                let fraction =
                    if micros.is_empty() { 0.0 } else { dialect.number(micros)? * MICROSECOND };
                let mut time = dialect.number(cell)?;
                self.convert([&mut time]);
                Some(time + fraction)
            }
            Self::Dated(origin) => Some(dated(cell)?.moment.duration_since(*origin).as_secs_f64()),
            Self::OfDay { origin, latest, days } => {
                let time = time_of_day(cell)?;
                if *latest - time > MIDNIGHT_DROP_S {
                    *days += 1.0;
                }
                *latest = time;
                Some(time + *days * DAY_S - *origin)
            }
        }
    }
}

/// The size and name of the unit in which a column's first stamp is a likely moment since 1970,
/// unless the column's own unit speaks against that.
fn epoch_unit(first: f64, time: &Column) -> Option<(f64, &'static str)> {
    let (scale, name) =
        EPOCH_UNITS.into_iter().find(|(scale, _)| LIKELY_EPOCH_S.contains(&(first * scale)))?;
    if let Some(declared) = time.scale
        && declared != scale
        && (time.is_users || first * declared <= LATEST_START_S)
    {
        return None;
    }
    Some((scale, name))
}
