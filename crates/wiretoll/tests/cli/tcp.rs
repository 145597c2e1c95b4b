//! The keys that set up TCP, as tshark reads them from the captures, and the simulated TCP beside
//! the kernel's.

use serde_json::Value;

use crate::common::*;

const FROM_CLIENT: &str = "tcp.dstport == 80";
const FROM_SERVER: &str = "tcp.srcport == 80";
const TIMESTAMPS_LEN: u32 = 12;

/// Those of these labs that can run here. None can be checked without tshark.
fn labs(wanted: &[&'static str]) -> Vec<&'static str> {
    if !has("tshark") {
        return Vec::new();
    }
    wanted.iter().copied().filter(|lab| *lab != "kernel" || has_kernel_lab()).collect()
}

fn largest(scratch: &Scratch, trial: &Value, filter: &str, field: &str) -> u32 {
    let rows = tshark(&scratch.capture(trial), &format!("{filter} && {field}"), &[field]);
    rows.iter().map(|row| row[0].parse().unwrap()).max().unwrap()
}

fn senders_filter(trial: &Value) -> &'static str {
    if trial["params"]["workload"] == "post" { FROM_CLIENT } else { FROM_SERVER }
}

/// Each study has a case without the key. Some repeat runs it after one with the key.
fn run(lab: &str, study: &str) -> Scratch {
    let scratch = Scratch::new();
    let common = format!("lab = '{lab}'\nsecurity = 'none'\nrepeats = 2\n");
    scratch.run(&format!("{common}{study}\n[[case]]\nname = 'default'"), &[]).ok();
    scratch
}

#[test]
fn initial_window_is_the_first_flight_of_either_end() {
    const RTT_S: f64 = 0.5;
    for lab in labs(&["sim", "kernel"]) {
        let study = "workload = ['get', 'post']\nsize = '40 kB'\nrtt = '0.5 s'\n\
                     [[case]]\nname = 'set'\ninitial_window = [4, 20]";
        let scratch = run(lab, study);
        for trial in scratch.trials() {
            let filter = format!("{} && tcp.len > 0", senders_filter(&trial));
            let rows = tshark(&scratch.capture(&trial), &filter, &["frame.time_relative"]);
            let times: Vec<f64> = rows.iter().map(|row| row[0].parse().unwrap()).collect();
            let first_flight = times.iter().filter(|time| **time < times[0] + RTT_S / 2.0).count();
            let wanted = trial["params"]["initial_window"].as_u64().unwrap_or(10);
            assert_eq!(first_flight as u64, wanted, "{lab}: {}", trial["params"]);
        }
    }
}

#[test]
fn mss_bounds_the_segments_of_both_ends() {
    for lab in labs(&["sim", "kernel", "embedded"]) {
        let study = "workload = ['get', 'post']\nsize = '10 kB'\n[[case]]\nname = 'set'\nmss = 200";
        let scratch = run(lab, study);
        for trial in scratch.trials() {
            let wanted = if trial["case"] == "set" { 200 } else { 1460 };
            assert_eq!(largest(&scratch, &trial, FROM_CLIENT, "tcp.options.mss_val"), wanted);
            let longest = largest(&scratch, &trial, senders_filter(&trial), "tcp.len");
            assert_eq!(longest, wanted - TIMESTAMPS_LEN, "{lab}");
        }
    }
}

#[test]
fn window_bounds_what_the_client_offers_and_the_server_sends() {
    for lab in labs(&["sim", "kernel", "embedded"]) {
        let study = "size = '500 kB'\nrtt = '10 ms'\n\
                     [[case]]\nname = 'set'\nwindow = [6000, 100000]";
        let scratch = run(lab, study);
        for trial in scratch.trials() {
            let offered = largest(&scratch, &trial, FROM_CLIENT, "tcp.window_size");
            let Some(wanted) = trial["params"]["window"].as_u64() else {
                assert!(offered > 6000 && offered != 100_000, "{lab}: {offered}");
                continue;
            };
            assert!(u64::from(offered) <= wanted, "{lab}: {offered}");
            // Each round trip carries one window at most.
            let least_s = 500_000.0 / wanted as f64 * 0.01;
            assert!(float(&trial["connections"][0]["duration_s"]) > least_s, "{lab}");
            if wanted == 6000 {
                assert_eq!(offered, 6000, "{lab}");
            }
        }
    }
}

#[test]
fn a_lab_that_cannot_honour_a_key_says_so() {
    let cases = [
        ("lab = 'embedded'\ninitial_window = 2", "cannot set initial_window; use --set lab=sim"),
        ("lab = 'embedded'\nwindow = '1 MB'", "at most 262144 B; use --set lab=sim"),
        ("lab = 'host'\nmss = 536", "mss cannot be set on a real network"),
        ("lab = 'guest'\nsecurity = 'wireguard'\nwindow = 4000", "window cannot be set inside"),
    ];
    for (study, refusal) in cases {
        let scratch = Scratch::new();
        scratch.run(study, &["repeats=1"]);
        let trial = &scratch.trials()[0];
        assert_eq!(trial["status"], "unsupported");
        assert!(trial["reason"].as_str().unwrap().contains(refusal), "{trial}");
    }
}

#[test]
fn the_simulated_lab_sends_what_the_kernel_lab_does() {
    const STUDY: &str = "rate = '1 Mbit/s'\nrtt = '400 ms'\nrepeats = 1\nsecurity = 'tls'\n\
        [[case]]\nname = 'plain'\nsecurity = 'none'\nsize = '200 kB'\n\
        [[case]]\nname = 'old'\nversion = '1.2'\nworkload = 'post'\nsize = '30 kB'\n\
        [[case]]\nname = 'small'\nsize = '1 kB'\n\
        [[case]]\nname = 'quantum'\nsize = '1 kB'\ncertificate = 'ml-dsa-65'\nchain = 2";
    if labs(&["kernel"]).is_empty() {
        return;
    }
    let [sim, kernel] = ["lab=sim", "lab=kernel"].map(|lab| {
        let scratch = Scratch::new();
        scratch.run(STUDY, &[lab]).ok();
        scratch
    });
    let total = |trial: &Value| (int(&trial["bytes_up"]) + int(&trial["bytes_down"])) as f64;
    for real in kernel.trials() {
        let case = &real["case"];
        let modelled = sim.trials().into_iter().find(|trial| trial["case"] == *case).unwrap();
        assert!((total(&modelled) / total(&real) - 1.0).abs() < 0.05, "{case}");
        // A busy machine can only slow the kernel lab, so its time is a bound on one side.
        assert!(float(&modelled["elapsed_s"]) < 1.1 * float(&real["elapsed_s"]), "{case}");
        let resets = tshark(&kernel.capture(&real), "tcp.flags.reset == 1", &["frame.number"]);
        assert!(resets.is_empty(), "{case}");
    }
}

#[test]
fn a_simulated_download_takes_the_round_trips_of_slow_start() {
    // Flights of 10, 20 and 40 segments of 1,448 bytes, less the response's header.
    for (size, flights) in [(14_000, 1.0), (15_000, 2.0), (43_000, 2.0), (44_000, 3.0)] {
        let scratch = Scratch::new();
        let study = format!("lab = 'sim'\nrtt = '0.5 s'\nrepeats = 1\nsize = '{size} B'");
        scratch.run(&study, &[]).ok();
        // One more round trip opens the connection, and one closes it.
        let wanted_s = 0.5 * (flights + 2.0);
        assert_near(float(&scratch.trials()[0]["elapsed_s"]), wanted_s, 1e-6, "elapsed_s");
    }
}
