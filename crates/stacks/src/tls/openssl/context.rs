//! OpenSSL's settings. Everything that changes a byte count is set here, not by the host.

use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context as _, Result};
use openssl::pkey::PKey;
use openssl::ssl::{
    SslContext, SslContextBuilder, SslMethod, SslMode, SslOptions, SslSession, SslSessionCacheMode,
    SslVerifyMode, SslVersion,
};
use openssl::x509::X509;
use openssl::x509::verify::X509VerifyFlags;
use wiretoll_phases::{Exchange, Side, Suite};
use wiretoll_study::{Resume, Version};

use crate::pki::{Identity, dh_parameters};
use crate::supplies::Random;
use crate::tls::key_log::KeyLog;
use crate::tls::setup::{EARLY_BYTES, PSK_IDENTITY, PSK_KEY, TlsSetup};

/// Options of `ssl.h` that the `openssl` crate does not name.
const ALLOW_NO_DHE_KEX: SslOptions = SslOptions::from_bits_retain(1 << 10);
const NO_ANTI_REPLAY: SslOptions = SslOptions::from_bits_retain(1 << 24);
const PREFER_NO_DHE_KEX: SslOptions = SslOptions::from_bits_retain(1 << 35);

const COOKIE_BYTES: usize = 32;

/// The latest session that a client was given. Clones share it.
#[derive(Clone, Default)]
pub struct LatestSession(Arc<Mutex<Option<SslSession>>>);

impl LatestSession {
    pub fn get(&self) -> Option<SslSession> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn set(&self, session: Option<SslSession>) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = session;
    }
}

pub fn build(
    setup: &TlsSetup,
    side: Side,
    random: &dyn Random,
    latest: LatestSession,
    key_log: KeyLog,
) -> Result<SslContext> {
    wiretoll_crypto::init();
    let is_dtls = setup.datagram_mtu.is_some();
    let method = if is_dtls { SslMethod::dtls() } else { SslMethod::tls() };
    let mut builder = SslContext::builder(method)?;
    // Broken algorithms are here to be measured.
    builder.set_security_level(0);
    builder.set_options(
        SslOptions::DONT_INSERT_EMPTY_FRAGMENTS
            | SslOptions::NO_COMPRESSION
            | SslOptions::CIPHER_SERVER_PREFERENCE,
    );
    builder.set_mode(
        SslMode::NO_AUTO_CHAIN
            | SslMode::ENABLE_PARTIAL_WRITE
            | SslMode::ACCEPT_MOVING_WRITE_BUFFER
            | SslMode::AUTO_RETRY,
    );
    builder.set_read_ahead(true);
    set_version(&mut builder, setup)?;
    set_algorithms(&mut builder, setup, side)?;
    if let Some(own) = setup.identity(side) {
        present(&mut builder, own)?;
    }
    if let Some(peer) = setup.identity(side.other()) {
        trust(&mut builder, peer)?;
        if side == Side::Client {
            expect_name(&mut builder, &setup.server_name)?;
        }
    }
    if setup.uses_psk {
        set_psk(&mut builder, side);
    }
    if let Some(name) = &setup.alpn {
        set_alpn(&mut builder, name, side)?;
    }
    if is_dtls {
        builder.set_options(SslOptions::NO_QUERY_MTU);
    }
    if is_dtls && side == Side::Server {
        demand_cookie(&mut builder, random.bytes());
    }
    set_resumption(&mut builder, setup.resume, side, latest)?;
    builder.set_keylog_callback(move |_, line| key_log.add_line(line));
    Ok(builder.build())
}

fn set_version(builder: &mut SslContextBuilder, setup: &TlsSetup) -> Result<()> {
    let version = match setup.version {
        _ if setup.datagram_mtu.is_some() => SslVersion::DTLS1_2,
        Version::V1_0 => SslVersion::TLS1,
        Version::V1_1 => SslVersion::TLS1_1,
        Version::V1_2 => SslVersion::TLS1_2,
        Version::V1_3 => SslVersion::TLS1_3,
    };
    builder.set_min_proto_version(Some(version))?;
    builder.set_max_proto_version(Some(version))?;
    Ok(())
}

fn set_algorithms(builder: &mut SslContextBuilder, setup: &TlsSetup, side: Side) -> Result<()> {
    let suite = Suite::by_id(setup.suite).context("unknown suite")?;
    let offered = wiretoll_crypto::offered_suites()
        .iter()
        .find(|offered| offered.id == suite.id)
        .context("OpenSSL lacks the suite")?;
    match suite.exchange {
        Exchange::Tls13 => builder.set_ciphersuites(offered.openssl_name)?,
        _ => builder.set_cipher_list(offered.openssl_name)?,
    }
    match (suite.exchange, &setup.group) {
        (Exchange::Dhe, Some(group)) if side == Side::Server => {
            let parameters = dh_parameters(group)?;
            builder.set_tmp_dh(&parameters)?;
        }
        (Exchange::Tls13, None) => {
            builder.set_options(ALLOW_NO_DHE_KEX | PREFER_NO_DHE_KEX);
        }
        _ => {}
    }
    // OpenSSL drops a group that is listed twice.
    builder.set_groups_list(&groups(setup, suite.exchange, side).join(":"))?;
    Ok(())
}

