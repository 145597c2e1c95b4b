//! A client's connection, in whichever protocol the trial has.

use anyhow::{Context, Result, bail};
use futures_util::future::LocalBoxFuture;
use wiretoll_study::{Protocol, Work};

use crate::protocols::transports::connect_tcp;
use crate::protocols::{self, Speaker, dns};
use crate::site::Exchange;
use crate::stage::Stage;
use crate::wire::{Wire, hang_up};

pub struct Session {
    speaker: Box<dyn Speaker>,
    /// Real servers often close without a goodbye, and a path may swallow one.
    is_lenient: bool,
}

impl Session {
    pub async fn open(stage: &Stage, host: u32) -> Result<Self> {
        let trial = &stage.trial;
        if trial.work.looks_up_names() && !stage.calls_phone() {
            let found = dns::look_up(stage, host).await;
            found.with_context(|| format!("looking up {} failed", trial.host(host).name))?;
        }
        let protocol = if stage.calls_phone() { Protocol::Http1 } else { trial.protocol() };
        // The other protocols have something to say before any request.
        let is_bare = matches!(trial.work, Work::Handshake(_))
            && protocol == Protocol::Http1
            && !trial.has_early_data();
        let speaker = if is_bare {
            Box::new(Silent { wire: connect_tcp(stage, host, None).await? })
        } else {
            (protocols::driver(protocol).connect)(stage, host).await?
        };
        let is_lenient = trial.work.url().is_some() || trial.has_nat();
        Ok(Self { speaker, is_lenient })
    }

    /// Returns the start of an unchecked body.
    pub async fn request(&mut self, exchange: &Exchange) -> Result<Vec<u8>> {
        let answer = self.speaker.request(exchange).await;
        answer.with_context(|| format!("the request for {} failed", exchange.path))
    }

    pub async fn ping(&mut self) -> Result<()> {
        self.speaker.ping().await
    }

    pub async fn close(self) -> Result<()> {
        let closed = self.speaker.close().await;
        if self.is_lenient { Ok(()) } else { closed.context("closing failed") }
    }
}

/// A connection that is only set up and closed.
struct Silent {
    wire: Wire,
}

impl Speaker for Silent {
    fn request<'a>(&'a mut self, _: &'a Exchange) -> LocalBoxFuture<'a, Result<Vec<u8>>> {
        Box::pin(async { bail!("a bare handshake carries no requests") })
    }

    fn close(self: Box<Self>) -> LocalBoxFuture<'static, Result<()>> {
        Box::pin(hang_up(self.wire))
    }
}
