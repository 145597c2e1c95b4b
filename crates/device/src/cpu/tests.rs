use wiretoll_phases::{CipherSuite, Key, Operation, Work};

use super::{Cipher, CpuMachine, Job};
use crate::profile::Profile;

const PROFILE: &str = "
    [radio]
    active = '1 W'
    [cpu]
    library = 'none'
    clock = '64 MHz'
    packet = '0.125 s'
    copy = '2000 B/s'
    operations.rsa_public = { rsa-2048 = '0.25 s' }
    operations.rsa_private = { rsa-1024 = '1 s' }
    operations.scalar_mult = { secp256r1 = '0.5 s' }
    ciphers.aes-gcm = '1000 B/s'
";
/// RFC 8446, appendix B.4, and RFC 4785.
const AES_128_GCM: u16 = 0x1301;
const AES_256_GCM: u16 = 0x1302;
const PSK_WITH_NULL: u16 = 0x002c;

fn profile() -> Profile {
    Profile::parse(PROFILE, "test").unwrap()
}

fn work(count: u32, operation: Operation, key: Key) -> Work {
    Work { operation, key: Some(key), count }
}

fn records(suite: u16) -> Job<'static> {
    Job::Records { cipher: Cipher::Suite(CipherSuite::Tls(suite)), bytes: 500 }
}

#[test]
fn operations_add_up() {
    let profile = profile();
    let mut cpu = CpuMachine::new(&profile);
    let all =
        [work(3, Operation::RsaPublic, Key::Rsa(2048)), work(2, Operation::ScalarMult, Key::P256)];
    assert_eq!(cpu.time_for(Job::PublicKey(&all)), 3.0 * 0.25 + 2.0 * 0.5);
    assert!(cpu.extrapolated().is_empty());
}

#[test]
fn twice_the_modulus_takes_four_times_as_long_to_check_and_eight_to_sign() {
    let profile = profile();
    let mut cpu = CpuMachine::new(&profile);
    let check = [work(1, Operation::RsaPublic, Key::Rsa(4096))];
    let sign = [work(1, Operation::RsaPrivate, Key::Rsa(2048))];
    assert_eq!(cpu.time_for(Job::PublicKey(&check)), 4.0 * 0.25);
    assert_eq!(cpu.time_for(Job::PublicKey(&sign)), 8.0 * 1.0);
    assert_eq!(
        cpu.extrapolated(),
        [
            "rsa_private with rsa-2048, scaled from rsa_private with rsa-1024",
            "rsa_public with rsa-4096, scaled from rsa_public with rsa-2048"
        ]
    );
}

#[test]
fn records_take_their_bytes_over_the_ciphers_rate() {
    let profile = profile();
    let mut cpu = CpuMachine::new(&profile);
    assert_eq!(cpu.time_for(records(AES_128_GCM)), 0.5);
    assert_eq!(cpu.time_for(records(PSK_WITH_NULL)), 0.0);
    assert!(cpu.extrapolated().is_empty());
    assert_eq!(cpu.time_for(records(AES_256_GCM)), 0.5);
    assert_eq!(cpu.extrapolated(), ["AES_256_GCM_SHA384, at the speed of 128-bit aes-gcm"]);
}

#[test]
fn a_job_waits_for_the_one_before_it() {
    let profile = profile();
    let mut cpu = CpuMachine::new(&profile);
    assert_eq!(cpu.run(10.0, Job::Instructions(128e6)), 12.0);
    assert_eq!(cpu.run(11.0, records(AES_128_GCM)), 12.5);
    assert_eq!(cpu.run(20.0, records(AES_128_GCM)), 20.5);
}

#[test]
fn jobs_run_side_by_side_on_as_many_cores_as_there_are() {
    let mut cpu = CpuMachine::with_cores(&profile(), 2);
    let done_s = [0; 5].map(|_| cpu.run(10.0, records(AES_128_GCM)));
    assert_eq!(done_s, [10.5, 10.5, 11.0, 11.0, 11.5]);
}

#[test]
fn a_chain_of_jobs_keeps_to_one_core() {
    let mut cpu = CpuMachine::with_cores(&profile(), 2);
    let first_s = cpu.run(10.0, records(AES_128_GCM));
    assert_eq!(cpu.run(first_s, records(AES_128_GCM)), 11.0);
    assert_eq!(cpu.run(10.0, records(AES_128_GCM)), 10.5);
}

#[test]
fn frames_go_before_a_job_and_delay_the_next() {
    let mut cpu = CpuMachine::new(&profile());
    let frames_s = cpu.time_for(Job::Frames { count: 2, bytes: 500 });
    assert_eq!(frames_s, 2.0 * 0.125 + 0.25);
    assert_eq!(cpu.run(10.0, Job::Instructions(128e6)), 12.0);
    assert_eq!(cpu.interrupt(10.0, frames_s), 10.5);
    assert_eq!(cpu.interrupt(10.0, frames_s), 11.0);
    assert_eq!(cpu.run(11.0, records(AES_128_GCM)), 12.0 + 1.0 + 0.5);
}

#[test]
fn without_figures_a_job_takes_no_time() {
    let profile = Profile::parse("[radio]\nactive = '1 W'", "test").unwrap();
    assert_eq!(CpuMachine::new(&profile).run(3.0, records(AES_128_GCM)), 3.0);
}

