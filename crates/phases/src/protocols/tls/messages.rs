//! Handshake messages out of the records or frames that carry them.

use wiretoll_capture::{Cursor, View};

/// Handshake message types.
pub(crate) mod kind {
    pub const CLIENT_HELLO: u8 = 1;
    pub const SERVER_HELLO: u8 = 2;
    pub const HELLO_VERIFY_REQUEST: u8 = 3;
    pub const NEW_SESSION_TICKET: u8 = 4;
    pub const END_OF_EARLY_DATA: u8 = 5;
    pub const ENCRYPTED_EXTENSIONS: u8 = 8;
    pub const CERTIFICATE: u8 = 11;
    pub const SERVER_KEY_EXCHANGE: u8 = 12;
    pub const CERTIFICATE_REQUEST: u8 = 13;
    pub const SERVER_HELLO_DONE: u8 = 14;
    pub const CERTIFICATE_VERIFY: u8 = 15;
    pub const CLIENT_KEY_EXCHANGE: u8 = 16;
    pub const FINISHED: u8 = 20;
    pub const KEY_UPDATE: u8 = 24;
    pub const COMPRESSED_CERTIFICATE: u8 = 25;
    pub const NEXT_PROTOCOL: u8 = 67;

    pub fn name(kind: u8) -> Option<&'static str> {
        Some(match kind {
            0 => "HelloRequest",
            CLIENT_HELLO => "ClientHello",
            SERVER_HELLO => "ServerHello",
            HELLO_VERIFY_REQUEST => "HelloVerifyRequest",
            NEW_SESSION_TICKET => "NewSessionTicket",
            END_OF_EARLY_DATA => "EndOfEarlyData",
            6 => "HelloRetryRequest",
            ENCRYPTED_EXTENSIONS => "EncryptedExtensions",
            9 => "RequestConnectionId",
            10 => "NewConnectionId",
            CERTIFICATE => "Certificate",
            SERVER_KEY_EXCHANGE => "ServerKeyExchange",
            CERTIFICATE_REQUEST => "CertificateRequest",
            SERVER_HELLO_DONE => "ServerHelloDone",
            CERTIFICATE_VERIFY => "CertificateVerify",
            CLIENT_KEY_EXCHANGE => "ClientKeyExchange",
            FINISHED => "Finished",
            21 => "CertificateURL",
            22 => "CertificateStatus",
            23 => "SupplementalData",
            KEY_UPDATE => "KeyUpdate",
            COMPRESSED_CERTIFICATE => "CompressedCertificate",
            NEXT_PROTOCOL => "NextProtocol",
            203 => "ChannelID",
            _ => return None,
        })
    }
}

/// No real message comes near this; a post-quantum chain is a tenth of it.
pub(crate) const MAX_MESSAGE_BYTES: usize = 256 << 10;

#[derive(Default)]
pub(crate) struct MessageReader {
    /// The unfinished message with its header, as far as it was captured without a gap.
    held: Vec<u8>,
    /// How much of it has gone by, captured or not.
    passed: usize,
}

impl MessageReader {
    /// Calls `each` with the type and body of every message that `input` completes. Returns false
    /// where the rest of `input` cannot be framed; the next input is then taken to start a message.
    pub fn feed(&mut self, mut input: View, mut each: impl FnMut(u8, View)) -> bool {
        while input.len > 0 {
            if self.passed == 0
                && let Some((kind, len)) = header(input.captured)
                && 4 + len <= input.len
            {
                each(kind, input.skip(4).unwrap_or_default().limit(len));
                input = input.skip(4 + len).unwrap_or_default();
                continue;
            }
            let total =
                if self.passed < 4 { 4 } else { header(&self.held).map_or(0, |(_, len)| 4 + len) };
            let part = input.limit(total.saturating_sub(self.passed));
            if self.held.len() == self.passed {
                self.held.extend(part.captured);
            }
            self.passed += part.len;
            input = input.skip(part.len).unwrap_or_default();
            match header(&self.held) {
                Some((kind, len)) if self.passed == 4 + len => {
                    each(kind, View::new(&self.held[4..], len));
                    *self = Self::default();
                }
                None if self.passed >= 4 => {
                    *self = Self::default();
                    return false;
                }
                _ => {}
            }
        }
        true
    }
}

fn header(bytes: &[u8]) -> Option<(u8, usize)> {
    let mut cursor = Cursor(bytes);
    let (kind, len) = (cursor.u8()?, cursor.u24()? as usize);
    (kind::name(kind).is_some() && len <= MAX_MESSAGE_BYTES).then_some((kind, len))
}
