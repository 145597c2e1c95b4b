//! A meter's file to samples and wake-ups. Internal to wiretoll: this API may change at any time.
//!
//! `read` finds a file's format among `formats`, and `channels` which of its columns to use. Its
//! samples go into a `series`, for a text `table` by way of the `clock`, and the series ends as a
//! [`Trace`]. `activity` finds the wake-ups in that, and `wakeups` sums them up.

mod activity;
mod bins;
mod channels;
mod clock;
mod doubts;
mod error;
mod excursions;
mod formats;
mod long;
mod marks;
mod options;
mod paging;
mod plateaus;
mod read;
mod read_as;
mod series;
mod table;
mod trace;
mod wakeups;

pub use error::TraceError;
pub use options::TraceOptions;
pub use read_as::{ReadAs, UsedColumn, VoltageSource};
pub use trace::{Bin, Span, Trace, WallClock};
pub use wakeups::{Life, PowerSummary, WakeUp};
