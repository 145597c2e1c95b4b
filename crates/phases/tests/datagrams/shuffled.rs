//! Properties that hold however a flow is shuffled or damaged.

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};
use wiretoll_phases::Keys;

use crate::flow::*;

const SHUFFLED: [&str; 8] = [
    "handshakes/dtls12-cert-mutual",
    "handshakes/dtls12-cert-cookie",
    "handshakes/coap-dtls12-cert",
    "handshakes/wolfssl-dtls13",
    "handshakes/quic-h3-full",
    "handshakes/quic-h3-retry",
    "datagrams/dtls-data-overtakes-finished",
    "datagrams/dtls-cid-nat-rebinding",
];

proptest! {
    #![proptest_config(Config {
        cases: 400,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn the_order_within_a_flight_changes_no_figure(
        name in prop::sample::select(&SHUFFLED[..]),
        swaps in prop::collection::vec(any::<(Index, Index, Index)>(), 1..12),
        with_keys: bool,
    ) {
        let keys = if with_keys { keys(name) } else { Keys::default() };
        let mut flow = record_by_record(&recorded(name));
        let before = only_with(&flow, keys.clone());
        let mut flights: Vec<_> = flow.chunk_by_mut(|a, b| a.is_up == b.is_up).collect();
        // Without keys, an alert is known by being the last.
        flights.truncate(flights.len() - 2);
        for (flight, a, b) in swaps {
            let flight = flight.get_mut(&mut flights);
            let payload = a.get(flight).payload.clone();
            a.get_mut(flight).payload = std::mem::replace(&mut b.get_mut(flight).payload, payload);
        }
        let after = only_with(&flow, keys);
        prop_assert_eq!(phase_bytes(&after), phase_bytes(&before));
        prop_assert_eq!(after.layers, before.layers);
        prop_assert_eq!(messages(&after), messages(&before));
        let [before, after] = [before, after].map(|it| it.handshake.unwrap());
        prop_assert!(after.complete);
        prop_assert_eq!(after.round_trips, before.round_trips);
        prop_assert_eq!(after.operations, before.operations);
    }

    #[test]
    fn damaged_moved_and_repeated_datagrams_keep_the_sums(
        name in prop::sample::select(&SHUFFLED[..]),
        changes in prop::collection::vec((0..4u8, any::<(Index, Index, u8)>()), 0..16),
    ) {
        let mut flow = recorded(name);
        flow.extend([up(1.0, POST), down(2.0, CHANGED), up(9.0, &stun(1, 1))]);
        for (kind, (which, place, byte)) in changes {
            let sent = which.get_mut(&mut flow);
            let at = place.index(sent.payload.len().clamp(1, 32));
            match kind {
                0 if !sent.payload.is_empty() => sent.payload[at] = byte,
                1 => sent.payload.truncate(at),
                2 => sent.port += u16::from(byte % 3),
                _ => {
                    let copy = sent.clone();
                    flow.insert(place.index(flow.len()), copy);
                }
            }
        }
        // It checks the sums itself.
        analyse_with(&flow, keys(name));
    }
}
