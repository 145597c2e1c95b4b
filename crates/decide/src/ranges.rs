//! The ranges of the metrics that are modelled joules, or follow from them.

use wiretoll_energy::{Range, Spread};
use wiretoll_phases::Phase;
use wiretoll_study::{ConnectionRecord, Trial};

use crate::metric::{Measure, Metric};

impl Metric {
    /// `None` for one that is measured, or that an older folder stored without its range.
    pub fn range(self, trial: &Trial) -> Option<Range> {
        let energy = trial.energy.as_ref();
        let interval = trial.per_interval;
        let (low, high) = match self {
            Self::ENERGY => (trial.energy_j_low, trial.energy_j_high),
            Self::Of(phase, Measure::Energy) => {
                let sum = of_phase(trial, phase)?;
                (Some(sum.low), Some(sum.high))
            }
            Self::StartupEnergy => (energy?.startup_j_low, energy?.startup_j_high),
            Self::TailEnergy => (energy?.tail_j_low, energy?.tail_j_high),
            Self::Battery => (energy?.battery_percent_low, energy?.battery_percent_high),
            Self::PhoneEnergy => {
                trial.phone.as_ref().map(|it| (it.energy_j_low, it.energy_j_high))?
            }
            Self::IntervalEnergy => (interval?.energy_j_low, interval?.energy_j_high),
            Self::IntervalCharge => (interval?.charge_c_low, interval?.charge_c_high),
            Self::BatteryDays => (interval?.battery_days_low, interval?.battery_days_high),
            _ => return None,
        };
        Range::of(low, self.of(trial), high)
    }

    /// Only a trial's and an interval's energy are stored at the ends of each unknown.
    pub fn spread(self, trial: &Trial) -> Option<Spread<f64>> {
        let energy = trial.energy.as_ref()?;
        match self {
            Self::ENERGY => energy.spread(self.of(trial)?, |it| &it.net_j_at_ends),
            Self::IntervalEnergy => energy.spread(self.of(trial)?, |it| &it.per_interval_j_at_ends),
            _ => None,
        }
    }
}

/// All of a name's look-up is a part of connecting.
fn of_phase(trial: &Trial, phase: Phase) -> Option<Range> {
    let range = |connection: &ConnectionRecord, phase: Phase| {
        let cost = &connection.phases[phase];
        Range::of(cost.energy_j_low, cost.energy_j, cost.energy_j_high)
    };
    let mut sum = Range::default();
    for connection in &trial.connections {
        for own in Phase::ALL {
            let counts_as = if trial.is_look_up(connection) { Phase::Connect } else { own };
            if counts_as == phase {
                sum = sum + range(connection, own)?;
            }
        }
    }
    Some(sum)
}
