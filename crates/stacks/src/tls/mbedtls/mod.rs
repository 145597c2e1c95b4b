//! Mbed TLS 2.28, which most firmware uses. It is built in only with the feature `mbedtls`.

#[cfg(feature = "mbedtls")]
mod buffers;
#[cfg(feature = "mbedtls")]
mod built_in;
#[cfg(feature = "mbedtls")]
mod connection;
#[cfg(feature = "mbedtls")]
mod raw;

use super::library::Library;

pub const BUILD_MBEDTLS: &str =
    "cargo build --release --features mbedtls, with cmake and libclang installed";

#[cfg(feature = "mbedtls")]
pub const LIBRARY: Library = Library {
    word: wiretoll_study::Library::Mbedtls,
    features: &[],
    version: |_| Ok("Mbed TLS 2.28".into()),
    check: built_in::check,
    start: built_in::start,
};

#[cfg(not(feature = "mbedtls"))]
pub const LIBRARY: Library = Library {
    word: wiretoll_study::Library::Mbedtls,
    features: &[],
    version: |_| missing(),
    check: |_, _| missing(),
    start: |_, _, _| missing(),
};

#[cfg(not(feature = "mbedtls"))]
fn missing<T>() -> anyhow::Result<T> {
    anyhow::bail!("it is not built in (add it with: {BUILD_MBEDTLS})")
}
