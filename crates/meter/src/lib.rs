//! Internal to wiretoll: a meter's file to samples and wake-ups.

mod trace;
mod wakeups;

pub use trace::{Bin, Trace, TraceError, TraceOptions, WallClock};
pub use wakeups::{Life, PowerSummary, WakeUp};
