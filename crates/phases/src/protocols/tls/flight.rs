//! Names the messages of an encrypted TLS 1.3 flight from the sizes of its parts.

use wiretoll_capture::Nanos;

use super::session::Session;
use super::{hidden, kind};
use crate::{Dir, Side};

/// Of a flight in datagrams, no more parts than this are kept.
pub(crate) const MAX_FLIGHT_PARTS: usize = 256;
pub(super) const END_OF_EARLY_DATA_LEN: usize = 4;
const EMPTY_CERTIFICATE_LEN: usize = 8;
/// More than an empty Certificate, an EndOfEarlyData and a client's settings take together.
const SMALLEST_CLIENT_AUTHENTICATION: usize = 150;
/// The messages of a server that asks for the client's certificate.
const MESSAGES_WITH_REQUEST: usize = 5;

/// A record or packet that could not be opened.
#[derive(Clone, Copy)]
pub(crate) struct FlightPart {
    /// Of its plaintext.
    pub len: usize,
    pub time: Nanos,
}

impl Session {
    /// `aligned` says that a part may be exactly one message, as a TLS record often is.
    pub fn sealed_flight(&mut self, dir: Dir, parts: &[FlightPart], aligned: bool) {
        let Some(side) = self.side(dir) else { return };
        let Some(last) = parts.last() else { return };
        let finished_len = self.finished_len();
        let total: usize = parts.iter().map(|part| part.len).sum();
        let has_certificate = !self.psk_accepted()
            && (side == Side::Server || total > finished_len + SMALLEST_CLIENT_AUTHENTICATION);
        let mut kinds = match side {
            Side::Server if aligned && has_certificate && parts.len() == MESSAGES_WITH_REQUEST => {
                vec![kind::ENCRYPTED_EXTENSIONS, kind::CERTIFICATE_REQUEST]
            }
            Side::Server => vec![kind::ENCRYPTED_EXTENSIONS],
            Side::Client if aligned && parts[0].len == END_OF_EARLY_DATA_LEN => {
                vec![kind::END_OF_EARLY_DATA]
            }
            Side::Client if aligned && parts[0].len == EMPTY_CERTIFICATE_LEN => {
                vec![kind::CERTIFICATE]
            }
            Side::Client => Vec::new(),
        };
        if has_certificate {
            kinds.extend([kind::CERTIFICATE, kind::CERTIFICATE_VERIFY]);
            self.described.signatures_hidden = true;
            self.mutual |= side == Side::Client;
            if !self.has_sent(side, kind::CERTIFICATE_VERIFY) {
                let verify_len = match parts {
                    [.., verify, _] if aligned && last.len == finished_len => {
                        verify.len.checked_sub(self.header_len())
                    }
                    _ => None,
                };
                hidden::count_signatures(side, verify_len, &mut self.described);
            }
        }
        self.is_inferred = true;

        let has_one_message_each =
            aligned && last.len == finished_len && parts.len() == kinds.len() + 1;
        if has_one_message_each {
            for (kind, part) in kinds.into_iter().zip(parts) {
                self.sealed_message(dir, kind, Some(part.len), part.time);
            }
        } else if aligned && let [only] = kinds[..] {
            self.sealed_message(dir, only, Some(total.saturating_sub(finished_len)), last.time);
        } else {
            for kind in kinds {
                self.sealed_message(dir, kind, None, last.time);
            }
        }
        self.sealed_message(dir, kind::FINISHED, Some(finished_len), last.time);
    }
}
