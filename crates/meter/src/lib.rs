//! Internal to wiretoll: a meter's file to samples and wake-ups.

mod binary;
mod clock;
mod series;
mod table;
mod trace;
mod wakeups;

pub use series::Bin;
use series::{Sample, Series};
use trace::{NEEDS_VOLTAGE, Problem};
pub use trace::{Trace, TraceError, TraceOptions, WallClock};
pub use wakeups::{Life, PowerSummary, WakeUp};
