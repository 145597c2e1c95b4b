//! What Mbed TLS can run, and in which of its versions.

use anyhow::{Context as _, Result, bail, ensure};
use wiretoll_mbedtls::Library;
use wiretoll_phases::{Exchange, Group, Key, Suite};
use wiretoll_study::{Resume, Version};

use crate::tls::library::Certificates;
use crate::tls::setup::TlsSetup;

const ADD_OLD: &str = "build wiretoll with --features mbedtls to add version 2.28";
/// It has more curves for TLS 1.2.
const CURVES_OF_1_3: [&str; 5] = ["x25519", "x448", "secp256r1", "secp384r1", "secp521r1"];
const SIGNING_CURVES_OF_1_3: [&str; 3] = ["secp256r1", "secp384r1", "secp521r1"];
const RSA_BITS: std::ops::RangeInclusive<u16> = 1024..=8192;

pub fn library_for(setup: &TlsSetup) -> Result<Library> {
    let suite = Suite::by_id(setup.suite).context("it lacks the suite")?;
    let is_3des = suite.name.contains("3DES");
    ensure!(is_3des || Library::CURRENT.has_suite(suite.id), "it lacks the suite");
    if setup.version >= Version::V1_2 && !is_3des {
        return Ok(Library::CURRENT);
    }
    let dropped = if is_3des { "3DES" } else { "TLS 1.0 and 1.1" };
    ensure!(!setup.connection_id, "it has no connection ids with {dropped}");
    let Some(old) = Library::OLD else { bail!("version 3.6 has dropped {dropped} ({ADD_OLD})") };
    ensure!(old.has_suite(suite.id), "it lacks the suite");
    Ok(old)
}

pub fn check(setup: &TlsSetup, certificates: &Certificates) -> Result<()> {
    let library = library_for(setup)?;
    for key in &certificates.keys {
        let is_known = match *key {
            Key::Rsa(bits) => RSA_BITS.contains(&bits),
            Key::Curve(id) => library.has_curve(id),
            _ => false,
        };
        ensure!(is_known, "it takes only ECDSA keys, and RSA keys of 1024 to 8192 bits");
    }
    if setup.version == Version::V1_3 {
        return check_1_3(setup, certificates);
    }
    let suite = Suite::by_id(setup.suite).context("it lacks the suite")?;
    ensure!(
        !(setup.uses_psk && suite.exchange == Exchange::Rsa),
        "a PSK beside a certificate is not offered here"
    );
    for name in setup.all_curves() {
        let is_known = Group::by_name(&name).is_some_and(|group| library.has_curve(group.id));
        ensure!(is_known, "it lacks the group {name}");
    }
    Ok(())
}

fn check_1_3(setup: &TlsSetup, certificates: &Certificates) -> Result<()> {
    if let Some(name) = &setup.group {
        let is_known = CURVES_OF_1_3.contains(&name.as_str()) || name.starts_with("ffdhe");
        ensure!(is_known, "it lacks the group {name} in TLS 1.3");
    }
    if let Some(Key::Curve(id)) = certificates.keys.first() {
        let name = Group::name_of(*id);
        ensure!(SIGNING_CURVES_OF_1_3.contains(&&*name), "it does not sign with {name} in TLS 1.3");
    }
    // It signs with PSS and SHA-512, for which a smaller key has no room.
    let is_small = matches!(certificates.keys.first(), Some(Key::Rsa(..2048)));
    ensure!(!is_small, "in TLS 1.3 it takes RSA keys from 2048 bits");
    ensure!(setup.resume != Resume::Id, "it resumes TLS 1.3 only by ticket");
    let suite = Suite::by_id(setup.suite).context("it lacks the suite")?;
    ensure!(
        !setup.uses_psk || !suite.name.ends_with("SHA384"),
        "in TLS 1.3 it takes a PSK only with a suite that ends in SHA256"
    );
    Ok(())
}
