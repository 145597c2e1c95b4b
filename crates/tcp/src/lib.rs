//! TCP over IPv4 for the simulated lab. It does no I/O and reads no clock: packets and the time
//! go in, and packets come out.
//!
//! lwIP runs the protocol: its states, sequence numbers, queues and reassembly. What TCPs differ in
//! is decided here, by [`Settings`]: the options, when to acknowledge, how much to send, and when
//! to send it again. There is no ECN, Fast Open, pacing or path MTU discovery.

mod connection;
mod host;
mod lwip;
mod options;
mod packet;
mod receiving;
mod sending;
mod settings;
mod time;

pub use host::{Host, SocketId};
pub use settings::{Congestion, Settings, Timeout};
