//! What the library takes for its socket and its timer.
#![allow(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::ffi::{c_int, c_void};
use std::time::Duration;

use wiretoll_crypto::surroundings::since_epoch;

use crate::ffi::WANT_READ;

/// The answers of `mbedtls_ssl_get_timer_t`. Its intermediate delay is never asked about.
const TIMER_STOPPED: c_int = -1;
const TIMER_RUNNING: c_int = 0;
const TIMER_RUN_OUT: c_int = 2;
/// `MBEDTLS_SSL_DTLS_TIMEOUT_DFL_MIN`.
const OWN_FIRST_TIMEOUT_MS: u32 = 1000;

#[derive(Default)]
pub struct Port {
    pub has_datagrams: bool,
    pub first_timeout: Option<Duration>,
    /// One datagram, or any part of a stream.
    pub input: RefCell<VecDeque<u8>>,
    /// Each is a datagram, or a part of a stream.
    pub output: RefCell<VecDeque<Vec<u8>>>,
    /// The library has asked for input, and there was none.
    pub is_starved: Cell<bool>,
    /// When DTLS sends its flight again, since 1970.
    pub resend_at: Cell<Option<Duration>>,
}

/// # Safety
/// `port` must point to a [`Port`], and `bytes` to `len` bytes.
pub unsafe extern "C" fn send(port: *mut c_void, bytes: *const u8, len: usize) -> c_int {
    // SAFETY: the caller vouches for both.
    let (port, bytes) = unsafe { (&*port.cast::<Port>(), std::slice::from_raw_parts(bytes, len)) };
    port.output.borrow_mut().push_back(bytes.into());
    len as c_int
}

/// # Safety
/// `port` must point to a [`Port`], and `buffer` have room for `room` bytes.
pub unsafe extern "C" fn receive(port: *mut c_void, buffer: *mut u8, room: usize) -> c_int {
    // SAFETY: the caller vouches for it.
    let port = unsafe { &*port.cast::<Port>() };
    let mut input = port.input.borrow_mut();
    if input.is_empty() {
        port.is_starved.set(true);
        return WANT_READ;
    }
    let len = input.len().min(room);
    // SAFETY: both hold `len` bytes, and they are apart.
    unsafe { buffer.copy_from_nonoverlapping(input.make_contiguous().as_ptr(), len) };
    if port.has_datagrams {
        input.clear();
    } else {
        input.drain(..len);
    }
    len as c_int
}

/// # Safety
/// `port` must point to a [`Port`].
pub unsafe extern "C" fn set_timer(port: *mut c_void, _intermediate_ms: u32, final_ms: u32) {
    // SAFETY: the caller vouches for it.
    let port = unsafe { &*port.cast::<Port>() };
    if final_ms == 0 {
        port.resend_at.set(None);
    } else {
        let wait = match port.first_timeout {
            Some(first) => first * final_ms / OWN_FIRST_TIMEOUT_MS,
            None => Duration::from_millis(final_ms.into()),
        };
        port.resend_at.set(Some(since_epoch() + wait));
    }
}

/// # Safety
/// `port` must point to a [`Port`].
pub unsafe extern "C" fn get_timer(port: *mut c_void) -> c_int {
    // SAFETY: the caller vouches for it.
    let port = unsafe { &*port.cast::<Port>() };
    match port.resend_at.get() {
        None => TIMER_STOPPED,
        Some(due) if since_epoch() < due => TIMER_RUNNING,
        Some(_) => TIMER_RUN_OUT,
    }
}
