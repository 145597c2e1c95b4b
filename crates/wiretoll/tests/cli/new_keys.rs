//! The keys for uneven links, acknowledgements and look-ups, judged by tshark.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::common::*;

/// Those of the labs with an emulated link and UDP that can run here.
fn labs() -> Vec<&'static str> {
    if has_kernel_lab() { vec!["lab=sim", "lab=kernel"] } else { vec!["lab=sim"] }
}

/// A study's trials, which must all be `ok`, in the order of its parameter sets.
pub struct Run {
    pub scratch: Scratch,
    pub trials: Vec<Value>,
    pub ran: Ran,
}

impl Run {
    #[track_caller]
    pub fn of(study: &str, settings: &[&str]) -> Self {
        let scratch = Scratch::new();
        let ran = scratch.run(&format!("repeats = 1\n{study}"), settings).ok();
        let mut trials = scratch.trials();
        trials.sort_by_key(|trial| (int(&trial["variant"]), int(&trial["repeat"])));
        for trial in &trials {
            assert_eq!(trial["status"], "ok", "{}: {}", trial["reason"], trial["params"]);
        }
        Self { scratch, trials, ran }
    }

    pub fn capture(&self, index: usize) -> PathBuf {
        self.scratch.capture(&self.trials[index])
    }

    /// One field of each frame that passes the filter.
    pub fn field(&self, index: usize, filter: &str, field: &str) -> Vec<String> {
        tshark(&self.capture(index), filter, &[field]).concat()
    }

    pub fn count(&self, index: usize, filter: &str) -> usize {
        self.field(index, filter, "frame.number").len()
    }

    fn times(&self, index: usize, filter: &str) -> Vec<f64> {
        let times = self.field(index, filter, "frame.time_relative");
        times.iter().map(|time| time.parse().unwrap()).collect()
    }
}

fn dry_run(study: &str) -> Ran {
    let scratch = Scratch::new();
    wiretoll(&["run", &scratch.file("mine.toml", study), "--dry-run", "--json"])
}

#[test]
fn keys_are_stored_as_si_numbers_and_dropped_where_they_do_not_apply() {
    let study = "workload = 'post'\nrate = '1 Mbit/s'\nrate_up = '20 kbit/s'\nrtt = '1 s'\n\
                 jitter = '5 ms'\nloss_burst = 2.5\ninitial_window = 2\nmss = 536\n\
                 window = '4 kB'\nqos = 2\nconfirmable = false\ndns = true\nconnection_id = true\n\
                 [[case]]\nprotocol = 'mqtt'\nsecurity = 'tls'\n[[case]]\nsecurity = 'dtls'";
    let cases = dry_run(study).json()["cases"].clone();
    let expected = [
        ("rate_up", json!([20e3, 20e3])),
        ("rate_down", json!([1e6, 1e6])),
        ("jitter", json!([0.005, 0.005])),
        ("loss_burst", json!([2.5, 2.5])),
        ("dns", json!([true, true])),
        ("initial_window", json!([2, null])),
        ("mss", json!([536, null])),
        ("window", json!([4000, null])),
        ("qos", json!([2, null])),
        ("confirmable", json!([null, false])),
        ("connection_id", json!([null, true])),
    ];
    for (key, values) in expected {
        assert_eq!(json!([cases[0]["params"][key], cases[1]["params"][key]]), values, "{key}");
    }
}

#[test]
fn impossible_values_are_refused_and_adjusted_ones_are_warned_of() {
    let refused = [
        ("qos = 3", "qos must be 0, 1 or 2"),
        ("loss_burst = 0.5", "from 1 to 1000"),
        ("loss_burst = 3\nloss = '80%'", "at most 75%"),
        ("rate_up = '5 bit/s'", "rate_up must be at least 100 bit/s"),
        ("jitter = 5", "has no unit"),
        ("mss = 10", "from 88 to 8960"),
        ("prefer = 'kernel'", "sim"),
    ];
    for (study, remedy) in refused {
        dry_run(study).fails(2, &["mine.toml, line 1", remedy]);
    }
    let cut = "workload = 'post'\nrequests = 2\ninterval = '1 min'\nnat_timeout = '30 s'\n\
               keep_alive = 'none'\nqos = 0\nconfirmable = false";
    let doubted = [
        ("mss = 1460\nlink = 'nb-iot'".into(), "runs as 1240"),
        ("jitter = '30 ms'\nrtt = '20 ms'".into(), "mean round trip is 40"),
        (format!("{cut}\nprotocol = 'mqtt'"), "every second message is lost"),
        (format!("{cut}\nsecurity = 'dtls'"), "only its first request arrives"),
    ];
    for (study, warning) in doubted {
        let warnings = dry_run(&study).json()["warnings"].to_string();
        assert!(warnings.contains(warning), "{warnings}");
    }
}

