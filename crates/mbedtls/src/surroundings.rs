//! Where the shim gets its randomness and its time.
#![allow(unsafe_code)]

use wiretoll_crypto::surroundings::{fill_random, since_epoch};

/// # Safety
/// `bytes` must have room for `len` bytes.
#[unsafe(no_mangle)]
unsafe extern "C" fn wiretoll_mbedtls_fill_random(bytes: *mut u8, len: usize) -> bool {
    if len == 0 {
        return true;
    }
    // SAFETY: the caller gives the room, which is initialised before it becomes a slice.
    let bytes = unsafe {
        bytes.write_bytes(0, len);
        std::slice::from_raw_parts_mut(bytes, len)
    };
    fill_random(bytes)
}

#[unsafe(no_mangle)]
extern "C" fn wiretoll_mbedtls_milliseconds() -> i64 {
    since_epoch().as_millis() as i64
}
