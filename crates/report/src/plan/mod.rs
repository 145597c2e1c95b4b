//! A plan's answer, for people.

mod pages;

pub use pages::{full_page, short_page};