#[test]
fn dns_is_unsupported_where_nobody_would_ask_the_labs_name_server() {
    for keys in ["lab = 'embedded'", "lab = 'host'", "command = 'true'"] {
        let case = &dry_run(&format!("dns = true\n{keys}")).json()["cases"][0];
        assert!(case["unsupported"].as_str().unwrap().contains("dns"), "{case}");
    }
}

#[test]
fn each_direction_has_its_own_rate_and_a_sweep_of_it_is_shown() {
    if !has("tshark") {
        return;
    }
    let study = "protocol = 'coap'\nsize = '1000 B'\nworkload = ['post', 'get']\n\
                 rate_up = ['20 kbit/s', '40 kbit/s']\nrate_down = '10 kbit/s'";
    for lab in labs() {
        let run = Run::of(study, &[lab]);
        for (index, trial) in run.trials.iter().enumerate() {
            let bits =
                |filter| 8.0 * run.field(index, filter, "frame.len")[0].parse::<f64>().unwrap();
            let airtime_s = bits("udp.dstport == 5683") / float(&trial["params"]["rate_up"])
                + bits("udp.srcport == 5683") / 10e3;
            let took_s = run.times(index, "udp.srcport == 5683")[0];
            assert!(took_s > 0.999 * airtime_s, "{took_s} for {airtime_s}");
            // Only a virtual clock is never late.
            assert!(lab != "lab=sim" || took_s < 1.001 * airtime_s, "{took_s} for {airtime_s}");
        }
        assert!(run.ran.out.contains("10 kbit/s down") && run.ran.out.contains("40 kbit/s"));
        let plot = std::fs::read_to_string(run.scratch.path("out/plots/by-rate_up-1.svg")).unwrap();
        assert!(plot.contains("kbit/s"));
    }
}

#[test]
fn mqtt_acknowledges_as_its_qos_asks() {
    if !has("tshark") {
        return;
    }
    // MQTT 3.1.1, 4.3: PUBLISH is 3, and PUBACK, PUBREC, PUBREL and PUBCOMP are 4 to 7.
    let flows = ["3", "3,4", "3,5,6,7"];
    let study = "protocol = 'mqtt'\nsize = '120 B'\nrequests = 2\ninterval = '50 ms'\n\
                 qos = [0, 1, 2]\nworkload = ['post', 'get']";
    for lab in labs() {
        let run = Run::of(study, &[lab]);
        assert_eq!(run.trials.len(), 6);
        for (index, trial) in run.trials.iter().enumerate() {
            let qos = int(&trial["params"]["qos"]) as usize;
            let types = run.field(index, "mqtt", "mqtt.msgtype").join(",");
            let of_flow = |kind: &&str| ["3", "4", "5", "6", "7"].contains(kind);
            let seen: Vec<_> = types.split(',').filter(of_flow).collect();
            assert_eq!(seen.join(","), [flows[qos]; 2].join(","), "{}", trial["params"]);
            assert_eq!(run.count(index, &format!("mqtt.msgtype == 3 && mqtt.qos == {qos}")), 2);
        }
    }
}

#[test]
fn unconfirmed_coap_sends_every_block_as_a_non_message() {
    if !has("tshark") {
        return;
    }
    let study = "protocol = 'coap'\nsize = '3000 B'\nconfirmable = false\n\
                 workload = ['post', 'get']\nsecurity = ['none', 'dtls']";
    for lab in labs() {
        let run = Run::of(study, &[lab]);
        for index in 0..4 {
            // RFC 7252, 3: NON is type 1. Three blocks have an answer each.
            assert_eq!(run.field(index, "coap", "coap.type"), ["1"; 6]);
        }
    }
}

#[test]
fn an_unconfirmed_report_goes_one_way() {
    if !has("tshark") {
        return;
    }
    let study = "protocol = 'coap'\nworkload = 'post'\nsize = '100 B'\nconfirmable = false\n\
                 requests = 3\nsecurity = ['none', 'dtls']";
    for lab in labs() {
        let run = Run::of(study, &[lab]);
        for index in 0..2 {
            // RFC 7252, 12.1: three POSTs, and no answer.
            assert_eq!(run.field(index, "coap", "coap.code"), ["2"; 3]);
        }
    }
}

