//! The time after which a trial fails, unless its study sets one.

use crate::spec::{Place, Protocol, Route, Work};

pub(super) const MAX_TIMEOUT_S: f64 = 1e7;

const HANDSHAKE_BYTES: f64 = 30e3;
const SLOWEST_UNSHAPED_BPS: f64 = 40e6;
const ETHERNET_HEADER: f64 = 14.0;
/// IPv4's and TCP's, with timestamps.
const TCP_IP_HEADERS: f64 = 52.0;
/// Linux's shortest retransmission timer.
const RESEND_AFTER_S: f64 = 0.2;
const ROUND_TRIPS_FOR_A_REQUEST: f64 = 30.0;
const PATIENCE_S: f64 = 15.0;
/// With loss, a real network or somebody else's client.
const LONG_PATIENCE_S: f64 = 60.0;
/// CoAP gives up on a forgotten flow after 78 s.
const COAP_GIVES_UP_S: f64 = 80.0;
const COAP_BLOCK_BYTES: f64 = 512.0;
const COAP_RECOVERS_S: f64 = 20.0;
const TCP_GIVES_UP_S: f64 = 1.0;
const SAFETY_FACTOR: f64 = 4.0;

/// Several times what the trial should take, so that only one that hangs meets it.
pub(super) fn default_timeout_s(work: &Work, route: &Route, place: &Place) -> f64 {
    let link = &route.link;
    let requests = f64::from(work.requests().unwrap_or(1));
    let bytes_each = work.size().unwrap_or(0) as f64 + HANDSHAKE_BYTES;
    let bytes = f64::from(work.connections()) * requests * bytes_each;
    let segment = f64::from(link.mtu) - TCP_IP_HEADERS;
    let frame = f64::from(link.mtu) + ETHERNET_HEADER;

    let rates = [link.rate_bps, route.relay().and_then(|relay| relay.rate_bps)];
    let slowest_bps = rates.into_iter().flatten().fold(SLOWEST_UNSHAPED_BPS, f64::min);
    let mut transfer_s = 8.0 * bytes * frame / segment / slowest_bps;
    if let Some(stream) = work.stream() {
        let queued_s = 8.0 * f64::from(link.queue) * frame / link.rate_bps.unwrap_or(f64::MAX);
        transfer_s += stream.duration_s + queued_s;
    }
    let recovery_s = link.loss * (bytes / segment) * (link.rtt_s + RESEND_AFTER_S);

    let is_coap = work.protocol() == Some(Protocol::Coap);
    let is_unsure = link.loss > 0.0 || work.has_foreign_client() || place.lab.is_real();
    let mut patience_s = if is_unsure { LONG_PATIENCE_S } else { PATIENCE_S };
    if route.nat_timeout_s.is_some() {
        patience_s += requests * if is_coap { COAP_GIVES_UP_S } else { TCP_GIVES_UP_S };
    }
    if is_coap {
        // It waits a round trip for each block.
        patience_s += bytes / COAP_BLOCK_BYTES * (link.rtt_s + COAP_RECOVERS_S * link.loss);
    }

    let pause_s = work.transfer().map_or(0.0, |transfer| transfer.interval_s);
    let waiting_s = requests * (ROUND_TRIPS_FOR_A_REQUEST * link.rtt_s + pause_s);
    (patience_s + SAFETY_FACTOR * (transfer_s + recovery_s) + waiting_s).ceil().min(MAX_TIMEOUT_S)
}
