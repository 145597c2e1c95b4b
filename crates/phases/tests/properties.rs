//! Whatever is done to a capture, every byte lands exactly once and nothing panics.

use std::ops::{ControlFlow, Range};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use etherparse::{PacketBuilder, SlicedPacket, TransportSlice};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};
use wiretoll_capture::{Frame, Item, View, link_type};
use wiretoll_phases::{
    Analyser, Connection, Doubt, EspKeys, KeyLog, Keys, Options, Phase, Security,
};

// Places in an Ethernet frame with IPv4.
const ETHERNET_HEADER_LEN: usize = 14;
const IP_LEN: Range<usize> = 16..18;
const SEQ: Range<usize> = 38..42;

fn files() -> Vec<PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/captures");
    let folders =
        ["handshakes", "tunnels"].map(|folder| std::fs::read_dir(root.join(folder)).unwrap());
    let mut files: Vec<_> =
        folders.into_iter().flatten().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    files
}

fn contents(suffix: &str) -> Vec<Vec<u8>> {
    files()
        .iter()
        .filter(|path| path.to_str().unwrap().ends_with(suffix))
        .map(|path| std::fs::read(path).unwrap())
        .collect()
}

static CAPTURES: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| contents(".pcap"));
static KEYS: LazyLock<Keys> = LazyLock::new(|| {
    let mut tls = KeyLog::default();
    assert_eq!(tls.add(&contents(".keylog").concat()), []);
    let mut esp = EspKeys::default();
    assert_eq!(esp.add(&contents("esp_sa").concat()), []);
    Keys { tls: Arc::new(tls), esp: Arc::new(esp) }
});

fn frames(file: &[u8]) -> Vec<Vec<u8>> {
    let mut frames = Vec::new();
    let _ = wiretoll_capture::read(file, |item| {
        if let Item::Frame(frame) = item {
            frames.push(frame.view.captured.to_vec());
        }
        ControlFlow::Continue(())
    });
    frames
}

fn capture(name: &str) -> Vec<Vec<u8>> {
    frames(&contents(&format!("/{name}.pcap"))[0])
}

fn analyse_as(link_type: u32, frames: &[Vec<u8>], snap_len: usize, keys: Keys) -> Vec<Connection> {
    let mut analyser = Analyser::new(Options { timeline: true, ..Options::default() }, keys);
    for (index, frame) in frames.iter().enumerate() {
        let view = View::new(&frame[..frame.len().min(snap_len)], frame.len());
        analyser.frame(&Frame { time: Some(index as i64 * 2_000_000), link_type, flags: 0, view });
    }
    let mut connections = Vec::new();
    let summary = analyser.finish(|connection| connections.push(connection));
    assert_eq!(
        connections.iter().map(Connection::bytes).sum::<u64>() + summary.other_bytes(),
        frames.iter().map(|frame| frame.len() as u64).sum::<u64>()
    );
    for connection in
        connections.iter().chain(connections.iter().flat_map(|connection| &connection.inner))
    {
        assert_eq!(
            Phase::ALL.iter().map(|phase| connection.phases[*phase].bytes()).sum::<u64>(),
            connection.bytes()
        );
        assert_eq!(connection.layers.total(), connection.bytes());
        let times = Phase::ALL.map(|phase| connection.phases[phase].duration_s);
        assert!(
            times.iter().all(|time| *time >= 0.0)
                && (times.iter().sum::<f64>() - connection.duration_s).abs() < 1e-9
        );
    }
    connections
}

fn analyse(frames: &[Vec<u8>], with_keys: bool) -> Vec<Connection> {
    analyse_as(link_type::ETHERNET, frames, usize::MAX, keys(with_keys))
}

fn keys(with_keys: bool) -> Keys {
    if with_keys { KEYS.clone() } else { Keys::default() }
}

fn payload(frame: &[u8]) -> &[u8] {
    match SlicedPacket::from_ethernet(frame).ok().and_then(|packet| packet.transport) {
        Some(TransportSlice::Tcp(tcp)) => tcp.payload(),
        _ => &[],
    }
}

/// An IPv4 TCP frame as several, of `size` payload bytes each.
fn resegment(frame: &[u8], size: usize) -> Vec<Vec<u8>> {
    let headers = &frame[..frame.len() - payload(frame).len()];
    let piece = |(index, chunk): (usize, &[u8])| {
        let mut piece = [headers, chunk].concat();
        let ip_len = (piece.len() - ETHERNET_HEADER_LEN) as u16;
        piece[IP_LEN].copy_from_slice(&ip_len.to_be_bytes());
        let seq = u32::from_be_bytes(piece[SEQ].try_into().unwrap());
        piece[SEQ].copy_from_slice(&seq.wrapping_add((index * size) as u32).to_be_bytes());
        piece
    };
    if payload(frame).is_empty() {
        vec![frame.to_vec()]
    } else {
        payload(frame).chunks(size).enumerate().map(piece).collect()
    }
}

