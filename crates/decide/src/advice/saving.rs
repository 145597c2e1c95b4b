//! What a change saves.

use serde::Serialize;
use wiretoll_energy::Priced;
use wiretoll_phases::Phase;

/// Negative where the change costs more.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Saving {
    pub bytes: f64,
    pub time_s: f64,
    pub energy_j: Option<f64>,
}

impl Saving {
    /// In whole bytes, and with energy only if every part has it.
    pub(super) fn total(parts: &[Self]) -> Self {
        let [first, rest @ ..] = parts else { return Self::default() };
        let mut total = *first;
        for part in rest {
            total.bytes += part.bytes;
            total.time_s += part.time_s;
            total.energy_j = total.energy_j.zip(part.energy_j).map(|(sum, part)| sum + part);
        }
        total.bytes = total.bytes.round();
        total
    }

    /// Bytes taken out of the data phase, with their share of its energy and of the time in which
    /// it is really sending.
    pub(super) fn of_data(connection: &Priced, bytes: f64) -> Self {
        let cost = connection.phases.data;
        let share = bytes / cost.bytes().max(1) as f64;
        let sending_s = connection.waits.map_or(0.0, |waits| waits.network_s.min(cost.duration_s));
        Self {
            bytes,
            time_s: share * sending_s,
            energy_j: connection.phase_j(Phase::Data).map(|joules| share * joules),
        }
    }
}
