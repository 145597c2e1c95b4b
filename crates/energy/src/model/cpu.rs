//! How long a device's CPU takes for a connection's cryptography.

use std::collections::BTreeSet;

use wiretoll_phases::{CipherSuite, Connection, Encryption, Key, Operation, Security, Side};

use super::Instructions;
use wiretoll_device::Profile;
use wiretoll_device::{CipherFamily, Cpu};

pub(super) struct Pricer<'a> {
    cpu: Option<&'a Cpu>,
    extrapolated: BTreeSet<String>,
    counted: Option<Counted>,
    /// The share of a stream that the device has time for.
    pub share_taken: f64,
}

/// A guest's count of the client's instructions, as the device's time.
#[derive(Clone, Copy)]
struct Counted {
    /// `None` where the profile's own operations price the handshakes.
    each_handshake_s: Option<f64>,
    each_byte_s: f64,
}

impl<'a> Pricer<'a> {
    pub fn new(profile: &'a Profile) -> Self {
        Self {
            cpu: profile.cpu.as_ref(),
            extrapolated: BTreeSet::new(),
            counted: None,
            share_taken: 1.0,
        }
    }

    /// Prices by a count of instructions from here on, if the profile has a clock.
    pub fn count(&mut self, instructions: Instructions, connections: &[Connection]) {
        let Some(clock) = self.cpu.and_then(|cpu| cpu.clock) else { return };
        let handshakes =
            connections.iter().filter(|connection| connection.handshake.is_some()).count();
        let bytes: u64 = connections.iter().map(Connection::bytes).sum();
        let in_handshakes = instructions.in_handshakes.unwrap_or(0.0);
        // The device's own timings of big-number code say more than a 64-bit CPU's count.
        let has_better = self.prices_handshakes() && instructions.in_handshakes.is_some();
        self.counted = Some(Counted {
            each_handshake_s: (!has_better)
                .then(|| in_handshakes / clock.0 / handshakes.max(1) as f64),
            each_byte_s: (instructions.all - in_handshakes).max(0.0)
                / clock.0
                / bytes.max(1) as f64,
        });
        self.extrapolated.insert("the guest's x86 instructions, at one for each cycle".into());
    }

    pub fn extrapolated(&self) -> Vec<String> {
        self.extrapolated.iter().cloned().collect()
    }

    pub fn prices_handshakes(&self) -> bool {
        self.counted.is_some()
            || self.cpu.is_some_and(|cpu| cpu.operations.values().any(|keys| !keys.is_empty()))
    }

    pub fn handshake_s(&mut self, connection: &Connection, side: Side) -> f64 {
        let Some(handshake) = connection.handshake.as_ref().filter(|_| self.prices_handshakes())
        else {
            return 0.0;
        };
        if let Some(seconds) = self.counted.and_then(|counted| counted.each_handshake_s) {
            return seconds;
        }
        let seen = self.work_s(&handshake.work[side]);
        if !handshake.signatures_hidden || connection.security == Security::Ipsec {
            return seen;
        }
        self.extrapolated.insert("hidden certificates, taken as one with a P-256 key".into());
        seen + 2.0 * self.operation_s(Operation::EcdsaVerify, Some(Key::P256))
    }

    pub fn work_s(&mut self, work: &[wiretoll_phases::Work]) -> f64 {
        work.iter().fold(0.0, |sum, work| {
            sum + f64::from(work.count) * self.operation_s(work.operation, work.key)
        })
    }

    /// The profile's own figure, or its nearest one scaled by the reference costs.
    fn operation_s(&mut self, operation: Operation, key: Option<Key>) -> f64 {
        let Some(cpu) = self.cpu else { return 0.0 };
        if let Some(time) = key.and_then(|key| cpu.operations.get(&operation)?.get(&key)) {
            return time.0;
        }
        self.extrapolated.insert(
            key.map_or(operation.name().into(), |key| format!("{} with {key}", operation.name())),
        );
        let wanted = reference_cycles(operation, key);
        let known = cpu.operations.iter().flat_map(|(operation, keys)| {
            keys.iter().map(|(key, time)| (*operation, *key, time.0))
        });
        let distance = |&(other, key, _): &(Operation, Key, f64)| {
            let kinship = f64::from(
                u8::from(other != operation) + u8::from(family(other) != family(operation)),
            );
            100.0 * kinship + (reference_cycles(other, Some(key)) / wanted).ln().abs()
        };
        let nearest = known.min_by(|a, b| distance(a).total_cmp(&distance(b)));
        nearest.map_or(0.0, |(other, key, time)| time * wanted / reference_cycles(other, Some(key)))
    }

