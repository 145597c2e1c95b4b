//! The captures in `tests/captures`, against figures that tshark or their makers gave.

use std::path::Path;

use serde_json::{Value, json};

use crate::common::*;

fn key_log(capture: &str) -> Option<String> {
    Some(capture.replace(".pcap", ".keylog")).filter(|path| Path::new(path).exists())
}

fn with_keys(capture: &str) -> Value {
    key_log(capture)
        .map_or_else(|| analyze(capture, &[]), |keys| analyze(capture, &["--keylog", &keys]))
}

fn first(name: &str) -> Value {
    with_keys(&fixture(name))["connections"][0].clone()
}

#[test]
fn phases_match_to_the_byte_with_keys_and_without() {
    let mut checked = 0;
    for folder in ["phases", "handshakes"] {
        for expected in json_lines(fixture(&format!("{folder}/expected.jsonl"))) {
            let capture = fixture(&format!("{folder}/{}", expected["file"].as_str().unwrap()));
            for result in [analyze(&capture, &[]), with_keys(&capture)] {
                for wanted in connections(&expected) {
                    let port = format!(":{}", wanted["client_port"]);
                    let got = connections(&result)
                        .iter()
                        .find(|connection| connection["client"].as_str().unwrap().ends_with(&port))
                        .unwrap();
                    for (phase, sizes) in wanted["phases"].as_object().unwrap() {
                        let figures =
                            |sizes: &Value| (int(&sizes["bytes_up"]), int(&sizes["bytes_down"]));
                        assert_eq!(
                            figures(&got["phases"][phase]),
                            figures(sizes),
                            "{capture} {phase}"
                        );
                    }
                    checked += 1;
                }
            }
        }
    }
    assert!(checked > 100);
}

#[test]
fn what_was_negotiated_and_carried_matches_the_index() {
    for row in table(fixture("handshakes/INDEX.tsv"), b'\t') {
        let file = &row["file"];
        let result = with_keys(&fixture(&format!("handshakes/{file}")));
        let all = connections(&result);
        let last = all.last().unwrap();
        assert_eq!(all.len().to_string(), row["connections"], "{file}");
        assert!(row["version"].ends_with(last["version"].as_str().unwrap()), "{file}");
        assert_eq!(last["cipher_suite"], row["cipher_suite"], "{file}");
        assert_eq!(
            (&last["mutual"], &last["resumed"]),
            (&json!(row["mutual"] == "yes"), &json!(row["resumed"] != "no")),
            "{file}"
        );

        let carried: u64 =
            all.iter().map(|connection| int(&connection["layers"]["application"])).sum();
        let payload = row["app_bytes_up"].parse::<u64>().unwrap()
            + row["app_bytes_down"].parse::<u64>().unwrap();
        if last["basis"]["layers.application"] == "inferred" {
            assert!(key_log(&fixture(&format!("handshakes/{file}"))).is_none(), "{file} has keys");
            assert_near(carried as f64, payload as f64, 0.02, file);
        } else if row["note"].starts_with("bytes are") {
            assert!(
                (payload..payload + 150).contains(&carried),
                "{file}: the framing is not in the index"
            );
        } else {
            assert_eq!(carried, payload, "{file}");
        }
    }
}

#[test]
fn the_messages_of_an_encrypted_handshake_are_the_same_when_inferred() {
    for name in [
        "tls13-full",
        "tls13-mutual",
        "tls13-hrr",
        "tls13-0rtt",
        "tls13-mldsa65",
        "tls13-external-psk",
    ] {
        let capture = fixture(&format!("handshakes/{name}.pcap"));
        let opened = with_keys(&capture);
        let sealed = analyze(&capture, &[]);
        for (opened, sealed) in connections(&opened).iter().zip(connections(&sealed)) {
            assert_eq!(opened["handshake"]["messages"], sealed["handshake"]["messages"], "{name}");
            assert_eq!(opened["mutual"], sealed["mutual"], "{name}");
            assert_eq!(
                (&opened["basis"]["phases"], &sealed["basis"]["phases"]),
                (&Value::Null, &json!("inferred"))
            );
        }
    }
}

#[test]
fn round_trips_are_those_of_the_rfcs() {
    let trips = |name: &str| {
        connections(&with_keys(&fixture(&format!("handshakes/{name}.pcap"))))
            .iter()
            .map(|connection| int(&connection["handshake"]["round_trips"]))
            .collect::<Vec<_>>()
    };
    assert_eq!(trips("tls12-resume-ticket"), [2, 1]);
    assert_eq!(trips("tls13-full"), [1]);
    assert_eq!(trips("tls13-hrr"), [2]);
    assert_eq!(trips("dtls12-cert-cookie"), [3]);
    assert_eq!(trips("quic-h3-full"), [1]);
    assert_eq!(trips("quic-h3-retry"), [2]);
}

#[test]
fn times_are_those_of_the_frames_that_tshark_names() {
    if !has("tshark") {
        return;
    }
    let capture = fixture("phases/tls12-20kB.pcap");
    let times = |filter| {
        tshark(Path::new(&capture), filter, &["frame.time_relative"])
            .iter()
            .map(|row| row[0].parse().unwrap())
            .collect::<Vec<f64>>()
    };
    let connection = first("phases/tls12-20kB.pcap");
    let start = |phase: &str| float(&connection["phases"][phase]["start_s"]);
    assert_eq!(start("handshake"), times("tcp.len == 0 && tcp.flags.syn == 0")[0]);
    assert_eq!(start("data"), *times("tls.record.content_type == 22").last().unwrap());
    assert_eq!(start("idle"), *times("tls.record.content_type == 23").last().unwrap());
    assert_eq!(start("close"), times("tls.record.content_type == 21")[0]);
    assert_eq!(
        connection["handshake"]["operations"]["client"],
        json!({"rsa_public": 3, "scalar_mult": 2})
    );
}

