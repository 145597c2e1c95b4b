//! Mbed TLS, which most firmware runs. Internal to wiretoll: this API may change at any time.
//!
//! It does no I/O: a [`Connection`] is fed the peer's bytes and hands out its own. All randomness
//! and time come from `wiretoll_crypto::surroundings`. A [`Config`] and its connections stay in one
//! thread, and several threads may each have their own.
//!
//! The C source is not in this crate. `build/` finds and compiles it, with the options and the
//! thin layer of C in `shim/`.

mod config;
mod connection;
mod curves;
mod ffi;
mod library;
mod port;
mod session;
mod settings;
mod step;
mod surroundings;

pub use config::Config;
pub use connection::Connection;
pub use curves::{borrow_arithmetic, borrows_arithmetic};
pub use library::Library;
pub use settings::{Field, Identity, Psk, Resumption, Settings};
pub use step::Step;
