//! Records to statistics, tables and plots. Internal to wiretoll: this API may change at any time.
//!
//! Each view builds a [`Page`], which is then shown in a terminal, as HTML or as Markdown.

pub mod advice;
pub mod capture;
pub mod compare;
mod page;
mod plot;
pub mod power;
mod stats;
pub mod study;

pub use page::{Cell, Page, Table};
pub use stats::{Ratio, Stats};
