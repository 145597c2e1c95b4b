//! A study's servers on a real address, for firmware to call. Each connection is handed over as it
//! ends.

mod answering;
mod books;
mod call;
mod flow;
mod roaming;
mod seats;
mod server;
mod tcp;
mod threads;

pub use call::Call;
pub use server::{Offer, Server, servable, serving_environment};
pub use threads::{Served, serve};
