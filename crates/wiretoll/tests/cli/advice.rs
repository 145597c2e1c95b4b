//! `advise` on habits of the handshake and on result folders. `drains` has the lab judge it.

use std::path::PathBuf;

use serde_json::Value;

use crate::common::*;

const BASE: &str =
    "repeats = 1\nsecurity = 'tls'\nsize = '2 kB'\nrate = '10 Mbit/s'\nrtt = '10 ms'\n";

fn capture(scratch: &Scratch, keys: &str) -> PathBuf {
    let lines: std::collections::BTreeMap<_, _> =
        BASE.lines().chain(keys.lines()).filter_map(|line| line.split_once(" = ")).collect();
    let study: String = lines.iter().map(|(key, value)| format!("{key} = {value}\n")).collect();
    scratch.run(&study, &[]).ok();
    scratch.capture(&scratch.trials()[0])
}

fn advise(input: impl AsRef<std::path::Path>, flags: &[&str]) -> Value {
    wiretoll(&[&["advise", input.as_ref().to_str().unwrap(), "--json"], flags].concat()).json()
}

fn ids(advice: &Value) -> Vec<&str> {
    advice["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|finding| finding["id"].as_str().unwrap())
        .collect()
}

fn finding<'a>(advice: &'a Value, id: &str) -> &'a Value {
    advice["findings"]
        .as_array()
        .unwrap()
        .iter()
        .find(|finding| finding["id"] == id)
        .unwrap_or_else(|| panic!("no {id} in {advice}"))
}

#[test]
fn a_closing_reset_does_not_move_an_estimate() {
    // In the lab this exchange takes 5,032 bytes with TLS 1.2, and 5,147 with TLS 1.3.
    let advice = advise(fixture("reset-at-close.pcapng"), &[]);
    assert_near(float(&finding(&advice, "old-version")["saves"]["bytes"]), -115.0, 0.1, "bytes");
}

#[test]
fn each_habit_is_found_where_it_is_and_not_where_it_is_mended() {
    let pauses = "protocol = 'mqtt'\nworkload = 'post'\nrequests = 2\ninterval = '4.5 s'";
    let stream = "security = 'none'\nworkload = 'stream'\nduration = '50 ms'\ndatagram";
    let cases = [
        ("hello-retry", "hello_retry = true".to_string(), "hello_retry = false".to_string()),
        (
            "reconnects",
            "requests = 3\nreconnect = true\nresume = 'ticket'".into(),
            "requests = 3".into(),
        ),
        (
            "parallel-connections",
            "connections = 3\nresume = 'ticket'".into(),
            "protocol = 'http/2'\nrequests = 3".into(),
        ),
        ("small-records", "record = 50".into(), "size = '200 kB'".into()),
        ("fragmentation", format!("{stream} = 2048"), format!("{stream} = 1024")),
        ("keep-alives", format!("{pauses}\nkeep_alive = '1.1 s'"), pauses.into()),
        ("radio-tail", "requests = 4\ninterval = '1.2 s'".into(), "requests = 4".into()),
    ];
    if has_kernel_lab() {
        for (id, wasteful, mended) in &cases {
            let found = advise(capture(&Scratch::new(), wasteful), &["--device", "lg-g-watch-r"]);
            assert_eq!(ids(&found), [*id]);
            assert!(
                float(&finding(&found, id)["saves"]["energy_j"]) > 0.0
                    && finding(&found, id)["study"].is_string(),
                "{found}"
            );
            assert_eq!(
                ids(&advise(capture(&Scratch::new(), mended), &["--device", "lg-g-watch-r"])),
                [""; 0],
                "{mended}"
            );
        }
    }
    assert!(
        ids(&advise(fixture("handshakes/kx-tls10-RSA-rc4-oneway.pcap"), &[]))
            .contains(&"weak-cipher")
    );
    assert!(!ids(&advise(fixture("handshakes/tls12-chacha20.pcap"), &[])).contains(&"weak-cipher"));
}

