//! OpenSSL, rustls and quinn in a simulated thread: seeded, on its calendar, and reporting steps.

use std::time::Duration;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use wiretoll_crypto::surroundings::simulate;
use wiretoll_phases::Key;
use wiretoll_phases::Side::{Client, Server};
use wiretoll_study::{Library, Proof, Protocol, Resume, Stack, Tls, Transfer, Version, Work};

use super::trials::{P256_LEAF, Played, RTT, once, run, run_losing, secured, tls};
use super::world::{CALENDAR_START, Sent};
use super::{X25519, tls_1_3};
use crate::computing::Step::{self, *};
use crate::computing::steps_of;

const LIBRARIES: [Library; 2] = [Library::Openssl, Library::Rustls];
pub const FULL_1_3: [Step; 4] = [MakeShare, Agree, CheckChain, CheckSignature];
pub const RESUMED_1_3: [Step; 2] = [MakeShare, Agree];
pub const FULL_1_2: [Step; 3] = [CheckChain, CheckSignature, ExchangeKeys];
pub const HOUR_S: f64 = 3600.0;

pub fn seeded<T: Send>(seed: u64, work: impl FnOnce() -> T + Send) -> T {
    let mut generator = ChaCha8Rng::seed_from_u64(seed);
    simulate(Box::new(move |bytes| generator.fill_bytes(bytes)), CALENDAR_START, work).unwrap()
}

pub fn with_steps(play: impl FnOnce() -> Played + Send) -> (Played, Vec<Step>) {
    seeded(1, || {
        let mut played = None;
        let steps = steps_of(|| played = Some(play()));
        (played.unwrap(), steps)
    })
}

pub fn steps(work: Work, tls: Tls) -> Vec<Step> {
    with_steps(|| run(&secured(work, tls)).whole()).1
}

pub fn get(protocol: Protocol) -> Work {
    Work::Get(once(protocol, 100))
}

/// A request on each of so many connections.
pub fn visits(protocol: Protocol, requests: u32, interval_s: f64) -> Work {
    Work::Get(Transfer { requests, interval_s, reconnect: true, ..once(protocol, 100) })
}

pub fn mutual(key: Key) -> Proof {
    Proof::Issued { key, issuer: Key::P256, chain: 1, send_root: false, mutual: true }
}

pub fn tls_1_2(library: Library) -> Tls {
    let suite = "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256";
    let stack = Some(Stack::Named(library));
    Tls { group: Some(X25519), stack, ..tls(Version::V1_2, suite, P256_LEAF) }
}

#[test]
fn one_seed_gives_the_same_bytes_and_another_gives_others() {
    let mut cases = vec![
        (Protocol::Coap, tls_1_2(Library::Openssl)),
        (Protocol::Http3, tls_1_3(Library::Rustls)),
    ];
    for library in LIBRARIES {
        cases.push((Protocol::Http1, tls_1_2(library)));
        for key in [Key::P256, Key::Ed25519, Key::Rsa(2048)] {
            cases.push((Protocol::Http2, Tls { proof: mutual(key), ..tls_1_3(library) }));
        }
    }
    for (protocol, tls) in cases {
        let tls = Tls { resume: Resume::Ticket, ..tls };
        let sent = |seed| {
            seeded(seed, || run(&secured(visits(protocol, 2, 60.0), tls.clone())).whole().sent)
        };
        let first = sent(1);
        assert!(first == sent(1), "{protocol:?} with {tls:?}");
        assert!(first != sent(2), "{protocol:?} with {tls:?}");
    }
}

#[test]
fn a_simulation_sends_as_many_bytes_as_a_real_thread() {
    // Ed25519's signatures, unlike ECDSA's, have one length.
    let key = Key::Ed25519;
    let proof = Proof::Issued { key, issuer: key, chain: 1, send_root: false, mutual: true };
    for library in LIBRARIES {
        let tls = Tls { proof: proof.clone(), resume: Resume::Ticket, ..tls_1_3(library) };
        let trial = secured(visits(Protocol::Http1, 2, 0.0), tls);
        let real = run(&trial).whole();
        let simulated = seeded(1, || run(&trial).whole());
        assert_eq!(simulated.lengths(Client), real.lengths(Client));
        assert_eq!(simulated.lengths(Server), real.lengths(Server));
    }
}

