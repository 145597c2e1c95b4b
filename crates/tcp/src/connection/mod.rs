//! One connection: lwIP's state for it, and this crate's decisions around that.

mod input;
mod opening;
mod output;
mod state;
mod timers;

pub use opening::Seeds;
pub use state::Connection;
