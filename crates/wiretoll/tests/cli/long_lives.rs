//! A device that reports every quarter of an hour from behind a NAT, judged by tshark.

use std::collections::BTreeSet;

use crate::common::*;
use crate::new_keys::Run;

const REPORTS: &str = "lab = 'sim'\nworkload = 'post'\nsize = '120 B'\ninterval = '15 min'\n\
                       link = 'lte-m'\nnat_timeout = '30 s'\nkeep_alive = 'none'";
const MONTH: usize = 30 * 24 * 4;
const SERVER_HELLO: &str = "dtls.handshake.type == 2";
const SERVER_KEY_EXCHANGE: &str = "dtls.handshake.type == 12";
/// 2.04, Changed.
const COAP_ANSWER: &str = "coap.code == 68";

#[test]
fn a_month_of_dtls_takes_one_handshake_with_an_id_and_one_for_each_report_without() {
    if !has("tshark") {
        return;
    }
    let settings =
        ["requests=2880", "security=dtls", "certificate=psk", "connection_id=true,false"];
    let run = Run::of(REPORTS, &settings);
    assert_eq!([run.count(0, SERVER_HELLO), run.count(0, COAP_ANSWER)], [1, MONTH]);
    assert_eq!([run.count(1, SERVER_HELLO), run.count(1, COAP_ANSWER)], [MONTH, MONTH]);
}

#[test]
fn a_server_goes_on_answering_when_a_month_of_cut_connections_has_piled_up() {
    if !has("tshark") {
        return;
    }
    let run = Run::of(REPORTS, &["requests=2880", "protocol=mqtt"]);
    // PUBACK. Each report but the first tries the old connection, and is reset.
    assert_eq!(run.count(0, "mqtt.msgtype == 4"), MONTH);
    let mut reset = run.field(0, "tcp.flags.reset == 1 && tcp.srcport == 1883", "tcp.dstport");
    reset.dedup();
    assert_eq!(reset.len(), MONTH - 1);
}

#[test]
fn every_report_gets_through_runs_of_losses() {
    if !has("tshark") {
        return;
    }
    let study = format!(
        "{REPORTS}\nrequests = 200\nloss = '10%'\nloss_burst = 4\ndns = true\n\
         [[case]]\nprotocol = 'coap'\n[[case]]\nprotocol = 'mqtt'\nkeep_alive = '24 s'\n\
         [[case]]\nprotocol = 'http/1.1'"
    );
    let run = Run::of(&study, &[]);
    // tshark does not dissect a segment that it takes for a retransmission. A PUBACK begins 40 02.
    let answers = [COAP_ANSWER, "tcp.payload[0:2] == 40:02", "tcp.payload contains \"HTTP/1.1 2\""];
    for (index, answer) in answers.into_iter().enumerate() {
        // One answer in each quarter of an hour, whatever was sent twice.
        let times = run.field(index, answer, "frame.time_relative");
        let mut times: Vec<f64> = times.iter().map(|time| time.parse().unwrap()).collect();
        times.dedup_by(|later, earlier| *later - *earlier < 900.0);
        assert_eq!(times.len(), 200, "{answer}");
    }
}

#[test]
fn a_connection_is_kept_alive_while_it_waits_for_a_slower_one() {
    if !has("tshark") {
        return;
    }
    // At 5% an exchange fails five times in a row once in 100,000, and there are 240.
    let settings = ["requests=10", "security=dtls", "certificate=psk", "connections=8", "loss=5%"];
    let timers = ["interval=1min", "nat_timeout=25s", "keep_alive=24s"];
    let run = Run::of(REPORTS, &[&settings[..], &timers].concat());
    let mut ports = run.field(0, "coap.code == 2", "udp.srcport");
    ports.sort();
    ports.dedup();
    assert_eq!(ports.len(), 8);
}

#[test]
fn a_dtls_key_exchange_that_overtakes_its_hello_is_still_read() {
    let settings = ["requests=150", "security=dtls", "certificate=ecdsa-p384", "loss=20%"];
    let run = Run::of(REPORTS, &settings);
    for connection in connections(&run.trials[0]) {
        let handshake = &connection["handshake"];
        if handshake["complete"] != true {
            continue;
        }
        let messages = handshake["messages"].as_array().unwrap();
        let place = |kind: &str| messages.iter().position(|message| message["type"] == kind);
        assert!(place("ServerHello") < place("ServerKeyExchange"), "{handshake}");
        // The certificate's signature, and that of the key exchange.
        let checks =
            serde_json::json!({"operation": "ecdsa_verify", "key": "secp384r1", "count": 2});
        assert!(handshake["work"]["client"].as_array().unwrap().contains(&checks), "{handshake}");
        assert_eq!(connection["group"], "x25519");
    }
    if !has("tshark") {
        return;
    }
    // Messages are listed in the protocol's order, so only the capture shows who came first.
    let filter = format!("{SERVER_HELLO} || {SERVER_KEY_EXCHANGE}");
    let mut greeted_ports = BTreeSet::new();
    let mut overtaken = 0;
    for frame in tshark(&run.capture(0), &filter, &["udp.dstport", "dtls.handshake.type"]) {
        if frame[1].split(',').any(|kind| kind == "2") {
            greeted_ports.insert(frame[0].clone());
        } else if !greeted_ports.contains(&frame[0]) {
            overtaken += 1;
        }
    }
    assert!(overtaken > 0);
}
