//! Times as a clock shows them, to seconds since the first.

use super::dates::{ClockTime, days_between};
use crate::channels::Column;
use crate::trace::DAY_S;

const MINUTE_S: f64 = 60.0;
const HOUR_S: f64 = 3600.0;
/// A time that falls by this share of a day, or of an hour if it has no hours, has wrapped.
const WRAPPING_SHARE: f64 = 0.9;

pub(super) struct ClockTimes {
    /// How a time of two parts is meant.
    ends_in_minutes: bool,
    origin: f64,
    latest: f64,
    latest_date: String,
    /// The whole days and hours that have passed.
    passed_s: f64,
}

impl ClockTimes {
    /// `first` are the first rows' times, and `date` the first cell of a column of dates.
    pub fn new(first: &[ClockTime], date: &str, column: &Column) -> Result<Self, String> {
        let ends_in_minutes = ends_in_minutes(first, !date.is_empty(), column)?;
        let origin = first[0].seconds(ends_in_minutes);
        let latest_date = if date.is_empty() { first[0].date } else { date };
        Ok(Self {
            ends_in_minutes,
            origin,
            latest: origin,
            latest_date: latest_date.into(),
            passed_s: 0.0,
        })
    }

    pub fn unit(&self) -> &'static str {
        if self.ends_in_minutes { "hours and minutes" } else { "" }
    }

    /// `date` is a column's own cell, or empty.
    pub fn read(&mut self, time: &ClockTime, date: &str) -> Result<f64, String> {
        let date = if date.is_empty() { time.date } else { date };
        let seconds = time.seconds(self.ends_in_minutes);
        let has_hours = time.hours.is_some() || self.ends_in_minutes;
        let period_s = if has_hours { DAY_S } else { HOUR_S };
        let has_date = has_hours && !date.is_empty() && !self.latest_date.is_empty();
        if has_date && date != self.latest_date {
            let days = days_between(&self.latest_date, date).ok_or_else(|| {
                format!(
                    "the time from {} to {date} is ambiguous, since the day or the month may stand \
                     first; write the dates like 2024-03-05",
                    self.latest_date
                )
            })?;
            self.passed_s += f64::from(days) * DAY_S;
            self.latest_date = date.into();
        } else if !has_date && self.latest - seconds > WRAPPING_SHARE * period_s {
            self.passed_s += period_s;
        }
        self.latest = seconds;
        Ok(seconds + self.passed_s - self.origin)
    }
}

/// Whether `09:01` is hours and minutes, and not minutes and seconds.
fn ends_in_minutes(first: &[ClockTime], has_dates: bool, column: &Column) -> Result<bool, String> {
    let title = column.title.to_lowercase();
    if first[0].hours.is_some() {
        Ok(false)
    } else if column.is_users {
        Ok(column.scale.is_some_and(|scale| scale >= MINUTE_S))
    } else if first.iter().any(|time| time.has_fraction || time.hours.is_some())
        || title.contains("m:s")
    {
        Ok(false)
    } else if has_dates
        || title.contains("h:m")
        || !first[0].date.is_empty()
        || first[0].is_afternoon.is_some()
    {
        Ok(true)
    } else {
        Err(format!(
            "the times in column {} are ambiguous: they may be hours and minutes, or minutes and \
             seconds; give the unit of their last part with {} or {}",
            column.handle(),
            column.flag("min"),
            column.flag("s")
        ))
    }
}
