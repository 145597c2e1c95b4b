//! What each TLS library gives.

use anyhow::Result;
use futures_util::future::LocalBoxFuture;
use wiretoll_phases::{Key, Side};

use super::key_log::KeyLog;
use super::setup::TlsSetup;
use crate::datagrams::Roaming;
use crate::supplies::{Clock, Random};
use crate::wire::Wire;

pub struct Library {
    /// The word for it in a study's `stack`.
    pub word: wiretoll_study::Library,
    pub features: &'static [Feature],
    /// Its name and version, or why it is missing.
    pub version: fn(stack: &str) -> Result<String>,
    /// An error says what it lacks for a trial, besides its features.
    pub check: fn(&TlsSetup, &Certificates) -> Result<()>,
    pub start: Start,
}

type Start = fn(&TlsSetup, Side, &dyn Random) -> Result<Box<dyn Stack>>;

/// What only some libraries do here.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Feature {
    Alpn,
    ConnectionId,
    Dtls,
    FirstTimeout,
    HelloRetry,
    Quic,
}

/// What is known of a trial's certificates before they are made.
pub struct Certificates {
    /// The leaf's and the issuers' kinds of key, if the lab makes them.
    pub keys: Vec<Key>,
    /// The length of the chains that the library must verify, if that is known.
    pub verified_chain: Option<u32>,
}

/// One end's configuration of one library.
pub trait Stack {
    /// Connects or accepts, and returns the protected stream.
    fn handshake<'a>(
        &'a self,
        wire: Wire,
        clock: &'a dyn Clock,
    ) -> LocalBoxFuture<'a, Result<Wire>>;
    /// Accepts a client that may keep its session from another address.
    fn accept_roaming<'a>(
        &'a self,
        _wire: Wire,
        _roaming: Roaming,
        _clock: &'a dyn Clock,
    ) -> LocalBoxFuture<'a, Result<Wire>> {
        Box::pin(async { anyhow::bail!("the library has no connection ids") })
    }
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
