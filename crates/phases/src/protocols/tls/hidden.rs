//! The signatures of a version 1.3 flight that could not be opened.

use crate::algorithms::curve;
use crate::{Handshake, Key, Operation, Side, Signing};

/// A CertificateVerify has the scheme and the signature's length before the signature.
const BEFORE_SIGNATURE: usize = 4;
/// RSA's keys come in steps of 1,024 bits.
const RSA_STEP: usize = 128;
/// What signs where no size tells.
const USUAL_SIGNING: Signing =
    Signing { sign: Operation::EcdsaSign, verify: Operation::EcdsaVerify };

/// The signer signs the handshake. Its peer checks that, and one certificate, which is taken to be
/// signed by a key like its own. `verify_len` is the size of what may be the CertificateVerify's
/// body.
pub(super) fn count_signatures(signer: Side, verify_len: Option<usize>, out: &mut Handshake) {
    let key = verify_len.and_then(|len| key_of_signature(len.checked_sub(BEFORE_SIGNATURE)?));
    let Signing { sign, verify } = key.and_then(Key::signing).unwrap_or(USUAL_SIGNING);
    out.count(signer, sign, key, 1);
    out.count(signer.other(), verify, key, 2);
    out.signatures_inferred = true;
}

/// ECDSA's two numbers are in DER, so that their size varies by a few bytes. The other sizes are
/// those of RFC 8032 and FIPS 204.
fn key_of_signature(len: usize) -> Option<Key> {
    match len {
        64 => Some(Key::Ed25519),
        68..=72 => Some(Key::P256),
        100..=104 => Some(Key::Curve(curve::SECP384R1)),
        114 => Some(Key::Ed448),
        136..=139 => Some(Key::Curve(curve::SECP521R1)),
        128..=1024 if len.is_multiple_of(RSA_STEP) => Some(Key::Rsa(8 * len as u16)),
        2420 => Some(Key::MlDsa(44)),
        3309 => Some(Key::MlDsa(65)),
        4627 => Some(Key::MlDsa(87)),
        _ => None,
    }
}
