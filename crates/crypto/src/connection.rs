//! The calls on a TLS connection that the `openssl` crate does not wrap.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_ulong, c_void};
use std::sync::LazyLock;
use std::time::Duration;

use foreign_types::ForeignTypeRef;
use openssl::error::ErrorStack;
use openssl::ex_data::Index;
use openssl::ssl::{Ssl, SslRef, SslSession, SslSessionRef};
use openssl_sys as sys;

/// From `ssl.h` and `ssl3.h`.
const DTLS_CTRL_GET_TIMEOUT: c_int = 73;
const SSL_EARLY_DATA_ACCEPTED: c_int = 2;
const SSL3_RT_HANDSHAKE: c_int = 22;

/// A whole handshake message, with its header.
pub struct Message<'a> {
    pub is_sent: bool,
    pub bytes: &'a [u8],
}

type Watcher = Box<dyn FnMut(Message) + Send + Sync>;
type Callback =
    unsafe extern "C" fn(c_int, c_int, c_int, *const u8, usize, *mut sys::SSL, *mut c_void);

/// Where a connection keeps its watcher.
static WATCHER: LazyLock<Result<Index<Ssl, Watcher>, ErrorStack>> =
    LazyLock::new(Ssl::new_ex_index);

unsafe extern "C" {
    fn SSL_set_msg_callback(ssl: *mut sys::SSL, callback: Callback);
    fn SSL_get_early_data_status(ssl: *const sys::SSL) -> c_int;
    fn SSL_SESSION_get_ticket_lifetime_hint(session: *const sys::SSL_SESSION) -> c_ulong;
}

/// Asks a client to resume `session`.
pub fn offer_session(ssl: &mut SslRef, session: &SslSessionRef) -> Result<(), ErrorStack> {
    let copy = SslSession::from_der(&session.to_der()?)?;
    // SAFETY: a session belongs to one context. A copy through DER belongs to none, so it fits any.
    unsafe { ssl.set_session(&copy) }
}

/// For how long the server has said that it takes the session's ticket.
pub fn ticket_lifetime(session: &SslSessionRef) -> Duration {
    // SAFETY: the session is live, and is only read.
    let seconds = unsafe { SSL_SESSION_get_ticket_lifetime_hint(session.as_ptr()) };
    Duration::from_secs(seconds as _)
}

/// The answer holds once the handshake is done.
pub fn was_early_data_accepted(ssl: &SslRef) -> bool {
    // SAFETY: the connection is live, and is only read.
    unsafe { SSL_get_early_data_status(ssl.as_ptr()) == SSL_EARLY_DATA_ACCEPTED }
}

/// The time until DTLS is due to resend its flight, or `None` if its timer is not running.
pub fn dtls_timeout(ssl: &SslRef) -> Option<Duration> {
    let mut left = libc::timeval { tv_sec: 0, tv_usec: 0 };
    // SAFETY: the connection is live, and this command only writes one `timeval`.
    let is_running =
        unsafe { sys::SSL_ctrl(ssl.as_ptr(), DTLS_CTRL_GET_TIMEOUT, 0, (&raw mut left).cast()) };
    if is_running != 1 {
        return None;
    }
    Some(Duration::from_secs(left.tv_sec as u64) + Duration::from_micros(left.tv_usec as u64))
}

/// Shows `watcher` each message: a received one before it is acted on, and a sent one before its
/// flight is flushed.
pub fn watch_handshake(
    ssl: &mut SslRef,
    watcher: impl FnMut(Message) + Send + Sync + 'static,
) -> Result<(), ErrorStack> {
    ssl.set_ex_data(WATCHER.clone()?, Box::new(watcher));
    // SAFETY: the connection is live, and the callback has the type that OpenSSL declares.
    unsafe { SSL_set_msg_callback(ssl.as_ptr(), on_message) };
    Ok(())
}

unsafe extern "C" fn on_message(
    is_sent: c_int,
    _version: c_int,
    content_type: c_int,
    bytes: *const u8,
    len: usize,
    ssl: *mut sys::SSL,
    _: *mut c_void,
) {
    if content_type != SSL3_RT_HANDSHAKE {
        return;
    }
    // SAFETY: OpenSSL passes its live connection, and a message of `len` bytes.
    let (ssl, bytes) =
        unsafe { (SslRef::from_ptr_mut(ssl), std::slice::from_raw_parts(bytes, len)) };
    if let Ok(index) = *WATCHER
        && let Some(watcher) = ssl.ex_data_mut(index)
    {
        watcher(Message { is_sent: is_sent == 1, bytes });
    }
}
