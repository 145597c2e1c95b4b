//! Gives one thread's OpenSSL a seed. OpenSSL keeps two generators for each thread, one for public
//! values and one for secrets. Only those two are replaced, and they end with the thread.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::ptr::{null, null_mut};

use openssl_sys as sys;

use crate::ffi::{bytes_parameter, text_parameter};

/// That of OpenSSL's usual generator, CTR-DRBG with AES-256.
const STRENGTH_BITS: c_uint = 256;

/// What such a generator starts from (NIST SP 800-90A, 8.6).
#[derive(Default)]
pub struct Seed {
    pub entropy: [u8; 32],
    pub nonce: [u8; 16],
}

unsafe extern "C" {
    fn EVP_RAND_fetch(
        library: *mut c_void,
        name: *const c_char,
        query: *const c_char,
    ) -> *mut c_void;
    fn EVP_RAND_free(kind: *mut c_void);
    fn EVP_RAND_CTX_new(kind: *mut c_void, parent: *mut c_void) -> *mut c_void;
    fn EVP_RAND_CTX_free(generator: *mut c_void);
    fn EVP_RAND_instantiate(
        generator: *mut c_void,
        strength: c_uint,
        resists_prediction: c_int,
        personalisation: *const u8,
        len: usize,
        parameters: *const sys::OSSL_PARAM,
    ) -> c_int;
    fn RAND_get0_public(library: *mut c_void) -> *mut c_void;
    fn RAND_set0_public(library: *mut c_void, generator: *mut c_void) -> c_int;
    fn RAND_set0_private(library: *mut c_void, generator: *mut c_void) -> c_int;
}

pub fn seed_this_thread(public: &Seed, private: &Seed) -> Option<()> {
    // SAFETY: null means the default library. OpenSSL takes over each generator that it is given.
    let done = unsafe {
        // Only a thread that has asked for a generator has its generators freed when it ends.
        RAND_get0_public(null_mut());
        RAND_set0_public(null_mut(), seeded(public)?) == 1
            && RAND_set0_private(null_mut(), seeded(private)?) == 1
    };
    if done { Some(()) } else { None }
}

/// The usual generator, whose only source is one that repeats the seed.
fn seeded(seed: &Seed) -> Option<*mut c_void> {
    let mut strength = STRENGTH_BITS;
    // SAFETY: both lists are ended, and what they point to outlives the calls. The generator holds
    // its own reference to its source.
    unsafe {
        let fixed = [
            sys::OSSL_PARAM_construct_uint(c"strength".as_ptr(), &mut strength),
            bytes_parameter(c"test_entropy", &seed.entropy),
            bytes_parameter(c"test_nonce", &seed.nonce),
            sys::OSSL_PARAM_construct_end(),
        ];
        let source = start(c"TEST-RAND", null_mut(), &fixed)?;
        let usual = [text_parameter(c"cipher", c"AES-256-CTR"), sys::OSSL_PARAM_construct_end()];
        let generator = start(c"CTR-DRBG", source, &usual);
        EVP_RAND_CTX_free(source);
        generator
    }
}

/// # Safety
/// `source` is null or a live generator, and `parameters` is a valid list with its end.
unsafe fn start(
    name: &CStr,
    source: *mut c_void,
    parameters: &[sys::OSSL_PARAM],
) -> Option<*mut c_void> {
    // SAFETY: a null kind gives a null generator, which is never used. Both frees accept null.
    unsafe {
        let kind = EVP_RAND_fetch(null_mut(), name.as_ptr(), null());
        let generator = EVP_RAND_CTX_new(kind, source);
        EVP_RAND_free(kind);
        if !generator.is_null()
            && EVP_RAND_instantiate(generator, STRENGTH_BITS, 0, null(), 0, parameters.as_ptr())
                == 1
        {
            return Some(generator);
        }
        EVP_RAND_CTX_free(generator);
        None
    }
}
