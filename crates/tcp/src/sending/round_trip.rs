//! The round trip's estimate, and the retransmission timeout that follows from it (RFC 6298).

use crate::settings::{Settings, Timeout};
use crate::time::{Nanos, SECOND, nanos};

pub const LONGEST_TIMEOUT: Nanos = 120 * SECOND;
/// For a connection whose handshake was sent again, and gave no sample (RFC 6298, 5.7).
const CAUTIOUS_TIMEOUT: Nanos = 3 * SECOND;

pub struct RoundTrip {
    rule: Timeout,
    first_timeout: Nanos,
    shortest_timeout: Nanos,
    smoothed: Option<Nanos>,
    least: Option<Nanos>,
    deviation: Nanos,
    /// What Linux adds to the smoothed round trip, and the most that this round has asked for.
    margin: Nanos,
    margin_of_round: Nanos,
    doublings: u32,
}

impl RoundTrip {
    pub fn new(settings: &Settings) -> Self {
        let shortest_timeout = nanos(settings.shortest_timeout).min(LONGEST_TIMEOUT);
        Self {
            rule: settings.timeout,
            first_timeout: nanos(settings.first_timeout),
            shortest_timeout,
            smoothed: None,
            least: None,
            deviation: 0,
            margin: shortest_timeout,
            margin_of_round: shortest_timeout,
            doublings: 0,
        }
    }

    pub fn smoothed(&self) -> Option<Nanos> {
        self.smoothed
    }

    pub fn least(&self) -> Nanos {
        self.least.unwrap_or(0)
    }

    pub fn shortest_timeout(&self) -> Nanos {
        self.shortest_timeout
    }

    pub fn be_cautious(&mut self) {
        if self.rule != Timeout::Fixed {
            self.first_timeout = self.first_timeout.max(CAUTIOUS_TIMEOUT);
        }
    }

    pub fn add(&mut self, sample: Nanos) {
        self.doublings = 0;
        self.least = Some(self.least.map_or(sample, |least| least.min(sample)));
        if let Some(smoothed) = self.smoothed {
            let error = sample - smoothed;
            let mut change = (error.abs() - self.deviation) / 4;
            // A round trip that falls is little reason for a longer timeout.
            if self.rule == Timeout::Linux && error < 0 && change > 0 {
                change /= 8;
            }
            self.deviation += change;
            self.smoothed = Some(smoothed + error / 8);
        } else {
            self.deviation = sample / 2;
            self.smoothed = Some(sample);
        }
        self.margin_of_round = self.margin_of_round.max(4 * self.deviation);
        self.margin = self.margin.max(self.margin_of_round);
    }

    /// The margin shrinks once in a round trip, not with each sample.
    pub fn end_round(&mut self) {
        self.margin -= (self.margin - self.margin_of_round) / 4;
        self.margin_of_round = self.shortest_timeout;
    }

    pub fn back_off(&mut self) {
        self.doublings += 1;
    }

    /// Data got through, though it gave no sample. A timeout that follows the round trip stays
    /// doubled until there is one (Karn's rule).
    pub fn note_progress(&mut self) {
        if self.rule == Timeout::Fixed {
            self.doublings = 0;
        }
    }

    pub fn timeout(&self) -> Nanos {
        let timeout = match (self.rule, self.smoothed) {
            (Timeout::Fixed, _) | (_, None) => self.first_timeout,
            (Timeout::Linux, Some(smoothed)) => smoothed + self.margin,
            (Timeout::Standard, Some(smoothed)) => {
                (smoothed + 4 * self.deviation).max(self.shortest_timeout)
            }
        };
        doubled(timeout, self.doublings)
    }
}

pub fn doubled(timeout: Nanos, times: u32) -> Nanos {
    timeout.saturating_mul(2_i64.saturating_pow(times)).min(LONGEST_TIMEOUT)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::MILLISECOND;

    #[test]
    fn the_standard_timeout_is_that_of_rfc_6298() {
        let mut round_trip = RoundTrip::new(&Settings::small(1500));
        assert_eq!(round_trip.timeout(), SECOND);
        round_trip.add(800 * MILLISECOND);
        assert_eq!(round_trip.timeout(), (800 + 4 * 400) * MILLISECOND);
        // RTTVAR = 3/4 * 400 + 1/4 * 800, and SRTT = 7/8 * 800 + 1/8 * 1600.
        round_trip.add(1600 * MILLISECOND);
        assert_eq!(round_trip.timeout(), (900 + 4 * 500) * MILLISECOND);
        round_trip.back_off();
        assert_eq!(round_trip.timeout(), 2 * 2900 * MILLISECOND);
        for _ in 0..100 {
            round_trip.back_off();
        }
        assert_eq!(round_trip.timeout(), LONGEST_TIMEOUT);
    }

    #[test]
    fn linux_adds_its_minimum_to_the_round_trip_where_the_standard_takes_the_larger() {
        for (settings, expected_ms) in [(Settings::linux(1500), 220), (Settings::small(1500), 1000)]
        {
            let mut round_trip = RoundTrip::new(&settings);
            round_trip.add(20 * MILLISECOND);
            assert_eq!(round_trip.timeout(), expected_ms * MILLISECOND);
        }
    }
}
