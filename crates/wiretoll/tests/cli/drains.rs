//! Each finding, in a capture that has its fault. The simulated lab then judges its estimate.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::common::*;

const NRF: &str = "device = 'nrf9160'; link = 'lte-m'";
const ESP: &str = "device = 'esp32'; rate = '10 Mbit/s'; rtt = '50 ms'";
const NO_DEVICE: &str = "rate = '10 Mbit/s'; rtt = '50 ms'";
const MQTT: &str = "protocol = 'mqtt'; workload = 'post'; size = '120 B'; security = 'tls'";
const COAP: &str = "workload = 'post'; size = '120 B'; security = 'dtls'; certificate = 'psk'";
const PLAIN_COAP: &str = "protocol = 'coap'; workload = 'post'; size = '120 B'; security = 'none'";
const HTTP: &str = "security = 'tls'; size = '2 kB'";
const TOLERANCE: f64 = 0.15;

#[derive(Clone, Copy, Debug)]
pub enum Figure {
    Bytes,
    Time,
    Energy,
    TotalEnergy,
}
use Figure::{Bytes, Energy, Time, TotalEnergy};

/// A capture from the simulated lab. Of keys that are given twice, the later holds.
pub struct Seen {
    _scratch: Scratch,
    pub capture: PathBuf,
    device: Option<String>,
}

impl Seen {
    pub fn of(parts: &[&str]) -> Self {
        let lines = ["lab = 'sim'; repeats = 1"].iter().chain(parts).flat_map(|it| it.split("; "));
        let keys: BTreeMap<_, _> = lines.filter_map(|line| line.split_once(" = ")).collect();
        let study: String = keys.iter().map(|(key, value)| format!("{key} = {value}\n")).collect();
        let scratch = Scratch::new();
        scratch.run(&study, &[]).ok();
        let capture = scratch.capture(&scratch.trials()[0]);
        let device = keys.get("device").map(|name| name.trim_matches('\'').to_string());
        Self { _scratch: scratch, capture, device }
    }

    fn advice(&self, flags: &[&str]) -> Value {
        let device = self.device.iter().flat_map(|name| ["--device", name]);
        advise(&self.capture, &device.chain(flags.iter().copied()).collect::<Vec<_>>())
    }
}

pub fn advise(input: impl AsRef<Path>, flags: &[&str]) -> Value {
    wiretoll(&[&["advise", input.as_ref().to_str().unwrap(), "--json"], flags].concat()).json()
}

pub fn ids(advice: &Value) -> Vec<&str> {
    advice["findings"].as_array().unwrap().iter().map(|it| it["id"].as_str().unwrap()).collect()
}

#[track_caller]
pub fn finding<'a>(advice: &'a Value, id: &str) -> &'a Value {
    let mut all = ["findings", "offers"].iter().flat_map(|list| advice[list].as_array().unwrap());
    all.find(|it| it["id"] == id).unwrap_or_else(|| panic!("no {id} in {:?}", ids(advice)))
}

/// Runs the finding's study, and holds what its second case saves against the estimate.
#[track_caller]
pub fn confirm(finding: &Value, figures: &[Figure]) {
    let scratch = Scratch::new();
    let study = finding["study"].as_str().unwrap();
    scratch.run(study, &[]).ok();
    let trials = scratch.trials();
    let part = float(&finding["study_count"]) / float(&finding["count"]);
    assert!(!finding["evidence_s"].as_array().unwrap().is_empty());
    for figure in figures {
        let of = |case: &str| {
            let trial = trials.iter().find(|trial| trial["case"] == case).unwrap();
            match figure {
                Bytes => bytes(trial) as f64,
                Time => float(&trial["elapsed_s"]),
                Energy => float(&trial["energy_j"]),
                TotalEnergy => float(&trial["energy"]["total_j"]),
            }
        };
        let field = match figure {
            Bytes => "bytes",
            Time => "time_s",
            Energy | TotalEnergy => "energy_j",
        };
        let estimate = part * float(&finding["saves"][field]);
        assert_near(
            of("before") - of("after"),
            estimate,
            TOLERANCE,
            &format!("{figure:?} {study}"),
        );
    }
}

