//! The CPU's state machine: how long a job takes, and when a core is free again.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use wiretoll_phases::{CipherSuite, Encryption, Key, Operation, Security, Work};

use crate::profile::{CipherFamily, Cpu, Profile};
use crate::reference;

/// A caller's clock may give a time back a little earlier than it was told it.
const ROUNDING_S: f64 = 1e-6;

#[derive(Clone, Copy, Debug)]
pub enum Job<'a> {
    PublicKey(&'a [Work]),
    /// Checking a certificate and a signature of which nothing is known.
    HiddenCertificates,
    /// Encrypting or decrypting so many bytes of payload.
    Records {
        cipher: Cipher,
        bytes: u64,
    },
    /// Passing so many frames through the network stack, with so many bytes in all.
    Frames {
        count: u64,
        bytes: u64,
    },
    /// So many of a guest's instructions.
    Instructions(f64),
}

/// What protects a connection's payload.
#[derive(Clone, Copy, Debug)]
pub enum Cipher {
    None,
    Suite(CipherSuite),
    Wireguard,
    Unknown,
}

impl Cipher {
    pub fn of(security: Security, suite: Option<CipherSuite>) -> Self {
        match security {
            Security::None | Security::Unknown => Self::None,
            Security::Wireguard => Self::Wireguard,
            _ => suite.map_or(Self::Unknown, Self::Suite),
        }
    }

    fn encryption(self) -> Encryption {
        match self {
            Self::None => Encryption::Null,
            Self::Suite(suite) => suite.encryption(),
            Self::Wireguard => Encryption::Chacha20,
            Self::Unknown => Encryption::Other,
        }
    }

    fn name(self) -> Cow<'static, str> {
        match self {
            Self::None => "no cipher".into(),
            Self::Suite(suite) => suite.cipher_name(),
            Self::Wireguard => "chacha20".into(),
            Self::Unknown => "an unknown cipher".into(),
        }
    }
}

/// Without the profile's figures for it, a job takes no time.
#[derive(Debug)]
pub struct CpuMachine {
    figures: Option<Arc<Cpu>>,
    /// When each core is free again.
    cores_s: Vec<f64>,
    /// When the last interruption is over.
    interrupted_until_s: f64,
    extrapolated: BTreeSet<String>,
}

impl CpuMachine {
    pub fn new(profile: &Profile) -> Self {
        let cores = profile.cpu.as_ref().and_then(|cpu| cpu.cores);
        Self::with_cores(profile, cores.map_or(1, |cores| cores.0))
    }

    /// The profile's CPU with another number of cores, of at least one.
    pub fn with_cores(profile: &Profile, cores: u32) -> Self {
        Self {
            figures: profile.cpu.clone().map(Arc::new),
            cores_s: vec![f64::NEG_INFINITY; cores.max(1) as usize],
            interrupted_until_s: f64::NEG_INFINITY,
            extrapolated: BTreeSet::new(),
        }
    }

    /// Takes a job that is ready at `now_s`, and returns when a core has done it.
    pub fn run(&mut self, now_s: f64, job: Job) -> f64 {
        let time_s = self.time_for(job);
        if time_s == 0.0 {
            return now_s;
        }
        self.occupy(now_s, time_s)
    }

    /// Takes work that goes before all jobs, as a network stack's does, and returns when it is
    /// done. It waits only for other such work, and later jobs make up for its time.
    pub fn interrupt(&mut self, now_s: f64, time_s: f64) -> f64 {
        let start_s = self.interrupted_until_s.max(now_s);
        self.occupy(start_s, time_s);
        self.interrupted_until_s = start_s + time_s;
        self.interrupted_until_s
    }

    /// Returns when the work is done.
    fn occupy(&mut self, ready_s: f64, time_s: f64) -> f64 {
        // Of the cores that are free by then, it takes the one that was busy last. One that is free
        // sooner is thus left to a job that is ready sooner.
        self.cores_s.sort_by(f64::total_cmp);
        let free = self.cores_s.partition_point(|free_s| *free_s <= ready_s + ROUNDING_S);
        let core_s = &mut self.cores_s[free.saturating_sub(1)];
        *core_s = core_s.max(ready_s) + time_s;
        *core_s
    }

    /// The job's own time, without any waiting.
    pub fn time_for(&mut self, job: Job) -> f64 {
        let Some(cpu) = self.figures.clone() else { return 0.0 };
        let cpu = &*cpu;
        match job {
            Job::PublicKey(all) => all.iter().fold(0.0, |sum, work| {
                sum + f64::from(work.count) * self.operation_s(cpu, work.operation, work.key)
            }),
            Job::HiddenCertificates => {
                self.note("hidden certificates, taken as one with a P-256 key");
                2.0 * self.operation_s(cpu, Operation::EcdsaVerify, Some(Key::P256))
            }
            Job::Records { cipher, bytes } => self.records_s(cpu, cipher, bytes),
            Job::Frames { count, bytes } => {
                let copying_s = cpu.copy.map_or(0.0, |rate| bytes as f64 / rate.0);
                count as f64 * cpu.packet.0 + copying_s
            }
            Job::Instructions(count) => {
                let Some(clock) = cpu.clock else { return 0.0 };
                self.note("the guest's x86 instructions, at one for each cycle");
                count / clock.0
            }
        }
    }

