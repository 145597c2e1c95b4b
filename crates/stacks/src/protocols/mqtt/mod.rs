//! MQTT 3.1.1, from mqtt-protocol-core. An upload is a PUBLISH. A download is a SUBSCRIBE to the
//! topic `N`, whose retained message has N bytes.

mod broker;
mod client;
mod connection;

use futures_util::FutureExt;

use super::driver::Driver;
use super::transports::{Serve, listen_tcp};
use crate::tls::Transport;
use crate::wire::watch::Unobserved;

pub const DRIVER: Driver = Driver {
    transport: Transport::Tcp,
    alpn: None,
    connect: |stage, host| client::connect(stage, host).boxed_local(),
    listen: |stage| Ok(listen_tcp(stage, || Box::new(Unobserved), SERVE)),
};

const SERVE: Serve = |stage, wire, progress| broker::serve(stage, wire, progress).boxed_local();
