//! The sums over some connections.

use wiretoll_energy::{Priced, Range};
use wiretoll_phases::{Cost, Layers, PerPhase, Phase, Security};
use wiretoll_units::Basis;

#[derive(Default)]
pub struct Totals {
    pub connections: u64,
    pub phases: PerPhase<Cost>,
    pub phases_j: PerPhase<Option<f64>>,
    /// For modelled energies.
    pub phase_ranges: PerPhase<Option<Range>>,
    pub layers: Layers,
    /// The payload of connections whose protocol is unknown.
    pub unknown_bytes: u64,
    /// All bytes of those connections, unless they only opened and closed.
    pub unknown_traffic_bytes: u64,
    /// Connections that are known to be in the clear.
    pub clear_connections: u64,
    /// The application's own bytes in secured connections.
    pub secured_payload_bytes: u64,
    /// All bytes of secured connections.
    pub secured_bytes: u64,
    /// What their payload would have taken in the clear.
    pub cleartext_bytes: u64,
    pub phases_basis: Option<Basis>,
    pub layers_basis: Option<Basis>,
    pub energy_basis: Option<Basis>,
}

impl Totals {
    pub(super) fn add(&mut self, connection: &Priced) {
        self.connections += 1;
        self.add_phases(connection);
        self.add_layers(connection);
        if connection.security != Security::None
            && let Some(cleartext_bytes) = connection.cleartext_bytes
        {
            self.secured_bytes += connection.bytes();
            self.cleartext_bytes += cleartext_bytes;
            self.secured_payload_bytes += connection.layers.application;
        }
        self.clear_connections += u64::from(connection.security == Security::None);
        let talked = connection.phases.data.bytes() + connection.phases.idle.bytes() > 0;
        if connection.security == Security::Unknown && talked {
            self.unknown_traffic_bytes += connection.bytes();
        }
    }

    fn add_phases(&mut self, connection: &Priced) {
        for phase in Phase::ALL {
            let cost = &connection.phases[phase];
            let sum = &mut self.phases[phase];
            sum.bytes_up += cost.bytes_up;
            sum.bytes_down += cost.bytes_down;
            sum.duration_s += cost.duration_s;
            if let Some(joules) = connection.phase_j(phase) {
                *self.phases_j[phase].get_or_insert(0.0) += joules;
            }
            if let Some(range) = connection.phase_range(phase) {
                self.phase_ranges[phase] =
                    Some(self.phase_ranges[phase].unwrap_or_default() + range);
            }
        }
        self.phases_basis = self.phases_basis.or(connection.basis.get("phases").copied());
        self.energy_basis = self.energy_basis.or(connection.energy_basis());
    }

    fn add_layers(&mut self, connection: &Priced) {
        let layers = &connection.layers;
        self.layers.link += layers.link;
        self.layers.ip += layers.ip;
        self.layers.transport += layers.transport;
        self.layers.retransmitted += layers.retransmitted;
        let Some(security) = layers.security else {
            self.unknown_bytes += layers.application;
            return;
        };
        *self.layers.security.get_or_insert(0) += security;
        self.layers.application += layers.application;
        self.layers_basis = self.layers_basis.or(connection.basis.get("layers.security").copied());
    }

    pub fn bytes(&self) -> u64 {
        Phase::ALL.iter().map(|phase| self.phases[*phase].bytes()).sum()
    }

    pub fn energy_j(&self) -> Option<f64> {
        Phase::ALL.iter().map(|phase| self.phases_j[*phase]).sum()
    }

    pub fn energy_range(&self) -> Option<Range> {
        Phase::ALL.iter().try_fold(Range::default(), |sum, it| Some(sum + self.phase_ranges[*it]?))
    }

    /// What security added to the secured connections.
    pub fn added_bytes(&self) -> u64 {
        self.secured_bytes - self.cleartext_bytes
    }

    /// Whether the connections are known to have no security at all.
    pub fn is_all_clear(&self) -> bool {
        self.clear_connections > 0
            && self.secured_bytes + self.unknown_bytes + self.unknown_traffic_bytes == 0
    }

    /// Whether so much is in unknown protocols that the cost of security is in doubt.
    pub fn has_notable_unknown(&self) -> bool {
        const NOTABLE_ONE_IN: u64 = 1000;
        if self.secured_bytes == 0 {
            return self.unknown_bytes > 0;
        }
        self.unknown_bytes > self.bytes() / NOTABLE_ONE_IN
    }
}
