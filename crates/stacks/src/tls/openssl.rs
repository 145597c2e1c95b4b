//! The vendored OpenSSL. Everything that changes a byte count is set here, not by the host.

use std::future::poll_fn;
use std::io;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker, ready};
use std::time::Duration;

use anyhow::{Context as _, Result, bail};
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use openssl::pkey::PKey;
use openssl::ssl::{
    self, Ssl, SslContext, SslContextBuilder, SslMethod, SslMode, SslOptions, SslSession,
    SslSessionCacheMode, SslVerifyMode, SslVersion,
};
use openssl::x509::verify::X509VerifyFlags;
use openssl::x509::{X509, X509VerifyResult};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_openssl::SslStream;
use wiretoll_phases::{Exchange, Side, Suite};
use wiretoll_study::{Resume, Version};

use super::setup::TlsSetup;
use super::{KeyLog, PSK, Stack};
use crate::wire::Wire;

/// What either end may send before the handshake is done: more than TCP's first window takes.
const EARLY_BYTES: usize = 16_384;

/// Options of `ssl.h` that the `openssl` crate does not name.
const ALLOW_NO_DHE_KEX: u64 = 1 << 10;
const NO_ANTI_REPLAY: u64 = 1 << 24;
const PREFER_NO_DHE_KEX: u64 = 1 << 35;

/// The latest that a client was given.
type Memory = Option<SslSession>;

pub struct OpenSsl {
    side: Side,
    context: SslContext,
    server_name: String,
    sends_early_data: bool,
    datagram_mtu: Option<u32>,
    memory: Arc<Mutex<Memory>>,
    key_log: KeyLog,
}

fn lock(memory: &Mutex<Memory>) -> MutexGuard<'_, Memory> {
    memory.lock().unwrap_or_else(PoisonError::into_inner)
}

impl OpenSsl {
    pub fn new(setup: &TlsSetup, side: Side) -> Result<Self> {
        wiretoll_crypto::init();
        let mut builder = SslContext::builder(if setup.datagram_mtu.is_some() {
            SslMethod::dtls()
        } else {
            SslMethod::tls()
        })?;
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
        algorithms(&mut builder, setup, side)?;
        credentials(&mut builder, setup, side)?;
        transport(&mut builder, setup, side)?;
        let memory = Arc::<Mutex<Memory>>::default();
        sessions(&mut builder, setup.resume, side, memory.clone())?;
        let key_log = KeyLog::default();
        let log = key_log.clone();
        builder.set_keylog_callback(move |_, line| log.add_line(line));
        let (server_name, sends_early_data) =
            (setup.server_name.clone(), setup.resume == Resume::ZeroRtt);
        Ok(Self {
            side,
            context: builder.build(),
            server_name,
            sends_early_data,
            datagram_mtu: setup.datagram_mtu,
            memory,
            key_log,
        })
    }
}

fn transport(builder: &mut SslContextBuilder, setup: &TlsSetup, side: Side) -> Result<()> {
    match setup.alpn() {
        Some(name) if side == Side::Client => {
            builder.set_alpn_protos(&[&[name.len() as u8], name].concat())?
        }
        Some(name) => builder.set_alpn_select_callback(move |_, _| Ok(name)),
        None => {}
    }
    if setup.datagram_mtu.is_some() {
        builder.set_options(SslOptions::NO_QUERY_MTU);
    }
    if setup.datagram_mtu.is_some() && side == Side::Server {
        // A real server spends a round trip on a cookie, so that it cannot be aimed at others.
        let cookie: [u8; 32] = rand::random();
        builder.set_options(SslOptions::COOKIE_EXCHANGE);
        builder.set_cookie_verify_cb(move |_, given| given == cookie);
        builder.set_cookie_generate_cb(move |_, out| {
            out[..cookie.len()].copy_from_slice(&cookie);
            Ok(cookie.len())
        });
    }
    Ok(())
}

