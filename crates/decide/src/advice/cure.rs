//! Prices a change that takes whole frames, or waiting, out of a capture.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use wiretoll_device::Profile;
use wiretoll_energy::{Energy, Priced, Spread, Timeline, price_use, radio_j};
use wiretoll_phases::{Mark, PerSide, Side};

use super::evidence::{Evidence, Frames};
use super::saving::Saving;

/// Connections are known by their places among the evidence's.
#[derive(Default)]
pub struct Cure {
    frames: Frames,
    /// The connections whose public-key work goes too.
    handshakes: BTreeSet<usize>,
    /// Waits within a connection, by which all of its later frames come sooner.
    waits: BTreeMap<usize, Vec<Range<f64>>>,
    /// How much sooner the device's work is done.
    pub time_s: f64,
}

impl Cure {
    pub fn remove(&mut self, connection: usize, frames: impl IntoIterator<Item = usize>) {
        self.frames.add(connection, frames);
    }

    pub fn remove_handshake(&mut self, connection: usize) {
        self.handshakes.insert(connection);
    }

    /// A connection's waits are given in the order of their times.
    pub fn skip(&mut self, connection: usize, wait: Range<f64>) {
        self.time_s += wait.end - wait.start;
        self.waits.entry(connection).or_default().push(wait);
    }

    pub fn saving(&self, evidence: &Evidence) -> Saving {
        let mut saving = Saving { time_s: self.time_s, ..Saving::default() };
        for mark in self.all_removed(evidence) {
            saving.bytes += f64::from(mark.bytes);
            saving.link_bytes += f64::from(mark.link_bytes);
        }
        if let Some(energy) = evidence.metered() {
            saving.energy_j = Some(self.metered_j(evidence, energy));
        } else if let Some(profile) = evidence.model() {
            saving = saving.with_energy(self.modelled(evidence, profile).range());
        }
        saving
    }

    fn removed<'a>(&self, index: usize, connection: &'a Priced) -> impl Iterator<Item = &'a Mark> {
        self.frames.of(index).map(|frame| &connection.timeline[frame])
    }

    fn all_removed<'a>(&self, evidence: &Evidence<'a>) -> impl Iterator<Item = &'a Mark> {
        let connections = evidence.connections.iter().enumerate();
        connections.flat_map(|(index, connection)| self.removed(index, connection))
    }

    /// The radio's states with the frames and without, and what sending and computing add.
    fn modelled(&self, evidence: &Evidence, profile: &Profile) -> Spread<f64> {
        let connections = evidence.connections.iter().enumerate();
        let own: Vec<_> = connections.filter(|(_, each)| evidence.is_own(each)).collect();
        let mut captured = Vec::new();
        let mut cured = Vec::new();
        for &(index, connection) in &own {
            captured.push(Timeline::as_captured(connection));
            cured.push(Timeline::as_captured(connection).with_marks(self.left(index, connection)));
        }
        Spread::of(profile, |profile| {
            let use_j: f64 = own.iter().map(|(index, it)| self.use_j(profile, *index, it)).sum();
            radio_j(profile, &captured, evidence.others) - radio_j(profile, &cured, evidence.others)
                + use_j
        })
    }

    fn left(&self, index: usize, connection: &Priced) -> Vec<Mark> {
        let mut waits = self.waits.get(&index).into_iter().flatten().peekable();
        let mut sooner_s = 0.0;
        let mut left = Vec::new();
        for (frame, mark) in connection.timeline.iter().enumerate() {
            while let Some(wait) = waits.next_if(|wait| wait.end <= mark.at_s) {
                sooner_s += wait.end - wait.start;
            }
            if !self.frames.has(index, frame) {
                left.push(Mark { at_s: mark.at_s - sooner_s, ..*mark });
            }
        }
        left
    }

    fn use_j(&self, profile: &Profile, index: usize, connection: &Priced) -> f64 {
        if self.frames.of(index).next().is_none() {
            return 0.0;
        }
        let framing = profile.behaviour().framing;
        let mut bytes = PerSide::<f64>::default();
        for mark in self.removed(index, connection) {
            bytes[mark.from] += framing.on_air(1, mark.bytes.into(), mark.link_bytes.into()) as f64;
        }
        let work = match &connection.handshake {
            Some(handshake) if self.handshakes.contains(&index) => {
                &handshake.work[Side::Client][..]
            }
            _ => &[],
        };
        price_use(&profile.without_phase_powers(), connection, bytes.client, bytes.server, work)
    }

    /// A burst that goes altogether saves its wake-up and its tail too. Of any other, the share of
    /// its frames and of its time is saved.
    fn metered_j(&self, evidence: &Evidence, energy: &Energy) -> f64 {
        let bursts = &energy.spending.bursts;
        let burst_at = |time_s: f64| {
            let index = bursts.partition_point(|burst| burst.to_s < time_s);
            bursts.get(index).filter(|burst| burst.from_s <= time_s).map(|_| index)
        };
        let mut frames = vec![0_u32; bursts.len()];
        let mut removed = frames.clone();
        let marks = evidence.connections.iter().flat_map(|connection| &connection.timeline);
        for index in marks.filter_map(|mark| burst_at(mark.at_s)) {
            frames[index] += 1;
        }
        for index in self.all_removed(evidence).filter_map(|mark| burst_at(mark.at_s)) {
            removed[index] += 1;
        }
        let mut skipped_s = vec![0.0; bursts.len()];
        for wait in self.waits.values().flatten() {
            if let Some(index) = burst_at(wait.start) {
                skipped_s[index] += wait.end - wait.start;
            }
        }
        let mut joules = 0.0;
        for (index, burst) in bursts.iter().enumerate() {
            if skipped_s[index] > 0.0 {
                joules += burst.joules * (skipped_s[index] / (burst.to_s - burst.from_s)).min(1.0);
            } else if removed[index] < frames[index] {
                joules += burst.joules * f64::from(removed[index]) / f64::from(frames[index]);
            } else if removed[index] > 0 {
                joules += burst.joules + burst.around_j;
            }
        }
        joules
    }
}
