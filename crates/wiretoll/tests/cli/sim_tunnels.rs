//! WireGuard and ESP in the simulated lab, held against tshark, the guest's kernel and arithmetic.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::process::Command;

use serde_json::Value;

use crate::common::*;

const ETHERNET_HEADER: u64 = 14;
/// With IPv4's and UDP's headers, from section 5.4 of WireGuard's paper.
const INITIATION: u64 = 28 + 148;
const RESPONSE: u64 = 28 + 92;
const KEEP_ALIVE: u64 = 28 + 32;
/// RFC 3948, 2.3.
const NAT_KEEP_ALIVE: u64 = 28 + 1;

const REPORTS: &str = "workload = 'post'; protocol = 'coap'; size = '120 B'; rtt = '100 ms'";
const WIREGUARD: &str = "security = 'wireguard'";
const ESP_IN_UDP: &str = "security = 'ipsec'; udp_encap = true";

/// Lines may be set apart by semicolons.
fn study(parts: &[&str]) -> String {
    format!("lab = 'sim'\nrepeats = 1\n{}", parts.join("\n").replace("; ", "\n"))
}

fn simulate(parts: &[&str]) -> Scratch {
    let scratch = Scratch::new();
    scratch.run(&study(parts), &[]).ok();
    scratch
}

/// What tshark prints for these fields, once it has the keys that lie beside the capture.
fn opened(scratch: &Scratch, trial: &Value, filter: &str, fields: &[&str]) -> Vec<Vec<String>> {
    let capture = scratch.capture(trial);
    let mut options = vec![
        "esp.enable_encryption_decode:TRUE".to_string(),
        "esp.enable_authentication_check:TRUE".to_string(),
    ];
    match fs::read_to_string(capture.with_extension("esp_sa")) {
        Ok(keys) => options.extend(keys.lines().map(|line| format!("uat:esp_sa:{line}"))),
        Err(_) => {
            let keys = capture.with_extension("wg_keys");
            options.push(format!("wg.keylog_file:{}", keys.display()));
        }
    }
    let mut tshark = Command::new("tshark");
    tshark.arg("-nr").arg(&capture).args(["-Y", filter, "-T", "fields"]);
    tshark.args(options.iter().flat_map(|option| ["-o", option]));
    tshark.args(fields.iter().flat_map(|field| ["-e", field]));
    let printed = Ran::from(tshark.output().unwrap()).ok().out;
    printed.lines().map(|line| line.split('\t').map(String::from).collect()).collect()
}

#[derive(Debug)]
struct Seen {
    at_s: f64,
    is_up: bool,
    ip_bytes: u64,
}

/// Every frame, as tshark reads it without keys.
fn frames(scratch: &Scratch, trial: &Value) -> Vec<Seen> {
    let fields = ["frame.time_relative", "ip.src", "frame.len"];
    let seen = |row: Vec<String>| Seen {
        at_s: row[0].parse().unwrap(),
        is_up: row[1] == "192.0.2.2",
        ip_bytes: row[2].parse::<u64>().unwrap() - ETHERNET_HEADER,
    };
    tshark(&scratch.capture(trial), "ip", &fields).into_iter().map(seen).collect()
}

/// When the client sent packets of this length.
fn sent_s(frames: &[Seen], ip_bytes: u64) -> Vec<f64> {
    let wanted = frames.iter().filter(|frame| frame.is_up && frame.ip_bytes == ip_bytes);
    wanted.map(|frame| frame.at_s).collect()
}

fn gaps_s(times_s: &[f64]) -> Vec<f64> {
    times_s.array_windows().map(|[earlier, later]| later - earlier).collect()
}

#[test]
fn tshark_opens_esp_with_the_saved_keys_and_finds_every_check_good() {
    if !has("tshark") {
        return;
    }
    let scratch = simulate(&[
        "security = 'ipsec'; size = '5 kB'",
        "[[case]]; esp = 'aes128gcm16'; mode = ['transport', 'tunnel']; udp_encap = [false, true]",
        "[[case]]; esp = ['aes256gcm16', 'aes128-sha256', 'aes192ctr-sha1', '3des-sha1']",
        "[[case]]; esp = ['des-md5', 'null-sha256']; mode = 'tunnel'",
    ]);
    for trial in scratch.trials() {
        let params = &trial["params"];
        let checks = opened(&scratch, &trial, "ip", &["esp.icv_good", "esp.pad", "tcp.port"]);
        assert!(checks.len() > 10, "{params}");
        for row in checks {
            assert!(["1", "True"].contains(&row[0].as_str()), "{params}: {row:?}");
            // RFC 4303, 2.4.
            assert!("0102030405060708090a0b0c0d0e0f".starts_with(&row[1]), "{params}: {row:?}");
            assert!(row[2].contains("80"), "{params}: {row:?}");
        }
        let answers = opened(&scratch, &trial, "http.response", &["http.content_length"]);
        assert_eq!(answers, [["5000"]], "{params}");
    }
}