fn groups(setup: &TlsSetup, exchange: Exchange, side: Side) -> Vec<String> {
    let mut groups = Vec::new();
    if let Some(group) = &setup.group
        && matches!(exchange, Exchange::Tls13 | Exchange::Ecdhe)
    {
        groups.push(group.clone());
    }
    if setup.version < Version::V1_3 {
        // Before TLS 1.3, the list of groups must also cover the certificates' curves.
        groups.extend(setup.curves());
    } else if let [only] = &groups[..] {
        // A curve to fall back on, as real clients list. It gets no key share, and with it a
        // post-quantum hello differs from a classical one by its share alone.
        let fallback = if only == "x25519" { "secp256r1" } else { "x25519" };
        groups.push(fallback.into());
    }
    if setup.hello_retry {
        // The client guesses the fallback, which the server lacks.
        match side {
            Side::Client => groups.reverse(),
            Side::Server => groups.truncate(1),
        }
    }
    if groups.is_empty() {
        groups.push("x25519".into());
    }
    groups
}

fn present(builder: &mut SslContextBuilder, own: &Identity) -> Result<()> {
    let mut chain = X509::stack_from_pem(own.chain.as_bytes())?.into_iter();
    let leaf = chain.next().context("no certificate")?;
    builder.set_certificate(&leaf)?;
    for issuer in chain {
        builder.add_extra_chain_cert(issuer)?;
    }
    let key = PKey::private_key_from_pem(own.key.as_bytes())?;
    builder.set_private_key(&key)?;
    Ok(())
}

fn trust(builder: &mut SslContextBuilder, peer: &Identity) -> Result<()> {
    for anchor in X509::stack_from_pem(peer.anchor.as_bytes())? {
        builder.cert_store_mut().add_cert(anchor)?;
    }
    builder.set_verify(SslVerifyMode::PEER | SslVerifyMode::FAIL_IF_NO_PEER_CERT);
    // A user's own chain may lack its root, or have expired.
    let lenient = X509VerifyFlags::PARTIAL_CHAIN | X509VerifyFlags::NO_CHECK_TIME;
    builder.verify_param_mut().set_flags(lenient)?;
    Ok(())
}

fn expect_name(builder: &mut SslContextBuilder, server_name: &str) -> Result<()> {
    match server_name.parse() {
        Ok(address) => builder.verify_param_mut().set_ip(address)?,
        Err(_) => builder.verify_param_mut().set_host(server_name)?,
    }
    Ok(())
}

/// Fills the start of a callback's buffer, and returns the length.
fn hand_over(bytes: &[u8], buffer: &mut [u8]) -> usize {
    buffer[..bytes.len()].copy_from_slice(bytes);
    bytes.len()
}

fn set_psk(builder: &mut SslContextBuilder, side: Side) {
    match side {
        Side::Client => builder.set_psk_client_callback(|_, _, identity, key| {
            let len = hand_over(PSK_IDENTITY.as_bytes(), identity);
            // The identity is a C string.
            identity[len] = 0;
            Ok(hand_over(PSK_KEY, key))
        }),
        Side::Server => builder.set_psk_server_callback(|_, identity, key| {
            let is_known = identity == Some(PSK_IDENTITY.as_bytes());
            Ok(if is_known { hand_over(PSK_KEY, key) } else { 0 })
        }),
    }
}

fn set_alpn(builder: &mut SslContextBuilder, name: &str, side: Side) -> Result<()> {
    if side == Side::Client {
        let list = [&[name.len() as u8], name.as_bytes()].concat();
        builder.set_alpn_protos(&list)?;
    } else {
        // The callback must return bytes that outlive it. A process starts only a few stacks.
        let name: &'static str = name.to_owned().leak();
        builder.set_alpn_select_callback(move |_, _| Ok(name.as_bytes()));
    }
    Ok(())
}

/// A real server spends a round trip on a cookie, so that it cannot be aimed at others.
fn demand_cookie(builder: &mut SslContextBuilder, cookie: [u8; COOKIE_BYTES]) {
    builder.set_options(SslOptions::COOKIE_EXCHANGE);
    builder.set_cookie_verify_cb(move |_, given| given == cookie);
    builder.set_cookie_generate_cb(move |_, buffer| Ok(hand_over(&cookie, buffer)));
}

fn set_resumption(
    builder: &mut SslContextBuilder,
    resume: Resume,
    side: Side,
    latest: LatestSession,
) -> Result<()> {
    if side == Side::Server {
        builder.set_session_id_context(b"wiretoll")?;
    }
    builder.set_num_tickets(usize::from(resume != Resume::None))?;
    if matches!(resume, Resume::None | Resume::Id) {
        builder.set_options(SslOptions::NO_TICKET);
    }
    if resume == Resume::ZeroRtt {
        builder.set_max_early_data(EARLY_BYTES as u32)?;
        // Parallel connections share one ticket.
        builder.set_options(NO_ANTI_REPLAY);
    }
    builder.set_session_cache_mode(match (side, resume) {
        (Side::Server, Resume::Id) => SslSessionCacheMode::SERVER,
        (Side::Server, _) | (_, Resume::None) => SslSessionCacheMode::OFF,
        (Side::Client, _) => SslSessionCacheMode::CLIENT | SslSessionCacheMode::NO_INTERNAL_STORE,
    });
    if side == Side::Client {
        builder.set_new_session_callback(move |_, session| latest.set(Some(session)));
    }
    Ok(())
}
