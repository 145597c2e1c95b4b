//! Mbed TLS and DTLS connection ids, against tshark and against other libraries.

use std::collections::BTreeSet;
use std::net::{SocketAddr, UdpSocket};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::Value;

use crate::common::*;
use crate::serve::Serve;

/// The type of a DTLS record that bears a connection id (RFC 9146, 4).
const WITH_ID: u8 = 25;

fn environment(scratch: &Scratch) -> Value {
    serde_json::from_slice(&std::fs::read(scratch.path("out/environment.json")).unwrap()).unwrap()
}

#[test]
fn tshark_reads_the_request_in_every_kind_of_handshake() {
    if !has("tshark") {
        return;
    }
    let study = "repeats = 1\nstack = 'mbedtls'\nsecurity = 'tls'\nsize = '100 B'\n\
        [[case]]\nname = '1.3'\nresume = ['none', 'ticket', '0-rtt']\n\
        [[case]]\nname = 'retry'\nhello_retry = true\ncertificate = 'rsa-2048'\nmutual = true\n\
        [[case]]\nname = 'psk'\ncertificate = 'psk'\ngroup = 'none'\n\
        [[case]]\nname = '1.2'\nversion = '1.2'\nresume = ['none', 'ticket', 'id']\n\
        [[case]]\nname = 'dtls'\nsecurity = 'dtls'\nchain = 3\nmtu = 576";
    let scratch = Scratch::new();
    scratch.run(study, &[]).ok();
    for trial in scratch.trials() {
        let case = &trial["params"];
        let read = tshark(&scratch.capture(&trial), "http || coap", &["frame.number"]);
        assert_eq!(read.len(), 2, "a request and its answer in {case}");
        assert_eq!(trial["connections"][0]["resumed"], case["resume"] != "none", "{case}");
        if trial["case"] == "dtls" {
            let fragments = "ip.flags.mf == 1";
            assert!(tshark(&scratch.capture(&trial), fragments, &["frame.number"]).is_empty());
        }
    }
    let version = environment(&scratch)["stacks"]["mbedtls"].to_string();
    assert!(version.starts_with("\"Mbed TLS 3.6.") && !version.contains("2.28"), "{version}");
}

#[test]
fn what_3_6_has_dropped_runs_on_2_28_if_that_is_built_in() {
    let study = "repeats = 1\nstack = 'mbedtls'\nsecurity = 'tls'\nsize = '50 kB'\n\
        [[case]]\nname = 'old'\nversion = ['1.0', '1.1']\nresume = ['none', 'ticket']\n\
        mutual = [false, true]\n\
        [[case]]\nname = '3des'\ncipher_suite = 'TLS_RSA_WITH_3DES_EDE_CBC_SHA'";
    let scratch = Scratch::new();
    let ran = scratch.run(study, &[]);
    if !cfg!(feature = "mbedtls") {
        assert!(ran.err.contains("--features mbedtls"), "{}", ran.err);
        return;
    }
    ran.ok();
    for trial in scratch.trials() {
        assert_eq!(trial["status"], "ok", "{trial}");
        assert_eq!(tshark(&scratch.capture(&trial), "http", &["frame.number"]).len(), 2);
    }
    let version = environment(&scratch)["stacks"]["mbedtls"].to_string();
    assert!(version.starts_with("\"Mbed TLS 2.28.") && !version.contains("3.6"), "{version}");
}

#[test]
fn a_connection_id_carries_one_session_through_a_forgetful_nat() {
    if !has("tshark") || !has_kernel_lab() {
        return;
    }
    let study = "repeats = 1\nlab = 'kernel'\nsecurity = 'dtls'\ncertificate = 'psk'\n\
        connection_id = true\nworkload = 'post'\nsize = '120 B'\nrequests = 3\n\
        interval = '600 ms'\nnat_timeout = '300 ms'\nkeep_alive = 'none'";
    let scratch = Scratch::new();
    scratch.run(study, &[]).ok();
    let trial = &scratch.trials()[0];
    assert_eq!(trial["params"]["stack"], "mbedtls");
    let count = |filter| tshark(&scratch.capture(trial), filter, &["frame.number"]).len();
    const SERVER_HELLO: &str = "dtls.handshake.type == 2";
    const CHANGED: &str = "coap.code == 68";
    assert_eq!([count(SERVER_HELLO), count(CHANGED)], [1, 3]);

    let refused = Scratch::new().run(study, &["stack=openssl"]);
    let words = refused.err.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(words.contains("openssl: it has no DTLS connection ids"), "{words}");
}

#[test]
fn curl_and_libcoap_are_answered_by_an_mbedtls_server() {
    if !has("curl") || !has("coap-client-gnutls") {
        return;
    }
    for version in ["version=1.2", "version=1.3"] {
        let settings = ["security=tls", "stack=mbedtls", "protocol=http/2", version];
        let Some(mut serve) = Serve::start(&settings) else { return };
        let mut curl = Command::new("curl");
        curl.args(["-skf", "--http2", "--noproxy", "*"]);
        let body = curl.arg(format!("https://{}/50000", serve.address())).output().unwrap().stdout;
        assert_eq!(body.len(), 50_000);
        serve.next_is_ok();
    }
    // This client has no connection ids, and is served without one.
    let settings = ["security=dtls", "certificate=psk", "connection_id=true"];
    let Some(mut serve) = Serve::start(&settings) else { return };
    let mut client = Command::new("coap-client-gnutls");
    client.args(["-u", "device-0001", "-k", "wiretoll-lab-psk", "-B", "20"]).stdin(Stdio::null());
    let body = client.arg(format!("coaps://{}/3000", serve.address())).output().unwrap().stdout;
    assert!(body.len() >= 3000);
    serve.next_is_ok();
}

