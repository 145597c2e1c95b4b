//! rustls, with ring for its cryptography.

use std::cell::RefCell;
use std::sync::Arc;

use anyhow::{Context as _, Result, ensure};
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use rustls::client::{Resumption, Tls12Resumption};
use rustls::crypto::{CryptoProvider, ring};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::server::{NoServerSessionStorage, WebPkiClientVerifier};
use rustls::{ClientConfig, RootCertStore, ServerConfig};
use tokio_rustls::{TlsAcceptor, TlsConnector};
use wiretoll_phases::{Group, Key, Side};
use wiretoll_study::{Credential, Params, Resume, Version};

use super::setup::{Identity, TlsSetup};
use super::{KeyLog, Quic, Stack};
use crate::wire::Wire;

pub const VERSION: &str = "rustls 0.23 with ring";

/// An error says what rustls lacks for these parameters.
pub fn check(params: &Params, setup: &TlsSetup) -> Result<()> {
    /// A leaf, and the six intermediates that webpki follows.
    const LONGEST_CHAIN: u32 = 7;
    let signs =
        |key: Key| matches!(key, Key::Rsa(2048..=4096) | Key::Curve(23 | 24) | Key::Ed25519);
    ensure!(!setup.uses_psk, "it has no external PSK");
    ensure!(
        [&params.certificate, &params.issuer]
            .into_iter()
            .flatten()
            .filter_map(Credential::key)
            .all(signs),
        "it takes only RSA-2048 to 4096, P-256, P-384 and Ed25519 keys"
    );
    ensure!(setup.resume != Resume::ZeroRtt, "its 0-RTT is not wired into the lab");
    let verifies = !params.has_foreign_client() || params.mutual == Some(true);
    ensure!(
        !verifies || params.chain <= Some(LONGEST_CHAIN),
        "it verifies no chain of over {LONGEST_CHAIN} certificates"
    );
    provider(setup).map(drop)
}

fn provider(setup: &TlsSetup) -> Result<Arc<CryptoProvider>> {
    ensure!(setup.version >= Version::V1_2, "it starts at TLS 1.2");
    // Its successor, aws-lc, would add minutes to every build for the post-quantum groups alone.
    #[allow(deprecated)]
    let mut provider = ring::default_provider();
    provider.cipher_suites.retain(|suite| u16::from(suite.suite()) == setup.suite);
    ensure!(!provider.cipher_suites.is_empty(), "it lacks the suite");
    let curves = setup.curves().filter(|_| setup.version < Version::V1_3);
    let find = |name: String| {
        ring::ALL_KX_GROUPS.iter().copied().find(|group| {
            Group::by_name(&name).is_some_and(|wanted| wanted.id == u16::from(group.name()))
        })
    };
    provider.kx_groups = setup
        .group
        .iter()
        .cloned()
        .chain(curves)
        .map(find)
        .collect::<Option<_>>()
        .context("with ring it has only x25519, secp256r1 and secp384r1")?;
    Ok(Arc::new(provider))
}

enum Config {
    Client(RefCell<Arc<ClientConfig>>, ServerName<'static>),
    Server(Arc<ServerConfig>),
}

pub struct Rustls {
    config: Config,
    resume: Resume,
    key_log: KeyLog,
}

impl rustls::KeyLog for KeyLog {
    fn log(&self, label: &str, client_random: &[u8], secret: &[u8]) {
        self.add(label, client_random, secret);
    }
}

fn own(identity: &Identity) -> Result<(Vec<CertificateDer<'static>>, PrivateKeyDer<'static>)> {
    Ok((
        CertificateDer::pem_slice_iter(identity.chain.as_bytes()).collect::<Result<_, _>>()?,
        PrivateKeyDer::from_pem_slice(identity.key.as_bytes())?,
    ))
}

fn roots(peer: &Identity) -> Result<RootCertStore> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(
        CertificateDer::pem_slice_iter(peer.anchor.as_bytes()).flatten(),
    );
    Ok(roots)
}