/// Debian 12's tshark lacks these. The analyser, which opens the kernel's, stands in.
#[test]
fn the_analyser_opens_ccm_and_chacha20_with_the_saved_keys() {
    let suites = "esp = ['aes128ccm16', 'aes256ccm8', 'chacha20poly1305']";
    let scratch = simulate(&["security = 'ipsec'; size = '5 kB'", suites]);
    for trial in scratch.trials() {
        let capture = scratch.capture(&trial);
        let keys = capture.with_extension("esp_sa");
        let result = analyze(&capture, &["--esp-keys", keys.to_str().unwrap()]);
        let tunnel = &connections(&result)[0];
        assert_eq!(tunnel["cipher_suite"], trial["params"]["esp"]);
        assert!((5000..5500).contains(&int(&tunnel["inner"][0]["layers"]["application"])));
    }
}

#[test]
fn tshark_opens_every_wireguard_session_and_finds_the_virtual_time_in_its_stamp() {
    if !has("tshark") {
        return;
    }
    let scratch = simulate(&[REPORTS, WIREGUARD, "requests = 3; interval = '1 d'"]);
    let trial = &scratch.trials()[0];
    let stamps = opened(&scratch, trial, "wg.type == 1", &["wg.timestamp.tai64_label"]);
    // 2026-01-01, by a clock that is 37 s ahead of UTC.
    let first = (1u64 << 62) + 1_767_225_600 + 37;
    let expected = [0, 1, 2].map(|day| [(first + day * 86_400).to_string()]);
    assert_eq!(stamps, expected);
    assert_eq!(opened(&scratch, trial, "wg.handshake_ok == 1", &["frame.number"]).len(), 3);
    let posts = "coap.code == 2 && ip.src == 198.51.100.2 && ip.dst == 198.51.100.1";
    assert_eq!(opened(&scratch, trial, posts, &["coap.payload_length"]), [["120"]; 3]);
}

#[test]
fn the_guest_s_kernel_sends_packets_of_the_same_sizes() {
    if !can("lab = guest") || !can("security = wireguard") || !has("tshark") {
        return;
    }
    let study = study(&[
        "rtt = '100 ms'; rate = '10 Mbit/s'",
        "[[case]]; name = 'timers'; security = 'wireguard'; protocol = 'coap'; size = '1.5 kB'",
        "requests = 2; interval = '11 s'",
        "[[case]]; name = 'coap'; security = 'ipsec'; protocol = 'coap'; size = '1.5 kB'",
        "udp_encap = true; esp = ['aes128gcm16', 'aes128ccm16', 'chacha20poly1305']",
        "[[case]]; name = 'split'; security = ['wireguard', 'ipsec']; mode = 'tunnel'",
        "workload = 'stream'; datagram = 2000; send_rate = '1 Mbit/s'; duration = '20 ms'",
        "[[case]]; name = 'tcp'; security = ['wireguard', 'ipsec']; esp = 'aes128-sha256'",
        "size = '20 kB'",
    ]);
    let [in_guest, simulated] = ["lab=guest", "lab=sim"].map(|lab| {
        let scratch = Scratch::new();
        scratch.run(&study, &[lab]).ok();
        let mut sizes = BTreeMap::new();
        for trial in scratch.trials() {
            let params = &trial["params"];
            let seen = frames(&scratch, &trial);
            let mut all: Vec<_> = seen.iter().map(|frame| (frame.is_up, frame.ip_bytes)).collect();
            // Two TCPs may acknowledge at other moments.
            if trial["case"] == "tcp" {
                all = BTreeSet::from_iter(all).into_iter().collect();
            }
            let name = format!("{} {} {}", trial["case"], params["security"], params["esp"]);
            sizes.insert(name, all);
        }
        sizes
    });
    assert_eq!(simulated.len(), 8);
    assert_eq!(simulated, in_guest);
}

