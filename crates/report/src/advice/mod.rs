//! What to change, and what each change saves. `docs/advice.md` gives each rule and its estimate.

mod flights;
mod forecast;
mod habits;
mod handshakes;
mod outlook;
pub mod ranking;
mod recipe;
mod resumption;
mod view;

use std::collections::BTreeMap;

pub use outlook::Outlook;
use serde::Serialize;
use wiretoll_device::Profile;
use wiretoll_energy::{Energy, Priced};
use wiretoll_phases::{OtherFrame, Summary};
use wiretoll_units::{Basis, BasisMap};

/// Negative where the change costs more.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Saving {
    pub bytes: f64,
    pub time_s: f64,
    pub energy_j: Option<f64>,
}

impl std::iter::Sum for Saving {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        let add = |a: Self, b: Self| Self {
            bytes: a.bytes + b.bytes,
            time_s: a.time_s + b.time_s,
            energy_j: a.energy_j.zip(b.energy_j).map(|(a, b)| a + b),
        };
        parts.reduce(add).map(|sum| Self { bytes: sum.bytes.round(), ..sum }).unwrap_or_default()
    }
}

#[derive(Debug, Serialize)]
pub struct Finding {
    pub id: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<&'static str>,
    pub message: String,
    /// `firmware`, `server` or `both`.
    pub who: &'static str,
    pub tradeoff: &'static str,
    /// How many connections or bursts it is about.
    pub count: usize,
    pub saves: Saving,
    /// The study that checks the estimate in the lab.
    pub study: Option<String>,
    pub after: Option<Outlook>,
    pub basis: BasisMap,
}

impl Finding {
    fn new(
        id: &'static str,
        who: &'static str,
        message: String,
        tradeoff: &'static str,
        parts: Vec<Saving>,
    ) -> Self {
        let basis = [("saves".into(), Basis::Modelled), ("after".into(), Basis::Modelled)].into();
        Self {
            id,
            cause: None,
            message,
            who,
            tradeoff,
            count: parts.len(),
            saves: parts.into_iter().sum(),
            study: None,
            after: None,
            basis,
        }
    }

    pub fn file_stem(&self) -> String {
        [Some(self.id), self.cause].into_iter().flatten().collect::<Vec<_>>().join("-")
    }
}

/// A capture's connections with their timelines, and their energy if a meter or a profile gave it.
#[derive(Clone, Copy)]
pub struct Evidence<'a> {
    connections: &'a [Priced],
    others: &'a [OtherFrame],
    duration_s: f64,
    bytes: u64,
    energy: Option<&'a Energy>,
    profile: Option<&'a Profile>,
    /// What a byte adds to a typical handshake's time. One that met a loss says nothing of the link.
    byte_s: f64,
}

impl<'a> Evidence<'a> {
    pub fn new(
        connections: &'a [Priced],
        summary: &'a Summary,
        energy: Option<&'a Energy>,
        profile: Option<&'a Profile>,
    ) -> Self {
        let others = &summary.timeline;
        let bytes = connections
            .iter()
            .map(|connection| connection.bytes())
            .chain(others.iter().map(|frame| frame.bytes.into()))
            .sum();
        let byte_s = wiretoll_decide::stats::median(
            connections.iter().filter_map(flights::Flights::of).map(|flights| flights.byte_s()),
        )
        .unwrap_or(0.0);
        Self { connections, others, duration_s: summary.duration_s, bytes, energy, profile, byte_s }
    }

    /// The profile, unless a meter gave the energy.
    fn model(&self) -> Option<&'a Profile> {
        self.profile.filter(|_| {
            self.energy.is_some_and(|energy| energy.source == wiretoll_energy::Source::Model)
        })
    }

    /// Each client's connections to each server, in the order of their starts.
    fn by_peer(&self) -> Vec<Vec<&'a Priced>> {
        let mut peers: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for connection in self.connections {
            // Findings list peers in the order of their printed names.
            let port = connection.server.port.to_string();
            peers
                .entry((
                    connection.client.host().to_string(),
                    connection.server_name(),
                    port,
                    connection.transport,
                ))
                .or_default()
                .push(connection);
        }
        peers.values_mut().for_each(|all| all.sort_by(|a, b| a.start_s.total_cmp(&b.start_s)));
        peers.into_values().collect()
    }
}

#[derive(Serialize)]
pub struct Advice {
    pub schema: u32,
    /// The largest saving first.
    pub findings: Vec<Finding>,
    pub post_quantum: Vec<forecast::Forecast>,
    pub before: Option<Outlook>,
    pub warnings: Vec<String>,
}

impl Advice {
    /// `every_s` is how often the device does what the capture shows.
    pub fn on(evidence: Evidence, every_s: Option<f64>, mut warnings: Vec<String>) -> Self {
        let mut findings: Vec<_> = handshakes::findings(evidence)
            .into_iter()
            .chain(habits::findings(evidence))
            .filter(|finding| finding.count > 0)
            .collect();
        let size = |finding: &Finding| finding.saves.energy_j.unwrap_or(finding.saves.bytes);
        findings.sort_by(|a, b| size(b).total_cmp(&size(a)));
        let schedule =
            every_s.map(|every_s| outlook::Schedule::of_capture(evidence, every_s, &mut warnings));
        findings.iter_mut().for_each(|finding| {
            finding.after = schedule.as_ref().map(|schedule| schedule.after(finding.saves))
        });
        Self {
            schema: 1,
            findings,
            post_quantum: forecast::post_quantum(evidence),
            before: schedule.map(|schedule| schedule.after(Saving::default())),
            warnings,
        }
    }
}

/// Up to three of the servers, for a sentence.
fn servers<'a>(connections: impl Iterator<Item = &'a Priced>) -> String {
    let names = wiretoll_decide::distinct(connections.map(|connection| connection.server_name()));
    match names.len() {
        0..=3 => names.join(", "),
        all => format!("{} and {} more", names[..2].join(", "), all - 2),
    }
}
