//! The simulated lab: its clock, the device in its loop, and when it is chosen.

use serde_json::Value;

use crate::common::*;

/// Round figures, so that every expected time is plain arithmetic.
const BOARD: &str = "
[radio]
active = '100 mW'
[cpu]
library = 'none'
power = '10 mW'
operations.scalar_mult = { x25519 = '0.1 s', secp256r1 = '0.125 s' }
operations.ecdsa_verify = { secp256r1 = '0.2 s' }
operations.ecdsa_sign = { secp256r1 = '0.05 s' }
operations.rsa_public = { rsa-2048 = '0.03 s' }
operations.mlkem_keygen = { ml-kem-768 = '0.007 s' }
operations.mlkem_decapsulate = { ml-kem-768 = '0.011 s' }
";
const ON_BOARD: &str = "lab = 'sim'\nrepeats = 1\nrtt = '100 ms'\ndevice = 'board.toml'\n";

const MONTH: &str = "
lab = 'sim'
repeats = 1
link = 'lte-m'
workload = 'post'
protocol = 'coap'
security = 'dtls'
certificate = 'psk'
size = '120 B'
requests = 2880
interval = '15 min'
nat_timeout = '30 s'
keep_alive = 'none'
";

fn on_board(study: &str, settings: &[&str]) -> (Scratch, Vec<Value>) {
    let scratch = Scratch::new();
    scratch.file("board.toml", BOARD);
    scratch.run(&format!("{ON_BOARD}{study}"), settings).ok();
    let mut trials = scratch.trials();
    trials.sort_by_key(|trial| int(&trial["variant"]));
    (scratch, trials)
}

fn times(scratch: &Scratch, trial: &Value, filter: &str) -> Vec<f64> {
    let rows = tshark(&scratch.capture(trial), filter, &["frame.time_relative"]);
    rows.iter().map(|row| row[0].parse().unwrap()).collect()
}

fn phase_s(trial: &Value, phase: &str) -> f64 {
    float(&trial["connections"][0]["phases"][phase]["duration_s"])
}

#[test]
fn a_month_behind_a_nat_needs_one_handshake_with_a_connection_id_and_2880_without() {
    if !has("tshark") {
        return;
    }
    for (setting, handshakes) in [("connection_id=true", 1), ("connection_id=false", 2880)] {
        let scratch = Scratch::new();
        scratch.run(MONTH, &[setting]).ok();
        let trial = &scratch.trials()[0];
        assert_eq!(times(&scratch, trial, "dtls.handshake.type == 2").len(), handshakes);
        // 2.04, Changed.
        let answers = times(&scratch, trial, "coap.code == 68");
        assert_eq!(answers.len(), 2880, "{setting}");
        assert!(answers[2879] > 2879.0 * 900.0);
    }
}

#[test]
fn a_cpu_time_is_left_out_once_it_is_not_all_the_librarys_own() {
    let scratch = Scratch::new();
    let study = "lab = 'sim'\nrepeats = 1\nsecurity = 'tls'\nstack = 'mbedtls'\nsize = '10 B'\n\
                 reconnect = true\nrequests = [2, 400]";
    scratch.run(study, &[]).ok();
    for trial in scratch.trials() {
        assert_eq!(trial["cpu_s"].is_null(), trial["params"]["requests"] == 400);
    }
}

#[test]
fn without_a_device_only_the_link_takes_time() {
    let scratch = Scratch::new();
    let study = "lab = 'sim'\nrepeats = 1\nrtt = '100 ms'\nsize = '1 kB'\nsecurity = 'tls'\n\
                 version = ['1.2', '1.3']\ncertificate = 'rsa-2048'";
    scratch.run(study, &[]).ok();
    for trial in scratch.trials() {
        // Connecting, the handshake, the request and the close.
        let round_trips = if trial["params"]["version"] == "1.2" { 5.0 } else { 4.0 };
        assert_near(float(&trial["elapsed_s"]), 0.1 * round_trips, 1e-6, "elapsed");
        assert_eq!(trial["basis"]["elapsed_s"], "modelled");
        let cpu = &trial["cpu_s"];
        assert!(float(&cpu["client_handshake"]) > 0.0);
        assert!(float(&cpu["client"]) >= float(&cpu["client_handshake"]));
        assert!(float(&cpu["server"]) >= float(&cpu["server_handshake"]));
    }
}

