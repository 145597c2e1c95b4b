//! An end's process. It is handed a trial, and plays its client, its server or the relaying phone
//! from `wiretoll_stacks`, to which it supplies this machine's sockets, clock and randomness.

mod chromium;
mod clock;
pub mod embedded;
pub mod kernel;
mod orders;
mod player;
mod prepared;
mod program;
mod sniffer;
mod sockets;
mod tcp;
mod trial;
mod witness;

pub use clock::time_operation;
pub use orders::{main, run_locally};
pub use prepared::Prepared;
pub use trial::{choose_stack, library_version, tls_setups, trial_of};
