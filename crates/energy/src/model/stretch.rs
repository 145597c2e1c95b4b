//! Slows a lab trial's client down to a device's speed.

use wiretoll_phases::{Connection, Handshake, Phase, Side};

use super::computing::Computing;
use crate::timeline::Timeline;

/// Time that is added evenly between two moments of the trial.
struct Insertion {
    from_s: f64,
    to_s: f64,
    extra_s: f64,
}

impl Insertion {
    fn added_by(&self, time_s: f64) -> f64 {
        let progress = (time_s - self.from_s) / (self.to_s - self.from_s);
        self.extra_s * progress.clamp(0.0, 1.0)
    }
}

/// The connections' times as the device would have run them. It has one CPU for all of them, so
/// that whatever one computes delays the others.
pub(super) fn to_device<'a>(
    connections: &'a [Connection],
    computing: &mut Computing,
    data_waits: bool,
) -> Vec<Timeline<'a>> {
    let mut insertions = Vec::new();
    for connection in connections {
        if let Some(handshake) = &connection.handshake
            && computing.prices_handshakes()
        {
            let on_device_s = computing.handshake_s(connection);
            insertions.push(in_handshake(connection, handshake, on_device_s));
        }
        // Even where no time is added, the price must list the ciphers that it extrapolated.
        let records_s = computing.records_s(connection);
        if data_waits {
            insertions.extend(in_data(connection, records_s));
        }
    }
    insertions.retain(|insertion| insertion.to_s > insertion.from_s);
    let warp = |time_s: f64| {
        time_s + insertions.iter().map(|insertion| insertion.added_by(time_s)).sum::<f64>()
    };
    connections.iter().map(|connection| Timeline::warped(connection, warp)).collect()
}

/// The time goes into the gap before the client's last flight, in which it checks certificates and
/// derives keys, or failing that into the whole phase.
fn in_handshake(connection: &Connection, handshake: &Handshake, on_device_s: f64) -> Insertion {
    // A handshake with no public-key work keeps the time that it had.
    let in_lab_s = handshake.waits.map_or(0.0, |waits| waits.client_s);
    let extra_s = (on_device_s - in_lab_s).max(0.0);
    let mut pairs = handshake.messages.windows(2);
    let turn = pairs.rfind(|pair| pair[0].from == Side::Server && pair[1].from == Side::Client);
    match turn {
        Some([heard, reply]) if reply.at_s > heard.at_s => {
            Insertion { from_s: heard.at_s, to_s: reply.at_s, extra_s }
        }
        _ => {
            let phases = &connection.phases;
            Insertion { from_s: phases.handshake.start_s, to_s: phases.data.start_s, extra_s }
        }
    }
}

fn in_data(connection: &Connection, records_s: f64) -> impl Iterator<Item = Insertion> {
    let data_s = connection.phases.data.duration_s;
    let spans = connection.spans().into_iter().filter(|span| span.phase == Phase::Data);
    spans.map(move |span| Insertion {
        from_s: span.from_s,
        to_s: span.to_s,
        extra_s: records_s * (span.to_s - span.from_s) / data_s,
    })
}
