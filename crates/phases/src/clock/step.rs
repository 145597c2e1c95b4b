//! Finds out why two stamps in a row are far apart.

use std::ops::Range;

use wiretoll_capture::{Frame, Nanos};

use super::recent::{Recent, Relation};
use super::{History, JITTER};
use crate::time::{MILLISECOND, MINUTE, SECOND};

const DAY: Nanos = 24 * 60 * MINUTE;
const YEAR: Nanos = 365 * DAY;
/// A watch crystal's ticks in a second.
const CRYSTAL_HZ: Nanos = 32_768;

/// 32 bits of microseconds, of a crystal's ticks, and of milliseconds.
const USUAL_PERIODS: [Nanos; 3] =
    [(1 << 32) * 1000, (1 << 32) / CRYSTAL_HZ * SECOND, (1 << 32) * MILLISECOND];
/// 32 bits of nanoseconds, 16 of milliseconds, 24 of ticks, and 31 of micro- and milliseconds.
/// Disorder would often look like these, so they count only for stamps that start from zero.
const RARE_PERIODS: [Nanos; 5] = [
    1 << 32,
    (1 << 16) * MILLISECOND,
    (1 << 24) / CRYSTAL_HZ * SECOND,
    (1 << 31) * 1000,
    (1 << 31) * MILLISECOND,
];
/// A pause below this part of a period is too near the wrap to be chance.
const NEAR_WRAP_ONE_IN: Nanos = 64;
/// Time zones differ by multiples of this.
const ZONE_STEP: Nanos = 15 * MINUTE;

/// Clocks that nobody has set count from 1970, from GPS's start in 1980, or from 2000.
const UNSET: [Range<Nanos>; 3] =
    [0..YEAR, 3652 * DAY..(3652 + 30) * DAY, 10_957 * DAY..(10_957 + 30) * DAY];
/// A device sends its first packet this soon after it starts.
const JUST_STARTED: Nanos = MINUTE;

/// TCP has given up by then, so no ACK comes this late.
const LATEST_ACK: Nanos = 30 * MINUTE;
/// No device sleeps this long while it owes an ACK, or straight after asking for the time.
const LONGEST_SLEEP: Nanos = 30 * DAY;
/// A time server's smaller correction forward cannot be told from a pause.
const SMALLEST_CORRECTION: Nanos = 10 * SECOND;

#[derive(Clone, Copy)]
pub(super) enum Cause {
    /// `pause` is the time that really passed, if that is known.
    Set {
        pause: Option<Nanos>,
    },
    Wrap {
        period: Nanos,
    },
}

pub(super) struct Step<'a> {
    pub history: History,
    pub stamp: Nanos,
    pub frame: &'a Frame<'a>,
    pub recent: &'a Recent,
}

pub(super) fn is_unset(stamp: Nanos) -> bool {
    UNSET.iter().any(|range| range.contains(&stamp))
}

