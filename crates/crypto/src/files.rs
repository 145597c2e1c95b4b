//! What OpenSSL can tell about a file.

use std::io::{self, Read};
use std::path::Path;

use openssl::hash::{Hasher, MessageDigest};
use openssl::pkey::PKey;

use crate::start::init;

/// Whether a PEM file's private key is an RSA one, which decides the suites that it can serve.
pub fn is_rsa_key(pem_file: &Path) -> bool {
    init();
    let Ok(pem) = std::fs::read(pem_file) else { return false };
    PKey::private_key_from_pem_passphrase(&pem, b"").is_ok_and(|key| key.rsa().is_ok())
}

/// The SHA-256 of all that `input` holds, as `sha256sum` prints it.
pub fn sha256_hex(mut input: impl Read) -> io::Result<String> {
    init();
    let mut hasher = Hasher::new(MessageDigest::sha256())?;
    io::copy(&mut input, &mut hasher)?;
    Ok(hasher.finish()?.iter().map(|byte| format!("{byte:02x}")).collect())
}
