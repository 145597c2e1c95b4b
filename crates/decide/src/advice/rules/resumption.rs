//! Full handshakes that could have been resumed, by cause.

use wiretoll_energy::Priced;
use wiretoll_phases::{Operation, PerSide, Security, Side};

use crate::advice::change::{Affected, Change};
use crate::advice::evidence::Evidence;
use crate::advice::finding::{Finding, Who};
use crate::advice::flights::{Flights, header_bytes};
use crate::advice::recipe::Recipe;
use crate::advice::sizes::{
    CHANGE_CIPHER_SPEC, DTLS_RECORD_HEADER, EMPTY_ENCRYPTED_EXTENSIONS, FINISHED_13, RECORD_13,
    RECORD_HEADER,
};
use crate::capture::{Repeat, repeats};
use crate::stats::median;

/// A pre-shared key's handshake saves less, since it is as small already.
const WORTHWHILE_BYTES: f64 = 100.0;
/// Stands in for one whose size cannot be seen.
const USUAL_SERVER_HELLO: f64 = 90.0;

pub fn not_offered(evidence: &Evidence) -> Option<Finding> {
    let why = "the client offered no session. Keep the ticket, across sleep too, and offer it";
    no_resumption(evidence, Repeat::NotOffered, Who::Firmware, why)
}

pub fn refused(evidence: &Evidence) -> Option<Finding> {
    let why = "the server turned down the session that was offered. Lengthen its tickets' life, \
               and share their keys among its machines";
    no_resumption(evidence, Repeat::Refused, Who::Server, why)
}

pub fn raced(evidence: &Evidence) -> Option<Finding> {
    let why = "they began before the first had finished. Wait for its ticket, or share that \
               connection";
    no_resumption(evidence, Repeat::Raced, Who::Firmware, why)
}

fn no_resumption(evidence: &Evidence, cause: Repeat, mut who: Who, why: &str) -> Option<Finding> {
    let mut found = Affected::default();
    let mut lacks_tickets = false;
    for peer in &evidence.peers {
        let repeats = repeats(peer, cause);
        if repeats.is_empty() {
            continue;
        }
        let typical = typical_resumed_payloads(peer);
        let is_without_sessions = peer.iter().copied().all(has_issued_no_session);
        for flights in repeats.into_iter().filter_map(Flights::of) {
            let mut change =
                if flights.is_13() { resumed_13(flights) } else { resumed_12(flights) };
            if let Some(typical) = typical {
                change.removed = PerSide::from_fn(|side| flights.payload(side) - typical[side]);
            }
            if change.removed.client + change.removed.server + change.other_bytes > WORTHWHILE_BYTES
            {
                found.add(flights, &change, evidence);
                lacks_tickets |= is_without_sessions;
            }
        }
    }
    let like = found.handshakes.first()?.connection;
    let mut message = format!("{} repeated a full one: {why}", found.phrase());
    if lacks_tickets {
        who = Who::Both;
        message += "; the server must issue tickets too";
    }
    message.push('.');
    let tradeoff = "A ticket links a device's connections. Before TLS 1.3, whoever steals the \
                    server's ticket key can read every resumed one, so rotate it.";
    let mut finding = Finding::new("no-resumption", who, message, tradeoff, &found.savings)
        .seen_at(found.times_s());
    finding.cause = Some(cause.name());
    Some(finding.checked_by(Recipe::new(like, "", "resume = \"ticket\"")))
}

fn has_issued_no_session(connection: &Priced) -> bool {
    connection.handshake.as_ref().is_some_and(|handshake| handshake.session_issued == Some(false))
}

/// What these connections' resumed handshakes take, which is better than any estimate.
fn typical_resumed_payloads(peer: &[&Priced]) -> Option<PerSide<f64>> {
    let typical = |side: Side| {
        let handshakes = peer.iter().copied().filter_map(Flights::of);
        median(handshakes.filter(|flights| !flights.is_full()).map(|flights| flights.payload(side)))
    };
    Some(PerSide { client: typical(Side::Client)?, server: typical(Side::Server)? })
}

