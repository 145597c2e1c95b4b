//! DTLS records with connection ids, and connections that are silent for long.

use serde_json::Value;

use crate::common::*;

const STUDY: &str = "lab = 'sim'\nrepeats = 1\nrtt = '100 ms'\nworkload = 'post'\n\
    size = '120 B'\nrequests = 3\ninterval = '15 min'\n";
const WITH_IDS: &str = "security = 'dtls'\ncertificate = 'psk'\nconnection_id = true\n";

fn only(analysis: &Value) -> &Value {
    let [connection] = connections(analysis) else { panic!("{analysis}") };
    connection
}

fn phase_bytes(connection: &Value) -> [u64; 5] {
    PHASES.map(|phase| bytes(&connection["phases"][phase]))
}

#[test]
fn with_keys_the_payload_is_that_of_plain_coap_under_every_kind_of_cipher() {
    let plain = Scratch::new();
    plain.run(STUDY, &["protocol=coap"]).ok();
    let payload = &plain.trials()[0]["connections"][0]["layers"]["application"];
    let ciphers =
        ["AES_128_CCM_8", "AES_256_GCM_SHA384", "CHACHA20_POLY1305_SHA256", "AES_128_CBC_SHA256"];
    for cipher in ciphers {
        let scratch = Scratch::new();
        let suite = format!("cipher_suite=TLS_PSK_WITH_{cipher}");
        scratch.run(&format!("{STUDY}{WITH_IDS}"), &[&suite]).ok();
        let analysis = analyze(scratch.capture(&scratch.trials()[0]), &[]);
        let connection = only(&analysis);
        assert_eq!(connection["layers"]["application"], *payload, "{cipher}");
        assert_eq!(connection["handshake"]["connection_id"], true);
        assert!(connection["basis"]["phases"].is_null() && connection["doubts"].is_null());
        assert!(connection["basis"]["layers.application"].is_null());
    }
}

#[test]
fn the_phases_are_those_that_tshark_decrypts_and_the_same_without_keys() {
    if !has("tshark") || !has("editcap") {
        return;
    }
    let scratch = Scratch::new();
    scratch.run(&format!("{STUDY}{WITH_IDS}"), &[]).ok();
    let capture = scratch.capture(&scratch.trials()[0]);
    let sum = |filter: &str| -> u64 {
        let frames = tshark(&capture, filter, &["frame.len"]);
        frames.iter().map(|frame| frame[0].parse::<u64>().unwrap()).sum()
    };
    let (data, close) = (sum("coap"), sum("dtls.alert_message"));
    let expected = [0, sum("udp") - data - close, data, 0, close];
    assert!(data > 0 && close > 0);
    assert_eq!(phase_bytes(only(&analyze(&capture, &[]))), expected);

    scratch.shell(&format!("editcap --discard-all-secrets {} bare.pcapng", capture.display())).ok();
    let bare = analyze(scratch.path("bare.pcapng"), &[]);
    assert_eq!(phase_bytes(only(&bare)), expected);
    assert_eq!(only(&bare)["basis"]["layers.application"], "inferred");
}

#[test]
fn a_session_is_followed_from_port_to_port() {
    let Some(capture) = shared("cases/captures/dtls-cid-nat-rebinding.pcap") else { return };
    let analysis = analyze(capture, &[]);
    let connection = only(&analysis);
    // Six frames of the handshake, and seven exchanges, each on another port.
    assert_eq!([&connection["packets_up"], &connection["packets_down"]], [3 + 7, 3 + 7]);
    // Bodies of 67 and 24 bytes, less CCM_8's 16, and for the client less the hidden type.
    assert_eq!(connection["layers"]["application"], 7 * (50 + 8));
    assert_eq!(analysis["warnings"].as_array().unwrap().len(), 0);
}

#[test]
fn days_of_silence_do_not_end_a_connection() {
    let cases = "interval = '3 d'\n[[case]]\nname = 'plain'\nprotocol = ['coap', 'mqtt']\n\
        [[case]]\nname = 'tls'\nsecurity = 'tls'\nprotocol = ['mqtt', 'http/3']\n\
        [[case]]\nname = 'dtls'\nsecurity = 'dtls'";
    let scratch = Scratch::new();
    scratch.run(&STUDY.replace("interval = '15 min'\n", cases), &[]).ok();
    for trial in scratch.trials() {
        let analysis = analyze(scratch.capture(&trial), &[]);
        let idle_s = float(&only(&analysis)["phases"]["idle"]["duration_s"]);
        assert_near(idle_s, 6.0 * 86_400.0, 1e-5, "idle");
        assert_eq!(connections(&trial).len(), 1);
    }
}
