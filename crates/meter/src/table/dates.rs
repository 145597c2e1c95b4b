//! Cells that hold a date or a time of day.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

/// Of `2024-03-03T`, after which a `-` begins a zone.
const DATE_BYTES: usize = 11;

pub(super) fn is_clock_time(cell: &[u8]) -> bool {
    cell.first().is_some_and(u8::is_ascii_digit)
        && (time_of_day(cell).is_some() || (cell.contains(&b'T') && dated(cell).is_some()))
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

/// The `20:14:47.705` or `8:14:47,7 PM` at the end of a cell, or a spreadsheet's `14:47.7`.
pub(super) fn time_of_day(cell: &[u8]) -> Option<f64> {
    let text = str::from_utf8(cell).ok()?.trim_end_matches(['Z', 'z']);
    let mut words = text.rsplit([' ', 'T', '_']);
    let mut clock = words.next()?;
    let mut suffix = "";
    if !clock.contains(':') {
        suffix = clock;
        clock = words.next()?;
    }
    let without_zone = clock.split('+').next()?;
    let mut parts = without_zone.rsplit(':');
    let seconds: f64 = parts.next()?.replace(',', ".").parse().ok()?;
    let minutes: u8 = parts.next()?.parse().ok()?;
    let hours: u16 = parts.next().unwrap_or("0").parse().ok()?;
    if parts.next().is_some() || !seconds.is_finite() {
        return None;
    }
    let hours = match suffix.to_uppercase().as_str() {
        "AM" => hours % 12,
        "PM" => hours % 12 + 12,
        _ => hours,
    };
    Some(f64::from(hours) * 3600.0 + f64::from(minutes) * 60.0 + seconds)
}
