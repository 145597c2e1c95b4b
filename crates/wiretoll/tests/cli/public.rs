//! Other people's captures, against what tshark sees in them.

use std::path::Path;

use serde_json::Value;

use crate::common::*;

/// Streams whose ServerHello is in the capture although tshark reports none.
const TSHARK_MISSES_THE_HELLO: [(&str, &str); 3] = [
    // The snap length cut the record. The version is in the part that was kept.
    ("derived-tls12-snaplen-128.pcap", "192.168.1.13:55523"),
    // The hello is whole, but tshark waits for the rest of a record that never comes.
    ("phone-kakaotalk-sll.pcap", "10.24.82.188:58964"),
    // tshark follows a second SYN-ACK, which the client ignored.
    ("phone-kakaotalk-sll.pcap", "10.24.82.188:35503"),
];

fn ends(value: &Value) -> [&str; 2] {
    let mut ends = ["client", "server"].map(|end| value[end].as_str().unwrap());
    ends.sort();
    ends
}

#[test]
fn every_capture_agrees_with_tshark() {
    let Some(folder) = shared("captures/public") else { return };
    for expected in json_lines(folder.join("expected.jsonl")) {
        let file = expected["file"].as_str().unwrap();
        let result = analyze(folder.join(file), &[]);
        assert_eq!(
            (&result["capture"]["packets"], &result["capture"]["bytes"]),
            (&expected["packets"], &expected["bytes"]),
            "{file}"
        );
        assert!(
            (float(&result["capture"]["duration_s"])
                - expected["duration_s"].as_f64().unwrap_or(0.0))
            .abs()
                < 1e-5,
            "{file}"
        );
        let all = connections(&result);
        assert_eq!(
            all.iter().filter(|connection| connection["transport"] == "tcp").count() as u64,
            int(&expected["tcp_stream_count"]),
            "{file}"
        );

        // tshark has a stream for each pair of ports, where IKE and its ESP are one connection.
        let is_ipsec =
            |stream: &&Value| stream["protocol"] == "isakmp" || stream["protocol"] == "esp";
        let udp = expected["udp_streams"].as_array().unwrap();
        let tunnelled: u64 =
            all.iter().filter(|connection| connection["security"] == "ipsec").map(bytes).sum();
        let bare_esp =
            if udp.iter().any(|stream| ends(stream).iter().any(|end| end.ends_with(":4500"))) {
                0
            } else {
                int(&expected["esp_bytes"])
            };
        if expected["streams_truncated"].is_null() {
            assert_eq!(
                tunnelled,
                udp.iter().filter(is_ipsec).map(bytes).sum::<u64>() + bare_esp,
                "{file}"
            );
        }
        for stream in expected["tcp_streams"]
            .as_array()
            .unwrap()
            .iter()
            .chain(udp)
            .filter(|stream| !is_ipsec(stream))
        {
            let is_same = |connection: &&Value| {
                ends(connection) == ends(stream)
                    && (stream["packets"].is_null() || bytes(connection) == bytes(stream))
            };
            let got = all.iter().find(is_same).unwrap_or_else(|| panic!("{file} lacks {stream}"));
            check_stream(file, stream, got);
        }
    }
}

fn check_stream(file: &str, stream: &Value, got: &Value) {
    if stream["client_by"] == "syn" || stream["client_by"] == "hello" {
        assert_eq!(got["client"], stream["client"], "{file}");
    }
    if !stream["packets"].is_null() {
        let up = if got["client"] == stream["client"] { "bytes_up" } else { "bytes_down" };
        assert_eq!(
            (&got[up], int(&got["packets_up"]) + int(&got["packets_down"])),
            (&stream["bytes_up"], int(&stream["packets"])),
            "{file}"
        );
    }
    // tshark only looks for OpenVPN on port 1194.
    let is_openvpn_elsewhere =
        got["protocol"] == "openvpn" && !ends(stream).iter().any(|end| end.ends_with(":1194"));
    let is_excused = is_openvpn_elsewhere
        || TSHARK_MISSES_THE_HELLO.contains(&(file, stream["client"].as_str().unwrap()));
    for field in ["sni", "version", "cipher_suite"]
        .into_iter()
        .filter(|field| !is_excused || *field == "sni")
    {
        assert_eq!(got[field], stream[field], "{file} {stream}");
    }
    let kinds = [
        ("dns", "none"),
        ("coap", "none"),
        ("dtls", "dtls"),
        ("quic", "quic"),
        ("wg", "wireguard"),
        ("openvpn", "unknown"),
    ];
    if let Some((_, security)) = kinds.into_iter().find(|kind| stream["protocol"] == kind.0) {
        assert_eq!(got["security"], security, "{file} {stream}");
    }
}

