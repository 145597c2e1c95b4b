//! What each protocol gives.

use std::net::SocketAddr;

use anyhow::Result;
use futures_util::future::LocalBoxFuture;
use futures_util::stream::LocalBoxStream;

use crate::progress::Progress;
use crate::site::Exchange;
use crate::stage::Stage;
use crate::tls::Transport;

pub struct Driver {
    pub transport: Transport,
    /// The name by which TLS agrees on it, if it needs one.
    pub alpn: Option<&'static str>,
    /// Opens a client's connection to a host.
    pub connect: fn(&Stage, host: u32) -> Connecting<'_>,
    /// Takes a server's clients, as one stream for each of its sockets.
    pub listen: fn(&Stage) -> Result<Vec<Visits<'_>>>,
}

pub type Connecting<'a> = LocalBoxFuture<'a, Result<Box<dyn Speaker>>>;
pub type Visits<'a> = LocalBoxStream<'a, Result<Visit<'a>>>;

/// A client's side of one protocol on one connection.
pub trait Speaker {
    /// Returns the start of an unchecked body.
    fn request<'a>(&'a mut self, exchange: &'a Exchange) -> LocalBoxFuture<'a, Result<Vec<u8>>>;
    /// For a protocol whose transport does not keep itself alive.
    fn ping(&mut self) -> LocalBoxFuture<'_, Result<()>> {
        Box::pin(std::future::ready(Ok(())))
    }
    fn close(self: Box<Self>) -> LocalBoxFuture<'static, Result<()>>;
}

/// A client, and the work of answering it.
pub struct Visit<'a> {
    pub client: Option<SocketAddr>,
    pub progress: Progress,
    pub work: LocalBoxFuture<'a, Result<()>>,
}
