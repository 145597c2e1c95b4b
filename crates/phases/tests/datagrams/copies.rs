//! Datagrams that are resent, mirrored or overtaken.

use wiretoll_phases::Doubt;

use crate::flow::*;

#[test]
fn a_resend_is_one_within_the_lifetime_of_its_id() {
    for (port, ip_id) in [(5683, Some(0)), (15_683, None)] {
        let flow = [up(0.0, POST), up(2.5, POST), down(2.8, CHANGED), up(900.0, POST)];
        let got = only(&changed(&flow, |it| (it.server_port, it.ip_id) = (port, ip_id)));
        assert_eq!(got.layers.retransmitted, POST.len() as u64);
        assert_eq!(got.doubts, []);
    }
}

#[test]
fn a_round_trip_is_timed_to_the_copy_that_was_answered() {
    let rtt_s = |flow: &[Sent]| (only(flow).rtt_s.unwrap() * 1e3).round() / 1e3;
    let slow = [up(0.0, POST), up(2.0, POST), down(2.5, CHANGED), down(4.5, CHANGED)];
    assert_eq!(rtt_s(&slow), 2.5);
    assert_eq!(rtt_s(&slow[..3]), 0.5);
    // The first hello is lost, and then each exchange takes 0.3 s.
    let mut lost = recorded("datagrams/dtls-keepalive-one-byte");
    lost.insert(0, Sent { at_s: -1.0, ..lost[0].clone() });
    assert_eq!(rtt_s(&changed(&lost, |it| it.at_s += 1.0)), 0.3);
}

#[test]
fn quic_s_acknowledgement_says_which_initial_to_time() {
    // Its server acknowledges the first of the hello's two packets, here after 1.4 s.
    let mut flow = recorded("handshakes/quic-h3-full");
    for (index, sent) in flow.iter_mut().enumerate() {
        sent.at_s = [0.0, 1.0].get(index).copied().unwrap_or(1.2 + 0.1 * index as f64);
    }
    assert!((only(&flow).rtt_s.unwrap() - 1.4).abs() < 1e-6);
}

#[test]
fn a_mirror_s_copies_are_retransmitted_and_doubted() {
    let mut flows: Vec<_> = SECURED.iter().map(|(name, _)| recorded(name)).collect();
    flows.push(recorded("datagrams/coap-pings"));
    flows.push((0..20).map(|n| up(n.into(), &noise(n, 101))).collect());
    for flow in flows {
        for flow in [changed(&flow, |it| it.ip_id = None), flow] {
            let once = only(&flow);
            let copies = changed(&flow, |it| it.at_s += 2e-6);
            let twice = only(&by_time([&flow[..], &copies].concat()));
            assert!(!once.doubts.contains(&Doubt::Duplicates));
            assert!(twice.doubts.contains(&Doubt::Duplicates));
            assert_eq!(
                twice.layers.retransmitted,
                once.layers.retransmitted + payload_bytes(&flow)
            );
            assert_eq!(phase_bytes(&twice), phase_bytes(&once).map(|bytes| 2 * bytes));
        }
    }
}

#[test]
fn a_sender_s_own_quick_repeats_are_no_mirror() {
    let flood: Vec<_> = (0..50).map(|n| up(f64::from(n) * 2e-4, &[7; 100])).collect();
    for flow in [&flood[..2], &changed(&flood, |it| it.ip_id = None)] {
        let got = only(flow);
        assert_eq!((got.layers.retransmitted, &got.doubts[..]), (0, &[][..]));
    }
}

#[test]
fn a_dtls_13_flight_that_is_sent_again_is_known_without_keys() {
    let mut flow = recorded("handshakes/wolfssl-dtls13");
    let before = only(&flow);
    // A new record number gives the server's four encrypted messages other bytes.
    let again = changed(&flow[5..9], |it| it.payload[2] ^= 1);
    flow.splice(9..9, again.clone());
    let after = only(&flow);
    assert_eq!(after.layers.retransmitted, payload_bytes(&again));
    assert_eq!(messages(&after), messages(&before));
}

#[test]
fn a_sealed_finished_may_overtake_the_server_hello() {
    let mut flow = recorded("handshakes/wolfssl-dtls13");
    let before = only(&flow);
    flow[4..9].reverse();
    assert_eq!(messages(&only(&flow)), messages(&before));
}
