//! A long life: what each interval costs, how a simulated trial is priced, and what is verified.

use serde_json::Value;

use crate::common::*;

/// A wake-up takes 1 s at 0.3 W, and a tail 10 s at 0.01 W. The radio is active for no time, and
/// sending costs 1 mJ a byte.
const BOARD: &str = "
[radio]
voltage = '4 V'
idle = '1 mW'
promotion = { time = '1 s', power = '300 mW' }
active = '0 W'
transmit = { power = '1 W', rate = '8 kbit/s' }
tail = { time = '10 s', power = '10 mW' }
[cpu]
library = 'none'
power = '100 mW'
operations.scalar_mult = { x25519 = '0.1 s', secp256r1 = '0.1 s' }
operations.ecdsa_verify = { secp256r1 = '0.2 s' }
";
const LIFE: &str = "lab = 'sim'\nrepeats = 1\nrtt = '100 ms'\nworkload = 'post'\n\
    size = '120 B'\nrequests = 4\ninterval = '15 min'\n";
const ETHERNET_HEADER: f64 = 14.0;

fn run(settings: &[&str]) -> (Scratch, Value) {
    let scratch = Scratch::new();
    let board = format!("device={}", scratch.file("board.toml", BOARD));
    let on_board =
        |setting: &&str| if *setting == "board" { board.clone() } else { setting.to_string() };
    let settings: Vec<_> = settings.iter().map(on_board).collect();
    scratch.run(LIFE, &settings.iter().map(String::as_str).collect::<Vec<_>>()).ok();
    let trial = scratch.trials().remove(0);
    (scratch, trial)
}

/// Up and down, by tshark.
fn ip_bytes(scratch: &Scratch, trial: &Value, filter: &str) -> [f64; 2] {
    let frames = tshark(&scratch.capture(trial), filter, &["ip.src", "ip.len"]);
    let client = trial["connections"][0]["client"].as_str().unwrap().split(':').next().unwrap();
    let mut sums = [0.0; 2];
    for frame in frames {
        sums[usize::from(frame[0] != client)] += frame[1].parse::<f64>().unwrap();
    }
    sums
}

fn bytes_per_interval(trial: &Value) -> [f64; 2] {
    ["ip_bytes_up", "ip_bytes_down"].map(|field| float(&trial["per_interval"][field]))
}

/// The mean of a metric, as `report --device` gives it.
fn repriced(scratch: &Scratch, profile: &str, metric: &str) -> f64 {
    let device = scratch.file("other.toml", profile);
    let report = wiretoll(&["report", &scratch.path("out"), "--device", &device, "--json"]).json();
    float(&report["summary"][0]["metrics"][metric]["mean"])
}

#[test]
fn an_interval_has_the_bytes_that_one_more_request_adds() {
    if !has("tshark") {
        return;
    }
    let cases: [&[&str]; 9] = [
        &["protocol=coap", "rtt=0s"],
        &["security=dtls", "connections=3"],
        &["security=dtls", "nat_timeout=2min", "board"],
        &["security=dtls", "nat_timeout=30s", "keep_alive=none"],
        &["security=dtls", "certificate=psk", "reconnect=true", "dns=true"],
        &["security=tls", "protocol=mqtt", "rtt=0s"],
        &["security=tls", "protocol=mqtt", "qos=0", "board"],
        &["security=tls", "protocol=http/1.1", "nat_timeout=5min"],
        &["protocol=http/1.1", "reconnect=true"],
    ];
    for case in cases {
        let (scratch, trial) = run(case);
        let (longer, with_more) = run(&[case, &["requests=8"]].concat());
        let [few, more] = [ip_bytes(&scratch, &trial, "ip"), ip_bytes(&longer, &with_more, "ip")];
        for (side, bytes) in bytes_per_interval(&trial).into_iter().enumerate() {
            // A signature's length varies.
            assert_near(bytes, (more[side] - few[side]) / 4.0, 0.005, &case.join(" "));
        }
    }
}

