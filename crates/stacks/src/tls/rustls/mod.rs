//! rustls, with ring for its cryptography.

mod config;
mod early_data;
mod sessions;
mod simulated;

use std::cell::RefCell;
use std::sync::Arc;

use anyhow::{Result, ensure};
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use quinn::crypto::rustls::{QuicClientConfig, QuicServerConfig};
use rustls::client::{Resumption, Tls12Resumption};
use rustls::crypto::ring;
use rustls::pki_types::ServerName;
use rustls::{ClientConfig, ClientConnection, ServerConfig, ServerConnection};
use tokio_rustls::{TlsAcceptor, TlsConnector};
use wiretoll_phases::{Key, Side};
use wiretoll_study::Resume;

use super::key_log::KeyLog;
use super::library::{Certificates, Feature, Library, Quic, Stack};
use super::pump::establish;
use super::setup::TlsSetup;
use crate::pki::{SECP256R1, SECP384R1};
use crate::supplies::{Clock, Random};
use crate::wire::Wire;
use early_data::EarlyData;
use sessions::Sessions;

/// A leaf, and the six intermediates that webpki follows.
const LONGEST_CHAIN: u32 = 7;

pub const LIBRARY: Library = Library {
    word: wiretoll_study::Library::Rustls,
    features: &[Feature::Alpn, Feature::Quic],
    version: |_| Ok("rustls 0.23 with ring".into()),
    check,
    start,
};

fn check(setup: &TlsSetup, certificates: &Certificates) -> Result<()> {
    let signs = |key: &Key| {
        matches!(key, Key::Rsa(2048..=4096) | Key::Curve(SECP256R1 | SECP384R1) | Key::Ed25519)
    };
    ensure!(!setup.uses_psk, "it has no external PSK");
    ensure!(
        certificates.keys.iter().all(signs),
        "it takes only RSA-2048 to 4096, P-256, P-384 and Ed25519 keys"
    );
    ensure!(
        certificates.verified_chain.is_none_or(|length| length <= LONGEST_CHAIN),
        "it verifies no chain of over {LONGEST_CHAIN} certificates"
    );
    config::provider(setup, Side::Server)?;
    Ok(())
}

fn start(setup: &TlsSetup, side: Side, _: &dyn Random) -> Result<Box<dyn Stack>> {
    let key_log = KeyLog::default();
    Ok(match side {
        Side::Client => {
            let client = Client {
                config: RefCell::new(Arc::new(config::client(setup, &key_log)?)),
                server_name: setup.server_name.clone().try_into()?,
                resume: setup.resume,
                key_log,
            };
            client.forget_sessions();
            Box::new(client)
        }
        Side::Server => {
            Box::new(Server { config: Arc::new(config::server(setup, &key_log)?), key_log })
        }
    })
}

/// Whatever the trial's suite, QUIC's first packets are protected by this one.
fn initial_suite() -> Option<rustls::quic::Suite> {
    ring::cipher_suite::TLS13_AES_128_GCM_SHA256.tls13()?.quic_suite()
}

struct Client {
    config: RefCell<Arc<ClientConfig>>,
    server_name: ServerName<'static>,
    resume: Resume,
    key_log: KeyLog,
}

impl Stack for Client {
    fn handshake<'a>(&'a self, wire: Wire, _: &'a dyn Clock) -> LocalBoxFuture<'a, Result<Wire>> {
        async {
            let config = self.config.borrow().clone();
            let name = self.server_name.clone();
            if config.enable_early_data {
                let engine = EarlyData::new(ClientConnection::new(config, name)?);
                return Ok(establish(engine, wire, &self.key_log).await?);
            }
            let stream = TlsConnector::from(config).connect(name, wire).await?;
            Ok(Box::new(stream) as Wire)
        }
        .boxed_local()
    }

    fn key_log(&self) -> &KeyLog {
        &self.key_log
    }

    fn forget_sessions(&self) {
        let store = Resumption::store(Arc::new(Sessions::default()));
        let empty = match self.resume {
            Resume::None => Resumption::disabled(),
            Resume::Id => store.tls12_resumption(Tls12Resumption::SessionIdOnly),
            Resume::Ticket | Resume::ZeroRtt => store,
        };
        Arc::make_mut(&mut self.config.borrow_mut()).resumption = empty;
    }

    fn quic(&self) -> Option<Quic> {
        let config = self.config.borrow().clone();
        let crypto = QuicClientConfig::with_initial(config, initial_suite()?).ok()?;
        Some(Quic::Client(quinn::ClientConfig::new(Arc::new(crypto))))
    }
}

struct Server {
    config: Arc<ServerConfig>,
    key_log: KeyLog,
}

impl Stack for Server {
    fn handshake<'a>(&'a self, wire: Wire, _: &'a dyn Clock) -> LocalBoxFuture<'a, Result<Wire>> {
        async {
            if self.config.max_early_data_size > 0 {
                let engine = EarlyData::new(ServerConnection::new(self.config.clone())?);
                return Ok(establish(engine, wire, &self.key_log).await?);
            }
            let stream = TlsAcceptor::from(self.config.clone()).accept(wire).await?;
            Ok(Box::new(stream) as Wire)
        }
        .boxed_local()
    }

    fn key_log(&self) -> &KeyLog {
        &self.key_log
    }

    fn quic(&self) -> Option<Quic> {
        let crypto = QuicServerConfig::with_initial(self.config.clone(), initial_suite()?).ok()?;
        Some(Quic::Server(quinn::ServerConfig::with_crypto(Arc::new(crypto))))
    }
}
