//! Clients and servers of every protocol, over supplied sockets, clock and randomness. Internal to
//! wiretoll: this API may change at any time.

mod hosts;
mod pki;
mod primitives;
mod progress;
pub mod tls;
mod trial;
mod wire;

pub use hosts::{ADDRESSES, RELAY, Role, host_address, host_name};
pub use pki::Authority;
pub use primitives::time_operation;
pub use progress::{Progress, State};
pub use tls::{Identity, TlsSetup};
pub use trial::Patience;
pub use wire::Wire;