#[test]
fn each_public_key_operation_holds_the_client_on_every_stack() {
    let share = 2.0 * 0.1;
    let checks = 2.0 * 0.2;
    let cases = [
        ("version = '1.3'", share + checks),
        ("version = '1.2'", share + checks),
        ("protocol = 'coap'\nsecurity = 'dtls'\nstack = ['openssl', 'mbedtls']", share + checks),
        ("chain = 3\nmutual = true", share + checks + 2.0 * 0.2 + 0.05),
        ("resume = 'ticket'", share),
        ("version = '1.2'\nresume = 'ticket'", 0.0),
        ("certificate = 'rsa-2048'\ngroup = 'secp256r1'", 2.0 * 0.125 + 2.0 * 0.03),
        ("stack = 'openssl'\ngroup = 'X25519MLKEM768'", share + checks + 0.007 + 0.011),
        ("stack = 'openssl'\nhello_retry = true", 0.125 + share + checks),
        ("stack = 'openssl'\ncipher_suite = 'AES128-SHA'\ncertificate = 'rsa-2048'", 2.0 * 0.03),
    ];
    let mut study =
        String::from("security = 'tls'\nsize = '10 B'\nstack = ['openssl', 'rustls', 'mbedtls']\n");
    for (index, (keys, _)) in cases.iter().enumerate() {
        study += &format!("[[case]]\nname = '{index}'\n{keys}\n");
    }
    let (_, slow) = on_board(&study, &[]);
    let (_, fast) = on_board(&study, &["device=none"]);
    for (slow, fast) in slow.iter().zip(&fast) {
        let (keys, expected_s) = cases[slow["case"].as_str().unwrap().parse::<usize>().unwrap()];
        let what = format!("{keys} on {}", slow["params"]["stack"]);
        let added_s = float(&slow["elapsed_s"]) - float(&fast["elapsed_s"]);
        assert!((added_s - expected_s).abs() < 1e-6, "{what}: {added_s}, not {expected_s}");
        // The analyser counts the same operations in the capture.
        let priced_s = float(&slow["energy"]["handshake_cpu_s"]);
        assert!((priced_s - expected_s).abs() < 1e-6, "{what}: priced as {priced_s}");
    }
}

#[test]
fn quic_waits_for_the_device_too() {
    let (_, trials) = on_board("protocol = 'http/3'\nsize = '10 B'", &[]);
    // Its capture begins once the first share is made. Then come two round trips, an agreement and
    // two checks.
    assert_near(float(&trials[0]["round_trip_s"]), 0.2 + 0.1 + 0.4, 0.02, "first answer");
}

#[test]
fn parallel_handshakes_share_the_cores() {
    let study = "security = 'tls'\nversion = '1.2'\nworkload = 'handshake'\nconnections = 4\n\
                 profile.cpu.cores = [1, 2, 4]";
    let (_, trials) = on_board(study, &[]);
    for (trial, turns) in trials.iter().zip([4.0, 2.0, 1.0]) {
        // Four round trips, and 0.6 s for each handshake.
        assert_near(float(&trial["elapsed_s"]), 0.4 + 0.6 * turns, 1e-6, "elapsed");
    }
    let (_, trials) = on_board(study, &["cores=2", "profile.cpu.cores=1"]);
    assert_near(float(&trials[0]["elapsed_s"]), 0.4 + 0.6 * 2.0, 1e-6, "with the study's cores");
}

#[test]
fn a_slow_cipher_limits_a_transfer_either_way() {
    let study = "security = 'tls'\nsize = '1 MB'\nworkload = ['get', 'post']\n\
                 protocol = ['http/1.1', 'http/3']\nprofile.cpu.ciphers.aes-gcm = '100 kB/s'";
    let (_, trials) = on_board(study, &["rtt=2ms"]);
    for trial in &trials {
        // QUIC also encrypts its headers and acknowledgements.
        let tolerance = if trial["params"]["protocol"] == "http/3" { 0.07 } else { 0.02 };
        let after_handshake_s = float(&trial["elapsed_s"]) - phase_s(trial, "handshake");
        assert_near(after_handshake_s, 1e6 / 100e3, tolerance, &trial["params"].to_string());
    }
}

