//! A comparison, for people and for programs.

mod gate;
mod json;
mod page;
mod plans;

pub use json::json;
pub use page::page;
pub use plans::{plans_json, plans_page};
