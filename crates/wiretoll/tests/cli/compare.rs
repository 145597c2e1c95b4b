//! `compare` and `import`.

use crate::common::*;

/// The round trip is long, so that a busy machine's delays stay a small share of the time.
const STUDY: &str =
    "repeats = 5\nsecurity = 'tls'\nsize = '5 kB'\nrate = '2 Mbit/s'\nrtt = '100 ms'";
/// Enough that a segment sent twice in one of them leaves the verdict standing.
const MANY: &str = "repeats=24";
const GATE: [&str; 4] = ["--budget", "bytes_down=+2%", "--budget", "elapsed_s=+5%"];

fn run(settings: &[&str]) -> Scratch {
    let scratch = Scratch::new();
    scratch.run(STUDY, settings).ok();
    scratch
}

fn compare(old: &str, new: &str, flags: &[&str]) -> Ran {
    wiretoll(&[&["compare", old, new], flags].concat())
}

#[test]
fn reruns_raise_no_alarm_and_an_rsa_certificate_does() {
    let first = run(&[MANY]);
    let old = first.path("out");
    for _ in 0..10 {
        compare(&old, &run(&[]).path("out"), &GATE).ok();
    }
    let rsa = run(&[MANY, "certificate=rsa-2048"]);
    let ran =
        compare(&old, &rsa.path("out"), &[&GATE[..], &["--markdown", &rsa.path("pr.md")]].concat());
    assert!(ran.out.contains("CertificateVerify") && ran.out.contains("handshake.bytes_down"));
    ran.fails(1, &["over budget"]);
    assert!(std::fs::read_to_string(rsa.path("pr.md")).unwrap().contains("| over budget |"));

    compare(&old, &old, &["--budget", "energy_j=+5%"]).fails(2, &["no energy_j"]);
    assert!(
        compare(&old, &old, &["--budget", "elapsed_s=+0%"])
            .ok()
            .prose()
            .contains("inconclusive: needs about")
    );
    compare(&old, &old, &["--budget", "elapsed_s=+0%", "--fail-inconclusive"])
        .fails(1, &["inconclusive"]);
    if has_kernel_lab() {
        compare(&old, &run(&["lab=embedded"]).path("out"), &GATE).fails(2, &["two kinds of lab"]);
    }
}

/// A 1 mW floor, and six wake-ups of 0.2 s at about this power.
fn trace(watts: f64) -> String {
    let sample = |ms: usize| {
        format!(
            "{},{}\n",
            ms as f64 / 1e3,
            if (400..600).contains(&(ms % 1000)) {
                watts + (ms / 1000) as f64 * 1e-4
            } else {
                0.001
            }
        )
    };
    "time (s),power (W)\n".to_string() + &(0..6000).map(sample).collect::<String>()
}

#[test]
fn captures_and_traces_compare_by_their_connections_and_wake_ups() {
    let old = fixture("handshakes/tls13-full.pcap");
    let new = fixture("handshakes/tls13-x25519mlkem768.pcap");
    let messages = &compare(&old, &new, &["--json"]).json()["pairs"][0]["messages"];
    let hello = messages
        .as_array()
        .unwrap()
        .iter()
        .find(|message| message["type"] == "ServerHello")
        .unwrap();
    assert_eq!(float(&hello["new_bytes"]) - float(&hello["old_bytes"]), 1088.0);
    compare(&old, &new, &["--budget", "handshake.bytes_up=+10%"]).fails(1, &[]);

    let scratch = Scratch::new();
    let before = scratch.file("before.csv", trace(0.101));
    let after = scratch.file("after.csv", trace(0.121));
    let energy = &compare(&before, &after, &["--json"]).json()["pairs"][0]["metrics"]["energy_j"];
    assert_eq!(energy["new"]["n"], 6);
    assert_near(float(&energy["ratio"]["ratio"]), 1.2, 0.01, "ratio");
    compare(&before, &after, &["--budget", "energy_j=+10%"]).fails(1, &[]);
    compare(&before, &old, &[]).fails(2, &["two of a kind"]);
}

#[test]
fn an_imported_folder_stands_alone_and_a_bad_list_writes_nothing() {
    let scratch = Scratch::new();
    scratch.file("bench.csv", trace(0.101));
    let [old, new] =
        ["tls12-full", "tls13-full"].map(|name| fixture(&format!("handshakes/{name}.pcap")));
    let rows = format!(
        "\u{feff}Case;Capture;Trace\r\n\
         old;{old};\r\n\
         \r\n\
         new;{new};\r\n\
         new;{new}\r\n\
         bench;;bench.csv\r\n"
    );
    let list = scratch.file("list.csv", rows);
    wiretoll(&["import", &list, "-o", &scratch.path("out")]).ok();
    let trials = scratch.trials();
    assert_eq!(trials.iter().map(|trial| int(&trial["repeat"])).collect::<Vec<_>>(), [0, 0, 1, 0]);
    assert_eq!(
        trials[0]["bytes_down"],
        analyze(scratch.capture(&trials[0]), &[])["connections"][0]["bytes_down"]
    );
    assert_near(float(&trials[3]["energy_j"]), 6.0 * 0.2 * 0.1, 0.02, "energy");
    wiretoll(&["advise", &scratch.path("out"), "--device", "esp32"]).ok();
    wiretoll(&["import", &list, "-o", &scratch.path("out")]).fails(2, &["new folder"]);
    let list = scratch.file("bad.csv", format!("case,capture\na,{old}\na,missing.pcap\n"));
    wiretoll(&["import", &list, "-o", &scratch.path("none")]).fails(2, &["line 3", "missing.pcap"]);
    assert!(!std::fs::exists(scratch.path("none")).unwrap());
}