#[test]
fn the_seed_decides_every_byte_and_key() {
    let files = |seed: &str| {
        let scratch = simulate(&[
            REPORTS,
            "security = ['wireguard', 'ipsec']; esp = 'aes128-sha256'; udp_encap = true",
            "device = 'nrf9160'; loss = '20%'; requests = 20; interval = '5 min'",
            "nat_timeout = '30 s'",
            seed,
        ]);
        let mut files = BTreeMap::new();
        for trial in scratch.trials() {
            let is_esp = trial["params"]["security"] == "ipsec";
            let keys = if is_esp { "esp_sa" } else { "wg_keys" };
            for extension in ["pcapng", keys] {
                let file = fs::read(scratch.capture(&trial).with_extension(extension)).unwrap();
                files.insert((is_esp, extension), file);
            }
        }
        files
    };
    let first = files("seed = 1");
    assert_eq!(first.len(), 4);
    assert!(first == files("seed = 1"));
    assert!(files("seed = 2").iter().all(|(name, file)| first[name] != *file));
}

/// A session is dead after 180 s, and the answer is followed by a keep-alive after 10 s.
#[test]
fn in_a_month_of_reports_wireguard_shakes_hands_for_each() {
    if !has("tshark") {
        return;
    }
    let scratch = simulate(&[REPORTS, WIREGUARD, "requests = 2880; interval = '15 min'"]);
    let trial = &scratch.trials()[0];
    let seen = frames(&scratch, trial);
    assert_eq!(seen.len(), 5 * 2880 - 1);
    for report in seen.chunks_exact(5) {
        let [initiation, response, request, answer, keep_alive] = report else { unreachable!() };
        assert_eq!((initiation.is_up, initiation.ip_bytes), (true, INITIATION));
        assert_eq!((response.is_up, response.ip_bytes), (false, RESPONSE));
        assert_eq!((keep_alive.is_up, keep_alive.ip_bytes), (true, KEEP_ALIVE));
        assert_eq!((request.ip_bytes - KEEP_ALIVE) % 16, 0);
        assert_near(keep_alive.at_s - answer.at_s, 10.0, 1e-6, "the keep-alive's delay");
    }
    let up = INITIATION + seen[2].ip_bytes + KEEP_ALIVE;
    assert_near(float(&trial["per_interval"]["ip_bytes_up"]), up as f64, 1e-9, "bytes up");
}

#[test]
fn a_report_costs_the_same_whether_or_not_the_socket_inside_is_kept() {
    let keys = "requests = 2; interval = '15 min'; reconnect = [false, true]";
    let trials = simulate(&[REPORTS, WIREGUARD, keys]).trials();
    let bytes_up = |trial: &Value| float(&trial["per_interval"]["ip_bytes_up"]);
    assert_eq!(bytes_up(&trials[0]), bytes_up(&trials[1]));
}

#[test]
fn a_busy_session_is_renewed_by_the_first_packet_after_two_minutes() {
    if !has("tshark") {
        return;
    }
    let scratch = simulate(&[REPORTS, WIREGUARD, "requests = 60; interval = '6.9 s'"]);
    let seen = frames(&scratch, &scratch.trials()[0]);
    // A request every 7 s, of which the 18th is the first after 120 s.
    let gaps_s = gaps_s(&sent_s(&seen, INITIATION));
    assert_eq!(gaps_s.len(), 3);
    assert!(gaps_s.iter().all(|gap_s| (gap_s - 126.0).abs() < 0.2), "{gaps_s:?}");
}

#[test]
fn a_lost_initiation_is_sent_again_after_five_seconds_and_some_jitter() {
    if !has("tshark") {
        return;
    }
    let keys = "requests = 50; interval = '1 h'; loss = '20%'";
    let scratch = simulate(&[REPORTS, WIREGUARD, keys]);
    let seen = frames(&scratch, &scratch.trials()[0]);
    let is_initiation = |frame: &Seen| frame.is_up && frame.ip_bytes == INITIATION;
    let mut retries = 0;
    for [first, second] in seen.array_windows() {
        if is_initiation(first) && is_initiation(second) {
            // A resent request begins one at once, if 5 s have passed.
            assert!((5.0..5.334).contains(&(second.at_s - first.at_s)), "{first:?} {second:?}");
            retries += 1;
        }
    }
    // Each of about 80 tries fails with a chance of 36%.
    assert!((10..60).contains(&retries), "{retries}");
}

