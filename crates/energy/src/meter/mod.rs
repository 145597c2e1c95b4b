//! Energy from a meter's trace: the idle draw is subtracted, and the rest goes to the phases.

mod bursts;
mod curve;
mod idle;
mod measure;
mod metering;
mod spending;
mod work;

pub use measure::{Measured, MeasuredPrices, Measuring, measure, metered_j};
pub use metering::Metering;
pub use spending::{Spending, Spent};
