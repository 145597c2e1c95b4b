//! Slows a lab trial's client down to a device's speed.

use wiretoll_phases::{Connection, Phase, Side};

use super::cpu::Pricer;
use crate::timeline::Timeline;

/// Time that is added evenly between two moments of the trial.
struct Insertion {
    from: f64,
    to: f64,
    extra: f64,
}

/// The connections as the device would have run them. It has one CPU for all of them, so that
/// whatever one computes delays the others.
pub(super) fn to_device<'a>(
    connections: &'a [Connection],
    pricer: &mut Pricer,
    data_waits: bool,
) -> Vec<Timeline<'a>> {
    let mut insertions = Vec::new();
    for connection in connections {
        let (from, to) = (connection.phases.handshake.start_s, connection.phases.data.start_s);
        if let Some(handshake) =
            connection.handshake.as_ref().filter(|_| pricer.prices_handshakes())
        {
            // A handshake with no public-key work keeps the time that it had.
            let here = handshake.waits.map_or(0.0, |waits| waits.client_s);
            let extra = (pricer.handshake_s(connection, Side::Client) - here).max(0.0);
            let (from, to) = client_turn(connection).unwrap_or((from, to));
            insertions.push(Insertion { from, to, extra });
        }
        let (records_s, data_s) = (pricer.records_s(connection), connection.phases.data.duration_s);
        let data =
            connection.spans().into_iter().filter(|span| data_waits && span.phase == Phase::Data);
        insertions.extend(data.map(|wiretoll_phases::Span { from_s: from, to_s: to, .. }| {
            Insertion { from, to, extra: records_s * (to - from) / data_s }
        }));
    }
    insertions.retain(|insertion| insertion.to > insertion.from);
    let warp = |time: f64| {
        time + insertions
            .iter()
            .map(|at| at.extra * ((time - at.from) / (at.to - at.from)).clamp(0.0, 1.0))
            .sum::<f64>()
    };

    connections.iter().map(|connection| Timeline::warped(connection, warp)).collect()
}

/// The gap before the client's last flight, in which it checks certificates and derives keys.
fn client_turn(connection: &Connection) -> Option<(f64, f64)> {
    let messages = &connection.handshake.as_ref()?.messages;
    let turn = messages
        .windows(2)
        .rfind(|pair| (pair[0].from, pair[1].from) == (Side::Server, Side::Client))?;
    Some((turn[0].at_s, turn[1].at_s)).filter(|(from, to)| to > from)
}