#[test]
fn a_silence_inside_data_is_idle() {
    let mut frames = read_pcap(&fixture("phases/http-500kB.pcap"));
    for (time, _) in frames.iter_mut().skip(100) {
        *time += 5.0;
    }
    let scratch = Scratch::new();
    let capture = scratch.file("paused.pcap", write_pcap(&frames));
    let idle = |flags: &[&str]| {
        float(&analyze(&capture, flags)["connections"][0]["phases"]["idle"]["duration_s"])
    };
    assert_near(idle(&[]), 5.0, 0.01, "idle");
    assert!(idle(&["--idle-after", "10s"]) < 0.1);
}

#[test]
fn tunnels_give_their_inner_payload_and_their_overhead() {
    let keys = fixture("tunnels/esp_sa");
    for row in table(fixture("tunnels/INDEX.tsv"), b'\t')
        .into_iter()
        .filter(|row| row["esp_packets"] != "0")
    {
        let file = &row["file"];
        let capture = fixture(&format!("tunnels/{}", row["file"]));
        let result = analyze(&capture, &["--esp-keys", &keys]);
        let [tunnel] = connections(&result) else { panic!("{file} is not one connection") };
        let inner =
            tunnel["inner"].as_array().unwrap().iter().filter(|inner| inner["protocol"] != "l2tp");
        let payload: u64 = row["inner_l4_payload_bytes(up/down)"]
            .split('/')
            .map(|count| count.parse::<u64>().unwrap())
            .sum();
        assert_eq!(
            inner.map(|inner| int(&inner["layers"]["application"])).sum::<u64>(),
            payload,
            "{file}"
        );

        let overheads = row.iter().find(|(column, _)| column.starts_with("per_packet")).unwrap().1;
        let product = |pair: &str| {
            pair.split(':').map(|number| number.parse::<u64>().unwrap()).product::<u64>()
        };
        // An IKE message is security too: its frame, less 42 bytes of headers.
        let ike = row["notes"]
            .split("frame bytes ")
            .nth(1)
            .map_or("", |rest| rest.split(';').next().unwrap());
        let ike: u64 = ike
            .split_whitespace()
            .map(|pair| pair.split(':').nth(1).unwrap().parse::<u64>().unwrap() - 42)
            .sum();
        assert_eq!(
            int(&tunnel["layers"]["security"]),
            overheads.split(' ').map(product).sum::<u64>() + ike,
            "{file}"
        );

        let sealed = analyze(&capture, &[]);
        assert_eq!(bytes(&sealed["connections"][0]), bytes(tunnel), "{file}");
        assert_eq!(sealed["connections"][0]["basis"]["layers.security"], "inferred");
        let copies = if file.starts_with("endpoint") { 19 } else { 0 };
        assert_eq!(
            sealed["capture"]["other"][0]["packets"].as_u64().unwrap_or(0),
            copies,
            "{file}"
        );
    }
}

#[test]
fn ike_and_wireguard_exchanges_are_the_handshake() {
    let ike = first("tunnels/ikev2-psk-esp-tunnel-aescbc-sha1-http.pcap");
    assert_eq!(
        (bytes(&ike["phases"]["handshake"]), bytes(&ike["phases"]["close"])),
        (506 + 514 + 282 + 266, 2 * 122)
    );
    let wireguard = first("tunnels/wireguard-http.pcap");
    assert_eq!(
        (&wireguard["security"], bytes(&wireguard["phases"]["handshake"])),
        (&json!("wireguard"), 190 + 134)
    );
    assert_eq!(int(&wireguard["layers"]["security"]), 148 + 92 + 32 * 32);
}

#[test]
fn an_unknown_protocol_has_no_security_figure() {
    let connection = first("tunnels/plain-udp2048.pcap");
    assert_eq!(
        (&connection["security"], &connection["layers"]["security"]),
        (&json!("unknown"), &Value::Null)
    );
}

#[test]
fn the_client_flag_turns_a_connection_round_and_filters_keep_the_sums() {
    let capture = fixture("handshakes/tls12-resume-ticket.pcap");
    let plain = analyze(&capture, &[]);
    let usual = &plain["connections"][0];
    assert_eq!(
        connections(&analyze(fixture("phases/tls12-20kB.pcap"), &["--host", "EXAMPLE.test"])).len(),
        1
    );
    assert_eq!(connections(&analyze(&capture, &["--port", "54928"])).len(), 1);
    let until_its_end = analyze(&capture, &["--until", &usual["duration_s"].to_string()]);
    assert_eq!(connections(&until_its_end)[0]["bytes_up"], usual["bytes_up"]);
    let nothing = analyze(&capture, &["--host", "elsewhere.test"]);
    assert!(
        connections(&nothing).is_empty()
            && nothing["warnings"][0].as_str().unwrap().contains("no connection matches")
    );

    let capture = fixture("tunnels/plain-http.pcap");
    let usual = &analyze(&capture, &[])["connections"][0];
    let turned =
        &analyze(&capture, &["--client", usual["server"].as_str().unwrap()])["connections"][0];
    assert_eq!((&turned["client"], &turned["bytes_up"]), (&usual["server"], &usual["bytes_down"]));
}
