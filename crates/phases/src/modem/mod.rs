//! What a modem's trace says of its radio. `docs/modem.md` has the rules.
//!
//! `rrc`, `nas` and `at` each turn a frame into events, and `tracker` turns those into the `facts`.
//! They keep only times, timers and counts, so that nothing which names a subscriber, a device or
//! a cell can reach an output.

mod at;
mod facts;
mod identities;
mod nas;
mod packets;
mod rrc;
mod timers;
mod tracker;

pub use facts::{
    Drx, DrxChange, DrxState, DrxUnit, Grant, ModemPacket, RadioConnection, RadioEnding, RadioLog,
    RadioSource, RadioTechnology, RoundTrip,
};
pub(crate) use identities::without_identities;
pub(crate) use tracker::Tracker;