#[test]
fn a_connection_inside_outlives_the_nat_s_memory() {
    if !has("tshark") {
        return;
    }
    // WireGuard's session is then still alive, so that a data message must move the server.
    let keys = "workload = 'post'; size = '120 B'; rtt = '100 ms'; protocol = ['http/1.1', 'mqtt']
        requests = 4; interval = '50 s'; nat_timeout = '20 s'; keep_alive = 'none'";
    for tunnel in [WIREGUARD, ESP_IN_UDP] {
        let scratch = simulate(&[tunnel, keys]);
        for trial in scratch.trials() {
            let count = |filter| opened(&scratch, &trial, filter, &["frame.number"]).len();
            let params = &trial["params"];
            assert_eq!(count("tcp.flags == 0x002"), 1, "{params}");
            assert_eq!(count("http.response || mqtt.msgtype == 4"), 4, "{params}");
            assert_eq!(count("tcp.analysis.retransmission"), 0, "{params}");
        }
    }
}

#[test]
fn the_keep_alive_is_the_tunnel_s_own() {
    if !has("tshark") {
        return;
    }
    let keys = "workload = 'post'; size = '120 B'; protocol = 'mqtt'; rtt = '100 ms'
        requests = 2; interval = '110 s'; nat_timeout = '30 s'";
    // WireGuard's silence begins 20 s later, after the server's two keep-alives.
    let tunnels = [(WIREGUARD, KEEP_ALIVE, 90 / 24), (ESP_IN_UDP, NAT_KEEP_ALIVE, 110 / 24)];
    for (tunnel, ip_bytes, count) in tunnels {
        let scratch = simulate(&[tunnel, keys]);
        let trial = &scratch.trials()[0];
        let gaps_s = gaps_s(&sent_s(&frames(&scratch, trial), ip_bytes));
        assert_eq!(gaps_s.len() + 1, count, "{tunnel}: {gaps_s:?}");
        for gap_s in gaps_s {
            assert_near(gap_s, 0.8 * 30.0, 1e-6, "the default keep_alive");
        }
        // The CONNECT promises no pings, and none is sent.
        assert_eq!(opened(&scratch, trial, "mqtt.kalive", &["mqtt.kalive"]), [["0"]]);
        assert!(opened(&scratch, trial, "mqtt.msgtype == 12", &["frame.number"]).is_empty());
    }
}

#[test]
fn segments_and_blocks_fit_the_tunnel() {
    if !has("tshark") {
        return;
    }
    let scratch = simulate(&[
        "security = ['wireguard', 'ipsec']; udp_encap = true; mode = 'tunnel'; mtu = 1120",
        "workload = ['get', 'post']; protocol = ['http/1.1', 'coap']; size = '40 kB'",
    ]);
    for trial in scratch.trials() {
        let params = &trial["params"];
        let split = tshark(&scratch.capture(&trial), "ip.flags.mf == 1", &["frame.number"]);
        assert!(split.is_empty(), "{params}");
        let longest = frames(&scratch, &trial).iter().map(|frame| frame.ip_bytes).max().unwrap();
        // A block of 1,024 bytes fits the link, but not with the tunnel's headers.
        let expected = if params["protocol"] == "coap" { 512..700 } else { 1120..1121 };
        assert!(expected.contains(&longest), "{params}: {longest}");
    }
}

#[test]
fn a_device_is_held_for_the_work_that_it_is_priced_for() {
    if !has("tshark") {
        return;
    }
    let scratch = Scratch::new();
    let profile = "name = 'slow'\nbase = 'esp32'\n[cpu]\npacket = '0 s'\ncopy = '1000 GB/s'\n\
        operations.scalar_mult.x25519 = '200 ms'\nciphers.chacha20 = '10 kB/s'";
    let device = format!("device = '{}'", scratch.file("slow.toml", profile));
    let keys = "sleep = 'light'; security = ['wireguard', 'ipsec']; esp = 'chacha20poly1305'";
    let one_way = "workload = 'get'; protocol = 'coap'; size = '2 kB'; rtt = '20 ms'";
    scratch.run(&study(&[&device, keys, one_way]), &[]).ok();
    for trial in scratch.trials() {
        let seen = frames(&scratch, &trial);
        let [.., block, next_request, _] = &seen[..] else { panic!("{seen:?}") };
        let held_s = next_request.at_s - block.at_s;
        let both = block.ip_bytes + next_request.ip_bytes;
        if trial["params"]["security"] == "ipsec" {
            // IPv4, ESP's header, IV, trailer and ICV, and UDP. The padding is up to 3 bytes.
            let payloads = both - 2 * (20 + 8 + 8 + 2 + 16 + 8);
            assert_near(held_s, payloads as f64 / 10e3, 0.01, "ESP's cipher");
            continue;
        }
        assert_near(held_s, (both - 2 * KEEP_ALIVE) as f64 / 10e3, 0.001, "WireGuard's cipher");
        let request_s = (seen[2].ip_bytes - KEEP_ALIVE) as f64 / 10e3;
        assert_near(seen[2].at_s - seen[1].at_s, 2.0 * 0.2 + request_s, 0.001, "the response");
        assert_near(float(&trial["energy"]["handshake_cpu_s"]), 4.0 * 0.2, 1e-6, "the price");
    }
}

