//! Brings a lab trial's client to a device's speed.

use wiretoll_phases::{Connection, Handshake, Phase, Side};

use super::computing::{Computing, ComputingTimes};
use super::warp::{Insertion, Warp};

/// The connections' times as the device would have run them. It has one CPU for all of them, so
/// that whatever one computes delays the others. `held` is the time for which another device's
/// computing held the client, and is taken out.
pub(super) fn to_device(
    connections: &[Connection],
    computing: &mut Computing,
    held: Option<ComputingTimes>,
    data_waits: bool,
) -> Warp {
    let own = computing.times(connections);
    let operations: f64 = connections.iter().map(client_operations).sum();
    let sealed_bytes: f64 = connections.iter().map(sealed_bytes_of).sum();
    let mut insertions = Vec::new();
    for connection in connections {
        if let Some(handshake) = &connection.handshake {
            let own_s = computing.handshake_s(connection);
            let extra_s = match held {
                // The device's own times tell a full handshake from a resumed one best.
                Some(held) if own.handshakes_s > 0.0 => {
                    own_s - part(held.handshakes_s, own_s, own.handshakes_s)
                }
                Some(held) => -part(held.handshakes_s, client_operations(connection), operations),
                // A handshake with no public-key work keeps the time that it had.
                None => (own_s - handshake.waits.map_or(0.0, |waits| waits.client_s)).max(0.0),
            };
            if extra_s < 0.0 {
                insertions.extend(out_of_handshake(connection, handshake, extra_s));
            } else {
                insertions.push(in_handshake(connection, handshake, extra_s));
            }
        }
        if data_waits {
            let all_held_s = held.map_or(0.0, |held| held.records_s);
            let held_s = part(all_held_s, sealed_bytes_of(connection), sealed_bytes);
            insertions.extend(in_data(connection, computing.records_s(connection) - held_s));
        }
    }
    Warp::new(insertions)
}

/// The part of `whole_s` that goes to one `weight` among all.
fn part(whole_s: f64, weight: f64, all_weights: f64) -> f64 {
    if all_weights > 0.0 { whole_s * weight / all_weights } else { 0.0 }
}

fn client_operations(connection: &Connection) -> f64 {
    let work = connection.handshake.iter().flat_map(|handshake| &handshake.work.client);
    work.map(|work| f64::from(work.count)).sum()
}

fn sealed_bytes_of(connection: &Connection) -> f64 {
    if connection.security.encrypts() { connection.layers.application as f64 } else { 0.0 }
}

/// The time goes into the gap before the client's last flight, in which it checks certificates and
/// derives keys, or failing that into the whole phase.
fn in_handshake(connection: &Connection, handshake: &Handshake, extra_s: f64) -> Insertion {
    let phase = Phase::Handshake;
    let mut pairs = handshake.messages.windows(2);
    let turn = pairs.rfind(|pair| pair[0].from == Side::Server && pair[1].from == Side::Client);
    match turn {
        Some([heard, reply]) if reply.at_s > heard.at_s => {
            Insertion { phase, from_s: heard.at_s, to_s: reply.at_s, extra_s }
        }
        _ => {
            let phases = &connection.phases;
            let (from_s, to_s) = (phases.handshake.start_s, phases.data.start_s);
            Insertion { phase, from_s, to_s, extra_s }
        }
    }
}

/// The time comes out of the gaps before the client's messages, each by its length.
fn out_of_handshake(
    connection: &Connection,
    handshake: &Handshake,
    extra_s: f64,
) -> Vec<Insertion> {
    let mut gaps = Vec::new();
    let mut from_s = connection.phases.handshake.start_s;
    let mut awaits_server = false;
    for message in &handshake.messages {
        if message.from == Side::Client && message.at_s > from_s && !awaits_server {
            gaps.push(from_s..message.at_s);
        }
        // After a hello, the client has nothing to compute until it is answered.
        awaits_server = matches!(&*message.kind, "ClientHello" | "message_1");
        from_s = from_s.max(message.at_s);
    }
    let all_s: f64 = gaps.iter().map(|gap| gap.end - gap.start).sum();
    let insertions = gaps.into_iter().map(|gap| Insertion {
        phase: Phase::Handshake,
        from_s: gap.start,
        to_s: gap.end,
        extra_s: part(extra_s, gap.end - gap.start, all_s),
    });
    insertions.collect()
}

fn in_data(connection: &Connection, extra_s: f64) -> Vec<Insertion> {
    let phase = Phase::Data;
    let data = connection.phases.data;
    if data.duration_s == 0.0 {
        return vec![Insertion { phase, from_s: data.start_s, to_s: data.start_s, extra_s }];
    }
    let spans = connection.spans().into_iter().filter(|span| span.phase == phase);
    let insertions = spans.map(|span| Insertion {
        phase,
        from_s: span.from_s,
        to_s: span.to_s,
        extra_s: part(extra_s, span.to_s - span.from_s, data.duration_s),
    });
    insertions.collect()
}
