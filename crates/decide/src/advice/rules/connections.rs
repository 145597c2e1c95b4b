//! Connections that another to the same server could have done the work of.

use wiretoll_energy::Priced;
use wiretoll_phases::{Connection, Phase, Protocol, Security, Side};
use wiretoll_units::show::counted;

use super::bursts::HABIT;
use super::paths::is_data;
use crate::advice::evidence::Evidence;
use crate::advice::finding::{Finding, Who};
use crate::advice::flights::header_bytes;
use crate::advice::likeness::is_mqtt;
use crate::advice::recipe::Recipe;
use crate::advice::saving::Saving;
use crate::advice::sizes::RECORD_13;
use crate::advice::wording::servers;

/// A connection that is wanted again this soon would have outlived any NAT (RFC 4787 asks for
/// 2 min).
const SOON_S: f64 = 90.0;
/// A CONNACK is the smallest of so many first frames, as tickets may come before it.
const MQTT_ANSWER_WITHIN: usize = 3;

pub fn reconnects(evidence: &Evidence) -> Option<Finding> {
    let found = extra_connections(evidence, |gap_s| (0.0..SOON_S).contains(&gap_s));
    let like = *found.first()?;
    let is_closed_by_server = |connection: &&Priced| {
        let first = connection.timeline.iter().find(|mark| mark.phase == Phase::Close);
        first.is_some_and(|mark| mark.from == Side::Server)
    };
    let who = if found.iter().any(is_closed_by_server) { Who::Both } else { Who::Firmware };
    let message = format!(
        "{} to {} began within {SOON_S} s of the last one's end. Keep one open.",
        counted(found.len() as u64, "connection"),
        servers(found.iter().copied())
    );
    let tradeoff = "One session's keys protect more data, and the server holds an idle connection.";
    let savings: Vec<_> = found.iter().copied().map(set_up).collect();
    let recipe = Recipe::new(
        like,
        &with_resumption(like, "requests = 2\nreconnect = true"),
        "reconnect = false",
    );
    Some(
        Finding::new("reconnects", who, message, tradeoff, &savings)
            .seen_at(found.iter().map(|each| each.start_s))
            .checked_by(recipe),
    )
}

pub fn parallel_connections(evidence: &Evidence) -> Option<Finding> {
    let found = extra_connections(evidence, |gap_s| gap_s < 0.0);
    let like = *found.first()?;
    let message = format!(
        "{} to {} began while another to the same server was open. Share one, with HTTP/2 if they \
         carry HTTP.",
        counted(found.len() as u64, "connection"),
        servers(found.iter().copied())
    );
    let tradeoff =
        "None in security. On a lossy link, one lost packet then holds up every request.";
    // Their set-ups ran beside other work, so that no waiting goes with them.
    let savings: Vec<_> = found.iter().map(|each| Saving { time_s: 0.0, ..set_up(each) }).collect();
    let finding = Finding::new("parallel-connections", Who::Firmware, message, tradeoff, &savings)
        .seen_at(found.iter().map(|each| each.start_s));
    let after = "connections = 1\nrequests = 2";
    Some(finding.checked_by(Recipe::new(like, &with_resumption(like, "connections = 2"), after)))
}

fn with_resumption(like: &Connection, keys: &str) -> String {
    if like.resumed == Some(true) { format!("{keys}\nresume = \"ticket\"") } else { keys.into() }
}

/// `is_extra` is given the time since the earlier connections to that server ended, which is
/// negative while one is open.
fn extra_connections<'a>(evidence: &Evidence<'a>, is_extra: fn(f64) -> bool) -> Vec<&'a Priced> {
    let mut found = Vec::new();
    for peer in &evidence.peers {
        let mut extra = Vec::new();
        let mut open_until_s = f64::NEG_INFINITY;
        for &connection in peer.iter().filter(|connection| is_shareable(connection)) {
            if is_extra(connection.start_s - open_until_s) {
                extra.push(connection);
            }
            let close = connection.phases.close;
            let end_s = if close.bytes() > 0 { close.start_s } else { connection.end_s() };
            open_until_s = open_until_s.max(end_s);
        }
        // The one that they could have shared belongs to the habit too.
        if extra.len() + 1 >= HABIT {
            found.extend(extra);
        }
    }
    found
}

/// Without data it may have failed, and a protocol that we do not know may need its connections.
fn is_shareable(connection: &Connection) -> bool {
    let is_understood = match &connection.handshake {
        Some(handshake) => handshake.complete,
        None => connection.speaks(&[Protocol::Http, Protocol::Mqtt]),
    };
    is_understood && connection.security != Security::Ipsec && connection.layers.application > 0
}

/// What a connection spent on being opened and closed.
fn set_up(connection: &Priced) -> Saving {
    let whole = |phase: Phase| {
        let cost = connection.phases[phase];
        let (energy_j, range) = (connection.phase_j(phase), connection.phase_range(phase));
        Saving::new(cost.bytes() as f64, cost.duration_s, energy_j, range)
    };
    let mut saving = Saving::total(&[whole(Phase::Connect), whole(Phase::Handshake)]);
    // Closing may take long, but nobody waits for it.
    saving.bytes += connection.phases.close.bytes() as f64;
    saving.bytes += opening_data_bytes(connection);
    for mark in &connection.timeline {
        if !matches!(mark.phase, Phase::Data | Phase::Idle) {
            saving.link_bytes += f64::from(mark.link_bytes);
        }
    }
    saving
}

/// What each connection sends once, although it counts as data: TLS 1.3's tickets, and MQTT's
/// CONNECT and CONNACK.
fn opening_data_bytes(connection: &Connection) -> f64 {
    let header = header_bytes(connection);
    let data = || connection.timeline.iter().filter(|mark| is_data(mark) && !mark.is_copy);
    let mut bytes = 0.0;
    if connection.security == Security::Tls && connection.version.is_some_and(|it| it.is_13()) {
        let payload: f64 = data().map(|mark| f64::from(mark.bytes) - header).sum();
        let tickets =
            payload - (connection.layers.application + connection.records.overhead) as f64;
        if tickets > RECORD_13 {
            bytes += tickets + header;
        }
    }
    if is_mqtt(connection) {
        let connect = data().find(|mark| mark.from == Side::Client);
        let answers = data().filter(|mark| mark.from == Side::Server);
        let connack = answers.take(MQTT_ANSWER_WITHIN).map(|mark| mark.bytes).min();
        bytes += f64::from(connect.map_or(0, |mark| mark.bytes) + connack.unwrap_or(0));
    }
    bytes
}
