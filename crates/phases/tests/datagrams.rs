//! Variants of UDP captures: moved to other ports and hosts, reordered, resent and mirrored.

use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;

use etherparse::{
    IpHeaders, IpNumber, Ipv4Header, NetSlice, PacketBuilder, SlicedPacket, TransportSlice,
};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};
use wiretoll_capture::{Frame, Item, View, link_type};
use wiretoll_phases::{
    Analyser, Connection, Doubt, KeyLog, Keys, Options, Phase, Protocol, Security,
};

/// Ethernet, IPv4 and UDP.
const HEADERS: u64 = 42;
const SERVER: u8 = 200;

/// A datagram between a device and the server.
#[derive(Clone, Debug)]
struct Sent {
    at_s: f64,
    is_up: bool,
    host: u8,
    port: u16,
    server_port: u16,
    /// `None` for IPv6.
    ip_id: Option<u16>,
    payload: Vec<u8>,
}

impl Sent {
    fn frame(&self) -> Vec<u8> {
        let mut ends = [(self.host, self.port), (SERVER, self.server_port)];
        if !self.is_up {
            ends.reverse();
        }
        let [(from, from_port), (to, to_port)] = ends;
        let link = PacketBuilder::ethernet2([2; 6], [4; 6]);
        let ip = match self.ip_id {
            Some(id) => {
                let header =
                    Ipv4Header::new(0, 64, IpNumber::UDP, [10, 0, 0, from], [10, 0, 0, to]);
                let header = Ipv4Header { identification: id, ..header.unwrap() };
                link.ip(IpHeaders::Ipv4(header, Default::default()))
            }
            None => link.ipv6([from; 16], [to; 16], 64),
        };
        let mut frame = Vec::new();
        ip.udp(from_port, to_port).write(&mut frame, &self.payload).unwrap();
        frame
    }
}

fn up(at_s: f64, payload: &[u8]) -> Sent {
    let ip_id = Some((at_s * 1e4) as u64 as u16);
    Sent {
        at_s,
        is_up: true,
        host: 1,
        port: 40_000,
        server_port: 5683,
        ip_id,
        payload: payload.into(),
    }
}

fn down(at_s: f64, payload: &[u8]) -> Sent {
    Sent { is_up: false, ..up(at_s, payload) }
}

fn file(name: &str) -> std::io::Result<Vec<u8>> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/captures").join(name))
}

/// The datagrams of a capture that has one client.
fn recorded(name: &str) -> Vec<Sent> {
    let mut flow = Vec::new();
    let mut first = None;
    let _ = wiretoll_capture::read(&file(&format!("{name}.pcap")).unwrap()[..], |item| {
        if let Item::Frame(frame) = item
            && let Ok(packet) = SlicedPacket::from_ethernet(frame.view.captured)
            && let (Some(NetSlice::Ipv4(ip)), Some(TransportSlice::Udp(udp))) =
                (packet.net, packet.transport)
        {
            let time = frame.time.unwrap();
            let (start, server_port) = *first.get_or_insert((time, udp.destination_port()));
            let is_up = udp.destination_port() == server_port;
            flow.push(Sent {
                is_up,
                port: if is_up { udp.source_port() } else { udp.destination_port() },
                server_port,
                ip_id: Some(ip.header().identification()),
                ..up((time - start) as f64 / 1e9, udp.payload())
            });
        }
        ControlFlow::Continue(())
    });
    flow
}

fn keys(name: &str) -> Keys {
    let mut log = KeyLog::default();
    log.add(&file(&format!("{name}.keylog")).unwrap_or_default());
    Keys { tls: Arc::new(log), ..Keys::default() }
}

fn analyse_with(flow: &[Sent], keys: Keys) -> Vec<Connection> {
    let mut analyser = Analyser::new(Options::default(), keys);
    let mut total = 0;
    for sent in flow {
        let frame = sent.frame();
        total += frame.len() as u64;
        let time = Some((sent.at_s * 1e9).round() as i64);
        let view = View::whole(&frame);
        analyser.frame(&Frame { time, link_type: link_type::ETHERNET, flags: 0, view });
    }
    let mut all = Vec::new();
    analyser.finish(|connection| all.push(connection));
    all.sort_by(|a, b| a.start_s.total_cmp(&b.start_s));
    assert_eq!(all.iter().map(|each| phase_bytes(each).iter().sum::<u64>()).sum::<u64>(), total);
    assert_eq!(all.iter().map(|each| each.layers.total()).sum::<u64>(), total);
    all
}