#[test]
fn an_mbedtls_client_calls_an_openssl_server_and_checks_its_certificate() {
    for (scheme, keys) in
        [("https", "version=1.3"), ("https", "version=1.2"), ("coaps", "security=dtls")]
    {
        let security = if scheme == "https" { "security=tls" } else { "security=dtls" };
        let Some(mut serve) = Serve::start(&[security, keys, "stack=openssl"]) else { return };
        let url = format!("{scheme}://{}/20000", serve.address());
        let study = format!("repeats = 1\nstack = 'mbedtls'\nurl = '{url}'\n");
        Scratch::new().run(&format!("{study}ca = {}", serve.offer["ca"]), &[keys]).ok();
        serve.next_is_ok();

        let scratch = Scratch::new();
        scratch.run(&study, &[keys]);
        let reason = scratch.trials()[0]["reason"].to_string();
        assert!(reason.contains("the certificate is refused"), "{reason}");
    }
}

/// A NAT that gives each record with an id a new port. It also holds the first such record back
/// until the client has repeated its request, and then lets it come from yet another port.
struct Nat {
    inside: UdpSocket,
    server: SocketAddr,
    /// The last is in use.
    outside: Vec<UdpSocket>,
    late: UdpSocket,
    held: Option<Vec<u8>>,
    has_held: bool,
}

fn socket() -> UdpSocket {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    socket.set_nonblocking(true).unwrap();
    socket
}

impl Nat {
    fn pass_up(&mut self, datagram: &[u8]) {
        if datagram[0] == WITH_ID && !self.has_held {
            self.has_held = true;
            self.held = Some(datagram.into());
            return;
        }
        if datagram[0] == WITH_ID {
            self.outside.push(socket());
        }
        self.outside.last().unwrap().send_to(datagram, self.server).unwrap();
        if let Some(held) = self.held.take() {
            // A copy with a higher number, which does not authenticate.
            const NUMBER_AT: usize = 9;
            let mut damaged = held.clone();
            damaged[NUMBER_AT] += 1;
            self.late.send_to(&damaged, self.server).unwrap();
            self.late.send_to(&held, self.server).unwrap();
        }
    }

    fn run(&mut self, is_over: &AtomicBool) {
        let mut buffer = [0; 2048];
        let mut client = None;
        while !is_over.load(Ordering::Relaxed) {
            if let Ok((len, sender)) = self.inside.recv_from(&mut buffer) {
                client = Some(sender);
                self.pass_up(&buffer[..len]);
            }
            if let Ok(len) = self.outside.last().unwrap().recv(&mut buffer) {
                self.inside.send_to(&buffer[..len], client.unwrap()).unwrap();
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

#[test]
fn serve_follows_only_a_newer_record_and_keeps_the_session_in_one_trial() {
    let keys = ["security=dtls", "certificate=psk", "connection_id=true"];
    let Some(mut serve) = Serve::start(&keys) else { return };
    let mut nat = Nat {
        inside: socket(),
        server: serve.address(),
        outside: vec![socket()],
        late: socket(),
        held: None,
        has_held: false,
    };
    let study = format!("repeats = 1\nurl = 'coaps://{}/3000'", nat.inside.local_addr().unwrap());
    let is_over = AtomicBool::new(false);
    let ran = std::thread::scope(|scope| {
        scope.spawn(|| nat.run(&is_over));
        let ran = Scratch::new().run(&study, &keys);
        is_over.store(true, Ordering::Relaxed);
        ran
    });
    ran.ok();
    assert!(nat.late.recv(&mut [0]).is_err(), "an older record moved the client");

    // The first is the client's warming up.
    serve.next_is_ok();
    let trial = serve.next_is_ok();
    let capture = serve.scratch.capture(&trial);
    let ports = tshark(&capture, "udp.dstport == 5684", &["udp.srcport"]);
    // One for the handshake, one for each of three blocks, and one for the goodbye.
    assert_eq!(BTreeSet::from_iter(ports).len(), 5);
    assert_eq!(tshark(&capture, "udp.srcport == 5684", &["frame.number"]).len(), 3 + 3 + 1);
}

#[test]
fn one_seed_gives_the_same_captures_on_a_lossy_link() {
    // On this MTU a lost datagram lets a ServerKeyExchange come before its ServerHello.
    let study = "repeats = 2\nlab = 'sim'\nseed = 5\nstack = 'mbedtls'\nsize = '1 kB'\n\
        requests = 10\ninterval = '5 min'\nreconnect = true\nrtt = '200 ms'\nloss = '10%'\n\
        [[case]]\nname = 'tls'\nsecurity = 'tls'\nresume = ['none', '0-rtt']\n\
        [[case]]\nname = 'dtls'\nsecurity = 'dtls'\nmtu = 400\nconnection_id = [false, true]";
    let captures = |settings: &[&str]| {
        let scratch = Scratch::new();
        scratch.run(study, settings).ok();
        let read = |trial: &Value| std::fs::read(scratch.capture(trial)).unwrap();
        BTreeSet::from_iter(scratch.trials().iter().map(read))
    };
    let first = captures(&[]);
    assert_eq!(first.len(), 8);
    assert!(first == captures(&[]));
    assert!(first.is_disjoint(&captures(&["seed=6"])));
}
