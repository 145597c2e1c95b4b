//! HTTP/1.1 and HTTP/2, from hyper.

mod client;
pub mod heads;
mod observers;
mod plumbing;
mod server;

use futures_util::FutureExt;

use super::driver::Driver;
use super::transports::{Serve, listen_tcp};
use crate::tls::Transport;
pub use server::{http1_server, respond};

pub const VERSION_1: Driver = Driver {
    transport: Transport::Tcp,
    alpn: None,
    connect: |stage, host| client::connect_http1(stage, host).boxed_local(),
    listen: |stage| Ok(listen_tcp(stage, observers::http1, SERVE_1)),
};

pub const VERSION_2: Driver = Driver {
    transport: Transport::Tcp,
    alpn: Some("h2"),
    connect: |stage, host| client::connect_http2(stage, host).boxed_local(),
    listen: |stage| Ok(listen_tcp(stage, observers::http2, SERVE_2)),
};

const SERVE_1: Serve =
    |stage, wire, progress| server::serve_http1(stage, wire, progress).boxed_local();
const SERVE_2: Serve = |stage, wire, _| server::serve_http2(stage, wire).boxed_local();
