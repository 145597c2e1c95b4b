//! Findings about what handshakes carry. Sizes are RFC 5246's and RFC 8446's, and where those
//! leave one open, OpenSSL's.

use wiretoll_energy::Priced;
use wiretoll_phases::{
    Certificate, Connection, Key, Operation, PerSide, Phase, Security, Side, Work,
};
use wiretoll_units::show::counted;

use super::flights::{Change, Flights, header_bytes};
use super::recipe::Recipe;
use super::resumption::no_resumption;
use super::{Evidence, Finding, Saving, servers};

/// What TLS 1.3 adds to each record: its header, a type and a tag.
pub(super) const RECORD_13: f64 = 22.0;
pub(super) const ECDSA_SIGNATURE: f64 = 71.0;
/// The DER of a P-256 public key, and of a certificate's ECDSA signature with its two labels.
const ECDSA_KEY: f64 = 91.0;
const ECDSA_CERTIFICATE_SIGNATURE: f64 = 98.0;

pub fn findings(evidence: Evidence) -> Vec<Finding> {
    let mut all = no_resumption(evidence);
    let rules = [root_certificate, large_certificates, old_version, hello_retry];
    all.extend(rules.into_iter().filter_map(|rule| rule(evidence)).chain(weak_cipher(evidence)));
    all
}

/// The handshakes that `change` applies to, and what it saves on each.
pub(super) fn priced<'a>(
    evidence: Evidence<'a>,
    change: impl Fn(Flights) -> Option<Change>,
) -> Option<(Vec<Flights<'a>>, Vec<Saving>)> {
    let all = evidence.connections.iter().filter_map(Flights::of);
    let found: (Vec<_>, Vec<_>) = all
        .filter_map(|flights| Some((flights, flights.price(&change(flights)?, evidence))))
        .unzip();
    Some(found).filter(|found| !found.0.is_empty())
}

pub(super) fn to(found: &[Flights]) -> String {
    format!(
        "{} with {}",
        counted(found.len() as u64, "handshake"),
        servers(found.iter().map(|flights| flights.connection))
    )
}

pub(super) fn chain<'a>(flights: Flights<'a>) -> impl Iterator<Item = &'a Certificate> {
    flights.handshake.certificates.iter().filter(|certificate| certificate.from == Side::Server)
}

pub(super) fn from_server(bytes: f64) -> PerSide<f64> {
    PerSide { client: 0.0, server: bytes }
}

fn root_certificate(evidence: Evidence) -> Option<Finding> {
    let (found, parts) = priced(evidence, |flights| {
        let root = chain(flights).skip(1).find(|certificate| certificate.self_signed)?;
        Some(Change {
            removed: from_server(f64::from(root.bytes) + if flights.is_13() { 5.0 } else { 3.0 }),
            ..Change::default()
        })
    })?;
    let message = format!(
        "In {}, the chain ends with its root, which the client must hold already. Leave it out of the server's chain.",
        to(&found)
    );
    let finding = Finding::new(
        "root-certificate-sent",
        "server",
        message,
        "None, unless a client pins that root by looking for it in the chain.",
        parts,
    );
    Some(Recipe::like(found[0].connection).check(finding, "", "send_root = false"))
}

/// The bytes of the server's RSA modulus. Behind TLS 1.3's encryption, its signature's size tells.
pub(super) fn rsa_bytes(flights: Flights) -> Option<f64> {
    match chain(flights).next() {
        Some(leaf) => leaf
            .key
            .filter(|key| matches!(key, Key::Rsa(2048..)))?
            .size()
            .map(|bits| f64::from(bits / 8)),
        None => flights
            .message(Side::Server, "CertificateVerify")
            .map(|bytes| bytes - 8.0)
            .filter(|bytes| [256.0, 384.0, 512.0].contains(bytes)),
    }
}