#[test]
fn the_outlook_and_the_forecast_are_plain_arithmetic() {
    let path = fixture("handshakes/tls13-full.pcap");
    let advice = advise(&path, &["--device", "nrf9160", "--every", "15min"]);
    let whole = analyze(&path, &["--device", "nrf9160"]);
    let before = &advice["before"];
    let watts = float(&whole["energy"]["net_j"]) / 900.0 + float(&whole["energy"]["idle_w"]);
    assert_near(
        float(&before["bytes_per_month"]),
        (float(&whole["capture"]["bytes"]) - float(&whole["connections"][0]["layers"]["link"]))
            * 96.0
            * 30.0,
        1e-9,
        "bytes",
    );
    assert_near(
        float(&before["battery_days"]),
        2.0 * 3600.0 * 3.7 / watts / 86_400.0,
        1e-9,
        "days",
    );
    assert!(
        ["battery_days_low", "battery_days", "battery_days_high"]
            .map(|key| float(&before[key]))
            .is_sorted()
    );
    // ML-KEM-768 has a 1,184-byte key and a 1,088-byte ciphertext.
    assert!(
        (2272.0..2272.0 + 4.0 * 66.0 + 1.0)
            .contains(&float(&advice["post_quantum"][0]["adds"]["bytes"]))
    );
}

#[test]
fn a_ranking_meets_its_needs_and_never_picks_what_is_broken() {
    let scratch = Scratch::new();
    let study = "repeats = 2\nsize = '1 kB'\nsecurity = 'tls'\n\
        [[case]]\nname = 'plain'\nsecurity = 'none'\n\
        [[case]]\nname = 'rc4'\ncipher_suite = 'TLS_PSK_WITH_RC4_128_SHA'\n\
        [[case]]\nname = 'psk'\nversion = '1.2'\ncertificate = 'psk'\n\
        [[case]]\nname = 'ecdsa'\n\
        [[case]]\nname = 'hybrid'\ngroup = 'X25519MLKEM768'";
    scratch.run(study, &[]).ok();
    for (flags, best) in [
        (&[][..], "psk"),
        (&["--require", "forward-secrecy"], "ecdsa"),
        (&["--require", "post-quantum", "--device", "esp32", "--every", "1h"], "hybrid"),
    ] {
        let advice = advise(scratch.path("out"), flags);
        assert_eq!(
            (&advice["ranking"][0]["case"], &advice["ranking"][0]["rank"]),
            (&best.into(), &1.into())
        );
    }
    assert!(ids(&advise(scratch.path("out"), &["--require", "post-quantum,mutual"])).is_empty());
}

#[test]
fn an_imported_static_key_exchange_has_no_forward_secrecy() {
    let scratch = Scratch::new();
    let [fixed, fresh] = ["mbedtls-tls12-ECDH_ECDSA-oneway", "tls13-full"]
        .map(|name| fixture(&format!("handshakes/{name}.pcap")));
    let list = scratch.file("list.csv", format!("case,capture\nfixed,{fixed}\nfresh,{fresh}\n"));
    wiretoll(&["import", &list, "-o", &scratch.path("out")]).ok();
    let advice = advise(scratch.path("out"), &["--require", "forward-secrecy"]);
    assert_eq!(advice["ranking"][1]["ruled_out"], "no forward secrecy");
}

#[test]
fn the_causes_in_a_real_phone_s_capture_are_the_known_ones() {
    let Some(path) = shared("captures/public/phone-alexa-app.pcapng") else { return };
    let advice = advise(path, &[]);
    let count = |cause: &str| {
        int(&advice["findings"]
            .as_array()
            .unwrap()
            .iter()
            .find(|finding| finding["cause"] == cause)
            .unwrap()["count"])
    };
    assert_eq!(["not-offered", "refused", "raced"].map(count), [11, 2, 5]);
}