/// The type and size of each handshake message.
fn messages(connection: &Connection) -> Vec<(&str, Option<u32>)> {
    let Some(handshake) = &connection.handshake else { return Vec::new() };
    handshake.messages.iter().map(|message| (&*message.kind, message.bytes)).collect()
}

fn config(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

const STREAMS: [&str; 8] = [
    "tls12-mutual",
    "tls13-full",
    "tls13-0rtt",
    "tls13-hrr",
    "tls13-x25519mlkem768",
    "tls13-mldsa44",
    "kx-tls10-RSA-3des-oneway",
    "plain-http",
];

proptest! {
    #![proptest_config(config(300))]

    #[test]
    fn segmenting_reordering_and_repeating_leave_the_payload_as_it_was(
        name in prop::sample::select(&STREAMS[..]),
        size in prop_oneof![1..8usize, 8..1500usize],
        changes in prop::collection::vec(any::<(Index, Index, bool)>(), 0..12),
        with_keys: bool,
    ) {
        let original = capture(name);
        let mut flights: Vec<_> = original.iter().map(|frame| resegment(frame, size)).collect();
        let mut repeated = 0;
        for (flight, piece, repeats) in changes {
            let flight = flight.get_mut(&mut flights);
            let at = piece.index(flight.len());
            if repeats {
                repeated += payload(&flight[at]).len() as u64;
                flight.push(flight[at].clone());
            } else {
                let moved = flight.remove(at);
                flight.push(moved);
            }
        }
        let before = analyse(&original, with_keys);
        let after = analyse(&flights.concat(), with_keys);
        prop_assert_eq!(before.len(), after.len());
        let retransmitted = after.iter().map(|connection| connection.layers.retransmitted);
        prop_assert_eq!(retransmitted.sum::<u64>(), repeated);
        for (before, after) in before.iter().zip(&after) {
            if before.security == Security::Tls {
                prop_assert_eq!(before.layers.security, after.layers.security);
                prop_assert_eq!(before.layers.application, after.layers.application);
                prop_assert_eq!(before.cipher_suite, after.cipher_suite);
                prop_assert_eq!(messages(before), messages(after));
            }
        }
    }
}

proptest! {
    #![proptest_config(config(3000))]

    #[test]
    fn lost_shuffled_cut_and_corrupt_frames_keep_the_sums(
        file: Index,
        changes in prop::collection::vec((0..5u8, any::<(Index, Index, u8)>()), 0..10),
        snap_len in prop_oneof![Just(usize::MAX), 0..300usize],
        with_keys: bool,
    ) {
        let mut frames = frames(file.get::<Vec<u8>>(&CAPTURES));
        for (kind, (frame, other, byte)) in changes {
            let at = frame.index(frames.len());
            let to = other.index(frames.len());
            match kind {
                0 if frames.len() > 1 => drop(frames.remove(at)),
                1 => frames.swap(at, to),
                2 => frames.insert(to, frames[at].clone()),
                3 => *other.get_mut(&mut frames[at]) = byte,
                _ => *other.get_mut(&mut frames[at][..SEQ.end]) ^= 1 << (byte % 8),
            }
        }
        analyse_as(link_type::ETHERNET, &frames, snap_len, keys(with_keys));
    }

    #[test]
    fn noise_on_any_link_keeps_the_sums(
        link in 0..300u32,
        frames in prop::collection::vec(prop::collection::vec(any::<u8>(), 0..120), 1..8),
    ) {
        analyse_as(link, &frames, usize::MAX, Keys::default());
    }

    #[test]
    fn a_cut_file_gives_a_prefix_of_its_frames(file: Index, cut: Index) {
        let file: &Vec<u8> = file.get(&CAPTURES);
        prop_assert!(frames(file).starts_with(&frames(&file[..cut.index(file.len())])));
    }

    #[test]
    fn a_damaged_key_file_loses_only_its_damaged_line(at: Index, byte in 32..127u8) {
        let mut keys = contents("tls13-full.keylog").concat();
        let mut associations = contents("esp_sa").concat();
        *at.get_mut(&mut keys) = byte;
        *at.get_mut(&mut associations) = byte;
        let mut tls = KeyLog::default();
        let mut esp = EspKeys::default();
        prop_assert!(tls.add(&keys).len() <= 1 && !tls.is_empty());
        prop_assert!(esp.add(&associations).len() <= 1 && !esp.is_empty());
    }
}

/// A segment from the client, or with `dir` 1 from the server. Its headers take 54 bytes.
fn segment(dir: usize, flags: &str, seq: u32, ack: u32, payload: &[u8]) -> Vec<u8> {
    let hosts = [[10, 0, 0, 1], [10, 0, 0, 2]];
    let ports = [40_000, 7000];
    let tcp = PacketBuilder::ethernet2([2; 6], [4; 6]).ipv4(hosts[dir], hosts[1 - dir], 64).tcp(
        ports[dir],
        ports[1 - dir],
        seq,
        1000,
    );
    let with_flag = |tcp: etherparse::PacketBuilderStep<etherparse::TcpHeader>, flag| match flag {
        'S' => tcp.syn(),
        'F' => tcp.fin(),
        'R' => tcp.rst(),
        _ => tcp.ack(ack),
    };
    let mut frame = Vec::new();
    flags.chars().fold(tcp, with_flag).write(&mut frame, payload).unwrap();
    frame
}

fn opening(isn: u32) -> Vec<Vec<u8>> {
    vec![
        segment(0, "S", isn, 0, b""),
        segment(1, "SA", 500, isn.wrapping_add(1), b""),
        segment(0, "A", isn.wrapping_add(1), 501, b""),
    ]
}

fn phase_bytes(connection: &Connection) -> [u64; 5] {
    Phase::ALL.map(|phase| connection.phases[phase].bytes())
}

#[test]
fn keep_alives_are_idle_and_sequence_numbers_may_wrap() {
    let rest = [
        segment(0, "A", u32::MAX - 1, 501, b"GET / "),
        segment(1, "A", 501, 4, b""),
        segment(0, "A", 3, 501, b"x"),
        segment(1, "A", 501, 4, b""),
        segment(0, "R", 4, 0, b""),
    ];
    let connection = &analyse(&[opening(u32::MAX - 2), rest.into()].concat(), false)[0];
    assert_eq!(phase_bytes(connection), [3 * 54, 0, 2 * 54 + 6, 2 * 54 + 1, 54]);
    assert_eq!(
        (connection.security, connection.layers.application, connection.layers.retransmitted),
        (Security::None, 6, 1)
    );
}

#[test]
fn reused_ports_are_two_connections_and_a_repeated_syn_is_one() {
    let frames = [vec![segment(0, "S", 100, 0, b"")], opening(100), opening(9000)].concat();
    assert_eq!(
        analyse(&frames, false).iter().map(Connection::bytes).collect::<Vec<_>>(),
        [4 * 54, 3 * 54]
    );
}

#[test]
fn a_capture_s_faults_are_named() {
    let doubts = |frames: &[Vec<u8>]| analyse(frames, false)[0].doubts.clone();
    let whole = capture("tls13-mldsa44");
    assert_eq!(doubts(&whole[3..]).first(), Some(&Doubt::JoinedMidStream));
    assert_eq!(
        doubts(&[opening(1), vec![segment(0, "A", 50, 501, b"late")]].concat()),
        [Doubt::LostSegments]
    );
    assert_eq!(
        doubts(&[opening(1), vec![segment(0, "A", 2, 501, &[0; 3000])]].concat()),
        [Doubt::Offload]
    );
    assert_eq!(
        doubts(&[segment(0, "S", 1, 0, b""), segment(0, "A", 2, 501, b"hello")]),
        [Doubt::OneDirection]
    );
}

#[test]
fn a_server_flight_in_one_record_ends_before_the_client_s_reply() {
    let hellos: Vec<_> = capture("tls13-full")
        .iter()
        .map(|frame| payload(frame).to_vec())
        .filter(|payload| payload.first() == Some(&22))
        .collect();
    let server_hello = &hellos[1][..5 + usize::from(hellos[1][4])];
    let sealed = |len: u16| [&[23, 3, 3][..], &len.to_be_bytes(), &vec![7; len.into()]].concat();
    // A Finished is 53 bytes under this suite, and so is the last record, which is data.
    let records = [
        (0, hellos[0].clone()),
        (1, server_hello.to_vec()),
        (1, sealed(900)),
        (0, sealed(53)),
        (0, sealed(117)),
        (1, sealed(53)),
    ];
    let mut frames = opening(100);
    let mut next = [101, 501];
    for (dir, record) in &records {
        frames.push(segment(*dir, "A", next[*dir], next[1 - dir], record));
        next[*dir] += record.len() as u32;
    }
    let connection = &analyse(&frames, false)[0];
    let handshake = records[..4].iter().map(|(_, record)| 54 + record.len() as u64).sum();
    assert_eq!(phase_bytes(connection), [3 * 54, handshake, 2 * 59 + 117 + 53, 0, 0]);
}
