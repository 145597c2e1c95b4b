//! rustls's settings.

use std::sync::Arc;

use anyhow::{Context as _, Result, ensure};
use rustls::client::WebPkiServerVerifier;
use rustls::crypto::{CryptoProvider, SupportedKxGroup, ring};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::{NoServerSessionStorage, ProducesTickets, WebPkiClientVerifier};
use rustls::{ClientConfig, RootCertStore, ServerConfig, SupportedProtocolVersion};
use wiretoll_crypto::surroundings::is_simulated;
use wiretoll_phases::{Group, Side};
use wiretoll_study::{Resume, Version};

use super::simulated;
use crate::pki::Identity;
use crate::tls::key_log::KeyLog;
use crate::tls::setup::{EARLY_BYTES, TlsSetup};

impl rustls::KeyLog for KeyLog {
    fn log(&self, label: &str, client_random: &[u8], secret: &[u8]) {
        self.add(label, client_random, secret);
    }
}

/// One that has only the setup's suite and groups.
pub fn provider(setup: &TlsSetup, side: Side) -> Result<Arc<CryptoProvider>> {
    ensure!(setup.version >= Version::V1_2, "it starts at TLS 1.2");
    // Its successor, aws-lc, would add minutes to every build for the post-quantum groups alone.
    #[allow(deprecated)]
    let mut provider = ring::default_provider();
    provider.cipher_suites.retain(|suite| u16::from(suite.suite()) == setup.suite);
    ensure!(!provider.cipher_suites.is_empty(), "it lacks the suite");
    let mut names = Vec::from_iter(setup.group.clone());
    if setup.version < Version::V1_3 {
        names.extend(setup.curves());
    }
    let groups: Option<_> = names.iter().map(|name| group(name)).collect();
    provider.kx_groups = groups.context("with ring it has only x25519, secp256r1 and secp384r1")?;
    if is_simulated() {
        simulated::seed(&mut provider, side, setup.version);
    }
    Ok(Arc::new(provider))
}

fn group(name: &str) -> Option<&'static dyn SupportedKxGroup> {
    let wanted = Group::by_name(name)?;
    ring::ALL_KX_GROUPS.iter().copied().find(|group| u16::from(group.name()) == wanted.id)
}

pub fn client(setup: &TlsSetup, key_log: &KeyLog) -> Result<ClientConfig> {
    let provider = provider(setup, Side::Client)?;
    let roots = Arc::new(roots(server_identity(setup)?));
    let builder = ClientConfig::builder_with_provider(provider.clone())
        .with_protocol_versions(&[version(setup)])?
        .with_root_certificates(roots.clone());
    let mut config = match &setup.client {
        Some(own) => builder.with_client_auth_cert(chain(own)?, key(own)?)?,
        None => builder.with_no_client_auth(),
    };
    if is_simulated() {
        let usual = WebPkiServerVerifier::builder_with_provider(roots, provider).build()?;
        config.dangerous().set_certificate_verifier(Arc::new(simulated::Verifier(usual)));
        config.time_provider = Arc::new(simulated::Calendar);
    }
    config.enable_early_data = setup.resume == Resume::ZeroRtt;
    config.alpn_protocols = alpn(setup);
    config.key_log = Arc::new(key_log.clone());
    Ok(config)
}

pub fn server(setup: &TlsSetup, key_log: &KeyLog) -> Result<ServerConfig> {
    let provider = provider(setup, Side::Server)?;
    let own = server_identity(setup)?;
    let verifier = match &setup.client {
        Some(client) => {
            WebPkiClientVerifier::builder_with_provider(roots(client).into(), provider.clone())
                .clear_root_hint_subjects()
                .build()?
        }
        None => WebPkiClientVerifier::no_client_auth(),
    };
    let mut config = ServerConfig::builder_with_provider(provider)
        .with_protocol_versions(&[version(setup)])?
        .with_client_cert_verifier(verifier)
        .with_single_cert(chain(own)?, key(own)?)?;
    config.send_tls13_tickets = usize::from(setup.resume != Resume::None);
    // rustls takes early data only for a session that it has stored, so that none is replayed.
    if matches!(setup.resume, Resume::None | Resume::Ticket) {
        config.session_storage = Arc::new(NoServerSessionStorage {});
    }
    if setup.resume == Resume::Ticket {
        config.ticketer = ticketer()?;
    }
    if setup.resume == Resume::ZeroRtt {
        config.max_early_data_size = EARLY_BYTES as u32;
        config.send_half_rtt_data = true;
    }
    if is_simulated() {
        config.time_provider = Arc::new(simulated::Calendar);
    }
    config.alpn_protocols = alpn(setup);
    config.key_log = Arc::new(key_log.clone());
    Ok(config)
}

fn ticketer() -> Result<Arc<dyn ProducesTickets>> {
    if is_simulated() {
        return Ok(Arc::new(simulated::Ticketer::default()));
    }
    Ok(ring::Ticketer::new()?)
}

fn server_identity(setup: &TlsSetup) -> Result<&Identity> {
    setup.server.as_ref().context("rustls needs a certificate")
}

fn version(setup: &TlsSetup) -> &'static SupportedProtocolVersion {
    if setup.version == Version::V1_3 { &rustls::version::TLS13 } else { &rustls::version::TLS12 }
}

fn alpn(setup: &TlsSetup) -> Vec<Vec<u8>> {
    match &setup.alpn {
        Some(name) => vec![name.as_bytes().to_vec()],
        None => Vec::new(),
    }
}

fn chain(own: &Identity) -> Result<Vec<CertificateDer<'static>>> {
    Ok(CertificateDer::pem_slice_iter(own.chain.as_bytes()).collect::<Result<_, _>>()?)
}

fn key(own: &Identity) -> Result<PrivateKeyDer<'static>> {
    Ok(PrivateKeyDer::from_pem_slice(own.key.as_bytes())?)
}

fn roots(peer: &Identity) -> RootCertStore {
    let anchors = CertificateDer::pem_slice_iter(peer.anchor.as_bytes()).flatten();
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(anchors);
    roots
}
