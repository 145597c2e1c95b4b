//! Keys of every kind, from the vendored OpenSSL.

use anyhow::{Context, Result};
use openssl::bn::BigNum;
use openssl::dh::Dh;
use openssl::dsa::Dsa;
use openssl::ec::{EcGroup, EcKey};
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::pkey::{self, PKey, Private};
use openssl::rsa::Rsa;
use wiretoll_phases::Key;

/// NIST's curves, by their numbers as TLS groups.
const SECP192R1: u16 = 19;
const SECP224R1: u16 = 21;
pub const SECP256R1: u16 = 23;
pub const SECP384R1: u16 = 24;
const SECP521R1: u16 = 25;

const DH_GENERATOR: u32 = 2;

/// The primes of RFC 2409 and RFC 3526, or for `ffdhe` those of RFC 7919.
pub fn dh_parameters(group: &str) -> Result<Dh<pkey::Params>> {
    let prime = match group {
        "dh-1024" => BigNum::get_rfc2409_prime_1024()?,
        "dh-2048" => BigNum::get_rfc3526_prime_2048()?,
        named => {
            return wiretoll_crypto::named_dh_group(named)
                .with_context(|| format!("OpenSSL has no group {named}"));
        }
    };
    Ok(Dh::from_pqg(prime, None, BigNum::from_u32(DH_GENERATOR)?)?)
}

pub fn generate(key: Key) -> Result<PKey<Private>> {
    Ok(match key {
        Key::Rsa(bits) => PKey::from_rsa(Rsa::generate(bits.into())?)?,
        Key::Dsa(bits) => PKey::from_dsa(Dsa::generate(bits.into())?)?,
        Key::Dh(_) => PKey::from_dh(dh_parameters(&key.to_string())?.generate_key()?)?,
        Key::Curve(SECP192R1) => on_curve(Nid::X9_62_PRIME192V1)?,
        Key::Curve(SECP224R1) => on_curve(Nid::SECP224R1)?,
        Key::Curve(SECP256R1) => on_curve(Nid::X9_62_PRIME256V1)?,
        Key::Curve(SECP384R1) => on_curve(Nid::SECP384R1)?,
        Key::Curve(SECP521R1) => on_curve(Nid::SECP521R1)?,
        named => wiretoll_crypto::generate_key(&named.to_string())
            .with_context(|| format!("OpenSSL cannot make a {named} key"))?,
    })
}

fn on_curve(curve: Nid) -> Result<PKey<Private>> {
    let group = EcGroup::from_curve_name(curve)?;
    Ok(PKey::from_ec_key(EcKey::generate(&group)?)?)
}

/// The hash that goes with a key's signatures. The newer schemes have their own.
pub fn digest_for(key: &PKey<Private>) -> Option<MessageDigest> {
    let is_curve = key.ec_key().is_ok();
    let is_field = key.rsa().is_ok() || key.dsa().is_ok();
    if is_curve && key.bits() > 256 {
        Some(MessageDigest::sha384())
    } else if is_curve || is_field {
        Some(MessageDigest::sha256())
    } else {
        None
    }
}
