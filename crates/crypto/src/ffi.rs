//! The OpenSSL calls on keys that the `openssl` crate does not wrap.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr::{null, null_mut};

use foreign_types::ForeignType;
use openssl::asn1::Asn1Object;
use openssl::dh::Dh;
use openssl::pkey::{PKey, PKeyRef, Params, Private};
use openssl::pkey_ctx::PkeyCtx;
use openssl_sys as sys;

use crate::start::init;

/// Enough for every KEM that OpenSSL has.
const MAX_CIPHERTEXT_BYTES: usize = 4096;
const MAX_SECRET_BYTES: usize = 64;

unsafe extern "C" {
    fn EVP_PKEY_encapsulate_init(context: *mut sys::EVP_PKEY_CTX, params: *const c_void) -> i32;
    fn EVP_PKEY_decapsulate_init(context: *mut sys::EVP_PKEY_CTX, params: *const c_void) -> i32;
    fn EVP_PKEY_encapsulate(
        context: *mut sys::EVP_PKEY_CTX,
        ciphertext: *mut u8,
        len: *mut usize,
        secret: *mut u8,
        secret_len: *mut usize,
    ) -> i32;
    fn EVP_PKEY_decapsulate(
        context: *mut sys::EVP_PKEY_CTX,
        secret: *mut u8,
        secret_len: *mut usize,
        ciphertext: *const u8,
        len: usize,
    ) -> i32;
    fn DH_new_by_nid(nid: std::ffi::c_int) -> *mut sys::DH;
    fn OSSL_PARAM_construct_utf8_string(
        key: *const c_char,
        value: *mut c_char,
        len: usize,
    ) -> sys::OSSL_PARAM;
}

/// An input for OpenSSL to read. It points to its key and its value, and must not outlive them.
pub(crate) fn text_parameter(key: &CStr, value: &CStr) -> sys::OSSL_PARAM {
    // SAFETY: the call only measures the value, and stores the pointers.
    unsafe { OSSL_PARAM_construct_utf8_string(key.as_ptr(), value.as_ptr().cast_mut(), 0) }
}

/// As [`text_parameter`], for bytes.
pub(crate) fn bytes_parameter(key: &CStr, value: &[u8]) -> sys::OSSL_PARAM {
    let bytes = value.as_ptr() as *mut c_void;
    // SAFETY: the call only stores the pointers.
    unsafe { sys::OSSL_PARAM_construct_octet_string(key.as_ptr(), bytes, value.len()) }
}

/// Fills `out` from the key derivation function `name`, given its digest and byte-string inputs.
pub(crate) fn derive(
    name: &CStr,
    digest: &CStr,
    inputs: &[(&CStr, &[u8])],
    out: &mut [u8],
) -> Option<()> {
    // SAFETY: OpenSSL only reads the parameters, whose buffers outlive the call, and writes at most
    // `out.len()` bytes. A null context is never used, and both free functions accept null.
    unsafe {
        let mut params = vec![text_parameter(c"digest", digest)];
        for (key, value) in inputs {
            params.push(bytes_parameter(key, value));
        }
        params.push(sys::OSSL_PARAM_construct_end());
        let kdf = sys::EVP_KDF_fetch(null_mut(), name.as_ptr(), null());
        let context = sys::EVP_KDF_CTX_new(kdf);
        sys::EVP_KDF_free(kdf);
        let done = !context.is_null()
            && sys::EVP_KDF_derive(context, out.as_mut_ptr(), out.len(), params.as_ptr()) == 1;
        sys::EVP_KDF_CTX_free(context);
        if done { Some(()) } else { None }
    }
}

/// A new key of an algorithm that has no parameters, such as `ED25519` or `ML-DSA-44`.
pub fn generate_key(algorithm: &str) -> Option<PKey<Private>> {
    init();
    let name = CString::new(algorithm).ok()?;
    // SAFETY: every call checks its context for null, and `key` is owned here once it is set.
    unsafe {
        let context = sys::EVP_PKEY_CTX_new_from_name(null_mut(), name.as_ptr(), null());
        let mut key = null_mut();
        let done =
            sys::EVP_PKEY_keygen_init(context) == 1 && sys::EVP_PKEY_keygen(context, &mut key) == 1;
        sys::EVP_PKEY_CTX_free(context);
        if done { Some(PKey::from_ptr(key)) } else { None }
    }
}

/// The parameters of a named finite-field group, such as `ffdhe2048`.
pub fn named_dh_group(name: &str) -> Option<Dh<Params>> {
    init();
    let nid = Asn1Object::from_str(name).ok()?.nid();
    // SAFETY: the result is null or a new object, which is owned here.
    unsafe {
        let group = DH_new_by_nid(nid.as_raw());
        if group.is_null() { None } else { Some(Dh::from_ptr(group)) }
    }
}

/// Encapsulates a fresh secret to a KEM key, and returns the ciphertext.
pub fn encapsulate(key: &PKeyRef<Private>) -> Option<Vec<u8>> {
    let context = PkeyCtx::new(key).ok()?;
    let mut ciphertext = vec![0; MAX_CIPHERTEXT_BYTES];
    let mut len = ciphertext.len();
    let mut secret = [0; MAX_SECRET_BYTES];
    let mut secret_len = secret.len();
    // SAFETY: the context is live, and each buffer's size is given with it.
    let done = unsafe {
        EVP_PKEY_encapsulate_init(context.as_ptr(), null()) == 1
            && EVP_PKEY_encapsulate(
                context.as_ptr(),
                ciphertext.as_mut_ptr(),
                &mut len,
                secret.as_mut_ptr(),
                &mut secret_len,
            ) == 1
    };
    ciphertext.truncate(len);
    if done { Some(ciphertext) } else { None }
}

pub fn decapsulate(key: &PKeyRef<Private>, ciphertext: &[u8]) -> Option<()> {
    let context = PkeyCtx::new(key).ok()?;
    let mut secret = [0; MAX_SECRET_BYTES];
    // SAFETY: the context is live, and each buffer's size is given with it.
    let done = unsafe {
        EVP_PKEY_decapsulate_init(context.as_ptr(), null()) == 1
            && EVP_PKEY_decapsulate(
                context.as_ptr(),
                secret.as_mut_ptr(),
                &mut secret.len(),
                ciphertext.as_ptr(),
                ciphertext.len(),
            ) == 1
    };
    if done { Some(()) } else { None }
}
