//! A plan's answer, for people.

pub(crate) mod assumed;
pub(crate) mod figures;
mod mbedtls;
mod opening;
mod pages;
mod plots;
mod shipping;
mod tables;
mod words;

pub use pages::{full_page, short_page};
