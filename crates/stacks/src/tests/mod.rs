//! Both ends over an in-memory link, on a virtual clock and with no socket.

mod mbedtls;
mod network;
mod simulated;
mod trials;
mod world;

use std::time::Duration;

use wiretoll_phases::Side::{Client, Server};
use wiretoll_study::{
    GroupChoice, Library, Proof, Protocol, Qos, Stack, Stream, Tls, Transfer, Version, Work,
};

use trials::{P256_LEAF, RANDOM_BYTE, RTT, once, plain, run, secured, tls};

const X25519: GroupChoice = GroupChoice::Registered(29);
const REQUEST: &str = concat!(
    "GET /1000 HTTP/1.1\r\nHost: api.example.test\r\nUser-Agent: wiretoll/",
    env!("CARGO_PKG_VERSION"),
    "\r\nAccept: */*\r\n\r\n"
);
/// An alert has a level and a description.
const ALERT: usize = 2;

fn tls_1_3(library: Library) -> Tls {
    Tls {
        group: Some(X25519),
        stack: Some(Stack::Named(library)),
        ..tls(Version::V1_3, "TLS_AES_128_GCM_SHA256", P256_LEAF)
    }
}

/// The lengths of the TLS records in these writes, each with its header.
fn records(writes: &[&[u8]]) -> Vec<usize> {
    let bytes = writes.concat();
    let mut rest = &bytes[..];
    let mut lengths = Vec::new();
    while let [_, _, _, high, low, ..] = rest {
        let len = 5 + usize::from(u16::from_be_bytes([*high, *low]));
        lengths.push(len);
        rest = &rest[len..];
    }
    lengths
}

/// Half a round trip after each of these many whole ones.
fn halfway(round_trips: &[u32]) -> Vec<Duration> {
    round_trips.iter().map(|count| RTT * *count + RTT / 2).collect()
}

#[test]
fn plain_http_takes_a_round_trip_for_the_request_and_one_to_close() {
    let played = run(&plain(Work::Get(once(Protocol::Http1, 1000)))).whole();
    assert_eq!(played.payloads(Client), [REQUEST.as_bytes()]);
    let response = played.payloads(Server).concat();
    let head_len = response.windows(4).position(|bytes| bytes == b"\r\n\r\n").unwrap() + 4;
    assert_eq!(response.len() - head_len, 1000);
    assert_eq!(played.took, 2 * RTT);
}

#[test]
fn tls_1_3_adds_one_round_trip_and_22_bytes_a_record() {
    // RFC 8446, 5.2: a header, the inner type, and AES-GCM's tag.
    const OVERHEAD: usize = 5 + 1 + 16;
    const CHANGE_CIPHER_SPEC: usize = 5 + 1;
    // A handshake message's header, and a SHA-256 MAC.
    const FINISHED: usize = OVERHEAD + 4 + 32;
    let work = Work::Get(once(Protocol::Http1, 1000));
    let response: usize = run(&plain(work.clone())).lengths(Server).iter().sum();
    for library in [Library::Openssl, Library::Rustls] {
        let played = run(&secured(work.clone(), tls_1_3(library))).whole();
        let after_hello = &records(&played.payloads(Client))[1..];
        let request = OVERHEAD + REQUEST.len();
        assert_eq!(after_hello, [CHANGE_CIPHER_SPEC, FINISHED, request, OVERHEAD + ALERT]);
        let answers = records(&played.payloads(Server));
        assert_eq!(answers[answers.len() - 2..], [OVERHEAD + response, OVERHEAD + ALERT]);
        // The handshake, the request and the close.
        assert_eq!(played.times(Server), halfway(&[0, 1, 2]));
        assert_eq!(played.took, 3 * RTT);
    }
}

#[test]
fn tls_1_2_adds_two_round_trips_and_29_bytes_a_record() {
    // RFC 5288, 3: a header, the explicit nonce, and the tag.
    const OVERHEAD: usize = 5 + 8 + 16;
    let suite = "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256";
    let tls = Tls { group: Some(X25519), ..tls(Version::V1_2, suite, P256_LEAF) };
    let played = run(&secured(Work::Get(once(Protocol::Http1, 1000)), tls)).whole();
    assert_eq!(played.lengths(Client)[2..], [OVERHEAD + REQUEST.len(), OVERHEAD + ALERT]);
    assert_eq!(played.times(Server), halfway(&[0, 1, 2, 3]));
    assert_eq!(played.took, 4 * RTT);
}

