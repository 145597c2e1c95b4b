//! What cellular networks do, from 312 modem traces on three German networks in 2025.
//! `docs/radios.md` credits them, and says which of these figures are assumed instead.

use serde::{Deserialize, Serialize};
use wiretoll_phases::PerSide;

use super::stated::{Coverage, DrxCycle};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Technology {
    LteM,
    NbIot,
}

/// The usual value, and a low and a high one that are not rare.
#[derive(Clone, Copy)]
pub(crate) struct Spread<T> {
    pub usual: T,
    pub ends: [T; 2],
}

const fn spread<T: Copy>(low: T, usual: T, high: T) -> Spread<T> {
    Spread { usual, ends: [low, high] }
}

pub(crate) struct Field {
    rates_bps: PerSide<f64>,
    round_trip_s: f64,
    pub inactivity_s: Spread<f64>,
    pub drx_cycle: Spread<DrxCycle>,
    pub drx_on_s: Spread<f64>,
    pub drx_inactivity_s: Spread<f64>,
    pub paging_cycle_s: f64,
}

const LTE_M: Field = Field {
    rates_bps: PerSide { client: 294e3, server: 100e3 },
    round_trip_s: 0.095,
    inactivity_s: spread(5.0, 11.2, 20.0),
    drx_cycle: spread(DrxCycle::Seconds(0.32), DrxCycle::Seconds(0.32), DrxCycle::None),
    drx_on_s: spread(0.006, 0.04, 0.1),
    drx_inactivity_s: spread(0.08, 0.1, 0.3),
    paging_cycle_s: 1.28,
};

const NB_IOT: Field = Field {
    rates_bps: PerSide { client: 27e3, server: 17e3 },
    round_trip_s: 0.24,
    inactivity_s: spread(5.0, 10.1, 20.0),
    drx_cycle: spread(DrxCycle::Seconds(2.048), DrxCycle::None, DrxCycle::None),
    drx_on_s: spread(0.048, 0.048, 0.2),
    drx_inactivity_s: spread(0.048, 0.048, 0.096),
    paging_cycle_s: 2.56,
};

/// The firmware asks for these three, and none of the traces has them.
pub(crate) const ACTIVE_TIME_S: Spread<f64> = spread(0.0, 0.0, 20.0);
pub(crate) const TAU_S: Spread<f64> = spread(3240.0, 86_400.0, 86_400.0);
pub(crate) const EDRX_S: Spread<f64> = spread(20.48, 81.92, 655.36);
pub(crate) const DTIM: Spread<u32> = spread(1, 3, 3);

impl Technology {
    /// By a radio's `kind`.
    pub fn named(kind: &str) -> Option<Self> {
        [Self::LteM, Self::NbIot].into_iter().find(|technology| technology.name() == kind)
    }

    pub const fn name(self) -> &'static str {
        match self {
            Self::LteM => "lte-m",
            Self::NbIot => "nb-iot",
        }
    }

    pub(crate) const fn field(self) -> &'static Field {
        match self {
            Self::LteM => &LTE_M,
            Self::NbIot => &NB_IOT,
        }
    }

    /// By the sender.
    pub const fn rates_bps(self, coverage: Coverage) -> PerSide<f64> {
        let PerSide { client, server } = self.field().rates_bps;
        let repetitions = coverage.repetitions();
        PerSide { client: client / repetitions.client, server: server / repetitions.server }
    }

    /// Without the frames' airtime.
    pub const fn round_trip_s(self) -> f64 {
        self.field().round_trip_s
    }
}

impl Coverage {
    /// How often each side sends each block.
    pub const fn repetitions(self) -> PerSide<f64> {
        match self {
            Self::Good => PerSide { client: 1.0, server: 1.0 },
            Self::Fair => PerSide { client: 2.0, server: 8.0 },
            Self::Edge => PerSide { client: 32.0, server: 32.0 },
        }
    }

    pub(crate) fn tx_power_dbm(self) -> Spread<f64> {
        match self {
            Self::Good => spread(-13.0, 6.0, 22.0),
            Self::Fair => spread(18.0, 20.0, 23.0),
            Self::Edge => spread(23.0, 23.0, 23.0),
        }
    }
}
