//! What the lab's servers hold, in every protocol: `/N` is N bytes. Every body is checked.

mod body;
mod content;
mod exchange;

pub use body::{Check, Filler};
pub use content::{LOADED_TITLE, ROOT_PATH, Site};
pub use exchange::{Exchange, objects_after_root, root_size};
