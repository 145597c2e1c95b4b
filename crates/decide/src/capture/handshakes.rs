//! Full against resumed handshakes, and why a full one was made where a session could have served.

use std::collections::HashMap;

use wiretoll_energy::Priced;
use wiretoll_phases::{Address, Connection, Security};

use crate::stats::median;

/// Why a full handshake followed another handshake with the same server.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Repeat {
    /// The client had a session, or could have had, and did not offer it.
    NotOffered,
    /// The server turned the offer down.
    Refused,
    /// It began before any handshake with that server had finished.
    Raced,
}

#[derive(Default)]
pub struct Handshakes {
    /// By the client's address and the server's name.
    by_peer: HashMap<(Address, String), Vec<Seen>>,
    pub unfinished: u64,
}

/// The medians of some handshakes.
pub struct Typical {
    pub count: u64,
    pub bytes: f64,
    pub duration_s: f64,
    pub round_trips: f64,
}

#[derive(Clone, Copy, Debug)]
struct Seen {
    start_s: f64,
    end_s: f64,
    bytes: u64,
    round_trips: u32,
    is_resumed: bool,
    has_offer: bool,
}

impl Repeat {
    pub fn name(self) -> &'static str {
        match self {
            Self::NotOffered => "not-offered",
            Self::Refused => "refused",
            Self::Raced => "raced",
        }
    }
}

impl Handshakes {
    pub(super) fn add(&mut self, connection: &Connection) {
        if let Some(seen) = Seen::within(connection) {
            let peer = (connection.client.address, connection.server_name().into());
            self.by_peer.entry(peer).or_default().push(seen);
        } else if is_tls(connection) && connection.handshake.is_some() {
            self.unfinished += 1;
        }
    }

    pub fn full(&self) -> Option<Typical> {
        self.typical(|seen| !seen.is_resumed)
    }

    pub fn resumed(&self) -> Option<Typical> {
        self.typical(|seen| seen.is_resumed)
    }

    fn typical(&self, is_meant: fn(&&Seen) -> bool) -> Option<Typical> {
        let meant: Vec<&Seen> = self.by_peer.values().flatten().filter(is_meant).collect();
        Some(Typical {
            count: meant.len() as u64,
            bytes: median(meant.iter().map(|seen| seen.bytes as f64))?,
            duration_s: median(meant.iter().map(|seen| seen.end_s - seen.start_s))?,
            round_trips: median(meant.iter().map(|seen| f64::from(seen.round_trips)))?,
        })
    }

    /// The cause of each full handshake that followed another handshake with the same server.
    pub fn repeats(&self) -> Vec<Repeat> {
        let repeats = self.by_peer.values().flat_map(|peer| repeats_among(peer));
        repeats.map(|(_, cause)| cause).collect()
    }
}

/// Those of one client's connections to one server that repeat a full handshake for this cause.
pub fn repeats<'a>(peer: &[&'a Priced], wanted: Repeat) -> Vec<&'a Priced> {
    let (connections, seen): (Vec<&Priced>, Vec<Seen>) =
        peer.iter().filter_map(|each| Some((*each, Seen::within(each)?))).unzip();
    let repeats = repeats_among(&seen).into_iter().filter(|(_, cause)| *cause == wanted);
    repeats.map(|(index, _)| connections[index]).collect()
}

/// Each repeat's index and cause, in the order of their starts.
fn repeats_among(peer: &[Seen]) -> Vec<(usize, Repeat)> {
    let mut order: Vec<usize> = (0..peer.len()).collect();
    order.sort_by(|a, b| peer[*a].start_s.total_cmp(&peer[*b].start_s));
    let [first, later @ ..] = &order[..] else { return Vec::new() };
    let mut first_end_s = peer[*first].end_s;
    let mut repeats = Vec::new();
    for &index in later {
        let seen = peer[index];
        if !seen.is_resumed {
            let cause = if seen.has_offer {
                Repeat::Refused
            } else if seen.start_s < first_end_s {
                Repeat::Raced
            } else {
                Repeat::NotOffered
            };
            repeats.push((index, cause));
        }
        first_end_s = first_end_s.min(seen.end_s);
    }
    repeats
}

fn is_tls(connection: &Connection) -> bool {
    matches!(connection.security, Security::Tls | Security::Dtls | Security::Quic)
}

impl Seen {
    fn within(connection: &Connection) -> Option<Self> {
        if !is_tls(connection) {
            return None;
        }
        let handshake = connection.handshake.as_ref()?;
        let cost = &connection.phases.handshake;
        Some(Self {
            start_s: handshake.messages.first().map_or(cost.start_s, |hello| hello.at_s),
            end_s: cost.start_s + cost.duration_s,
            bytes: cost.bytes(),
            round_trips: handshake.round_trips,
            is_resumed: connection.resumed?,
            has_offer: handshake.session_offered == Some(true),
        })
    }
}