#[test]
fn each_new_connection_follows_a_look_up_which_counts_as_connecting() {
    if !has("tshark") {
        return;
    }
    let study = "size = '100 B'\nrequests = 3\nreconnect = true\nrtt = '20 ms'\nsecurity = 'tls'\n\
                 nat_timeout = '30 s'\n[[case]]\nname = 'without'\n[[case]]\nname = 'with'\n\
                 dns = true\n[[case]]\nname = 'two'\ndns = true\nservers = 2\n\
                 [[case]]\nname = 'relay'\ndns = true\nvia = 'relay'";
    for lab in labs() {
        let run = Run::of(study, &[lab]);
        assert_eq!(run.count(0, "dns"), 0);
        let steps = run.field(1, "dns || tcp.flags == 2", "dns.flags.response");
        let steps: Vec<_> =
            steps.iter().map(|step| step.replace("False", "0").replace("True", "1")).collect();
        assert_eq!(steps, ["0", "1", ""].repeat(3));
        // RFC 1035, 4.1: a header, the name with two more fields, and an answer that points to it.
        let query = 8 + 12 + "api.example.test".len() + 2 + 4;
        let lengths = [query.to_string(), (query + 16).to_string()];
        assert_eq!(run.field(1, "dns", "udp.length")[..2], lengths);
        assert_eq!(run.field(1, "dns.a", "dns.a"), ["192.0.2.1"; 3]);
        assert_eq!(run.count(2, "dns.qry.name == \"s01.example.test\" && dns.a == 192.0.2.11"), 3);

        let phone = run
            .scratch
            .path(&format!("out/{}", run.trials[3]["phone"]["capture"].as_str().unwrap()));
        assert_eq!(run.count(3, "dns"), 0);
        assert_eq!(tshark(phone.as_ref(), "dns.a", &["ip.dst"]), [["192.0.2.3"]; 3]);

        let summary = table(run.scratch.path("out/summary.csv"), b',');
        let mean = |case: &str, metric: &str| -> f64 {
            let row = summary.iter().find(|row| row["case"] == case && row["metric"] == metric);
            row.unwrap()["mean"].parse().unwrap()
        };
        let look_ups = 3 * (2 * (14 + 20 + query) + 16);
        assert_eq!(
            mean("with", "connect.bytes") - mean("without", "connect.bytes"),
            look_ups as f64
        );
        assert_eq!(mean("with", "connections"), 3.0);
        // TCP, TLS 1.3 and the request.
        assert!(mean("with", "round_trip_s") >= 3.0 * 0.020);
    }
}

#[test]
fn jitter_spreads_round_trips_around_rtt() {
    if !has("tshark") {
        return;
    }
    let study = "lab = 'sim'\nprotocol = 'coap'\nsize = '10 B'\nrequests = 2000\n\
                 rtt = '200 ms'\njitter = '50 ms'";
    let run = Run::of(study, &[]);
    let times = run.times(0, "coap");
    let trips: Vec<f64> = times.chunks(2).map(|pair| pair[1] - pair[0]).collect();
    assert!(trips.iter().all(|trip| (0.1..=0.3).contains(trip)));
    let mean = trips.iter().sum::<f64>() / 2000.0;
    let variance = trips.iter().map(|trip| (trip - mean).powi(2)).sum::<f64>() / 2000.0;
    assert_near(mean, 0.2, 0.02, "the mean");
    // Two even draws, each with a third of the jitter's square.
    assert_near(variance, 2.0 * 0.05 * 0.05 / 3.0, 0.1, "the variance");
}

#[test]
fn losses_come_in_runs_and_are_the_same_for_the_cases_of_a_repeat() {
    if !has("tshark") {
        return;
    }
    // A datagram leaves every millisecond, so that a gap's length tells how many were lost.
    let study = "lab = 'sim'\nworkload = 'stream'\ndatagram = 125\nsend_rate = '1 Mbit/s'\n\
                 duration = '20 s'\nrtt = '20 ms'\nloss = '10%'\nloss_burst = 4\n\
                 jitter = ['0 s', '0.1 ms']";
    let run = Run::of(study, &["repeats=2"]);
    let runs = |index| -> Vec<f64> {
        let times = run.times(index, "udp");
        times.windows(2).map(|pair| (1e3 * (pair[1] - pair[0])).round() - 1.0).collect()
    };
    let mut lost = runs(0);
    assert_eq!(lost, runs(2));
    assert_ne!(lost, runs(1));
    lost.retain(|run| *run > 0.0);
    let all: f64 = lost.iter().sum();
    assert_near(all / 20_000.0, 0.1, 0.15, "the loss");
    assert_near(all / lost.len() as f64, 4.0, 0.15, "the mean run");
}

#[test]
fn a_lost_non_message_is_not_resent_and_a_lost_query_is() {
    if !has("tshark") {
        return;
    }
    let study = "lab = 'sim'\nprotocol = 'coap'\nworkload = 'get'\nsize = '120 B'\n\
                 confirmable = false\nrequests = 1000\nloss = '20%'";
    let run = Run::of(study, &[]);
    assert_eq!(run.count(0, "coap.code == 1"), 1000);
    assert_near(run.count(0, "coap.code == 69") as f64, 1000.0 * 0.8 * 0.8, 0.08, "the answers");

    let run = Run::of(study, &["dns=true", "reconnect=true"]);
    assert_eq!(run.count(0, "dns.a"), 1000);
    let queries = run.count(0, "dns.flags.response == 0");
    assert_near(queries as f64, 1000.0 / (0.8 * 0.8), 0.08, "the queries");
}
