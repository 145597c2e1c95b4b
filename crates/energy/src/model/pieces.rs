//! Lays every joule of a modelled price out in time.
//!
//! The radio's states have their times already. Airtime and computing are priced by the phase, and
//! are placed here beside the packets that cause them.

use wiretoll_device::{Profile, Stretch};
use wiretoll_phases::{Connection, Mark, OtherFrame, PerSide, Phase, Side, Span};

use super::computing::Computing;
use super::frames::frames_in_order;
use super::steps::Steps;
use super::usage::Usage;
use crate::current::{Cause, Piece};
use crate::timeline::{self, Timeline};

/// Energy that is ready to be spent at some time.
struct Demand {
    at_s: f64,
    joules: f64,
}

#[derive(Default)]
struct Demands {
    /// By the sender.
    airtime: PerSide<Vec<Demand>>,
    computing: Vec<Demand>,
}

/// For a capture whose times stand.
pub(crate) fn capture_pieces(
    profile: &Profile,
    connections: &[Connection],
    others: &[OtherFrame],
) -> Vec<Piece> {
    pieces(profile, &timeline::as_captured(connections), others, &mut Computing::new(profile))
}

/// Their areas add up to the price's `net_j`.
pub(super) fn pieces(
    profile: &Profile,
    timelines: &[Timeline],
    others: &[OtherFrame],
    computing: &mut Computing,
) -> Vec<Piece> {
    let mut demands = Demands::default();
    for timeline in timelines {
        demands.add_connection(profile, timeline, computing);
    }
    for frame in others {
        let usage = Usage::of_others(std::slice::from_ref(frame), computing);
        let demand = |joules| Demand { at_s: frame.at_s, joules };
        demands.airtime.client.push(demand(profile.use_j(usage.bytes_up, 0.0, 0.0)));
        demands.airtime.server.push(demand(profile.use_j(0.0, usage.bytes_down, 0.0)));
        demands.computing.push(demand(profile.use_j(0.0, 0.0, usage.computing_s)));
    }

    let sending_w = airtime_w(profile, Side::Client);
    let receiving_w = airtime_w(profile, Side::Server);
    for demand in &mut demands.airtime.server {
        // A received frame was on the air before its time.
        if demand.joules > 0.0 {
            demand.at_s -= demand.joules / receiving_w;
        }
    }
    let mut pieces = states(profile, timelines, others);
    pieces.extend(in_turn(demands.airtime.client, Cause::Sending, sending_w));
    pieces.extend(in_turn(demands.airtime.server, Cause::Receiving, receiving_w));
    pieces.extend(in_turn(demands.computing, Cause::Computing, profile.use_j(0.0, 0.0, 1.0)));
    pieces
}

/// What the radio adds while a frame of this side is on the air.
pub(crate) fn airtime_w(profile: &Profile, from: Side) -> f64 {
    const BITS_PER_BYTE: f64 = 8.0;
    let radio = &profile.radio;
    let own = if from == Side::Client { radio.transmit.rate } else { radio.receive.rate };
    let rate_bps = profile.behaviour().rates_bps[from].or(own.map(|rate| rate.0));
    profile.behaviour().byte_j[from] * rate_bps.unwrap_or(0.0) / BITS_PER_BYTE
}

/// Each is met at this draw, once those before it are.
fn in_turn(mut demands: Vec<Demand>, cause: Cause, watts: f64) -> Vec<Piece> {
    demands.retain(|demand| demand.joules > 0.0);
    demands.sort_by(|a, b| a.at_s.total_cmp(&b.at_s));
    let mut pieces: Vec<Piece> = Vec::new();
    for Demand { at_s, joules } in demands {
        match pieces.last_mut() {
            Some(last) if last.to_s >= at_s => last.to_s += joules / watts,
            _ => pieces.push(Piece { cause, from_s: at_s, to_s: at_s + joules / watts, watts }),
        }
    }
    pieces
}

