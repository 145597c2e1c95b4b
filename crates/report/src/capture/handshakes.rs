//! Full against resumed handshakes, and why a full one was made where a session could have served.

use std::collections::HashMap;

use wiretoll_energy::Priced;
use wiretoll_phases::{Address, Connection, Security};

use wiretoll_decide::stats::quantile;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Repeat {
    /// The client had a session, or could have had, and did not offer it.
    NotOffered,
    /// The server turned the offer down.
    Refused,
    /// It began before any handshake with that server had finished.
    Raced,
}

#[derive(Clone, Copy, Debug)]
pub struct Seen {
    pub start_s: f64,
    pub end_s: f64,
    pub bytes: u64,
    pub round_trips: u32,
    pub resumed: bool,
    offered: bool,
}

#[derive(Default)]
pub struct Handshakes {
    /// By the client's address and the server's name.
    by_peer: HashMap<(Address, String), Vec<Seen>>,
    pub unfinished: u64,
}

impl Handshakes {
    pub fn add(&mut self, connection: &Connection) {
        match Seen::within(connection) {
            Some(seen) => self
                .by_peer
                .entry((connection.client.address, connection.server_name().into()))
                .or_default()
                .push(seen),
            None => {
                self.unfinished += u64::from(is_tls(connection) && connection.handshake.is_some())
            }
        }
    }

    /// How many there were of one kind, with their median bytes, time and round trips.
    pub fn typical(&self, resumed: bool) -> Option<(u64, [f64; 3])> {
        let median = |figure: fn(&Seen) -> f64| {
            let mut values: Vec<f64> = self
                .by_peer
                .values()
                .flatten()
                .filter(|seen| seen.resumed == resumed)
                .map(figure)
                .collect();
            values.sort_by(f64::total_cmp);
            (!values.is_empty()).then(|| (values.len() as u64, quantile(&values, 0.5)))
        };
        let (count, bytes) = median(|seen| seen.bytes as f64)?;
        Some((
            count,
            [
                bytes,
                median(|seen| seen.end_s - seen.start_s)?.1,
                median(|seen| seen.round_trips.into())?.1,
            ],
        ))
    }

    /// Every full handshake that followed another handshake with the same server.
    pub fn repeats(&self) -> Vec<(Repeat, Seen)> {
        self.by_peer
            .values()
            .flat_map(|all| causes(all.iter().map(|seen| (*seen, *seen)).collect()))
            .collect()
    }
}

/// The same, among one client's connections to one server.
pub fn repeats<'a>(peer: &[&'a Priced]) -> Vec<(Repeat, &'a Priced)> {
    causes(
        peer.iter()
            .filter_map(|connection| Some((Seen::within(connection)?, *connection)))
            .collect(),
    )
}

fn causes<T>(mut all: Vec<(Seen, T)>) -> Vec<(Repeat, T)> {
    all.sort_by(|a, b| a.0.start_s.total_cmp(&b.0.start_s));
    let (mut first_end, mut repeats) = (all.first().map_or(0.0, |first| first.0.end_s), Vec::new());
    for (seen, item) in all.into_iter().skip(1) {
        let cause = match seen.offered {
            true => Repeat::Refused,
            false if seen.start_s < first_end => Repeat::Raced,
            false => Repeat::NotOffered,
        };
        repeats.extend((!seen.resumed).then_some((cause, item)));
        first_end = first_end.min(seen.end_s);
    }
    repeats
}

fn is_tls(connection: &Connection) -> bool {
    matches!(connection.security, Security::Tls | Security::Dtls | Security::Quic)
}

impl Seen {
    fn within(connection: &Connection) -> Option<Self> {
        let (handshake, cost) = (
            connection.handshake.as_ref().filter(|_| is_tls(connection))?,
            &connection.phases.handshake,
        );
        Some(Self {
            start_s: handshake.messages.first().map_or(cost.start_s, |hello| hello.at_s),
            end_s: cost.start_s + cost.duration_s,
            bytes: cost.bytes(),
            round_trips: handshake.round_trips,
            resumed: connection.resumed?,
            offered: handshake.session_offered == Some(true),
        })
    }
}
