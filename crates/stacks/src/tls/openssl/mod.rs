//! The vendored OpenSSL.

mod blocked;
mod context;
mod dtls;
mod early_data;
mod steps;

use std::future::poll_fn;
use std::net::IpAddr;
use std::pin::Pin;

use anyhow::{Result, bail, ensure};
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use openssl::error::ErrorStack;
use openssl::ssl::{self, Ssl, SslContext, SslSession};
use openssl::x509::X509VerifyResult;
use tokio_openssl::SslStream;
use wiretoll_crypto::surroundings::is_simulated;
use wiretoll_phases::Side;
use wiretoll_study::Resume;

use super::key_log::KeyLog;
use super::library::{Certificates, Feature, Library, Stack};
use super::setup::TlsSetup;
use crate::supplies::{Clock, Random};
use crate::wire::Wire;
use blocked::pending_if_blocked;
use context::LatestSession;
use early_data::{EarlyClient, EarlyServer, allows_early_data};
use steps::Steps;

pub const LIBRARY: Library = Library {
    word: wiretoll_study::Library::Openssl,
    features: &[Feature::Alpn, Feature::Dtls, Feature::HelloRetry],
    version: |_| Ok(wiretoll_crypto::version().into()),
    check,
    start,
};

fn check(setup: &TlsSetup, _: &Certificates) -> Result<()> {
    let offered = wiretoll_crypto::offered_suites();
    ensure!(offered.iter().any(|suite| suite.id == setup.suite), "it lacks the suite");
    Ok(())
}

fn start(setup: &TlsSetup, side: Side, random: &dyn Random) -> Result<Box<dyn Stack>> {
    let session = LatestSession::default();
    let key_log = KeyLog::default();
    Ok(Box::new(OpenSsl {
        side,
        context: context::build(setup, side, random, session.clone(), key_log.clone())?,
        server_name: setup.server_name.clone(),
        sends_early_data: setup.resume == Resume::ZeroRtt,
        datagram_mtu: setup.datagram_mtu,
        steps: Steps::of(setup),
        session,
        key_log,
    }))
}

struct OpenSsl {
    side: Side,
    context: SslContext,
    server_name: String,
    sends_early_data: bool,
    datagram_mtu: Option<u32>,
    steps: Steps,
    session: LatestSession,
    key_log: KeyLog,
}

impl OpenSsl {
    fn connection(&self, session: Option<&SslSession>) -> Result<Ssl> {
        let mut ssl = Ssl::new(&self.context)?;
        if let Some(mtu) = self.datagram_mtu {
            ssl.set_mtu(mtu)?;
        }
        if self.side == Side::Server {
            ssl.set_accept_state();
            return Ok(ssl);
        }
        if self.server_name.parse::<IpAddr>().is_err() {
            ssl.set_hostname(&self.server_name)?;
        }
        ssl.set_connect_state();
        if is_simulated() {
            self.steps.report(&mut ssl)?;
        }
        if let Some(session) = session {
            wiretoll_crypto::offer_session(&mut ssl, session)?;
        }
        Ok(ssl)
    }

    async fn establish(&self, wire: Wire, clock: &dyn Clock) -> Result<Wire> {
        let session = self.session.get();
        let mut stream = SslStream::new(self.connection(session.as_ref())?, wire)?;
        if self.sends_early_data && self.side == Side::Server {
            return Ok(Box::new(EarlyServer::new(stream)));
        }
        if self.sends_early_data && session.as_deref().is_some_and(allows_early_data) {
            return Ok(Box::new(EarlyClient::new(stream)));
        }
        let done = self.shake_hands(&mut stream, clock).await;
        let verdict = stream.ssl().verify_result();
        if done.is_err() && verdict != X509VerifyResult::OK {
            bail!(
                "the certificate is refused ({verdict}); for your own server, name its CA with `ca`"
            );
        }
        done?;
        Ok(Box::new(stream))
    }

    async fn shake_hands(&self, stream: &mut SslStream<Wire>, clock: &dyn Clock) -> Result<()> {
        if self.datagram_mtu.is_some() {
            return dtls::shake_hands(stream, clock).await;
        }
        let handshake = poll_fn(|context| {
            pending_if_blocked(Pin::new(&mut *stream).poll_do_handshake(context))
        });
        Ok(handshake.await?)
    }
}

impl Stack for OpenSsl {
    fn handshake<'a>(
        &'a self,
        wire: Wire,
        clock: &'a dyn Clock,
    ) -> LocalBoxFuture<'a, Result<Wire>> {
        self.establish(wire, clock).boxed_local()
    }

    fn key_log(&self) -> &KeyLog {
        &self.key_log
    }

    fn forget_sessions(&self) {
        self.session.set(None);
    }
}

/// An error's causes on one line, with OpenSSL's reasons and without its source files.
pub fn explain(error: &anyhow::Error) -> String {
    let mut parts = Vec::new();
    for cause in error.chain() {
        let stack = match cause.downcast_ref::<ssl::Error>() {
            Some(error) => error.ssl_error(),
            None => cause.downcast_ref::<ErrorStack>(),
        };
        if let Some(stack) = stack {
            let reasons = stack.errors().iter().filter_map(|error| error.reason());
            parts.extend(reasons.map(String::from));
            break;
        }
        parts.push(cause.to_string());
    }
    parts.dedup();
    parts.join(": ")
}
