//! How CUBIC's window grows after slow start (RFC 9438). Windows are in segments.

use crate::time::{Nanos, SECOND};

const C: f64 = 0.4;
pub const BETA: f64 = 0.7;
/// What makes it as fast as Reno where the curve is slower (4.3).
const ALPHA: f64 = 3.0 * (1.0 - BETA) / (1.0 + BETA);
/// Shares of the window by which it grows in a round trip: at most (4.2), and in Linux at least,
/// until the first loss.
const FASTEST: f64 = 0.5;
const SLOWEST_BEFORE_LOSS: f64 = 0.05;

#[derive(Default)]
pub struct Cubic {
    /// The window at the last loss.
    peak: Option<f64>,
    curve: Option<Curve>,
}

struct Curve {
    start: Nanos,
    plateau: f64,
    seconds_to_plateau: f64,
    reno_window: f64,
}

impl Cubic {
    /// A loss below the last peak means that others want room (4.7).
    pub fn note_loss(&mut self, window: u32) {
        let window = f64::from(window);
        let is_falling = self.peak.is_some_and(|peak| window < peak);
        self.peak = Some(if is_falling { window * (1.0 + BETA) / 2.0 } else { window });
        self.curve = None;
    }

    /// Time without sending does not count (5.8).
    pub fn skip(&mut self, now: Nanos, idle: Nanos) {
        if let Some(curve) = &mut self.curve {
            curve.start = (curve.start + idle).min(now);
        }
    }

    /// By how many segments the window grows for these acknowledged ones.
    pub fn growth(&mut self, now: Nanos, window: u32, acknowledged: u32, round_trip: Nanos) -> f64 {
        let window = f64::from(window);
        let plateau = self.peak.unwrap_or(window).max(window);
        let curve = self.curve.get_or_insert_with(|| Curve {
            start: now,
            plateau,
            seconds_to_plateau: ((plateau - window) / C).cbrt(),
            reno_window: window,
        });
        let seconds = (now + round_trip - curve.start) as f64 / SECOND as f64;
        let on_curve = curve.plateau + C * (seconds - curve.seconds_to_plateau).powi(3);
        curve.reno_window += ALPHA * f64::from(acknowledged) / window;
        let target = on_curve.max(curve.reno_window).floor();
        let slowest = if self.peak.is_none() { SLOWEST_BEFORE_LOSS } else { 0.0 };
        f64::from(acknowledged) * ((target - window) / window).clamp(slowest, FASTEST)
    }
}
