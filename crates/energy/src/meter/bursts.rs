//! The times of packets that follow each other closely, and of the computing in handshakes.

use std::ops::Range;

use wiretoll_phases::{BURST_GAP_S, Connection};

const FEWEST_BEFORE_MERGING: usize = 4096;

/// They may come in any order.
#[derive(Default)]
pub(super) struct Bursts {
    list: Vec<Range<f64>>,
    /// How many the last merging left.
    merged: usize,
}

impl Bursts {
    pub fn add_handshake(&mut self, connection: &Connection) {
        if connection.handshake.as_ref().is_some_and(|handshake| handshake.complete) {
            let cost = connection.phases.handshake;
            self.add(cost.start_s..cost.start_s + cost.duration_s);
        }
    }

    pub fn add(&mut self, time: Range<f64>) {
        self.list.push(time);
        if self.list.len() >= FEWEST_BEFORE_MERGING.max(2 * self.merged) {
            self.merge();
        }
    }

    pub fn finish(mut self) -> Vec<Range<f64>> {
        self.merge();
        self.list
    }

    fn merge(&mut self) {
        self.list.sort_by(|a, b| a.start.total_cmp(&b.start));
        self.list.dedup_by(|next, kept| {
            let joins = next.start - kept.end <= BURST_GAP_S;
            if joins {
                kept.end = kept.end.max(next.end);
            }
            joins
        });
        self.merged = self.list.len();
    }
}
