//! A trial's ends, link and device in one thread, on a virtual clock. Internal to wiretoll: this
//! API may change at any time.
//!
//! Time stands still while any end can run, and then jumps to the next timer or arrival. All
//! randomness comes from a seed, so that a trial repeats byte for byte.
//!
//! # Seeded keys stay here
//!
//! Whoever knows the seed knows every key, so none of them may meet a real network. The seeded
//! generator and the certificates made from it are private to this crate. A [`Simulator`] takes no
//! socket, and gives back only frames, figures and the keys of its own capture:
//!
//! ```
//! let simulator = wiretoll_sim::Simulator::new(|| 0.0);
//! ```
//!
//! Neither its certificates nor its generator can be taken to another lab:
//!
//! ```compile_fail,E0616
//! let simulator = wiretoll_sim::Simulator::new(|| 0.0);
//! let certificates = simulator.certificates;
//! ```
//!
//! ```compile_fail,E0603
//! let random: &dyn wiretoll_stacks::Random = &wiretoll_sim::seeded::Seeded;
//! ```

mod clock;
mod cpu;
mod device;
mod end;
mod host;
mod ip;
mod order;
mod radio;
mod seeded;
mod simulator;
mod tcp_settings;
mod tunnel;
mod world;

pub use order::{
    EndFigures, EspKeys, Failure, Figures, MOST_FRAMES, Order, Ran, Run, Tap, TunnelKeys,
};
pub use simulator::Simulator;
pub use tunnel::{INNER, NAT_PORT, SPIS, WIREGUARD_PORT, inner_mtu};