fn analyse(flow: &[Sent]) -> Vec<Connection> {
    analyse_with(flow, Keys::default())
}

#[track_caller]
fn only_with(flow: &[Sent], keys: Keys) -> Connection {
    let mut all = analyse_with(flow, keys);
    assert_eq!(all.len(), 1);
    all.remove(0)
}

#[track_caller]
fn only(flow: &[Sent]) -> Connection {
    only_with(flow, Keys::default())
}

fn phase_bytes(connection: &Connection) -> [u64; 5] {
    Phase::ALL.map(|phase| connection.phases[phase].bytes())
}

fn changed(flow: &[Sent], change: impl Fn(&mut Sent)) -> Vec<Sent> {
    let mut flow = flow.to_vec();
    flow.iter_mut().for_each(change);
    flow
}

fn by_time(mut flow: Vec<Sent>) -> Vec<Sent> {
    flow.sort_by(|a, b| a.at_s.total_cmp(&b.at_s));
    flow
}

fn payload_bytes(flow: &[Sent]) -> u64 {
    flow.iter().map(|sent| sent.payload.len() as u64).sum()
}

/// Bytes of no protocol.
fn noise(seed: u32, len: usize) -> Vec<u8> {
    let mut state = seed;
    let next = |_| {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (state >> 24) as u8
    };
    (0..len).map(next).collect()
}

/// A confirmable POST to `/t`, and its answer.
const POST: &[u8] = b"\x41\x02\x00\x07\x01\xb1t\xff21.5";
const CHANGED: &[u8] = b"\x61\x44\x00\x07\x01";

const CLAIMED_PORTS: [u16; 14] =
    [53, 67, 69, 123, 137, 500, 514, 1900, 4500, 5060, 5353, 5683, 5684, 9999];
const SECURED: [(&str, Security); 5] = [
    ("handshakes/dtls12-psk", Security::Dtls),
    ("handshakes/wolfssl-dtls13", Security::Dtls),
    ("handshakes/quic-h3-full", Security::Quic),
    ("tunnels/wireguard-http", Security::Wireguard),
    ("datagrams/wireguard-midstream-port123", Security::Wireguard),
];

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

