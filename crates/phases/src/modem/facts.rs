//! What the analyser says about a modem's radio. The comments on the fields are the schema's too.

use schemars::JsonSchema;
use serde::Serialize;
use wiretoll_units::show;

use crate::Side;
use crate::named::named;

named!(RadioTechnology { LteM = "lte-m", NbIot = "nb-iot" });

named!(RadioSource { Rrc = "rrc", At = "at" });

named!(RadioEnding {
    Release = "release",
    Detach = "detach",
    Reject = "reject",
    Unknown = "unknown",
});

named!(DrxState { On = "on", Off = "off", Unknown = "unknown" });

named!(DrxUnit { Seconds = "s", PdcchPeriods = "pp" });

#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct RadioLog {
    /// What the network's last answer to a registration said.
    #[serde(flatten)]
    pub grant: Grant,
    /// All IP packets, also those outside connections.
    pub ip_packets: u64,
    pub ip_bytes: u64,
    /// In the order of their starts.
    pub connections: Vec<RadioConnection>,
    /// How many further connections the list had no room for.
    #[serde(skip)]
    pub omitted: u64,
    /// For a plot. They are thinned out in a long trace.
    #[serde(skip)]
    pub packets: Vec<ModemPacket>,
    /// Those of the IP connections.
    #[serde(skip)]
    pub round_trips: Vec<RoundTrip>,
    /// The time of the trace's last frame.
    #[serde(skip)]
    pub end_s: f64,
}

impl RadioLog {
    pub fn warning(&self) -> Option<String> {
        if self.omitted == 0 {
            return None;
        }
        Some(format!(
            "the list of the radio's connections is full, and lacks the last {}; split the trace \
             with editcap",
            show::grouped(self.omitted)
        ))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ModemPacket {
    pub at_s: f64,
    /// The device is the client. `None` where the file does not say.
    pub from: Option<Side>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RoundTrip {
    /// When its IP connection began.
    pub at_s: f64,
    pub time_s: f64,
}

/// How the network lets the modem sleep.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, JsonSchema)]
pub struct Grant {
    /// Whether the modem may use its power saving mode.
    pub psm: Option<bool>,
    /// How long it listens for paging before that.
    pub t3324_s: Option<u32>,
    /// The time between tracking area updates.
    pub t3412_s: Option<u32>,
    /// The eDRX cycle.
    pub edrx_s: Option<f64>,
}

/// Discontinuous reception while connected.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Drx {
    #[serde(rename = "drx")]
    pub state: DrxState,
    #[serde(rename = "drx_cycle_s")]
    pub cycle_s: Option<f64>,
    /// On LTE-M: how long the modem listens in each cycle.
    #[serde(rename = "drx_on_s")]
    pub on_s: Option<f64>,
    /// On NB-IoT: the same in PDCCH periods.
    #[serde(rename = "drx_on_pp")]
    pub on_periods: Option<u32>,
    /// The time from a packet to DRX, in `drx_inactivity_unit`.
    #[serde(rename = "drx_inactivity")]
    pub inactivity: Option<f64>,
    #[serde(rename = "drx_inactivity_unit")]
    pub inactivity_unit: Option<DrxUnit>,
}

impl Drx {
    pub const UNKNOWN: Self = Self {
        state: DrxState::Unknown,
        cycle_s: None,
        on_s: None,
        on_periods: None,
        inactivity: None,
        inactivity_unit: None,
    };
    pub const OFF: Self = Self { state: DrxState::Off, ..Self::UNKNOWN };

    /// `period_s` is the connection's PDCCH period.
    pub fn listening_s(&self, period_s: Option<f64>) -> Option<f64> {
        match self.on_periods {
            Some(periods) => Some(f64::from(periods) * period_s?),
            None => self.on_s,
        }
    }

    pub fn inactivity_s(&self, period_s: Option<f64>) -> Option<f64> {
        match self.inactivity_unit? {
            DrxUnit::Seconds => self.inactivity,
            DrxUnit::PdcchPeriods => Some(self.inactivity? * period_s?),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DrxChange {
    pub at_s: f64,
    pub drx: Drx,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct RadioConnection {
    pub technology: Option<RadioTechnology>,
    /// Whether RRC's messages showed it, or only AT lines.
    pub source: RadioSource,
    /// When the modem asked for it.
    pub start_s: f64,
    /// When the network set it up.
    pub setup_s: Option<f64>,
    /// When the network released it.
    pub end_s: Option<f64>,
    /// When the modem said that it was idle again.
    pub idle_s: Option<f64>,
    pub ending: RadioEnding,
    /// The silence before a release that the modem did not cause by detaching.
    pub inactivity_s: Option<f64>,
    /// The modem registered with the network in it.
    pub attach: bool,
    /// It took up a connection that had been suspended.
    pub resumed: bool,
    pub reestablishments: u32,
    /// The network allowed the modem to ask for an early release, or the modem asked for one.
    pub rai: bool,
    pub ip_packets: u64,
    pub ip_bytes: u64,
    /// The last DRX that the network configured.
    #[serde(flatten)]
    pub drx: Drx,
    /// On NB-IoT: the length of a PDCCH period.
    pub pdcch_period_s: Option<f64>,
    /// What held when it ended.
    #[serde(flatten)]
    pub grant: Grant,
    /// The modem's estimate of its coverage enhancement level.
    pub coverage_level: Option<u8>,
    /// The modem's estimate of its transmit power.
    pub tx_power_dbm: Option<f64>,
    /// The DRX in force from each time on, in order.
    #[serde(skip)]
    pub drx_changes: Vec<DrxChange>,
    /// When the modem was switched on, if this is its first connection since.
    #[serde(skip)]
    pub switched_on_s: Option<f64>,
    /// When the network accepted the attach.
    #[serde(skip)]
    pub attached_s: Option<f64>,
    /// When the modem detached or was switched off, in this connection or before the next.
    #[serde(skip)]
    pub switched_off_s: Option<f64>,
}

impl RadioConnection {
    pub(super) fn new(start_s: f64, source: RadioSource) -> Self {
        Self {
            technology: None,
            source,
            start_s,
            setup_s: None,
            end_s: None,
            idle_s: None,
            ending: RadioEnding::Unknown,
            inactivity_s: None,
            attach: false,
            resumed: false,
            reestablishments: 0,
            rai: false,
            ip_packets: 0,
            ip_bytes: 0,
            drx: Drx::UNKNOWN,
            pdcch_period_s: None,
            grant: Grant::default(),
            coverage_level: None,
            tx_power_dbm: None,
            drx_changes: Vec::new(),
            switched_on_s: None,
            attached_s: None,
            switched_off_s: None,
        }
    }

    /// When the radio left it. On LTE-M that is 1.25 s after the release (TS 36.331, 5.3.8.3).
    pub fn left_s(&self) -> Option<f64> {
        self.idle_s.or(self.end_s)
    }
}
