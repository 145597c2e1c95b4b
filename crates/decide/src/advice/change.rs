//! Prices a change to a handshake's messages.

use wiretoll_phases::{PerSide, Phase, Work};
use wiretoll_units::show::counted;

use super::evidence::Evidence;
use super::flights::{Flights, header_bytes, link_bytes};
use super::saving::Saving;
use super::wording::servers;

#[derive(Default)]
pub struct Change {
    /// Payload bytes that each side no longer sends.
    pub removed: PerSide<f64>,
    /// Bytes outside the flights, such as whole frames.
    pub other_bytes: f64,
    pub round_trips: f64,
    /// The client's public-key work afterwards, if it changes.
    pub work: Option<Vec<Work>>,
}

/// The handshakes that a change applies to, and what it saves on each.
#[derive(Default)]
pub struct Affected<'a> {
    pub handshakes: Vec<Flights<'a>>,
    pub savings: Vec<Saving>,
}

impl<'a> Affected<'a> {
    /// `None` if `change` applies to no handshake.
    pub fn by(change: fn(Flights) -> Option<Change>, evidence: &Evidence<'a>) -> Option<Self> {
        let mut affected = Self::default();
        for flights in evidence.connections.iter().filter_map(Flights::of) {
            if let Some(change) = change(flights) {
                affected.add(flights, &change, evidence);
            }
        }
        if affected.handshakes.is_empty() { None } else { Some(affected) }
    }

    pub fn add(&mut self, flights: Flights<'a>, change: &Change, evidence: &Evidence) {
        self.handshakes.push(flights);
        self.savings.push(change.saving(flights, evidence));
    }

    pub fn times_s(&self) -> impl Iterator<Item = f64> {
        self.handshakes.iter().map(|each| each.connection.phases.handshake.start_s)
    }

    /// Such as `2 handshakes with example.org`.
    pub fn phrase(&self) -> String {
        let count = counted(self.handshakes.len() as u64, "handshake");
        format!("{count} with {}", servers(self.handshakes.iter().map(|each| each.connection)))
    }
}

impl Change {
    /// The server sends this much less, and nothing else changes.
    pub fn from_server(bytes: f64) -> Self {
        Self { removed: PerSide { client: 0.0, server: bytes }, ..Self::default() }
    }

    fn saving(&self, flights: Flights, evidence: &Evidence) -> Saving {
        let wire = PerSide::from_fn(|side| flights.wire_bytes(side, self.removed[side]));
        let bytes = wire.client + wire.server + self.other_bytes;
        let time_s = self.time_s(flights, evidence, bytes);
        // A modem's airtime is priced with the bytes, and so not with the time as well.
        let timed_bytes = if evidence.modem().is_some() { 0.0 } else { bytes };
        let priced_s = self.time_s(flights, evidence, timed_bytes);
        let energy_j = self.energy_j(flights, evidence, wire, priced_s);
        let range = flights.connection.phase_range(Phase::Handshake);
        let in_segments = bytes - self.removed.client - self.removed.server - self.other_bytes;
        let frames = in_segments / header_bytes(flights.connection).max(1.0);
        let link_bytes = frames * link_bytes(flights.connection);
        Saving { link_bytes, ..Saving::new(bytes, time_s, energy_j, range) }
    }

    fn time_s(&self, flights: Flights, evidence: &Evidence, bytes: f64) -> f64 {
        let round_trips_s = self.round_trips * flights.rtt_s();
        let sending_s = bytes * flights.byte_s().min(evidence.byte_s);
        // Only work that goes altogether is known to save its time.
        let has_no_work = self.work.as_ref().is_some_and(Vec::is_empty);
        let waits = flights.handshake.waits.unwrap_or_default();
        let computing_s = if has_no_work { waits.client_s + waits.server_s } else { 0.0 };
        (round_trips_s + sending_s + computing_s)
            .min(flights.connection.phases.handshake.duration_s)
    }

    /// A model's joules for airtime and computing follow the bytes and the work. The rest follow
    /// the time.
    fn energy_j(
        &self,
        flights: Flights,
        evidence: &Evidence,
        wire: PerSide<f64>,
        time_s: f64,
    ) -> Option<f64> {
        let cost = flights.connection.phases.handshake;
        let mut following_time_j = flights.connection.phase_j(Phase::Handshake)?;
        let mut saved_use_j = 0.0;
        if let Some(profile) = evidence.model() {
            let use_j = |up: f64, down: f64, work: &[Work]| {
                wiretoll_energy::price_use(profile, flights.connection, up, down, work)
                    + wiretoll_energy::price_airtime(profile, up, down)
            };
            let old_work = &flights.handshake.work.client;
            let new_work = self.work.as_ref().unwrap_or(old_work);
            let up = wire.client + self.other_bytes / 2.0;
            let down = wire.server + self.other_bytes / 2.0;
            saved_use_j = use_j(up, down, old_work) - use_j(0.0, 0.0, new_work);
            let all_use_j = use_j(cost.bytes_up as f64, cost.bytes_down as f64, old_work);
            following_time_j = (following_time_j - all_use_j).max(0.0);
        }
        let time_share = if cost.duration_s > 0.0 { time_s / cost.duration_s } else { 0.0 };
        Some(saved_use_j + following_time_j * time_share)
    }
}
