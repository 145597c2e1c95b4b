//! What takes the place of a figure that a profile lacks.

use wiretoll_phases::{Key, Operation};
use wiretoll_units::ByteRate;

use super::figures::{CipherFamily, Cpu};
use super::reference::{self, Arithmetic};

const CYCLES_IN_A_MILLION: f64 = 1e6;
/// The reference for lattice schemes is assembly. wolfSSL's portable ML-KEM took about twice its
/// cycles on an ESP32-S3 (Nzm3915/pq-tls-esp32, 8aac3b0).
const PORTABLE_LATTICE_FACTOR: f64 = 2.0;

pub struct StandIn {
    pub time_s: f64,
    /// Such as "scaled from scalar_mult with secp256r1".
    pub origin: String,
}

/// One of the profile's own figures.
#[derive(Clone, Copy)]
struct Known {
    operation: Operation,
    key: Key,
    time_s: f64,
}

/// The earlier, the better a figure stands in.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Kinship {
    SameOperation,
    SameArithmetic,
    /// An accelerator's time for RSA's short exponent is mostly that of setting it up.
    OtherExponent,
    Unrelated,
    /// Hardware for one key says nothing of another.
    Accelerated,
}

/// The profile's nearest figure, scaled by the reference costs. Among equally near ones it is the
/// one that is closest in cost.
pub fn for_operation(cpu: &Cpu, operation: Operation, key: Option<Key>) -> StandIn {
    let wanted_cycles = reference::cycles(operation, key);
    let ratio = |known: &Known| wanted_cycles / reference::cycles(known.operation, Some(known.key));
    let kinship = |known: &Known| kinship(cpu, known, operation, key);
    let nearest = all_known(cpu).min_by(|a, b| {
        kinship(a).cmp(&kinship(b)).then(ratio(a).ln().abs().total_cmp(&ratio(b).ln().abs()))
    });
    let Some(nearest) = nearest else {
        return StandIn { time_s: 0.0, origin: "taken to cost nothing".into() };
    };
    // Lattices use no big numbers, so that neither slow code nor hardware for those affects them.
    if reference::arithmetic(operation) == Arithmetic::Lattice
        && kinship(&nearest) >= Kinship::Unrelated
        && let Some(clock) = cpu.clock
    {
        return StandIn {
            time_s: PORTABLE_LATTICE_FACTOR * wanted_cycles * CYCLES_IN_A_MILLION / clock.0,
            origin: "as portable code's cycles at the CPU's clock".into(),
        };
    }
    StandIn {
        time_s: nearest.time_s * ratio(&nearest),
        origin: format!("scaled from {} with {}", nearest.operation.name(), nearest.key),
    }
}

/// The slowest mode of AES for another such mode, and otherwise the slowest cipher of all. The
/// fastest may be an accelerator's.
pub fn for_cipher(cpu: &Cpu, wanted: Option<CipherFamily>) -> Option<(CipherFamily, ByteRate)> {
    let wants_aes = wanted.is_some_and(CipherFamily::is_aes);
    let is_stranger = |family: &CipherFamily| !(wants_aes && family.is_aes());
    let nearest = cpu.ciphers.iter().min_by(|(a, a_rate), (b, b_rate)| {
        is_stranger(a).cmp(&is_stranger(b)).then(a_rate.0.total_cmp(&b_rate.0))
    });
    nearest.map(|(family, rate)| (*family, *rate))
}

fn all_known(cpu: &Cpu) -> impl Iterator<Item = Known> {
    cpu.operations.iter().flat_map(|(&operation, times)| {
        times.iter().map(move |(&key, time)| Known { operation, key, time_s: time.0 })
    })
}

fn kinship(cpu: &Cpu, known: &Known, operation: Operation, key: Option<Key>) -> Kinship {
    let is_same_key = match key {
        Some(key) => key == known.key,
        None => known.operation == operation,
    };
    if cpu.is_accelerated(known.key) && !is_same_key {
        Kinship::Accelerated
    } else if known.operation == operation {
        Kinship::SameOperation
    } else if reference::arithmetic(known.operation) != reference::arithmetic(operation) {
        Kinship::Unrelated
    } else if [known.operation, operation].contains(&Operation::RsaPublic) {
        Kinship::OtherExponent
    } else {
        Kinship::SameArithmetic
    }
}
