//! OpenSSL follows a simulation's seed and calendar in that thread, and in no other.

use std::sync::Barrier;
use std::time::{Duration, SystemTime};

use openssl::asn1::Asn1Time;
use openssl::dsa::Dsa;
use openssl::ec::{EcGroup, EcKey};
use openssl::nid::Nid;
use openssl::pkey::PKey;
use openssl::rsa::Rsa;
use wiretoll_crypto::surroundings::{is_simulated, set_calendar, simulate};
use wiretoll_crypto::{generate_key, named_dh_group};

/// 2001-09-09.
const START: Duration = Duration::from_secs(1_000_000_000);

fn seeded<T: Send>(seed: u8, work: impl FnOnce() -> T + Send) -> T {
    simulate(Box::new(move |bytes| bytes.fill(seed)), START, work).unwrap()
}

/// From OpenSSL's generator of public values, and from that of secrets.
fn draw() -> [[u8; 32]; 2] {
    let (mut public, mut private) = ([0; 32], [0; 32]);
    openssl::rand::rand_bytes(&mut public).unwrap();
    openssl::rand::rand_priv_bytes(&mut private).unwrap();
    [public, private]
}

/// OpenSSL's idea of the seconds since 1970.
fn openssl_now() -> u64 {
    let now = Asn1Time::days_from_now(0).unwrap();
    let since = Asn1Time::from_unix(0).unwrap().diff(&now).unwrap();
    since.days as u64 * 86_400 + since.secs as u64
}

fn machine_now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs()
}

fn keys_of_every_kind() -> Vec<Vec<u8>> {
    let curve = EcGroup::from_curve_name(Nid::X9_62_PRIME256V1).unwrap();
    let keys = [
        PKey::from_rsa(Rsa::generate(1024).unwrap()).unwrap(),
        PKey::from_rsa(Rsa::generate(2048).unwrap()).unwrap(),
        PKey::from_dsa(Dsa::generate(1024).unwrap()).unwrap(),
        PKey::from_dh(named_dh_group("ffdhe2048").unwrap().generate_key().unwrap()).unwrap(),
        PKey::from_ec_key(EcKey::generate(&curve).unwrap()).unwrap(),
        generate_key("ED25519").unwrap(),
        generate_key("ML-KEM-768").unwrap(),
        generate_key("ML-DSA-44").unwrap(),
    ];
    keys.iter().map(|key| key.public_key_to_der().unwrap()).collect()
}

#[test]
fn one_seed_gives_the_same_keys_and_another_gives_others() {
    let first = seeded(1, keys_of_every_kind);
    let other = seeded(2, keys_of_every_kind);
    assert_eq!(seeded(1, keys_of_every_kind), first);
    for (key, other_key) in first.iter().zip(&other) {
        assert_ne!(key, other_key);
    }
}

#[test]
fn openssl_reads_the_simulated_calendar() {
    let month_later = START + Duration::from_secs(30 * 86_400);
    seeded(1, || {
        assert_eq!(openssl_now(), START.as_secs());
        set_calendar(month_later);
        assert_eq!(openssl_now(), month_later.as_secs());
    });
}

#[test]
fn a_real_thread_is_unaffected_while_another_simulates() {
    let alone = seeded(1, || [draw(), draw()]);
    let turn = Barrier::new(2);
    let (beside, real) = std::thread::scope(|scope| {
        let simulation = scope.spawn(|| {
            seeded(1, || {
                let first = draw();
                turn.wait();
                turn.wait();
                [first, draw()]
            })
        });
        turn.wait();
        set_calendar(START);
        let real = (is_simulated(), draw(), machine_now(), openssl_now(), machine_now());
        turn.wait();
        (simulation.join().unwrap(), real)
    });
    let (is_simulated, drawn, before, now, after) = real;
    assert!(!is_simulated);
    assert!((before..=after).contains(&now));
    assert_eq!(beside, alone);
    // A new thread may be given the memory and the id of the simulation's.
    let drawn_later = std::thread::spawn(draw).join().unwrap();
    for bytes in drawn.iter().chain(&drawn_later) {
        assert!(!alone.as_flattened().contains(bytes));
    }
}
