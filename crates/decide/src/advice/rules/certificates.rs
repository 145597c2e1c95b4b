//! A server's chain that is larger than it has to be.

use wiretoll_phases::{Key, Operation, PerSide, Side};

use crate::advice::change::{Affected, Change};
use crate::advice::evidence::Evidence;
use crate::advice::finding::{Finding, Who};
use crate::advice::flights::Flights;
use crate::advice::recipe::Recipe;
use crate::advice::sizes::{CERTIFICATE_EXTENSIONS, ECDSA_SIGNATURE};

/// The length that goes before each certificate.
const CERTIFICATE_LENGTH: f64 = 3.0;
/// The DER of a P-256 public key, and of a certificate's ECDSA signature with its two labels.
const ECDSA_KEY: f64 = 91.0;
const ECDSA_CERTIFICATE_SIGNATURE: f64 = 98.0;
/// What the same two have with RSA, besides the size of the modulus.
const AROUND_AN_RSA_KEY: f64 = 38.0;
const AROUND_AN_RSA_SIGNATURE: f64 = 35.0;
/// An X25519 share and its length, less the length that an encrypted secret has.
const CLIENT_KEY_SHARE: f64 = 31.0;
/// With X25519 and its record's header, but without its signature.
const SERVER_KEY_EXCHANGE: f64 = 49.0;

pub fn root_certificate(evidence: &Evidence) -> Option<Finding> {
    let found = Affected::by(without_root, evidence)?;
    let message = format!(
        "In {}, the chain ends with its root, which the client must hold already. Leave it out of \
         the server's chain.",
        found.phrase()
    );
    let tradeoff = "None, unless a client pins that root by looking for it in the chain.";
    let finding =
        Finding::new("root-certificate-sent", Who::Server, message, tradeoff, &found.savings)
            .seen_at(found.times_s());
    let like = found.handshakes[0].connection;
    Some(finding.checked_by(Recipe::new(like, "", "send_root = false")))
}

fn without_root(flights: Flights) -> Option<Change> {
    let root = flights.chain(Side::Server).skip(1).find(|certificate| certificate.self_signed)?;
    let extensions = if flights.is_13() { CERTIFICATE_EXTENSIONS } else { 0.0 };
    Some(Change::from_server(CERTIFICATE_LENGTH + f64::from(root.bytes) + extensions))
}

pub fn large_certificates(evidence: &Evidence) -> Option<Finding> {
    let found = Affected::by(with_ecdsa, evidence)?;
    let message = format!(
        "In {}, the server's key is RSA. A chain of ECDSA P-256 certificates is smaller.",
        found.phrase()
    );
    let tradeoff = "None in strength against RSA-2048 or 3072. The device needs an ECDSA root, and \
                    checks ECDSA more slowly than RSA, so that on a fast link energy may rise.";
    let finding =
        Finding::new("large-certificates", Who::Server, message, tradeoff, &found.savings)
            .seen_at(found.times_s());
    let like = found.handshakes[0].connection;
    let after = "certificate = \"ecdsa-p256\"\nissuer = \"ecdsa-p256\"";
    let first = found.handshakes[0];
    // The lab would change the client's certificate too.
    let mut before = String::from("mutual = false\n");
    if first.chain(Side::Server).next().is_none() {
        let bits = 8.0 * first.rsa_bytes()?;
        before += &format!("certificate = \"rsa-{bits}\"\nissuer = \"rsa-{bits}\"\nchain = 1");
    }
    Some(finding.checked_by(Recipe::new(like, &before, after)))
}

fn with_ecdsa(flights: Flights) -> Option<Change> {
    let modulus = flights.rsa_bytes()?;
    let certificates = saved_on_chain(flights, modulus);
    let is_signed = flights.is_13() || flights.message(Side::Server, "ServerKeyExchange").is_some();
    let removed = if is_signed {
        PerSide { client: 0.0, server: certificates + modulus - ECDSA_SIGNATURE }
    } else {
        // RSA key transport has no signature, and gives way to an ECDHE exchange with one.
        let server = certificates - SERVER_KEY_EXCHANGE - ECDSA_SIGNATURE;
        PerSide { client: modulus - CLIENT_KEY_SHARE, server }
    };
    let mut work = flights.handshake.work.client.clone();
    for work in work.iter_mut().filter(|work| work.operation == Operation::RsaPublic) {
        work.operation = Operation::EcdsaVerify;
        work.key = Some(Key::P256);
    }
    Some(Change { removed, work: Some(work), ..Change::default() })
}

fn saved_on_chain(flights: Flights, modulus: f64) -> f64 {
    let mut chain = flights.chain(Side::Server);
    let Some(leaf) = chain.next() else {
        // Of a hidden chain only the leaf is priced, as signed by a key like its own.
        let key = Some(Key::Rsa(modulus as u16 * 8));
        return saved_on_certificate(key, key);
    };
    let mut saved = saved_on_certificate(leaf.key, leaf.signed_with);
    for issuer in chain.filter(|certificate| !certificate.self_signed) {
        saved += saved_on_certificate(issuer.key, issuer.signed_with);
    }
    saved
}

fn saved_on_certificate(key: Option<Key>, signed_with: Option<Key>) -> f64 {
    let mut saved = 0.0;
    if let Some(Key::Rsa(bits)) = key {
        saved += f64::from(bits / 8) + AROUND_AN_RSA_KEY - ECDSA_KEY;
    }
    if let Some(Key::Rsa(bits)) = signed_with {
        saved += f64::from(bits / 8) + AROUND_AN_RSA_SIGNATURE - ECDSA_CERTIFICATE_SIGNATURE;
    }
    saved
}
