//! A trial's route, as the emulated links that carry it.

use wiretoll_link::{Hop, Layout, Relay, Shape, nanos};
use wiretoll_study::{Rates, Route};

use crate::hosts::ADDRESSES;

pub fn layout(route: &Route) -> Layout {
    let link = &route.link;
    let lossless = Shape { queue: link.queue as usize, ..Shape::default() };
    let lossy = Shape { loss: link.loss, loss_burst: link.loss_burst, ..lossless };
    let relay = route.relay().map(|relay| Relay {
        hop: hop(lossless, relay.rates(), relay.rtt_s, relay.jitter_s),
        client_address: ADDRESSES.client,
    });
    Layout {
        hop: hop(lossy, link.rates(), link.rtt_s, link.jitter_s),
        relay,
        nat_timeout: route.nat_timeout_s.map(nanos),
    }
}

fn hop(shape: Shape, rates: Rates, rtt_s: f64, jitter_s: f64) -> Hop {
    let shape = Shape { delay: nanos(rtt_s / 2.0), jitter: nanos(jitter_s), ..shape };
    Hop { up: Shape { rate: rates.up_bps, ..shape }, down: Shape { rate: rates.down_bps, ..shape } }
}
