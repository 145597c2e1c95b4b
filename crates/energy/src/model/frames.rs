//! The frames that a device's radio carries, and which of them end an exchange.

use serde::{Deserialize, Serialize};
use wiretoll_device::{Frame, Framing, Profile};
use wiretoll_phases::{Connection, Mark, OtherFrame, Side};

use crate::timeline::Timeline;

/// A frame with its place in its connection.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Placed {
    pub at_s: f64,
    bytes: u32,
    from: Side,
    opens: bool,
    closes: bool,
}

impl Placed {
    pub fn outside_connections(frame: &OtherFrame) -> Self {
        Self { at_s: frame.at_s, bytes: frame.bytes, from: frame.from, opens: false, closes: false }
    }
}

/// Finds a connection's first and last frame, and then places each. Its marks must come twice in
/// the same order.
pub(super) struct Placing {
    framing: Framing,
    /// Look-ups from one port are one connection, however far apart they are.
    may_end_exchange: bool,
    first: Numbered,
    last: Numbered,
    seen: u64,
    placed: u64,
}

struct Numbered {
    number: u64,
    at_s: f64,
}

impl Placing {
    pub fn new(profile: &Profile, connection: &Connection) -> Self {
        Self {
            framing: profile.behaviour().framing,
            may_end_exchange: !connection.is_chatter(),
            first: Numbered { number: 0, at_s: f64::INFINITY },
            last: Numbered { number: 0, at_s: f64::NEG_INFINITY },
            seen: 0,
            placed: 0,
        }
    }

    #[inline]
    pub fn see(&mut self, mark: &Mark) {
        let numbered = || Numbered { number: self.seen, at_s: mark.at_s };
        if mark.at_s < self.first.at_s {
            self.first = numbered();
        }
        if mark.at_s >= self.last.at_s {
            self.last = numbered();
        }
        self.seen += 1;
    }

    #[inline]
    pub fn place(&mut self, mark: &Mark) -> Placed {
        let number = self.placed;
        self.placed += 1;
        let bytes = self.framing.on_air(1, mark.bytes.into(), mark.link_bytes.into());
        Placed {
            at_s: mark.at_s,
            bytes: bytes.try_into().unwrap_or(u32::MAX),
            from: mark.from,
            opens: self.may_end_exchange && number == self.first.number,
            closes: self.may_end_exchange && number == self.last.number,
        }
    }
}

/// A frame ends an exchange if it closes a connection while no other is open. A look-up and a
/// frame outside connections never do: whatever follows within the radio's tail belongs to them.
#[derive(Default)]
pub(super) struct Exchanges {
    open: i64,
}

impl Exchanges {
    /// In the order of the frames' times.
    #[inline]
    pub fn frame(&mut self, placed: Placed) -> Frame {
        let Placed { at_s, bytes, from, opens, closes } = placed;
        self.open += i64::from(opens) - i64::from(closes);
        Frame { at_s, bytes: bytes.into(), from, is_last: closes && self.open == 0 }
    }
}

pub(super) fn frames_in_order(
    profile: &Profile,
    timelines: &[Timeline],
    others: &[OtherFrame],
) -> Vec<Frame> {
    let mut all = Vec::new();
    for timeline in timelines {
        let mut placing = Placing::new(profile, timeline.connection);
        for mark in timeline.marks.iter() {
            placing.see(mark);
        }
        all.extend(timeline.marks.iter().map(|mark| placing.place(mark)));
    }
    all.extend(others.iter().map(Placed::outside_connections));
    all.sort_by(|a, b| a.at_s.total_cmp(&b.at_s));
    let mut exchanges = Exchanges::default();
    all.into_iter().map(|placed| exchanges.frame(placed)).collect()
}
