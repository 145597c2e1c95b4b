//! `serve` on loopback, with clients that behave as good and bad firmware does.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream, UdpSocket};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

use serde_json::Value;
use socket2::{Domain, SockRef, Socket, Type};

use crate::common::*;

/// Only a test that has failed waits this long.
const LONGEST_RUN_S: &str = "120";

pub struct Serve {
    child: Child,
    lines: BufReader<ChildStdout>,
    pub offer: Value,
    pub scratch: Scratch,
}

impl Serve {
    pub fn start(settings: &[&str]) -> Option<Self> {
        Self::after(":", settings)
    }

    /// Runs a shell's command first. Each test has an address of its own, so that none finds a
    /// port that another has just left.
    fn after(prelude: &str, settings: &[&str]) -> Option<Self> {
        use std::sync::atomic::{AtomicU8, Ordering};
        static NEXT_HOST: AtomicU8 = AtomicU8::new(1);
        if !can("lab = host") {
            return None;
        }
        let scratch = Scratch::new();
        let address = format!("127.0.77.{}", NEXT_HOST.fetch_add(1, Ordering::Relaxed));
        let line = format!("{prelude}; echo $$; exec \"$@\"");
        let mut child = Command::new("timeout")
            .args(["-k", "5", LONGEST_RUN_S, "sh", "-c", &line, "sh"])
            .args([env!("CARGO_BIN_EXE_wiretoll"), "serve", "--json", "--listen", &address])
            .args(["-o", &scratch.path("out")])
            .args(settings.iter().flat_map(|setting| ["--set", setting]))
            .env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"))
            .stdout(Stdio::piped())
            .stderr(std::fs::File::create(scratch.path("errors")).unwrap())
            .spawn()
            .unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap());
        let mut serve = Self { child, lines, offer: Value::Null, scratch };
        let process = serve.next();
        serve.offer = serve.next()["servers"][0].clone();
        serve.offer["process"] = process;
        Some(serve)
    }

    /// Waits for the next trial.
    #[track_caller]
    fn next(&mut self) -> Value {
        let mut line = String::new();
        self.lines.read_line(&mut line).unwrap();
        let errors = std::fs::read_to_string(self.scratch.path("errors")).unwrap();
        assert!(!line.is_empty(), "serve has ended: {errors}");
        serde_json::from_str(&line).unwrap()
    }

    #[track_caller]
    pub fn next_is_ok(&mut self) -> Value {
        let trial = self.next();
        assert_eq!(trial["status"], "ok", "{}", trial["reason"]);
        trial
    }

    #[track_caller]
    fn next_fails(&mut self, words: &str) {
        let trial = self.next();
        assert_eq!(trial["status"], "failed", "{words}: {trial}");
        assert!(trial["reason"].as_str().unwrap().contains(words), "{}", trial["reason"]);
    }

    fn signal(&self, name: &str) {
        let line = format!("kill -{name} {}", self.offer["process"]);
        Command::new("sh").args(["-c", &line]).stderr(Stdio::null()).status().unwrap();
    }

    fn origin(&self) -> &str {
        self.offer["url"].as_str().unwrap().rsplit_once('/').unwrap().0
    }

    pub fn address(&self) -> SocketAddr {
        self.origin().split_once("://").unwrap().1.parse().unwrap()
    }

    /// Connects with a device's small window, and sends these bytes.
    fn send(&self, bytes: &[u8]) -> TcpStream {
        let socket = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
        socket.set_recv_buffer_size(2048).unwrap();
        socket.connect(&self.address().into()).unwrap();
        let mut stream = TcpStream::from(socket);
        stream.write_all(bytes).unwrap();
        stream
    }

    fn get(&self, size: usize) -> TcpStream {
        self.send(get(size).as_bytes())
    }

    fn curl(&self, path: &str, flags: &[&str]) -> Child {
        let mut curl = Command::new("curl");
        curl.args(["-skf", "--noproxy", "*"]).args(flags).arg(format!("{}{path}", self.origin()));
        curl.stdout(Stdio::null()).spawn().unwrap()
    }

    fn datagrams(&self) -> UdpSocket {
        let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
        socket.connect(self.address()).unwrap();
        socket
    }
}

impl Drop for Serve {
    fn drop(&mut self) {
        self.signal("KILL");
        self.child.wait().unwrap();
    }
}

fn get(size: usize) -> String {
    format!("GET /{size} HTTP/1.1\r\nHost: a\r\n\r\n")
}

fn take(stream: &mut TcpStream, len: usize) {
    stream.read_exact(&mut vec![0; len]).unwrap();
}

/// Reads a response's head, and so much of its body.
fn take_response(stream: &mut TcpStream, len: usize) {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        let mut byte = [0];
        stream.read_exact(&mut byte).unwrap();
        head.extend(byte);
    }
    take(stream, len);
}

fn reset(stream: TcpStream) {
    SockRef::from(&stream).set_linger(Some(Duration::ZERO)).unwrap();
}

