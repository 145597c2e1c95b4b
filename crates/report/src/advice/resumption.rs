//! Full handshakes that could have been resumed, by cause.

use wiretoll_phases::{Operation, PerSide, Security, Side};

use super::flights::{Change, Flights, header_bytes};
use super::recipe::Recipe;
use super::{Evidence, Finding};
use crate::capture::{Repeat, repeats};
use wiretoll_decide::stats::median;

use super::handshakes::{RECORD_13, to};

pub fn no_resumption(evidence: Evidence) -> Vec<Finding> {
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
