//! The application protocols, behind one client and one server interface. Each has a folder, and a
//! place in [`driver`].

mod coap;
pub mod dns;
mod driver;
pub mod http;
mod http3;
mod mqtt;
pub mod transports;

use wiretoll_study::Protocol;

pub use driver::{Driver, Speaker, Visit, Visits};

pub fn driver(protocol: Protocol) -> &'static Driver {
    match protocol {
        Protocol::Http1 => &http::VERSION_1,
        Protocol::Http2 => &http::VERSION_2,
        Protocol::Http3 => &http3::DRIVER,
        Protocol::Mqtt => &mqtt::DRIVER,
        Protocol::Coap => &coap::DRIVER,
    }
}