    /// The time to encrypt and decrypt the application's bytes.
    pub fn records_s(&mut self, connection: &Connection) -> f64 {
        self.share_taken
            * match self.counted {
                Some(counted) => counted.each_byte_s * connection.bytes() as f64,
                None => self.cipher_s(connection),
            }
    }

    fn cipher_s(&mut self, connection: &Connection) -> f64 {
        let Some(cpu) =
            self.cpu.filter(|_| !matches!(connection.security, Security::None | Security::Unknown))
        else {
            return 0.0;
        };
        let suite = connection.cipher_suite;
        let (encryption, unnamed) = match connection.security {
            Security::Wireguard => (Encryption::Chacha20, "chacha20"),
            _ => (suite.map_or(Encryption::Other, CipherSuite::encryption), "an unknown cipher"),
        };
        let family = match encryption {
            Encryption::Null => return 0.0,
            Encryption::Chacha20 => Some(CipherFamily::Chacha20),
            Encryption::Gcm => Some(CipherFamily::AesGcm),
            Encryption::Ccm => Some(CipherFamily::AesCcm),
            Encryption::Rc4 => Some(CipherFamily::Rc4),
            Encryption::TripleDes => Some(CipherFamily::TripleDes),
            Encryption::Aes => Some(CipherFamily::AesCbc),
            Encryption::Other => None,
        };
        let own = family.and_then(|family| cpu.ciphers.get(&family));
        let Some(rate) = own.or(cpu.ciphers.values().next()) else { return 0.0 };
        let is_measured = own.is_some() && !suite.is_some_and(CipherSuite::is_aes_256);
        if !is_measured && connection.layers.application > 0 {
            self.extrapolated.insert(suite.map_or(unnamed.into(), CipherSuite::cipher_name).into());
        }
        connection.layers.application as f64 / rate.0
    }
}

fn family(operation: Operation) -> u8 {
    use Operation::*;
    match operation {
        RsaPublic | RsaPrivate | Modexp | DsaSign | DsaVerify => 0,
        ScalarMult | EcdsaSign | EcdsaVerify | EddsaSign | EddsaVerify => 1,
        MlkemKeygen | MlkemEncapsulate | MlkemDecapsulate | MldsaSign | MldsaVerify => 2,
    }
}

/// Millions of Cortex-M4 cycles, used only as ratios between operations. RSA-2048 and P-256 are
/// wolfSSL 4.4.1's STM32F437 benchmark, and the lattice schemes pqm4's. An exponentiation is 16/34
/// of an RSA private operation, as Koschuch et al. measured. Other sizes follow schoolbook
/// arithmetic: the square of the size for a fixed exponent, and otherwise its cube.
fn reference_cycles(operation: Operation, key: Option<Key>) -> f64 {
    let size = key.and_then(Key::size).filter(|size| *size > 0).map(f64::from);
    let scaled = |cycles: f64, reference: f64, power| {
        cycles * (size.unwrap_or(reference) / reference).powi(power)
    };
    let by_level = |cycles: [f64; 3], middle: f64| {
        cycles[(size.unwrap_or(middle).total_cmp(&middle) as i8 + 1) as usize]
    };
    match operation {
        Operation::RsaPublic => scaled(2.16, 2048.0, 2),
        Operation::RsaPrivate => scaled(77.3, 2048.0, 3),
        Operation::Modexp | Operation::DsaSign => scaled(36.4, 2048.0, 3),
        Operation::DsaVerify => scaled(72.8, 2048.0, 3),
        // The mean of making a key and of agreeing on a secret.
        Operation::ScalarMult => scaled(2.06, 256.0, 3),
        Operation::EcdsaSign | Operation::EddsaSign => scaled(1.98, 256.0, 3),
        Operation::EcdsaVerify | Operation::EddsaVerify => scaled(4.27, 256.0, 3),
        Operation::MlkemKeygen => by_level([0.392, 0.642, 1.019], 768.0),
        Operation::MlkemEncapsulate => by_level([0.391, 0.659, 1.032], 768.0),
        Operation::MlkemDecapsulate => by_level([0.428, 0.708, 1.094], 768.0),
        Operation::MldsaSign => by_level([3.943, 6.193, 7.947], 65.0),
        Operation::MldsaVerify => by_level([1.422, 2.416, 4.193], 65.0),
    }
}
