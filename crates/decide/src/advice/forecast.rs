//! What post-quantum algorithms will add to the handshakes of a capture.

use serde::Serialize;
use wiretoll_phases::{Key, Operation, PerSide, Side, Work};
use wiretoll_units::Basis;

use super::change::{Affected, Change};
use super::evidence::Evidence;
use super::flights::Flights;
use super::saving::Saving;
use super::sizes::ECDSA_SIGNATURE;

// Sizes are those of FIPS 203 and FIPS 204.
const ML_KEM_768_KEY: f64 = 1184.0;
const ML_KEM_768_CIPHERTEXT: f64 = 1088.0;
const ML_DSA_44_KEY: f64 = 1312.0;
const ML_DSA_44_SIGNATURE: f64 = 2420.0;
/// A larger CertificateVerify is post-quantum already.
const LARGEST_CLASSICAL_PROOF: f64 = 2000.0;

#[derive(Serialize)]
pub struct Forecast {
    pub step: &'static str,
    pub handshakes: usize,
    pub adds: Saving,
    pub basis: Basis,
}

pub fn post_quantum(evidence: &Evidence) -> Vec<Forecast> {
    let steps = [
        forecast("X25519MLKEM768 key exchange", hybrid_key_exchange, evidence),
        forecast("ML-DSA-44 certificates", ml_dsa_certificates, evidence),
    ];
    steps.into_iter().flatten().collect()
}

fn forecast(
    step: &'static str,
    change: fn(Flights) -> Option<Change>,
    evidence: &Evidence,
) -> Option<Forecast> {
    let affected = Affected::by(change, evidence)?;
    let saved = Saving::total(&affected.savings);
    // Negating no time at all would give -0.
    let time_s = 0.0 - saved.time_s;
    let energy_j = saved.energy_j.map(|joules| -joules);
    let adds = Saving::new(-saved.bytes, time_s, energy_j, saved.energy_range());
    Some(Forecast { step, handshakes: affected.handshakes.len(), adds, basis: Basis::Modelled })
}

fn hybrid_key_exchange(flights: Flights) -> Option<Change> {
    if flights.connection.group.is_some_and(|group| group.is_post_quantum()) {
        return None;
    }
    let mut work = flights.handshake.work.client.clone();
    for operation in [Operation::MlkemKeygen, Operation::MlkemDecapsulate] {
        work.push(Work { operation, key: Some(Key::MlKem(768)), count: 1 });
    }
    let removed = PerSide { client: -ML_KEM_768_KEY, server: -ML_KEM_768_CIPHERTEXT };
    Some(Change { removed, work: Some(work), ..Change::default() })
}

fn ml_dsa_certificates(flights: Flights) -> Option<Change> {
    let is_signed = flights.messages(Side::Server).any(|each| each.kind.ends_with("Certificate"));
    let proof = flights.message(Side::Server, "CertificateVerify");
    if !is_signed || proof.is_some_and(|bytes| bytes > LARGEST_CLASSICAL_PROOF) {
        return None;
    }
    let certificates = flights.chain(Side::Server).filter(|each| !each.self_signed).count().max(1);
    // A classical key is taken to be as large as its signature.
    let classical = flights.rsa_bytes().unwrap_or(ECDSA_SIGNATURE);
    let larger_key = ML_DSA_44_KEY - classical;
    let larger_signature = ML_DSA_44_SIGNATURE - classical;
    let added = certificates as f64 * (larger_key + larger_signature) + larger_signature;

    let mut work = flights.handshake.work.client.clone();
    work.retain(|work| !matches!(work.operation, Operation::RsaPublic | Operation::EcdsaVerify));
    let count = certificates as u32 + 1;
    work.push(Work { operation: Operation::MldsaVerify, key: Some(Key::MlDsa(44)), count });
    Some(Change { work: Some(work), ..Change::from_server(-added) })
}
