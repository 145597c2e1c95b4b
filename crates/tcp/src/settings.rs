//! What one TCP does differently from another.

use std::io;
use std::ops::RangeInclusive;
use std::time::Duration;

use crate::packet::HEADERS_LEN;

const MTUS: RangeInclusive<u32> = 128..=9000;
/// The least leaves room for data beside the options.
const SEGMENT_SIZES: RangeInclusive<u32> = 48..=65_535;
/// The most is what the largest scale can express (RFC 7323, 2.3).
const WINDOWS: RangeInclusive<u32> = 1..=1 << 30;
/// lwIP counts its queue in 16 bits.
pub(crate) const MOST_SEGMENTS: u32 = 60_000;

#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Settings {
    pub mtu: u32,
    /// The largest segment that it announces or sends, if that is less than the MTU allows.
    pub mss: Option<u32>,
    /// In segments.
    pub initial_window: u32,
    /// The receive window in bytes. Without one, it grows as Linux's does.
    pub window: Option<u32>,
    /// How long an ACK may wait for a reply to carry it.
    pub delayed_ack: Duration,
    /// Linux's rules: each segment is acknowledged at once early on, except in a dialogue.
    pub quick_acks: bool,
    /// The retransmission timeout until a round trip has been measured.
    pub first_timeout: Duration,
    pub shortest_timeout: Duration,
    pub timeout: Timeout,
    /// How often a segment is sent again before the connection fails.
    pub retries: u32,
    /// The same for a SYN.
    pub syn_retries: u32,
    /// So many further retries of a SYN come first, without doubling the wait.
    pub steady_syn_retries: u32,
    /// A short segment waits while another is unacknowledged (RFC 9293, 3.7.4).
    pub nagle: bool,
    pub timestamps: bool,
    pub window_scaling: bool,
    /// Selective ACKs, and with them RACK and tail loss probes (RFC 8985). Otherwise NewReno.
    pub selective_acks: bool,
    pub congestion: Congestion,
}

/// How the retransmission timeout follows the round trip.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Timeout {
    /// The smoothed round trip, and a margin of at least `shortest_timeout` that shrinks slowly.
    Linux,
    /// RFC 6298, and at least `shortest_timeout`.
    Standard,
    /// It stays at `first_timeout`, as Zephyr's does.
    Fixed,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Congestion {
    /// RFC 9438, with HyStart.
    Cubic,
    /// RFC 5681.
    Reno,
}

impl Settings {
    /// The defaults of Linux since 6.5.
    pub fn linux(mtu: u32) -> Self {
        Self {
            mtu,
            mss: None,
            initial_window: 10,
            window: None,
            delayed_ack: Duration::from_millis(40),
            quick_acks: true,
            first_timeout: Duration::from_secs(1),
            shortest_timeout: Duration::from_millis(200),
            timeout: Timeout::Linux,
            retries: 15,
            syn_retries: 6,
            steady_syn_retries: 4,
            nagle: false,
            timestamps: true,
            window_scaling: true,
            selective_acks: true,
            congestion: Congestion::Cubic,
        }
    }

    /// A small device's TCP: no option but the MSS, and the timers of RFC 6298 and RFC 1122.
    pub fn small(mtu: u32) -> Self {
        Self {
            initial_window: 2,
            delayed_ack: Duration::from_millis(200),
            quick_acks: false,
            shortest_timeout: Duration::from_secs(1),
            timeout: Timeout::Standard,
            retries: 12,
            steady_syn_retries: 0,
            timestamps: false,
            window_scaling: false,
            selective_acks: false,
            congestion: Congestion::Reno,
            ..Self::linux(mtu)
        }
    }

    pub(crate) fn announced_mss(&self) -> u32 {
        let fitting = self.mtu - HEADERS_LEN as u32;
        self.mss.map_or(fitting, |mss| mss.min(fitting))
    }

    pub(crate) fn check(&self) -> io::Result<()> {
        let refuse = |message: String| Err(io::Error::new(io::ErrorKind::InvalidInput, message));
        let numbers = [
            ("mtu", Some(self.mtu), MTUS),
            ("mss", self.mss, SEGMENT_SIZES),
            ("initial_window", Some(self.initial_window), 1..=MOST_SEGMENTS),
            ("window", self.window, WINDOWS),
        ];
        for (name, value, allowed) in numbers {
            if value.is_some_and(|value| !allowed.contains(&value)) {
                let (least, most) = allowed.into_inner();
                return refuse(format!("TCP's {name} must be from {least} to {most}"));
            }
        }
        if self.first_timeout.min(self.shortest_timeout) < Duration::from_millis(1) {
            return refuse("TCP's timeouts must be at least 1 ms".into());
        }
        Ok(())
    }
}
