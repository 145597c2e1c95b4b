//! The kernel's own ESP and WireGuard between the two ends, set up afresh for each trial.

mod esp;
mod ike;
mod keys;
mod kind;
mod l2tp;
mod setup;
mod wireguard;

pub use esp::esp_sa;
pub use keys::{EspKeys, TunnelKeys};
pub use kind::{TunnelKind, has_daemons, is_l2tp, modules, negotiates};
pub use setup::Tunnel;
