//! The TLS libraries, behind one small interface.

pub mod external;
#[cfg(feature = "mbedtls")]
mod mbedtls;
mod openssl;
mod pump;
mod rustls;
mod setup;

use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result, bail, ensure};
use futures_util::future::LocalBoxFuture;
use wiretoll_phases::Side;
use wiretoll_study::{Params, Protocol, Resume, Version};

use crate::wire::Wire;
pub use setup::{Identity, TlsSetup};

/// In the order in which a study looks for one that has its suite.
pub const STACKS: [&str; 4] = ["openssl", "external", "mbedtls", "rustls"];
pub const BUILD_MBEDTLS: &str =
    "cargo build --release --features mbedtls, with cmake and libclang installed";
/// The identity and key of a `psk` trial.
pub const PSK: (&str, [u8; 16]) = ("device-0001", *b"wiretoll-lab-psk");

/// One end's configuration of one library.
pub trait Stack {
    /// Connects or accepts, and returns the protected stream.
    fn handshake(&self, wire: Wire) -> LocalBoxFuture<'_, Result<Wire>>;
    fn key_log(&self) -> &KeyLog;
    fn forget_sessions(&self) {}
    fn quic(&self) -> Option<Quic> {
        None
    }
}

pub enum Quic {
    Client(quinn::ClientConfig),
    Server(quinn::ServerConfig),
}

/// Lines in the SSLKEYLOGFILE format. Clones share them.
#[derive(Clone, Debug, Default)]
pub struct KeyLog(Arc<Mutex<String>>);

impl KeyLog {
    fn add_line(&self, line: &str) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).extend([line, "\n"]);
    }

    fn add(&self, label: &str, client_random: &[u8], secret: &[u8]) {
        self.add_line(&format!("{label} {} {}", hex::encode(client_random), hex::encode(secret)));
    }

    pub fn take(&self) -> String {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

pub fn start(setup: &TlsSetup, side: Side) -> Result<Box<dyn Stack>> {
    Ok(match setup.stack.as_str() {
        "openssl" => Box::new(openssl::OpenSsl::new(setup, side)?),
        "rustls" => Box::new(rustls::Rustls::new(setup, side)?),
        #[cfg(feature = "mbedtls")]
        "mbedtls" => Box::new(mbedtls::MbedTls::new(setup, side)?),
        other => Box::new(external::External::new(&external_library(other)?, setup, side)?),
    })
}

fn external_library(stack: &str) -> Result<std::path::PathBuf> {
    match stack {
        "mbedtls" => bail!("it is not built in (add it with: {BUILD_MBEDTLS})"),
        "external" => external::find(stack)
            .with_context(|| format!("none is installed (add one with: {})", external::INSTALL)),
        path => external::find(path).context("no shared libssl is there"),
    }
}

/// The library's name and version, or why it is missing.
pub fn version(stack: &str) -> Result<String> {
    match stack {
        "openssl" => Ok(wiretoll_crypto::version().into()),
        "rustls" => Ok(rustls::VERSION.into()),
        #[cfg(feature = "mbedtls")]
        "mbedtls" => Ok(mbedtls::VERSION.into()),
        other => external::version(&external_library(other)?),
    }
}

/// The stack that will run these parameters, or why none can.
pub fn choose_stack(params: &Params) -> Result<Option<String>, String> {
    let Some(bare) = TlsSetup::without_certificates(params) else { return Ok(None) };
    let mut reasons = Vec::new();
    for stack in params.stack.as_deref().map_or(STACKS.into(), |stack| vec![stack]) {
        match check(params, &TlsSetup { stack: stack.into(), ..bare.clone() }) {
            Ok(()) => return Ok(Some(stack.into())),
            Err(error) => reasons.push(format!("{stack}: {error:#}")),
        }
    }
    let remedy = if params.stack.is_some() { "; leave stack out to have one found" } else { "" };
    Err(format!(
        "{} cannot run here. {}{remedy}",
        params.cipher_suite.as_deref().unwrap_or_default(),
        reasons.join("; ")
    ))
}

fn check(params: &Params, setup: &TlsSetup) -> Result<()> {
    let able: &[&str] = match setup.protocol {
        Protocol::Http2 => &["openssl", "rustls"],
        Protocol::Http3 => &["rustls"],
        Protocol::Coap => &["openssl"],
        _ => &[&setup.stack],
    };
    ensure!(
        able.contains(&setup.stack.as_str()),
        "it does not carry {} here",
        setup.protocol.name()
    );
    ensure!(!setup.hello_retry || setup.stack == "openssl", "hello_retry is OpenSSL's alone");
    match setup.stack.as_str() {
        "openssl" => ensure!(
            wiretoll_crypto::offered_suites().iter().any(|offered| offered.id == setup.suite),
            "it lacks the suite"
        ),
        "rustls" => rustls::check(params, setup)?,
        #[cfg(feature = "mbedtls")]
        "mbedtls" => mbedtls::check(params, setup)?,
        _ => {
            version(&setup.stack)?;
            ensure!(
                setup.version < Version::V1_3 && setup.resume == Resume::None && !setup.uses_psk,
                "it runs only full handshakes up to TLS 1.2, without a PSK"
            );
            start(setup, Side::Client)?;
        }
    }
    Ok(())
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
