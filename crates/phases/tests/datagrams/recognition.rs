//! What a flow is taken for, whatever its ports, and which datagrams keep it alive.

use wiretoll_phases::{Doubt, Phase, Protocol, Security};

use crate::flow::*;

const CLAIMED_PORTS: [u16; 14] =
    [53, 67, 69, 123, 137, 500, 514, 1900, 4500, 5060, 5353, 5683, 5684, 9999];

#[test]
fn content_decides_on_either_port() {
    for (name, security) in SECURED {
        let flow = recorded(name);
        let expected = only(&flow);
        for port in CLAIMED_PORTS {
            for moved in
                [changed(&flow, |it| it.port = port), changed(&flow, |it| it.server_port = port)]
            {
                let got = only(&moved);
                assert_eq!(
                    (got.security, got.layers),
                    (security, expected.layers),
                    "{name} {port}"
                );
            }
        }
    }
}

#[test]
fn coap_and_the_middle_of_dtls_13_are_known_on_any_port() {
    let late = &recorded("handshakes/wolfssl-dtls13")[11..];
    for port in CLAIMED_PORTS {
        let coap = only(&changed(&[up(0.0, POST), down(0.1, CHANGED)], |it| it.server_port = port));
        assert!(coap.security == Security::None && coap.speaks(&[Protocol::Coap]), "{port}");
        assert_eq!(only(&changed(late, |it| it.server_port = port)).security, Security::Dtls);
    }
}

#[test]
fn noise_is_unknown_whatever_its_port_or_its_opening() {
    let flow: Vec<_> = (0..20).map(|n| up(n.into(), &noise(n, 101))).collect();
    // On 5684, one datagram in eight starts as a DTLS 1.3 record without a length does.
    for port in CLAIMED_PORTS.into_iter().filter(|port| *port != 5684) {
        let got = only(&changed(&flow, |it| it.server_port = port));
        assert_eq!((got.security, got.layers.security), (Security::Unknown, None), "{port}");
    }
    let after_stun = [&[up(0.0, &stun(0x0001, 0))], &flow[..]].concat();
    assert_eq!(only(&after_stun).security, Security::Unknown);
}

#[test]
fn keep_alives_are_idle_beside_any_protocol() {
    let mut flows: Vec<_> = SECURED.iter().map(|(name, _)| recorded(name)).collect();
    flows.push(vec![up(0.0, POST), down(0.1, CHANGED)]);
    flows.push(vec![up(0.0, &noise(1, 50)), down(0.1, &noise(2, 50))]);
    let keep_alives =
        [vec![], vec![0], vec![0xff], b"\r\n".into(), stun(0x0011, 1), stun(0x0001, 2)];
    for flow in flows {
        let before = only(&flow);
        for keep_alive in &keep_alives {
            let sent = |at_s| Sent { at_s, payload: keep_alive.clone(), ..flow[0].clone() };
            let after = only(&[&flow[..], &[sent(100.0), sent(130.0)]].concat());
            let mut expected = phase_bytes(&before);
            expected[Phase::Idle as usize] += 2 * (HEADERS + keep_alive.len() as u64);
            assert_eq!((phase_bytes(&after), after.security), (expected, before.security));
            assert!(!after.doubts.contains(&Doubt::Duplicates));
        }
    }
}

#[test]
fn a_ping_is_idle_on_any_port_and_an_empty_acknowledgement_is_not() {
    let flow = [
        up(0.0, b"\x40\x00\x00\x01"),
        down(0.1, b"\x70\x00\x00\x01"),
        up(1.0, POST),
        down(1.1, b"\x60\x00\x00\x07"),
    ];
    for port in [5683, 15_683] {
        let got = only(&changed(&flow, |it| it.server_port = port));
        assert_eq!(got.phases.idle.bytes(), 2 * (HEADERS + 4));
    }
}
