//! Mbed TLS in a simulated thread: seeded, on its calendar, and reporting steps.

use std::time::Duration;

use wiretoll_phases::Key;
use wiretoll_phases::Side::{Client, Server};
use wiretoll_study::Library::Mbedtls;
use wiretoll_study::{GroupChoice, Proof, Protocol, Resume, Stack, Tls, Version};

use super::simulated::{
    FIRST_TIMEOUT, FULL_1_2, FULL_1_3, HOUR_S, RESUMED_1_3, flights, get, mutual, seeded, steps,
    tls_1_2, visits, with_steps,
};
use super::tls_1_3;
use super::trials::{Played, RTT, run, run_losing, secured, tls};
use super::world::Sent;
use crate::computing::Step::{self, *};

const DAY_S: f64 = 24.0 * HOUR_S;

fn on_mbedtls(version: Version, suite: &str, proof: Proof) -> Tls {
    Tls { stack: Some(Stack::Named(Mbedtls)), ..tls(version, suite, proof) }
}

#[test]
fn one_seed_gives_the_same_bytes_in_threads_that_run_at_once() {
    let cases = [
        (Protocol::Http2, Tls { proof: mutual(Key::Rsa(2048)), ..tls_1_3(Mbedtls) }),
        (Protocol::Http1, tls_1_2(Mbedtls)),
        (Protocol::Coap, Tls { connection_id: true, ..tls_1_2(Mbedtls) }),
    ];
    for (protocol, tls) in cases {
        let tls = Tls { resume: Resume::Ticket, ..tls };
        let play = || run(&secured(visits(protocol, 5, 60.0), tls.clone())).whole().sent;
        let [first, again, other] = std::thread::scope(|scope| {
            let threads = [1, 1, 2].map(|seed| scope.spawn(move || seeded(seed, play)));
            threads.map(|thread| thread.join().unwrap())
        });
        assert!(first == again && first == seeded(1, play), "{protocol:?}");
        assert!(first != other, "{protocol:?}");
    }
}

#[test]
fn a_simulation_runs_every_curve_that_a_real_thread_does() {
    const SECP384R1: u16 = 24;
    const SECP521R1: u16 = 25;
    const X448: u16 = 30;
    for (group, key) in [(SECP384R1, SECP521R1), (SECP521R1, SECP384R1), (X448, SECP384R1)] {
        let group = Some(GroupChoice::Registered(group));
        let tls = Tls { group, proof: mutual(Key::Curve(key)), ..tls_1_3(Mbedtls) };
        let trial = secured(get(Protocol::Http1), tls);
        let hello = |played: Played| played.whole().lengths(Client)[0];
        let borrowing = || {
            wiretoll_mbedtls::borrow_arithmetic();
            hello(run(&trial))
        };
        assert_eq!(seeded(1, borrowing), hello(run(&trial)));
    }
}

#[test]
fn a_client_reports_each_public_key_step_in_its_order() {
    let steps = |tls| steps(get(Protocol::Http1), tls);
    for (tls, full) in [(tls_1_3(Mbedtls), &FULL_1_3[..]), (tls_1_2(Mbedtls), &FULL_1_2)] {
        assert_eq!(steps(tls.clone()), full);
        assert_eq!(steps(Tls { proof: mutual(Key::P256), ..tls }), [full, &[Sign]].concat());
    }
    let retried = Tls { hello_retry: true, ..tls_1_3(Mbedtls) };
    assert_eq!(steps(retried), [&[MakeShare], &FULL_1_3[..]].concat());
    assert_eq!(steps(Tls { proof: Proof::Psk, ..tls_1_3(Mbedtls) }), RESUMED_1_3);
    assert_eq!(steps(on_mbedtls(Version::V1_3, "TLS_AES_128_GCM_SHA256", Proof::Psk)), []);
    let key = Key::Rsa(1024);
    let proof = Proof::Issued { key, issuer: key, chain: 1, send_root: false, mutual: false };
    let rsa = on_mbedtls(Version::V1_2, "TLS_RSA_WITH_AES_128_CBC_SHA", proof);
    assert_eq!(steps(rsa), [CheckChain, ExchangeKeys]);
}

#[test]
fn a_session_is_resumed_for_a_day_and_is_then_replaced() {
    for resume in [Resume::Ticket, Resume::ZeroRtt] {
        let tls = Tls { resume, ..tls_1_3(Mbedtls) };
        let after = |days: f64| steps(visits(Protocol::Http1, 3, days * DAY_S), tls.clone());
        assert_eq!(after(0.99), [&FULL_1_3[..], &RESUMED_1_3, &RESUMED_1_3].concat());
        // The early data is turned down then, and the request is still answered.
        assert_eq!(after(1.01), FULL_1_3.repeat(3));
    }
    // Up to TLS 1.2 a session is not renewed when it is resumed.
    for resume in [Resume::Id, Resume::Ticket] {
        for protocol in [Protocol::Http1, Protocol::Coap] {
            let tls = Tls { resume, ..tls_1_2(Mbedtls) };
            assert_eq!(steps(visits(protocol, 4, 0.75 * DAY_S), tls), FULL_1_2.repeat(2));
        }
    }
}

#[test]
fn the_answer_to_early_data_comes_with_the_servers_first_flight() {
    let took = |resume| {
        let tls = Tls { resume, ..tls_1_3(Mbedtls) };
        run(&secured(visits(Protocol::Http1, 2, 0.0), tls)).whole().took
    };
    assert_eq!(took(Resume::Ticket) - took(Resume::ZeroRtt), RTT);
}

fn dtls_losing(is_lost: fn(&Sent) -> bool) -> (Played, Vec<Step>) {
    with_steps(|| run_losing(&secured(get(Protocol::Coap), tls_1_2(Mbedtls)), is_lost))
}

#[test]
fn dtls_packs_a_flight_into_one_datagram() {
    let (played, _) = dtls_losing(|_| false);
    // Two hellos, the second flight, the request and the goodbye; and an answer to each.
    assert_eq!([played.lengths(Client).len(), played.lengths(Server).len()], [5, 5]);
}

#[test]
fn a_dtls_server_resends_its_flight_while_it_hears_nothing() {
    let (played, steps) = dtls_losing(|sent| {
        sent.by == Client && sent.at > RTT && sent.at < 3 * FIRST_TIMEOUT + 2 * RTT
    });
    let first = RTT + RTT / 2;
    let expected = [first, first + FIRST_TIMEOUT, first + 3 * FIRST_TIMEOUT];
    assert_eq!(flights(&played.whole(), Server)[1..4], expected);
    assert_eq!(steps, FULL_1_2);
}

#[test]
fn a_dtls_server_resends_its_last_flight_when_the_client_repeats() {
    let (played, steps) = dtls_losing(|sent| sent.at == 2 * RTT + RTT / 2);
    assert_eq!(played.whole().took, 5 * RTT + FIRST_TIMEOUT);
    assert_eq!(steps, FULL_1_2);
}

#[test]
fn a_dtls_client_gives_up_once_its_timeout_has_reached_60_s() {
    let (played, _) = dtls_losing(|sent| sent.by == Server);
    assert_eq!(played.times(Client), [0, 1, 3, 7, 15, 31, 63].map(Duration::from_secs));
    assert_eq!(played.took, Duration::from_secs(123));
    assert!(played.client.is_err());
}