#[test]
fn with_loss_the_later_connections_count_whole() {
    if !has("tshark") {
        return;
    }
    let (scratch, trial) = run(&["security=dtls", "reconnect=true", "loss=10%", "requests=21"]);
    let later = ip_bytes(&scratch, &trial, "frame.time_relative > 800");
    assert_eq!(bytes_per_interval(&trial), later.map(|bytes| bytes / 20.0));
    assert!(trial["per_interval"]["energy_j"].is_null());
    assert_eq!(trial["basis"]["per_interval.period_s"], "modelled");
}

#[test]
fn each_interval_costs_a_wake_up_its_airtime_and_a_tail() {
    for requests in ["requests=2", "requests=96"] {
        let (_, trial) = run(&["security=dtls", "board", requests]);
        let each = &trial["per_interval"];
        let sent_j = 1e-3 * (float(&each["ip_bytes_up"]) + ETHERNET_HEADER);
        // The radio is in its tail during the round trip too.
        let expected_j = 0.3 + sent_j + 0.01 * (0.1 + 10.0);
        assert_near(float(&each["energy_j"]), expected_j, 1e-6, requests);
        assert_near(float(&each["charge_c"]), expected_j / 4.0, 1e-6, requests);
        assert_near(float(&each["period_s"]), 900.0 + 1.0 + 0.1, 1e-9, requests);
        assert_eq!(trial["basis"]["per_interval.energy_j"], "modelled");
    }
}

#[test]
fn the_whole_grows_by_an_interval_for_each_request_with_its_keep_alives() {
    let case = ["security=tls", "protocol=mqtt", "nat_timeout=5min", "board"];
    let (_, trial) = run(&case);
    let (_, longer) = run(&[&case[..], &["requests=14"]].concat());
    let each_j = float(&trial["per_interval"]["energy_j"]);
    assert_near(float(&longer["energy_j"]) - float(&trial["energy_j"]), 10.0 * each_j, 1e-6, "J");
    // Three pings wake the radio too.
    assert!(each_j > 4.0 * (0.3 + 0.1));
}

#[test]
fn every_connection_that_a_nat_cuts_has_its_tail() {
    let cut = ["security=dtls", "certificate=psk", "nat_timeout=30s", "keep_alive=none"];
    let (_, trial) = run(&[&cut[..], &["requests=50", "board"]].concat());
    assert_near(float(&trial["energy"]["tail_j"]), 50.0 * 0.1, 1e-6, "tails");
    assert!(float(&trial["energy"]["other_j"]).abs() < 1e-6);
}

#[test]
fn a_tail_that_the_next_request_cuts_short_counts_only_that_far() {
    let (_, trial) = run(&["protocol=coap", "interval=2s", "board"]);
    let each = &trial["per_interval"];
    let sent_j = 1e-3 * (float(&each["ip_bytes_up"]) + ETHERNET_HEADER);
    assert_near(float(&each["energy_j"]), sent_j + 0.01 * 2.1, 1e-6, "energy");
}

#[test]
fn a_real_clock_gives_the_same_interval_and_a_meter_measures_it() {
    if !has_kernel_lab() {
        return;
    }
    let case = ["security=dtls", "certificate=psk", "interval=400ms"];
    let (_, simulated) = run(&case);
    let meter = "meter=while :; do echo 500 mA 3 V; sleep 0.002; done";
    let (_, real) = run(&[&case[..], &["lab=kernel", "rest=200ms", meter]].concat());
    assert_eq!(bytes_per_interval(&real), bytes_per_interval(&simulated));
    assert!(float(&real["per_interval"]["period_s"]) >= 0.5);
    // A steady draw is all floor.
    assert!(float(&real["per_interval"]["energy_j"]).abs() < 1e-6);
    assert!(real["basis"]["per_interval.energy_j"].is_null());
}

#[test]
fn a_simulated_trial_is_priced_at_its_own_times_which_are_marked() {
    let (scratch, trial) = run(&["security=tls", "protocol=mqtt", "reconnect=true", "board"]);
    assert_eq!(trial["modelled_elapsed_s"], trial["elapsed_s"]);
    let connection = &trial["connections"][0];
    let handshake = &connection["phases"]["handshake"];
    assert_eq!(handshake["modelled_duration_s"], handshake["duration_s"]);
    assert_eq!(trial["basis"]["elapsed_s"], "modelled");
    assert_eq!(connection["basis"]["phases.handshake.duration_s"], "modelled");
    assert!(trial["basis"]["cpu_s"].is_null());

    for metric in ["energy_j", "modelled_elapsed_s"] {
        assert_near(repriced(&scratch, BOARD, metric), float(&trial[metric]), 1e-12, metric);
    }
    let again =
        wiretoll(&["report", &scratch.path("out"), "--device", &scratch.path("board.toml")]);
    assert!(again.out.contains("simulated on"));
    assert!(!again.out.contains("time here") && !again.prose().contains("timers fired"));
}

