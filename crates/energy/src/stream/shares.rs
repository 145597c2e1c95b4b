//! Each connection's share of a curve, on its way from the sweep to that connection.

use std::io;

use serde::{Deserialize, Serialize};
use wiretoll_files::{Sortable, Sorted, Sorter};

use crate::account::Share;
use crate::timeline::Timeline;

/// What a connection would have been given by some moment if it had always been open.
#[derive(Serialize, Deserialize)]
struct Running {
    connection: u64,
    at_s: f64,
    joules: f64,
}

impl Sortable for Running {
    type Key = u64;

    fn key(&self) -> u64 {
        self.connection
    }
}

#[derive(Default)]
pub(crate) struct SharesWriter(Sorter<Running>);

impl SharesWriter {
    /// In the order of the times.
    pub fn add(&mut self, connection: u64, at_s: f64, joules: f64) -> io::Result<()> {
        self.0.push(Running { connection, at_s, joules })
    }

    pub fn finish(self, has_messages: bool) -> io::Result<Shares> {
        Ok(Shares { sorted: self.0.finish()?, next: 0, has_messages, running: Vec::new() })
    }
}

pub(crate) struct Shares {
    sorted: Sorted<Running>,
    next: u64,
    has_messages: bool,
    running: Vec<Running>,
}

impl Shares {
    /// The connections must come as they did when their events were added.
    pub fn of_next(&mut self, timeline: &Timeline) -> io::Result<Share> {
        self.running.clear();
        while let Some(running) = self.sorted.take_if(|connection| *connection == self.next)? {
            self.running.push(running);
        }
        self.next += 1;
        let joules_until = |time_s: f64| {
            let index = self.running.partition_point(|running| running.at_s < time_s);
            self.running.get(index).map_or(0.0, |running| running.joules)
        };
        Ok(Share::of(timeline, self.has_messages, joules_until))
    }
}