    pub fn times_operations(&self) -> bool {
        self.figures
            .as_ref()
            .is_some_and(|cpu| cpu.operations.values().any(|keys| !keys.is_empty()))
    }

    pub fn times_instructions(&self) -> bool {
        self.figures.as_ref().is_some_and(|cpu| cpu.clock.is_some())
    }

    /// What the jobs so far needed that the profile has no figure for.
    pub fn extrapolated(&self) -> Vec<String> {
        self.extrapolated.iter().cloned().collect()
    }

    fn note(&mut self, extrapolated: impl Into<String>) {
        self.extrapolated.insert(extrapolated.into());
    }

    fn operation_s(&mut self, cpu: &Cpu, operation: Operation, key: Option<Key>) -> f64 {
        match key {
            Some(key) => {
                if let Some(time) = cpu.operations.get(&operation).and_then(|keys| keys.get(&key)) {
                    return time.0;
                }
                self.note(format!("{} with {key}", operation.name()));
            }
            None => self.note(operation.name()),
        }
        scaled_from_nearest(cpu, operation, key)
    }

    fn records_s(&mut self, cpu: &Cpu, cipher: Cipher, bytes: u64) -> f64 {
        let family = match cipher.encryption() {
            Encryption::Null => return 0.0,
            Encryption::Chacha20 => Some(CipherFamily::Chacha20),
            Encryption::Gcm => Some(CipherFamily::AesGcm),
            Encryption::Ccm => Some(CipherFamily::AesCcm),
            Encryption::Rc4 => Some(CipherFamily::Rc4),
            Encryption::TripleDes => Some(CipherFamily::TripleDes),
            Encryption::Aes => Some(CipherFamily::AesCbc),
            Encryption::Other => None,
        };
        let own_rate = family.and_then(|family| cpu.ciphers.get(&family));
        let Some(rate) = own_rate.or(cpu.ciphers.values().next()) else { return 0.0 };
        // A profile's figures for AES are for 128-bit keys.
        let is_aes_256 = matches!(cipher, Cipher::Suite(suite) if suite.is_aes_256());
        if (own_rate.is_none() || is_aes_256) && bytes > 0 {
            self.note(cipher.name());
        }
        bytes as f64 / rate.0
    }
}

/// The profile's nearest figure, scaled by the reference costs. The same operation is nearest, then
/// one with the same arithmetic, and among equals the one that is closest in cost.
fn scaled_from_nearest(cpu: &Cpu, operation: Operation, key: Option<Key>) -> f64 {
    /// More than the logarithm of any ratio of costs.
    const STEP_OF_KINSHIP: f64 = 100.0;
    let wanted_cycles = reference::cycles(operation, key);
    let mut least_distance = f64::INFINITY;
    let mut time_s = 0.0;
    for (&known, keys) in &cpu.operations {
        let steps = if known == operation {
            0.0
        } else if reference::arithmetic(known) == reference::arithmetic(operation) {
            1.0
        } else {
            2.0
        };
        for (&known_key, time) in keys {
            let cycles = reference::cycles(known, Some(known_key));
            let distance = STEP_OF_KINSHIP * steps + (cycles / wanted_cycles).ln().abs();
            if distance < least_distance {
                least_distance = distance;
                time_s = time.0 * wanted_cycles / cycles;
            }
        }
    }
    time_s
}

#[cfg(test)]
mod tests {
    use super::*;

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
        let all = [
            work(3, Operation::RsaPublic, Key::Rsa(2048)),
            work(2, Operation::ScalarMult, Key::P256),
        ];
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
        assert_eq!(cpu.extrapolated(), ["rsa_private with rsa-2048", "rsa_public with rsa-4096"]);
    }

    #[test]
    fn records_take_their_bytes_over_the_ciphers_rate() {
        let profile = profile();
        let mut cpu = CpuMachine::new(&profile);
        assert_eq!(cpu.time_for(records(AES_128_GCM)), 0.5);
        assert_eq!(cpu.time_for(records(PSK_WITH_NULL)), 0.0);
        assert!(cpu.extrapolated().is_empty());
        assert_eq!(cpu.time_for(records(AES_256_GCM)), 0.5);
        assert_eq!(cpu.extrapolated(), ["AES_256_GCM_SHA384"]);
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
}
