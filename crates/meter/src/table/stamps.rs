//! Reads a table's time column, whatever it holds, as seconds.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use super::cells::Dialect;
use super::columns::Plan;
use super::layout::Layout;
use crate::{Problem, Series, TraceOptions, WallClock};

const DAY_S: f64 = 86_400.0;
/// No current meter samples faster. Stamps that seem to are in a larger unit than their header's.
const FASTEST_METER_HZ: f64 = 2.5e6;
const FASTEST_MONSOON_HZ: f64 = 50e3;

pub(super) enum Stamps {
    /// There is no time column: the rate, and how many rows have gone by.
    Counted(f64, u64),
    /// A number less `origin`, times `scale`, plus `start`.
    Number { origin: f64, scale: f64, start: f64 },
    /// ISO 8601, counted from the first row.
    Dated(Timestamp),
    /// Only the time of day is read, since 03/04 may be either day. Midnights are counted.
    OfDay { origin: f64, latest: f64, days: f64 },
}

pub(super) fn is_clock_time(cell: &[u8]) -> bool {
    cell.first().is_some_and(u8::is_ascii_digit)
        && (time_of_day(cell).is_some() || (cell.contains(&b'T') && dated(cell).is_some()))
}

/// The moment, and whether its zone is unknown.
fn dated(cell: &[u8]) -> Option<(Timestamp, bool)> {
    let text = std::str::from_utf8(cell).ok().filter(|text| text.len() > 10)?;
    let has_zone = text.get(11..)?.contains(['Z', 'z', '+', '-']);
    let local = || TimeZone::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok();
    if has_zone {
        text.parse().ok().map(|moment| (moment, false))
    } else {
        local().map(|moment| (moment, true))
    }
}

/// The `20:14:47.705` or `8:14:47,7 PM` at the end of a cell, or a spreadsheet's `14:47.7`.
fn time_of_day(cell: &[u8]) -> Option<f64> {
    let text = std::str::from_utf8(cell).ok()?.trim_end_matches(['Z', 'z']);
    let mut words = text.rsplit([' ', 'T', '_']);
    let (suffix, clock) = words
        .next()
        .map(|last| if last.contains(':') { ("", Some(last)) } else { (last, words.next()) })?;
    let mut parts = clock?.split('+').next()?.rsplit(':');
    let seconds: f64 = parts.next()?.replace(',', ".").parse().ok()?;
    let minutes: u8 = parts.next()?.parse().ok()?;
    let hours =
        match (parts.next().map_or(Ok(0), str::parse::<u16>).ok()?, suffix.to_uppercase().as_str())
        {
            (hours, "AM") => hours % 12,
            (hours, "PM") => hours % 12 + 12,
            (hours, _) => hours,
        };
    (parts.next().is_none() && seconds.is_finite())
        .then(|| f64::from(hours) * 3600.0 + f64::from(minutes) * 60.0 + seconds)
}

fn unit_name(scale: f64) -> &'static str {
    [(1.0, "seconds"), (1e-3, "milliseconds"), (1e-6, "microseconds")]
        .into_iter()
        .find(|unit| unit.0 <= scale)
        .map_or("nanoseconds", |unit| unit.1)
}

