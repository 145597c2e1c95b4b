//! Devices' captures over UDP, and the simulated lab's keep-alives and resends.

use serde_json::{Value, json};

use crate::common::*;

fn analysis(name: &str) -> Value {
    analyze(fixture(&format!("datagrams/{name}.pcap")), &[])
}

fn first(name: &str) -> Value {
    analysis(name)["connections"][0].take()
}

#[test]
fn content_decides_before_a_port() {
    let dtls = first("dtls-from-port-5683");
    assert_eq!(dtls["security"], "dtls");
    assert_eq!(bytes(&dtls["phases"]["handshake"]), 95 + 116 + 125 + 95);
    assert_eq!(first("wireguard-midstream-port123")["security"], "wireguard");
}

#[test]
fn data_may_overtake_a_finished() {
    let connection = first("dtls-data-overtakes-finished");
    assert_eq!(connection["handshake"]["complete"], true);
    assert_eq!(bytes(&connection["phases"]["handshake"]), 109 + 86 + 125 + 162 + 140 + 109);
}

#[test]
fn keep_alives_are_idle() {
    assert_eq!(bytes(&first("coap-pings")["phases"]["idle"]), 40 * 46);
    assert_eq!(bytes(&first("dtls-keepalive-one-byte")["phases"]["idle"]), 20 * 43);
}

#[test]
fn resends_and_a_mirror_s_copies_are_told_apart() {
    let coap = first("coap-con-resent");
    assert_eq!(coap["layers"]["retransmitted"], 2 * 48);
    assert!(coap["doubts"].is_null());
    assert_near(float(&first("dtls-resent-flights")["rtt_s"]), 1.4, 0.01, "rtt");
    let mirrored = first("stun-dtls-mirrored");
    assert_eq!(mirrored["doubts"], json!(["duplicates"]));
    // Without its copies, the capture has 3,120 bytes in 14 frames.
    assert_eq!(mirrored["layers"]["retransmitted"], 3120 - 14 * 42);
}

#[test]
fn a_mirror_s_copies_of_ip_fragments_are_doubted_too() {
    let frames = read_pcap(&fixture("tunnels/plain-udp2048.pcap"));
    let twice: Vec<_> = frames.iter().flat_map(|frame| [frame.clone(), frame.clone()]).collect();
    let scratch = Scratch::new();
    let analysis = analyze(scratch.file("twice.pcap", write_pcap(&twice)), &[]);
    let connection = &analysis["connections"][0];
    assert_eq!(connection["doubts"], json!(["duplicates"]));
    // Of 20 datagrams, the first fragment. The last one's copy comes when its datagram is whole.
    assert_eq!(connection["layers"]["retransmitted"], 20 * 1480);
}

#[test]
fn a_nat_that_forgot_the_device_is_named() {
    let warnings = analysis("dtls-nat-timeout")["warnings"].to_string();
    assert!(warnings.contains("new port") && !warnings.contains("began before"), "{warnings}");
}

#[test]
fn quic_is_followed_through_a_rebinding_and_with_keys_through_a_migration() {
    let capture = fixture("datagrams/quic-migration.pcap");
    let opened = analyze(&capture, &["--keylog", &fixture("datagrams/quic-migration.keylog")]);
    let [connection] = connections(&opened) else { panic!("{opened}") };
    // Four requests of 100 bytes, and their answers of 20.
    assert_eq!(connection["layers"]["application"], 4 * 120);
    assert!(connection["doubts"].is_null());

    // A migration takes an id that was sent encrypted, so that nobody on the path can follow it.
    let bare = analyze(&capture, &[]);
    let [before, after] = connections(&bare) else { panic!("{bare}") };
    assert_eq!([&before["security"], &after["security"]], ["quic", "unknown"]);
    assert_eq!(after["client"], "203.0.113.7:50000");
    assert_eq!(bytes(&before["phases"]["idle"]), bytes(&connection["phases"]["idle"]));
}

const STUDY: &str = "lab = 'sim'\nrepeats = 1\nrtt = '100 ms'\nworkload = 'post'\n\
    size = '120 B'\nrequests = 3\ninterval = '15 min'\n";

fn frame_bytes(capture: &std::path::Path, filter: &str) -> u64 {
    tshark(capture, filter, &["frame.len"]).iter().map(|row| row[0].parse::<u64>().unwrap()).sum()
}

#[test]
fn pings_inside_dtls_are_those_that_tshark_decrypts() {
    if !has("tshark") || !has("editcap") {
        return;
    }
    for (setting, shows_without_keys) in [("certificate=psk", true), ("connection_id=true", false)]
    {
        let scratch = Scratch::new();
        scratch.run(STUDY, &["security=dtls", "keep_alive=4min", setting]).ok();
        let capture = scratch.capture(&scratch.trials()[0]);
        let pings = frame_bytes(&capture, "coap.code == 0");
        let opened = &analyze(&capture, &[])["connections"][0];
        assert!(pings > 0);
        assert_eq!(bytes(&opened["phases"]["idle"]), pings, "{setting}");
        assert_eq!(opened["protocol"], "coap");
        if shows_without_keys {
            scratch
                .shell(&format!("editcap --discard-all-secrets {} bare", capture.display()))
                .ok();
            let bare = &analyze(scratch.path("bare"), &[])["connections"][0];
            assert_eq!(bytes(&bare["phases"]["idle"]), pings);
            assert_eq!(bare["basis"]["phases"], "inferred");
        }
    }
}

#[test]
fn quic_s_pings_are_the_same_without_keys() {
    if !has("editcap") {
        return;
    }
    let scratch = Scratch::new();
    scratch.run(STUDY, &["security=tls", "protocol=http/3", "keep_alive=4min"]).ok();
    let capture = scratch.capture(&scratch.trials()[0]);
    scratch.shell(&format!("editcap --discard-all-secrets {} bare", capture.display())).ok();
    let idle = |analysis: Value| bytes(&analysis["connections"][0]["phases"]["idle"]);
    let with_keys = idle(analyze(&capture, &[]));
    assert!(with_keys > 0);
    assert_eq!(idle(analyze(scratch.path("bare"), &[])), with_keys);
}

#[test]
fn loss_adds_nothing_to_the_application_s_bytes() {
    for security in ["security=none", "security=dtls"] {
        let layers = |loss: &str| {
            let scratch = Scratch::new();
            scratch.run(STUDY, &["protocol=coap", "requests=30", security, loss]).ok();
            scratch.trials()[0]["connections"][0]["layers"].clone()
        };
        let lossy = layers("loss=10%");
        assert!(int(&lossy["retransmitted"]) > 0);
        assert_eq!(lossy["application"], layers("loss=0%")["application"], "{security}");
    }
}
