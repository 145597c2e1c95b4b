//! A version, a group or a cipher that should be another.

use wiretoll_energy::Priced;
use wiretoll_phases::{Connection, Key, Mark, PerSide, Phase, Security, Side, Suite};
use wiretoll_units::show::counted;

use crate::advice::change::{Affected, Change};
use crate::advice::evidence::Evidence;
use crate::advice::finding::{Finding, Who};
use crate::advice::flights::{Flights, header_bytes};
use crate::advice::recipe::Recipe;
use crate::advice::saving::Saving;
use crate::advice::sizes::{
    AROUND_A_SIGNATURE, CERTIFICATE_EXTENSIONS, CHANGE_CIPHER_SPEC, ECDSA_SIGNATURE,
    EMPTY_ENCRYPTED_EXTENSIONS, FINISHED_13, RECORD_13, RECORD_HEADER,
};
use crate::advice::wording::servers;
use crate::distinct::distinct;

/// A key share, a session id and the list of versions, less what TLS 1.3 no longer offers.
const LARGER_CLIENT_HELLO: f64 = 76.0;
/// With X25519, and its record's header.
const SERVER_HELLO_13: f64 = 127.0;
/// The empty context with which TLS 1.3's Certificate starts.
const CERTIFICATE_CONTEXT: f64 = 1.0;
/// What AES-GCM adds to a TLS 1.2 record.
const GCM_RECORD: f64 = 29.0;
const LARGEST_RECORD: u64 = 16_384;
/// A closing frame that is this much longer than a bare one may still hold only TCP's options.
const TCP_OPTIONS: f64 = 12.0;

pub fn old_version(evidence: &Evidence) -> Option<Finding> {
    let found = Affected::by(with_tls_13, evidence)?;
    let versions = found.handshakes.iter().filter_map(|flights| flights.connection.version);
    let versions = distinct(versions.map(|version| version.name())).join(" or ");
    let is_offered = found.handshakes.iter().all(|flights| flights.handshake.offered_13);
    let who = if is_offered { Who::Server } else { Who::Both };
    let message = format!(
        "{} used {versions}, whose full handshake takes a round trip more than TLS 1.3's. {}.",
        found.phrase(),
        if is_offered { "The client offers it already" } else { "Both ends need it" }
    );
    let tradeoff = "None: TLS 1.3 is stronger, and hides the certificates. Its handshake is often \
                    a little larger.";
    let finding = Finding::new("old-version", who, message, tradeoff, &found.savings)
        .seen_at(found.times_s());
    let like = found.handshakes[0].connection;
    let after = "version = \"1.3\"\ncipher_suite = \"TLS_AES_128_GCM_SHA256\"";
    Some(finding.checked_by(Recipe::new(like, "", after)))
}

fn with_tls_13(flights: Flights) -> Option<Change> {
    let is_old = flights.connection.security == Security::Tls && !flights.is_13();
    if !is_old || !flights.is_full() || flights.starts_falsely() {
        return None;
    }
    let mut client_hello = RECORD_HEADER + flights.message(Side::Client, "ClientHello")?;
    if !flights.handshake.offered_13 {
        client_hello += LARGER_CLIENT_HELLO;
    }
    let client_signature = flights.signature_bytes(Side::Client).unwrap_or(0.0);
    let client = client_hello + after_the_hello_13(flights, Side::Client, client_signature);

    let server_hello = SERVER_HELLO_13 + EMPTY_ENCRYPTED_EXTENSIONS + RECORD_13;
    let server_signature = flights.rsa_bytes().unwrap_or(ECDSA_SIGNATURE);
    let server = server_hello + after_the_hello_13(flights, Side::Server, server_signature);
    Some(Change {
        removed: PerSide {
            client: flights.payload(Side::Client) - client,
            server: flights.payload(Side::Server) - server,
        },
        other_bytes: saved_on_records(flights.connection),
        round_trips: 1.0,
        work: None,
    })
}

/// What a side would send after its hello in TLS 1.3.
fn after_the_hello_13(flights: Flights, from: Side, signature: f64) -> f64 {
    let mut bytes = CHANGE_CIPHER_SPEC + FINISHED_13 + RECORD_13;
    bytes += flights.in_records(from, &["CertificateRequest", "NewSessionTicket"], RECORD_13);
    if let Some(certificates) = flights.message(from, "Certificate") {
        let extensions = CERTIFICATE_EXTENSIONS * flights.chain(from).count() as f64;
        bytes += certificates + CERTIFICATE_CONTEXT + extensions + RECORD_13;
        bytes += signature + AROUND_A_SIGNATURE + RECORD_13;
    }
    bytes
}

