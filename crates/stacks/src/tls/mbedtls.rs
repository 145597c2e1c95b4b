//! Mbed TLS 2.28, which most firmware uses.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::io::{self, ErrorKind, Read, Write};
use std::rc::Rc;
use std::sync::Arc;

use anyhow::{Context as _, Result, ensure};
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use mbedtls::error::codes;
use mbedtls::pk::{EcGroupId, Pk};
use mbedtls::rng::{CtrDrbg, OsEntropy};
use mbedtls::ssl::config::{AuthMode, Endpoint, Preset, Transport, UseSessionTickets};
use mbedtls::ssl::ticket::TicketContext;
use mbedtls::ssl::{Config, Context};
use mbedtls::x509::Certificate;
use wiretoll_phases::{Exchange, Group, Key, Side, Suite};
use wiretoll_study::{Credential, Params, Resume, Version};

use super::pump::{Engine, establish};
use super::setup::TlsSetup;
use super::{KeyLog, PSK, Stack};
use crate::wire::Wire;

pub const VERSION: &str = "Mbed TLS 2.28";

/// An error says what Mbed TLS lacks for these parameters.
pub fn check(params: &Params, setup: &TlsSetup) -> Result<()> {
    let is_known = |key: Key| matches!(key, Key::Rsa(2048..) | Key::Curve(_));
    ensure!(setup.version < Version::V1_3, "version 2.28 ends at TLS 1.2");
    ensure!(
        raw::has_suite(setup.suite)
            && params.suite().is_some_and(|suite| !suite.name.contains("RC4")),
        "it lacks the suite"
    );
    ensure!(
        Suite::by_id(setup.suite).is_some_and(|suite| suite.exchange != Exchange::Dhe)
            || setup.group.as_deref() == Some("dh-2048"),
        "its DHE group is dh-2048"
    );
    ensure!(
        [&params.certificate, &params.issuer]
            .into_iter()
            .flatten()
            .filter_map(Credential::key)
            .all(is_known),
        "it takes only ECDSA keys, and RSA keys from 2048 bits"
    );
    ensure!(setup.resume != Resume::Id, "it resumes here only by ticket");
    curves(setup).map(drop)
}

fn curves(setup: &TlsSetup) -> Result<Vec<mbedtls_sys::ecp_group_id>> {
    let known = [
        (19, EcGroupId::SecP192R1),
        (21, EcGroupId::SecP224R1),
        (23, EcGroupId::SecP256R1),
        (24, EcGroupId::SecP384R1),
        (25, EcGroupId::SecP521R1),
        (29, EcGroupId::Curve25519),
    ];
    let find = |name: String| {
        known
            .into_iter()
            .find(|curve| Group::by_name(&name).is_some_and(|group| group.id == curve.0))
            .map(|curve| curve.1.into())
    };
    let names =
        setup.group.iter().filter(|group| !group.contains("dh")).cloned().chain(setup.curves());
    names.map(find).collect::<Option<_>>().context("it lacks the group")
}

pub struct MbedTls {
    config: Arc<Config>,
    /// A client's.
    server_name: Option<String>,
    session: Option<Rc<RefCell<Vec<u8>>>>,
    key_log: KeyLog,
}

impl MbedTls {
    pub fn new(setup: &TlsSetup, side: Side) -> Result<Self> {
        use mbedtls::ssl::Version as Wire;
        let mut config = Config::new(
            if side == Side::Client { Endpoint::Client } else { Endpoint::Server },
            Transport::Stream,
            Preset::Default,
        );
        let random = Arc::new(CtrDrbg::new(Arc::new(OsEntropy::new()), None)?);
        let version = || {
            [Wire::Tls1_0, Wire::Tls1_1, Wire::Tls1_2]
                .into_iter()
                .nth(setup.version as usize)
                .context("no TLS 1.3")
        };
        config.set_rng(random.clone());
        config.set_min_version(version()?)?;
        config.set_max_version(version()?)?;
        config.set_ciphersuites(Arc::new(vec![setup.suite.into(), 0]));
        if let curves @ [_, ..] = &curves(setup)?[..] {
            config.set_curves(Arc::new([curves, &[EcGroupId::None.into()]].concat()));
        }
        let (own, peer) = setup.identities(side);
        let terminated = |pem: &str| [pem.as_bytes(), &[0]].concat();
        if let Some(own) = own {
            config.push_cert(
                Arc::new(Certificate::from_pem_multiple(&terminated(&own.chain))?),
                Arc::new(Pk::from_private_key(&terminated(&own.key), None)?),
            )?;
        }
        config.set_authmode(if peer.is_some() { AuthMode::Required } else { AuthMode::None });
        if let Some(peer) = peer {
            config.set_ca_list(
                Arc::new(Certificate::from_pem_multiple(&terminated(&peer.anchor))?),
                None,
            );
        }
        if setup.uses_psk {
            config.set_psk(&PSK.1, PSK.0)?;
        }
        let resumes = setup.resume == Resume::Ticket;
        config.set_session_tickets(if resumes {
            UseSessionTickets::Enabled
        } else {
            UseSessionTickets::Disabled
        });
        if resumes && side == Side::Server {
            config.set_session_tickets_callback(Arc::new(TicketContext::new(
                random,
                mbedtls::cipher::raw::CipherType::Aes128Gcm,
                86_400,
            )?));
        }
        let server_name = (side == Side::Client).then(|| setup.server_name.clone());
        Ok(Self {
            config: Arc::new(config),
            session: (resumes && side == Side::Client).then(Rc::default),
            server_name,
            key_log: KeyLog::default(),
        })
    }
}

