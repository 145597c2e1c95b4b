//! Tells from a client's handshake messages when it does its public-key work.

use openssl::error::ErrorStack;
use openssl::ssl::SslRef;
use wiretoll_crypto::Message;
use wiretoll_study::Version;

use crate::computing::{Step, note};
use crate::tls::setup::TlsSetup;

/// The types of message, from RFC 5246, 7.4.
const CLIENT_HELLO: u8 = 1;
const SERVER_HELLO: u8 = 2;
const CERTIFICATE: u8 = 11;
const SERVER_KEY_EXCHANGE: u8 = 12;
const CERTIFICATE_VERIFY: u8 = 15;
const CLIENT_KEY_EXCHANGE: u8 = 16;

/// A hello's random follows its header and a version.
const RANDOM_AT: usize = 4 + 2;
/// How the random of a HelloRetryRequest begins (RFC 8446, 4.1.3).
const RETRY_RANDOM: [u8; 8] = [0xcf, 0x21, 0xad, 0x74, 0xe5, 0x9a, 0x61, 0x11];

#[derive(Clone, Copy)]
pub struct Steps {
    is_tls_1_3: bool,
    /// Without one, the server takes a PSK alone and leaves the client's share unused.
    has_group: bool,
}

impl Steps {
    pub fn of(setup: &TlsSetup) -> Self {
        Self { is_tls_1_3: setup.version == Version::V1_3, has_group: setup.group.is_some() }
    }

    pub fn report(self, client: &mut SslRef) -> Result<(), ErrorStack> {
        let mut taken = Vec::new();
        wiretoll_crypto::watch_handshake(client, move |message| {
            let Some(step) = self.step_at(&message) else { return };
            // Only a share is ever made twice. Any other repeat is DTLS resending a flight.
            if step == Step::MakeShare || !taken.contains(&step) {
                taken.push(step);
                note(step);
            }
        })
    }

    fn step_at(self, message: &Message) -> Option<Step> {
        let kind = *message.bytes.first()?;
        if message.is_sent {
            return match kind {
                CLIENT_HELLO if self.is_tls_1_3 => Some(Step::MakeShare),
                CLIENT_KEY_EXCHANGE => Some(Step::ExchangeKeys),
                CERTIFICATE_VERIFY => Some(Step::Sign),
                _ => None,
            };
        }
        match kind {
            SERVER_HELLO if self.is_tls_1_3 && self.has_group && !is_retry(message.bytes) => {
                Some(Step::Agree)
            }
            CERTIFICATE => Some(Step::CheckChain),
            SERVER_KEY_EXCHANGE | CERTIFICATE_VERIFY => Some(Step::CheckSignature),
            _ => None,
        }
    }
}

fn is_retry(server_hello: &[u8]) -> bool {
    server_hello.get(RANDOM_AT..).is_some_and(|random| random.starts_with(&RETRY_RANDOM))
}