/// What TLS 1.3 saves on the records of data, and on the closing alerts.
fn saved_on_records(connection: &Connection) -> f64 {
    let records = connection.records;
    let overhead =
        if records.count > 0 { records.overhead as f64 / records.count as f64 } else { GCM_RECORD };
    let longest_bare = header_bytes(connection) + TCP_OPTIONS;
    let is_alert =
        |mark: &&Mark| mark.phase == Phase::Close && f64::from(mark.bytes) > longest_bare;
    let alerts = connection.timeline.iter().filter(is_alert).count();
    (overhead - RECORD_13) * (records.count as f64 + alerts as f64)
}

pub fn hello_retry(evidence: &Evidence) -> Option<Finding> {
    let found = Affected::by(without_retry, evidence)?;
    let groups = found.handshakes.iter().filter_map(|flights| flights.connection.group);
    let groups = distinct(groups.map(|group| group.name())).join(" or ");
    let message = format!(
        "In {}, the server asked for a second hello. Send a key share for {groups} in the first.",
        found.phrase()
    );
    let tradeoff = "None, if the server's group is as strong as the client's first choice.";
    let finding = Finding::new("hello-retry", Who::Firmware, message, tradeoff, &found.savings)
        .seen_at(found.times_s());
    let like = found.handshakes[0].connection;
    let recipe = Recipe::new(like, "hello_retry = true", "hello_retry = false");
    Some(finding.checked_by(recipe))
}

fn without_retry(flights: Flights) -> Option<Change> {
    // DTLS 1.3 asks for its cookie in the same way, which is no waste.
    if flights.connection.security == Security::Dtls {
        return None;
    }
    Some(Change {
        removed: PerSide {
            server: RECORD_HEADER + flights.message(Side::Server, "HelloRetryRequest")?,
            client: RECORD_HEADER + flights.message(Side::Client, "ClientHello")?,
        },
        other_bytes: 2.0 * header_bytes(flights.connection),
        round_trips: 1.0,
        work: None,
    })
}

pub fn weak_cipher(evidence: &Evidence) -> Option<Finding> {
    let found: Vec<&Priced> =
        evidence.connections.iter().filter(|each| weakness(each).is_some()).collect();
    let like = *found.first()?;
    let reasons = distinct(found.iter().filter_map(|each| weakness(each))).join("; ");
    let message = format!(
        "{} to {}: {reasons}. Use AES-GCM or ChaCha20-Poly1305, with P-256, X25519 or RSA-2048.",
        counted(found.len() as u64, "connection"),
        servers(found.iter().copied())
    );
    let tradeoff = "None: this one is for security, whatever it saves.";
    let saving = |connection: &&Priced| {
        let records = connection.records;
        Saving::of_data(
            evidence,
            connection,
            records.overhead as f64 - GCM_RECORD * records.count as f64,
        )
    };
    let savings: Vec<_> = found.iter().map(saving).collect();
    let finding = Finding::new("weak-cipher", Who::Both, message, tradeoff, &savings)
        .seen_at(found.iter().map(|each| each.start_s));
    let records = like.records;
    let mut before = String::new();
    if records.count > 1 {
        let record = like.layers.application.div_ceil(records.count).clamp(1, LARGEST_RECORD);
        before = format!("record = \"{record} B\"");
    }
    Some(finding.checked_by(Recipe::new(like, &before, &stronger(like))))
}

/// The keys of a sound connection that is otherwise the same.
fn stronger(like: &Connection) -> String {
    if like.security == Security::Ipsec {
        return "esp = \"aes128gcm16\"".into();
    }
    if let Some(suite) = like.cipher_suite
        && !has_short_key(like)
        && let Some((exchange, _)) = suite.name().split_once("_WITH_")
        && !exchange.contains("anon")
        && let Some(sound) = Suite::by_name(&format!("{exchange}_WITH_AES_128_GCM_SHA256"))
    {
        return format!("version = \"1.2\"\ncipher_suite = \"{}\"", sound.name);
    }
    "version = \"1.2\"\n\
     cipher_suite = \"TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256\"\n\
     group = \"x25519\"\n\
     certificate = \"rsa-2048\"\n\
     issuer = \"rsa-2048\""
        .into()
}

fn weakness(connection: &Connection) -> Option<&'static str> {
    if let Some(weakness) = connection.cipher_suite?.weakness() {
        return Some(weakness);
    }
    if has_short_key(connection) { Some("a key is below 112-bit strength") } else { None }
}

fn has_short_key(connection: &Connection) -> bool {
    // A short key further up the chain may belong to a cross-signature that nobody checks.
    let leaf = connection.handshake.as_ref().and_then(|each| each.certificates.first()?.key);
    leaf.is_some_and(Key::is_short) || connection.group.is_some_and(|group| group.is_short())
}
