//! CoAP with OSCORE and EDHOC, and CoAP's large bodies.

use std::process::Command;

use serde_json::{Value, json};

use crate::common::*;

const STUDY: &str = "lab = 'sim'\nrepeats = 1\nrtt = '100 ms'\nworkload = 'post'\n\
    security = 'oscore'\nsize = '120 B'\nrequests = 3\ninterval = '15 min'\n";
const KEYINGS: [&str; 2] = ["certificate=ecdsa-p256", "certificate=psk"];
const PLAIN: [&str; 2] = ["security=none", "protocol=coap"];
/// Ethernet, IPv4 and UDP.
const HEADERS: u64 = 42;

/// A study's one trial, which must have gone well.
struct Run {
    scratch: Scratch,
    trial: Value,
}

impl Run {
    #[track_caller]
    fn with(settings: &[&str]) -> Self {
        let scratch = Scratch::new();
        scratch.run(STUDY, settings).ok();
        let trial = scratch.trials().remove(0);
        assert_eq!(trial["status"], "ok", "{settings:?}: {}", trial["reason"]);
        Self { scratch, trial }
    }

    fn first(&self) -> &Value {
        &connections(&self.trial)[0]
    }

    fn count(&self, filter: &str) -> usize {
        tshark(&self.scratch.capture(&self.trial), filter, &["frame.number"]).len()
    }

    /// The inner code and payload length of each message that tshark decrypts and authenticates.
    fn decrypted(&self) -> Vec<String> {
        let capture = self.scratch.capture(&self.trial);
        let keys = capture.with_extension("oscore_contexts");
        std::fs::copy(keys, self.scratch.path("oscore_contexts")).unwrap();
        let mut tshark = Command::new("tshark");
        tshark.env("WIRESHARK_CONFIG_DIR", self.scratch.path("")).arg("-nr").arg(capture);
        tshark.args(["-Y", "oscore.code && !oscore.tag_check_failed", "-T", "fields"]);
        tshark.args(["-e", "oscore.code", "-e", "oscore.payload_length"]);
        let out = Ran::from(tshark.output().unwrap()).ok().out;
        out.lines().map(|line| line.trim().replace('\t', " ")).collect()
    }
}

#[test]
fn a_standing_secret_adds_what_rfc_8613_says_and_no_handshake() {
    let plain = Run::with(&PLAIN);
    let run = Run::with(&["certificate=psk"]);
    let params = &run.trial["params"];
    assert_eq!([&params["security"], &params["protocol"]], ["oscore", "coap"]);
    assert_eq!(params["certificate"], "psk");
    // The tag, the hidden code and a marker, and the option: empty in an answer, and in a request
    // with flags, a partial IV and a kid.
    let (up, down) = (8 + 2 + 4, 8 + 2 + 1);
    assert_eq!(int(&run.trial["bytes_up"]), int(&plain.trial["bytes_up"]) + 3 * up);
    assert_eq!(int(&run.trial["bytes_down"]), int(&plain.trial["bytes_down"]) + 3 * down);

    let analysis = analyze(run.scratch.capture(&run.trial), &[]);
    let connection = &connections(&analysis)[0];
    assert_eq!(connection["security"], "oscore");
    assert_eq!(connection["layers"]["security"], 3 * (up + down));
    assert_eq!(connection["basis"]["layers.security"], "inferred");
    assert_eq!(connection["cleartext_bytes"], bytes(&plain.trial));
    assert!(connection["handshake"].is_null());
}