const WITH_LIBRARIES: &str = "
    [radio]
    active = '1 W'
    [cpu]
    library = 'slow'
    clock = '100 MHz'
    [cpu.libraries.slow]
    power = '2 W'
    operations.scalar_mult = { secp256r1 = '4 s' }
    operations.ecdsa_verify = { secp256r1 = '8 s' }
    [cpu.libraries.hardware]
    accelerated = ['secp256r1']
    operations.scalar_mult = { secp256r1 = '1 ms', x25519 = '1 s' }
    ciphers = { aes-cbc = '9000 B/s', aes-gcm = '1000 B/s', rc4 = '500 B/s' }
    [assumptions]
    'cpu.libraries.slow.operations.scalar_mult.secp256r1' = 'a guess'
    'cpu.libraries.hardware' = 'another'
";

fn with_libraries(key: &str, value: &str) -> Result<Profile, String> {
    let text = Profile::with_figure(WITH_LIBRARIES, key, value)?;
    Profile::parse(&text, "test").map_err(|error| error.message)
}

fn time_s(profile: &Profile, operation: Operation, key: &str) -> f64 {
    CpuMachine::new(profile).time_for(Job::PublicKey(&[work(1, operation, key.parse().unwrap())]))
}

#[test]
fn the_library_picks_its_table_and_its_assumptions() {
    let slow = Profile::parse(WITH_LIBRARIES, "test").unwrap();
    assert_eq!(time_s(&slow, Operation::ScalarMult, "secp256r1"), 4.0);
    assert_eq!(slow.use_j(0.0, 0.0, 3.0), 3.0 * 2.0);
    assert_eq!(Vec::from_iter(slow.assumptions.values()), ["a guess"]);

    let hardware = slow.with_library("hardware").unwrap();
    assert_eq!(time_s(&hardware, Operation::ScalarMult, "secp256r1"), 0.001);
    assert_eq!(Vec::from_iter(hardware.assumptions.values()), ["another"]);
    assert_ne!(hardware.figures, slow.figures);
    assert!(slow.with_library("openssl").is_none());
    assert!(profile().with_library("none").is_none());
}

#[test]
fn a_figure_under_cpu_lies_over_the_librarys() {
    let profile = with_libraries("cpu.operations.scalar_mult.secp256r1", "3 s").unwrap();
    assert_eq!(time_s(&profile, Operation::ScalarMult, "secp256r1"), 3.0);
    assert_eq!(time_s(&profile, Operation::EcdsaVerify, "secp256r1"), 8.0);
    assert!(profile.assumptions.is_empty());
}

#[test]
fn an_unknown_library_is_refused_with_the_choices() {
    let message = with_libraries("cpu.library", "fast").unwrap_err();
    assert!(message.ends_with("choose from hardware, slow"), "{message}");
}

#[test]
fn one_curves_accelerator_speeds_up_no_other() {
    let profile = with_libraries("cpu.library", "hardware").unwrap();
    let by_cube = (384.0_f64 / 255.0).powi(3);
    assert!((time_s(&profile, Operation::ScalarMult, "secp384r1") - by_cube).abs() < 1e-9);
}

#[test]
fn lattices_follow_the_clock_and_not_the_big_numbers() {
    for library in ["slow", "hardware"] {
        let profile = with_libraries("cpu.library", library).unwrap();
        // Twice pqm4's 642,000 cycles, at 100 MHz.
        assert!((time_s(&profile, Operation::MlkemKeygen, "ml-kem-768") - 0.01284).abs() < 1e-9);
    }
}

#[test]
fn a_missing_cipher_is_as_slow_as_the_slowest_of_its_kind() {
    const AES_128_CCM: u16 = 0x1304;
    const CHACHA20: u16 = 0x1303;
    let mut cpu = CpuMachine::new(&with_libraries("cpu.library", "hardware").unwrap());
    assert_eq!(cpu.time_for(records(AES_128_CCM)), 0.5);
    assert_eq!(cpu.time_for(records(CHACHA20)), 1.0);
}

#[test]
fn the_nrf9160s_modem_takes_as_long_as_in_the_field() {
    let modem = Profile::load("nrf9160").unwrap();
    let all_s = 2.0 * time_s(&modem, Operation::ScalarMult, "x25519")
        + time_s(&modem, Operation::EcdsaVerify, "secp256r1")
        + time_s(&modem, Operation::EcdsaVerify, "secp384r1")
        + time_s(&modem, Operation::RsaPublic, "rsa-4096");
    assert!((all_s - 1.33).abs() < 0.005, "{all_s}");
}

#[test]
fn every_built_in_library_can_be_picked_on_either_radio() {
    for (name, _) in crate::BUILT_IN {
        let profile = Profile::load(name).unwrap();
        let profile = profile.on_radio("nb-iot").unwrap_or(profile);
        for library in profile.cpu.iter().flat_map(|cpu| cpu.libraries.keys()) {
            let picked = profile.with_library(library).unwrap();
            assert_eq!(picked.behaviour(), profile.behaviour(), "{name} with {library}");
            assert!(picked.use_j(0.0, 0.0, 1.0) > 0.0, "{name} with {library}");
        }
    }
}
