//! A capture's connections, for people and for programs.

mod breakdown;
mod detail;
mod export;
mod files;
mod headline;
mod json;
mod notes;
mod overview;
mod radio;
mod servers;

pub use export::Form;
pub use files::FileTotals;
pub use overview::Overview;
pub use radio::RadioRecord;