#[track_caller]
fn assert_carries(trial: &Value, field: &str, size: u64) {
    // Headers, and TLS's records, add well under 2% on loopback.
    let connection = &trial["connections"][0];
    let counted = int(&trial[field]) - int(&connection["layers"]["retransmitted"]);
    assert!((size..size + size / 50).contains(&counted), "{counted}");
    assert!(int(&connection["layers"]["application"]) >= size, "{}", connection["layers"]);
}

#[test]
fn a_download_of_300_mb_is_counted_whole() {
    if !has("curl") {
        return;
    }
    for security in ["security=none", "security=tls"] {
        let Some(mut serve) = Serve::start(&[security]) else { return };
        assert!(serve.curl("/300000000", &[]).wait().unwrap().success());
        assert_carries(&serve.next_is_ok(), "bytes_down", 300_000_000);
    }
}

#[test]
fn large_uploads_at_once_are_each_counted_whole() {
    const SIZE: u64 = 75_000_000;
    if !has("curl") {
        return;
    }
    let Some(mut serve) = Serve::start(&["security=none"]) else { return };
    let body = serve.scratch.path("body");
    std::fs::File::create(&body).unwrap().set_len(SIZE).unwrap();
    for mut curl in [(); 4].map(|()| serve.curl("/up", &["-T", &body])) {
        assert!(curl.wait().unwrap().success());
        assert_carries(&serve.next_is_ok(), "bytes_up", SIZE);
    }
}

#[test]
fn a_trial_whose_capture_dropped_frames_says_so() {
    let Some(mut serve) = Serve::start(&["protocol=coap"]) else { return };
    let socket = serve.datagrams();
    serve.signal("STOP");
    // Twice what the capture's ring holds.
    for _ in 0..2200 {
        socket.send(&[0; 60_000]).unwrap();
    }
    serve.signal("CONT");
    serve.next_fails("dropped");
}

#[test]
fn http_is_ok_only_if_the_client_got_its_whole_answer() {
    let Some(mut serve) = Serve::start(&["security=none"]) else { return };
    let mut stream = serve.get(5000);
    take_response(&mut stream, 5000);
    reset(stream);
    serve.next_is_ok();

    let mut stream = serve.send(b"POST / HTTP/1.1\r\nContent-Length: 2\r\n\r\nhi\r\n");
    take_response(&mut stream, 0);
    drop(stream);
    serve.next_is_ok();

    let mut stream = serve.get(50_000);
    stream.shutdown(std::net::Shutdown::Write).unwrap();
    take_response(&mut stream, 50_000);
    serve.next_is_ok();

    // The smaller one fits the server's socket.
    for size in [50_000_000, 12_000] {
        let mut stream = serve.get(size);
        take_response(&mut stream, 100);
        reset(stream);
        serve.next_fails("midway");
    }
    for part in ["GET /10 HT", "POST / HTTP/1.1\r\nContent-Length: 9\r\n\r\nhalf"] {
        let mut stream = serve.get(10);
        take_response(&mut stream, 10);
        stream.write_all(part.as_bytes()).unwrap();
        drop(stream);
        serve.next_fails("midway through a request");
    }
}

#[test]
fn a_client_that_goes_silent_midway_is_ended_and_an_idle_one_is_not() {
    let Some(mut serve) = Serve::start(&["security=none", "timeout=1s"]) else { return };
    let mut idle = serve.get(10);
    take_response(&mut idle, 10);
    // Three timeouts pass, one after the other.
    for request in ["GET /10 HT", &get(12_000), &get(50_000_000)] {
        let _open = serve.send(request.as_bytes());
        serve.next_fails("went silent");
    }
    idle.write_all(get(10).as_bytes()).unwrap();
    take_response(&mut idle, 10);
    drop(idle);
    let trial = serve.next_is_ok();
    assert!(trial["warnings"].to_string().contains("keep-alive probe"), "{trial}");
    // The SYN's answer, two responses and a FIN, and at most an ACK for each of three segments.
    assert!(int(&trial["connections"][0]["packets_down"]) <= 7, "{trial}");
}

#[test]
fn ctrl_c_records_what_is_open_as_far_as_it_got() {
    let Some(mut serve) = Serve::start(&["security=none"]) else { return };
    let mut whole = serve.get(10);
    take_response(&mut whole, 10);
    let mut half = serve.get(1_000_000);
    take_response(&mut half, 10);
    serve.signal("INT");
    let mut statuses = [serve.next(), serve.next()].map(|trial| trial["status"].to_string());
    statuses.sort();
    assert_eq!(statuses, ["\"failed\"", "\"ok\""]);
}

#[test]
fn more_clients_than_open_files_wait_their_turn() {
    const CLIENTS: usize = 80;
    let Some(mut serve) = Serve::after("ulimit -n 64", &["security=none"]) else { return };
    let streams: Vec<_> = (0..CLIENTS).map(|_| serve.get(10)).collect();
    let clients = std::thread::spawn(|| {
        for mut stream in streams {
            take_response(&mut stream, 10);
        }
    });
    for _ in 0..CLIENTS {
        serve.next_is_ok();
    }
    clients.join().unwrap();
}