impl Rustls {
    pub fn new(setup: &TlsSetup, side: Side) -> Result<Self> {
        let (provider, key_log, server) = (
            provider(setup)?,
            KeyLog::default(),
            setup.server.as_ref().context("rustls needs a certificate")?,
        );
        let versions = [if setup.version == Version::V1_3 {
            &rustls::version::TLS13
        } else {
            &rustls::version::TLS12
        }];
        let config = if side == Side::Client {
            let builder = ClientConfig::builder_with_provider(provider)
                .with_protocol_versions(&versions)?
                .with_root_certificates(roots(server)?);
            let mut config = match setup.client.as_ref().map(own).transpose()? {
                Some((chain, key)) => builder.with_client_auth_cert(chain, key)?,
                None => builder.with_no_client_auth(),
            };
            config.alpn_protocols.extend(setup.alpn().map(Vec::from));
            config.key_log = Arc::new(key_log.clone());
            Config::Client(RefCell::new(Arc::new(config)), setup.server_name.clone().try_into()?)
        } else {
            let verifier = match &setup.client {
                Some(client) => WebPkiClientVerifier::builder_with_provider(
                    roots(client)?.into(),
                    provider.clone(),
                )
                .clear_root_hint_subjects()
                .build()?,
                None => WebPkiClientVerifier::no_client_auth(),
            };
            let (chain, key) = own(server)?;
            let mut config = ServerConfig::builder_with_provider(provider)
                .with_protocol_versions(&versions)?
                .with_client_cert_verifier(verifier)
                .with_single_cert(chain, key)?;
            config.send_tls13_tickets = usize::from(setup.resume != Resume::None);
            if setup.resume != Resume::Id {
                config.session_storage = Arc::new(NoServerSessionStorage {});
            }
            if setup.resume == Resume::Ticket {
                config.ticketer = ring::Ticketer::new()?;
            }
            config.alpn_protocols.extend(setup.alpn().map(Vec::from));
            config.key_log = Arc::new(key_log.clone());
            Config::Server(Arc::new(config))
        };
        Ok(Self { config, resume: setup.resume, key_log })
    }
}

impl Stack for Rustls {
    fn handshake(&self, wire: Wire) -> LocalBoxFuture<'_, Result<Wire>> {
        async move {
            Ok(match &self.config {
                Config::Client(config, name) => {
                    let connector = TlsConnector::from(config.borrow().clone());
                    Box::new(connector.connect(name.clone(), wire).await?) as Wire
                }
                Config::Server(config) => {
                    Box::new(TlsAcceptor::from(config.clone()).accept(wire).await?)
                }
            })
        }
        .boxed_local()
    }

    fn key_log(&self) -> &KeyLog {
        &self.key_log
    }

    fn quic(&self) -> Option<Quic> {
        use quinn::crypto::rustls::{QuicClientConfig, QuicServerConfig};
        // Whatever the suite, QUIC's first packets are protected by this one.
        let initial = ring::cipher_suite::TLS13_AES_128_GCM_SHA256.tls13()?.quic_suite()?;
        Some(match &self.config {
            Config::Client(config, _) => Quic::Client(quinn::ClientConfig::new(Arc::new(
                QuicClientConfig::with_initial(config.borrow().clone(), initial).ok()?,
            ))),
            Config::Server(config) => Quic::Server(quinn::ServerConfig::with_crypto(Arc::new(
                QuicServerConfig::with_initial(config.clone(), initial).ok()?,
            ))),
        })
    }

    fn forget_sessions(&self) {
        if let Config::Client(config, _) = &self.config {
            Arc::make_mut(&mut config.borrow_mut()).resumption = match self.resume {
                Resume::None => Resumption::disabled(),
                Resume::Id => {
                    Resumption::default().tls12_resumption(Tls12Resumption::SessionIdOnly)
                }
                _ => Resumption::default(),
            };
        }
    }
}
