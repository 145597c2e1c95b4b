//! The RRC messages that open, configure and end a radio connection (3GPP TS 36.331).
//!
//! `lte_m` and `nb_iot` walk a message up to its DRX. What stands before that is passed over by
//! the types in `measurements`, `handover` and `bearers`, which follow clauses 6.3 and 6.7.3.

mod bearers;
mod handover;
mod lte_m;
mod measurements;
mod nb_iot;
mod per;

use wiretoll_capture::RrcChannel;

use super::facts::{Drx, RadioTechnology};
use per::Reader;

#[derive(Debug, PartialEq)]
pub enum Rrc {
    /// For a new connection, or to resume one.
    Request,
    Setup(Config),
    Reject,
    Resume(Config),
    Reestablishment(Config),
    Reconfiguration(Config),
    Release,
}

/// What a message changes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Config {
    pub drx: DrxConfig,
    pub pdcch_period_s: Option<f64>,
    pub allows_rai: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum DrxConfig {
    #[default]
    Unchanged,
    /// The message names MAC's default configuration, which has no DRX (9.2.2).
    Default,
    Set(Drx),
}

impl Config {
    /// A message that could not be followed may have changed anything.
    fn or_unknown(walked: Option<Self>) -> Self {
        walked.unwrap_or(Self { drx: DrxConfig::Set(Drx::UNKNOWN), ..Self::default() })
    }
}

/// `None` for any other message.
pub fn read(channel: RrcChannel, technology: RadioTechnology, message: &[u8]) -> Option<Rrc> {
    let reader = Reader::new(message);
    match technology {
        RadioTechnology::LteM => lte_m::read(channel, reader),
        RadioTechnology::NbIot => nb_iot::read(channel, reader),
    }
}

/// Passes a message's transaction id and the choice of its version, which must be the first of
/// `versions`.
fn enter(reader: &mut Reader, versions: u32) -> Option<()> {
    const TRANSACTION_IDS: u32 = 4;
    reader.index(TRANSACTION_IDS)?;
    let is_of_the_future = reader.flag()?;
    if is_of_the_future || reader.index(versions)? != 0 { None } else { Some(()) }
}

/// A subframe lasts a millisecond.
fn subframes_s(count: u32) -> f64 {
    f64::from(count) / 1000.0
}