fn large_certificates(evidence: Evidence) -> Option<Finding> {
    let (found, parts) = priced(evidence, |flights| {
        let modulus = rsa_bytes(flights)?;
        let smaller = |key: Option<Key>, around: f64, ecdsa: f64| {
            if let Some(Key::Rsa(bits)) = key { f64::from(bits / 8) + around - ecdsa } else { 0.0 }
        };
        let saved = |key, signer| {
            smaller(key, 38.0, ECDSA_KEY) + smaller(signer, 35.0, ECDSA_CERTIFICATE_SIGNATURE)
        };
        let own = Some(Key::Rsa(modulus as u16 * 8));
        let sent = chain(flights)
            .enumerate()
            .filter(|(index, certificate)| *index == 0 || !certificate.self_signed);
        let certificates = sent
            .map(|(_, certificate)| saved(certificate.key, certificate.signed_with))
            .reduce(|a, b| a + b)
            .unwrap_or(saved(own, own));
        // RSA key transport has no signature, and gives way to an ECDHE exchange with one.
        let removed = match flights.is_13()
            || flights.message(Side::Server, "ServerKeyExchange").is_some()
        {
            true => from_server(certificates + modulus - ECDSA_SIGNATURE),
            false => {
                PerSide { client: modulus - 31.0, server: certificates - 49.0 - ECDSA_SIGNATURE }
            }
        };
        let as_ecdsa = |work: &Work| {
            if work.operation == Operation::RsaPublic {
                Work { operation: Operation::EcdsaVerify, key: Some(Key::P256), ..*work }
            } else {
                *work
            }
        };
        Some(Change {
            removed,
            work: Some(flights.handshake.work.client.iter().map(as_ecdsa).collect()),
            ..Change::default()
        })
    })?;
    let message = format!(
        "In {}, the server's key is RSA. A chain of ECDSA P-256 certificates is smaller.",
        to(&found)
    );
    let tradeoff = "None in strength against RSA-2048 or 3072. The device needs an ECDSA root, and checks ECDSA more slowly than RSA, so that on a fast link energy may rise.";
    let finding = Finding::new("large-certificates", "server", message, tradeoff, parts);
    Some(Recipe::like(found[0].connection).check(
        finding,
        "",
        "certificate = \"ecdsa-p256\"\nissuer = \"ecdsa-p256\"",
    ))
}

fn old_version(evidence: Evidence) -> Option<Finding> {
    /// A key share, a session id and the list of versions, less what TLS 1.3 no longer offers.
    const LARGER_HELLO: f64 = 76.0;
    let (found, parts) = priced(evidence, |flights| {
        let connection = flights.connection;
        (connection.security == Security::Tls
            && !flights.is_13()
            && flights.is_full()
            && !flights.starts_falsely())
        .then_some(())?;
        let sealed = |from: Side, signature: f64| {
            let entries = flights
                .handshake
                .certificates
                .iter()
                .filter(|certificate| certificate.from == from)
                .count() as f64;
            let proof = flights.message(from, "Certificate").map_or(0.0, |bytes| {
                bytes + 1.0 + 2.0 * entries + signature + 8.0 + 2.0 * RECORD_13
            });
            proof
                + ["CertificateRequest", "NewSessionTicket"]
                    .iter()
                    .filter_map(|kind| flights.message(from, kind))
                    .map(|bytes| bytes + RECORD_13)
                    .sum::<f64>()
                + 6.0
                + 36.0
                + RECORD_13
        };
        let hello = flights.message(Side::Client, "ClientHello")?
            + 5.0
            + if flights.handshake.offered_13 { 0.0 } else { LARGER_HELLO };
        let client = hello
            + sealed(
                Side::Client,
                flights.message(Side::Client, "CertificateVerify").map_or(0.0, |bytes| bytes - 8.0),
            );
        let server = 127.0
            + 6.0
            + RECORD_13
            + sealed(Side::Server, rsa_bytes(flights).unwrap_or(ECDSA_SIGNATURE));
        let (records, alerts) = (
            connection.records,
            connection
                .timeline
                .iter()
                .filter(|mark| {
                    mark.phase == Phase::Close
                        && f64::from(mark.bytes) > header_bytes(connection) + 12.0
                })
                .count(),
        );
        let each = if records.count > 0 {
            records.overhead as f64 / records.count as f64 - RECORD_13
        } else {
            7.0
        };
        let removed = PerSide {
            client: flights.payload(Side::Client) - client,
            server: flights.payload(Side::Server) - server,
        };
        Some(Change {
            removed,
            other_bytes: each * (records.count as f64 + alerts as f64),
            round_trips: 1.0,
            work: None,
        })
    })?;
    let versions = wiretoll_decide::distinct(
        found.iter().filter_map(|flights| Some(flights.connection.version?.name())),
    )
    .join(" or ");
    let (who, whose) = if found.iter().all(|flights| flights.handshake.offered_13) {
        ("server", "The client offers it already")
    } else {
        ("both", "Both ends need it")
    };
    let message = format!(
        "{} used {versions}, whose full handshake takes a round trip more than TLS 1.3's. {whose}.",
        to(&found)
    );
    let finding = Finding::new(
        "old-version",
        who,
        message,
        "None: TLS 1.3 is stronger, and hides the certificates. Its handshake is often a little larger.",
        parts,
    );
    Some(Recipe::like(found[0].connection).check(
        finding,
        "",
        "version = \"1.3\"\ncipher_suite = \"TLS_AES_128_GCM_SHA256\"",
    ))
}

