//! What the user has said of the network and of the firmware's sleep.

use serde::{Deserialize, Serialize};

/// `None` is what nobody has said.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stated {
    pub sleep: Option<Sleep>,
    /// From the last packet to the release.
    pub inactivity_s: Option<f64>,
    /// The device may ask for its release at once.
    pub rai: Option<bool>,
    pub drx_cycle: Option<DrxCycle>,
    pub drx_on_s: Option<f64>,
    pub drx_inactivity_s: Option<f64>,
    /// T3324.
    pub active_time_s: Option<f64>,
    /// T3412.
    pub tau_s: Option<f64>,
    pub edrx_s: Option<f64>,
    pub coverage: Option<Coverage>,
    pub tx_power_dbm: Option<f64>,
    pub join: Option<Join>,
    pub dhcp: Option<bool>,
    /// Beacons between wake-ups.
    pub dtim: Option<u32>,
}

impl Stated {
    /// With what it leaves open taken from `other`.
    pub(crate) fn or(&self, other: &Self) -> Self {
        Self {
            sleep: self.sleep.or(other.sleep),
            inactivity_s: self.inactivity_s.or(other.inactivity_s),
            rai: self.rai.or(other.rai),
            drx_cycle: self.drx_cycle.or(other.drx_cycle),
            drx_on_s: self.drx_on_s.or(other.drx_on_s),
            drx_inactivity_s: self.drx_inactivity_s.or(other.drx_inactivity_s),
            active_time_s: self.active_time_s.or(other.active_time_s),
            tau_s: self.tau_s.or(other.tau_s),
            edrx_s: self.edrx_s.or(other.edrx_s),
            coverage: self.coverage.or(other.coverage),
            tx_power_dbm: self.tx_power_dbm.or(other.tx_power_dbm),
            join: self.join.or(other.join),
            dhcp: self.dhcp.or(other.dhcp),
            dtim: self.dtim.or(other.dtim),
        }
    }
}

/// The first three are a modem's, and the others a Wi-Fi station's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Sleep {
    Psm,
    Edrx,
    Off,
    Light,
    Modem,
    Deep,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum DrxCycle {
    /// The modem listens all the time.
    None,
    Seconds(f64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Coverage {
    Good,
    Fair,
    Edge,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Join {
    Scan,
    /// The channel and the access point are remembered.
    Stored,
}

impl Sleep {
    pub fn is_cellular(self) -> bool {
        matches!(self, Self::Psm | Self::Edrx | Self::Off)
    }
}
