//! What one end of a DTLS session has sent.

use std::ops::Range;

use super::fragments::Fragments;
use super::opener::Opener;
use super::protected::Protected;
use super::sealed_flight::SealedFlight;
use crate::protocols::tls::ALERT_LEN;

/// Mbed TLS pads what is behind a connection id to a multiple of this.
pub(super) const USUAL_PADDED_LEN: usize = 16;

#[derive(Default)]
pub(super) struct Half {
    pub fragments: Fragments,
    pub protected: Protected,
    pub opener: Opener,
    pub sent_data: bool,
    /// The length of the record that held its Finished, to know that record when it is sent again.
    pub finished_record: Option<usize>,
    pub flight: SealedFlight,
    /// In DTLS 1.3, whose epochs then come round again.
    pub has_updated_keys: bool,
    /// The offsets of its latest record, if that has an alert's size and a hidden type.
    pub maybe_alert: Option<Range<i64>>,
    /// Its latest record was a ChangeCipherSpec.
    pub has_just_changed: bool,
    pub has_changed: bool,
    /// Behind a connection id, its Finished was longer than it needed to be.
    pub pads: bool,
    /// The connection id in its latest record with one.
    pub id: Option<Vec<u8>>,
}

impl Half {
    /// The length of an alert with its hidden type, and any padding.
    pub fn alert_len(&self) -> usize {
        if self.pads { USUAL_PADDED_LEN } else { ALERT_LEN + 1 }
    }

    /// The likely length of a content that is so long with its hidden type, and any padding.
    pub fn unpadded(&self, len: usize) -> usize {
        len.saturating_sub(if self.pads { USUAL_PADDED_LEN / 2 } else { 1 })
    }
}
