//! Times one public-key operation in the vendored OpenSSL.

use openssl::derive::Deriver;
use openssl::pkey_ctx::PkeyCtx;
use openssl::sign::{Signer, Verifier};
use wiretoll_phases::{Key, Operation};

use crate::pki::{digest_for, generate};

const MESSAGE: &[u8] = &[7; 128];
const TIMED_FOR_S: f64 = 0.03;

/// The mean CPU time of one call in a warm loop. `None` for a key that OpenSSL cannot make.
pub fn time_operation(operation: Operation, key: Key, cpu_seconds: fn() -> f64) -> Option<f64> {
    wiretoll_crypto::init();
    let own = generate(key).ok()?;
    let make = || {
        let mut context = PkeyCtx::new(&own).ok()?;
        context.keygen_init().ok()?;
        context.keygen().ok()
    };
    let has_digest = !digest_for(&own).as_ptr().is_null();
    let sign = || {
        if has_digest {
            Signer::new(digest_for(&own), &own)
        } else {
            Signer::new_without_digest(&own)
        }
        .ok()?
        .sign_oneshot_to_vec(MESSAGE)
        .ok()
    };
    match operation {
        // Handshakes count making a key and agreeing on a secret alike, so this is their mean.
        Operation::Modexp | Operation::ScalarMult => {
            let peer = make()?;
            let agree = || {
                let mut deriver = Deriver::new(&own).ok()?;
                deriver.set_peer_ex(&peer, false).ok()?;
                deriver.derive_to_vec().ok()
            };
            Some((mean(cpu_seconds, make)? + mean(cpu_seconds, agree)?) / 2.0)
        }
        Operation::MlkemKeygen => mean(cpu_seconds, make),
        Operation::MlkemEncapsulate => mean(cpu_seconds, || wiretoll_crypto::encapsulate(&own)),
        Operation::MlkemDecapsulate => {
            let ciphertext = wiretoll_crypto::encapsulate(&own)?;
            mean(cpu_seconds, || wiretoll_crypto::decapsulate(&own, &ciphertext))
        }
        _ if operation == key.signing()?.sign => mean(cpu_seconds, sign),
        _ => {
            let signature = sign()?;
            let verifier = || {
                if has_digest {
                    Verifier::new(digest_for(&own), &own)
                } else {
                    Verifier::new_without_digest(&own)
                }
            };
            mean(cpu_seconds, || {
                verifier()
                    .ok()?
                    .verify_oneshot(&signature, MESSAGE)
                    .ok()
                    .filter(|is_valid| *is_valid)
            })
        }
    }
}

fn mean<T>(cpu_seconds: fn() -> f64, call: impl Fn() -> Option<T>) -> Option<f64> {
    call()?;
    let (started, mut calls) = (cpu_seconds(), 0);
    while calls < 10 || cpu_seconds() - started < TIMED_FOR_S {
        call()?;
        calls += 1;
    }
    Some((cpu_seconds() - started) / f64::from(calls))
}
