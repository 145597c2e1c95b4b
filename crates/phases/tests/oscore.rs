//! OSCORE and EDHOC, in flows that are put together from the RFCs' own messages.

use etherparse::PacketBuilder;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};
use wiretoll_capture::{Frame, View, link_type};
use wiretoll_phases::{Analyser, Connection, Keys, Operation, Options, Phase, Security, Side};

/// Ethernet, IPv4 and UDP.
const HEADERS: u64 = 42;

// RFC 8613, C.4 and C.7. In the clear they have 22 and 21 bytes.
const REQUEST: &str = "44025d1f00003974396c6f63616c686f7374620914ff612f1092f1776f1c1668b3825e";
const ANSWER: &str = "64445d1f0000397490ffdbaad1e9a7e7b2a813d3c31524378303cdafae119106";
const IN_THE_CLEAR: u64 = 22 + 21;

// RFC 9529, section 3.
const MESSAGE_1: &str =
    "0382060258208af6f430ebe18d34184017a9a11bf511c8dff8f834730b96c1b7c8dbca2fc3b637";
const MESSAGE_2: &str =
    "582b419701d7f00a26c2dc587a36dd752549f33763c893422c8ea0f955a13a4ff5d59862a1eef9e0e7e1886fcd";
const MESSAGE_3: &str = "52e562097bc417dd5919485ac7891ffd90a9fc";
/// The options of `/.well-known/edhoc`.
const PATH: &str = "bb2e77656c6c2d6b6e6f776e056564686f63";

#[derive(Clone, Debug)]
struct Sent {
    from: Side,
    bytes: Vec<u8>,
}

fn sent(from: Side, hex: &str) -> Sent {
    let byte = |at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap();
    Sent { from, bytes: (0..hex.len()).step_by(2).map(byte).collect() }
}

fn sequential(message_1: &str) -> Vec<Sent> {
    vec![
        sent(Side::Client, &format!("4102000101{PATH}fff5{message_1}")),
        sent(Side::Server, &format!("6144000101ff{MESSAGE_2}")),
        sent(Side::Client, &format!("4102000202{PATH}ff27{MESSAGE_3}")),
        sent(Side::Server, "6144000202"),
        sent(Side::Client, REQUEST),
        sent(Side::Server, ANSWER),
    ]
}

/// The request gains option 21, and message_3 before its payload (RFC 9668, 3.2.1).
fn combined() -> Vec<Sent> {
    let mut flow = sequential(MESSAGE_1);
    let request = REQUEST.replace("0914ff", &format!("0914c0ff{MESSAGE_3}"));
    flow.splice(2..5, [sent(Side::Client, &request)]);
    flow
}

fn analyse(flow: &[Sent], port: u16, snap_len: usize) -> Vec<Connection> {
    let mut analyser = Analyser::new(Options::default(), Keys::default());
    for (index, Sent { from, bytes }) in flow.iter().enumerate() {
        let mut ends = [(1, 40_000), (2, port)];
        if *from == Side::Server {
            ends.reverse();
        }
        let [(source, source_port), (destination, destination_port)] = ends;
        let builder = PacketBuilder::ethernet2([2; 6], [4; 6])
            .ipv4([10, 0, 0, source], [10, 0, 0, destination], 64)
            .udp(source_port, destination_port);
        let mut frame = Vec::new();
        builder.write(&mut frame, bytes).unwrap();
        let view = View::new(&frame[..frame.len().min(snap_len)], frame.len());
        let time = Some(index as i64 * 2_000_000);
        analyser.frame(&Frame { time, link_type: link_type::ETHERNET, flags: 0, view });
    }
    let mut connections = Vec::new();
    analyser.finish(|connection| connections.push(connection));
    connections
}

fn only(flow: &[Sent], port: u16) -> Connection {
    let mut connections = analyse(flow, port, usize::MAX);
    assert_eq!(connections.len(), 1);
    connections.remove(0)
}

fn on_the_wire(flow: &[Sent]) -> u64 {
    flow.iter().map(|sent| HEADERS + sent.bytes.len() as u64).sum()
}

fn messages(connection: &Connection) -> Vec<(&str, u32)> {
    let all = &connection.handshake.as_ref().unwrap().messages;
    all.iter().map(|message| (&*message.kind, message.bytes.unwrap())).collect()
}

