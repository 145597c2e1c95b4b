//! From each option's simulated month to a plan's answer. `docs/plan.md` gives the rules.

mod doubts;
mod drain;
mod follow_ups;
mod ranking;
mod shortfall;
mod verdict;

pub use drain::Month;
pub use follow_ups::{Condition, conditions, curves, intervals_s};
pub use ranking::{answer, rank};
pub use verdict::Verdict;
