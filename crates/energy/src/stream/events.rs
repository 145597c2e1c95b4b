//! What happens in a capture, in the order of its times.

use std::io;

use serde::{Deserialize, Serialize};
use wiretoll_files::{Sortable, Sorted, Sorter};

use crate::model::Placed;
use crate::slots::{Change, changes};
use crate::timeline::Timeline;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Event {
    /// Of the connection with this number.
    Change(Change, u64),
    /// A phase's own power holds for this time.
    Busy {
        from_s: f64,
        to_s: f64,
        watts: f64,
    },
    /// A connection's.
    Frame(Placed),
    OtherFrame(Placed),
}

impl Event {
    #[inline]
    pub fn at_s(&self) -> f64 {
        match self {
            Self::Change(change, _) => change.at_s,
            Self::Busy { from_s, .. } => *from_s,
            Self::Frame(placed) | Self::OtherFrame(placed) => placed.at_s,
        }
    }
}

impl Sortable for Event {
    type Key = (i64, u8);

    #[inline]
    fn key(&self) -> Self::Key {
        let rank = match self {
            Self::Change(..) | Self::Busy { .. } => 0,
            Self::Frame(_) => 1,
            Self::OtherFrame(_) => 2,
        };
        // A float's bits sort as the float does, once those of a negative one are turned over.
        let bits = self.at_s().to_bits().cast_signed();
        (if bits < 0 { bits ^ i64::MAX } else { bits }, rank)
    }
}

#[derive(Default)]
pub(crate) struct Events {
    sorter: Sorter<Event>,
    connections: u64,
}

impl Events {
    /// Adds when it changes its phase, and gives it the next number.
    pub fn add_connection(&mut self, timeline: &Timeline, with_messages: bool) -> io::Result<()> {
        for change in changes(timeline, with_messages) {
            self.sorter.push(Event::Change(change, self.connections))?;
        }
        self.connections += 1;
        Ok(())
    }

    pub fn connections(&self) -> u64 {
        self.connections
    }

    #[inline]
    pub fn add(&mut self, event: Event) -> io::Result<()> {
        self.sorter.push(event)
    }

    pub fn in_order(self) -> io::Result<Sorted<Event>> {
        self.sorter.finish()
    }
}
