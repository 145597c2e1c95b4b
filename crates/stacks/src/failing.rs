//! What makes a try to connect fail, in a study that asks for that.

use std::net::{Ipv4Addr, SocketAddr};

use anyhow::{Context, Result};
use wiretoll_phases::Suite;
use wiretoll_study::Failure;

use crate::tls::TlsSetup;

/// No host of the simulated lab has it (RFC 5737).
const NOWHERE: Ipv4Addr = Ipv4Addr::new(203, 0, 113, 1);
/// Nothing of the lab's listens there.
const CLOSED_PORT: u16 = 8884;
pub const UNKNOWN_NAME: &str = "old.example.test";
/// The broker refuses a client whose id starts with this. It is as long as the usual start.
pub const UNKNOWN_CLIENT: &str = "nobody";

/// Where the client sends what was meant for `server`.
pub fn destination(failure: Failure, server: SocketAddr, uses_udp: bool) -> SocketAddr {
    match failure {
        Failure::Refused => (server.ip(), CLOSED_PORT).into(),
        Failure::Silent if uses_udp => (server.ip(), CLOSED_PORT).into(),
        Failure::Unreachable => (NOWHERE, server.port()).into(),
        _ => server,
    }
}

/// The client's setup during the failing tries, if it is another.
pub fn tls_setup(failure: Failure, right: &TlsSetup) -> Result<Option<TlsSetup>> {
    let mut wrong = right.clone();
    if failure == Failure::Mismatch {
        let other = other_suite(right.suite);
        wrong.suite = other.context("failure = \"mismatch\" needs a cipher_suite with AES")?;
    } else if let (Some(anchor), Some(server)) = (&right.wrong_anchor, &mut wrong.server) {
        server.anchor.clone_from(anchor);
    } else {
        return Ok(None);
    }
    Ok(Some(wrong))
}

/// The same exchange with AES-GCM, and with the other length of key.
fn other_suite(id: u16) -> Option<u16> {
    let (exchange, cipher) = Suite::by_id(id)?.name.split_once("AES_")?;
    let other = if cipher.starts_with("128") { "256_GCM_SHA384" } else { "128_GCM_SHA256" };
    Some(Suite::by_name(&format!("{exchange}AES_{other}"))?.id)
}