#[test]
fn edhoc_takes_one_round_trip_and_the_sizes_of_rfc_9528() {
    let run = Run::with(&["requests=1"]);
    let params = &run.trial["params"];
    assert_eq!([&params["certificate"], &params["group"]], ["ecdsa-p256", "secp256r1"]);
    assert_eq!(params["mutual"], true);
    let handshake = &run.first()["handshake"];
    let messages = handshake["messages"].as_array().unwrap();
    // Table 1: static Diffie-Hellman keys, by kid.
    assert_eq!(messages.iter().map(|it| int(&it["bytes"])).collect::<Vec<_>>(), [37, 45, 19]);
    assert_eq!(handshake["operations"]["client"], json!({ "scalar_mult": 4 }));
    assert_near(float(&run.trial["elapsed_s"]), 0.2, 1e-6, "two round trips with the request");
    // A header and a token, the path, the content format, a marker, and CBOR's `true`.
    let first = HEADERS + 6 + 18 + 2 + 1 + 1 + 37;
    let second = HEADERS + 6 + 2 + 1 + 45;
    assert_eq!(bytes(&run.first()["phases"]["handshake"]), first + second + 19);

    let alone = Run::with(&["workload=handshake"]);
    assert_eq!(alone.first()["handshake"]["round_trips"], 2);
    assert_eq!(bytes(&alone.first()["phases"]["handshake"]), bytes(&alone.trial));
}

#[test]
fn tshark_decrypts_the_capture_with_the_saved_contexts() {
    if !has("tshark") {
        return;
    }
    // POST is code 2, and its answer 2.04 is 68. GET is 1, and 2.05 is 69.
    assert_eq!(Run::with(&["certificate=psk"]).decrypted(), ["2 120", "68"].repeat(3));
    let blocks = ["workload=get", "size=2500B", "requests=1", "confirmable=false"];
    assert_eq!(Run::with(&blocks).decrypted(), ["1", "69 1024", "1", "69 1024", "1", "69 452"]);
    // A tshark that does not know the combined request cannot open that one.
    let combined = Run::with(&[]).decrypted();
    assert_eq!(combined[combined.len() - 5..], ["68", "2 120", "68", "2 120", "68"]);
}

#[test]
fn a_context_outlives_the_nat_without_a_keep_alive_or_a_handshake() {
    for keying in KEYINGS {
        let direct = Run::with(&[keying]);
        let forgotten = Run::with(&[keying, "nat_timeout=30s", "keep_alive=none"]);
        assert_eq!(bytes(&forgotten.trial), bytes(&direct.trial));
        // Two pauses with three pings each, and their answers.
        let pinged = Run::with(&[keying, "nat_timeout=5min"]);
        assert_eq!(bytes(&pinged.first()["phases"]["idle"]), 2 * 3 * 2 * (HEADERS + 4));
    }
}

#[test]
fn reconnecting_runs_edhoc_anew_but_a_standing_secret_counts_on() {
    let afresh = Run::with(&["reconnect=true", "requests=100"]);
    assert_eq!(connections(&afresh.trial).len(), 100);
    assert!(connections(&afresh.trial).iter().all(|it| it["handshake"]["complete"] == true));
    assert_eq!(bytes(&afresh.trial), 100 * bytes(afresh.first()));
    if has("tshark") {
        let run = Run::with(&["reconnect=true", "certificate=psk"]);
        let capture = run.scratch.capture(&run.trial);
        let numbers = tshark(&capture, "coap.code == 2", &["coap.opt.object_security_piv"]);
        assert_eq!(numbers.concat(), ["00", "01", "02"]);
    }
}

#[test]
fn lost_messages_are_resent_unchanged_and_never_refused() {
    for keying in KEYINGS {
        let lossy = [keying, "loss=10%", "size=40kB", "connections=4", "reconnect=true"];
        let run = Run::with(&lossy);
        assert!(int(&run.first()["layers"]["retransmitted"]) > 0);
        if has("tshark") {
            assert_eq!(run.count("coap.code >= 128"), 0);
        }
        Run::with(&[keying, "loss=20%", "confirmable=false", "requests=50"]);
        Run::with(&[keying, "connections=64", "reconnect=true", "servers=3"]);
    }
}

#[test]
fn one_seed_gives_one_capture() {
    let capture = |seed: &str| {
        let run = Run::with(&[seed, "loss=10%", "reconnect=true", "device=nrf9160"]);
        std::fs::read(run.scratch.capture(&run.trial)).unwrap()
    };
    assert_eq!(capture("seed=1"), capture("seed=1"));
    assert_ne!(capture("seed=1"), capture("seed=2"));
}

