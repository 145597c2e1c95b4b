//! What devices' TCP streams hold besides a handshake and data, and how captures distort them.

use serde_json::{Value, json};

use crate::common::*;
use crate::segments::*;

const TLS_1_2: &str = "handshakes/tls12-full.pcap";
const TLS_1_3: &str = "streams/tls13-ccs.pcap";
const CONNECT: &[u8] = b"\x10\x0d\0\x04MQTT\x04\x02\0\x3c\0\x01a";

fn first(name: &str, flags: &[&str]) -> Value {
    analyze(fixture(name), flags)["connections"][0].clone()
}

fn replay(wire: &mut Wire, payloads: &[(usize, Vec<u8>)]) -> Value {
    for (dir, payload) in payloads {
        wire.send(*dir, payload);
    }
    wire.analysed()
}

/// What must not depend on how the same records were carried or captured.
fn reading(connection: &Value) -> Value {
    let messages = connection["handshake"]["messages"].as_array().unwrap().iter();
    let messages: Value = messages.map(|it| json!([it["type"], it["bytes"]])).collect();
    let layers = &connection["layers"];
    json!([
        connection["cipher_suite"],
        connection["sni"],
        connection["handshake"]["complete"],
        messages,
        [&layers["security"], &layers["application"], &layers["retransmitted"]],
    ])
}

/// A TLS 1.3 record with `len` bytes of content, under a suite with a 16-byte tag.
fn sealed(len: usize) -> Vec<u8> {
    [&[23, 3, 3][..], &(len as u16 + 17).to_be_bytes(), &vec![7; len + 17]].concat()
}

fn after_tls_13_handshake(port: u16) -> Wire {
    let mut wire = Wire::opened(port);
    replay(&mut wire, &payloads(TLS_1_3)[..3]);
    wire
}

