//! Times one public-key operation in the vendored OpenSSL.

use openssl::derive::Deriver;
use openssl::pkey::{PKey, Private};
use openssl::pkey_ctx::PkeyCtx;
use openssl::sign::{Signer, Verifier};
use wiretoll_phases::{Key, Operation};

use crate::pki::{digest_for, generate};
use crate::supplies::Clock;

const MESSAGE: &[u8] = &[7; 128];
const TIMED_FOR_S: f64 = 0.03;
const FEWEST_CALLS: u32 = 10;

/// The mean CPU time of one call in a warm loop. `None` for a key that OpenSSL cannot make.
pub fn time_operation(operation: Operation, key: Key, clock: &dyn Clock) -> Option<f64> {
    wiretoll_crypto::init();
    let own = generate(key).ok()?;
    let has_digest = digest_for(&own).is_some();
    match operation {
        // Handshakes count making a key and agreeing on a secret alike, so this is their mean.
        Operation::Modexp | Operation::ScalarMult => {
            let peer = make_another(&own)?;
            let making = mean(clock, || make_another(&own))?;
            let agreeing = mean(clock, || agree(&own, &peer))?;
            Some((making + agreeing) / 2.0)
        }
        Operation::MlkemKeygen => mean(clock, || make_another(&own)),
        Operation::MlkemEncapsulate => mean(clock, || wiretoll_crypto::encapsulate(&own)),
        Operation::MlkemDecapsulate => {
            let ciphertext = wiretoll_crypto::encapsulate(&own)?;
            mean(clock, || wiretoll_crypto::decapsulate(&own, &ciphertext))
        }
        _ => {
            if operation == key.signing()?.sign {
                return mean(clock, || sign(&own, has_digest));
            }
            let signature = sign(&own, has_digest)?;
            mean(clock, || verify(&own, has_digest, &signature))
        }
    }
}

fn make_another(like: &PKey<Private>) -> Option<PKey<Private>> {
    let mut context = PkeyCtx::new(like).ok()?;
    context.keygen_init().ok()?;
    context.keygen().ok()
}

fn agree(own: &PKey<Private>, peer: &PKey<Private>) -> Option<Vec<u8>> {
    let mut deriver = Deriver::new(own).ok()?;
    deriver.set_peer_ex(peer, false).ok()?;
    deriver.derive_to_vec().ok()
}

fn sign(key: &PKey<Private>, has_digest: bool) -> Option<Vec<u8>> {
    let signer = if has_digest {
        Signer::new(digest_for(key)?, key)
    } else {
        Signer::new_without_digest(key)
    };
    signer.ok()?.sign_oneshot_to_vec(MESSAGE).ok()
}

fn verify(key: &PKey<Private>, has_digest: bool, signature: &[u8]) -> Option<()> {
    let verifier = if has_digest {
        Verifier::new(digest_for(key)?, key)
    } else {
        Verifier::new_without_digest(key)
    };
    let is_valid = verifier.ok()?.verify_oneshot(signature, MESSAGE).ok()?;
    if is_valid { Some(()) } else { None }
}

/// The first call only warms up.
fn mean<T>(clock: &dyn Clock, call: impl Fn() -> Option<T>) -> Option<f64> {
    call()?;
    let started = clock.cpu_seconds();
    let mut calls = 0;
    while calls < FEWEST_CALLS || clock.cpu_seconds() - started < TIMED_FOR_S {
        call()?;
        calls += 1;
    }
    Some((clock.cpu_seconds() - started) / f64::from(calls))
}
