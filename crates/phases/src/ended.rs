//! Flows that are over, and their description. That needs nothing of the flows still open, so it
//! can be left to another thread.

use std::collections::BTreeMap;

use wiretoll_capture::Other;

use crate::flow::Flow;
use crate::shared::Shared;
use crate::{Connection, Doubt, Options, RoundTrip, Security, Summary, Tally};

const MOST_ROUND_TRIPS: usize = 100_000;

/// A flow that gets no more packets.
pub struct Ended(Box<Flow>);

impl Ended {
    pub(crate) fn new(mut flow: Box<Flow>, shared: &mut Shared) -> Self {
        flow.flush(shared);
        Self(flow)
    }
}

/// Turns ended flows into connections, and counts what the summary must say of them.
#[derive(Default)]
pub struct Describer {
    options: Options,
    filtered: Option<Tally>,
    doubts: BTreeMap<Doubt, u64>,
    /// Only in a modem's trace.
    round_trips: Vec<RoundTrip>,
}

impl Describer {
    pub fn new(options: Options) -> Self {
        Self { options, ..Self::default() }
    }

    /// `None` for a connection that the filter on hosts leaves out.
    pub fn describe(&mut self, Ended(flow): Ended) -> Option<Connection> {
        let ends = flow.ends;
        let is_of_a_modem = flow.crossing.is_some();
        let connection = flow.describe(&self.options);
        // A look-up goes to another host, and an unknown protocol may not be answered at once.
        if is_of_a_modem
            && !connection.is_chatter()
            && connection.security != Security::Unknown
            && self.round_trips.len() < MOST_ROUND_TRIPS
            && let Some(time_s) = connection.rtt_s
        {
            self.round_trips.push(RoundTrip { at_s: connection.start_s, time_s });
        }
        if !self.options.filter.admits_host(ends, &connection) {
            let frames = connection.packets_up + connection.packets_down;
            self.filtered.get_or_insert_default().add(frames, connection.bytes());
            return None;
        }
        for doubt in &connection.doubts {
            *self.doubts.entry(*doubt).or_default() += 1;
        }
        Some(connection)
    }

    /// Adds what another has counted of later flows.
    pub fn absorb(&mut self, later: Self) {
        if let Some(Tally { frames, bytes }) = later.filtered {
            self.filtered.get_or_insert_default().add(frames, bytes);
        }
        for (doubt, count) in later.doubts {
            *self.doubts.entry(doubt).or_default() += count;
        }
        self.round_trips.extend(later.round_trips);
        self.round_trips.truncate(MOST_ROUND_TRIPS);
    }

    pub fn complete(self, summary: &mut Summary) {
        if let Some(Tally { frames, bytes }) = self.filtered {
            summary.other.entry(Other::Filtered).or_default().add(frames, bytes);
        }
        if let Some(radio) = &mut summary.radio {
            radio.round_trips.extend(self.round_trips);
        }
        for (doubt, count) in self.doubts {
            *summary.doubts.entry(doubt).or_default() += count;
        }
    }
}