#[test]
fn content_names_a_stream_and_a_port_alone_never_does() {
    let noise = &[0x9c; 40][..];
    let query = b"\0\x13\x12\x34\x01\0\0\x01\0\0\0\0\0\0\x01a\0\0\x01\0\x01";
    type Said<'a> = &'a [(usize, &'a [u8])];
    let cases: [(u16, Said, Option<&str>); 15] = [
        (6379, &[(UP, b"SET a b\r\n"), (DOWN, b"+OK\r\n")], None),
        (6379, &[(UP, b"GET key\r\n"), (DOWN, b"$-1\r\n")], None),
        (6667, &[(UP, b"USER guest 0 * :Guest\r\n")], None),
        (1100, &[(DOWN, b"+OK ready\r\n"), (UP, b"USER a\r\n")], Some("pop3")),
        (2121, &[(DOWN, b"220 ready\r\n"), (UP, b"USER a\r\n")], Some("ftp")),
        (554, &[(UP, b"OPTIONS rtsp://camera RTSP/1.0\r\n")], Some("rtsp")),
        (3128, &[(UP, b"CONNECT a:22 HTTP/1.1\r\n\r\n"), (DOWN, b"HTTP/1.1 200 OK\r\n\r\n")], None),
        (443, &[(UP, &CONNECT[..3]), (UP, &CONNECT[3..])], Some("mqtt")),
        (1883, &[(UP, b"GET / HTTP/1.1\r\n\r\n")], Some("http")),
        (53, &[(UP, query)], Some("dns")),
        (502, &[(UP, b"\0\x01\0\0\0\x06\x01\x03\0\0\0\x01")], Some("modbus")),
        (23, &[(DOWN, b"SSH-2.0-OpenSSH_9.2\r\n")], None),
        (1883, &[(UP, noise), (DOWN, noise)], None),
        (53, &[(UP, noise)], None),
        (1194, &[(UP, noise)], None),
    ];
    for (port, said, protocol) in cases {
        let said: Vec<_> = said.iter().map(|(dir, bytes)| (*dir, bytes.to_vec())).collect();
        let got = replay(&mut Wire::opened(port), &said);
        let security = if protocol.is_some() { "none" } else { "unknown" };
        assert_eq!(
            json!([got["protocol"], got["security"]]),
            json!([protocol, security]),
            "{said:?}"
        );
    }
    for port in [80, 1883, 6379] {
        let joined = Wire::joined(port).send(DOWN, b"+OK\r\n").send(UP, noise).analysed();
        assert_eq!(joined["security"], "unknown", "{port}");
    }
    let joined = Wire::joined(1883).send(UP, b"\x30\x06\0\x03t/1x").analysed();
    assert_eq!(joined["protocol"], "mqtt");
}

#[test]
fn pings_in_the_clear_are_idle_with_their_acks() {
    let upgrade = b"HTTP/1.1 101 Switching\r\nUpgrade: WebSocket\r\n\
                    Sec-WebSocket-Protocol: mqtt\r\n\r\n\x81\x02hi";
    let get = b"GET /mqtt HTTP/1.1\r\n\r\n";
    let settings = b"\0\0\0\x04\0\0\0\0\0";
    let preface = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
    let cases: [[&[u8]; 4]; 5] = [
        [CONNECT, b"\x20\x02\0\0", b"\xc0\0", b"\xd0\0"],
        [get, upgrade, b"\x89\x81abcdx", b"\x8a\x01\x19"],
        // MQTT's own ping, under the mask 1, 2, 3, 4.
        [get, upgrade, b"\x82\x82\x01\x02\x03\x04\xc1\x02", b"\x82\x02\xd0\0"],
        [preface, settings, b"\0\0\x08\x06\0\0\0\0\0abcdefgh", b"\0\0\x08\x06\x01\0\0\0\0abcdefgh"],
        [b"\0\xe1", b"\0\xe1", b"\x01\xe2t", b"\x01\xe3t"],
    ];
    for [hello, welcome, ping, pong] in cases {
        let mut wire = Wire::opened(5683);
        wire.send(UP, hello).send(DOWN, welcome).ack(UP);
        for _ in 0..3 {
            wire.wait(60.0).send(UP, ping).send(DOWN, pong).ack(UP);
        }
        let each = 3 * HEADERS + (ping.len() + pong.len()) as u64;
        assert_eq!(phase(&wire.analysed(), "idle"), 3 * each, "{ping:?}");
    }
    // The same two bytes are no ping as the end of a message.
    let mut wire = Wire::opened(1883);
    wire.send(UP, CONNECT).send(UP, b"\x30\x05\0\x01t").send(UP, b"\xc0\0");
    assert_eq!(phase(&wire.analysed(), "idle"), 0);
    let joined = Wire::joined(7000).send(UP, b"\xc0\0").send(DOWN, b"\xd0\0").ack(UP).analysed();
    assert_eq!(phase(&joined, "idle"), 3 * HEADERS + 4);
}

#[test]
fn pings_in_tls_are_read_with_keys_and_inferred_without() {
    let keys = fixture("streams/mqtts12-pings.keylog");
    let opened = first("streams/mqtts12-pings.pcap", &["--keylog", &keys]);
    let unopened = first("streams/mqtts12-pings.pcap", &[]);
    assert_eq!(
        (phase(&opened, "idle"), &opened["protocol"]),
        (20 * (85 + 85 + 54), &json!("mqtt"))
    );
    assert_eq!(unopened["phases"], opened["phases"]);
    assert_eq!(
        json!([opened["basis"]["phases"], unopened["basis"]["phases"], unopened["protocol"]]),
        json!([null, "inferred", null])
    );

    // TLS 1.3's alerts have the same size.
    let record = HEADERS + 24;
    let mut wire = after_tls_13_handshake(8883);
    for _ in 0..3 {
        wire.wait(60.0).send(UP, &sealed(2)).send(DOWN, &sealed(2)).ack(UP);
    }
    let idle_and_close = |wire: &Wire| ["idle", "close"].map(|it| phase(&wire.analysed(), it));
    assert_eq!(idle_and_close(&wire), [3 * (2 * record + HEADERS), 0]);
    wire.wait(30.0).send(UP, &sealed(2)).send(DOWN, &sealed(2)).segment(UP, FIN | ACK, b"");
    assert_eq!(idle_and_close(&wire), [3 * (2 * record + HEADERS), 2 * record + HEADERS]);
}

#[test]
fn a_real_client_s_pings_are_idle_under_every_kind_of_cipher() {
    if !has("tshark") {
        return;
    }
    let study = "lab = 'sim'\nprotocol = 'mqtt'\nsecurity = 'tls'\nrepeats = 1\nsize = '50 B'\n\
                 requests = 2\ninterval = '100 s'\nkeep_alive = '30 s'\n";
    for suite in [
        "TLS_AES_128_GCM_SHA256",
        "TLS_ECDHE_ECDSA_WITH_AES_128_CCM_8",
        "TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256",
        "TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA256",
    ] {
        let scratch = Scratch::new();
        scratch.run(study, &[&format!("cipher_suite={suite}")]).ok();
        let capture = scratch.capture(&scratch.trials()[0]);
        let between = "frame.time_relative > 10 && frame.time_relative < 98";
        let frames = tshark(&capture, between, &["frame.len"]);
        let pings: u64 = frames.iter().map(|row| row[0].parse::<u64>().unwrap()).sum();
        let got = &analyze(&capture, &[])["connections"][0];
        assert!(frames.len() >= 6, "{suite}");
        assert_eq!((phase(got, "idle"), &got["protocol"]), (pings, &json!("mqtt")), "{suite}");
    }
}

#[test]
fn the_syn_ack_that_the_client_takes_is_followed() {
    let recorded = first("streams/synack-two-isn-stale-second.pcap", &[]);
    assert_eq!(
        json!([recorded["version"], recorded["handshake"]["complete"]]),
        json!(["TLS 1.2", true])
    );

    let records = payloads(TLS_1_2);
    let wanted = reading(&replay(&mut Wire::opened(443), &records));
    // The stray one answers this SYN, or an earlier connection's.
    for acknowledged in [1001, 55] {
        for place in 1..=4 {
            let mut stray = Wire::joined(443);
            stray.next = [acknowledged, 7_000_000];
            stray.segment(DOWN, SYN | ACK, b"");
            let mut wire = Wire::opened(443);
            replay(&mut wire, &records);
            wire.frames.insert(place, (wire.frames[place].0, stray.frames.remove(0).1));
            let got = wire.analysed();
            assert_eq!(reading(&got), wanted, "{acknowledged} at {place}");
            assert_eq!(phase(&got, "connect"), 4 * HEADERS);
        }
    }
}

#[test]
fn a_round_trip_runs_from_the_syn_that_was_answered() {
    let opening = Wire::opened(443).frames;
    let rtt_s = |sent: &[(f64, usize)]| {
        let frames: Frames =
            sent.iter().map(|(at_s, it)| (*at_s, opening[*it].1.clone())).collect();
        float(&analyze_frames(&frames)["connections"][0]["rtt_s"])
    };
    assert_near(rtt_s(&[(0.0, 0), (1.0, 0), (1.4, 1), (1.4, 2), (2.4, 1)]), 1.4, 1e-6, "too soon");
    assert_near(rtt_s(&[(0.0, 0), (1.0, 0), (1.4, 1), (1.4, 2)]), 0.4, 1e-6, "lost");
}

#[test]
fn a_resend_is_no_duplicate_and_a_mirror_s_copy_is() {
    let recorded = first("streams/resend-arrives-bunched-down.pcap", &[]);
    assert_eq!(json!([recorded["doubts"], recorded["layers"]["retransmitted"]]), json!([null, 76]));
    for is_ipv6 in [false, true] {
        let mut wire = Wire { is_ipv6, ..Wire::joined(7000) };
        wire.open().send(UP, b"ask").send(DOWN, b"first").ack(UP);
        let twice =
            |(at_s, frame): &(f64, Vec<u8>)| [(*at_s, frame.clone()), (at_s + 2e-6, frame.clone())];
        let mirrored: Frames = wire.frames.iter().flat_map(twice).collect();
        assert_eq!(analyze_frames(&mirrored)["connections"][0]["doubts"], json!(["duplicates"]));

        let next = wire.next;
        wire.send(DOWN, b"second").wait(-0.0097).next = next;
        let got = wire.send(DOWN, b"second").ack(UP).analysed();
        assert_eq!(json!([got["doubts"], got["layers"]["retransmitted"]]), json!([null, 6]));
    }
}

#[test]
fn tickets_are_told_from_data_without_keys() {
    assert_eq!(first(TLS_1_3, &[])["layers"]["application"], 18 + 4 + 49 + 4);
    for name in
        ["handshakes/tls13-full", "handshakes/tls13-mutual", "phases/tls13-h2-three-requests"]
    {
        let capture = format!("{name}.pcap");
        let opened = first(&capture, &["--keylog", &fixture(&format!("{name}.keylog"))]);
        assert_eq!(first(&capture, &[])["layers"], opened["layers"], "{name}");
    }
    let application = |port, records: &[(usize, usize)]| {
        let records: Vec<_> = records.iter().map(|(dir, len)| (*dir, sealed(*len))).collect();
        int(&replay(&mut after_tls_13_handshake(port), &records)["layers"]["application"])
    };
    assert_eq!(application(443, &[(DOWN, 200), (UP, 30), (DOWN, 300)]), 330);
    assert_eq!(application(443, &[(UP, 30), (DOWN, 200), (DOWN, 200), (DOWN, 300)]), 330);
    // Answers, a greeting, HTTP/2's settings, and a download.
    assert_eq!(application(443, &[(UP, 30), (DOWN, 200), (UP, 30), (DOWN, 200)]), 460);
    assert_eq!(application(993, &[(DOWN, 200), (UP, 30)]), 230);
    assert_eq!(application(443, &[(DOWN, 40), (UP, 30)]), 70);
    assert_eq!(application(443, &[(DOWN, 512); 8]), 4096);
}

#[test]
fn padding_in_the_ip_length_is_the_link_s_and_real_zeros_are_not() {
    let recorded = first("streams/acks-with-six-zeros.pcap", &[]);
    assert_eq!(
        json!([recorded["sni"], recorded["handshake"]["complete"]]),
        json!(["broker.example", true])
    );
    let layers = &recorded["layers"];
    assert_eq!(json!([layers["application"], layers["link"]]), json!([300, 14 * 14 + 3 * 6]));

    for flags in [ACK, PSH | ACK] {
        let mut wire = Wire::opened(7000);
        let got = wire.segment(DOWN, flags, &[0; 6]).ack(UP).send(DOWN, b"more").analysed();
        assert_eq!(json!([got["layers"]["application"], got["doubts"]]), json!([10, null]));
    }
}

#[test]
fn flights_are_read_in_the_order_in_which_the_ends_saw_them() {
    for name in [TLS_1_2, TLS_1_3] {
        for has_syns in [true, false] {
            let mut wire = if has_syns { Wire::opened(443) } else { Wire::joined(443) };
            let hello_at = wire.frames.len();
            for (dir, payload) in payloads(name) {
                for piece in payload.chunks(if dir == DOWN { 300 } else { 1400 }) {
                    wire.send(dir, piece);
                }
            }
            let wanted = reading(&wire.analysed());
            // Each segment in turn is captured three places too late.
            for late in hello_at + usize::from(!has_syns)..hello_at + 6 {
                let mut frames = wire.frames.clone();
                frames[late..(late + 4).min(wire.frames.len())].rotate_left(1);
                let got = &analyze_frames(&frames)["connections"][0];
                assert_eq!(reading(got), wanted, "{name}, frame {late}");
            }
        }
    }
}

#[test]
fn a_load_balancer_s_header_is_set_apart() {
    let recorded = first("streams/behind-balancer-text.pcap", &[]);
    assert_eq!(
        json!([recorded["sni"], recorded["layers"]["security"]]),
        json!(["broker.example", 1429 + 2 * 22])
    );

    let binary = [&b"\r\n\r\n\0\r\nQUIT\n\x21\x11\0\x11"[..], &[9; 12], b"\x04\0\x02\0\0"].concat();
    let records = payloads(TLS_1_2);
    let plain = replay(&mut Wire::opened(443), &records);
    for header in
        [&b"PROXY TCP6 2001:db8::1 2001:db8::2 5 443\r\n"[..], b"PROXY UNKNOWN\r\n", &binary]
    {
        let mut shared = records.clone();
        shared[0].1.splice(..0, header.iter().copied());
        let alone = [vec![(UP, header.to_vec())], records.clone()].concat();
        for (payloads, frames) in [(shared, 3), (alone, 4)] {
            let got = replay(&mut Wire::opened(443), &payloads);
            assert_eq!(reading(&got), reading(&plain));
            assert_eq!(phase(&got, "handshake"), phase(&plain, "handshake"));
            assert_eq!(phase(&got, "connect"), frames * HEADERS + header.len() as u64);
        }
        let clear = Wire::opened(7000).send(UP, &[header, CONNECT].concat()).analysed();
        assert_eq!(
            json!([clear["protocol"], clear["layers"]["application"]]),
            json!(["mqtt", CONNECT.len()])
        );
    }
}

#[test]
fn a_mirror_s_wrapper_and_an_old_pcap_hold_the_same_session() {
    let [wrapped, old] =
        ["vxlan-dtls", "format-redhat"].map(|it| first(&format!("streams/{it}.pcap"), &[]));
    assert_eq!(json!([wrapped["security"], old["security"]]), json!(["dtls", "dtls"]));
    // tshark gives eight frames of 931 bytes, and VXLAN adds 50 to each.
    assert_eq!([bytes(&wrapped), bytes(&old)], [931 + 8 * 50, 931]);
    assert_eq!(int(&wrapped["layers"]["link"]), 8 * (14 + 50));
}

#[test]
fn the_headline_claims_only_what_the_capture_shows() {
    let scratch = Scratch::new();
    let made = |name, wire: &Wire| scratch.file(name, write_pcap(&wire.frames));
    let mut clear = Wire::opened(80);
    clear.send(UP, b"GET / HTTP/1.1\r\n\r\n");
    for (capture, words) in [
        (fixture("streams/tls-handshake-only.pcap"), "It protected no payload"),
        (made("greeted.pcap", &after_tls_13_handshake(443)), "It protected no payload"),
        (fixture("streams/gatt-discovery-only.pcap"), "unknown, not zero"),
        (made("opened.pcap", &Wire::opened(443)), "unknown, not zero"),
        (made("clear.pcap", &clear), "Nothing here is secured"),
    ] {
        let page = format!("{}.html", scratch.path(&capture.replace('/', "-")));
        let text = wiretoll(&["analyze", &capture]).ok().prose();
        wiretoll(&["analyze", &capture, "--report", &page]).ok();
        for shown in [text, std::fs::read_to_string(page).unwrap()] {
            assert!(shown.contains(words) && !shown.contains("That is"), "{capture}: {shown}");
        }
    }
    let several = ["gatt-discovery-only", "tls-handshake-only"];
    let [unknown, secured] = several.map(|name| fixture(&format!("streams/{name}.pcap")));
    let table = wiretoll(&["analyze", &unknown, &secured]).ok().prose();
    assert_eq!(table.matches("some security unknown").count(), 1, "{table}");
}
