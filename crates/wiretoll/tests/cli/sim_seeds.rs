//! In the simulated lab the seed decides every byte, and tickets age on the virtual clock. Outside
//! it, the seed decides no key.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::common::*;

const LOSSY: &str = "lab = 'sim'\nrepeats = 1\nrtt = '100 ms'\nrate = '1 Mbit/s'\n\
    loss = ['0%', '10%']\nsize = '5 kB'\n";

/// Each case is a table's name and its keys.
fn study(common: &str, cases: &[(&str, &str)]) -> String {
    let mut study = common.to_string();
    for (name, keys) in cases {
        study += &format!("[[case]]\nname = '{name}'\n{}\n", keys.replace("; ", "\n"));
    }
    study
}

const EVERY_KIND: &[(&str, &str)] = &[
    ("plain", "protocol = ['http/1.1', 'http/2', 'mqtt', 'coap']"),
    (
        "tls",
        "security = 'tls'; stack = ['openssl', 'rustls', 'mbedtls']; version = ['1.2', '1.3']; \
         protocol = ['http/1.1', 'http/2', 'mqtt']; resume = ['none', 'ticket']",
    ),
    (
        "mutual",
        "security = 'tls'; stack = ['openssl', 'rustls', 'mbedtls']; mutual = true; \
         certificate = ['ecdsa-p256', 'rsa-2048']",
    ),
    (
        "page",
        "workload = 'page'; connections = 4; servers = 2; requests = 2; security = 'tls'; \
         stack = ['openssl', 'rustls', 'mbedtls']; resume = 'ticket'",
    ),
    (
        "dtls",
        "security = 'dtls'; stack = ['openssl', 'mbedtls']; certificate = ['psk', 'ecdsa-p256']",
    ),
    (
        "quic",
        "protocol = 'http/3'; connections = 2; resume = ['none', 'ticket']; requests = 3; \
         interval = '2 d'; nat_timeout = '30 s'; keep_alive = 'none'",
    ),
    ("early", "security = 'tls'; stack = ['openssl', 'rustls']; resume = '0-rtt'"),
    ("post-quantum", "security = 'tls'; group = 'X25519MLKEM768'; certificate = 'ml-dsa-44'"),
    ("rsa", "security = 'tls'; stack = 'openssl'; cipher_suite = 'TLS_RSA_WITH_AES_128_CBC_SHA'"),
    ("device", "security = 'dtls'; stack = ['openssl', 'mbedtls']; device = 'cortex-m4'"),
];

/// Each trial's capture file, by what the trial is, whatever its place in the study.
fn captures(scratch: &Scratch) -> BTreeMap<String, Vec<u8>> {
    let mut captures = BTreeMap::new();
    for mut trial in scratch.trials() {
        let bytes = fs::read(scratch.capture(&trial)).unwrap();
        let params = trial["params"].as_object_mut().unwrap();
        params.retain(|key, value| !value.is_null() && key != "seed" && key != "repeats");
        let name = format!("{} {} {}", trial["case"], trial["repeat"], trial["params"]);
        assert!(captures.insert(name, bytes).is_none());
    }
    captures
}

fn run(study: &str, settings: &[&str]) -> BTreeMap<String, Vec<u8>> {
    let scratch = Scratch::new();
    scratch.run(study, settings).ok();
    captures(&scratch)
}

#[track_caller]
fn assert_identical(one: &BTreeMap<String, Vec<u8>>, other: &BTreeMap<String, Vec<u8>>) {
    assert!(!one.is_empty() && one.keys().eq(other.keys()));
    for (trial, capture) in one {
        assert!(*capture == other[trial], "the captures differ: {trial}");
    }
}

#[test]
fn one_seed_gives_the_same_captures_in_any_order_and_another_gives_others() {
    let first = run(&study(LOSSY, EVERY_KIND), &[]);
    let mut reversed = EVERY_KIND.to_vec();
    reversed.reverse();
    assert_identical(&first, &run(&study(LOSSY, &reversed), &[]));
    for (trial, capture) in run(&study(LOSSY, EVERY_KIND), &["seed=2"]) {
        assert!(capture != first[&trial], "the captures are the same: {trial}");
    }
}

#[test]
fn a_trial_is_the_same_alone_among_others_and_in_a_resumed_folder() {
    let study = format!(
        "{LOSSY}security = 'tls'\nstack = ['openssl', 'rustls', 'mbedtls']\nresume = 'ticket'\n"
    );
    let at_once = run(&study, &["repeats=2"]);
    let resumed = Scratch::new();
    resumed.run(&study, &[]).ok();
    resumed.run(&study, &["repeats=2"]).ok();
    assert_identical(&at_once, &captures(&resumed));
    for stack in ["stack=openssl", "stack=rustls", "stack=mbedtls"] {
        let (trial, alone) = run(&study, &[stack, "loss=10%"]).pop_first().unwrap();
        assert!(alone == at_once[&trial], "the captures differ: {trial}");
    }
}

/// Only a full handshake has a Certificate message.
fn full_handshakes(capture: &Path) -> usize {
    tshark(capture, "tls.handshake.type == 11 || dtls.handshake.type == 11", &["frame.number"])
        .len()
}