fn stun(kind: u16, id: u8) -> Vec<u8> {
    [&kind.to_be_bytes()[..], &[0, 0, 0x21, 0x12, 0xa4, 0x42], &[id; 12]].concat()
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

/// From `from` on, the device has another address and port.
fn moved(flow: &[Sent], from: usize) -> Vec<Sent> {
    [&flow[..from], &changed(&flow[from..], |it| (it.host, it.port) = (9, 50_000))].concat()
}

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

/// EDHOC's three messages, with the server's answers apart from their acknowledgements.
fn edhoc() -> Vec<Sent> {
    let post = |id: u8, body: &[u8]| {
        [&[0x41, 0x02, 0, id, id][..], b"\xbb.well-known\x05edhoc\xff", body].concat()
    };
    let message_1 = [&b"\xf5\x03\x02\x58\x20"[..], &noise(1, 32), b"\x37"].concat();
    let message_2 = [&b"\x41\x44\x09\x00\x01\xff\x58\x2b"[..], &noise(2, 43)].concat();
    let message_3 = [&b"\x27\x52"[..], &noise(3, 18)].concat();
    vec![
        up(0.0, &post(1, &message_1)),
        down(0.1, b"\x60\x00\x00\x01"),
        down(0.2, &message_2),
        up(0.3, b"\x60\x00\x09\x00"),
        up(0.4, &post(2, &message_3)),
        down(0.5, b"\x61\x44\x00\x02\x02"),
    ]
}

/// A POST with this OSCORE option, and 30 bytes of ciphertext.
fn protected(at_s: f64, id: u8, option: &[u8]) -> Sent {
    let head = [0x41, 0x02, 1, id, id, 0x90 + option.len() as u8];
    up(at_s, &[&head[..], option, &[0xff], &noise(id.into(), 30)].concat())
}

#[test]
fn edhoc_s_acknowledgements_are_handshake_in_any_order() {
    let handshake = payload_bytes(&edhoc()) + 6 * HEADERS;
    // The answer overtakes the acknowledgement, and then the first request overtakes message_3.
    for swapped in [[0, 0], [1, 2], [4, 6]] {
        let mut flow = [edhoc(), vec![protected(0.6, 3, &[0x09, 0, 0x27])]].concat();
        flow.swap(swapped[0], swapped[1]);
        if swapped == [4, 6] {
            flow.swap(5, 6);
        }
        let got = only(&flow);
        assert_eq!(got.phases.handshake.bytes(), handshake);
        assert!(got.handshake.unwrap().complete);
    }
}

#[test]
fn oscore_s_overhead_is_its_option_and_ten_bytes_in_every_form() {
    const CODE_MARKER_AND_TAG: u64 = 1 + 1 + 8;
    let sealed = |head: &[u8], seed| [head, &[0xff], &noise(seed, 32)].concat();
    let flows = [
        // An id context of two bytes.
        (vec![protected(0.0, 1, &[0x19, 5, 2, 0xaa, 0xbb, 0x01])], 7, 1),
        // Observe: a FETCH, and notifications without and with a partial IV.
        (
            vec![
                up(0.0, &sealed(b"\x41\x05\x00\x01\x01\x60\x33\x09\x05\x01", 1)),
                down(0.1, &sealed(b"\x61\x45\x00\x01\x01\x61\x01\x30", 2)),
                down(60.0, &sealed(b"\x51\x45\x07\x00\x01\x61\x02\x32\x01\x00", 3)),
            ],
            4 + 1 + 3,
            3,
        ),
        // One message in two outer blocks, which share its tag.
        (
            vec![
                up(0.0, &sealed(b"\x41\x02\x00\x01\x01\x93\x09\x05\x01\xd1\x05\x09", 1)),
                down(0.1, b"\x61\x5f\x00\x01\x01\xd1\x0e\x09"),
                up(0.2, &sealed(b"\x41\x02\x00\x02\x01\x93\x09\x05\x01\xd1\x05\x11", 2)),
            ],
            4 + 4,
            1,
        ),
    ];
    for (flow, options, messages) in flows {
        for (port, ip_id) in [(5683, None), (5684, Some(0)), (4500, None), (53, Some(0))] {
            let got = only(&changed(&flow, |it| (it.server_port, it.ip_id) = (port, ip_id)));
            assert_eq!(got.security, Security::Oscore);
            assert_eq!(got.layers.security, Some(options + messages * CODE_MARKER_AND_TAG));
        }
    }
}

#[test]
fn a_context_from_edhoc_is_followed_while_its_numbers_go_on() {
    let request = |number: u8, key_id| protected(number.into(), number, &[0x09, number, key_id]);
    let count = |start: &[Sent], next: Sent| {
        analyse(&[start, &[request(5, 0x27)], &moved(&[next], 0)].concat()).len()
    };
    assert_eq!(count(&edhoc(), request(6, 0x27)), 1);
    assert_eq!(count(&edhoc(), request(6, 0x28)), 2);
    assert_eq!(count(&edhoc(), request(4, 0x27)), 2);
    assert_eq!(count(&[], request(6, 0x27)), 2);
}

fn messages(connection: &Connection) -> Vec<(String, Option<u32>)> {
    let all = &connection.handshake.as_ref().unwrap().messages;
    all.iter().map(|message| (message.kind.to_string(), message.bytes)).collect()
}

/// Gives each record with a classic header a datagram of its own.
fn record_by_record(flow: &[Sent]) -> Vec<Sent> {
    let mut split = Vec::new();
    for sent in flow {
        let mut rest = &sent.payload[..];
        while let [20..=23, 0xfe, _, _, _, _, _, _, _, _, _, high, low, ..] = *rest {
            let (record, after) = rest.split_at(13 + usize::from(u16::from_be_bytes([high, low])));
            split.push(Sent { payload: record.into(), ..sent.clone() });
            rest = after;
        }
        if !rest.is_empty() {
            split.push(Sent { payload: rest.into(), ..sent.clone() });
        }
    }
    split
}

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
