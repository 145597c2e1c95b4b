//! Findings about what handshakes carry. Sizes are RFC 5246's and RFC 8446's, and where those
//! leave one open, OpenSSL's.

use serde::Serialize;
use wiretoll_phases::{
    Certificate, Connection, Key, Operation, PerSide, Phase, Security, Side, Suite, Work,
};
use wiretoll_units::show::{self, counted};

use super::flights::{Change, Flights, header_bytes};
use super::recipe::Recipe;
use super::{Evidence, Finding, Saving, servers};
use crate::capture::{Repeat, repeats};
use crate::stats::median;

/// What TLS 1.3 adds to each record: its header, a type and a tag.
const RECORD_13: f64 = 22.0;
const ECDSA_SIGNATURE: f64 = 71.0;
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
fn priced<'a>(
    evidence: Evidence<'a>,
    change: impl Fn(Flights) -> Option<Change>,
) -> Option<(Vec<Flights<'a>>, Vec<Saving>)> {
    let all = evidence.connections.iter().filter_map(Flights::of);
    let found: (Vec<_>, Vec<_>) = all
        .filter_map(|flights| Some((flights, flights.price(&change(flights)?, evidence))))
        .unzip();
    Some(found).filter(|found| !found.0.is_empty())
}

fn to(found: &[Flights]) -> String {
    format!(
        "{} with {}",
        counted(found.len() as u64, "handshake"),
        servers(found.iter().map(|flights| flights.connection))
    )
}

fn chain<'a>(flights: Flights<'a>) -> impl Iterator<Item = &'a Certificate> {
    flights.handshake.certificates.iter().filter(|certificate| certificate.from == Side::Server)
}

fn from_server(bytes: f64) -> PerSide<f64> {
    PerSide { client: 0.0, server: bytes }
}

fn no_resumption(evidence: Evidence) -> Vec<Finding> {
    let mut found = Vec::new();
    for peer in evidence.by_peer() {
        let resumed =
            || peer.iter().copied().filter_map(Flights::of).filter(|flights| !flights.is_full());
        let typical = Side::ALL.map(|side| median(resumed().map(|flights| flights.payload(side))));
        let has_sessions = peer.iter().any(|connection| {
            connection
                .handshake
                .as_ref()
                .is_none_or(|handshake| handshake.session_issued != Some(false))
        });
        for (cause, flights) in repeats(&peer)
            .into_iter()
            .filter_map(|(cause, connection)| Some((cause, Flights::of(connection)?)))
        {
            let mut change = resumption(flights);
            if let [Some(client), Some(server)] = typical {
                change.removed = PerSide {
                    client: flights.payload(Side::Client) - client,
                    server: flights.payload(Side::Server) - server,
                };
            }
            // A pre-shared key's handshake is as small already.
            if change.removed.client + change.removed.server + change.other_bytes > 100.0 {
                found.push((cause, flights, flights.price(&change, evidence), has_sessions));
            }
        }
    }
    let causes = [
        (
            Repeat::NotOffered,
            "not-offered",
            "firmware",
            "the client offered no session. Keep the ticket, across sleep too, and offer it",
        ),
        (
            Repeat::Refused,
            "refused",
            "server",
            "the server turned down the session that was offered. Lengthen its tickets' life, and share their keys among its machines",
        ),
        (
            Repeat::Raced,
            "raced",
            "firmware",
            "they began before the first had finished. Wait for its ticket, or share that connection",
        ),
    ];
    let finding = |(repeat, cause, who, why): (Repeat, _, _, &str)| {
        let own: Vec<_> = found.iter().filter(|found| found.0 == repeat).collect();
        let (first, flights) =
            (own.first()?.1, own.iter().map(|found| found.1).collect::<Vec<_>>());
        let (who, more) = if own.iter().all(|found| found.3) {
            (who, "")
        } else {
            ("both", "; the server must issue tickets too")
        };
        let message = format!("{} repeated a full one: {why}{more}.", to(&flights));
        let tradeoff = "A ticket links a device's connections. Before TLS 1.3, whoever steals the server's ticket key can read every resumed one, so rotate it.";
        let finding = Finding::new(
            "no-resumption",
            who,
            message,
            tradeoff,
            own.iter().map(|found| found.2).collect(),
        );
        Some(Recipe::like(first.connection).check(
            Finding { cause: Some(cause), ..finding },
            "",
            "resume = \"ticket\"",
        ))
    };
    causes.into_iter().filter_map(finding).collect()
}

