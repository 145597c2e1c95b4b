//! Connections that move to another address or port.

use wiretoll_phases::{Doubt, Keys, Security};

use crate::flow::*;

#[test]
fn quic_stays_one_connection_when_it_moves() {
    let name = "handshakes/quic-h3-full";
    let flow = recorded(name);
    for keys in [Keys::default(), keys(name)] {
        let stayed = only_with(&flow, keys.clone());
        let got = only_with(&moved(&flow, 8), keys);
        assert_eq!((got.layers, got.bytes_up), (stayed.layers, stayed.bytes_up));
    }
}

/// Another device's session, with its own hello and connection id.
fn second_device(flow: &[Sent]) -> Vec<Sent> {
    const WITH_ID: u8 = 25;
    changed(flow, |it| {
        it.at_s += 100.0;
        match it.payload[..] {
            [WITH_ID, ..] => it.payload[11] ^= 1,
            [22, ..] if it.payload[13] == 1 => it.payload[27] ^= 1,
            _ => {}
        }
    })
}

#[test]
fn devices_keep_their_dtls_sessions_when_a_nat_gives_one_the_other_s_ports() {
    let flow = record_by_record(&recorded("datagrams/dtls-cid-nat-rebinding"));
    let alone = only(&flow);
    // The second gets each port 100 s after the first, or else 800 s before it.
    for shift in [0, 1] {
        let second = changed(&second_device(&flow), |it| it.port += shift);
        let both = analyse(&by_time([&flow[..], &second].concat()));
        let sizes: Vec<_> = both.iter().map(|each| [each.bytes_up, each.bytes_down]).collect();
        assert_eq!(sizes, [[alone.bytes_up, alone.bytes_down]; 2]);
    }
}

#[test]
fn a_dtls_id_is_followed_without_its_handshake_and_in_version_13() {
    let late = &recorded("datagrams/dtls-cid-nat-rebinding")[6..];
    assert_eq!(only(&moved(late, 4)).doubts, [Doubt::JoinedMidStream]);
    // RFC 9147, 4: the flags, an id of 5 bytes, a number, and a length of 40.
    let record = |n| [&[0x3f, 1, 2, 3, 4, 5][..], &noise(n, 2), &[0, 40], &noise(n, 40)].concat();
    let flow: Vec<_> = (0..4).map(|n| up(n.into(), &record(n))).collect();
    assert_eq!(only(&moved(&flow, 2)).security, Security::Dtls);
}

#[test]
fn records_from_a_new_port_did_not_begin_before_the_capture() {
    let doubts = |flow: &[Sent]| analyse(flow).into_iter().map(|it| it.doubts).collect::<Vec<_>>();
    let flow = recorded("datagrams/dtls-nat-timeout");
    let expected = [vec![], vec![Doubt::NewPort], vec![]];
    assert_eq!(doubts(&flow), expected);
    // With a new address too, and with the new handshake on the same port as those records.
    assert_eq!(doubts(&moved(&flow, 8)), expected);
    assert_eq!(doubts(&flow[8..]), [vec![Doubt::JoinedMidStream], vec![]]);
    let mut version_13 = recorded("handshakes/wolfssl-dtls13");
    version_13[11].port += 1;
    assert_eq!(doubts(&version_13[..12]), expected[..2]);
    // The server answers another host, so it has known that session all along.
    let other = changed(&moved(&flow[6..8], 0), |it| it.at_s += 10.0);
    assert_eq!(doubts(&[&flow[..8], &other].concat()), [vec![], vec![Doubt::JoinedMidStream]]);
}