#[test]
fn a_device_is_held_for_as_long_as_its_price_says() {
    let elapsed_and_priced = |multiplication: &str, cipher: &str| {
        let run = Run::with(&[
            "requests=1",
            "device=nrf9160",
            &format!("profile.cpu.operations.scalar_mult.secp256r1={multiplication}"),
            &format!("profile.cpu.ciphers.aes-ccm={cipher}"),
        ]);
        let computed = &run.trial["computed_in_loop"];
        [&run.trial["elapsed_s"], &computed["handshakes_s"], &computed["records_s"]].map(float)
    };
    let [quick_s, ..] = elapsed_and_priced("100 ms", "10 kB/s");
    let [slow_s, handshakes_s, records_s] = elapsed_and_priced("200 ms", "1 kB/s");
    assert_near(handshakes_s, 4.0 * 0.2, 1e-9, "four multiplications");
    // In the clear, the request has 131 bytes and its answer 6.
    assert_near(records_s, 0.137, 1e-9, "both messages");
    // The first multiplication comes before the first frame, and the answer is opened after the
    // last.
    assert_near(slow_s - quick_s, 3.0 * 0.1 + 0.131 - 0.0131, 1e-3, "the time between frames");
}

#[test]
fn the_kernel_lab_gives_the_same_bytes() {
    if !has_kernel_lab() {
        return;
    }
    for keying in KEYINGS {
        let quick = [keying, "interval=0s", "rtt=2ms", "size=3kB"];
        let real = Run::with(&[&quick[..], &["lab=kernel"]].concat());
        assert_eq!(bytes(&real.trial), bytes(&Run::with(&quick).trial));
        if has("tshark") {
            assert_eq!(real.decrypted().last().unwrap(), "68");
        }
    }
}

#[test]
fn what_oscore_cannot_do_is_refused_with_a_remedy() {
    let refused: [(&[&str], &str); 6] = [
        (&["protocol=mqtt"], "mqtt does not run with security = \"oscore\""),
        (&["certificate=rsa-2048"], "\"psk\" for a standing secret"),
        (&["group=x25519"], "use secp256r1"),
        (&["workload=stream"], "does not carry the UDP stream"),
        (&["workload=command", "command=true"], "own client and server"),
        (&["workload=handshake", "certificate=psk"], "has no handshake"),
    ];
    for (settings, remedy) in refused {
        Scratch::new().run(STUDY, settings).fails(2, &[remedy]);
    }
}

#[test]
fn other_stacks_captures_are_recognised() {
    let Some(folder) = shared("cases/captures") else { return };
    let protected = analyze(folder.join("oscore.pcap"), &[]);
    assert_eq!(connections(&protected)[0]["security"], "oscore");
    assert_eq!(connections(&protected)[0]["layers"]["security"], 5 * (14 + 11));
    let boards = analyze(folder.join("edhoc-between-boards.pcap"), &[]);
    let connection = &connections(&boards)[0];
    assert_eq!(connection["security"], "oscore");
    assert_eq!(connection["handshake"]["complete"], true);
    assert_eq!(bytes(&connection["phases"]["handshake"]), bytes(connection));
}

#[test]
fn a_body_may_outlast_twelve_bits_of_blocks_and_all_message_ids() {
    // 70,000 blocks of 64 bytes.
    let small = ["mtu=200", "size=4480kB", "requests=1"];
    let download = Run::with(&[&small[..], &PLAIN, &["workload=get"]].concat());
    assert_eq!(download.first()["packets_down"], 70_000);
    let upload = Run::with(&["mtu=200", "size=400kB", "requests=1"]);
    if has("tshark") {
        assert_eq!(upload.decrypted().iter().filter(|message| *message == "95").count(), 6249);
        assert_eq!(download.count("coap.code == 69 && coap.opt.block_number == 69999"), 1);
    }
    Scratch::new().run(STUDY, &["size=2GB"]).fails(2, &["1 GB for coap"]);
    Scratch::new().run(STUDY, &["size=68MB", "mtu=200"]).fails(2, &["67108864 B", "larger mtu"]);
}
