//! HTTP/3, from h3 over quinn and rustls.

mod client;
mod endpoint;
mod seeded;
mod server;

use futures_util::FutureExt;

use super::driver::Driver;
use crate::tls::Transport;

pub const DRIVER: Driver = Driver {
    transport: Transport::Quic,
    alpn: Some("h3"),
    connect: |stage, host| client::connect(stage, host).boxed_local(),
    listen: server::listen,
};