#[test]
fn the_application_is_what_plain_coap_would_send_on_any_port() {
    let clear = sent(Side::Client, "40010001b161");
    let request = sent(Side::Client, REQUEST);
    let flow = [clear, request.clone(), request, sent(Side::Server, ANSWER)];
    for port in [5683, 61_616] {
        let connection = only(&flow, port);
        assert_eq!(connection.security, Security::Oscore);
        assert_eq!(connection.layers.application, 6 + IN_THE_CLEAR);
        assert_eq!(connection.layers.retransmitted, 35);
        assert!(connection.handshake.is_none());
    }
    assert_eq!(only(&flow[..1], 5683).security, Security::None);
}

#[test]
fn edhoc_is_the_handshake_alone_or_combined() {
    let apart = sequential(MESSAGE_1);
    let flows = [
        (combined(), on_the_wire(&apart[..2]) + 19, 1),
        (apart.clone(), on_the_wire(&apart[..4]), 2),
    ];
    for (flow, bytes, round_trips) in flows {
        let connection = only(&flow, 5683);
        assert_eq!(connection.phases.handshake.bytes(), bytes);
        assert_eq!(connection.layers.application, IN_THE_CLEAR);
        assert_eq!(
            messages(&connection),
            [("message_1", 39), ("message_2", 45), ("message_3", 19)]
        );
        assert_eq!(connection.group.unwrap().name(), "secp256r1");
        let handshake = connection.handshake.unwrap();
        assert!(handshake.complete);
        assert_eq!(handshake.round_trips, round_trips);
        // An ephemeral key, and G_XY, G_RX and G_IY.
        for side in Side::ALL {
            assert_eq!(handshake.operations[side], [(Operation::ScalarMult, 4)].into());
        }
    }
    assert!(!only(&apart[..3], 5683).handshake.unwrap().complete);
}

#[test]
fn the_method_says_who_signs() {
    use Operation::{EddsaSign, EddsaVerify, ScalarMult};
    // Method 1 and suite 0: the initiator signs with Ed25519, and the responder has a static key.
    let connection = only(&sequential(&MESSAGE_1.replace("03820602", "0100")), 5683);
    assert_eq!(connection.group.unwrap().name(), "x25519");
    let operations = connection.handshake.unwrap().operations;
    assert_eq!(operations.client, [(ScalarMult, 3), (EddsaSign, 1)].into());
    assert_eq!(operations.server, [(ScalarMult, 3), (EddsaVerify, 1)].into());
}

#[test]
fn a_new_message_1_starts_a_connection_and_a_repeated_one_does_not() {
    let mut flow = sequential(MESSAGE_1);
    flow.splice(2..2, flow[..2].to_vec());
    let connection = only(&flow, 5683);
    assert_eq!(messages(&connection).len(), 3);
    assert_eq!(connection.phases.handshake.bytes(), on_the_wire(&flow[..6]));
    flow.extend(sequential(&MESSAGE_1.replace("8af6", "0000")));
    assert_eq!(analyse(&flow, 5683, usize::MAX).len(), 2);
}

proptest! {
    #![proptest_config(Config {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn damaged_and_shuffled_messages_keep_the_sums(
        picks in prop::collection::vec(any::<Index>(), 1..12),
        changes in prop::collection::vec(any::<(Index, Index, u8)>(), 0..8),
        snap_len in 42..200usize,
    ) {
        let all = [sequential(MESSAGE_1), combined()].concat();
        let mut flow: Vec<Sent> = picks.iter().map(|pick| pick.get(&all).clone()).collect();
        for (message, at, byte) in changes {
            *at.get_mut(&mut message.get_mut(&mut flow).bytes) = byte;
        }
        let connections = analyse(&flow, 5683, snap_len);
        prop_assert_eq!(connections.iter().map(Connection::bytes).sum::<u64>(), on_the_wire(&flow));
        for connection in connections {
            let phases = Phase::ALL.map(|phase| connection.phases[phase].bytes());
            prop_assert_eq!(phases.iter().sum::<u64>(), connection.bytes());
            prop_assert_eq!(connection.layers.total(), connection.bytes());
        }
    }
}