impl Stamps {
    pub fn new(
        layout: &Layout,
        plan: &Plan,
        options: &TraceOptions,
        series: &mut Series,
    ) -> Result<Self, Problem> {
        let counted =
            options.sample_rate.or(layout.declared_rate()).map(|rate| Self::Counted(rate, 0));
        let Some(time) = &plan.time else {
            return counted.ok_or("it has no time column; add the rate, like --sample-rate 5000, or name the column, like --column 1=s".into());
        };
        let (name, declared, is_users) = (time.handle(), time.scale, time.is_users);
        let column = plan.indices[0];
        let first = layout.rows[0][column].as_bytes();
        if let Some((origin, is_local)) = dated(first) {
            series.wall_clock = WallClock::plausible(
                origin.as_duration().as_secs_f64(),
                is_local && !name.contains("UTC"),
            );
            return Ok(Self::Dated(origin));
        }
        if let Some(origin) = time_of_day(first) {
            return Ok(Self::OfDay { origin, latest: origin, days: 0.0 });
        }
        if plan.format == "rigol" {
            let setting = |key: &str| {
                layout.dialect.number(
                    layout
                        .units
                        .get(layout.names.iter().position(|name| name.eq_ignore_ascii_case(key))?)?
                        .as_bytes(),
                )
            };
            let (start, scale) = setting("Start")
                .zip(setting("Increment"))
                .ok_or("its second line lacks the Start and Increment values; export it again")?;
            return Ok(Self::Number { origin: 0.0, scale, start });
        }

        let values: Vec<f64> = layout.values(column).collect();
        let (&origin, &last) = values
            .first()
            .zip(values.last())
            .ok_or("its time column holds no numbers; check --decimal")?;
        if origin == last
            && values.len() > 2
            && plan.format != "iot-lab"
            && let Some(counted) = counted.filter(|_| origin > 1e11)
        {
            series.warnings.push(format!(
                "column {name} never changes, so the times are rebuilt from the sample rate"
            ));
            return Ok(counted);
        }
        // Moments from 2001 to 2096 since 1970, in each unit.
        let epoch_scale = [1.0, 1e-3, 1e-6, 1e-9]
            .into_iter()
            .find(|scale| (1e9..4e9).contains(&(origin * scale)));
        let is_epoch = |scale: &f64| {
            declared
                .is_none_or(|declared| declared == *scale || (!is_users && origin * declared > 1e6))
        };
        if let Some(scale) = epoch_scale.filter(is_epoch) {
            if declared != Some(scale) {
                series
                    .warnings
                    .push(format!("column {name} is read as {} since 1970", unit_name(scale)));
            }
            let fraction =
                layout.values(plan.indices[1]).next().map_or(0.0, |micros| micros * 1e-6);
            series.wall_clock = WallClock::plausible(origin * scale + fraction, false);
            return Ok(Self::Number { origin, scale, start: -fraction });
        }
        let mut scale = declared.ok_or_else(|| {
            format!(
                "column {name} has no unit; add it, like {} or {}",
                time.flag("s"),
                time.flag("ms")
            )
        })?;
        let rate = (values.len() - 1) as f64 / ((last - origin) * scale);
        let fastest =
            if plan.format == "pymonsoon" { FASTEST_MONSOON_HZ } else { FASTEST_METER_HZ };
        if scale == 1e-3 && !is_users && options.shunt.is_none() && rate > fastest {
            series.warnings.push(format!("column {name} is read as seconds, since in milliseconds it would be faster than the meter; {} overrides that", time.flag("ms")));
            scale = 1.0;
        }
        Ok(Self::Number { origin: 0.0, scale, start: 0.0 })
    }

    /// Whether [`Self::convert`] applies.
    pub fn are_numbers(&self) -> bool {
        matches!(self, Self::Counted(..) | Self::Number { .. })
    }

    /// Turns what the next rows have in their time column, if there is one, into seconds.
    #[inline]
    pub fn convert<'a>(&mut self, numbers: impl IntoIterator<Item = &'a mut f64>) {
        match *self {
            Self::Counted(rate, ref mut rows) => numbers.into_iter().for_each(|number| {
                (*number, *rows) = (*rows as f64 / rate, *rows + 1);
            }),
            Self::Number { origin, scale, start } => {
                numbers.into_iter().for_each(|number| *number = (*number - origin) * scale + start)
            }
            Self::Dated(_) | Self::OfDay { .. } => {}
        }
    }

    /// `fraction` is a second column of microseconds, or empty.
    #[inline]
    pub fn read(&mut self, cell: &[u8], fraction: &[u8], dialect: Dialect) -> Option<f64> {
        match self {
            Self::Counted(..) => {
                let mut time = 0.0;
                self.convert([&mut time]);
                Some(time)
            }
            Self::Number { .. } => {
                let fraction =
                    if fraction.is_empty() { 0.0 } else { dialect.number(fraction)? * 1e-6 };
                let mut time = dialect.number(cell)?;
                self.convert([&mut time]);
                Some(time + fraction)
            }
            Self::Dated(origin) => Some(dated(cell)?.0.duration_since(*origin).as_secs_f64()),
            Self::OfDay { origin, latest, days } => {
                let time = time_of_day(cell)?;
                if *latest - time > 0.9 * DAY_S {
                    *days += 1.0;
                }
                *latest = time;
                Some(time + *days * DAY_S - *origin)
            }
        }
    }
}
