//! What connections cost on one device, or by one meter. Another device makes another price.

use std::ops::Deref;

use wiretoll_phases::{Connection, PerPhase, Phase};
use wiretoll_units::Basis;

use crate::account::Share;
use crate::range::Range;
use crate::timeline::Timeline;
use crate::totals::Energy;

#[derive(Clone, Debug)]
pub struct Price {
    pub energy: Energy,
    /// In the connections' order. `None` for one that a meter's trace does not cover.
    pub connections: Vec<Option<ConnectionPrice>>,
}

impl Price {
    /// Sets each of the connections that were priced beside its price, and leaves the totals.
    pub fn beside(self, connections: Vec<Connection>) -> (Vec<Priced>, Energy) {
        let pairs = connections.into_iter().zip(self.connections);
        (pairs.map(|(connection, price)| Priced { connection, price }).collect(), self.energy)
    }
}

#[derive(Clone, Debug)]
pub struct ConnectionPrice {
    pub phases: PerPhase<PhasePrice>,
    /// With a meter: for each handshake message, the energy since the one before.
    pub messages_j: Vec<f64>,
    /// `None` if it was measured.
    pub basis: Option<Basis>,
}

impl ConnectionPrice {
    pub(crate) fn new(
        share: Share,
        timeline: &Timeline,
        battery_j: Option<f64>,
        basis: Option<Basis>,
    ) -> Self {
        let phases = PerPhase::from_fn(|phase| {
            let energy_j = share.phases_j[phase];
            let duration_s = timeline.phases_s[phase];
            PhasePrice {
                energy_j,
                mean_power_w: if duration_s > 0.0 { Some(energy_j / duration_s) } else { None },
                battery_percent: battery_percent(energy_j, battery_j),
                energy_j_range: None,
                battery_percent_range: None,
                modelled_duration_s: None,
            }
        });
        Self { phases, messages_j: share.messages_j, basis }
    }

    pub fn energy_j(&self) -> f64 {
        Phase::ALL.iter().map(|phase| self.phases[*phase].energy_j).sum()
    }
}

#[derive(Clone, Copy, Debug)]
pub struct PhasePrice {
    /// Above the idle draw.
    pub energy_j: f64,
    /// `None` for a phase that takes no time.
    pub mean_power_w: Option<f64>,
    pub battery_percent: Option<f64>,
    /// From low to high, if they are modelled.
    pub energy_j_range: Option<(f64, f64)>,
    pub battery_percent_range: Option<(f64, f64)>,
    /// For a lab trial: the time that the phase would take on the profile's device.
    pub modelled_duration_s: Option<f64>,
}

impl PhasePrice {
    pub fn range(&self) -> Option<Range> {
        let (low, high) = self.energy_j_range?;
        Some(Range { low, estimate: self.energy_j, high })
    }
}

pub(crate) fn battery_percent(energy_j: f64, battery_j: Option<f64>) -> Option<f64> {
    Some(100.0 * energy_j / battery_j?)
}

/// A connection beside its price, if it has one. It reads as the connection.
#[derive(Clone, Debug)]
pub struct Priced {
    pub connection: Connection,
    pub price: Option<ConnectionPrice>,
}

impl Priced {
    pub fn unpriced(connection: Connection) -> Self {
        Self { connection, price: None }
    }

    pub fn energy_j(&self) -> Option<f64> {
        self.price.as_ref().map(ConnectionPrice::energy_j)
    }

    pub fn phase_j(&self, phase: Phase) -> Option<f64> {
        Some(self.price.as_ref()?.phases[phase].energy_j)
    }

    /// `None` unless the energy is modelled.
    pub fn phase_range(&self, phase: Phase) -> Option<Range> {
        self.price.as_ref()?.phases[phase].range()
    }

    pub fn energy_range(&self) -> Option<Range> {
        let add = |sum: Range, phase| Some(sum + self.phase_range(phase)?);
        Phase::ALL.into_iter().try_fold(Range::default(), add)
    }

    /// `None` if the energy is measured or unknown.
    pub fn energy_basis(&self) -> Option<Basis> {
        self.price.as_ref()?.basis
    }
}

impl Deref for Priced {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        &self.connection
    }
}