#[test]
fn tls_and_http2_are_not_ok_when_broken_off() {
    if !has("curl") {
        return;
    }
    for protocol in ["protocol=http/1.1", "protocol=http/2"] {
        let Some(mut serve) = Serve::start(&["security=tls", protocol]) else { return };
        assert!(serve.curl("/200000", &[]).wait().unwrap().success());
        serve.next_is_ok();
        assert!(!serve.curl("/50000000", &["--max-filesize", "9"]).wait().unwrap().success());
        serve.next_fails("midway");
        drop(serve.send(&[22, 3, 1, 0, 200, 1]));
        serve.next_fails("the handshake");
    }
}

#[test]
fn an_http2_answer_that_flow_control_holds_back_is_not_whole() {
    let Some(mut serve) = Serve::start(&["protocol=http/2"]) else { return };
    // RFC 9113: the preface, a window of 100 bytes, and GET /1000 on stream 1.
    let request = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\x06\x04\0\0\0\0\0\0\x04\0\0\0\x64\
        \0\0\x09\x01\x05\0\0\0\x01\x82\x86\x04\x05/1000";
    let mut stream = serve.send(request);
    take(&mut stream, 150);
    reset(stream);
    serve.next_fails("midway through a request or its response");
}

#[test]
fn mqtt_is_ok_only_between_packets() {
    const CONNECT: &[u8] = b"\x10\x0d\0\x04MQTT\x04\x02\0\0\0\x01a";
    const ACK_LEN: usize = 4;
    let Some(mut serve) = Serve::start(&["protocol=mqtt"]) else { return };
    let cases: [(&[u8], usize, Option<&str>); 4] = [
        (b"\x32\x07\0\x01t\0\x01hi", ACK_LEN, None),
        (b"\x30\x50\0\x01thalf", 0, Some("a request")),
        (b"\x34\x07\0\x01t\0\x01hi", ACK_LEN, Some("a request")),
        (b"\x82\x0a\0\x01\0\x0512000\0", 100, Some("response")),
    ];
    for (packet, read, failure) in cases {
        let mut stream = serve.send(CONNECT);
        take(&mut stream, ACK_LEN);
        stream.write_all(packet).unwrap();
        take(&mut stream, read);
        reset(stream);
        match failure {
            Some(words) => serve.next_fails(words),
            None => drop(serve.next_is_ok()),
        }
    }
}

#[test]
fn coap_is_ok_only_after_its_last_block() {
    let Some(mut serve) = Serve::start(&["protocol=coap", "timeout=5s"]) else { return };
    let socket = serve.datagrams();
    socket.send(b"\x40\x01\0\x01\xb210").unwrap();
    serve.next_is_ok();
    socket.send(b"\x40\x01\0\x02\xb45000").unwrap();
    serve.next_fails("went silent");
}

#[test]
fn dtls_and_quic_clients_make_whole_trials() {
    for (scheme, keys) in [("coaps", "security=dtls"), ("https", "protocol=http/3")] {
        let Some(mut serve) = Serve::start(&[keys]) else { return };
        let url = format!("{scheme}://{}/20000", serve.address());
        let ca = &serve.offer["ca"];
        let study = format!("repeats = 1\nurl = '{url}'\nca = {ca}");
        Scratch::new().run(&study, &[keys]).ok();
        // The first is the client's warming up.
        serve.next_is_ok();
        let trial = serve.next_is_ok();
        assert!(int(&trial["connections"][0]["layers"]["application"]) >= 20_000, "{trial}");
    }
}

#[test]
fn a_dtls_device_that_restarts_on_its_port_makes_a_trial_of_the_same_size() {
    if !has("openssl") {
        return;
    }
    let Some(mut serve) = Serve::start(&["security=dtls", "certificate=psk"]) else { return };
    let own = serve.datagrams().local_addr().unwrap().to_string();
    let key: String = b"wiretoll-lab-psk".iter().map(|byte| format!("{byte:02x}")).collect();
    for _ in 0..2 {
        let mut client = Command::new("openssl")
            .args(["s_client", "-dtls1_2", "-quiet", "-cipher", "PSK:@SECLEVEL=0", "-psk", &key])
            .args(["-psk_identity", "device-0001", "-bind", &own, "-connect"])
            .arg(serve.address().to_string())
            .stdin(Stdio::piped())
            .stderr(Stdio::null())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        client.stdin.as_mut().unwrap().write_all(b"\x40\x01\0\x01\xb210").unwrap();
        client.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        client.kill().unwrap();
        client.wait().unwrap();
    }
    let first = serve.next_is_ok();
    serve.signal("INT");
    assert_eq!(serve.next_is_ok()["bytes_down"], first["bytes_down"]);
}