/// Were the initiation made before the device had joined, it would be stale and sent twice.
#[test]
fn a_device_that_was_off_joins_before_its_tunnel_speaks() {
    if !has("tshark") {
        return;
    }
    let scratch = simulate(&[
        REPORTS,
        WIREGUARD,
        "device = 'nrf9160'; link = 'lte-m'; sleep = 'off'; loss = '0%'",
        "requests = 2; interval = '15 min'; keep_alive = '10 min'",
    ]);
    let trial = &scratch.trials()[0];
    let sent =
        opened(&scratch, trial, "wg.type == 1", &["frame.time_epoch", "wg.timestamp.tai64_label"]);
    assert_eq!(sent.len(), 3);
    for row in sent {
        let made_s = row[1].parse::<u64>().unwrap() - (1 << 62) - 37;
        let age_s = row[0].parse::<f64>().unwrap() - made_s as f64;
        assert!((0.0..2.0).contains(&age_s), "{row:?}");
    }
}

#[test]
fn a_stream_loses_what_the_device_has_no_time_to_decrypt() {
    let scratch = Scratch::new();
    let profile = "name = 'slow'\nbase = 'esp32'\n[cpu]\npacket = '0 s'\ncopy = '1000 GB/s'\n\
        ciphers.aes-gcm = '250 kB/s'";
    let device = format!("device = '{}'", scratch.file("slow.toml", profile));
    let keys = "workload = 'stream'; datagram = 1000; send_rate = '8 Mbit/s'; duration = '4 s'";
    scratch.run(&study(&[&device, ESP_IN_UDP, keys, "nat_timeout = '30 s'"]), &[]).ok();
    let stream = &scratch.trials()[0]["stream"];
    // Each takes 4 ms, and 64 are waiting at the end.
    assert_near(float(&stream["received"]), 1000.0 + 64.0, 0.01, "received");
    assert_eq!(int(&stream["received"]) + int(&stream["lost_in_receiver"]), 4000);
}

#[test]
fn what_a_tunnel_cannot_do_is_refused_with_the_remedy() {
    let pauses = "requests = 2; interval = '1 min'";
    let refusals: [(&[&str], i32, &str); 7] = [
        (&["security = 'ipsec'; ike = 'v2'"], 3, "has no IKE"),
        (&["security = 'ipsec'; mode = 'l2tp'"], 3, "has no L2TP"),
        (&["security = 'ipsec'; nat_timeout = '30 s'"], 2, "set udp_encap = true"),
        (&["security = 'ipsec'; keep_alive = '20 s'", pauses], 3, "set udp_encap = true"),
        (&[WIREGUARD, "mtu = 180"], 3, "leaves 120 bytes"),
        (&[ESP_IN_UDP, "mtu = 128; esp = 'aes128-sha256'"], 3, "raise mtu"),
        (
            &[
                WIREGUARD,
                "device = 'esp32'; workload = 'stream'; rate = '1 Mbit/s'; datagram = 2000",
            ],
            3,
            "at most 1412",
        ),
    ];
    for (keys, code, remedy) in refusals {
        Scratch::new().run(&study(keys), &[]).fails(code, &[remedy]);
    }
    let behind_nat = study(&[WIREGUARD, "nat_timeout = '30 s'"]);
    for lab in ["lab=guest", "lab=kernel", "lab=embedded"] {
        Scratch::new().run(&behind_nat, &[lab]).fails(3, &["use --set lab=sim"]);
    }
}

#[test]
fn an_open_study_is_simulated_if_it_has_a_tunnel_behind_a_nat() {
    let scratch = Scratch::new();
    let keys = "security = ['none', 'wireguard']; size = '1 kB'; nat_timeout = '30 s'";
    scratch.run(&study(&[keys]), &["lab=auto"]).ok();
    assert!(scratch.trials().iter().all(|trial| trial["params"]["lab"] == "sim"));
}

#[test]
fn a_preference_for_the_simulation_leaves_a_tunnel_to_a_kernel() {
    if !can("security = wireguard") {
        return;
    }
    let scratch = Scratch::new();
    scratch.run(&study(&[WIREGUARD, "size = '1 kB'; prefer = 'sim'"]), &["lab=auto"]).ok();
    assert_ne!(scratch.trials()[0]["params"]["lab"], "sim");
}