/// In TLS 1.3 the certificates go, and the key exchange stays.
fn resumed_13(flights: Flights) -> Change {
    /// What a ticket adds to the ClientHello.
    const OFFER: f64 = 243.0;
    /// The record that gives one.
    const TICKET: f64 = 239.0;
    let mut client =
        flights.in_records(Side::Client, &["Certificate", "CertificateVerify"], RECORD_13);
    // QUIC pads its first packet, which has room for the offer.
    let is_quic = flights.connection.security == Security::Quic;
    if flights.handshake.session_offered != Some(true) && !is_quic {
        client -= OFFER;
    }
    let mut new_ticket = 0.0;
    if has_issued_no_session(flights.connection) {
        new_ticket = TICKET + header_bytes(flights.connection);
    }
    let mut work = flights.handshake.work.client.clone();
    work.retain(|work| is_key_exchange(work.operation));
    Change {
        removed: PerSide { client, server: removed_from_server_13(flights) },
        other_bytes: -new_ticket,
        round_trips: 0.0,
        work: Some(work),
    }
}

fn is_key_exchange(operation: Operation) -> bool {
    use Operation::{MlkemDecapsulate, MlkemKeygen, Modexp, ScalarMult};
    matches!(operation, ScalarMult | Modexp | MlkemKeygen | MlkemDecapsulate)
}

fn removed_from_server_13(flights: Flights) -> f64 {
    /// The ServerHello's extension that accepts the ticket.
    const ACCEPTANCE: f64 = 6.0;
    const SMALLEST_QUIC_DATAGRAM: f64 = 1200.0;
    let size = |kind: &str| flights.message(Side::Server, kind);
    if size("Certificate").is_some() {
        let proof = ["CertificateRequest", "Certificate", "CertificateVerify"];
        return flights.in_records(Side::Server, &proof, RECORD_13) - ACCEPTANCE;
    }
    if flights.connection.security == Security::Quic {
        return (flights.payload(Side::Server) - SMALLEST_QUIC_DATAGRAM).max(0.0);
    }
    // The certificates are hidden, and are whatever a resumed handshake would not have.
    let hello = RECORD_HEADER + size("ServerHello").unwrap_or(USUAL_SERVER_HELLO) + ACCEPTANCE;
    let extensions = RECORD_13 + size("EncryptedExtensions").unwrap_or(EMPTY_ENCRYPTED_EXTENSIONS);
    let finished = RECORD_13 + size("Finished").unwrap_or(FINISHED_13);
    flights.payload(Side::Server) - (hello + CHANGE_CIPHER_SPEC + extensions + finished)
}

/// Before TLS 1.3 only the hellos and the Finished messages stay.
fn resumed_12(flights: Flights) -> Change {
    const USUAL_TICKET: f64 = 180.0;
    /// What a NewSessionTicket has besides its ticket.
    const AROUND_A_TICKET: f64 = 10.0;
    const SESSION_ID: f64 = 32.0;
    /// A shorter ServerHello has no session id.
    const SHORTEST_HELLO_WITH_ID: f64 = 80.0;
    /// What such a hello gains when it resumes.
    const LARGER_SERVER_HELLO: f64 = 26.0;

    let mut removed = PerSide::from_fn(|side| left_out_12(flights, side));
    if flights.handshake.session_offered != Some(true) {
        let issued = flights.message(Side::Server, "NewSessionTicket");
        let ticket = issued.map_or(USUAL_TICKET, |bytes| bytes - AROUND_A_TICKET);
        let messages = flights.handshake.messages.iter();
        let hellos = messages.filter(|message| message.kind == "ClientHello").count();
        removed.client -= hellos as f64 * (ticket + SESSION_ID);
    }
    let hello = flights.message(Side::Server, "ServerHello").unwrap_or(USUAL_SERVER_HELLO);
    if hello < SHORTEST_HELLO_WITH_ID {
        removed.server -= LARGER_SERVER_HELLO;
    }
    let round_trips = if flights.starts_falsely() { 0.0 } else { 1.0 };
    Change { removed, other_bytes: 0.0, round_trips, work: Some(Vec::new()) }
}

fn left_out_12(flights: Flights, from: Side) -> f64 {
    let is_dtls = flights.connection.security == Security::Dtls;
    let record_header = if is_dtls { DTLS_RECORD_HEADER } else { RECORD_HEADER };
    let stays =
        |kind: &str| kind == "Finished" || (kind.contains("Hello") && kind != "ServerHelloDone");
    let left_out = flights.messages(from).filter(|message| !stays(&message.kind));
    let sizes = left_out.filter_map(|message| message.bytes);
    let bytes: f64 = sizes.map(|bytes| f64::from(bytes) + record_header).sum();
    bytes.min(flights.payload(from))
}