#[test]
fn dtls_adds_three_round_trips_and_29_bytes_a_datagram() {
    // RFC 6347, 4.1, and RFC 6655, 3: a header, the explicit nonce, and CCM_8's tag.
    const OVERHEAD: usize = 13 + 8 + 8;
    // RFC 7252, 3: a header and a token; then the option "100", or a marker and the body.
    const REQUEST: usize = 4 + 2 + 1 + 3;
    const RESPONSE: usize = 4 + 2 + 1 + 100;
    let tls = tls(Version::V1_2, "TLS_PSK_WITH_AES_128_CCM_8", Proof::Psk);
    let played = run(&secured(Work::Get(once(Protocol::Coap, 100)), tls)).whole();

    // RFC 6347, 4.2.1: after two headers, a version and a length comes the cookie. The client
    // repeats its hello with it.
    assert_eq!(played.payloads(Server)[0][13 + 12 + 2 + 1..], [RANDOM_BYTE; 32]);
    let up = played.lengths(Client);
    assert_eq!(up[1], up[0] + 32);
    assert_eq!(up[up.len() - 2..], [OVERHEAD + REQUEST, OVERHEAD + ALERT]);
    let down = played.lengths(Server);
    assert_eq!(down[down.len() - 2..], [OVERHEAD + RESPONSE, OVERHEAD + ALERT]);

    // The cookie, two round trips of handshake, the request and the close.
    let mut flights = played.times(Server);
    flights.dedup();
    assert_eq!(flights, halfway(&[0, 1, 2, 3, 4]));
    assert_eq!(played.took, 5 * RTT);
}

#[test]
fn http_3_pads_its_first_datagram_and_has_its_answer_after_two_round_trips() {
    let work = Work::Get(once(Protocol::Http3, 1000));
    let played = run(&secured(work, tls_1_3(Library::Rustls))).whole();
    // RFC 9000, 14.1.
    assert!(played.lengths(Client)[0] >= 1200);
    // The client's last datagram is its close.
    assert_eq!(played.times(Client).last(), Some(&(2 * RTT)));
}

#[test]
fn coap_doubles_its_timeout_four_times_and_then_gives_up() {
    let mut trial = plain(Work::Get(once(Protocol::Coap, 100)));
    trial.route.link.loss = 1.0;
    let played = run(&trial);
    // RFC 7252, 4.2, from a first timeout of 2.5 s.
    assert_eq!(played.times(Client), [0.0, 2.5, 7.5, 17.5, 37.5].map(Duration::from_secs_f64));
    assert_eq!(played.took, Duration::from_secs_f64(77.5));
    assert!(format!("{:#}", played.client.unwrap_err()).contains("did not answer 5 tries"));
}

#[test]
fn mqtt_pings_through_a_pause_of_a_quarter_of_an_hour() {
    // MQTT 3.1.1, 3.12.
    const PINGREQ: [u8; 2] = [0xc0, 0];
    let reports = Transfer {
        requests: 2,
        interval_s: 900.0,
        keep_alive_s: Some(60.0),
        ..once(Protocol::Mqtt, 120)
    };
    let played = run(&plain(Work::Post(reports))).whole();
    let pings = played.payloads(Client).into_iter().filter(|payload| *payload == PINGREQ);
    assert_eq!(pings.count(), 900 / 60 - 1);
    // CONNECT, two publications, and 2 ms later the close.
    assert_eq!(played.took, Duration::from_millis(900_002) + 4 * RTT);
}

#[test]
fn ids_of_sixteen_bits_come_round_without_harm() {
    const REQUESTS: u32 = 66_000;
    let coap = Transfer { requests: REQUESTS, ..once(Protocol::Coap, 1) };
    assert_eq!(run(&plain(Work::Post(coap))).whole().took, REQUESTS * RTT);
    // At QoS 2 both ends number their packets. A download takes two round trips, and CONNECT and
    // the close one each.
    let mqtt =
        Transfer { requests: REQUESTS, qos: Some(Qos::ExactlyOnce), ..once(Protocol::Mqtt, 1) };
    assert_eq!(run(&plain(Work::Get(mqtt))).whole().took, (2 * REQUESTS + 2) * RTT);
}

#[test]
fn a_look_up_doubles_its_timeout_four_times_and_then_gives_up() {
    let mut transfer = once(Protocol::Coap, 100);
    transfer.calls.dns = true;
    let mut trial = plain(Work::Get(transfer));
    trial.route.link.loss = 1.0;
    let played = run(&trial);
    assert_eq!(played.times(Client), [0, 5, 15, 35, 75].map(Duration::from_secs));
    assert!(format!("{:#}", played.client.unwrap_err()).contains("looking up api.example.test"));
}

#[test]
fn a_reporting_device_gives_up_after_ten_connections() {
    let mut trial = plain(Work::Post(Transfer { requests: 2, ..once(Protocol::Coap, 100) }));
    trial.route.link.loss = 1.0;
    let played = run(&trial);
    assert_eq!(played.took, 10 * Duration::from_secs_f64(77.5));
    assert!(played.client.is_err());
}

#[test]
fn a_stream_sends_its_rate_for_its_duration() {
    // 1,000 bytes at 64 kbit/s are eight datagrams a second.
    let stream = Stream { datagram: 1000, send_rate_bps: Some(64e3), duration_s: 10.0 };
    let played = run(&plain(Work::Stream(stream)));
    assert_eq!(played.lengths(Server), [1000; 80]);
    assert_eq!(played.server.unwrap().unwrap().sent, 80);
    let count = played.client.unwrap().unwrap();
    assert_eq!(count.received, 80);
    assert_eq!(count.span_s, 79.0 / 8.0);
}
