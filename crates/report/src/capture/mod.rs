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

use crate::Page;

/// What a profile could not vouch for.
pub(crate) fn profile_caveats(
    page: &mut Page,
    extrapolated: &[impl AsRef<str>],
    assumptions: &[impl AsRef<str>],
) {
    fn joined(parts: &[impl AsRef<str>], separator: &str) -> String {
        parts.iter().map(AsRef::as_ref).collect::<Vec<_>>().join(separator)
    }
    if !extrapolated.is_empty() {
        page.note(format!(
            "The profile has no figure for these, which are extrapolated: {}.",
            joined(extrapolated, ", ")
        ));
    }
    if !assumptions.is_empty() {
        page.note(format!("It assumes {}.", joined(assumptions, "; ")));
    }
}