fn hello_retry(evidence: Evidence) -> Option<Finding> {
    let (found, parts) = priced(evidence, |flights| {
        let removed = PerSide {
            server: flights.message(Side::Server, "HelloRetryRequest")? + 5.0,
            client: flights.message(Side::Client, "ClientHello")? + 5.0,
        };
        // DTLS 1.3 asks for its cookie in the same way, which is no waste.
        (flights.connection.security != Security::Dtls).then(|| Change {
            removed,
            other_bytes: 2.0 * header_bytes(flights.connection),
            round_trips: 1.0,
            work: None,
        })
    })?;
    let groups = wiretoll_decide::distinct(
        found.iter().filter_map(|flights| Some(flights.connection.group?.name())),
    )
    .join(" or ");
    let message = format!(
        "In {}, the server asked for a second hello. Send a key share for {groups} in the first.",
        to(&found)
    );
    let finding = Finding::new(
        "hello-retry",
        "firmware",
        message,
        "None, if the server's group is as strong as the client's first choice.",
        parts,
    );
    Some(Recipe::like(found[0].connection).check(
        finding,
        "hello_retry = true",
        "hello_retry = false",
    ))
}

fn weakness(connection: &Connection) -> Option<&'static str> {
    let suite = connection.cipher_suite?;
    // A short key further up the chain may belong to a cross-signature that nobody checks.
    let leaf =
        connection.handshake.as_ref().and_then(|handshake| handshake.certificates.first()?.key);
    let is_short =
        leaf.is_some_and(Key::is_short) || connection.group.is_some_and(|group| group.is_short());
    match suite.weakness() {
        None if is_short => Some("a key is below 112-bit strength"),
        weakness => weakness,
    }
}

fn weak_cipher(evidence: Evidence) -> Option<Finding> {
    /// What AES-GCM adds to a TLS 1.2 record.
    const GCM_RECORD: f64 = 29.0;
    let found: Vec<_> =
        evidence.connections.iter().filter(|connection| weakness(connection).is_some()).collect();
    let reasons =
        wiretoll_decide::distinct(found.iter().filter_map(|connection| weakness(connection)))
            .join("; ");
    let message = format!(
        "{} to {}: {reasons}. Use AES-GCM or ChaCha20-Poly1305, with P-256, X25519 or RSA-2048.",
        counted(found.len() as u64, "connection"),
        servers(found.iter().copied())
    );
    let saving = |connection: &&Priced| {
        super::habits::bytes_in(
            connection,
            Phase::Data,
            connection.records.overhead as f64 - GCM_RECORD * connection.records.count as f64,
        )
    };
    let finding = Finding::new(
        "weak-cipher",
        "both",
        message,
        "None: this one is for security, whatever it saves.",
        found.iter().map(saving).collect(),
    );
    let after = if found.first()?.security == Security::Ipsec {
        "esp = \"aes128gcm16\""
    } else {
        "version = \"1.2\"\ncipher_suite = \"TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256\"\ncertificate = \"rsa-2048\"\nissuer = \"rsa-2048\""
    };
    Some(Recipe::like(found[0]).check(finding, "", after))
}
