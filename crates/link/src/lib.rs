//! Frames through rate, delay, loss, queue and NAT. Internal to wiretoll: this API may change at
//! any time.
//!
//! A [`Link`] is one direction of one hop. A [`Path`] joins the links between a client and a
//! server, with a phone and a NAT between them if asked. Both are handed frames and the time: they
//! read no clock and do no I/O, so the caller's time may be real or virtual.

mod clock;
mod link;
mod loss;
mod nat;
mod path;

pub use clock::{Nanos, nanos};
pub use link::{Link, Shape};
pub use path::{Hop, Layout, Node, Path, Relay};