#[test]
fn each_way_to_fail_is_told_apart_and_priced() {
    let cases = [
        ("certificate", MQTT, "failure = 'untrusted'"),
        ("certificate", MQTT, "failure = 'untrusted'; version = '1.2'; chain = 2"),
        ("certificate", COAP, "failure = 'untrusted'; certificate = 'ecdsa-p256'"),
        ("alert", MQTT, "failure = 'mismatch'"),
        ("alert", COAP, "failure = 'mismatch'"),
        ("refused", MQTT, "failure = 'refused'"),
        ("unreachable", MQTT, "failure = 'unreachable'"),
        ("unanswered", MQTT, "failure = 'silent'"),
        ("unanswered", COAP, "failure = 'silent'"),
        ("lookup", MQTT, "failure = 'lookup'; dns = true"),
        ("mqtt", MQTT, "failure = 'login'; security = 'none'"),
        ("mqtt", MQTT, "failure = 'login'"),
    ];
    for (cause, protocol, keys) in cases {
        let advice = Seen::of(&[NRF, protocol, keys, "failed_tries = 5"]).advice(&[]);
        let found = &advice["findings"][0];
        assert_eq!([&found["id"], &found["cause"]], ["failed-connections", cause], "{keys}");
        assert_eq!(found["count"], 5, "{keys}");
        // Five of the six wake-ups are wasted, and they are 30 s apart.
        assert_near(float(&found["share"]), 5.0 / 6.0, 0.1, keys);
        assert_near(float(&found["evidence_s"][4]), 120.0, 0.02, keys);
        assert!(!found["settings"].as_array().unwrap().is_empty());
        assert!(!ids(&advice).contains(&"no-resumption") && !ids(&advice).contains(&"reconnects"));
        confirm(found, &[Bytes, Energy]);
    }
}

#[test]
fn a_failure_shows_without_the_keys_too() {
    if !has("editcap") {
        return;
    }
    let seen = Seen::of(&[NRF, MQTT, "failure = 'untrusted'; failed_tries = 4"]);
    let scratch = Scratch::new();
    let advice = advise(scratch.file("bare.pcap", write_pcap(&frames_of(&seen))), &[]);
    assert_eq!(
        (ids(&advice)[0], &advice["findings"][0]["count"]),
        ("failed-connections", &4.into())
    );
}

/// Without the keys that the lab's file holds.
fn frames_of(seen: &Seen) -> Vec<(f64, Vec<u8>)> {
    let scratch = Scratch::new();
    let line = format!("editcap -F pcap '{}' bare.pcap", seen.capture.display());
    scratch.shell(&line).ok();
    read_pcap(&scratch.path("bare.pcap"))
}

const FORGETFUL: &str =
    "requests = 3; interval = '10 min'; nat_timeout = '1 min'; keep_alive = 'none'";

#[test]
fn a_nat_that_forgets_is_found_at_the_device() {
    for (cause, protocol) in [("dtls", COAP), ("tcp", MQTT), ("tcp", HTTP)] {
        let advice = Seen::of(&[NRF, protocol, FORGETFUL]).advice(&[]);
        assert_eq!(ids(&advice), ["nat-timeout"], "{protocol}");
        let found = &advice["findings"][0];
        assert_eq!((&found["cause"], &found["count"]), (&cause.into(), &2.into()));
        confirm(found, &[Bytes, Energy, Time]);
    }
}

#[test]
fn a_nat_that_forgets_is_found_at_the_server() {
    const PORTS_AT: usize = 34;
    if !has("editcap") {
        return;
    }
    for protocol in [COAP, MQTT] {
        let seen = Seen::of(&[NRF, protocol, FORGETFUL, "requests = 2"]);
        let mut frames = frames_of(&seen);
        // After the pause, the server sees the first connection's frames at another port.
        let old_port = frames[0].1[PORTS_AT..PORTS_AT + 2].to_vec();
        for (_, frame) in frames.iter_mut().filter(|(time_s, _)| *time_s > 60.0) {
            for port in frame[PORTS_AT..PORTS_AT + 4].chunks_mut(2).filter(|it| **it == *old_port) {
                port.copy_from_slice(&40_404_u16.to_be_bytes());
            }
        }
        let scratch = Scratch::new();
        let there = advise(scratch.file("server.pcap", write_pcap(&frames)), &[]);
        let here = advise(&seen.capture, &[]);
        let saved = |advice| float(&finding(advice, "nat-timeout")["saves"]["bytes"]);
        assert_near(saved(&there), saved(&here), 0.01, protocol);
    }
}

