//! What post-quantum algorithms will add to the handshakes of a capture.

use serde::Serialize;
use wiretoll_phases::{Key, Operation, PerSide, Side, Work};
use wiretoll_units::show::{self};

use super::flights::{Change, Flights};
use super::{Evidence, Saving};

use super::handshakes::{ECDSA_SIGNATURE, chain, from_server, priced, rsa_bytes};

#[derive(Serialize)]
pub struct Forecast {
    pub step: &'static str,
    pub handshakes: usize,
    pub adds: Saving,
    pub basis: wiretoll_units::Basis,
}

/// Sizes are those of FIPS 203 and FIPS 204.
pub fn post_quantum(evidence: Evidence) -> Vec<Forecast> {
    let with = |flights: Flights, more: &[(Operation, Key, u32)]| {
        Some(
            flights
                .handshake
                .work
                .client
                .iter()
                .copied()
                .chain(more.iter().map(|&(operation, key, count)| Work {
                    operation,
                    key: Some(key),
                    count,
                }))
                .collect(),
        )
    };
    let exchange = priced(evidence, |flights| {
        let is_classical = flights.connection.group.is_none_or(|group| !group.is_post_quantum());
        let work = with(
            flights,
            &[
                (Operation::MlkemKeygen, Key::MlKem(768), 1),
                (Operation::MlkemDecapsulate, Key::MlKem(768), 1),
            ],
        );
        is_classical.then(|| Change {
            removed: PerSide { client: -1184.0, server: -1088.0 },
            work,
            ..Change::default()
        })
    });
    let signatures = priced(evidence, |flights| {
        let is_signed =
            flights.handshake.messages.iter().any(|message| {
                message.from == Side::Server && message.kind.ends_with("Certificate")
            });
        let is_large =
            flights.message(Side::Server, "CertificateVerify").is_some_and(|bytes| bytes > 2000.0);
        let (now, sent) = (
            rsa_bytes(flights).unwrap_or(ECDSA_SIGNATURE),
            chain(flights).filter(|certificate| !certificate.self_signed).count().max(1),
        );
        let added = sent as f64 * (1312.0 + 2420.0 - 2.0 * now) + 2420.0 - now;
        let mut work: Vec<Work> =
            with(flights, &[(Operation::MldsaVerify, Key::MlDsa(44), sent as u32 + 1)])?;
        work.retain(|work| {
            !matches!(work.operation, Operation::RsaPublic | Operation::EcdsaVerify)
        });
        (is_signed && !is_large).then(|| Change {
            removed: from_server(-added),
            work: Some(work),
            ..Change::default()
        })
    });
    let forecast = |(step, found): (_, Option<(Vec<Flights>, Vec<Saving>)>)| {
        let (handshakes, saved) =
            found.map(|(found, parts)| (found.len(), parts.into_iter().sum::<Saving>()))?;
        let adds = Saving {
            bytes: -saved.bytes,
            time_s: 0.0 - saved.time_s,
            energy_j: saved.energy_j.map(|joules| -joules),
        };
        Some(Forecast { step, handshakes, adds, basis: wiretoll_units::Basis::Modelled })
    };
    [("X25519MLKEM768 key exchange", exchange), ("ML-DSA-44 certificates", signatures)]
        .into_iter()
        .filter_map(forecast)
        .collect()
}

impl Forecast {
    pub fn sentence(&self) -> String {
        format!(
            "{} would add {} over {}.",
            self.step,
            super::view::amounts(self.adds),
            show::counted(self.handshakes as u64, "handshake")
        )
    }
}