#[test]
fn a_client_reports_each_public_key_step_in_its_order() {
    for library in LIBRARIES {
        assert_eq!(steps(get(Protocol::Http1), tls_1_3(library)), FULL_1_3);
        assert_eq!(steps(get(Protocol::Http1), tls_1_2(library)), FULL_1_2);
        for (tls, full) in [(tls_1_3(library), &FULL_1_3[..]), (tls_1_2(library), &FULL_1_2)] {
            let tls = Tls { proof: mutual(Key::P256), ..tls };
            assert_eq!(steps(get(Protocol::Http1), tls), [full, &[Sign]].concat());
        }
    }
    assert_eq!(steps(get(Protocol::Http3), tls_1_3(Library::Rustls)), FULL_1_3);

    let retried = Tls { hello_retry: true, ..tls_1_3(Library::Openssl) };
    assert_eq!(steps(get(Protocol::Http1), retried), [&[MakeShare], &FULL_1_3[..]].concat());
    let psk_alone = tls(Version::V1_3, "TLS_AES_128_GCM_SHA256", Proof::Psk);
    assert_eq!(steps(get(Protocol::Http1), psk_alone), [MakeShare]);
    let key = Key::Rsa(1024);
    let proof = Proof::Issued { key, issuer: key, chain: 1, send_root: false, mutual: false };
    let rsa = tls(Version::V1_0, "TLS_RSA_WITH_AES_128_CBC_SHA", proof);
    assert_eq!(steps(get(Protocol::Http1), rsa), [CheckChain, ExchangeKeys]);
}

#[test]
fn a_real_client_reports_no_steps() {
    for library in LIBRARIES {
        let trial = secured(get(Protocol::Http1), tls_1_3(library));
        assert_eq!(steps_of(|| drop(run(&trial).whole())), []);
    }
}

#[test]
fn a_ticket_is_resumed_until_it_expires_and_is_then_replaced() {
    let cases = [
        (Library::Openssl, Protocol::Http1, Resume::Ticket, 2.0),
        (Library::Openssl, Protocol::Http1, Resume::ZeroRtt, 2.0),
        (Library::Rustls, Protocol::Http1, Resume::Ticket, 12.0),
        (Library::Rustls, Protocol::Http3, Resume::Ticket, 12.0),
        (Library::Rustls, Protocol::Http1, Resume::ZeroRtt, 24.0),
    ];
    for (library, protocol, resume, lifetime_h) in cases {
        let tls = Tls { resume, ..tls_1_3(library) };
        let after =
            |share: f64| steps(visits(protocol, 3, share * lifetime_h * HOUR_S), tls.clone());
        assert_eq!(after(0.99), [&FULL_1_3[..], &RESUMED_1_3, &RESUMED_1_3].concat(), "{tls:?}");
        assert_eq!(after(1.01), FULL_1_3.repeat(3), "{tls:?}");
    }
    // Up to TLS 1.2, OpenSSL does not renew a session when it resumes it.
    for resume in [Resume::Id, Resume::Ticket] {
        for protocol in [Protocol::Http1, Protocol::Coap] {
            let tls = Tls { resume, ..tls_1_2(Library::Openssl) };
            assert_eq!(steps(visits(protocol, 4, 1.5 * HOUR_S), tls), FULL_1_2.repeat(2));
        }
    }
}

#[test]
fn early_data_saves_a_round_trip() {
    for library in LIBRARIES {
        let took = |resume| {
            let tls = Tls { resume, ..tls_1_3(library) };
            run(&secured(visits(Protocol::Http1, 3, 0.0), tls)).whole().took
        };
        assert_eq!(took(Resume::Ticket), 9 * RTT);
        assert_eq!(took(Resume::ZeroRtt), 7 * RTT);
    }
}

#[test]
fn early_data_that_is_turned_down_is_sent_again() {
    // Both servers refuse early data whose ticket is much older than the client says (RFC 8446,
    // 8.3). On this link the two ages differ by a round trip.
    let rtt = Duration::from_secs(100);
    for library in LIBRARIES {
        let tls = Tls { resume: Resume::ZeroRtt, ..tls_1_3(library) };
        let mut trial = secured(visits(Protocol::Http1, 2, 0.0), tls);
        trial.route.link.rtt_s = rtt.as_secs_f64();
        let (played, steps) = with_steps(|| run(&trial).whole());
        assert_eq!(steps, [&FULL_1_3[..], &RESUMED_1_3].concat());
        assert_eq!(played.took, 6 * rtt);
    }
}

fn dtls_losing(is_lost: fn(&Sent) -> bool) -> (Played, Vec<Step>) {
    with_steps(|| run_losing(&secured(get(Protocol::Coap), tls_1_2(Library::Openssl)), is_lost))
}

pub fn flights(played: &Played, side: wiretoll_phases::Side) -> Vec<Duration> {
    let mut times = played.times(side);
    times.dedup();
    times
}

/// RFC 6347, 4.2.4.1.
pub const FIRST_TIMEOUT: Duration = Duration::from_secs(1);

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
fn a_dtls_client_gives_up_after_12_repeats() {
    let (played, _) = dtls_losing(|sent| sent.by == Server);
    // The timeout doubles up to 60 s.
    let seconds = [0, 1, 3, 7, 15, 31, 63, 123, 183, 243, 303, 363, 423];
    assert_eq!(played.times(Client), seconds.map(Duration::from_secs));
    assert_eq!(played.took, Duration::from_secs(483));
    assert!(played.client.is_err());
}

#[test]
fn quic_keeps_a_connection_through_pauses_of_days() {
    let work = Transfer { requests: 3, interval_s: 72.0 * HOUR_S, ..once(Protocol::Http3, 100) };
    assert_eq!(steps(Work::Get(work), tls_1_3(Library::Rustls)), FULL_1_3);
}