fn algorithms(builder: &mut SslContextBuilder, setup: &TlsSetup, side: Side) -> Result<()> {
    let version = match setup.version {
        _ if setup.datagram_mtu.is_some() => SslVersion::DTLS1_2,
        Version::V1_0 => SslVersion::TLS1,
        Version::V1_1 => SslVersion::TLS1_1,
        Version::V1_2 => SslVersion::TLS1_2,
        Version::V1_3 => SslVersion::TLS1_3,
    };
    builder.set_min_proto_version(Some(version))?;
    builder.set_max_proto_version(Some(version))?;
    let suite = Suite::by_id(setup.suite).context("unknown suite")?;
    let offered = wiretoll_crypto::offered_suites()
        .iter()
        .find(|offered| offered.id == suite.id)
        .context("OpenSSL lacks the suite")?;
    match suite.exchange {
        Exchange::Tls13 => builder.set_ciphersuites(offered.openssl_name)?,
        _ => builder.set_cipher_list(offered.openssl_name)?,
    }
    let mut groups: Vec<String> = Vec::new();
    match (suite.exchange, &setup.group) {
        (Exchange::Dhe, Some(group)) if side == Side::Server => {
            builder.set_tmp_dh(&*crate::pki::dh_parameters(group)?)?
        }
        (Exchange::Tls13 | Exchange::Ecdhe, Some(group)) => groups.push(group.clone()),
        (Exchange::Tls13, None) => drop(
            builder.set_options(SslOptions::from_bits_retain(ALLOW_NO_DHE_KEX | PREFER_NO_DHE_KEX)),
        ),
        _ => {}
    }
    if setup.version < Version::V1_3 {
        // Before TLS 1.3, the list of groups must also cover the certificates' curves.
        groups.extend(setup.curves());
    }
    if let [only] = &groups[..]
        && setup.version == Version::V1_3
    {
        // A curve to fall back on, as real clients list. It gets no key share, and with it a
        // post-quantum hello differs from a classical one by its share alone.
        groups.push(if only == "x25519" { "secp256r1" } else { "x25519" }.into());
    }
    match side {
        Side::Client if setup.hello_retry => groups.reverse(),
        Side::Server if setup.hello_retry => groups.truncate(1),
        _ => {}
    }
    if groups.is_empty() {
        groups.push("x25519".into());
    }
    // OpenSSL drops a group that is listed twice.
    Ok(builder.set_groups_list(&groups.join(":"))?)
}

fn credentials(builder: &mut SslContextBuilder, setup: &TlsSetup, side: Side) -> Result<()> {
    let (own, peer) = setup.identities(side);
    if let Some(own) = own {
        let mut chain = X509::stack_from_pem(own.chain.as_bytes())?.into_iter();
        builder.set_certificate(&*chain.next().context("no certificate")?)?;
        chain.try_for_each(|certificate| builder.add_extra_chain_cert(certificate))?;
        builder.set_private_key(&*PKey::private_key_from_pem(own.key.as_bytes())?)?;
    }
    if let Some(peer) = peer {
        for anchor in X509::stack_from_pem(peer.anchor.as_bytes())? {
            builder.cert_store_mut().add_cert(anchor)?;
        }
        builder.set_verify(SslVerifyMode::PEER | SslVerifyMode::FAIL_IF_NO_PEER_CERT);
        // A user's own chain may lack its root, or have expired.
        builder
            .verify_param_mut()
            .set_flags(X509VerifyFlags::PARTIAL_CHAIN | X509VerifyFlags::NO_CHECK_TIME)?;
        match setup.server_name.parse() {
            _ if side == Side::Server => {}
            Ok(address) => builder.verify_param_mut().set_ip(address)?,
            Err(_) => builder.verify_param_mut().set_host(&setup.server_name)?,
        }
    }
    let write_key = |out: &mut [u8]| {
        out[..PSK.1.len()].copy_from_slice(&PSK.1);
        Ok(PSK.1.len())
    };
    match side {
        Side::Client if setup.uses_psk => {
            builder.set_psk_client_callback(move |_, _, identity, key| {
                identity[..=PSK.0.len()].copy_from_slice(&[PSK.0.as_bytes(), &[0]].concat());
                write_key(key)
            })
        }
        Side::Server if setup.uses_psk => {
            builder.set_psk_server_callback(move |_, identity, key| {
                if identity == Some(PSK.0.as_bytes()) { write_key(key) } else { Ok(0) }
            });
        }
        _ => {}
    }
    Ok(())
}

fn sessions(
    builder: &mut SslContextBuilder,
    resume: Resume,
    side: Side,
    memory: Arc<Mutex<Memory>>,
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
        builder.set_options(SslOptions::from_bits_retain(NO_ANTI_REPLAY));
    }
    builder.set_session_cache_mode(match (side, resume) {
        (Side::Server, Resume::Id) => SslSessionCacheMode::SERVER,
        (Side::Server, _) | (_, Resume::None) => SslSessionCacheMode::OFF,
        (Side::Client, _) => SslSessionCacheMode::CLIENT | SslSessionCacheMode::NO_INTERNAL_STORE,
    });
    if side == Side::Client {
        builder.set_new_session_callback(move |_, session| *lock(&memory) = Some(session));
    }
    Ok(())
}

