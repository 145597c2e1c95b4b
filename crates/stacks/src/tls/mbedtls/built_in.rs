//! What Mbed TLS can run, and its settings.

use std::sync::Arc;

use anyhow::{Context as _, Result, bail, ensure};
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use mbedtls::cipher::raw::CipherType;
use mbedtls::pk::{EcGroupId, Pk};
use mbedtls::rng::{CtrDrbg, OsEntropy};
use mbedtls::ssl::config::{AuthMode, Endpoint, Preset, Transport, UseSessionTickets};
use mbedtls::ssl::ticket::TicketContext;
use mbedtls::ssl::{self, Config};
use mbedtls::x509::Certificate;
use mbedtls_sys::ecp_group_id;
use wiretoll_phases::{Exchange, Group, Key, Side, Suite};
use wiretoll_study::{Resume, Version};

use super::connection::{Connection, SavedSession};
use super::raw;
use crate::supplies::{Clock, Random};
use crate::tls::key_log::KeyLog;
use crate::tls::library::{Certificates, Stack};
use crate::tls::pump::establish;
use crate::tls::setup::{PSK_IDENTITY, PSK_KEY, TlsSetup};
use crate::wire::Wire;

const TICKET_LIFETIME_S: u32 = 86_400;
/// What ends a list of suites.
const NO_SUITE: i32 = 0;

pub fn check(setup: &TlsSetup, certificates: &Certificates) -> Result<()> {
    ensure!(setup.version < Version::V1_3, "version 2.28 ends at TLS 1.2");
    let suite = Suite::by_id(setup.suite).context("it lacks the suite")?;
    ensure!(raw::has_suite(suite.id) && !suite.name.contains("RC4"), "it lacks the suite");
    ensure!(
        suite.exchange != Exchange::Dhe || setup.group.as_deref() == Some("dh-2048"),
        "its DHE group is dh-2048"
    );
    ensure!(
        certificates.keys.iter().all(|key| matches!(key, Key::Rsa(2048..) | Key::Curve(_))),
        "it takes only ECDSA keys, and RSA keys from 2048 bits"
    );
    ensure!(setup.resume != Resume::Id, "it resumes here only by ticket");
    curves(setup)?;
    Ok(())
}

fn curves(setup: &TlsSetup) -> Result<Vec<ecp_group_id>> {
    setup.all_curves().iter().map(|name| curve(name).context("it lacks the group")).collect()
}

fn curve(name: &str) -> Option<ecp_group_id> {
    let curve = match Group::by_name(name)?.name {
        "secp192r1" => EcGroupId::SecP192R1,
        "secp224r1" => EcGroupId::SecP224R1,
        "secp256r1" => EcGroupId::SecP256R1,
        "secp384r1" => EcGroupId::SecP384R1,
        "secp521r1" => EcGroupId::SecP521R1,
        "x25519" => EcGroupId::Curve25519,
        _ => return None,
    };
    Some(curve.into())
}

fn version(setup: &TlsSetup) -> Result<ssl::Version> {
    match setup.version {
        Version::V1_0 => Ok(ssl::Version::Tls1_0),
        Version::V1_1 => Ok(ssl::Version::Tls1_1),
        Version::V1_2 => Ok(ssl::Version::Tls1_2),
        Version::V1_3 => bail!("no TLS 1.3"),
    }
}

pub fn start(setup: &TlsSetup, side: Side, _: &dyn Random) -> Result<Box<dyn Stack>> {
    let endpoint = if side == Side::Client { Endpoint::Client } else { Endpoint::Server };
    let mut config = Config::new(endpoint, Transport::Stream, Preset::Default);
    let generator = Arc::new(CtrDrbg::new(Arc::new(OsEntropy::new()), None)?);
    config.set_rng(generator.clone());
    set_algorithms(&mut config, setup)?;
    set_credentials(&mut config, setup, side)?;
    let resumes = setup.resume == Resume::Ticket;
    let tickets = if resumes { UseSessionTickets::Enabled } else { UseSessionTickets::Disabled };
    config.set_session_tickets(tickets);
    if resumes && side == Side::Server {
        let issuer = TicketContext::new(generator, CipherType::Aes128Gcm, TICKET_LIFETIME_S)?;
        config.set_session_tickets_callback(Arc::new(issuer));
    }
    let is_client = side == Side::Client;
    Ok(Box::new(MbedTls {
        config: Arc::new(config),
        server_name: if is_client { Some(setup.server_name.clone()) } else { None },
        session: if is_client && resumes { Some(SavedSession::default()) } else { None },
        key_log: KeyLog::default(),
    }))
}

fn set_algorithms(config: &mut Config, setup: &TlsSetup) -> Result<()> {
    config.set_min_version(version(setup)?)?;
    config.set_max_version(version(setup)?)?;
    config.set_ciphersuites(Arc::new(vec![setup.suite.into(), NO_SUITE]));
    let mut curves = curves(setup)?;
    if !curves.is_empty() {
        curves.push(EcGroupId::None.into());
        config.set_curves(Arc::new(curves));
    }
    Ok(())
}

fn set_credentials(config: &mut Config, setup: &TlsSetup, side: Side) -> Result<()> {
    if let Some(own) = setup.identity(side) {
        let chain = Certificate::from_pem_multiple(&terminated(&own.chain))?;
        let key = Pk::from_private_key(&terminated(&own.key), None)?;
        config.push_cert(Arc::new(chain), Arc::new(key))?;
    }
    if let Some(peer) = setup.identity(side.other()) {
        let anchors = Certificate::from_pem_multiple(&terminated(&peer.anchor))?;
        config.set_authmode(AuthMode::Required);
        config.set_ca_list(Arc::new(anchors), None);
    } else {
        config.set_authmode(AuthMode::None);
    }
    if setup.uses_psk {
        config.set_psk(PSK_KEY, PSK_IDENTITY)?;
    }
    Ok(())
}

/// Mbed TLS reads PEM only from a C string.
fn terminated(pem: &str) -> Vec<u8> {
    [pem.as_bytes(), &[0]].concat()
}

struct MbedTls {
    config: Arc<Config>,
    /// A client's.
    server_name: Option<String>,
    /// For a client that resumes.
    session: Option<SavedSession>,
    key_log: KeyLog,
}

impl Stack for MbedTls {
    fn handshake<'a>(&'a self, wire: Wire, _: &'a dyn Clock) -> LocalBoxFuture<'a, Result<Wire>> {
        async {
            let name = self.server_name.as_deref();
            let connection = Connection::new(self.config.clone(), name, self.session.clone())?;
            Ok(establish(connection, wire, &self.key_log).await?)
        }
        .boxed_local()
    }

    fn key_log(&self) -> &KeyLog {
        &self.key_log
    }

    fn forget_sessions(&self) {
        if let Some(session) = &self.session {
            session.borrow_mut().clear();
        }
    }
}
