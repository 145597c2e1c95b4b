//! BoringTun's WireGuard messages, on supplied keys and time. Internal to wiretoll: this API may
//! change at any time.
//!
//! It does no I/O, draws no randomness and has no timers. The caller says when to shake hands, and
//! gets a [`Session`] for each handshake. A replayed initiation is answered like a new one, so
//! this is for simulations only.

mod session;
mod supplied;

#[allow(warnings, clippy::all, clippy::undocumented_unsafe_blocks)]
mod noise {
    include!(concat!(env!("OUT_DIR"), "/noise/mod.rs"));
}

// The names by which `noise` knows the rest of its own crate.
use supplied as sleepyinstant;
use x25519_dalek as x25519;

pub use session::{DATA_OVERHEAD, Fresh, Key, Message, Session, StaticKeys, public_key};
