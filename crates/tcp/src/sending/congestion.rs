//! The congestion window, in segments (RFC 5681).

use super::cubic::{BETA, Cubic};
use super::hystart::Round;
use crate::settings::{Congestion, MOST_SEGMENTS, Settings};
use crate::time::Nanos;

const SMALLEST_THRESHOLD: u32 = 2;

pub struct CongestionWindow {
    initial: u32,
    size: u32,
    /// Slow start ends here.
    threshold: u32,
    /// Growth that does not yet make a segment.
    fraction: f64,
    /// Reno has neither.
    cubic: Option<Cubic>,
    hystart: Option<Round>,
    usage: Usage,
    reduction: Reduction,
}

/// How much of the window the last flight took. One that is not used does not grow (RFC 7661).
#[derive(Default)]
struct Usage {
    until: i64,
    segments: u32,
    was_full: bool,
}

/// The window and threshold before the last loss, and the segments since.
#[derive(Default)]
struct Reduction {
    size: u32,
    threshold: u32,
    delivered: u32,
    sent: u32,
}

impl CongestionWindow {
    pub fn new(settings: &Settings) -> Self {
        Self {
            initial: settings.initial_window,
            size: settings.initial_window,
            threshold: MOST_SEGMENTS,
            fraction: 0.0,
            cubic: (settings.congestion == Congestion::Cubic).then(Cubic::default),
            hystart: None,
            usage: Usage::default(),
            reduction: Reduction::default(),
        }
    }

    pub fn size(&self) -> u32 {
        self.size
    }

    pub fn note_sent(&mut self) {
        self.reduction.sent = self.reduction.sent.saturating_add(1);
    }

    /// The flight now has so many segments, from one offset to the other.
    pub fn note_usage(&mut self, segments: u32, is_full: bool, acknowledged: i64, next: i64) {
        let is_more = !self.usage.was_full && segments > self.usage.segments;
        if acknowledged >= self.usage.until || is_full || is_more {
            self.usage = Usage { until: next, segments, was_full: is_full };
        }
    }

    pub fn start_round(&mut self, now: Nanos) {
        if self.cubic.is_some() {
            self.hystart = Some(Round::new(now));
        }
    }

    pub fn note_round_trip(&mut self, now: Nanos, sample: Nanos, least: Nanos) {
        if self.size < self.threshold
            && let Some(round) = &mut self.hystart
            && round.finds_link_full(now, self.size, sample, least)
        {
            self.threshold = self.size;
        }
    }

    pub fn grow(&mut self, now: Nanos, mut delivered: u32, round_trip: Nanos) {
        let is_slow_start = self.size < self.threshold;
        let is_used = self.usage.was_full || (is_slow_start && self.size < 2 * self.usage.segments);
        if !is_used {
            return;
        }
        if is_slow_start {
            let step = delivered.min(self.threshold - self.size);
            self.size += step;
            delivered -= step;
        }
        if delivered == 0 {
            return;
        }
        self.fraction += match &mut self.cubic {
            Some(cubic) => cubic.growth(now, self.size, delivered, round_trip),
            None => f64::from(delivered) / f64::from(self.size),
        };
        // Ten tenths must make a whole, however they were rounded.
        let whole = (self.fraction + f64::from(f32::EPSILON)).floor();
        self.fraction -= whole;
        self.size = (self.size + whole as u32).min(MOST_SEGMENTS);
    }

    /// After a pause the window is halved for each timeout that fits in it (RFC 2861).
    pub fn restart(&mut self, now: Nanos, idle: Nanos, timeout: Nanos) {
        if let Some(cubic) = &mut self.cubic {
            cubic.skip(now, idle);
        }
        if idle <= timeout {
            return;
        }
        self.threshold = self.threshold.max(self.size * 3 / 4);
        let halvings = (idle / timeout).min(i64::from(u32::BITS - 1));
        self.size = (self.size >> halvings).max(self.initial.min(self.size));
    }

    /// Sets the threshold that the window is to come down to.
    pub fn note_loss(&mut self) {
        self.reduction =
            Reduction { size: self.size, threshold: self.threshold, delivered: 0, sent: 0 };
        let kept = match &mut self.cubic {
            Some(cubic) => {
                cubic.note_loss(self.size);
                (f64::from(self.size) * BETA) as u32
            }
            None => self.size / 2,
        };
        self.threshold = kept.max(SMALLEST_THRESHOLD);
        self.fraction = 0.0;
    }

    /// Brings it down in step with what is delivered (RFC 6937).
    pub fn reduce(&mut self, delivered: u32, travelling: u32, is_going_well: bool) {
        let reduction = &mut self.reduction;
        reduction.delivered += delivered;
        let allowed = if travelling > self.threshold {
            let share = u64::from(self.threshold) * u64::from(reduction.delivered);
            (share.div_ceil(reduction.size.into()) as u32).saturating_sub(reduction.sent)
        } else {
            let owed = reduction.delivered.saturating_sub(reduction.sent).max(delivered);
            (owed + u32::from(is_going_well)).min(self.threshold - travelling)
        };
        // The first lost segment goes at once.
        self.size = (travelling + allowed.max(u32::from(reduction.sent == 0))).max(1);
    }

    pub fn finish_reduction(&mut self) {
        self.size = self.threshold;
    }

    /// After a timeout, one more segment may go.
    pub fn collapse(&mut self, travelling: u32) {
        self.size = travelling + 1;
        if let Some(cubic) = &mut self.cubic {
            *cubic = Cubic::default();
        }
    }

    /// Nothing was lost after all.
    pub fn undo(&mut self) {
        self.size = self.size.max(self.reduction.size);
        self.threshold = self.threshold.max(self.reduction.threshold);
    }
}
