//! The TLS libraries, behind one small interface.

mod openssl;

use std::rc::Rc;

use anyhow::Result;
use futures_util::future::LocalBoxFuture;
use wiretoll_phases::Side;
use wiretoll_study::Params;

use super::Wire;
use crate::messages::TlsSetup;

/// The identity and key of a `psk` trial.
const PSK: (&str, [u8; 16]) = ("device-0001", *b"wiretoll-lab-psk");

/// One end's configuration of one library.
pub trait Stack {
    /// Connects or accepts, and returns the protected stream.
    fn handshake(&self, wire: Wire) -> LocalBoxFuture<'_, Result<Wire>>;
    /// The key log lines since the last call.
    fn take_key_log(&self) -> String;
    fn forget_sessions(&self);
}

pub fn start(setup: &TlsSetup, side: Side) -> Result<Rc<dyn Stack>> {
    Ok(Rc::new(openssl::OpenSsl::new(setup, side)?))
}

/// The stack that will run these parameters, or why none can.
pub fn choose_stack(params: &Params) -> Result<Option<String>, String> {
    let Some(suite) = params.suite() else { return Ok(None) };
    let offered = wiretoll_crypto::offered_suites().iter().any(|offered| offered.id == suite.id);
    if offered {
        Ok(Some("openssl".into()))
    } else {
        Err(format!("OpenSSL 3.6 has no {}; pick another suite", suite.name))
    }
}

pub fn version(_stack: &str) -> String {
    wiretoll_crypto::version().into()
}

/// An error's causes on one line, with OpenSSL's reasons and without its source files.
pub fn explain(error: &anyhow::Error) -> String {
    let mut parts = Vec::new();
    for cause in error.chain() {
        let stack = cause
            .downcast_ref::<::openssl::ssl::Error>()
            .and_then(|error| error.ssl_error())
            .or(cause.downcast_ref());
        if let Some(stack) = stack {
            parts
                .extend(stack.errors().iter().filter_map(|error| error.reason()).map(String::from));
            break;
        }
        parts.push(cause.to_string());
    }
    parts.dedup();
    parts.join(": ")
}