impl Demands {
    fn add_connection(&mut self, profile: &Profile, timeline: &Timeline, cpu: &mut Computing) {
        let connection = timeline.connection;
        let has_own_power = |phase| profile.phase_w(phase, connection.security).is_some();
        let by_phase = Usage::of_phases(profile, connection, cpu);
        let mut usage = Usage::default();
        for phase in Phase::ALL {
            usage += by_phase[phase];
        }
        let airtime_j = PerSide {
            client: profile.use_j(usage.bytes_up, 0.0, 0.0),
            server: profile.use_j(0.0, usage.bytes_down, 0.0),
        };
        let mut handshake_j = 0.0;
        if !has_own_power(Phase::Handshake) {
            handshake_j = profile.use_j(0.0, 0.0, cpu.handshake_s(connection));
        }
        let frames_j = profile.use_j(0.0, 0.0, usage.computing_s) - handshake_j;

        let marks = || timeline.marks.iter().filter(|mark| !has_own_power(mark.phase));
        for side in [Side::Client, Side::Server] {
            let own: Vec<_> = marks().filter(|mark| mark.from == side).collect();
            self.airtime[side].extend(by_bytes(airtime_j[side], &own, timeline.start_s));
        }
        let all: Vec<_> = marks().collect();
        self.computing.extend(by_bytes(frames_j, &all, timeline.start_s));
        self.computing.extend(before_flights(handshake_j, timeline));
    }
}

fn by_bytes(joules: f64, marks: &[&Mark], start_s: f64) -> Vec<Demand> {
    let bytes: f64 = marks.iter().map(|mark| f64::from(mark.bytes)).sum();
    if bytes == 0.0 {
        return vec![Demand { at_s: start_s, joules }];
    }
    let share = |mark: &Mark| f64::from(mark.bytes) / bytes;
    marks.iter().map(|mark| Demand { at_s: mark.at_s, joules: joules * share(mark) }).collect()
}

/// A client computes between hearing from the server and its own next packet. Each such gap gets
/// its share by its length.
fn before_flights(joules: f64, timeline: &Timeline) -> Vec<Demand> {
    let mut gaps = Vec::new();
    let mut heard_s = None;
    for mark in timeline.marks.iter() {
        if mark.from == Side::Server {
            heard_s = Some(mark.at_s);
        } else if let Some(from_s) = heard_s {
            gaps.push(from_s..mark.at_s);
            // A bare ACK leaves while it computes on.
            heard_s = if mark.has_payload { None } else { Some(mark.at_s) };
        }
    }
    let handshake = timeline.spans.iter().find(|span| span.phase == Phase::Handshake);
    if let Some(handshake) = handshake {
        gaps.retain(|gap| gap.start < handshake.to_s && gap.end > handshake.from_s);
    }
    let all_s: f64 = gaps.iter().map(|gap| gap.end - gap.start).sum();
    if all_s <= 0.0 {
        let at_s = handshake.map_or(timeline.start_s, |span| span.from_s);
        return vec![Demand { at_s, joules }];
    }
    let demands = gaps
        .into_iter()
        .map(|gap| Demand { at_s: gap.start, joules: joules * (gap.end - gap.start) / all_s });
    demands.collect()
}

/// The draw that was priced, named after the radio's activity, or the phase whose power holds.
pub(super) fn states(
    profile: &Profile,
    timelines: &[Timeline],
    others: &[OtherFrame],
) -> Vec<Piece> {
    let stretches = profile.radio_stretches(&frames_in_order(profile, timelines, others));
    let steps = Steps::new(profile, timelines, others);
    let mut spans: Vec<&Span> = Vec::new();
    for timeline in timelines {
        let security = timeline.connection.security;
        spans.extend(
            timeline.spans.iter().filter(|it| profile.phase_w(it.phase, security).is_some()),
        );
    }
    spans.sort_by(|a, b| a.from_s.total_cmp(&b.from_s));

    let mut edges: Vec<f64> = steps.changes_s().collect();
    edges.extend(stretches.iter().map(|stretch| stretch.from_s));
    edges.extend(spans.iter().map(|span| span.from_s));
    edges.sort_by(f64::total_cmp);
    edges.dedup();
    let mut pieces = Vec::new();
    for &[from_s, to_s] in edges.array_windows() {
        let watts = steps.watts_at(from_s);
        if watts > 0.0
            && let Some(cause) = cause_at(from_s, watts, &stretches, &spans)
        {
            pieces.push(Piece { cause, from_s, to_s, watts });
        }
    }
    pieces
}

fn cause_at(time_s: f64, watts: f64, stretches: &[Stretch], spans: &[&Span]) -> Option<Cause> {
    let stretch = stretches[..stretches.partition_point(|it| it.from_s <= time_s)].last();
    if let Some(stretch) = stretch
        && stretch.to_s > time_s
        && stretch.watts == watts
    {
        return Some(Cause::Radio(stretch.activity));
    }
    let begun = &spans[..spans.partition_point(|span| span.from_s <= time_s)];
    match begun.iter().rfind(|span| span.to_s > time_s) {
        Some(span) => Some(Cause::Phase(span.phase)),
        None => stretch.map(|stretch| Cause::Radio(stretch.activity)),
    }
}