fn resumption(flights: Flights) -> Change {
    let (hello, finished) = (
        flights.message(Side::Server, "ServerHello").unwrap_or(90.0),
        flights.message(Side::Server, "Finished").unwrap_or(36.0),
    );
    let (up, down) = (flights.payload(Side::Client), flights.payload(Side::Server));
    let record = if flights.connection.security == Security::Dtls { 13.0 } else { 5.0 };
    if flights.is_13() {
        const OFFER: f64 = 243.0;
        const TICKET: f64 = 239.0;
        let extensions = flights.message(Side::Server, "EncryptedExtensions").unwrap_or(6.0);
        let sum = |from, kinds: &[&str]| {
            kinds
                .iter()
                .filter_map(|kind| flights.message(from, kind))
                .map(|bytes| bytes + RECORD_13)
                .sum::<f64>()
        };
        let server = match flights.message(Side::Server, "Certificate") {
            Some(_) => {
                sum(Side::Server, &["CertificateRequest", "Certificate", "CertificateVerify"]) - 6.0
            }
            None if flights.connection.security == Security::Quic => (down - 1200.0).max(0.0),
            None => down - (hello + 17.0 + extensions + finished + 2.0 * RECORD_13),
        };
        let offer = if flights.handshake.session_offered == Some(true)
            || flights.connection.security == Security::Quic
        {
            0.0
        } else {
            OFFER
        };
        let ticket = if flights.handshake.session_issued == Some(false) {
            TICKET + header_bytes(flights.connection)
        } else {
            0.0
        };
        let work = flights.handshake.work.client.iter().filter(|work| {
            matches!(
                work.operation,
                Operation::ScalarMult
                    | Operation::Modexp
                    | Operation::MlkemKeygen
                    | Operation::MlkemDecapsulate
            )
        });
        let removed = PerSide {
            client: sum(Side::Client, &["Certificate", "CertificateVerify"]) - offer,
            server,
        };
        return Change {
            removed,
            other_bytes: -ticket,
            work: Some(work.copied().collect()),
            ..Change::default()
        };
    }
    let gone = |from: Side| {
        let is_kept =
            |kind: &str| kind.contains("Hello") && kind != "ServerHelloDone" || kind == "Finished";
        let messages = flights
            .handshake
            .messages
            .iter()
            .filter(|message| message.from == from && !is_kept(&message.kind));
        messages
            .filter_map(|message| message.bytes)
            .map(|bytes| f64::from(bytes) + record)
            .sum::<f64>()
    };
    let ticket =
        flights.message(Side::Server, "NewSessionTicket").map_or(180.0, |bytes| bytes - 10.0);
    let hellos =
        flights.handshake.messages.iter().filter(|message| message.kind == "ClientHello").count()
            as f64;
    let offer = if flights.handshake.session_offered == Some(true) {
        0.0
    } else {
        hellos * (ticket + 32.0)
    };
    let removed = PerSide {
        client: gone(Side::Client).min(up) - offer,
        server: gone(Side::Server).min(down) - if hello < 80.0 { 26.0 } else { 0.0 },
    };
    Change {
        removed,
        round_trips: if flights.starts_falsely() { 0.0 } else { 1.0 },
        work: Some(Vec::new()),
        ..Change::default()
    }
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
fn rsa_bytes(flights: Flights) -> Option<f64> {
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
    let versions = crate::study::distinct(
        found.iter().filter_map(|flights| flights.connection.version.as_deref()),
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
    let groups = crate::study::distinct(
        found.iter().filter_map(|flights| flights.connection.group.as_deref()),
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
    let name = connection.cipher_suite.as_deref()?;
    // A short key further up the chain may belong to a cross-signature that nobody checks.
    let leaf =
        connection.handshake.as_ref().and_then(|handshake| handshake.certificates.first()?.key);
    let group = connection.group.as_deref().and_then(|group| group.parse().ok());
    let by_key = [leaf, group]
        .into_iter()
        .flatten()
        .any(Key::is_short)
        .then_some("a key is below 112-bit strength");
    match connection.security {
        Security::Ipsec => wiretoll_study::esp_weakness(name),
        _ => Suite::by_name(name).and_then(Suite::weakness),
    }
    .or(by_key)
}

fn weak_cipher(evidence: Evidence) -> Option<Finding> {
    /// What AES-GCM adds to a TLS 1.2 record.
    const GCM_RECORD: f64 = 29.0;
    let found: Vec<_> =
        evidence.connections.iter().filter(|connection| weakness(connection).is_some()).collect();
    let reasons =
        crate::study::distinct(found.iter().filter_map(|connection| weakness(connection)))
            .join("; ");
    let message = format!(
        "{} to {}: {reasons}. Use AES-GCM or ChaCha20-Poly1305, with P-256, X25519 or RSA-2048.",
        counted(found.len() as u64, "connection"),
        servers(found.iter().copied())
    );
    let saving = |connection: &&Connection| {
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
        let is_classical = flights
            .connection
            .group
            .as_deref()
            .is_none_or(|group| !group.contains("MLKEM") && !group.contains("Kyber"));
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