#[test]
fn another_device_s_computing_takes_the_place_of_the_original_s() {
    let (scratch, trial) = run(&["security=tls", "protocol=mqtt", "reconnect=true", "board"]);
    // Each of four handshakes has two multiplications and two checks.
    assert_near(float(&trial["energy"]["handshake_cpu_s"]), 4.0 * 0.6, 1e-9, "computing");
    let period_s = float(&trial["per_interval"]["period_s"]);
    let energy_j = float(&trial["per_interval"]["energy_j"]);
    for (check, more_s) in [("'0.05 s'", -0.3), ("'1.2 s'", 2.0)] {
        let other = BOARD.replace("'0.2 s'", check);
        let elapsed_s = repriced(&scratch, &other, "modelled_elapsed_s");
        assert_near(elapsed_s - float(&trial["elapsed_s"]), 4.0 * more_s, 1e-6, check);
        let longer_s = repriced(&scratch, &other, "per_interval.period_s") - period_s;
        assert_near(longer_s, more_s, 1e-6, check);
        // The CPU's power, and the tail's.
        let more_j = repriced(&scratch, &other, "per_interval.energy_j") - energy_j;
        assert_near(more_j, (0.1 + 0.01) * more_s, 1e-6, check);
    }
    let report = wiretoll(&["report", &scratch.path("out"), "--device", "nrf9160"]).ok();
    assert!(report.prose().contains("timers fired") && report.out.contains("priced on nrf9160"));
}

#[test]
fn a_trial_without_a_device_is_stretched_even_if_it_took_no_time() {
    for rtt in ["rtt=0s", "rtt=100ms"] {
        let (scratch, trial) = run(&["security=tls", "requests=1", "interval=0s", rtt]);
        assert!(trial["per_interval"].is_null());
        let longer_s = repriced(&scratch, BOARD, "modelled_elapsed_s") - float(&trial["elapsed_s"]);
        assert_near(longer_s, 0.6, 1e-6, rtt);
    }
}

#[test]
fn each_frame_costs_the_cpu_s_time() {
    let (scratch, trial) = run(&["protocol=coap", "board"]);
    let busier = format!("{BOARD}packet = '10 ms'");
    let more_j = repriced(&scratch, &busier, "energy_j") - float(&trial["energy_j"]);
    assert_near(more_j, 8.0 * 0.01 * 0.1, 1e-6, "four requests and their answers");
}

#[test]
fn tickets_that_expire_give_a_warning_and_no_failure() {
    let case = ["security=tls", "reconnect=true", "resume=ticket"];
    assert!(run(&case).1["warnings"].is_null());
    // No ticket may last over seven days (RFC 8446, section 4.6.1).
    let (_, trial) = run(&[&case[..], &["interval=8d"]].concat());
    assert!(trial["warnings"][0].as_str().unwrap().contains("3 of 4 connections were not resumed"));
}

#[test]
fn budgets_judge_an_interval_and_a_single_simulated_time() {
    let (old, _) = run(&["protocol=coap", "board"]);
    let (new, _) = run(&["protocol=coap", "board", "size=200B"]);
    let judge = |new: &Scratch, budget: &str| {
        let folders = [old.path("out"), new.path("out")];
        let flags = ["--fail-inconclusive", "--budget", budget];
        wiretoll(&[&["compare", &folders[0], &folders[1]], &flags[..]].concat()).code
    };
    for metric in ["ip_bytes_up", "energy_j", "charge_c"] {
        let budget = format!("per_interval.{metric}=+1%");
        assert_eq!([judge(&old, &budget), judge(&new, &budget)], [0, 1], "{metric}");
    }
    assert_eq!(judge(&old, "elapsed_s=+0%"), 0);
    assert_eq!(judge(&old, "per_interval.charge_c=1mC"), 1);
}
