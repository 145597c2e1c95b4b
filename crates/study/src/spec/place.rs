//! Where a trial runs, and on what kind of machine.

use std::net::IpAddr;

use serde::{Deserialize, Serialize};

use super::words::{Accel, words};

words!(LabKind {
    Auto = "auto",
    Sim = "sim",
    Kernel = "kernel",
    Embedded = "embedded",
    Guest = "guest",
    Host = "host",
    Ssh = "ssh",
    Adb = "adb",
    Imported = "imported",
});

impl LabKind {
    /// Whether its traffic crosses a real network, and no emulated link.
    pub fn is_real(self) -> bool {
        matches!(self, Self::Host | Self::Ssh | Self::Adb | Self::Imported)
    }

    /// Whether its times are those of an emulated CPU.
    pub fn is_emulated(self) -> bool {
        self == Self::Guest
    }

    /// Whether its trials run on a virtual clock.
    pub fn is_simulated(self) -> bool {
        self == Self::Sim
    }

    /// Whether its trials are the user's own recordings, which nothing has verified.
    pub fn is_imported(self) -> bool {
        self == Self::Imported
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub lab: LabKind,
    /// With `lab = "auto"`, the lab to take if it can run every case.
    pub prefer: Option<LabKind>,
    /// The whole `ssh://` or `adb://` address.
    pub remote: Option<String>,
    /// The address of this machine that a real device calls.
    pub listen: Option<IpAddr>,
    pub aes_ni: Option<bool>,
    pub cores: Option<u32>,
    /// A cpufreq governor's name, or a frequency.
    pub governor: Option<String>,
    pub accel: Option<Accel>,
    /// In a guest: whether its clock counts instructions. The lab decides this.
    pub counts_instructions: Option<bool>,
}
