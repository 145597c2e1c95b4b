//! How long some work may take on a route, with room to spare.

use crate::spec::{Protocol, Route, Work, coap_block_bytes};

const HANDSHAKE_BYTES: f64 = 30e3;
const SLOWEST_UNSHAPED_BPS: f64 = 40e6;
const ETHERNET_HEADER: f64 = 14.0;
/// IPv4's and TCP's, with timestamps.
const TCP_IP_HEADERS: f64 = 52.0;
const TCP_TIMESTAMPS: f64 = 12.0;
/// Linux's shortest retransmission timer, and its longest delay of an acknowledgement.
const RESEND_AFTER_S: f64 = 0.2;
/// Enough for a name's look-up and MQTT's QoS 2 too.
const ROUND_TRIPS_FOR_A_REQUEST: f64 = 30.0;
/// CoAP gives up on a forgotten flow after 78 s.
const COAP_GIVES_UP_S: f64 = 80.0;
const ROUND_TRIPS_FOR_A_BLOCK: f64 = 2.0;
const TCP_GIVES_UP_S: f64 = 1.0;
const DNS_GIVES_UP_S: f64 = 155.0;
/// What a lost block of CoAP or a lost DNS message costs, in either direction.
const DATAGRAM_RECOVERS_S: f64 = 20.0;
/// A run of lost frames takes one retransmission after another, each up to this much later.
const LONGEST_RESEND_S: f64 = 120.0;
const SAFETY_FACTOR: f64 = 4.0;

/// Several times what it should take, without the pauses between requests.
pub struct Pace {
    /// For one request on each connection, with its handshake.
    pub request_s: f64,
    /// For a stream, and for the bad luck that a trial may have once.
    pub once_s: f64,
}

impl Pace {
    pub fn of(work: &Work, route: &Route) -> Self {
        Self { request_s: request_s(work, route), once_s: once_s(work, route) }
    }
}

fn request_s(work: &Work, route: &Route) -> f64 {
    let link = &route.link;
    let rtt_s = link.rtt_s + 2.0 * route.jitter_s();
    let bytes = f64::from(work.connections()) * (work.size().unwrap_or(0) as f64 + HANDSHAKE_BYTES);
    let segment = match route.tcp.mss {
        Some(mss) => f64::from(mss) - TCP_TIMESTAMPS,
        None => f64::from(link.mtu) - TCP_IP_HEADERS,
    };
    let frame = segment + TCP_IP_HEADERS + ETHERNET_HEADER;

    let slowest_bps = route.slowest_bps().unwrap_or(f64::MAX).min(SLOWEST_UNSHAPED_BPS);
    let mut transfer_s = 8.0 * bytes * frame / segment / slowest_bps;
    if let Some(window) = route.tcp.window {
        transfer_s += bytes / f64::from(window) * (rtt_s + RESEND_AFTER_S);
    }
    let recovery_s = link.loss * link.loss_burst * (bytes / segment) * (rtt_s + RESEND_AFTER_S);
    let mut total_s = SAFETY_FACTOR * (transfer_s + recovery_s) + ROUND_TRIPS_FOR_A_REQUEST * rtt_s;

    let is_coap = work.protocol() == Some(Protocol::Coap);
    if route.nat_timeout_s.is_some() {
        total_s += if is_coap { COAP_GIVES_UP_S } else { TCP_GIVES_UP_S };
    }
    if is_coap {
        // It waits for each block's answer before it asks for the next.
        let blocks = bytes / coap_block_bytes(link.mtu) as f64;
        total_s += ROUND_TRIPS_FOR_A_BLOCK * blocks * (rtt_s + DATAGRAM_RECOVERS_S * link.loss);
    }
    if work.looks_up_names() {
        total_s += SAFETY_FACTOR * DATAGRAM_RECOVERS_S * link.loss;
    }
    total_s
}

fn once_s(work: &Work, route: &Route) -> f64 {
    let link = &route.link;
    let mut total_s = 0.0;
    if let Some(stream) = work.stream() {
        let frame = f64::from(link.mtu) + ETHERNET_HEADER;
        let rate_bps = link.rates().down_bps.unwrap_or(f64::MAX);
        let queued_s = 8.0 * f64::from(link.queue) * frame / rate_bps;
        total_s += SAFETY_FACTOR * (stream.duration_s + queued_s);
    }
    if link.loss > 0.0 {
        total_s += (link.loss_burst - 1.0) * LONGEST_RESEND_S;
        if work.looks_up_names() {
            total_s += DNS_GIVES_UP_S;
        }
    }
    total_s
}
