//! A capture's connections, for people and as CSV.

mod detail;
mod export;
mod files;
mod handshakes;
mod overview;

pub use export::{Form, Listing};
pub use files::FileTotals;
pub(crate) use handshakes::{Repeat, repeats};
pub use overview::Overview;
