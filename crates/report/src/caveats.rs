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
