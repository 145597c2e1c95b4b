//! What a profile could not vouch for.

use std::borrow::Borrow;

use crate::page::Page;

pub fn add_profile_caveats<T: Borrow<str>>(page: &mut Page, extrapolated: &[T], assumptions: &[T]) {
    if !extrapolated.is_empty() {
        page.note(format!(
            "The profile has no figure for these, which are extrapolated: {}.",
            extrapolated.join("; ")
        ));
    }
    for (index, assumption) in assumptions.iter().enumerate() {
        let opening = if index == 0 { "It assumes" } else { "And" };
        page.note(format!("{opening} {}.", assumption.borrow()));
    }
}

/// Adds nothing unless one of these lives, in days, is longer than a cell is likely to keep.
pub fn add_shelf_life_note(page: &mut Page, lives: impl IntoIterator<Item = f64>) {
    const TEN_YEARS: f64 = 3652.5;
    if lives.into_iter().any(|days| days > TEN_YEARS) {
        page.note(
            "A life of over 10 years (3,650 days) is past the shelf life of most cells. The \
             cell's ageing may end it first: see its data sheet, and state \
             profile.battery.self_discharge.",
        );
    }
}
