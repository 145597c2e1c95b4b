//! The two C functions from which OpenSSL reads the time, as it has no setting for a clock. Defined
//! here, they take the C library's place for all code that is linked into the program.
//!
//! A real thread still gets the machine's time. Rust reads that with `clock_gettime`, which is left
//! alone and needs no system call.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};

use libc::{suseconds_t, time_t, timeval};

use crate::surroundings::since_epoch;

/// # Safety
/// `copy` is null or may be written.
#[unsafe(no_mangle)]
unsafe extern "C" fn time(copy: *mut time_t) -> time_t {
    let seconds = since_epoch().as_secs() as time_t;
    if !copy.is_null() {
        // SAFETY: the caller's promise.
        unsafe { copy.write(seconds) };
    }
    seconds
}

/// POSIX gives the second argument no meaning.
///
/// # Safety
/// `now` is null or may be written.
#[unsafe(no_mangle)]
unsafe extern "C" fn gettimeofday(now: *mut timeval, _: *mut c_void) -> c_int {
    let elapsed = since_epoch();
    let value = timeval {
        tv_sec: elapsed.as_secs() as time_t,
        tv_usec: elapsed.subsec_micros() as suseconds_t,
    };
    if !now.is_null() {
        // SAFETY: the caller's promise.
        unsafe { now.write(value) };
    }
    0
}
