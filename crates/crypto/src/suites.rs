//! The cipher suites that this OpenSSL can negotiate.

use std::sync::OnceLock;

use openssl::error::ErrorStack;
use openssl::ssl::{Ssl, SslContext, SslMethod};

use crate::start::init;

/// The first bytes that registered suites have.
const REGISTERED_BLOCKS: [u8; 4] = [0x00, 0x13, 0xc0, 0xcc];

#[derive(Debug)]
pub struct OfferedSuite {
    pub id: u16,
    pub openssl_name: &'static str,
}

pub fn offered_suites() -> &'static [OfferedSuite] {
    static SUITES: OnceLock<Vec<OfferedSuite>> = OnceLock::new();
    SUITES.get_or_init(|| list().unwrap_or_default())
}

fn list() -> Result<Vec<OfferedSuite>, ErrorStack> {
    init();
    let ssl = Ssl::new(&SslContext::builder(SslMethod::tls())?.build())?;
    // OpenSSL names every suite that it has when asked to read a list of all registered numbers.
    let mut ids = Vec::new();
    for high in REGISTERED_BLOCKS {
        for low in 0..=u8::MAX {
            ids.extend([high, low]);
        }
    }
    let known = ssl.bytes_to_cipher_list(&ids, false)?;
    let offered = known.suites.iter().map(|suite| OfferedSuite {
        id: u16::from_be_bytes(suite.protocol_id()),
        openssl_name: suite.name(),
    });
    Ok(offered.collect())
}
