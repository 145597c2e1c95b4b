//! The keys of QUIC packets, and their opening (RFC 9001, section 5).

use wiretoll_crypto::{Hash, expand_label, hkdf_extract};

use super::header::{DRAFT_29, DRAFT_32, IS_LONG, V1, V2};
use crate::protocols::tls::{KeyLabels, TrafficKey, expand_number, xor};
use crate::{Side, Suite};

pub(super) const TAG_LEN: usize = 16;

/// `None` for a version that we cannot read.
pub(super) fn salt(version: u32) -> Option<&'static str> {
    match version {
        V1 => Some("38762cf7f55934b34d179ae6a4c80cadccbb7f0a"),
        V2 => Some("0dede3def700a6db819381be6e269dcbf9bd2ed9"),
        DRAFT_29..=DRAFT_32 => Some("afbfec289993d24c9e9786f19c6111e04390a899"),
        _ => None,
    }
}

/// Section 5.2.
pub(super) fn initial_key(version: u32, id: &[u8], sender: Side) -> Option<TrafficKey> {
    const TLS_AES_128_GCM_SHA256: u16 = 0x1301;
    let root = hkdf_extract(Hash::Sha256, &hex::decode(salt(version)?).ok()?, id)?;
    let label = match sender {
        Side::Client => "tls13 client in",
        Side::Server => "tls13 server in",
    };
    let secret = expand_label(Hash::Sha256, &root, label, Hash::Sha256.output_len())?;
    TrafficKey::new(Suite::by_id(TLS_AES_128_GCM_SHA256)?, &secret, labels(version))
}

pub(super) fn labels(version: u32) -> &'static KeyLabels {
    if version == V2 { &KeyLabels::QUIC_V2 } else { &KeyLabels::QUIC_V1 }
}

/// Leaves the frames at the start of `scratch`, and returns their length. Sections 5.3 and 5.4.
pub(super) fn unprotect(
    key: &mut TrafficKey,
    packet: &[u8],
    number_at: usize,
    next_number: &mut u64,
    scratch: &mut Vec<u8>,
) -> Option<usize> {
    const LONGEST_NUMBER: usize = 4;
    const MASKED_IN_LONG_HEADER: u8 = 0x0f;
    const MASKED_IN_SHORT_HEADER: u8 = 0x1f;
    const NUMBER_LEN_BITS: u8 = 0x03;

    let sample = packet.get(number_at + LONGEST_NUMBER..)?.first_chunk()?;
    let [first_mask, number_mask @ ..] = key.mask.as_mut()?.mask(sample)?;
    let masked =
        if packet[0] & IS_LONG == 0 { MASKED_IN_SHORT_HEADER } else { MASKED_IN_LONG_HEADER };
    let first = packet[0] ^ (first_mask & masked);
    let number_len = usize::from(first & NUMBER_LEN_BITS) + 1;
    let (header, sealed) = packet.split_at(number_at + number_len);
    let mut header = header.to_vec();
    header[0] = first;
    xor(&mut header[number_at..], &number_mask);
    let number = expand_number(&header[number_at..], *next_number);
    let len = key.open(number, &header, sealed, scratch)?;
    // QUIC forbids the one suite that has a shorter tag.
    if sealed.len() - len < TAG_LEN {
        return None;
    }
    *next_number = (number + 1).max(*next_number);
    Some(len)
}
