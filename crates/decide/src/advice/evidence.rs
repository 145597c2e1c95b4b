//! What the rules go by.

use std::collections::{BTreeMap, BTreeSet};

use wiretoll_device::Profile;
use wiretoll_energy::{Energy, Priced, Source};
use wiretoll_phases::{OtherFrame, Summary};

use super::flights::{Flights, link_bytes};
use super::saving::Saving;
use crate::stats::median;

/// A capture's connections with their timelines, and their energy if a meter or a profile gave it.
pub struct Evidence<'a> {
    pub(super) connections: &'a [Priced],
    /// Each client's connections to each server, in the order of their starts.
    pub(super) peers: Vec<Vec<&'a Priced>>,
    /// The frames that came to nothing, or only made up for those.
    pub(super) wasted: Frames,
    pub(super) others: &'a [OtherFrame],
    pub(super) duration_s: f64,
    /// How often the device does what the capture shows.
    pub(super) every_s: Option<f64>,
    pub(super) energy: Option<&'a Energy>,
    pub(super) profile: Option<&'a Profile>,
    /// What a byte adds to a typical handshake's time. One that met a loss says nothing of the
    /// link.
    pub(super) byte_s: f64,
}

/// Connections are known by their places among the evidence's, and frames by theirs in a timeline.
#[derive(Default)]
pub struct Frames(BTreeMap<usize, BTreeSet<usize>>);

impl Frames {
    pub fn add(&mut self, connection: usize, frames: impl IntoIterator<Item = usize>) {
        self.0.entry(connection).or_default().extend(frames);
    }

    pub fn has(&self, connection: usize, frame: usize) -> bool {
        self.0.get(&connection).is_some_and(|frames| frames.contains(&frame))
    }

    pub fn of(&self, connection: usize) -> impl Iterator<Item = usize> {
        self.0.get(&connection).into_iter().flatten().copied()
    }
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
            peers: by_peer(connections.iter()),
            others: &summary.timeline,
            duration_s: summary.duration_s,
            every_s: None,
            wasted: Frames::default(),
            energy,
            profile,
            byte_s: median(handshakes.map(Flights::byte_s)).unwrap_or(0.0),
        }
    }

    /// A connection that failed, or that replaced a forgotten one, is no habit of the device's.
    pub(super) fn set_aside(&mut self, wasted: Frames) {
        let all = self.connections.iter().enumerate();
        let sound = all.filter(|(index, _)| !wasted.has(*index, 0));
        self.peers = by_peer(sound.map(|(_, connection)| connection));
        self.wasted = wasted;
    }

    pub(super) fn bytes(&self) -> u64 {
        let in_connections: u64 = self.connections.iter().map(|each| each.bytes()).sum();
        in_connections + self.others.iter().map(|frame| u64::from(frame.bytes)).sum::<u64>()
    }

    /// What an operator bills: the device's own packets, without the link's headers.
    pub(super) fn ip_bytes(&self) -> f64 {
        let own = || self.connections.iter().filter(|each| self.is_own(each));
        let in_connections: u64 = own().map(|each| each.bytes() - each.layers.link).sum();
        let header = median(own().map(|each| link_bytes(each))).unwrap_or(0.0);
        let others = self.others.iter().filter(|frame| !frame.stays_on_link);
        let outside: f64 = others.map(|frame| (f64::from(frame.bytes) - header).max(0.0)).sum();
        in_connections as f64 + outside
    }

    /// A model leaves another host's connection without a price.
    pub(super) fn is_own(&self, connection: &Priced) -> bool {
        connection.price.is_some() || self.model().is_none()
    }

    /// The device's connections with their places, in the order of their starts.
    pub(super) fn in_order(&self) -> Vec<(usize, &'a Priced)> {
        let all = self.connections.iter().enumerate();
        let mut own: Vec<_> = all.filter(|(_, connection)| self.is_own(connection)).collect();
        own.sort_by(|(_, a), (_, b)| a.start_s.total_cmp(&b.start_s));
        own
    }

    /// When the capture's last packet came.
    pub(super) fn end_s(&self) -> f64 {
        self.connections.iter().map(|each| each.end_s()).fold(self.duration_s, f64::max)
    }

    /// The time that the drain is counted over: one period, or else that of the activity.
    pub(super) fn period_s(&self) -> f64 {
        match self.every_s {
            Some(every_s) => every_s.max(self.duration_s),
            None => self.energy.map_or(0.0, |energy| energy.duration_s).max(self.duration_s),
        }
    }

    /// All energy above the floor, with the work that lies outside the traffic's time.
    pub(super) fn active_j(&self) -> Option<f64> {
        let energy = self.energy?;
        let counted_j = energy.spending.work_j(energy.start_s, energy.start_s + energy.duration_s);
        Some(energy.net_j + energy.no_traffic_j.unwrap_or(0.0) - counted_j)
    }

    /// Of the energy with its floor, or without energy of the bytes.
    pub(super) fn share_of_drain(&self, saving: Saving) -> Option<f64> {
        let share = match self.energy {
            Some(energy) => {
                let floor_j = energy.idle_w.unwrap_or(0.0) * self.period_s();
                saving.energy_j? / (self.active_j()? + floor_j)
            }
            None => saving.bytes / self.bytes() as f64,
        };
        if share.is_finite() { Some(share) } else { None }
    }

    /// The energy, if a meter gave it.
    pub(super) fn metered(&self) -> Option<&'a Energy> {
        self.energy.filter(|energy| energy.source == Source::Meter)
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

fn by_peer<'a>(connections: impl Iterator<Item = &'a Priced>) -> Vec<Vec<&'a Priced>> {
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