#[test]
fn a_ticket_that_expires_during_the_sleep_is_not_resumed() {
    if !has("tshark") {
        return;
    }
    // The lifetimes are 2 hours in OpenSSL, 12 or 24 in rustls and 24 in Mbed TLS.
    let common = "lab = 'sim'\nrepeats = 1\nrtt = '100 ms'\nsize = '120 B'\nresume = 'ticket'\n\
        requests = 3\nreconnect = true\ninterval = ['50 min', '25 h']\n";
    let cases = [
        (
            "tls",
            "security = 'tls'; stack = ['openssl', 'rustls', 'mbedtls']; version = ['1.2', '1.3']",
        ),
        ("early", "security = 'tls'; stack = ['openssl', 'rustls']; resume = '0-rtt'"),
        ("dtls", "security = 'dtls'; stack = ['openssl', 'mbedtls']"),
        ("quic", "protocol = 'http/3'"),
    ];
    let scratch = Scratch::new();
    scratch.run(&study(common, &cases), &[]).ok();
    for trial in scratch.trials() {
        // The first connection resumes a session from just before the trial.
        let expected = if float(&trial["params"]["interval"]) < 3600.0 { 0 } else { 2 };
        assert_eq!(full_handshakes(&scratch.capture(&trial)), expected, "{}", trial["params"]);
    }
}

/// The binary, with a certificate cache of this test's own.
fn with_own_cache(scratch: &Scratch, arguments: &[&str]) -> Command {
    let mut command = command(arguments);
    command.args(["-o", &scratch.path("out")]).env("XDG_CACHE_HOME", scratch.path("cache"));
    command
}

/// What a TLS 1.2 capture shows of its randomness.
struct Drawn {
    randoms: Vec<String>,
    certificate: String,
}

fn drawn(scratch: &Scratch, trial: &Value) -> Drawn {
    let fields = ["tls.handshake.random", "tls.handshake.certificate"];
    let rows = tshark(&scratch.capture(trial), "tls.handshake", &fields);
    let column = |index: usize| -> Vec<String> {
        rows.iter().map(|row| row[index].clone()).filter(|value| !value.is_empty()).collect()
    };
    let randoms = column(0);
    assert_eq!(randoms.len(), 2);
    Drawn { randoms, certificate: column(1).remove(0) }
}

const TLS_1_2: &str = "size = '1 kB'\nsecurity = 'tls'\nversion = '1.2'\nseed = 7\n";

#[test]
fn a_simulation_leaves_nothing_in_the_certificate_cache() {
    let scratch = Scratch::new();
    let study = scratch.file("sim.toml", format!("{TLS_1_2}lab = 'sim'\nmutual = true"));
    Ran::from(with_own_cache(&scratch, &["run", &study]).output().unwrap()).ok();
    assert!(!Path::new(&scratch.path("cache/wiretoll/certificates-1")).exists());
}

#[test]
fn a_real_lab_draws_nothing_from_the_seed_even_after_a_simulated_case() {
    if !has("tshark") {
        return;
    }
    // Each real trial of the second round follows the simulated ones of the first.
    let study = format!(
        "{TLS_1_2}repeats = 2\nstack = ['openssl', 'rustls', 'mbedtls']\n\
         [[case]]\nlab = 'sim'\n[[case]]\nlab = 'embedded'"
    );
    let mut simulated = Vec::new();
    let mut real = Vec::new();
    for _ in 0..2 {
        let scratch = Scratch::new();
        let study = scratch.file("both.toml", &study);
        Ran::from(with_own_cache(&scratch, &["run", &study]).output().unwrap()).ok();
        for trial in scratch.trials() {
            let list = if trial["params"]["lab"] == "sim" { &mut simulated } else { &mut real };
            list.push(drawn(&scratch, &trial));
        }
    }
    assert_all_new(&simulated, &real);
}

#[test]
fn serve_draws_nothing_from_the_seed() {
    if !has("tshark") || !has("curl") || !can("lab = host") {
        return;
    }
    let study = format!("{TLS_1_2}lab = 'sim'\nrepeats = 1");
    let scratch = Scratch::new();
    scratch.run(&study, &[]).ok();
    let simulated = drawn(&scratch, &scratch.trials()[0]);
    assert_all_new(&[simulated], &[served(&study), served(&study)]);
}

fn served(study: &str) -> Drawn {
    let scratch = Scratch::new();
    let study = scratch.file("served.toml", study);
    let arguments = ["serve", &study, "--json", "--count", "1", "--listen", "127.0.78.1"];
    let mut serve = with_own_cache(&scratch, &arguments);
    let mut serve = serve.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut lines = BufReader::new(serve.stdout.take().unwrap()).lines();
    let offer: Value = serde_json::from_str(&lines.next().unwrap().unwrap()).unwrap();
    let url = offer["servers"][0]["url"].as_str().unwrap();
    let fetched = Command::new("curl").args(["-skf", "--noproxy", "*", url]).output().unwrap();
    if !fetched.status.success() {
        serve.kill().unwrap();
    }
    assert!(serve.wait().unwrap().success());
    drawn(&scratch, &scratch.trials()[0])
}

/// `real` is from two runs, each of which began with an empty cache.
#[track_caller]
fn assert_all_new(simulated: &[Drawn], real: &[Drawn]) {
    let mut seen: BTreeSet<_> = simulated.iter().flat_map(|drawn| &drawn.randoms).collect();
    for random in real.iter().flat_map(|drawn| &drawn.randoms) {
        assert!(seen.insert(random), "{random} came up again");
    }
    let seeded: BTreeSet<_> = simulated.iter().map(|drawn| &drawn.certificate).collect();
    let fresh: BTreeSet<_> = real.iter().map(|drawn| &drawn.certificate).collect();
    assert_eq!((seeded.len(), fresh.len()), (1, 2));
    assert!(seeded.is_disjoint(&fresh));
}
