//! What a change saves.

use serde::Serialize;
use wiretoll_energy::{Priced, Range};
use wiretoll_phases::Phase;

use super::evidence::Evidence;

/// Negative where the change costs more.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Saving {
    pub bytes: f64,
    pub time_s: f64,
    pub energy_j: Option<f64>,
    /// The range of an energy that a profile gave.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub energy_j_low: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub energy_j_high: Option<f64>,
    /// The part of the bytes that is the link's headers, which nobody bills.
    #[serde(skip)]
    pub(super) link_bytes: f64,
    /// The part of the energy that comes off the sleep floor.
    #[serde(skip)]
    pub(super) floor_j: f64,
}

impl Saving {
    /// Its energy is as uncertain as `whole`, of which it is a part.
    pub(super) fn new(
        bytes: f64,
        time_s: f64,
        energy_j: Option<f64>,
        whole: Option<Range>,
    ) -> Self {
        let saving = Self { bytes, time_s, energy_j, ..Self::default() };
        match energy_j.zip(whole) {
            Some((energy_j, whole)) => saving.with_energy(whole.of_part(energy_j, 1)),
            None => saving,
        }
    }

    pub(super) fn with_energy(self, range: Range) -> Self {
        let Range { low, estimate, high } = range;
        Self {
            energy_j: Some(estimate),
            energy_j_low: Some(low),
            energy_j_high: Some(high),
            ..self
        }
    }

    pub fn energy_range(&self) -> Option<Range> {
        Range::of(self.energy_j_low, self.energy_j, self.energy_j_high)
    }

    /// In whole bytes, and with energy only if every part has it.
    pub(super) fn total(parts: &[Self]) -> Self {
        let [first, rest @ ..] = parts else { return Self::default() };
        let add = |sum: Option<f64>, part: Option<f64>| Some(sum? + part?);
        let mut total = *first;
        for part in rest {
            total.bytes += part.bytes;
            total.link_bytes += part.link_bytes;
            total.floor_j += part.floor_j;
            total.time_s += part.time_s;
            total.energy_j = add(total.energy_j, part.energy_j);
            total.energy_j_low = add(total.energy_j_low, part.energy_j_low);
            total.energy_j_high = add(total.energy_j_high, part.energy_j_high);
        }
        total.bytes = total.bytes.round();
        total
    }

    /// Bytes taken out of the data phase, with their share of its energy and of the time in which
    /// it is really sending. A modem's energy is that of their airtime instead.
    pub(super) fn of_data(evidence: &Evidence, connection: &Priced, bytes: f64) -> Self {
        let cost = connection.phases.data;
        let share = bytes / cost.bytes().max(1) as f64;
        let sending_s = connection.waits.map_or(0.0, |waits| waits.network_s.min(cost.duration_s));
        let whole_j = match evidence.modem() {
            Some(profile) => {
                let byte_j = profile.behaviour().marginal_byte_j();
                Some(cost.bytes_up as f64 * byte_j.client + cost.bytes_down as f64 * byte_j.server)
            }
            None => connection.phase_j(Phase::Data),
        };
        let energy_j = whole_j.map(|joules| share * joules);
        Self::new(bytes, share * sending_s, energy_j, connection.phase_range(Phase::Data))
    }
}
