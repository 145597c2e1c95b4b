//! A capture that is too long for memory is priced as a short one is.

use std::fmt::Write;

use serde_json::Value;

use crate::common::*;

const SOURCE: std::ops::Range<usize> = 26..30;
const DESTINATION: std::ops::Range<usize> = 30..34;
const PROTOCOL_AT: usize = 23;
const ICMP: u8 = 1;
const UDP: u8 = 17;

/// About 100,000 frames over 75 s: handshakes that overlap, a pause with only pings in it, and one
/// long flow of datagrams that the server opens.
fn long_capture() -> Vec<(f64, Vec<u8>)> {
    let exchange = read_pcap(&fixture("handshakes/tls12-psk.pcap"));
    let client = exchange[0].1[SOURCE].to_vec();
    let mut frames = Vec::new();
    for copy in 0..5000_u16 {
        let start_s = f64::from(copy) * 0.0037 + if copy < 2500 { 0.0 } else { 45.0 };
        for (time_s, frame) in &exchange {
            let mut frame = frame.clone();
            let port_at = if frame[SOURCE] == client { 34 } else { 36 };
            frame[port_at..port_at + 2].copy_from_slice(&(40_000 + copy).to_be_bytes());
            frames.push((start_s + 9.0 * (time_s - exchange[0].0), frame));
        }
    }
    let mut ping = exchange[0].1.clone();
    ping[PROTOCOL_AT] = ICMP;
    frames.extend((0..9000).map(|index| (12.0 + f64::from(index) * 0.002, ping.clone())));
    let mut datagram = exchange[1].1.clone();
    datagram[PROTOCOL_AT] = UDP;
    datagram[38..40].fill(0);
    assert_eq!(datagram[DESTINATION], client);
    frames.extend((0..12_000).map(|index| (55.0 + f64::from(index) / 600.0, datagram.clone())));
    frames.sort_by(|a, b| a.0.total_cmp(&b.0));
    frames
}

#[track_caller]
fn assert_alike(got: &Value, wanted: &Value, place: &str) {
    match (got, wanted) {
        (Value::Object(got), Value::Object(wanted)) => {
            assert!(got.keys().eq(wanted.keys()), "{place}");
            for (key, value) in got {
                assert_alike(value, &wanted[key], key);
            }
        }
        (Value::Array(got), Value::Array(wanted)) => {
            assert_eq!(got.len(), wanted.len(), "{place}");
            for (got, wanted) in got.iter().zip(wanted) {
                assert_alike(got, wanted, place);
            }
        }
        (Value::Number(_), Value::Number(_)) => {
            let (got, wanted) = (float(got), float(wanted));
            assert!((got - wanted).abs() <= 1e-9 + 1e-6 * wanted.abs(), "{place}: {got}, {wanted}");
        }
        _ => assert_eq!(got, wanted, "{place}"),
    }
}

#[test]
fn a_stream_gets_the_prices_that_a_capture_in_memory_does() {
    let scratch = Scratch::new();
    let capture = scratch.file("long.pcap", write_pcap(&long_capture()));
    let mut trace = String::from("Time (ms),Power (mW)\n");
    for index in 0..90_000 {
        writeln!(trace, "{index},{}", 5 + index * 7919 % 50).unwrap();
    }
    let trace = scratch.file("t.csv", trace);
    let report = scratch.path("report.html");
    for flags in [
        &["--device", "nrf9160"][..],
        &["--device", "lg-g-watch-r"],
        &["--power", &trace, "--power-offset", "3", "--idle-power", "5mW"],
    ] {
        // Only a report's pictures keep every packet in memory.
        let in_memory = analyze(&capture, &[flags, &["--report", &report]].concat());
        assert_eq!(connections(&in_memory).len(), 5001);
        assert_alike(&analyze(&capture, flags), &in_memory, "");
    }
    let piped = scratch.shell("gzip -1 < long.pcap | wiretoll analyze - --device esp32 --json");
    assert_eq!(piped.json(), analyze(&capture, &["--device", "esp32", "--threads", "1"]));
}

#[test]
fn connections_that_overlap_share_each_joule_once() {
    let scratch = Scratch::new();
    let frames = long_capture();
    let capture = scratch.file("long.pcap", write_pcap(&frames));
    // This radio draws 1 W from the first frame until 100 s after the last, and nothing else costs.
    let profile = "[radio]\nkind = \"wifi\"\nidle = \"0 W\"\nactive = \"1 W\"\nhold = \"100 s\"\n";
    let result = analyze(&capture, &["--device", &scratch.file("steady.toml", profile)]);
    let energy = &result["energy"];
    assert_near(float(&energy["net_j"]), frames.last().unwrap().0 + 100.0, 1e-7, "net_j");
    let of_phases = |it: &Value| PHASES.map(|phase| float(&it["phases"][phase]["energy_j"]));
    let phases_j: f64 = connections(&result).iter().flat_map(of_phases).sum();
    let around_j: f64 =
        ["startup_j", "tail_j", "other_j"].iter().map(|it| float(&energy[it])).sum();
    assert_near(phases_j + around_j, float(&energy["net_j"]), 1e-9, "the parts");
}

#[test]
fn a_temporary_folder_without_room_is_named_as_the_cause() {
    let scratch = Scratch::new();
    scratch.file("long.pcap", write_pcap(&long_capture()));
    let ran = scratch.shell("TMPDIR=missing wiretoll analyze long.pcap --device esp32 --json");
    assert_eq!(ran.out, "");
    ran.fails(2, &["long.pcap", "TMPDIR"]);
}
