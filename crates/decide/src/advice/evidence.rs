//! What the rules go by.

use std::collections::BTreeMap;

use wiretoll_device::Profile;
use wiretoll_energy::{Energy, Priced, Source};
use wiretoll_phases::{OtherFrame, Summary};

use super::flights::Flights;
use crate::stats::median;

/// A capture's connections with their timelines, and their energy if a meter or a profile gave it.
pub struct Evidence<'a> {
    pub(super) connections: &'a [Priced],
    /// Each client's connections to each server, in the order of their starts.
    pub(super) peers: Vec<Vec<&'a Priced>>,
    pub(super) others: &'a [OtherFrame],
    pub(super) duration_s: f64,
    pub(super) energy: Option<&'a Energy>,
    pub(super) profile: Option<&'a Profile>,
    /// What a byte adds to a typical handshake's time. One that met a loss says nothing of the
    /// link.
    pub(super) byte_s: f64,
}

impl<'a> Evidence<'a> {
    pub fn new(
        connections: &'a [Priced],
        summary: &'a Summary,
        energy: Option<&'a Energy>,
        profile: Option<&'a Profile>,
    ) -> Self {
        let handshakes = connections.iter().filter_map(Flights::of);
        Self {
            connections,
            peers: by_peer(connections),
            others: &summary.timeline,
            duration_s: summary.duration_s,
            energy,
            profile,
            byte_s: median(handshakes.map(Flights::byte_s)).unwrap_or(0.0),
        }
    }

    pub(super) fn bytes(&self) -> u64 {
        let in_connections: u64 = self.connections.iter().map(|each| each.bytes()).sum();
        in_connections + self.others.iter().map(|frame| u64::from(frame.bytes)).sum::<u64>()
    }

    /// The profile, unless a meter gave the energy.
    pub(super) fn model(&self) -> Option<&'a Profile> {
        if self.energy?.source == Source::Model { self.profile } else { None }
    }

    /// That profile, if each byte keeps its radio active for the byte's airtime.
    pub(super) fn modem(&self) -> Option<&'a Profile> {
        self.model().filter(|profile| profile.behaviour().rates_bps.client.is_some())
    }
}

fn by_peer(connections: &[Priced]) -> Vec<Vec<&Priced>> {
    let mut peers: BTreeMap<_, Vec<&Priced>> = BTreeMap::new();
    for connection in connections {
        // Findings list peers in the order of their printed names.
        let client = connection.client.host().to_string();
        let port = connection.server.port.to_string();
        let peer = (client, connection.server_name(), port, connection.transport);
        peers.entry(peer).or_default().push(connection);
    }
    for connections in peers.values_mut() {
        connections.sort_by(|a, b| a.start_s.total_cmp(&b.start_s));
    }
    peers.into_values().collect()
}