#[test]
fn decrypting_overlaps_receiving_unless_the_profile_stalls_the_link() {
    let study = "security = 'tls'\nsize = '1 MB'\nrate = '800 kbit/s'\n\
                 profile.cpu.ciphers.aes-gcm = '200 kB/s'\nprofile.cpu.stalls_link = [false, true]";
    let (_, trials) = on_board(study, &[]);
    let on_the_link_s = 1e6 * 1514.0 / 1448.0 * 8.0 / 800e3;
    assert_near(phase_s(&trials[0], "data"), on_the_link_s, 0.03, "overlapping");
    assert_near(phase_s(&trials[1], "data"), on_the_link_s + 1e6 / 200e3, 0.03, "in turn");
}

#[test]
fn plain_frames_take_the_cpu_too() {
    let study = "protocol = 'coap'\nsize = '10 B'\nrequests = 11\nprofile.cpu.packet = '7 ms'";
    let (_, trials) = on_board(study, &[]);
    // Between two requests, one frame is received and one is sent.
    assert_near(float(&trials[0]["elapsed_s"]), 11.0 * 0.1 + 10.0 * 2.0 * 0.007, 1e-6, "elapsed");
}

#[test]
fn a_frame_waits_only_for_a_sleeping_radio() {
    if !has("tshark") {
        return;
    }
    let study = "protocol = 'coap'\nsize = '10 B'\nrequests = 2\ninterval = ['5 s', '60 s']\n\
                 profile.radio.promotion = { time = '2 s', power = '1 W' }\n\
                 profile.radio.tail = { time = '10 s', power = '1 mW' }";
    let (scratch, trials) = on_board(study, &[]);
    assert_eq!(times(&scratch, &trials[0], "coap"), [0.0, 0.1, 5.1, 5.2]);
    assert_eq!(times(&scratch, &trials[1], "coap"), [0.0, 0.1, 62.1, 62.2]);
}

#[test]
fn a_client_that_computes_for_too_long_makes_the_server_resend_its_dtls_flight() {
    if !has("tshark") {
        return;
    }
    let study = "security = 'dtls'\nsize = '10 B'\nstack = ['openssl', 'mbedtls']\n\
                 profile.cpu.operations.ecdsa_verify.secp256r1 = ['0.1 s', '2 s']";
    let (scratch, trials) = on_board(study, &[]);
    for trial in &trials {
        let is_slow = trial["params"]["profile.cpu.operations.ecdsa_verify.secp256r1"] == "2 s";
        let hellos = times(&scratch, trial, "dtls.handshake.type == 2");
        let delays: Vec<f64> = hellos.iter().map(|at| (at - hellos[0]).round()).collect();
        // RFC 6347, 4.2.4.1: after 1 s, and after 2 s more. The client answers after 4.2 s.
        let expected: &[f64] = if is_slow { &[0.0, 1.0, 3.0] } else { &[0.0] };
        assert_eq!(delays, expected, "{}", trial["params"]);
        // The client's own timer starts only once it has computed.
        let answers = times(&scratch, trial, "dtls.handshake.type == 16");
        assert_near(answers[0] - hellos[0], if is_slow { 4.2 } else { 0.4 }, 1e-6, "answer");
    }
}

#[test]
fn the_profile_gives_the_clients_tcp_and_stack_unless_the_study_does() {
    if !has("tshark") {
        return;
    }
    let scratch = Scratch::new();
    let study = "lab = 'sim'\nrepeats = 1\ndevice = 'nrf9160'\nlink = 'lte-m'\nsecurity = 'tls'\n\
                 size = '1 kB'\n[[case]]\nname = 'own'\n\
                 [[case]]\nname = 'set'\nmss = 536\nwindow = '2144 B'\nstack = 'rustls'\n\
                 [[case]]\nname = 'beyond'\ngroup = 'X25519MLKEM768'";
    scratch.run(study, &[]).ok();
    for trial in scratch.trials() {
        let (stack, offer) = match trial["case"].as_str().unwrap() {
            "own" => ("mbedtls", ["708", "6372"]),
            "set" => ("rustls", ["536", "2144"]),
            _ => ("openssl", ["708", "6372"]),
        };
        let fields = ["tcp.options.mss_val", "tcp.window_size_value"];
        assert_eq!(tshark(&scratch.capture(&trial), "tcp.flags == 2", &fields), [offer]);
        assert_eq!(trial["params"]["stack"], stack);
    }
}