#[test]
fn a_timer_below_the_round_trip_is_found() {
    let cases = [
        ("dtls", NRF, COAP, "rtt = '1.4 s'"),
        ("dtls", NRF, COAP, "rtt = '1.4 s'; first_timeout = '0.8 s'"),
        ("coap", NRF, PLAIN_COAP, "rtt = '3 s'; requests = 4; interval = '10 min'"),
        (
            "coap",
            NRF,
            COAP,
            "rtt = '3 s'; first_timeout = '8 s'; requests = 4; interval = '10 min'",
        ),
        (
            "tcp",
            ESP,
            MQTT,
            "rtt = '0.7 s'; first_timeout = '0.4 s'; fixed_timeout = true; requests = 4",
        ),
        ("tcp", NRF, MQTT, "rtt = '3 s'; first_timeout = '0.5 s'"),
    ];
    for (cause, place, protocol, keys) in cases {
        let advice = Seen::of(&[place, protocol, keys]).advice(&[]);
        assert_eq!(ids(&advice), ["retransmissions"], "{keys}");
        assert_eq!(advice["findings"][0]["cause"], cause, "{keys}");
        confirm(&advice["findings"][0], &[Bytes]);
    }
}

#[test]
fn writes_that_wait_for_a_delayed_ack_are_found() {
    let split = "split_writes = true; requests = 10";
    for (place, protocol) in [(NRF, MQTT), (ESP, "workload = 'post'; size = '200 B'")] {
        let advice = Seen::of(&[place, protocol, split, "nagle = true"]).advice(&[]);
        confirm(finding(&advice, "stalled-writes"), &[Time, Energy]);
        assert!(!ids(&Seen::of(&[place, protocol, split]).advice(&[])).contains(&"stalled-writes"));
    }
}

#[test]
fn the_lab_confirms_what_fewer_wake_ups_save() {
    let cases = [
        ("keep-alives", MQTT, "requests = 2; interval = '5 min'; keep_alive = '30 s'"),
        ("keep-alives", HTTP, "requests = 2; interval = '30 min'; keep_alive = '60 s'"),
        ("keep-alives", COAP, "requests = 2; interval = '5 min'; keep_alive = '25 s'"),
        ("radio-tail", COAP, "connection_id = true; requests = 8; interval = '60 s'"),
        ("rai", COAP, "connection_id = true; requests = 4; interval = '15 min'"),
        ("connection-id", COAP, "requests = 4; interval = '15 min'; reconnect = true"),
        ("connection-id", COAP, "requests = 2; interval = '5 min'; keep_alive = '25 s'"),
    ];
    for (id, protocol, keys) in cases {
        confirm(finding(&Seen::of(&[NRF, protocol, keys]).advice(&[]), id), &[Energy]);
    }
}

#[test]
fn a_modem_is_offered_only_what_it_lacks() {
    let seen = Seen::of(&[NRF, COAP, "connection_id = true; requests = 4; interval = '15 min'"]);
    assert_eq!(seen.advice(&["--set", "network.rai=true"])["offers"], Value::Array(Vec::new()));
    assert_eq!(advise(&seen.capture, &["--device", "esp32"])["offers"], Value::Array(Vec::new()));
    let paging = seen.advice(&["--set", "network.active_time=60s"]);
    confirm(finding(&paging, "psm"), &[TotalEnergy]);
    let never_asleep = seen.advice(&["--set", "sleep=edrx", "--set", "network.edrx=5.12s"]);
    confirm(finding(&never_asleep, "psm"), &[TotalEnergy]);
}

#[test]
fn the_lab_confirms_the_bytes_of_each_habit() {
    let again = "requests = 2; reconnect = true";
    let cases: [(&str, &[&str]); 14] = [
        ("no-resumption", &[HTTP, again, "certificate = 'rsa-2048'; chain = 2"]),
        ("no-resumption", &[HTTP, again, "version = '1.2'"]),
        ("root-certificate-sent", &[HTTP, "send_root = true; certificate = 'rsa-2048'"]),
        ("large-certificates", &[HTTP, "certificate = 'rsa-2048'; chain = 2"]),
        ("large-certificates", &[HTTP, "certificate = 'rsa-2048'; version = '1.2'"]),
        ("old-version", &[HTTP, "version = '1.2'"]),
        ("hello-retry", &[HTTP, "hello_retry = true"]),
        (
            "weak-cipher",
            &[HTTP, "cipher_suite = 'TLS_RSA_WITH_RC4_128_SHA'; size = '100 kB'; record = 200"],
        ),
        ("reconnects", &[HTTP, "requests = 3; reconnect = true; resume = 'ticket'"]),
        ("reconnects", &[MQTT, "requests = 3; reconnect = true"]),
        ("parallel-connections", &[HTTP, "connections = 3; resume = 'ticket'"]),
        ("small-records", &[HTTP, "record = 50"]),
        ("small-records", &[HTTP, "record = 50; workload = 'post'"]),
        ("fragmentation", &["workload = 'stream'; send_rate = '50 kbit/s'; datagram = 2048"]),
    ];
    for (id, keys) in cases {
        let advice = Seen::of(&[&[NO_DEVICE], keys].concat()).advice(&[]);
        let figures: &[Figure] = if id == "old-version" { &[Time] } else { &[Bytes] };
        confirm(finding(&advice, id), figures);
    }
}

