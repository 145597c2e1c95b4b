//! CoAP (RFC 7252) with block-wise bodies (RFC 7959), in coap-lite's messages, and with the
//! trial's OSCORE on them.

mod block;
mod client;
mod messages;
mod sealing;
mod server;

use futures_util::FutureExt;

use super::driver::Driver;
use super::transports::{Serve, listen_udp};
use crate::tls::Transport;

pub const DRIVER: Driver = Driver {
    transport: Transport::Udp,
    alpn: None,
    connect: |stage, host| client::connect(stage, host).boxed_local(),
    listen: |stage| listen_udp(stage, SERVE),
};

const SERVE: Serve = |stage, wire, progress| server::serve(stage, wire, progress).boxed_local();