#[test]
fn a_stream_loses_what_the_device_has_no_time_for() {
    let study = "workload = 'stream'\nduration = '20 s'\ndatagram = [1000, 4000]\n\
                 send_rate = '3.2 Mbit/s'\nprofile.receiver.packet = '5 ms'";
    let (_, trials) = on_board(study, &[]);
    // It takes 200 frames a second, and the larger datagram is three of them.
    for (trial, (sent, frames)) in trials.iter().zip([(8000, 1.0), (2000, 3.0)]) {
        let stream = &trial["stream"];
        assert_eq!(int(&stream["sent"]), sent);
        assert_eq!(int(&stream["lost_on_link"]), 0);
        assert_near(float(&stream["received"]), 20.0 * 200.0 / frames, 0.02, "received");
        assert_eq!(int(&stream["lost_in_receiver"]) + int(&stream["received"]), sent);
    }
}

fn labs(study: &str, settings: &[&str]) -> Vec<String> {
    let scratch = Scratch::new();
    scratch.run(study, &[&["repeats=1", "size=1kB"], settings].concat()).ok();
    let trials = scratch.trials();
    assert!(trials.iter().all(|trial| float(&trial["cpu_s"]["client"]) > 0.0));
    let mut labs: Vec<String> =
        trials.iter().map(|trial| trial["params"]["lab"].as_str().unwrap().into()).collect();
    labs.dedup();
    labs
}

#[test]
fn a_built_in_study_with_a_device_is_simulated_unless_a_case_needs_another_lab() {
    assert_eq!(labs("quickstart", &[]), ["sim"]);
    if !has_kernel_lab() {
        return;
    }
    assert_eq!(labs("quickstart", &["http.lab=kernel"]), ["kernel"]);
    assert_eq!(labs("quickstart", &["device=none", "cores=1"]), ["kernel"]);
    assert_eq!(labs("device = 'esp32'", &[]), ["kernel"]);
}

#[test]
fn a_folder_goes_on_in_the_lab_that_it_began_in() {
    if !has_kernel_lab() {
        return;
    }
    let scratch = Scratch::new();
    scratch.run("size = '1 kB'\nrepeats = 1", &[]).ok();
    scratch.run("size = '1 kB'\nrepeats = 2\nprefer = 'sim'", &[]).ok();
    let trials = scratch.trials();
    assert_eq!(trials.len(), 2);
    assert!(trials.iter().all(|trial| trial["params"]["lab"] == "kernel"));
}

#[test]
fn what_cannot_be_simulated_is_refused_at_once_with_the_remedy() {
    let refusals = [
        ("security = 'ipsec'\nike = 'v2'", "lab=guest"),
        ("command = 'true'", "lab=kernel"),
        ("meter = 'rapl'", "device profile"),
        ("workload = 'stream'", "set rate or send_rate"),
        ("cores = 2", "set device"),
        ("size = '100 GB'", "limit is 10,000,000"),
        ("requests = 3000\ninterval = '1 d'\nkeep_alive = '1 s'", "limit is 10,000,000"),
        ("requests = 100000\ninterval = '1 d'", "up to 10 years"),
    ];
    for (keys, remedy) in refusals {
        Scratch::new().run(&format!("lab = 'sim'\nrepeats = 1\n{keys}"), &[]).fails(3, &[remedy]);
    }
}

#[test]
fn a_timeout_counts_virtual_time() {
    let study = "lab = 'sim'\nrepeats = 1\nrequests = 3\ninterval = '1 h'\ntimeout = '90 min'";
    let scratch = Scratch::new();
    scratch.run(study, &[]).fails(1, &["did not end within"]);
    assert!(scratch.capture(&scratch.trials()[0]).exists());
}
