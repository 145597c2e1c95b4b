//! OpenSSL's start-up.

use std::sync::OnceLock;

use openssl::provider::Provider;
use openssl_sys as sys;

/// Starts OpenSSL without the host's `openssl.cnf`, which would change the lab's byte counts, and
/// with the legacy ciphers. Call it before any other use of the `openssl` crate.
pub fn init() {
    static PROVIDERS: OnceLock<[Option<Provider>; 2]> = OnceLock::new();
    PROVIDERS.get_or_init(|| {
        start_without_config();
        // Both are compiled in. Were one missing, its algorithms would fail where they are used.
        ["default", "legacy"].map(|name| Provider::load(None, name).ok())
    });
}

pub fn version() -> &'static str {
    init();
    openssl::version::version()
}

#[allow(unsafe_code)]
fn start_without_config() {
    const NO_LOAD_CONFIG: u64 = 0x80;
    let options = NO_LOAD_CONFIG | sys::OPENSSL_INIT_LOAD_SSL_STRINGS | sys::OPENSSL_INIT_NO_ATEXIT;
    // SAFETY: the settings may be null, and the call may be repeated from any thread.
    unsafe { sys::OPENSSL_init_ssl(options, std::ptr::null()) };
}