#[test]
fn a_healthy_device_gets_no_finding_whatever_its_link_loses() {
    let reports = "requests = 30; interval = '15 min'";
    let cases: [&[&str]; 9] = [
        &[NRF, MQTT, reports],
        &[NRF, MQTT, reports, "link = 'nb-iot'"],
        &[NRF, MQTT, reports, "loss = '10%'"],
        &[ESP, MQTT, reports, "loss = '5%'; jitter = '20 ms'"],
        &[
            NRF,
            COAP,
            reports,
            "connection_id = true; loss = '15%'; nat_timeout = '30 s'; keep_alive = 'none'",
        ],
        &[NRF, COAP, reports, "confirmable = false"],
        &[NRF, MQTT, reports, "reconnect = true; resume = 'ticket'; dns = true"],
        &[ESP, HTTP, "size = '500 kB'; loss = '3%'"],
        &[NRF, MQTT, "failure = 'refused'; failed_tries = 1"],
    ];
    for keys in cases {
        assert_eq!(ids(&Seen::of(keys).advice(&[])), [""; 0], "{keys:?}");
    }
}

#[test]
fn a_clock_that_steps_back_leaves_the_keep_alives_their_period() {
    const SOURCE_PORT_AT: usize = 34;
    // Four pings and their answers, 30 s apart.
    let mut frames = read_pcap(&fixture("datagrams/coap-pings.pcap"))[..8].to_vec();
    // As in a badly merged file: the first is late, and another connection's frame follows it.
    frames[0].0 += 170.0;
    frames[1].1[SOURCE_PORT_AT] += 1;
    let scratch = Scratch::new();
    let advice = advise(scratch.file("merged.pcap", write_pcap(&frames)), &[]);
    let message = finding(&advice, "keep-alives")["message"].as_str().unwrap();
    assert!(message.contains("mostly 30.0 s apart"), "{message}");
}

#[test]
fn a_fault_runs_only_where_it_can() {
    let study = "repeats = 1\nsize = '100 B'\nnagle = true";
    let scratch = Scratch::new();
    scratch.run(study, &[]).ok();
    let params = &scratch.trials()[0]["params"];
    assert_eq!((&params["lab"], &params["nagle"]), (&"sim".into(), &true.into()));
    Scratch::new().run(study, &["lab=embedded"]).fails(3, &["only the simulated lab has nagle"]);
    Scratch::new().run(study, &["failure=login"]).fails(2, &["needs protocol = \"mqtt\""]);
    Scratch::new().run(study, &["workload=handshake"]).fails(2, &["nagle is for get and post"]);
}

#[test]
fn real_devices_get_only_the_faults_that_tshark_shows() {
    let Some(folder) = shared("captures") else { return };
    let of = |name: &str| advise(folder.join(name), &[]);
    // Its hello goes out at 69.45, 73.45 and 81.45 s, and all three are answered at 91.51 s.
    let resent = of("modem/lwm2m-telekom-dtls-resent.pcapng");
    let found = finding(&resent, "retransmissions");
    assert_near(float(&found["evidence_s"][0]), 73.45, 0.001, "the first copy");
    assert!(found["message"].as_str().unwrap().contains("fires after 4.0"), "{found}");
    // The network doubles one flight of the first, and the server of the second ends with a FIN.
    assert!(!ids(&of("modem/lwm2m-telekom-tau.pcapng")).contains(&"retransmissions"));
    assert!(!ids(&of("public/iot-nest-log-sink.pcap")).contains(&"nat-timeout"));
}
