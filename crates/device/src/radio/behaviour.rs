//! What a radio does on its network, in plain seconds and watts.

use wiretoll_phases::PerSide;

use super::framing::Framing;
use super::state::Activity;

/// Every power but `idle_w` is above `idle_w`. A side is a frame's sender, and the device is the
/// client.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Behaviour {
    /// The draw while it sleeps, with any listening that never stops.
    pub idle_w: Option<f64>,
    /// What precedes a frame that finds it asleep.
    pub wake: Vec<Stage>,
    /// What precedes one that finds it listening for paging.
    pub reconnect: Vec<Stage>,
    /// The firmware opens no socket and starts no timer until it is awake.
    pub wakes_first: bool,
    pub active_w: f64,
    /// What computing adds by keeping a chip awake that would sleep between frames.
    pub awake_cpu_w: f64,
    /// How long it stays active after a frame.
    pub hold_s: f64,
    /// After sending, it first listens this long for the network's answer.
    pub round_trip_s: f64,
    /// Where known, a frame keeps it active for its bits at this rate.
    pub rates_bps: PerSide<Option<f64>>,
    /// What each byte adds to the states' draws.
    pub byte_j: PerSide<f64>,
    pub framing: Framing,
    pub tail: Tail,
    /// It skips the tail once it is done.
    pub leaves_early: bool,
    /// What ends each connection.
    pub release: Vec<Stage>,
    /// For how long after that it listens for paging, and at what mean draw.
    pub paging: Option<Stage>,
    /// The silence after which it wakes to tell the network where it is.
    pub update_every_s: Option<f64>,
    pub listens: Listens,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stage {
    pub activity: Activity,
    pub time_s: f64,
    pub watts: f64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tail {
    pub time_s: f64,
    pub watts: f64,
    /// Bursts up to these sizes are sent without becoming active.
    pub carries: PerSide<Option<u64>>,
}

/// When the network's frames can reach it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Listens {
    pub in_tail: Listening,
    pub while_paging: Listening,
    pub asleep: Listening,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Listening {
    #[default]
    Always,
    /// For `on_s` at the end of each cycle.
    Cycle {
        cycle_s: f64,
        on_s: f64,
    },
    Never,
}

pub fn total_s(stages: &[Stage]) -> f64 {
    stages.iter().fold(0.0, |sum, stage| sum + stage.time_s)
}

impl Listening {
    /// How long a frame waits that comes at `at_s`. The cycles are the network's, and so do not
    /// depend on the traffic. Time 0 is in the middle of one.
    pub fn wait_s(self, at_s: f64) -> Option<f64> {
        match self {
            Self::Always => Some(0.0),
            Self::Cycle { cycle_s, on_s } => {
                let into_cycle_s = (at_s + cycle_s / 2.0).rem_euclid(cycle_s);
                Some((cycle_s - on_s - into_cycle_s).max(0.0))
            }
            Self::Never => None,
        }
    }
}

impl Behaviour {
    /// What a further byte costs in all, with the time for which it keeps the radio active.
    pub fn marginal_byte_j(&self) -> PerSide<f64> {
        let with_airtime = |byte_j: f64, rate_bps: Option<f64>| {
            byte_j + rate_bps.map_or(0.0, |rate_bps| self.active_w * BITS_PER_BYTE / rate_bps)
        };
        PerSide {
            client: with_airtime(self.byte_j.client, self.rates_bps.client),
            server: with_airtime(self.byte_j.server, self.rates_bps.server),
        }
    }
}

pub const BITS_PER_BYTE: f64 = 8.0;
