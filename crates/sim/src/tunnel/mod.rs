//! WireGuard, and ESP with a standing key, between a host's IP layer and its link.
//!
//! ```text
//! host ─▶ tunnel ─▶ device ─▶ link
//! ```

mod addresses;
mod end;
mod esp;
mod inside;
mod protocol;
mod wireguard;
mod worker;

pub use addresses::{INNER, NAT_PORT, SPIS, WIREGUARD_PORT};
pub use end::{Secrets, TunnelEnd};
pub use inside::{inner_mtu, interface, seen_from_inside};
