//! The one vendored OpenSSL: its start-up, and the primitives that open captured records.
//! Internal to wiretoll: this API may change at any time.
//!
//! Nothing here protects a secret. It exists so that traffic can be measured.

mod cipher;
mod ffi;
mod kdf;
mod suites;

use std::sync::OnceLock;

pub use cipher::{Aead, Decrypter, HeaderMask};
pub use ffi::{decapsulate, encapsulate, generate_key, named_dh_group, offer_session};
pub use kdf::{Hash, expand_label, hkdf_extract, ssl3_key_block, tls_prf};
use openssl::provider::Provider;
pub use suites::{OfferedSuite, offered_suites};

/// Starts OpenSSL without the host's `openssl.cnf`, which would change the lab's byte counts, and
/// with the legacy ciphers. Call it before any other use of the `openssl` crate.
pub fn init() {
    static PROVIDERS: OnceLock<[Option<Provider>; 2]> = OnceLock::new();
    PROVIDERS.get_or_init(|| {
        ffi::start_without_config();
        // Both are compiled in. Were one missing, its algorithms would fail where they are used.
        ["default", "legacy"].map(|name| Provider::load(None, name).ok())
    });
}

pub fn version() -> &'static str {
    init();
    openssl::version::version()
}

/// Whether a PEM file's private key is an RSA one, which decides the suites that it can serve.
pub fn is_rsa_key(pem_file: &std::path::Path) -> bool {
    init();
    let key = std::fs::read(pem_file)
        .ok()
        .and_then(|pem| openssl::pkey::PKey::private_key_from_pem_passphrase(&pem, b"").ok());
    key.is_some_and(|key| key.rsa().is_ok())
}

/// The SHA-256 of all that `input` holds, as `sha256sum` prints it.
pub fn sha256_hex(mut input: impl std::io::Read) -> std::io::Result<String> {
    init();
    let mut hasher = openssl::hash::Hasher::new(openssl::hash::MessageDigest::sha256())?;
    std::io::copy(&mut input, &mut hasher)?;
    Ok(hasher.finish()?.iter().map(|byte| format!("{byte:02x}")).collect())
}