impl Step<'_> {
    pub fn len(&self) -> Nanos {
        self.stamp - self.history.previous
    }

    /// `None` for a real pause, or for frames out of order.
    pub fn cause(&self) -> Option<Cause> {
        if let Some(pause) = self.pause_by_time_server().or_else(|| self.pause_by_second_clock()) {
            return Some(Cause::Set { pause: Some(pause) });
        }
        if (0..LATEST_ACK).contains(&self.len()) {
            return None;
        }
        let relation = self.recent.relation(self.frame);
        if relation == Relation::Stranger {
            return None;
        }
        if let Some(period) = self.wrap(relation) {
            return Some(Cause::Wrap { period });
        }
        let was_set = if self.len() > 0 {
            self.was_set_forward(relation)
        } else {
            self.was_set_back(relation)
        };
        if was_set { Some(Cause::Set { pause: None }) } else { None }
    }

    /// The step is about as long as a time server has just found the clock to be wrong.
    fn pause_by_time_server(&self) -> Option<Nanos> {
        const ALIKE_WITHIN: Nanos = 10;
        let told = self.recent.time_told()?;
        let error = told.time?.saturating_add(told.age).saturating_sub(self.history.previous);
        let pause = self.len().saturating_sub(error);
        let longest = error.saturating_abs() / ALIKE_WITHIN;
        let fits = if self.len() < 0 {
            error < 0 && (-JITTER..longest + MINUTE).contains(&pause)
        } else {
            error > SMALLEST_CORRECTION && (-JITTER..longest).contains(&pause)
        };
        if fits { Some(pause.max(0)) } else { None }
    }

    /// Where each direction was stamped by a clock of its own, a step back is undone at once.
    fn pause_by_second_clock(&self) -> Option<Nanos> {
        let pause = self.len().saturating_sub(self.history.just_set_back?);
        let fits = (-JITTER..JITTER).contains(&pause)
            && self.recent.relation(self.frame) >= Relation::Replies;
        if fits { Some(pause.max(0)) } else { None }
    }

    /// A time server has just answered, and the capture does not show what it said.
    fn follows_unread_time(&self, relation: Relation) -> bool {
        relation >= Relation::SameHost
            && self.recent.time_told().is_some_and(|told| told.time.is_none())
    }

    fn was_set_forward(&self, relation: Relation) -> bool {
        let len = self.len();
        (is_unset(self.history.previous) && len > YEAR)
            || (relation == Relation::Acknowledges && len > LATEST_ACK)
            || (relation == Relation::Replies && len > LONGEST_SLEEP)
            || (len > LONGEST_SLEEP && self.follows_unread_time(relation))
    }

    fn was_set_back(&self, relation: Relation) -> bool {
        let back = -self.len();
        let lost_its_date = is_unset(self.stamp) && back > YEAR;
        let counts_anew = self.stamp < JUST_STARTED.min(back) && relation >= Relation::SameHost;
        relation >= Relation::Continues
            || (relation == Relation::SameSession && back > MINUTE)
            || lost_its_date
            || counts_anew
            || self.follows_unread_time(relation)
    }

    /// The period of the counter that has wrapped, if one has.
    fn wrap(&self, relation: Relation) -> Option<Nanos> {
        let History { lowest, highest, period, .. } = self.history;
        if self.len() > 0 {
            return None;
        }
        let from_zero = USUAL_PERIODS.into_iter().chain(RARE_PERIODS).filter(|it| highest < *it);
        let span = highest - lowest.min(self.stamp);
        let period = period
            .or(from_zero.min())
            .or(USUAL_PERIODS.into_iter().find(|period| span < *period))?;
        if span < period && self.fits_wrap(period, relation) { Some(period) } else { None }
    }

    /// Whether the pause that a wrap implies is a likely one.
    fn fits_wrap(&self, period: Nanos, relation: Relation) -> bool {
        const ALIKE_WITHIN: Nanos = 100;
        let pause = self.len() + period;
        let longest = self.history.longest_pause;
        let is_habit = (pause - longest).abs() < JITTER + longest / ALIKE_WITHIN;
        if pause < period / NEAR_WRAP_ONE_IN || (is_habit && relation < Relation::Acknowledges) {
            return true;
        }
        let goes_on = relation >= Relation::SameSession;
        let is_restart = self.stamp < JUST_STARTED && !goes_on;
        let is_from_zero = self.history.highest < period;
        let is_change_of_zone = !is_from_zero && (JITTER - self.len()) % ZONE_STEP < 2 * JITTER;
        if relation >= Relation::Replies || is_restart || is_change_of_zone {
            return false;
        }
        if self.history.period.is_some() || (is_from_zero && goes_on) {
            return true;
        }
        let is_usual = pause <= 2 * longest || (goes_on && longest == 0);
        pause <= period / 2 && (is_from_zero || is_usual)
    }
}
