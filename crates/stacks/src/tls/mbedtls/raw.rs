//! What the `mbedtls` crate does not wrap. Each context here is live for the whole call.
#![allow(unsafe_code)]

use mbedtls_sys::*;

use super::buffers::Buffers;

type Context = mbedtls::ssl::Context<Buffers>;

const LARGEST_SESSION: usize = 1 << 15;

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
    let session = unsafe { ssl_get_session_pointer(context.into()).as_ref() }?;
    Some(session.master.to_vec())
}

pub fn saved_session(context: &Context) -> Vec<u8> {
    let mut saved = vec![0; LARGEST_SESSION];
    let mut len = 0;
    // SAFETY: a finished handshake has a session, and the length is the buffer's.
    let result = unsafe {
        let session = ssl_get_session_pointer(context.into());
        ssl_session_save(session, saved.as_mut_ptr(), saved.len(), &mut len)
    };
    saved.truncate(if result == 0 { len } else { 0 });
    saved
}

/// A session that cannot be loaded gives a full handshake, which fails the trial's check.
pub fn restart_with_session(context: &mut Context, saved: &[u8]) {
    // SAFETY: the session is initialised before its use and freed after it. The context takes a
    // copy.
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
