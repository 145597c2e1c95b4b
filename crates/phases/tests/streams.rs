//! Whatever a TCP stream holds and however its clock behaves, its pings and sums come out right.

use etherparse::PacketBuilder;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use wiretoll_capture::{Frame, View, link_type};
use wiretoll_phases::{Analyser, Connection, Keys, Options, Summary};

const HEADERS_LEN: u64 = 54;
const SECOND: i64 = 1_000_000_000;
const MQTT_CONNECT: &[u8] = b"\x10\x0d\0\x04MQTT\x04\x02\0\x3c\0\x01a";
const UPGRADE: &[u8] =
    b"HTTP/1.1 101 OK\r\nUpgrade: websocket\r\nSec-WebSocket-Protocol: mqtt\r\n\r\n";
const PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
const PROXY_SIGNATURE: &[u8] = b"\r\n\r\n\0\r\nQUIT\n\x21\x11";

/// A SYN, and then a segment for each piece, all in one direction. `stamp` is given each's index.
fn analyse(pieces: &[Vec<u8>], stamp: impl Fn(usize) -> i64) -> (Connection, Summary) {
    let mut analyser = Analyser::new(Options::default(), Keys::default());
    let mut seq = 0;
    for (index, piece) in [Vec::new()].iter().chain(pieces).enumerate() {
        let ip = PacketBuilder::ethernet2([2; 6], [4; 6]).ipv4([10, 0, 0, 1], [10, 0, 0, 2], 64);
        let tcp = ip.tcp(40_000, 5683, seq, 1000);
        let tcp = if index == 0 { tcp.syn() } else { tcp.psh().ack(1) };
        let mut bytes = Vec::new();
        tcp.write(&mut bytes, piece).unwrap();
        seq += piece.len().max(1) as u32;
        let view = View::whole(&bytes);
        let time = Some(stamp(index));
        analyser.frame(&Frame { time, link_type: link_type::ETHERNET, flags: 0, view });
    }
    let mut connections = Vec::new();
    let summary = analyser.finish(|connection| connections.push(connection));
    let connection = connections.remove(0);
    assert_eq!([connection.bytes(), connection.layers.total()], [summary.all.bytes; 2]);
    (connection, summary)
}

/// A protocol's opening, its ping, and a message with this body of 128 to 268 bytes.
fn speech(protocol: usize, body: &[u8]) -> [Vec<u8>; 3] {
    let [high, low] = (body.len() as u16).to_be_bytes();
    let parts: [&[u8]; 3] = match protocol {
        0 => [MQTT_CONNECT, b"\xc0\0", &[0x30, low | 0x80, (body.len() >> 7) as u8]],
        1 => [UPGRADE, b"\x89\x02hi", &[0x82, 126, high, low]],
        2 => [PREFACE, b"\0\0\x08\x06\0\0\0\0\0abcdefgh", &[0, high, low, 0, 0, 0, 0, 0, 1]],
        _ => [b"\0\xe1", b"\0\xe2", &[0xd0, (body.len() - 13) as u8, 0x02]],
    };
    [parts[0].to_vec(), parts[1].to_vec(), [parts[2], body].concat()]
}

fn noise() -> impl Strategy<Value = Vec<u8>> {
    prop::collection::vec(prop_oneof![any::<u8>(), 0..3_u8, Just(0xff)], 1..40)
}

proptest! {
    #![proptest_config(Config {
        cases: 400,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn only_real_pings_are_idle_however_messages_are_cut(
        protocol in 0..4_usize,
        messages in prop::collection::vec((128..=268_usize, 1..50_usize, any::<bool>()), 1..6),
        proxy_len in prop::option::of(0..300_u16),
    ) {
        let [opening, ping, _] = speech(protocol, &[0; 128]);
        let mut pieces = Vec::new();
        if let Some(len) = proxy_len {
            let header = [PROXY_SIGNATURE, &len.to_be_bytes(), &vec![4; len.into()]].concat();
            pieces.extend(header.chunks(100).map(Vec::from));
        }
        pieces.push(opening);
        let mut idle = 0;
        for (len, piece_len, is_followed_by_ping) in messages {
            // Bodies that are full of pings are the hardest.
            let body: Vec<_> = ping.iter().copied().cycle().take(len).collect();
            let [.., message] = speech(protocol, &body);
            pieces.extend(message.chunks(piece_len).map(Vec::from));
            if is_followed_by_ping {
                pieces.push(ping.clone());
                idle += HEADERS_LEN + ping.len() as u64;
            }
        }
        let (connection, _) = analyse(&pieces, |_| 0);
        prop_assert_eq!(connection.phases.idle.bytes(), idle);
        let payload: usize = pieces.iter().map(Vec::len).sum();
        let wrapper = proxy_len.map_or(0, |len| 16 + usize::from(len));
        prop_assert_eq!(connection.layers.application as usize, payload - wrapper);
    }

    #[test]
    fn noise_behind_any_opening_keeps_the_sums(
        opening in prop::sample::select(vec![
            MQTT_CONNECT, UPGRADE, &UPGRADE[..20], PREFACE, b"\0\xe1",
            PROXY_SIGNATURE, b"PROXY TCP4 ",
        ]),
        mut pieces in prop::collection::vec(noise(), 1..12),
    ) {
        pieces[0].splice(..0, opening.iter().copied());
        analyse(&pieces, |_| 0);
    }

    #[test]
    fn a_counter_of_microseconds_is_unwrapped(
        start in 0..4000 * SECOND,
        pauses in prop::collection::vec(2 * SECOND..800 * SECOND, 1..40),
    ) {
        const PERIOD: i64 = 1000 << 32;
        let elapsed = |index| pauses[..index].iter().sum::<i64>();
        let pieces = vec![b"report".to_vec(); pauses.len()];
        let (_, summary) = analyse(&pieces, |index| (start + elapsed(index)) % PERIOD);
        prop_assert_eq!(summary.duration_s, elapsed(pauses.len()) as f64 / 1e9);
    }

    #[test]
    fn any_stamps_give_a_connection_within_its_capture(
        stamps in prop::collection::vec(prop_oneof![0..5000 * SECOND, 0..i64::MAX / 2], 2..30),
    ) {
        let pieces = vec![b"report".to_vec(); stamps.len() - 1];
        let (connection, summary) = analyse(&pieces, |index| stamps[index]);
        prop_assert!((0.0..=summary.duration_s).contains(&connection.duration_s));
    }
}
