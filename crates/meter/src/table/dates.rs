//! Cells that hold a date or a time of day.

use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;

/// Of `2024-03-03T`, after which a `-` begins a zone.
const DATE_BYTES: usize = 11;
const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const CENTURY: i32 = 2000;

pub(super) fn is_clock_time(cell: &[u8]) -> bool {
    let is_dated = cell.first().is_some_and(u8::is_ascii_digit) && cell.contains(&b'T');
    ClockTime::parse(cell).is_some() || (is_dated && dated(cell).is_some())
}

pub(super) struct Dated {
    pub moment: Timestamp,
    /// It names no zone, and is taken as UTC.
    pub is_local: bool,
}

/// Reads ISO 8601.
pub(super) fn dated(cell: &[u8]) -> Option<Dated> {
    let text = str::from_utf8(cell).ok()?;
    let has_zone = text.get(DATE_BYTES..)?.contains(['Z', 'z', '+', '-']);
    let moment = if has_zone {
        text.parse().ok()?
    } else {
        TimeZone::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok()?
    };
    Some(Dated { moment, is_local: !has_zone })
}

/// The `20:14:47.705`, `8:14:47,7 PM`, `14:47.7` or `09:01` at the end of a cell.
pub(super) struct ClockTime<'a> {
    /// What stands before it.
    pub date: &'a str,
    /// `None` where it has only two parts, which may then be hours and minutes.
    pub hours: Option<u16>,
    minutes: u16,
    seconds: f64,
    pub has_fraction: bool,
    /// From `AM` or `PM`.
    pub is_afternoon: Option<bool>,
}

impl<'a> ClockTime<'a> {
    pub fn parse(cell: &'a [u8]) -> Option<Self> {
        let text = str::from_utf8(cell).ok()?.trim_matches(['[', ']']).trim_end_matches(['Z', 'z']);
        let gaps = [' ', 'T', '_', '\u{202f}'];
        let colon = text.find(':')?;
        let (date, rest) = text[..colon]
            .rsplit_once(gaps)
            .map_or(("", text), |(date, start)| (date, &text[colon - start.len()..]));
        // A title such as `Started 12:00` is no time stamp.
        if !date.starts_with(|c: char| c.is_ascii_digit())
            && !date.is_empty()
            && month(date).is_none()
        {
            return None;
        }
        let clock_len = rest.find(|c: char| !c.is_ascii_digit() && !":.,".contains(c));
        let (clock, suffix) = rest.split_at(clock_len.unwrap_or(rest.len()));
        let suffix = suffix.trim_start();
        if suffix.contains(' ') {
            return None;
        }
        let mut parts = clock.rsplit(':');
        let last = parts.next()?;
        let time = Self {
            date: date.trim_end_matches([',', ' ']),
            seconds: last.replace(',', ".").parse().ok().filter(|it: &f64| it.is_finite())?,
            has_fraction: last.contains(['.', ',']),
            minutes: parts.next()?.parse().ok()?,
            hours: parts.next().map(str::parse).transpose().ok()?,
            is_afternoon: match suffix.to_uppercase().as_str() {
                "AM" => Some(false),
                "PM" => Some(true),
                _ => None,
            },
        };
        if parts.next().is_some() { None } else { Some(time) }
    }

    /// `ends_in_minutes` is how two parts are meant.
    pub fn seconds(&self, ends_in_minutes: bool) -> f64 {
        let (hours, within_s) = match self.hours {
            None if ends_in_minutes => (self.minutes, 60.0 * self.seconds),
            hours => (hours.unwrap_or(0), 60.0 * f64::from(self.minutes) + self.seconds),
        };
        let hours = match self.is_afternoon {
            Some(false) => hours % 12,
            Some(true) => hours % 12 + 12,
            None => hours,
        };
        3600.0 * f64::from(hours) + within_s
    }
}

/// The days from one date to another, or `None` if that depends on whether the day or the month
/// stands first. Text that is no date is taken to change each day.
pub(super) fn days_between(before: &str, after: &str) -> Option<i32> {
    let pairs = readings(before).into_iter().zip(readings(after));
    let mut spans: Vec<i32> =
        pairs.filter_map(|(before, after)| Some((after? - before?).get_days())).collect();
    if spans.is_empty() || spans.contains(&1) {
        return Some(1);
    }
    if spans.iter().any(|days| *days > 0) {
        spans.retain(|days| *days > 0);
        spans.dedup();
        if spans.len() > 1 {
            return None;
        }
    }
    spans.first().copied()
}

/// The date with its day before its month, and with its month first.
fn readings(text: &str) -> [Option<Date>; 2] {
    const FIRST_LONG_YEAR: i32 = 100;
    // The years 1970 to 2999, written as YYYYMMDD.
    const COMPACT: std::ops::Range<i32> = 19_700_000..30_000_000;
    let date = |year: i32, month: i32, day: i32| {
        let year = if year < FIRST_LONG_YEAR { year + CENTURY } else { year };
        Date::new(year.try_into().ok()?, month.try_into().ok()?, day.try_into().ok()?).ok()
    };
    let numbers: Vec<i32> =
        text.split(|c: char| !c.is_ascii_digit()).filter_map(|part| part.parse().ok()).collect();
    let certain = match (&numbers[..], month(text)) {
        (&[year, day], Some(month)) if year >= FIRST_LONG_YEAR => date(year, month, day),
        (&[day, year], Some(month)) => date(year, month, day),
        (&[day], Some(month)) => date(CENTURY, month, day),
        (&[all], _) if COMPACT.contains(&all) => date(all / 10_000, all / 100 % 100, all % 100),
        (&[year, month, day], _) if year >= FIRST_LONG_YEAR => date(year, month, day),
        (&[day, month, year], _) if text.contains('.') => date(year, month, day),
        (&[first, second, year], _) => {
            return [date(year, second, first), date(year, first, second)];
        }
        _ => None,
    };
    [certain; 2]
}

/// The number of the month that a word in it names.
fn month(text: &str) -> Option<i32> {
    let lower = text.to_lowercase();
    let is_named =
        |name: &str| lower.split(|c: char| !c.is_alphabetic()).any(|it| it.starts_with(name));
    (1..).zip(MONTHS).find(|(_, name)| is_named(name)).map(|(number, _)| number)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn days_are_counted_where_the_order_of_day_and_month_cannot_change_them() {
        for (before, after, days) in [
            ("03/03/2024", "04/03/2024", Some(1)),
            ("02/28/2024", "03/01/2024", Some(2)),
            ("03.03.24", "05.03.24", Some(2)),
            ("3 Mar 2024", "3 Apr 2024", Some(31)),
            ("20241231", "20250103", Some(3)),
            ("03/03/2024", "05/03/2024", None),
            ("2024/03/03", "2024/03/02", Some(-1)),
        ] {
            assert_eq!(days_between(before, after), days, "{before} to {after}");
        }
    }
}