impl Stack for MbedTls {
    fn handshake(&self, wire: Wire) -> LocalBoxFuture<'_, Result<Wire>> {
        async {
            // The buffers refuse to be written at first, which leaves a moment to offer a session.
            let mut context = Context::new(self.config.clone());
            context.establish(Buffers::default(), self.server_name.as_deref()).ok();
            let buffers = context.io_mut().context("Mbed TLS could not start")?;
            buffers.is_open = true;
            if let Some(session) =
                self.session.as_ref().filter(|session| !session.borrow().is_empty())
            {
                raw::restart_with_session(&mut context, &session.borrow());
            }
            Ok(establish(
                Connection { context, session: self.session.clone() },
                wire,
                &self.key_log,
            )
            .await?)
        }
        .boxed_local()
    }

    fn key_log(&self) -> &KeyLog {
        &self.key_log
    }

    fn forget_sessions(&self) {
        self.session.iter().for_each(|session| session.borrow_mut().clear());
    }
}

#[derive(Default)]
struct Buffers {
    input: VecDeque<u8>,
    output: Vec<u8>,
    is_open: bool,
}

impl Read for Buffers {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.input.is_empty() {
            Err(ErrorKind::WouldBlock.into())
        } else {
            self.input.read(buffer)
        }
    }
}

impl Write for Buffers {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.is_open { self.output.write(bytes) } else { Err(ErrorKind::WouldBlock.into()) }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct Connection {
    context: Context<Buffers>,
    session: Option<Rc<RefCell<Vec<u8>>>>,
}

impl Engine for Connection {
    fn handshake(&mut self) -> io::Result<()> {
        match self.context.handshake() {
            Err(error) if error.high_level() == Some(codes::SslWantRead) => {
                return Err(ErrorKind::WouldBlock.into());
            }
            other => other.map_err(io::Error::other)?,
        }
        self.session
            .iter()
            .for_each(|session| *session.borrow_mut() = raw::saved_session(&self.context));
        Ok(())
    }

    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.context.read(buffer)
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.context.write(bytes)
    }

    fn close(&mut self) {
        raw::close_notify(&mut self.context);
    }

    fn feed(&mut self, received: &[u8]) {
        self.context.io_mut().into_iter().for_each(|buffers| buffers.input.extend(received));
    }

    fn take_output(&mut self, into: &mut Vec<u8>) {
        self.context.io_mut().into_iter().for_each(|buffers| into.append(&mut buffers.output));
    }

    fn master_secret(&mut self) -> Option<Vec<u8>> {
        raw::master_secret(&self.context)
    }
}

/// What the `mbedtls` crate does not wrap. Each context here is live for the whole call.
#[allow(unsafe_code)]
mod raw {
    use mbedtls_sys::*;

    type Context = super::Context<super::Buffers>;

    pub fn has_suite(id: u16) -> bool {
        // SAFETY: it only searches a static table.
        !unsafe { ssl_ciphersuite_from_id(id.into()) }.is_null()
    }

    /// The crate's own `close` also drops the buffers, and with them the alert.
    pub fn close_notify(context: &mut Context) {
        // SAFETY: the context is live.
        unsafe { ssl_close_notify(context.into()) };
    }

    pub fn master_secret(context: &Context) -> Option<Vec<u8>> {
        // SAFETY: the session is null or lives as long as the context.
        Some(unsafe { ssl_get_session_pointer(context.into()).as_ref() }?.master.to_vec())
    }

    pub fn saved_session(context: &Context) -> Vec<u8> {
        let (mut saved, mut len) = (vec![0; 1 << 15], 0);
        // SAFETY: a finished handshake has a session, and no more than the buffer's length is written.
        let result = unsafe {
            ssl_session_save(
                ssl_get_session_pointer(context.into()),
                saved.as_mut_ptr(),
                saved.len(),
                &mut len,
            )
        };
        saved.truncate(if result == 0 { len } else { 0 });
        saved
    }

    /// A session that cannot be loaded gives a full handshake, which fails the trial's check.
    pub fn restart_with_session(context: &mut Context, saved: &[u8]) {
        // SAFETY: the session is initialised before its use and freed after it; the context copies it.
        unsafe {
            let mut session = std::mem::zeroed();
            ssl_session_init(&mut session);
            if ssl_session_load(&mut session, saved.as_ptr(), saved.len()) == 0
                && ssl_session_reset(context.into()) == 0
            {
                ssl_set_session(context.into(), &session);
            }
            ssl_session_free(&mut session);
        }
    }
}
