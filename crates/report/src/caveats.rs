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
    if !assumptions.is_empty() {
        page.note(format!("It assumes {}.", assumptions.join("; ")));
    }
}