impl Stack for OpenSsl {
    fn handshake(&self, wire: Wire) -> LocalBoxFuture<'_, Result<Wire>> {
        async {
            let mut ssl = Ssl::new(&self.context)?;
            let session = lock(&self.memory).clone();
            if let Some(mtu) = self.datagram_mtu {
                ssl.set_mtu(mtu)?;
            }
            if self.side == Side::Client {
                if self.server_name.parse::<std::net::IpAddr>().is_err() {
                    ssl.set_hostname(&self.server_name)?;
                }
                ssl.set_connect_state();
                if let Some(session) = &session {
                    wiretoll_crypto::offer_session(&mut ssl, session)?;
                }
            } else {
                ssl.set_accept_state();
            }
            let mut stream = SslStream::new(ssl, wire)?;
            if self.sends_early_data && (self.side == Side::Server || session.is_some()) {
                return Ok(Box::new(EarlyData {
                    stream,
                    side: self.side,
                    is_early: true,
                    written: 0,
                    reader: None,
                }) as Wire);
            }
            shake_hands(&mut stream, self.datagram_mtu.is_some()).await?;
            Ok(Box::new(stream) as Wire)
        }
        .boxed_local()
    }

    fn key_log(&self) -> &KeyLog {
        &self.key_log
    }

    fn forget_sessions(&self) {
        *lock(&self.memory) = None;
    }
}

async fn shake_hands(stream: &mut SslStream<Wire>, is_dtls: bool) -> Result<()> {
    /// DTLS resends a flight only when it is called after its own timer has run out.
    const RECALL: Duration = Duration::from_millis(100);
    let mut handshake =
        poll_fn(|context| pending_if_blocked(Pin::new(&mut *stream).poll_do_handshake(context)));
    let done = loop {
        if !is_dtls {
            break handshake.await;
        }
        if let Ok(done) = tokio::time::timeout(RECALL, &mut handshake).await {
            break done;
        }
    };
    let verdict = stream.ssl().verify_result();
    if done.is_err() && verdict != X509VerifyResult::OK {
        bail!("the certificate is refused ({verdict}); for your own server, name its CA with `ca`");
    }
    Ok(done?)
}

/// OpenSSL flushes each flight, and the `openssl` crate reports a flush that has to wait as an
/// error. The wire has taken the waker by then, and the same call may be made again.
fn pending_if_blocked<T>(polled: Poll<Result<T, ssl::Error>>) -> Poll<Result<T, ssl::Error>> {
    if let Poll::Ready(Err(error)) = &polled
        && error.io_error().is_some_and(|cause| cause.kind() == io::ErrorKind::WouldBlock)
    {
        return Poll::Pending;
    }
    polled
}

/// A stream whose handshake runs beneath its first request: the client sends that as early data,
/// and the server answers without waiting for the client's Finished.
struct EarlyData {
    stream: SslStream<Wire>,
    side: Side,
    is_early: bool,
    written: usize,
    /// A read would finish the client's handshake, and so waits for the first request.
    reader: Option<Waker>,
}

impl AsyncRead for EarlyData {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        if self.is_early && self.side == Side::Client {
            self.reader = Some(context.waker().clone());
            return Poll::Pending;
        }
        if self.is_early {
            let len = ready!(pending_if_blocked(
                Pin::new(&mut self.stream)
                    .poll_read_early_data(context, buffer.initialize_unfilled())
            ))
            .map_err(io::Error::other)?;
            buffer.advance(len);
            if len > 0 {
                return Poll::Ready(Ok(()));
            }
            self.is_early = false;
        }
        if !self.stream.ssl().is_init_finished() {
            // Left to itself, a read would leave room for more early data and never send the Finished.
            ready!(pending_if_blocked(Pin::new(&mut self.stream).poll_do_handshake(context)))
                .map_err(io::Error::other)?;
        }
        Pin::new(&mut self.stream).poll_read(context, buffer)
    }
}

impl AsyncWrite for EarlyData {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        if self.is_early && self.written < EARLY_BYTES {
            let part = &bytes[..bytes.len().min(EARLY_BYTES - self.written)];
            let len = ready!(pending_if_blocked(
                Pin::new(&mut self.stream).poll_write_early_data(context, part)
            ))
            .map_err(io::Error::other)?;
            self.written += len;
            return Poll::Ready(Ok(len));
        }
        if self.is_early {
            // The client's one early request has been read, so that only its end can follow.
            ready!(pending_if_blocked(
                Pin::new(&mut self.stream).poll_read_early_data(context, &mut [0])
            ))
            .map_err(io::Error::other)?;
            self.is_early = false;
        }
        Pin::new(&mut self.stream).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        if self.side == Side::Client && self.written > 0 {
            self.is_early = false;
            self.reader.take().into_iter().for_each(Waker::wake);
        }
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