#[test]
fn published_keys_open_their_captures() {
    let Some(folder) = shared("captures/public") else { return };
    // Each of The Illustrated Connections sends "ping" and "pong".
    for name in [
        "tls12-illustrated-loopback-ipv6",
        "tls13-illustrated-loopback",
        "dtls13-illustrated-loopback",
        "quic-illustrated-loopback",
    ] {
        let keys = folder.join(format!("{name}.keylog"));
        let connection = &analyze(
            folder.join(format!("{name}.pcap")),
            &["--keylog", keys.to_str().unwrap()],
        )["connections"][0];
        assert_eq!(
            (int(&connection["layers"]["application"]), &connection["basis"]["layers.application"]),
            (8, &Value::Null),
            "{name}"
        );
    }
    for name in ["quic-v2-ipv6-sll-dsb.pcapng", "tls13-http2-sll-dsb.pcapng"] {
        assert!(
            connections(&analyze(folder.join(name), &[]))
                .iter()
                .all(|connection| connection["basis"]["phases"].is_null()),
            "{name}"
        );
    }
}

#[test]
fn bluetooth_channel_data_is_in_connections() {
    let Some(folder) = shared("captures/public") else { return };
    if !has("tshark") {
        return;
    }
    for (name, transport, filter, field) in [
        ("bt-ble-thermometer-h4.pcapng", "att", "btl2cap.cid == 4", "frame.len"),
        ("bt-ble-robot.btsnoop", "att", "bthci_acl && !(btl2cap.cid == 5)", "frame.len"),
        ("bt-rfcomm-spp-audio-dsp.btsnoop", "rfcomm", "btrfcomm.dlci > 0", "btrfcomm.len"),
    ] {
        let payload: u64 = tshark(&folder.join(name), filter, &[field])
            .iter()
            .map(|row| row[0].parse::<u64>().unwrap())
            .sum();
        let result = analyze(folder.join(name), &[]);
        let channels =
            connections(&result).iter().filter(|connection| connection["transport"] == transport);
        assert_eq!(
            channels
                .map(|channel| if field == "frame.len" {
                    bytes(channel)
                } else {
                    int(&channel["layers"]["application"])
                })
                .sum::<u64>(),
            payload,
            "{name}"
        );
    }
}

fn first_screen(capture: &Path) -> String {
    let mut ran = wiretoll(&["analyze", capture.to_str().unwrap()]).ok();
    ran.out = ran.out.lines().take(24).collect::<Vec<_>>().join("\n");
    ran.prose()
}

#[test]
fn the_first_screen_has_what_matters_in_a_phone_and_in_a_thermostat() {
    let Some(folder) = shared("captures/public") else { return };
    let alexa = first_screen(&folder.join("phone-alexa-app.pcapng"));
    for fact in [
        "34 full (median 4,656 B",
        "54 resumed (median 880 B",
        "18, of which 11 offered no session, 2 were refused and 5 raced",
    ] {
        assert!(alexa.contains(fact), "{fact} in {alexa}");
    }
    let nest = first_screen(&folder.join("iot-nest-log-sink.pcap"));
    for fact in [
        "219 of 237 are only keep-alives or ARP",
        "1.4 s (median) of waiting on the device",
        "unknown, not zero",
    ] {
        assert!(nest.contains(fact), "{fact} in {nest}");
    }
}
