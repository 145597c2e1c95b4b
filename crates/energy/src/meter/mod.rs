//! Energy from a meter's trace: the idle draw is subtracted, and the rest goes to the phases.

mod curve;
mod idle;
mod measure;
mod spending;
mod work;

pub use measure::{Metering, measure, metered_j};
pub use spending::{Spending, Spent};
